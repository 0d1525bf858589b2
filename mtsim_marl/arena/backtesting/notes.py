"""What a reader must know before trusting a backtest's figures."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from mtsim_marl.arena.backtesting.equity import Period
from mtsim_marl.arena.caveats import name_some, tell_of_unchecked
from mtsim_marl.arena.idle_rows import RowCount
from mtsim_marl.compiling import Struct
from mtsim_marl.engine.codes import AccountState
from mtsim_marl.market.past import MIRRORED


def describe_terms(period: Period, account: Struct) -> str:
    setup = period.setup
    bars = period.bars[:, : len(setup.roster.symbols)]
    bars = bars[:: len(bars) // 1000 + 1]
    spreads = (bars["spread"] / np.where(bars["open"] > 0, bars["open"], np.inf))[bars["open"] > 0]
    return (
        f"Balance {account['first_balance']:,.2f} {setup.roster.unit}, "
        f"leverage {account['leverage']:g}, "
        f"mean spread {spreads.sum() / max(len(spreads), 1):.3%} of the price."
        f"{_tell_of_warm_up(period)}"
    )


def _tell_of_warm_up(period: Period) -> str:
    calendar, start = period.setup.calendar, period.setup.settings.start
    asked = calendar.day_starts[calendar.dates.searchsorted(np.datetime64(start))] if start else 0
    skipped = period.first_bar - asked
    return f" Bars that only fill the agent's first window: {skipped:,}." if skipped > 0 else ""


def write_notes(
    period: Period, account: Struct, trades: pl.DataFrame, rows: RowCount
) -> Iterator[str]:
    setup, causes = period.setup, trades["cause"]
    if account["state"] == AccountState.BUST:
        when = f" on {trades['exit_time'][-1]:%Y-%m-%d}" if len(trades) else ""
        yield (
            f"The account went bust{when}: its net worth fell under {account['bust_line']:,.2f}. "
            "It made no trades after that."
        )
    if game := setup.settings.game:
        yield (
            f"This is only one episode of the game {game}, so luck may decide it. To judge the "
            "agent over many episodes, give it to payoffs, with players=1."
        )
    if unchecked := setup.settings.features and setup.settings.features.unchecked:
        yield tell_of_unchecked(unchecked)
    if stop_outs := (causes == "stop_out").sum():
        yield f"Positions that the broker closed for lack of margin: {stop_outs:,}."
    if not rows.sent:
        yield (
            "The agent sent no orders. A volume of 0 sends none, and turn.lots() gives 0 if the "
            "money is too little for the least volume: then raise the balance. Note too that "
            f"turn.closes() holds only {setup.settings.window_size} bars, and "
            "turn.bars() holds all."
        )
    if still_open := (causes == "episode_end").sum():
        yield f"Trades that were still open, and were closed at the last close: {still_open:,}."
    if account["doubtful_bars"]:
        yield (
            "Bars in which the result depended on the order of the high and the low: "
            f"{account['doubtful_bars']:,}. Each was decided against you. Shorter bars would tell."
        )
    if setup.history.is_mirrored:
        yield MIRRORED
    elif setup.history.steps_per_bar > 1:
        yield "Prices inside each day are drawn, not real, because steps_per_day is above 1."

    if setup.settings.max_cycles:
        yield f"max_cycles lets the test run for {setup.settings.max_cycles:,} steps at most."

    symbols = np.array(setup.roster.symbols)
    is_open, week = period.bars["is_open"][:, : len(symbols)], np.timedelta64(7, "D")
    if len(late := symbols[~is_open[period.dates <= period.dates[0] + week].any(axis=0)]):
        yield (
            f"No prices at the start for {name_some(late)}. "
            "Buy-and-hold keeps cash until they begin."
        )
    if len(gone := symbols[~is_open[period.dates >= period.dates[-1] - week].any(axis=0)]):
        yield f"No prices at the end for {name_some(gone)}. What is held keeps its last price."
    for idle in rows.idle:
        yield f"{idle.rows:,} of {rows.sent:,} rows did nothing: {idle.words}. {idle.hint}".rstrip()
