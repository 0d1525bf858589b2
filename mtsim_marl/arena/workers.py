"""Running many trials: in this process, on this machine's cores, or on a Dask cluster."""

import contextlib
import secrets
import tempfile
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from functools import partial
from pathlib import Path
from typing import Any

import cloudpickle

from mtsim_marl.arena.interrupts import in_background
from mtsim_marl.arena.recipes import Trial
from mtsim_marl.arena.tournament.processes.cluster import check_release, this_release
from mtsim_marl.arena.tournament.processes.connection import Connection
from mtsim_marl.arena.tournament.running import count_workers
from mtsim_marl.data.forking import Helper
from mtsim_marl.errors import AgentError, InputError

Progress = Callable[[int, int], object]
_Answer = tuple[int, Any]
_POLL_SECONDS = 0.2  # Windows lets Ctrl-C through only between waits
_SHARES_A_THREAD = 4  # on a cluster. Each share starts a process, which takes seconds

_shared: list[Any] = []  # in a worker: the function that tries a trial, with its data


def run_trials(
    trials: Sequence[Trial],
    try_one: Callable[[Trial], Any],
    workers: int | None,
    scheduler: str | None,
    progress: Progress | None,
) -> list[Any]:
    """In the order given. One that fails gives text, and does not stop the rest."""
    count = count_workers(workers)
    answers: dict[int, Any] = {}
    if count == 1 and not scheduler:
        finishing = ((n, try_one(trial)) for n, trial in enumerate(trials))
    else:
        packed, shared = {}, cloudpickle.dumps(try_one)
        for number, (agents, changes) in enumerate(trials):
            try:
                packed[number] = Trial([agent.packed() for agent in agents], changes)
            except AgentError as error:
                answers[number] = str(error)
        finishing = (
            _on_cluster(packed, shared, scheduler) if scheduler else _locally(packed, shared, count)
        )
    progress = progress or (lambda done, total: None)
    progress(len(answers), len(trials))
    with contextlib.closing(finishing):
        for number, answer in finishing:
            answers[number] = answer
            progress(len(answers), len(trials))
    return [answers[number] for number in range(len(trials))]


class _Worker:
    """A fresh interpreter: polars hangs in a fork, and `spawn` would rerun the user's script."""

    def __init__(self, shared: bytes) -> None:
        self._shared, self._helper, self._is_ready = shared, Helper(), False

    def run(self, number: int, trial: Trial) -> _Answer:
        try:
            if not self._is_ready:
                self._helper.call(f"{__name__}:_keep", (self._shared,), {})
            self._is_ready = True
            return number, self._helper.call(f"{__name__}:_try", (trial,), {})
        except InputError:
            self._is_ready = False
            return number, "Its process ended before its trial did."

    def close(self) -> None:
        self._helper.close()


def _keep(shared: bytes) -> None:
    _shared[:] = [cloudpickle.loads(shared)]


def _try(trial: Trial) -> Any:
    return _shared[0](trial)


def _locally(trials: dict[int, Trial], shared: bytes, count: int) -> Generator[_Answer, None, None]:
    waiting = list(trials.items())[::-1]
    running: dict[Future[_Answer], _Worker] = {}
    with contextlib.ExitStack() as workers:
        free = [workers.enter_context(contextlib.closing(_Worker(shared))) for _ in range(count)]
        while waiting or running:
            while waiting and free:
                worker = free.pop()
                running[in_background(partial(worker.run, *waiting.pop()))] = worker
            for finished in wait(running, _POLL_SECONDS, FIRST_COMPLETED).done:
                free.append(running.pop(finished))
                yield finished.result()


def _on_cluster(
    trials: dict[int, Trial], shared: bytes, address: str
) -> Generator[_Answer, None, None]:
    with Connection(address, "work") as connection:
        client, run, numbered = connection.client, secrets.token_hex(8), list(trials.items())
        count = min(len(trials), _SHARES_A_THREAD * max(sum(client.nthreads().values()), 1))
        sent = client.submit(bytes, shared, key=f"data-{run}")  # so once to each worker
        shares = (cloudpickle.dumps(numbered[first::count]) for first in range(count))
        for answers in connection.results(
            client.submit(_run_share, this_release(), sent, share, key=f"trials-{run}-{number}")
            for number, share in enumerate(shares)
        ):
            yield from answers


def _run_share(release: tuple[str, int], shared: bytes, share: bytes) -> list[_Answer]:
    """On a Dask worker, which has only the files that the agents carry."""
    check_release(release)
    answers = []
    with (
        tempfile.TemporaryDirectory(prefix="mtsim-marl-") as name,
        contextlib.closing(_Worker(shared)) as worker,
    ):
        for number, (agents, changes) in cloudpickle.loads(share):
            folders = [Path(name, str(seat)).resolve() for seat in range(len(agents))]
            for agent, folder in zip(agents, folders, strict=True):
                agent.write_files(folder)
            moved = [agent.at(folder) for agent, folder in zip(agents, folders, strict=True)]
            answers.append(worker.run(number, Trial(moved, changes)))
    return answers
