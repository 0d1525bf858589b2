"""Goes past each limit with little memory to spare, and prints the refusals as JSON."""

import io
import itertools
import json
import resource
import shutil
import zipfile
from datetime import datetime
from pathlib import Path

import numpy as np
import polars as pl

from mtsim_marl import (
    InputError,
    MarketData,
    Record,
    Tournament,
    capacity,
    league,
    parallel_env,
    payoffs,
    sweep,
)
from mtsim_marl.agents import schedules
from mtsim_marl.agents.policies.policy import Policy
from mtsim_marl.arena.studies.league_folder import LeagueFolder
from mtsim_marl.arena.studies.terms import Study
from mtsim_marl.arena.tournament import folder
from mtsim_marl.cli.options import read_settings
from mtsim_marl.data import limits, store
from mtsim_marl.data.importing.formats import LARGEST_FILE
from mtsim_marl.envs.vector import VectorMarket

FIXTURES = Path(__file__).parents[1] / "fixtures"
MEMORY = 3 * 2**29
SECONDS = 120


def bars(count, first=0):
    times = np.datetime64(datetime(2020, 1, 1)) + np.arange(first, first + count).astype("m8[m]")
    prices = dict.fromkeys(("open", "high", "low", "close"), 1.0)
    return pl.DataFrame({"time": times}).with_columns(**prices)


def wide(symbols, count=2, apart=0):
    """Made without `from_frames`, which would take seconds over so many."""
    one = MarketData.from_frames({"S": bars(count)})
    table, shift = one.tables["S"], pl.duration(minutes=apart)
    tables = {f"S{n}": table.with_columns(pl.col("time") + shift * n) for n in range(symbols)}
    return MarketData(tables, dict.fromkeys(tables, one.symbols_info["S"]))


def sparse_file(opening, size, name="sparse"):
    Path(name).parent.mkdir(exist_ok=True)
    with Path(name).open("wb") as file:
        file.write(opening)
        file.truncate(size)
    return name


def vast(name):
    return Path(sparse_file(b"", folder.LARGEST_PROGRESS + 1, name))


def tournament_with(name):
    """A stored one, in which this file is vast."""
    home = shutil.copytree(FIXTURES / "release_0.1.0/unfinished_tournament", Path(name).stem)
    manifest = Path(home, "tournament.json")
    digests = {f"{Path(name).stem}_digest": "1"}
    manifest.write_text(json.dumps(json.loads(manifest.read_bytes()) | digests))
    vast(Path(home, name))
    return folder.Folder(home)


def blank_table(rows, columns):
    """Small as a file, and gigabytes when read."""
    part = pl.DataFrame({f"{n}": np.zeros(10**6) for n in range(columns)})
    return pl.concat([part] * (rows // 10**6), rechunk=False)


def archive_that_declares(size):
    with zipfile.ZipFile("archive", "w") as archive:
        for name in "ab":
            archive.writestr(name, "")
            archive.getinfo(name).file_size = size // 2
    return "archive"


def record_with_deals(deals):
    deals.write_parquet(buffer := io.BytesIO())
    with (
        zipfile.ZipFile(FIXTURES / "record_version_1.zip") as old,
        zipfile.ZipFile("r", "w") as new,
    ):
        for name in old.namelist():
            new.writestr(name, buffer.getvalue() if name == "deals.parquet" else old.read(name))
    return "r"


def text_with_symbols(count):
    rows = "".join(f"S{number},2020-01-13,1,1,1,1\n" for number in range(count))
    Path("many.csv").write_text(f"Symbol,Date,Open,High,Low,Close\n{rows}", encoding="utf-8")
    return "many.csv"


CASES = {
    "agents": lambda: parallel_env(n_agents=10**9),
    "rows": lambda: parallel_env(max_transactions=10**9),
    "orders": lambda: parallel_env(hedge=True, symbol_max_orders=10**9),
    "steps of a day": lambda: parallel_env(steps_per_day=10**9),
    "steps in the window": lambda: parallel_env(window_size=10**9),
    "agents x rows": lambda: parallel_env(n_agents=4096, max_transactions=4096),
    "window": lambda: parallel_env(data=wide(500), window_size=10_000),
    "slots": lambda: parallel_env(data=wide(50), n_agents=4096, hedge=True, symbol_max_orders=256),
    "calendar": lambda: parallel_env(data=wide(500, 500, apart=500)),
    "markets": lambda: VectorMarket(10**9),
    "state": lambda: VectorMarket(10**6, n_agents=256),
    "symbols": lambda: MarketData.from_frames(dict.fromkeys(map(str, range(10**5)), bars(2))),
    "symbols in text": lambda: MarketData.load(text_with_symbols(limits.MOST_SYMBOLS + 1)),
    "bars": lambda: MarketData.from_frames(dict.fromkeys(map(str, range(10**4)), bars(10**5))),
    "stored rows": lambda: MarketData.from_bytes(store.encode(blank_table(3 * 10**8, 1), {})),
    "record's rows": lambda: Record.load(record_with_deals(blank_table(51 * 10**6, 10))),
    "stored set": lambda: MarketData.load(sparse_file(b"PAR1", limits.LARGEST_STORED_SET + 1)),
    "pickle": lambda: MarketData.load(sparse_file(b"\x80", limits.LARGEST_PICKLE + 1)),
    "text": lambda: MarketData.load(sparse_file(b"Date", 2 * LARGEST_FILE)),
    "record": lambda: Record.load(archive_that_declares(10**11)),
    "policy": lambda: Policy(archive_that_declares(10**11)),
    "players": lambda: payoffs(["hold"], players=10**9),
    "line-ups": lambda: payoffs(["hold"] * 100, players=64),
    "episodes": lambda: payoffs(["hold"], episodes=10**12),
    "rounds": lambda: league("predation", "league", rounds=10**9),
    "schedule": lambda: schedules.equilibrium(10**6, 0.5, 2),
    "entrants": lambda: Tournament(dict.fromkeys(map(str, range(4096)), "hold")),
    "matches": lambda: Tournament(["hold", "random"], matches=10**12),
    "combinations": lambda: sweep("momentum", "tech", {"size": itertools.count()}),
    "depths": lambda: capacity("hold", depths=itertools.count(1)),
    "rivals": lambda: capacity("hold", against=range(10**9)),
    "settings": lambda: read_settings(vast("market.toml")),
    "module": lambda: Tournament([vast("bot.py")]),
    "module in a folder": lambda: Tournament(vast("entries/ann.py").parent),
    "argument": lambda: Tournament([f"momentum(size='{vast('weights')}')"]),
    "league.json": lambda: LeagueFolder(vast("begun/league.json").parent).claim(Study({}), [], {}),
    "tournament.json": lambda: tournament_with("tournament.json").read_plan(),
    "features.parquet": lambda: tournament_with("features.parquet").read_plan(),
    "rewards.pickle": lambda: tournament_with("rewards.pickle").read_plan(),
    "progress.jsonl": lambda: tournament_with("progress.jsonl").read_results(),
}


def refusal(case):
    try:
        case()
    except InputError as error:
        return str(error)
    return "accepted"


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
    resource.setrlimit(resource.RLIMIT_CPU, (SECONDS, SECONDS))
    print(json.dumps({name: refusal(case) for name, case in CASES.items()}))
