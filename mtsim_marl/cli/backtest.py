"""`mtsim-marl backtest`: one agent over all the dates, or a sweep, or a test of capacity."""

import ast
import contextlib
import itertools
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from mtsim_marl.arena import backtesting
from mtsim_marl.arena.backtesting import Backtest, Capacity, Sweep
from mtsim_marl.arena.backtesting.report import KIND
from mtsim_marl.arena.backtesting.sweeping import DEFAULT_SPLIT, PICKED_BY
from mtsim_marl.cli.backtest_tables import print_backtest, print_capacity, print_sweep
from mtsim_marl.cli.options import JsonOption, OverwriteOption, with_market_settings
from mtsim_marl.cli.terminal import agents_aside, print_json, say
from mtsim_marl.errors import InputError
from mtsim_marl.progress import progress_bar
from mtsim_marl.writing import check_destination


def _option(words: str, panel: str = "Sweeps and capacity", default: str | bool = False) -> Any:
    return typer.Option(help=words, rich_help_panel=panel, show_default=default)


@with_market_settings
def backtest(
    agents: Annotated[
        list[str],
        typer.Argument(
            metavar="AGENT",
            help="file.py:Class, module:Class, file.policy or a built-in name. "
            "With arguments: 'cross.py:Cross(fast=20)'.",
        ),
    ],
    *,
    report: Annotated[Path | None, typer.Option(help="Write an HTML report to this file.")] = None,
    overwrite: OverwriteOption = False,
    seed: Annotated[int, typer.Option(help="For the agent's random draws.")] = 0,
    as_json: JsonOption = False,
    sweep: Annotated[
        list[str] | None, _option("An argument's values, as fast=10,20,50. Repeat for more.")
    ] = None,
    by: Annotated[
        str | None, _option(f"What picks the best: {', '.join(PICKED_BY)}.", default="sharpe")
    ] = None,
    split: Annotated[
        str | None,
        _option("The share of dates that pick, the first later date, or none.", default="0.7"),
    ] = None,
    depths: Annotated[str | None, _option("Depths to try, as 1e7,1e6,1e5, or auto.")] = None,
    against: Annotated[list[str] | None, _option("One or more rivals.")] = None,
    workers: Annotated[int | None, _option("Processes.", default="one a core")] = None,
    scheduler: Annotated[str | None, _option("The address of a Dask scheduler.")] = None,
    market: dict[str, Any],
) -> None:
    """Test one agent over all the dates, on the real bars, with no impact.

    So some defaults are not those below: --days all, --steps-per-day 1, --depth inf,
    --bust-below 0, and for shares and coins --leverage 1.
    """
    agent, *more = agents  # an option takes one value, so `--against A B` leaves B here
    if more and not against:
        hint = "Repeat --sweep for each argument." if sweep else "Name its rivals after --against."
        raise InputError(f"A backtest takes one agent, and {more[0]} would be a second. {hint}")
    if more and _follows_against(agent):
        raise InputError("Name the agent to test before --against, so that it is not a rival.")
    if sweep and (depths or against):
        raise InputError("--sweep cannot go with --depths or --against. Sweep first.")
    if (by or split) and not sweep:
        raise InputError("--by and --split need --sweep.")
    if (workers or scheduler) and not (sweep or depths or against):
        raise InputError("--workers and --scheduler need --sweep, --depths or --against.")
    if report:  # before the wait
        check_destination(report, KIND, overwrite)
    data = market.pop("data", "tech")
    many = {"seed": seed, "workers": workers, "scheduler": scheduler, **market}

    outcome: Backtest | Sweep | Capacity
    with agents_aside(as_json):
        if sweep:
            grid = _read_grid(sweep)
            many |= {"by": by or "sharpe", "split": _read_split(split)}
            with progress_bar("Backtests") as progress:
                outcome = backtesting.sweep(agent, data, grid, progress=progress, **many)
        elif depths or against:
            tried, rivals = _read_depths(depths), [*(against or ()), *more]
            with progress_bar("Backtests") as progress:
                outcome = backtesting.capacity(
                    agent, data, tried, rivals, progress=progress, **many
                )
        else:
            outcome = backtesting.backtest(agent, data, seed=seed, **market)
    if report:
        outcome.save_report(report, overwrite=overwrite)

    if as_json:
        print_json(outcome.to_json_obj())
        return
    if isinstance(outcome, Backtest):
        print_backtest(outcome)
    elif isinstance(outcome, Sweep):
        print_sweep(outcome)
    else:
        print_capacity(outcome)
    if report:
        say(f"Report: {report}")


def _follows_against(agent: str) -> bool:
    """Typer does not tell on which side of an option an argument stood."""
    before = [*itertools.takewhile(lambda word: not word.startswith("--against"), sys.argv)]
    return before != sys.argv and agent not in before


def _read_grid(options: list[str]) -> dict[str, list[Any]]:
    grid: dict[str, list[Any]] = {}
    for option in options:
        name, _, listed = (part.strip() for part in option.partition("="))
        words = [word.strip() for word in listed.split(",")]
        if not name.isidentifier() or not all(words) or any(map(_is_cut_in_two, words)):
            raise InputError(f"Cannot read --sweep {option}. Write it as fast=10,20,50.")
        if name in grid:
            raise InputError(f"--sweep names {name} twice.")
        grid[name] = [*map(_read_value, words)]
    return grid


def _is_cut_in_two(word: str) -> bool:
    """As `[10,20]` is at its comma."""
    return sum(map(word.count, "([{")) != sum(map(word.count, ")]}"))


def _read_value(word: str) -> Any:
    """A Python literal, or a bare word."""
    with contextlib.suppress(SyntaxError, ValueError):
        return ast.literal_eval(word)
    return word


def _read_split(text: str | None) -> float | str | None:
    with contextlib.suppress(ValueError):
        return float(text or DEFAULT_SPLIT)
    return None if text in ("none", "None") else text


def _read_depths(text: str | None) -> list[float] | None:
    try:
        return None if text is None or text == "auto" else [*map(float, text.split(","))]
    except ValueError:
        raise InputError(f"Cannot read --depths {text}. Write it as 1e7,1e6,1e5.") from None
