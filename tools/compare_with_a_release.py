"""Time this tree and an earlier commit in one run, in turn, and print the ratios.

Both play this tree's workloads. The earlier one is unpacked and compiled in a temporary folder.
"""

import argparse
import io
import itertools
import statistics
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

ROOT = Path(__file__).parents[1]
TRADERS = ["twap-seller", "predator", "market-maker", "momentum"]
# The rounds in which each is timed.
WORKLOADS = {"Vector": 21, "Learner": 21, "Parallel": 21, "MtEnv": 21, "frames": 21, "matches": 3}


def frames() -> Callable[[], float]:
    import mtsim_marl

    others = ["random", "mean-reversion", "buy-and-hold", *TRADERS]
    env = mtsim_marl.parallel_env(n_agents=1, opponents=others, render_mode="rgb_array")
    seeds = itertools.count()

    def rate(count: int = 48) -> float:
        """Each frame shows a new step, as in a live match."""
        spent = 0.0
        for _ in range(count):
            env.step({}) if env.agents else env.reset(seed=next(seeds))
            began = time.perf_counter()
            env.render()
            spent += time.perf_counter() - began
        return count / spent

    return rate


def matches() -> Callable[[], float]:
    from mtsim_marl import Tournament

    def rate(count: int = 1000) -> float:
        with tempfile.TemporaryDirectory() as folder:
            began = time.perf_counter()
            Tournament(TRADERS, count, days=20).run(Path(folder, "out"), workers=2)
            return count / (time.perf_counter() - began)

    rate(1)  # which compiles
    return rate


def serve(tree: str) -> None:
    """Answer each workload's name with its rate."""
    sys.path[:0] = tree, str(ROOT / "benchmarks")
    import workloads

    def stepping(name: str) -> Callable[[], float]:
        work = getattr(workloads, f"{name}Workload")()
        return lambda: workloads.rate(work.run, 0.2)

    rates: dict[str, Callable[[], float]] = {}
    for name in map(str.strip, sys.stdin):
        if name not in rates:
            make = {"frames": frames, "matches": matches}.get(name)
            rates[name] = make() if make else stepping(name)
        print(rates[name](), flush=True)


def compare(earlier: str) -> None:
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with (
        subprocess.Popen([sys.executable, __file__, "--serve", ROOT], **pipes) as ours,
        subprocess.Popen([sys.executable, __file__, "--serve", earlier], **pipes) as theirs,
    ):

        def ask(process: subprocess.Popen[str], name: str) -> float:
            print(name, file=process.stdin, flush=True)
            return float(process.stdout.readline())

        print(f"{'':<12}{'a second':>12}{'earlier':>12}{'times':>8}")
        for name, rounds in WORKLOADS.items():
            pairs = [(ask(ours, name), ask(theirs, name)) for _ in range(rounds)]
            now, before = map(statistics.median, zip(*pairs, strict=True))
            print(f"{name:<12}{now:>12,.0f}{before:>12,.0f}{now / before:>8.2f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commit", nargs="?", default="1c64884", help="by default, release 0.1.0")
    parser.add_argument("--serve", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.serve:
        serve(arguments.serve)
        return
    archive = subprocess.check_output(["git", "archive", arguments.commit], cwd=ROOT)
    with tempfile.TemporaryDirectory() as folder, tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        tar.extractall(folder, filter="data")
        compare(folder)


if __name__ == "__main__":
    main()
