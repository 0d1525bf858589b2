"""Going back to one of a tournament's matches."""

import itertools
import math
from dataclasses import replace

from mtsim_marl.arena.record import Record
from mtsim_marl.arena.tournament.entries.launching import Launcher, name_a_folder
from mtsim_marl.arena.tournament.failures import Forfeit
from mtsim_marl.arena.tournament.folder import Folder
from mtsim_marl.arena.tournament.playing import play_fixture
from mtsim_marl.errors import InputError
from mtsim_marl.files import StrPath


def replay_match(out: StrPath, number: int) -> tuple[Record, str]:
    """Play it again, with no limit on time. If it comes out otherwise, also say why."""
    folder = Folder(out)
    plan = replace(folder.read_plan(), timeout=math.inf, budget=None)
    folder.check_rules()
    results = folder.read_results()
    rows = results.filter(match=number).to_dicts()
    if not rows:
        raise InputError(
            f"{out} has no match {number}. It holds {results['match'].n_unique()}, from 0 up."
        )
    setup, agents = plan.setup(), [packed.name for packed in plan.agents]
    with folder.reading():
        (fixture,) = itertools.islice(plan.schedule(setup), number, number + 1)
        returns = {row["name"]: float(row["return"]) for row in rows}
        forfeits = {
            agents.index(row["forfeit_agent"]): Forfeit(int(row["forfeit_step"]), str(row["error"]))
            for row in rows
            if row["forfeit"]
        }
    with Launcher(plan.agents, plan.memory, name_a_folder(), plan.hidden) as launcher:
        match, again = play_fixture(plan, setup, fixture, forfeits, launcher, record=True)
    is_same = [row["name"] for row in again] == list(returns) and all(
        math.isclose(row["return"], returns[row["name"]], abs_tol=1e-9) for row in again
    )
    record = match.record()
    record.log.info = replace(record.log.info, house=list(plan.house))
    return record, "" if is_same else _explain_difference(folder.edited_files())


def _explain_difference(edited: list[str]) -> str:
    cause = (
        f"The folder has been edited, in {', '.join(edited)}."
        if edited
        else "Its settings have been edited, or an agent draws numbers that do not follow its seed."
    )
    return f"This match came out differently from the tournament's, under the same rules. {cause}"
