"""Compiled rules are kept between runs, and never outlive their source."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
MARGIN_OF_ONE_LOT = """
from datetime import datetime
from mtsim_marl import STOCKS_DATA_PATH, MtSimulator, OrderType
simulator = MtSimulator(symbols_filename=STOCKS_DATA_PATH, leverage=1)
simulator.current_time = datetime(2021, 5, 5)
print(simulator.create_order(OrderType.Buy, "GOGL", 1).margin)
"""


@pytest.fixture
def package(tmp_path):
    for folder in ("mtsim_marl", "data"):
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("__pyc*"))
    return tmp_path / "mtsim_marl"


def margin_and_whether_it_compiled(package, **environment):
    inherited = {key: value for key, value in os.environ.items() if key != "NUMBA_CACHE_DIR"}
    ran = subprocess.run(
        [sys.executable, "-B", "-c", MARGIN_OF_ONE_LOT],
        cwd=package.parent,
        env=inherited | environment,
        capture_output=True,
        text=True,
        check=True,
    )
    return round(float(ran.stdout), 6), "compiling" in ran.stderr


def test_an_edit_to_a_callee_in_another_file_is_compiled_anew(package):
    assert margin_and_whether_it_compiled(package) == (9.11, True)
    assert margin_and_whether_it_compiled(package) == (9.11, False)
    files = len(list(package.rglob("*.nbc")))

    rules = package / "engine" / "accounting.py"
    rules.write_text(rules.read_text().replace("factor / leverage", "factor * 2 / leverage"))
    assert margin_and_whether_it_compiled(package) == (18.22, True)
    assert len(list(package.rglob("*.nbc"))) == files


def test_a_constant_in_a_new_folder_is_watched_too(package):
    (package / "extra").mkdir()
    (package / "extra" / "constants.py").write_text("FACTOR = 1")
    rules = package / "engine" / "accounting.py"
    changed = rules.read_text().replace("factor / leverage", "factor * FACTOR / leverage")
    rules.write_text(f"{changed}from mtsim_marl.extra.constants import FACTOR")
    assert margin_and_whether_it_compiled(package) == (9.11, True)
    (package / "extra" / "constants.py").write_text("FACTOR = 3")
    assert margin_and_whether_it_compiled(package) == (27.33, True)


RUN_AND_LIST_PARTS = """
from unittest import mock
from mtsim_marl import compiling
from mtsim_marl.cli import main

parts, load = [], compiling._Cache.load_overload
def note(cache, *arguments):
    parts.append(cache._py_func.__name__)
    return load(cache, *arguments)

with mock.patch.object(compiling._Cache, "load_overload", note):
    try:
        main()
    finally:
        print(*parts)
"""


def parts_that_it_needs(*arguments):
    command = [sys.executable, "-c", RUN_AND_LIST_PARTS, *arguments]
    printed = subprocess.run(command, capture_output=True, check=True).stdout
    return set(printed.splitlines()[-1].decode().split())


def test_a_plain_run_needs_no_code_for_many_markets_or_pending_orders():
    parts = parts_that_it_needs("run")
    assert {"restart_match", "_step_any"} <= parts
    assert not parts & {"advance", "_play_any_block", "manage", "_fill_with_terms", "play_bar"}


def test_the_engine_is_compiled_before_any_worker_plays():
    parts = parts_that_it_needs("check", "momentum")
    assert {"restart_match", "play_and_observe", "advance", "_play_any_block"} <= parts


DEFERRED = """
import numpy as np
from mtsim_marl.compiling import deferred, entry_point

@deferred
def double(numbers):
    if numbers[0] < 0:
        raise ValueError("negative")
    numbers[0] *= 2

@entry_point
def run(numbers):
    if numbers[0]:
        double(numbers)
    return numbers[0]
"""


def test_a_deferred_function_is_compiled_at_its_first_call_and_kept(tmp_path):
    (tmp_path / "doubling.py").write_text(DEFERRED)

    def run(number):
        program = f"from doubling import *; print(run(np.array([{number}])))"
        ran = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True)
        return (
            ran.stdout + ran.stderr.rpartition(b"ValueError: ")[2] * ran.returncode
        ).strip(), b"compiling the" in ran.stderr

    assert [run(0), run(0), run(4), run(5)] == [
        (b"0", True),
        (b"0", False),
        (b"8", True),
        (b"10", False),
    ]
    assert run(-1) == (b"negative", False)


def test_a_deferred_function_is_refused_arguments_of_a_second_type(tmp_path):
    (tmp_path / "doubling.py").write_text(DEFERRED)
    program = "from doubling import *; run(np.zeros(1, 'i8')); run(np.zeros(1, 'f4'))"
    ran = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True)
    assert b"doubling.double is deferred, but gets arguments of several types" in ran.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="names Linux's cache folder")
def test_a_package_that_cannot_be_written_to_caches_elsewhere_or_not_at_all(package, tmp_path):
    # A file where the cache folder would go stops root too, which permissions do not.
    blocker = package / "engine" / "__pycache__"
    blocker.touch()
    home = {"XDG_CACHE_HOME": str(tmp_path / "cache")}
    assert margin_and_whether_it_compiled(package, **home) == (9.11, True)
    assert margin_and_whether_it_compiled(package, **home) == (9.11, False)
    assert margin_and_whether_it_compiled(package, XDG_CACHE_HOME=str(blocker)) == (9.11, True)
