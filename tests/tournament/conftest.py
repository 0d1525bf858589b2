import contextlib
import shutil

import pytest
from entering import AGENTS, TERMS, write_bot

from mtsim_marl import Tournament
from mtsim_marl.arena.tournament.entries.launching import Launcher, name_a_folder
from mtsim_marl.arena.tournament.playing import play_fixture


@pytest.fixture
def home(tmp_path, monkeypatch):
    """The user's current folder, with the bot in it."""
    write_bot(tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    return tmp_path


@pytest.fixture(scope="session")
def finished(tmp_path_factory):
    """The folder and the outcome of an undisturbed run on one worker."""
    folder = tmp_path_factory.mktemp("finished")
    write_bot(folder)
    with contextlib.chdir(folder):
        return folder / "out", Tournament(AGENTS, **TERMS).run("out", workers=1)


@pytest.fixture(scope="session")
def play_entries():
    """Plays the first matches of a tournament here, and gives their rows by name.

    All share the processes that fork entries, which take a second to start.
    """
    agents = []
    with Launcher(agents, 256, name_a_folder(), []) as launcher:

        def play(entrants, count=1, **terms):
            plan = Tournament(
                entrants, count, **{"days": 1, "seed": 0, "timeout": 600} | terms
            ).plan
            agents[:] = plan.agents
            for home in launcher.folder.glob("entry-*"):
                shutil.rmtree(home)
            launcher._copies.clear()
            launcher._needs.clear()
            field, rows = plan.setup(), {}
            for fixture in plan.schedule(field):
                for row in play_fixture(plan, field, fixture._replace(match=-1), {}, launcher)[1]:
                    rows.setdefault(row["name"], []).append(row)
            return rows

        yield play
