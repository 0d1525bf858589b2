"""The payoff table of some agents, its equilibrium, and each agent's regret."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from mtsim_marl.agents.lineup import warn_of_other_settings
from mtsim_marl.arena.notebook import framed
from mtsim_marl.arena.recipes import Recipe
from mtsim_marl.arena.studies.equilibria import Table, equilibrium
from mtsim_marl.arena.studies.pages import render
from mtsim_marl.arena.studies.playing import DEFAULT_EPISODES, Results
from mtsim_marl.arena.studies.terms import Study
from mtsim_marl.arena.tournament.statistics import Estimate, jackknife
from mtsim_marl.arena.workers import Progress
from mtsim_marl.market.games import Game
from mtsim_marl.market.settings import Settings

_NO_GAP = 1e-5  # of the largest payoff. An equilibrium is not found more exactly


@dataclass(frozen=True, eq=False, repr=False)
class Payoffs:
    """Payoffs are mean rewards for an episode, as shares of the starting net worth.

    `table` has each agent against each line-up of rivals. `agents` has each one's `share` of the
    equilibrium, its `payoff` against that, its `regret`, and the `collusion` of its self-play.
    """

    title: str
    dates: tuple[str, str]
    episodes: int
    table: pl.DataFrame
    agents: pl.DataFrame
    value: float  # the payoff in the equilibrium
    competitive: float  # the payoffs at which the collusion index is 0 and 1
    cartel: float
    has_known_outcomes: bool  # if not, those are the table's equilibrium and its best self-play

    @classmethod
    def of(
        cls, results: Results, names: Sequence[str], table: Table, shares: np.ndarray
    ) -> "Payoffs":
        """For a table with a last axis of stretches of dates."""
        study, line_ups, against = results.study, table.line_ups, table.against(shares)
        value, rivals = float((shares @ against).mean()), study.players - 1
        self_play = [table.payoffs[n, line_ups.index((n,) * rivals)] for n in range(len(names))]
        alone = [by_stretch.mean() for by_stretch in self_play]
        low, high = results.known_outcomes or (value, float(max(alone)))
        high = high if high - low > _NO_GAP * abs(table.payoffs).max() else low
        if not results.known_outcomes:
            (gap,) = estimates((self_play[int(np.argmax(alone))] - shares @ against)[None])
            if (gap.low or 0.0) < 0:
                high = low  # a scale whose ends cannot be told apart would blow noise up
        cells = [(name, [names[n] for n in one]) for name in names for one in line_ups]
        cell_frame = pl.DataFrame(
            cells, {"agent": pl.String, "rivals": pl.List(pl.String)}, orient="row"
        )
        agents = pl.DataFrame({"agent": names, "share": shares, "payoff": against.mean(axis=1)})
        collusion = pl.Series("collusion", [_index(one, low, high) for one in alone], pl.Float64)
        return cls(
            title=study.title,
            dates=study.dates,
            episodes=results.episodes,
            table=cell_frame.hstack(_columns("payoff", table.payoffs.reshape(len(cells), -1))),
            agents=agents.hstack(_columns("regret", shares @ against - against)).hstack(
                [collusion]
            ),
            value=value,
            competitive=low,
            cartel=high,
            has_known_outcomes=results.known_outcomes is not None,
        )

    @property
    def equilibrium(self) -> dict[str, float]:
        """The chance with which each player draws each agent."""
        return dict(self.agents["agent", "share"].iter_rows())

    @property
    def collusion(self) -> float | None:
        """The equilibrium's index. None if a cartel would gain nothing."""
        return _index(self.value, self.competitive, self.cartel)

    def to_json_obj(self) -> dict[str, Any]:
        """All of it, as plain values."""
        tables = {"table": self.table.to_dicts(), "agents": self.agents.to_dicts()}
        return vars(self) | tables | {"collusion": self.collusion}

    def _repr_html_(self) -> str:
        return framed(render(self))


def payoffs(
    agents: Mapping[str, Any] | Sequence[Any],
    game: str | Game | None = None,
    *,
    players: int | None = None,
    episodes: int = DEFAULT_EPISODES,
    seed: int = 0,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
    **settings: Any,
) -> Payoffs:
    """Play every line-up of these agents for so many `episodes`, self-pairings included.

    Agents are as for a `Tournament`, but are trusted. `players` is the game's, or 2.
    """
    Settings.check_keywords(settings)
    recipes = Recipe.all_of(agents)
    made = {recipe.name: recipe.make() for recipe in recipes}
    study = Study.among(made.values(), {**settings, "game": game, "players": players})
    for name, agent in made.items():
        warn_of_other_settings(study.setup, {name: agent}, seat=0)
    results = Results(study, episodes, seed, workers, scheduler)
    table = results.table(recipes, progress)
    return Payoffs.of(results, list(made), table, solve(table))


def solve(table: Table) -> np.ndarray:
    """The equilibrium of a table with a last axis of stretches of dates."""
    return equilibrium(Table(table.payoffs.mean(axis=2), table.players))


def estimates(by_stretch: np.ndarray) -> list[Estimate]:
    """From `[figure, stretch of dates]`."""
    return jackknife(by_stretch.T, np.arange(by_stretch.shape[1])).estimates()


def _columns(name: str, by_stretch: np.ndarray) -> pl.DataFrame:
    schema = dict.fromkeys((name, f"{name}_low", f"{name}_high"), pl.Float64)
    return pl.DataFrame([*map(tuple, estimates(by_stretch))], schema, orient="row")


def _index(payoff: float, competitive: float, cartel: float) -> float | None:
    gap = cartel - competitive
    return float((payoff - competitive) / gap) if gap > 0 else None
