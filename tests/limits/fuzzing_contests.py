"""Mutations of what contests and leagues read: an entry's messages, and the files of a folder."""

import contextlib
import functools
import io
import json
import shutil
import struct
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
from mutations import NUMBERS, VALUES, in_bytes, in_json, in_json_text

from mtsim_marl import InputError, MarketData, Tournament
from mtsim_marl.arena.studies.league_folder import LeagueFolder
from mtsim_marl.arena.studies.terms import Study
from mtsim_marl.arena.tournament.entries import channel
from mtsim_marl.arena.tournament.entries.launching import Launcher
from mtsim_marl.arena.tournament.folder import Folder
from mtsim_marl.arena.tournament.playing import play_fixture
from mtsim_marl.engine.codes import BUY_STOCK, SELL_STOCK
from mtsim_marl.engine.orders import FIELDS

FIXTURES = Path(__file__).parents[1] / "fixtures"
QUESTIONS = [
    ["bars", "IBM", None, 12, 5, 0, 0],
    ["bars", "IBM", "1w", 40, None, 0, 2],
    ["features", 12, 5, 0, 0],
    ["book", 0, 5],
    ["fills"],
    ["position ids"],
    ["simulator"],
    ["frame", "IBM", 5],
    ["close", "IBM", 5, 1_100_000_000],
]


class Entrant:
    """Is never made: the messages stand for it."""

    def act(self, turn):
        raise NotImplementedError


def _rows(rng):
    rows = np.zeros((len(FIELDS), rng.choice([1, 2, 3])))
    rows[1:4] = [[rng.choice([BUY_STOCK, SELL_STOCK, *range(12)])], [2], [rng.choice([0, 900])]]
    for _ in range(rng.choice([0, 1, 3, 8])):
        rows.flat[rng.randrange(rows.size)] = rng.choice(NUMBERS)
    return rows.tobytes()


def messages(rng):
    """All that an entry sends in a match, from its first answer on."""
    sent = [(channel.DONE, b"")] * 3
    for _ in range(4):
        for question in rng.sample(QUESTIONS, 2):
            sent.append((channel.QUESTION, json.dumps(in_json(rng, question)).encode()))
        sent.append((channel.BATCH, _rows(rng)))
    if rng.random() < 0.4:
        text = str(rng.choice([*VALUES, "torch", "[" * 10**5])).encode(errors="surrogatepass")
        sent[rng.randrange(len(sent))] = rng.randrange(16), rng.choice([text, _rows(rng)])
    sent += [(channel.HOLDS, b"")] * 20
    stream = b"".join(struct.pack("<BQ", kind, len(content)) + content for kind, content in sent)
    return in_bytes(rng, stream) if rng.random() < 0.2 else stream


@functools.cache
def _contest(hedge):
    features = MarketData.load("tech").tables["IBM"].select("time", x=1.0)
    terms = {"symbols": ["IBM"], "start": "2010-03-01", "days": 1, "steps_per_day": 4}
    plan = Tournament([Entrant], 1, None, 0, 600, features=features, hedge=hedge, **terms).plan
    return plan, plan.setup()


class _Playback(Launcher):
    """In place of an entry's process, it reads a file."""

    def __init__(self, plan, path):
        super().__init__(plan.agents, plan.memory, path.parent, [])
        self._stream = path.read_bytes()

    def start(self, number):
        process = mock.Mock(**{"stack.return_value": "", "scratch": self.folder})
        process.link.send, process.link.recv = len, io.BytesIO(self._stream).read
        return process


def use_messages(path):
    """Only a forfeit is a refusal. Even an `InputError` would stop the whole tournament."""
    plan, field = _contest(hedge=path.stat().st_size % 2 == 0)
    try:
        _, (row,) = play_fixture(
            plan, field, next(iter(plan.schedule(field))), {}, _Playback(plan, path)
        )
    except InputError as error:
        raise AssertionError(error) from error
    assert np.isfinite(row["return"])
    if row["forfeit"]:
        raise InputError(row["error"])


@functools.cache
def _study():
    return Study({"game": "liquidation"})


def _claim_league(folder):
    LeagueFolder(folder).claim(_study(), [], {"seed": 0})


def league_manifest(rng):
    with tempfile.TemporaryDirectory() as folder:
        _claim_league(folder)
        return in_json_text(rng, Path(folder, "league.json").read_bytes())


def use_league_manifest(path):
    path.replace(path.with_name("league.json"))
    _claim_league(path.parent)


@functools.cache
def _tournament():
    """Its plan, and the files of its folder."""
    agents = ["hold", "momentum(size=0.5)", f"{FIXTURES / 'version_1.policy'}"]
    plan = Tournament(agents, 2, data="stocks", days=1, opponents=["random"]).plan
    home = tempfile.TemporaryDirectory()
    Folder(home.name).claim(plan, plan.entrants)
    return plan, home


def tournament_manifest(rng):
    return in_json_text(rng, Path(_tournament()[1].name, "tournament.json").read_bytes())


def use_tournament_manifest(path):
    """As resuming and --again do, up to the first match."""
    plan, home = _tournament()
    folder = Folder(shutil.copytree(home.name, path.with_name("out"), dirs_exist_ok=True))
    path.replace(folder.path / "tournament.json")
    with contextlib.suppress(InputError):
        folder.read_seed()
        folder.changed_agents(plan, [])
    loaded = Tournament.load(folder.path).plan
    next(iter(loaded.schedule(loaded.setup())))
    folder.edited_files()
    for agent in loaded.agents:
        if agent.is_built_in:
            agent.check()
