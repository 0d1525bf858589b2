"""Printing a backtest, a sweep and a test of capacity."""

from collections.abc import Mapping
from typing import Any

from mtsim_marl.arena.backtesting import Backtest, Capacity, Sweep
from mtsim_marl.arena.backtesting.labels import STATISTICS
from mtsim_marl.arena.backtesting.sweeping import in_words, merit
from mtsim_marl.cli.terminal import print_table, say

_MOST_SHOWN = 10


def print_backtest(result: Backtest) -> None:
    _introduce(result)
    held = result.buy_and_hold
    rows = [
        (one.label, one.show(result.stats[key]), one.show(held[key]) if key in held else "")
        for key, one in STATISTICS.items()
    ]
    print_table(("Statistic", "Strategy", "Buy and hold"), rows, left={"Statistic"})
    _warn(result)


def print_sweep(sweep: Sweep) -> None:
    names, table = list(sweep.parameters), sweep.table
    keys = list(dict.fromkeys([sweep.by, "return", "trades"]))
    keys += [f"later_{key}" for key in keys[:-1] if sweep.split]
    failed = table.drop_nulls("error")
    tried = table.filter(table["error"].is_null()).to_dicts()
    ranked = sorted(tried, key=lambda row: -merit(row, sweep.by))
    dates = f"before {sweep.split}" if sweep.split else "on all the dates"
    say(f"{sweep.name}: {len(table):,} combinations, best first, {dates}", "bold")
    rows = [
        [*(str(row[name]) for name in names), *(_cell(row, key) for key in keys)]
        for row in ranked[:_MOST_SHOWN]
    ]
    print_table([*names, *(key.replace("_", " ") for key in keys)], rows, left=set())
    if len(failed):
        say(f"{len(failed):,} of the combinations failed.", "yellow")
    for row in failed.head(_MOST_SHOWN).to_dicts():
        say(f"{in_words({name: row[name] for name in names})}: {row['error']}")
    say(f"With {in_words(sweep.best)}:", "bold")
    print_backtest(sweep.backtest)
    say(sweep.verdict, "bold")


def print_capacity(capacity: Capacity) -> None:
    _introduce(capacity.backtest)
    columns = {"return": "Return", "sharpe": "Sharpe", "trades": "Trades", "impact": "Impact paid"}
    if capacity.rivals:
        say(f"Rivals: {', '.join(capacity.rivals)}")
        columns = {"return": "Return alone", "against_return": "With rivals"}
    rows = [
        [f"{row['depth']:,.15g}", *(_cell(row, key) for key in columns), *_taken(row)]
        for row in capacity.table.to_dicts()
    ]
    headings = [f"Depth, {capacity.unit}", *columns.values(), "Taken", "95% interval"]
    print_table(headings, rows, left=set())
    say(capacity.verdict, "bold")
    for note in capacity.notes:
        say(note, "yellow")
    _warn(capacity.backtest)


def _introduce(result: Backtest) -> None:
    symbols = ", ".join(result.symbols) if result.symbols[5:] == () else None
    where = symbols or f"{len(result.symbols):,} symbols"
    say(f"{result.name} on {where}, {result.start} to {result.end}", "bold")
    say(result.terms)


def _warn(result: Backtest) -> None:
    for note in result.notes:
        say(note, "yellow")


def _cell(row: Mapping[str, Any], key: str) -> str:
    return STATISTICS[key.removeprefix("later_").removeprefix("against_")].show(row[key])


def _taken(row: Mapping[str, Any]) -> tuple[str, str]:
    taken, low, high = (row.get(key) for key in ("taken", "taken_low", "taken_high"))
    return (
        "" if taken is None else f"{taken:z.1%}",
        "" if low is None else f"{low:z.1%} to {high:z.1%}",
    )
