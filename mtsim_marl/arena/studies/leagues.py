"""A league: train a best response to the present equilibrium, add it, and repeat."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from mtsim_marl.agents.loading import distinct
from mtsim_marl.agents.policies.policy import Policy
from mtsim_marl.arena.notebook import framed
from mtsim_marl.arena.recipes import Recipe
from mtsim_marl.arena.studies.exploiting import best_response, gain_of_last
from mtsim_marl.arena.studies.league_folder import LeagueFolder
from mtsim_marl.arena.studies.pages import render
from mtsim_marl.arena.studies.playing import DEFAULT_EPISODES, Results, check_line_ups
from mtsim_marl.arena.studies.tables import Payoffs, solve
from mtsim_marl.arena.studies.terms import Study
from mtsim_marl.arena.studies.training import DEFAULT_STEPS, MOST_SEED, MOST_STEPS
from mtsim_marl.files import StrPath
from mtsim_marl.market.checks import check_count
from mtsim_marl.market.games import Game

DEFAULT_ROUNDS, MOST_ROUNDS = 5, 1000
_ROUNDS: dict[str, Any] = {
    "round": pl.Int64(),
    "against": pl.List(pl.Float64),  # the shares of the earlier agents
    **dict.fromkeys(("value", "gain", "gain_low", "gain_high", "collusion"), pl.Float64),
}


@dataclass(frozen=True, eq=False, repr=False)
class League:
    """Each of `rounds` has the `gain` of its policy over the equilibrium before it.

    That is a lower bound on how exploitable the equilibrium was. `value` and `collusion` are
    that equilibrium's too. Equilibria come from the earlier dates, and all figures from the later.
    """

    rounds: pl.DataFrame
    payoffs: Payoffs
    policies: list[Path]

    def to_json_obj(self) -> dict[str, Any]:
        """All of it, as plain values."""
        policies = [path.name for path in self.policies]
        return {
            "rounds": self.rounds.to_dicts(),
            "policies": policies,
            **self.payoffs.to_json_obj(),
        }

    def _repr_html_(self) -> str:
        return framed(render(self.payoffs, self.rounds))


def league(
    game: str | Game | None,
    out: StrPath,
    *,
    agents: Mapping[str, Any] | Sequence[Any] = (),
    rounds: int = DEFAULT_ROUNDS,
    players: int | None = None,
    steps: int = DEFAULT_STEPS,
    episodes: int = DEFAULT_EPISODES,
    seed: int = 0,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Callable[[str, int, int], object] = lambda stage, done, total: None,
    **keywords: Any,
) -> League:
    """Begin with these `agents`, or the game's first baseline, and add a policy in each round.

    It keeps the policies that `out` already holds. The keywords are those of a market and of
    `for_learners`. It needs the sb3 extra.
    """
    pool = Recipe.all_of(agents) if agents else []
    study = Study.among(
        (one.make() for one in pool), {**keywords, "game": game, "players": players}
    )
    pool = pool or Recipe.all_of(study.game.baselines[:1])
    rounds, steps = (
        check_count("rounds", rounds, MOST_ROUNDS),
        check_count("steps", steps, MOST_STEPS),
    )
    seed = check_count("seed", seed, MOST_SEED, 0)
    check_line_ups(len(pool) + rounds, study.players)
    earlier, later = study.split()
    study.check_learner()
    known, tested = (Results(part, episodes, seed, workers, scheduler) for part in (earlier, later))
    shares, rows = solve(known.table(pool, partial(progress, "Table"))), []
    folder = LeagueFolder(out)
    folder.claim(study, pool, {"seed": seed, "steps": steps, "episodes": known.episodes})

    for number in range(1, rounds + 1):
        path, stage = folder.policy(number), f"Round {number} of {rounds}"
        if not path.exists():
            own_seed = np.random.SeedSequence([seed, number]).generate_state(1).item()
            training = partial(progress, f"{stage}, training")
            best_response(earlier, pool, shares, steps, own_seed, training).save(path)
        names = distinct([*(agent.name for agent in pool), path.stem])
        pool.append(Recipe(names[-1], Policy(path)))
        table = tested.table(pool, partial(progress, f"{stage}, testing"))
        before = Payoffs.of(tested, names, table, np.append(shares, 0.0))
        rows.append(
            (number, shares.tolist(), before.value, *gain_of_last(table, shares), before.collusion)
        )
        shares = solve(known.table(pool, partial(progress, f"{stage}, table")))
        result = League(
            pl.DataFrame(rows, _ROUNDS, orient="row"),
            Payoffs.of(tested, names, table, shares),
            [folder.policy(done) for done in range(1, number + 1)],
        )
        if not folder.policy(number + 1).exists():  # or the files would lose later rounds
            folder.write("results.json", json.dumps(result.to_json_obj(), indent=1))
            folder.write("report.html", render(result.payoffs, result.rounds))
    return result
