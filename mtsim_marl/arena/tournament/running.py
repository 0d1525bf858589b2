"""Setting up a tournament, and running it."""

import contextlib
import os
import re
import secrets
import warnings
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from mtsim_marl.agents.lineup import beside_opponents, warn_of_other_settings
from mtsim_marl.arena.match import seat_market
from mtsim_marl.arena.tournament.checking import Check, check_entrants
from mtsim_marl.arena.tournament.failures import summary_of
from mtsim_marl.arena.tournament.folder import Folder
from mtsim_marl.arena.tournament.outcome import Outcome
from mtsim_marl.arena.tournament.packing import check_scripts
from mtsim_marl.arena.tournament.plan import DEFAULT_MEMORY, Plan, window_starts
from mtsim_marl.arena.tournament.processes.cluster import play_on_cluster
from mtsim_marl.arena.tournament.processes.local import LocalWorkers
from mtsim_marl.arena.tournament.report import write_reports
from mtsim_marl.arena.tournament.stored_features import pack_features
from mtsim_marl.arena.tournament.stored_rewards import pack_rewards
from mtsim_marl.arena.tournament.submissions import name_entrants, pack_entrants
from mtsim_marl.data import BUNDLED_SETS, MarketData, store
from mtsim_marl.data.forking import refuse_in_fork
from mtsim_marl.errors import InputError
from mtsim_marl.files import StrPath
from mtsim_marl.market.checks import check_count
from mtsim_marl.market.runtime import Runtime
from mtsim_marl.market.setup import Setup

DEFAULT_MATCHES = 200
DEFAULT_SEATS = 4
DEFAULT_TIMEOUT = 10.0
MOST_WORKERS = 1024
_LEAST_BUDGET, _BUDGET_A_STEP = 60.0, 0.05
_LACKS_A_FILE = re.compile("FileNotFoundError|ModuleNotFoundError|PermissionError|No such file")


class Tournament:
    """Many matches among agents, in a market with the keywords of `parallel_env`.

    An agent is text as on the command line, a class, or an object of which each match gets a
    copy. A mapping gives them names, and a folder stands for the entries in it. `accounts` puts
    names in teams, and a team takes one seat. `opponents` play in every match, and are not ranked.

    `timeout` is in seconds for a decision, and `budget` for all those of a match. Unless it is
    `trusted`, code that is not the package's own runs confined, with `memory` megabytes.

    With no `seed`, one is drawn in secret if any agent is confined or comes from a folder, unless
    it is `trusted`. Otherwise the seed is 0. A folder of results keeps the seed that it began with.
    """

    plan: Plan
    _is_seed_given = True
    _sound_before: Collection[str] = ()  # in the folder that it was loaded from

    def __init__(
        self,
        agents: Mapping[str, Any] | Sequence[Any] | StrPath,
        matches: int = DEFAULT_MATCHES,
        seats: int | None = None,
        seed: int | None = None,
        timeout: float = DEFAULT_TIMEOUT,
        *,
        opponents: Mapping[str, Any] | Sequence[Any] = (),
        budget: float | None = None,
        memory: int = DEFAULT_MEMORY,
        trusted: bool = False,
        **settings: Any,
    ) -> None:
        entrants, is_from_folder = name_entrants(agents)
        house = name_entrants(opponents)[0] if opponents else {}
        house = beside_opponents(entrants, house, settings)
        named = entrants | house
        setup = seat_market(list(named), settings)
        warn_of_other_settings(setup, named)
        check_scripts(named, setup, window_starts(setup))
        source = setup.settings.data
        prices = None if isinstance(source, MarketData) else store.locate(source).resolve()
        packed = pack_entrants(named, prices, trusted)
        originals = (
            Path(agent.root, name) for agent in packed if agent.root for name in agent.files
        )
        if budget is None and not trusted:
            budget = max(_LEAST_BUDGET, _BUDGET_A_STEP * setup.most_steps)
        unchecked = setup.settings.features.unchecked if setup.settings.features else ()
        rewards, rewards_digest = pack_rewards(setup.settings)
        most_seats = setup.settings.game.players if setup.settings.game else DEFAULT_SEATS
        if len(set(setup.role_names[: len(setup.accounts) - len(house)])) > 1:
            most_seats = len(setup.accounts)  # or a line-up might lack a role
        self.plan = Plan(
            agents=packed,
            settings=setup.settings.to_json_obj(),
            data_name="" if isinstance(source, MarketData) else Path(source).name,
            data=setup.data.to_bytes(),
            matches=matches,
            seats=min(len(setup.roster.accounts) - len(house), most_seats)
            if seats is None
            else seats,
            seed=0 if seed is None else seed,
            timeout=timeout,
            features=pack_features(setup.feature_table, unchecked),
            rewards=rewards,
            rewards_digest=rewards_digest,
            house=list(house),
            budget=budget,
            memory=memory,
            trusted=trusted,
            is_data_bundled=source in BUNDLED_SETS or bool(setup.data.credit),
            hidden=[str(path) for path in (prices, *originals) if path],
        )
        self._is_seed_given = seed is not None
        # Even a file of batches could be written for the draws of a seed that its author knew.
        is_contest = is_from_folder or not all(agent.is_built_in for agent in packed)
        if seed is None and is_contest and not trusted:
            self.plan = replace(self.plan, seed=secrets.randbits(64))

    @classmethod
    def load(cls, folder: StrPath, *, trusted: bool = False) -> "Tournament":
        """The tournament in a folder, with its copies of the data and of the agents' code."""
        tournament, stored = cls.__new__(cls), Folder(folder)
        plan = stored.read_plan()
        tournament.plan = replace(plan, trusted=plan.trusted or trusted)
        tournament._sound_before = stored.names_with_no_forfeit()
        return tournament

    def check(self, workers: int | None = None) -> list[Check]:
        """Try each entrant in one match, alone but for the opponents. It writes nothing."""
        refuse_in_fork("Checking entries")
        with LocalWorkers(self.plan, count_workers(workers)) as local:
            return check_entrants(self.plan, _compiled(self.plan), self.plan.entrants, local)

    def run(
        self,
        out: StrPath,
        workers: int | None = None,
        scheduler: str | None = None,
        progress: Callable[[int, int], object] = lambda done, total: None,
        *,
        resubmit: Collection[str] = (),
        public: bool = False,
    ) -> Outcome:
        """Play the matches that `out` does not hold yet, and write the tables and the reports.

        The agents named in `resubmit` may have changed, and their matches are then played again.
        With `public`, it also writes a leaderboard that gives nothing of the contest away.
        """
        refuse_in_fork("Running a tournament")
        count, folder = count_workers(workers), Folder(out)
        plan = replace(self.plan, hidden=[*self.plan.hidden, str(folder.path)])
        if folder.is_claimed and not self._is_seed_given:
            plan = replace(plan, seed=folder.read_seed())
        setup = _compiled(plan)
        resubmit = [resubmit] if isinstance(resubmit, str) else resubmit
        changed = folder.changed_agents(plan, resubmit)
        with LocalWorkers(plan, count, from_copies=bool(scheduler)) as local:
            self._check(plan, setup, changed, local)
            if changed:  # meanwhile, another run may have claimed the folder with its own seed
                changed = folder.changed_agents(plan, resubmit)
            folder.claim(plan, changed)
            schedule, played = plan.schedule(setup), set(folder.read_results()["match"])
            fixtures = (fixture for fixture in schedule if fixture.match not in played)
            progress(len(played), len(schedule))
            if len(played) < len(schedule):
                if scheduler:
                    local.close()
                finishing = (
                    play_on_cluster(plan, setup, fixtures, scheduler)
                    if scheduler
                    else local.play_all(setup, fixtures, len(schedule) - len(played))
                )
                with contextlib.closing(finishing), folder.noting_progress() as note:
                    for done, rows in enumerate(finishing, len(played) + 1):
                        note(rows)
                        progress(done, len(schedule))

        results = folder.read_results()
        if (missing := len(schedule) - results["match"].n_unique()) > 0:
            raise InputError(
                f"{folder.path} has lost {missing:,} of the matches played. Run it again to go on."
            )
        outcome = Outcome.of(plan, results)
        folder.write_tables({name: getattr(outcome, name) for name in Folder.TABLES})
        write_reports(outcome, folder.path, public)
        return outcome

    def _check(self, plan: Plan, setup: Setup, changed: list[str], workers: LocalWorkers) -> None:
        """Those of the changed agents that are not the package's own play a match."""
        accounts, names = plan.settings["accounts"], set()
        for agent in (agent for agent in plan.agents if agent.name in changed):
            if agent.is_built_in:
                agent.check()
            else:
                names.add(plan.entrants[0] if agent.name in plan.house else accounts[agent.name])
        for check in check_entrants(plan, setup, names, workers):
            if check.name in self._sound_before and _LACKS_A_FILE.search(check.error):
                raise InputError(
                    f"{check.name} needs something that the folder does not hold: "
                    f"{summary_of(check.error)}\nName the agents in place of --again or, if it "
                    "reads files from elsewhere and you trust it, add --trusted."
                )
            if check.error:
                warnings.warn(
                    f"{check.name} fails its check, and will forfeit the matches in which it does "
                    f"the same: {summary_of(check.error)}",
                    stacklevel=3,
                )
            elif 0 < check.rows.sent == sum(idle.rows for idle in check.rows.idle):
                warnings.warn(
                    f"In its check, none of the {check.rows.sent:,} rows of {check.name} did "
                    f"anything. The commonest reason: {check.rows.idle[0].words}.",
                    stacklevel=3,
                )


def count_workers(workers: int | None) -> int:
    return os.cpu_count() or 1 if workers is None else check_count("workers", workers, MOST_WORKERS)


def _compiled(plan: Plan) -> Setup:
    """Its market, after compiling once, here, what every worker would."""
    setup = plan.setup()
    for count in (1, 2):  # matches that are played together have code of their own
        Runtime(setup, count=count).warm_up(0)
    return setup
