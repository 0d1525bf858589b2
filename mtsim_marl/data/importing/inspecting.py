"""Where a symbol's bars look wrong: gaps in time, and jumps in price.

`length` is that of a bar, in seconds.
"""

import polars as pl

from mtsim_marl.data.daily import DAY

_LONG_WEEKEND = 4 * DAY + 3600
_HABIT = 3  # a pause seen this often, between the same times of day, is the market's closing
_LEAST_JUMP = 0.02
_TIMES_THE_USUAL_MOVE = 20
_ALWAYS_A_JUMP = 0.45  # just under a split of two for one


def find_gaps(bars: pl.DataFrame, length: int) -> pl.DataFrame:
    """`before`, `time` and `seconds` of pauses other than nights and weekends, longest first."""
    time, before, seconds = pl.col("time"), pl.col("before"), pl.col("seconds")
    steps = bars.select(before=time.shift(), time=time, seconds=time.diff().dt.total_seconds())
    pauses = steps.filter(seconds > 1.5 * length)
    is_closing = seconds <= _LONG_WEEKEND
    if length < DAY:
        is_habit = pl.len().over(before.dt.time().alias("shut"), time.dt.time()) >= _HABIT
        is_weekend = (before.dt.weekday() >= 5) & time.dt.weekday().is_in([7, 1]) & (seconds > DAY)
        is_closing &= is_habit | is_weekend
    return pauses.filter(~is_closing).sort("seconds", descending=True, maintain_order=True)


def find_jumps(bars: pl.DataFrame, length: int) -> pl.DataFrame:
    """`time` and `move` of closes far from the close before, largest first."""
    moves = bars.select("time", move=pl.col("close").pct_change())
    size = pl.col("move").abs()
    # Prices move further over a night than within a session.
    after_pause = pl.col("time").diff().dt.total_seconds() > length
    usual = size.median().over(after_pause)
    limit = (usual * _TIMES_THE_USUAL_MOVE).clip(_LEAST_JUMP, _ALWAYS_A_JUMP)
    return moves.filter(size > limit).sort(size, descending=True)
