"""One of many backtests, and the little that is kept of it. Its first agent is the one tested."""

import itertools
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from mtsim_marl.arena.backtesting.labels import STATISTICS
from mtsim_marl.arena.backtesting.outcomes import Stats
from mtsim_marl.arena.backtesting.playing import play, sum_up
from mtsim_marl.arena.recipes import Trial
from mtsim_marl.errors import AgentError, InputError


class Summary(NamedTuple):
    stats: Stats
    buy_and_hold: Stats
    daily_returns: np.ndarray
    days_a_year: float
    busts: list[str]


def list_at_most(what: str, values: Iterable[Any], most: int) -> list[Any]:
    """It reads no further than the limit, since the values may have no end."""
    if len(listed := list(itertools.islice(values, most + 1))) > most:
        raise InputError(f"{what} is over the limit of {most:,}.")
    return listed


def try_one(trial: Trial, seed: int, settings: dict[str, Any]) -> Summary | str:
    """Text says why it failed."""
    try:
        agents = {agent.name: agent.make() for agent in trial.agents}
        match = play(agents, seed, settings | trial.changes)
    except InputError as error:
        return str(error)
    except (Exception, SystemExit) as error:
        return str(AgentError(f"{trial.agents[0].name} failed", error))
    backtest, returns, days_a_year = sum_up(match)
    busts = [result.name for result in match.standings() if result.state == "bust"]
    return Summary(backtest.stats, backtest.buy_and_hold, returns, days_a_year, busts)


def tabulate(summaries: Sequence[Summary | str | None], prefix: str = "") -> list[pl.Series]:
    """A column for each statistic, which is null where there is no summary."""
    return [
        pl.Series(
            prefix + key,
            [one.stats[key] if isinstance(one, Summary) else None for one in summaries],
            pl.Int64 if key in ("trades", "doubtful_bars") else pl.Float64,
        )
        for key in STATISTICS
    ]
