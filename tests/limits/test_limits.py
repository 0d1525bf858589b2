"""The manual states the program's limits, and past them the refusal takes little memory."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

from mtsim_marl import InputError, MarketData
from mtsim_marl.agents import schedules
from mtsim_marl.agents.policies import policy
from mtsim_marl.agents.script_file import LARGEST_SCRIPT
from mtsim_marl.arena import record_file
from mtsim_marl.arena.backtesting import depths
from mtsim_marl.arena.backtesting.report import charts
from mtsim_marl.arena.backtesting.sweeping import MOST_COMBINATIONS
from mtsim_marl.arena.studies import league_folder, leagues, playing, terms, training
from mtsim_marl.arena.tournament import folder, packing, plan, running, scoring
from mtsim_marl.arena.tournament.entries import answering, process
from mtsim_marl.arena.tournament.entries.channel import LARGEST_MESSAGE
from mtsim_marl.cli import options
from mtsim_marl.data import limits, store
from mtsim_marl.data.importing import formats
from mtsim_marl.envs import vector
from mtsim_marl.market import setup
from mtsim_marl.market.settings import LIMITS

HERE = Path(__file__).parent
STATED = {
    "Agents in a market": LIMITS["n_agents"],
    "Rows in a batch": LIMITS["max_transactions"],
    "Pending orders": LIMITS["max_pending"],
    "Hedged orders": LIMITS["symbol_max_orders"],
    "Mini-steps in a drawn day": LIMITS["steps_per_day"],
    "Mini-steps in the window": LIMITS["window_size"],
    "Agents ×": setup.MOST_ROWS,
    "Accounts × `max_pending`": setup.MOST_ROWS,
    "Symbols ×": setup.MOST_IN_WINDOW,
    "Accounts ×": setup.MOST_ORDER_SLOTS,
    "A market's symbols ×": setup.MOST_LAID_OUT,
    "Markets": vector.MOST_MARKETS,
    "Bytes of state": vector.MOST_BYTES,
    "Symbols in a data set": limits.MOST_SYMBOLS,
    "Bars in a data set": limits.MOST_BARS,
    "Rows ×": limits.MOST_CELLS,
    "Bytes in a stored set": limits.LARGEST_STORED_SET,
    "Bytes in a gym-mtsim pickle": limits.LARGEST_PICKLE,
    "Bytes in one file": formats.LARGEST_FILE,
    "Rows × columns in a Parquet": formats.MOST_CELLS,
    "Bytes in a file of contract": limits.LARGEST_SPECS,
    "Bytes in a record": record_file.MOST_BYTES,
    "Bytes in a policy": policy.MOST_BYTES,
    "Bytes in a file of batches": LARGEST_SCRIPT,
    "Bytes in a `--settings`": options.LARGEST_SETTINGS,
    "Levels": options.DEEPEST_SETTINGS,
    "Worker": running.MOST_WORKERS,
    "Combinations": MOST_COMBINATIONS,
    "Depths": depths.MOST_DEPTHS,
    "Rivals": depths.MOST_RIVALS,
    "Players": terms.MOST_PLAYERS,
    "Line-ups": playing.MOST_LINE_UPS,
    "Episodes": playing.MOST_EPISODES,
    "Rounds": leagues.MOST_ROUNDS,
    "Steps of training": training.MOST_STEPS,
    "The seed of training": training.MOST_SEED,
    "Mini-steps of a schedule": schedules.MOST_STEPS,
    "Entrants": plan.MOST_ENTRANTS,
    "Matches": plan.MOST_MATCHES,
    "Bytes in one Python file": packing.LARGEST_MODULE,
    "Modules": packing.MOST_FILES,
    "Bytes in those modules": packing.MOST_BYTES,
    "Other files": packing.MOST_FILES,
    "Bytes in those files": packing.MOST_BYTES,
    "Bytes in a file that an argument": packing.LARGEST_FILE,
    "Megabytes": plan.MOST_MEMORY,
    "Bytes in a message": LARGEST_MESSAGE,
    "Bytes in a file that an entry writes": 2**28,  # its module is only for Linux
    "The `depth` of a book": answering.MOST_BOOK_DEPTH,
    "Bytes in `league.json`": league_folder.LARGEST_MANIFEST,
    "Bytes in `tournament.json`": folder.LARGEST_MANIFEST,
    "Bytes in `progress.jsonl`": folder.LARGEST_PROGRESS,
    "Bytes in one line": folder.LONGEST_LINE,
    "Bytes in `features.parquet`": folder.LARGEST_FEATURES,
    "Rows × columns in `features.parquet`": limits.MOST_CELLS,
    "Bytes in `rewards.pickle`": folder.LARGEST_REWARDS,
    "Characters": scoring.MOST_ERROR_LENGTH,
    "Bytes of what an entry printed": process.MOST_SHOWN,
    "Trades": charts.MOST_TRADES,
    "Candles": charts.MOST_CANDLES,
}
NAMED_IN_REFUSAL = {
    "agents": LIMITS["n_agents"],
    "rows": LIMITS["max_transactions"],
    "orders": LIMITS["symbol_max_orders"],
    "steps of a day": LIMITS["steps_per_day"],
    "steps in the window": LIMITS["window_size"],
    "agents x rows": setup.MOST_ROWS,
    "window": setup.MOST_IN_WINDOW,
    "slots": setup.MOST_ORDER_SLOTS,
    "calendar": setup.MOST_LAID_OUT,
    "markets": vector.MOST_MARKETS,
    "state": vector.MOST_BYTES,
    "symbols": limits.MOST_SYMBOLS,
    "symbols in text": limits.MOST_SYMBOLS,
    "bars": limits.MOST_BARS,
    "stored rows": limits.MOST_BARS,
    "record's rows": limits.MOST_CELLS,
    "stored set": limits.LARGEST_STORED_SET,
    "pickle": limits.LARGEST_PICKLE,
    "record": record_file.MOST_BYTES,
    "policy": policy.MOST_BYTES,
    "players": terms.MOST_PLAYERS,
    "line-ups": playing.MOST_LINE_UPS,
    "episodes": playing.MOST_EPISODES,
    "rounds": leagues.MOST_ROUNDS,
    "schedule": schedules.MOST_STEPS,
    "entrants": plan.MOST_ENTRANTS,
    "matches": plan.MOST_MATCHES,
    "combinations": MOST_COMBINATIONS,
    "depths": depths.MOST_DEPTHS,
    "rivals": depths.MOST_RIVALS,
    "settings": options.LARGEST_SETTINGS,
    "module": packing.LARGEST_MODULE,
    "module in a folder": packing.LARGEST_MODULE,
    "argument": packing.LARGEST_FILE,
    "league.json": league_folder.LARGEST_MANIFEST,
    "tournament.json": folder.LARGEST_MANIFEST,
    "features.parquet": folder.LARGEST_FEATURES,
    "rewards.pickle": folder.LARGEST_REWARDS,
    "progress.jsonl": folder.LARGEST_PROGRESS,
}


def test_the_manual_states_the_limits():
    page = (HERE.parents[1] / "docs" / "limits.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| (.*) \| ([\d,]+) \|$", page, re.MULTILINE)
    for (what, most), (opening, limit) in zip(rows, STATED.items(), strict=True):
        assert (what[: len(opening)], most) == (opening, f"{limit:,}")


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's cap on memory")
def test_past_a_limit_the_refusal_names_it_under_a_cap_on_memory_and_time(tmp_path):
    # Each thread's stack counts towards the cap, and there would be one for each core.
    threads = dict.fromkeys(("POLARS_MAX_THREADS", "OPENBLAS_NUM_THREADS"), "1")
    command = [sys.executable, HERE / "past_limits.py"]
    ran = subprocess.run(command, cwd=tmp_path, env=os.environ | threads, capture_output=True)
    assert ran.returncode == 0, ran.stderr.decode()
    refusals = json.loads(ran.stdout)
    assert "the limit for one file is 1 GB" in refusals.pop("text")
    assert refusals.keys() == NAMED_IN_REFUSAL.keys()
    for case, limit in NAMED_IN_REFUSAL.items():
        assert f" {limit:,}" in refusals[case]


@pytest.mark.parametrize(
    "text", ["days = " + "[" * 5000, "features" + ".a" * 1500 + " = 1"], ids=["lists", "keys"]
)
def test_deeply_nested_settings_are_refused(tmp_path, text):
    (tmp_path / "deep.toml").write_text(text)
    with pytest.raises(InputError, match="limit of 16 levels"):
        options.read_settings(tmp_path / "deep.toml")


def test_a_line_of_progress_is_not_read_past_its_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(folder, "LONGEST_LINE", 10)
    (tmp_path / "progress.jsonl").write_text("[]\n" + " " * 11)
    with pytest.raises(InputError, match="limit of 10 bytes"):
        folder.Folder(tmp_path).read_results()


def test_a_pickle_is_measured_before_its_frames_are_built(monkeypatch):
    monkeypatch.setattr("mtsim_marl.data.pickles.MOST_CELLS", 3)
    with pytest.raises(InputError, match="Rows times columns"):
        MarketData.load(HERE.parent / "fixtures" / "made_up_pandas_2.pkl")


def test_lists_cannot_hide_a_tables_size():
    with pytest.raises(InputError, match="not a data set"):
        MarketData.from_bytes(store.encode(pl.DataFrame({"open": [[1.0]]}), {}))


@pytest.mark.parametrize("stamp", [-(2**62), 2**62])
def test_a_bar_beyond_the_years_is_refused(stamp):
    prices = dict.fromkeys(("open", "high", "low", "close"), 1.0)
    frame = pl.DataFrame({"time": pl.Series([stamp], dtype=pl.Datetime("ms")), **prices})
    with pytest.raises(InputError, match="years 1000 to 3000"):
        MarketData.from_frames({"X": frame})
