"""Benchmarks report figures and never fail on time. Run them with `pytest benchmarks`."""

import peer
import pytest
from workloads import rates_in_turn

_figures = []


@pytest.fixture
def report(benchmark):
    """Keep a figure with the benchmark's results, and print it at the end."""

    def keep(name, value, target):
        benchmark.extra_info[name] = float(value)
        _figures.append(f"{name}: {value:,.2f} (target: {target})")

    return keep


@pytest.fixture
def against_gym_mtsim(benchmark, report):
    """Time a workload, and report its rate over the peer's."""

    def compare(name, work, target):
        benchmark(work.run)
        with peer.running() as run_peer:
            ours, theirs = rates_in_turn([work.run, run_peer])
        report(f"{name} over gym-mtsim", ours / theirs, target)

    return compare


def pytest_terminal_summary(terminalreporter):
    terminalreporter.section("figures")
    for line in _figures:
        terminalreporter.write_line(line)
