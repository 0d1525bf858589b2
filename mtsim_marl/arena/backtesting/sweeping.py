"""Trying every combination of an agent's parameters, and judging the best on later dates."""

import itertools
import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import date
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from mtsim_marl.arena.backtesting.defaults import backtest_settings
from mtsim_marl.arena.backtesting.labels import STATISTICS
from mtsim_marl.arena.backtesting.luck import FEWEST_DAYS, judge_luck
from mtsim_marl.arena.backtesting.outcomes import Backtest, Sweep
from mtsim_marl.arena.backtesting.playing import play, sum_up
from mtsim_marl.arena.backtesting.trials import Summary, list_at_most, tabulate, try_one
from mtsim_marl.arena.match import seat_market
from mtsim_marl.arena.recipes import Recipe, Trial
from mtsim_marl.arena.workers import Progress, run_trials
from mtsim_marl.data import MarketData
from mtsim_marl.data.limits import check_limit
from mtsim_marl.errors import InputError, unknown
from mtsim_marl.files import StrPath
from mtsim_marl.market.checks import check_seed
from mtsim_marl.market.runtime import Runtime

DEFAULT_SPLIT = 0.7
PICKED_BY = ("sharpe", "sortino", "return", "profit_factor", "expectancy", "win_rate")
MOST_COMBINATIONS = 20_000
_COUNT = "The number of combinations"
_UNLIKELY = 0.05


def sweep(
    agent: Any,
    data: StrPath | MarketData,
    parameters: Mapping[str, Iterable[Any]],
    *,
    by: str = "sharpe",
    split: float | str | date | None = DEFAULT_SPLIT,
    seed: int = 0,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
    **settings: Any,
) -> Sweep:
    """Backtest each combination of `parameters`, pick the best, and report it on later dates.

    The agent is text as on the command line, or a class or function that makes one. `split` is the
    share of the dates that pick, or the first of the later ones. With None, all the dates pick.
    """
    if by not in PICKED_BY:
        raise InputError(unknown("statistic to pick by", by, PICKED_BY))
    grid, (recipe,) = _read_grid(parameters), Recipe.all_of([agent])
    combinations = [dict(zip(grid, one, strict=True)) for one in itertools.product(*grid.values())]
    recipes = [replace(recipe, arguments=combination) for combination in combinations]
    recipes[0].check()
    settings = backtest_settings(data, settings)
    setup = seat_market([recipe.name], settings)
    settings["features"] = setup.settings.features  # computed once, and checked
    first, days = setup.rules["first_day"].item(), setup.rules["days"].item()
    if setup.settings.game and days == 1 and split is not None:
        raise InputError(
            "A game of one day has no later dates for a sweep. To compare arguments over many "
            "episodes, give the agent with each to payoffs, with players=1."
        )
    spans = _cut(np.unique(setup.calendar.dates[first : first + days]).tolist(), split)
    Runtime(setup).warm_up(check_seed(seed))  # compiles once, here, what every worker would

    trials = [Trial([one], span) for span in spans for one in recipes]
    answers = run_trials(
        trials, partial(try_one, seed=seed, settings=settings), workers, scheduler, progress
    )
    earlier, later = answers[: len(recipes)], answers[-len(recipes) :]
    errors = [
        next((answer for answer in pair if isinstance(answer, str)), None)
        for pair in zip(earlier, later, strict=True)
    ]
    tried = {n: one for n, one in enumerate(earlier) if isinstance(one, Summary) and not errors[n]}
    if not tried:
        raise InputError(f"Every combination failed. With {in_words(combinations[0])}: {errors[0]}")

    best = max(tried, key=lambda number: merit(tried[number].stats, by))
    returns = np.column_stack([one.daily_returns for one in tried.values()])
    luck = judge_luck(returns, list(tried).index(best))
    luck = luck and (luck[0] * math.sqrt(tried[best].days_a_year), luck[1])
    result = sum_up(play({recipe.name: recipes[best].make()}, seed, settings | spans[-1])).backtest
    has_later = len(spans) > 1
    columns = [_column(name, [one[name] for one in combinations]) for name in grid]
    columns += tabulate(earlier) + (tabulate(later, "later_") if has_later else [])
    judged = _judge(combinations[best], tried[best], len(tried), by, luck)
    return Sweep(
        name=recipe.name,
        unit=result.unit,
        parameters=grid,
        by=by,
        split=spans[-1]["start"] if has_later else None,
        table=pl.DataFrame([*columns, pl.Series("error", errors, pl.String)]),
        best=combinations[best],
        backtest=result,
        luck_sharpe=luck[0] if luck else None,
        luck_chance=luck[1] if luck else None,
        verdict=f"{judged} {_tell_of_later(result) if has_later else 'No dates were kept back.'}",
    )


def in_words(combination: Mapping[str, Any]) -> str:
    return ", ".join(f"{name}={value}" for name, value in combination.items())


def _read_grid(parameters: Any) -> dict[str, list[Any]]:
    if not isinstance(parameters, Mapping) or not parameters:
        raise InputError(f"parameters must be as {{'fast': [10, 20]}}, not {parameters!r}.")
    grid = {}
    for name, values in parameters.items():
        if name == "error" or str(name).removeprefix("later_") in STATISTICS:
            raise InputError(f"Rename the parameter {name!r}: the table has a column of that name.")
        is_list = np.iterable(values) and not isinstance(values, str)
        listed = list_at_most(_COUNT, values, MOST_COMBINATIONS) if is_list else []
        grid[name] = [v.item() if isinstance(v, np.generic) else v for v in listed]
        if not grid[name]:
            raise InputError(f"{name} needs a list of one or more values, not {values!r}.")
        if len({*map(repr, grid[name])}) < len(grid[name]):
            raise InputError(f"{name} has the same value twice.")
        check_limit(_COUNT, math.prod(map(len, grid.values())), MOST_COMBINATIONS)
    return grid


def _cut(dates: list[date], split: Any) -> list[dict[str, Any]]:
    """The settings of the earlier dates, and of the later ones if there are any."""
    if split is None:
        return [{"start": dates[0], "end": dates[-1], "days": None}]
    try:
        if isinstance(split, str | date):
            count = int(np.searchsorted(np.array(dates, "M8[D]"), np.datetime64(split, "D")))
        else:
            count = round(split * len(dates))
    except (TypeError, ValueError, OverflowError):
        count = 0
    if not 0 < count < len(dates):
        raise InputError(
            f"split must leave dates on both sides, and {split!r} does not. Give a share between "
            f"0 and 1, or a date after {dates[0]} and up to {dates[-1]}."
        )
    return _cut(dates[:count], None) + _cut(dates[count:], None)


def merit(stats: Mapping[str, Any], by: str) -> float:
    """A ratio to losses has no value if there were none, which is the best case."""
    if (value := stats[by]) is not None:
        return float(value)
    return math.inf if stats["return"] > 0 else -math.inf


def _column(name: str, values: list[Any]) -> pl.Series:
    kinds = {*map(type, values)}
    is_plain = kinds <= {int, float} or kinds == {bool}
    return pl.Series(name, values if is_plain else [*map(str, values)], strict=False)


def _judge(
    combination: dict[str, Any],
    best: Summary,
    tries: int,
    by: str,
    luck: tuple[float, float] | None,
) -> str:
    show = STATISTICS["sharpe"].show
    picked = f"The best of {tries:,} by {by} is {in_words(combination)}."
    if not best.stats["trades"]:
        return f"{picked} It made no trades on the dates that picked it."
    if luck is None:
        return f"{picked} To tell it from luck takes {FEWEST_DAYS} days or more with returns."
    meaning = "more than luck" if luck[1] < _UNLIKELY else "no more than luck"
    if luck[1] < _UNLIKELY and (best.stats["sharpe"] or 0) <= (best.buy_and_hold["sharpe"] or 0):
        meaning += ", but it does not beat buy-and-hold, so the market's drift may explain it"
    return (
        f"{picked} On the dates that picked it, its Sharpe ratio is {show(best.stats['sharpe'])}, "
        f"and buy-and-hold's is {show(best.buy_and_hold['sharpe'])}. With no edge, the best of "
        f"these tries would have about {show(luck[0])}, and would do as well as this one "
        f"{max(luck[1], 0.001):.1%} of the time. So it shows {meaning}."
    )


def _tell_of_later(later: Backtest) -> str:
    return (
        f"From {later.start}, on dates that did not pick it, it returns "
        f"{later.stats['return']:+,.2%}, and buy-and-hold {later.buy_and_hold['return']:+,.2%}."
    )
