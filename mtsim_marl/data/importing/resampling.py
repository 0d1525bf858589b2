"""Bar lengths, and longer bars from shorter ones."""

import re
from datetime import timedelta

import numpy as np
import polars as pl

from mtsim_marl.data.calendar import Calendar, as_shown, build_calendar, is_daily, shortest_gap
from mtsim_marl.data.daily import DAY, HOUR
from mtsim_marl.data.forking import fork_safe
from mtsim_marl.errors import InputError

_UNITS = {"mo": 28 * DAY, "w": 7 * DAY, "d": DAY, "h": HOUR, "m": 60, "s": 1}
_LONG_BARS = {_UNITS[unit]: f"1{unit}" for unit in ("d", "w", "mo")}


def parse_length(text: str) -> int:
    """In seconds. A month counts as its shortest."""
    if found := re.fullmatch(r"([1-9]\d{0,5})(mo|m|[wdhsWDH])(?:in)?", str(text).strip()):
        seconds = int(found[1]) * _UNITS[found[2].lower()]
        if DAY % seconds == 0 or (seconds in _LONG_BARS and found[1] == "1"):
            return seconds
    raise InputError(
        f"A bar's length must divide a day, as 30s, 5m or 4h do, or be 1d, 1w or 1mo: not {text!r}."
    )


def spell_length(seconds: int) -> str:
    if 28 * DAY <= seconds <= 31 * DAY:
        return "1mo"
    units = list(_UNITS.items())[1:]
    return next(f"{seconds // size}{unit}" for unit, size in units if seconds % size == 0)


def bar_length(times: pl.Series, clock: str | None) -> int:
    """The shortest gap in seconds, as whole days if near to that. A lone bar counts as a day."""
    gap = shortest_gap(times, clock) if len(times) > 1 else DAY
    return max(round(gap / DAY), 1) * DAY if is_daily(times) else max(gap, 1)


def merge_bars(bars: pl.DataFrame, opens: pl.Expr | pl.Series) -> pl.DataFrame:
    """One bar for each run of sorted bars that have the same time in `opens`."""
    return (
        bars.with_columns(time=opens)
        .group_by("time", maintain_order=True)
        .agg(
            pl.col("open").first(),
            pl.col("high").max(),
            pl.col("low").min(),
            pl.col("close").last(),
            pl.col("volume").sum(),
            pl.col("spread").mean(),
        )
    )


def longer_bars(symbol: str, bars: pl.DataFrame, seconds: int, clock: str) -> pl.DataFrame:
    times = bars["time"]
    own = _check_adding_up(symbol, times, seconds, clock)
    if seconds >= DAY:
        return merge_bars(bars, _first_dates(build_calendar({symbol: times}, clock), seconds))
    return merge_bars(bars, _opens_within_days(times, own, seconds, clock))


@fork_safe
def periods_on(calendar: Calendar, timezone: str, seconds: int) -> np.ndarray:
    """[bar] a number for the longer bar that it is part of. The numbers never fall."""
    times = pl.from_epoch(pl.Series(calendar.times)).dt.replace_time_zone("UTC")
    times = times.dt.convert_time_zone(timezone)
    own = _check_adding_up("The data", times, seconds, calendar.clock)
    if seconds >= DAY:
        opens = _first_dates(calendar, seconds)
    else:
        opens = _opens_within_days(times, own, seconds, calendar.clock)
    return np.maximum.accumulate(opens.dt.epoch("s").to_numpy())


def _check_adding_up(symbol: str, times: pl.Series, seconds: int, clock: str | None) -> int:
    """Gives the bars' own length."""
    own = bar_length(times, clock) if len(times) > 1 else 1
    is_too_long = own > seconds and spell_length(own) != spell_length(seconds)
    if is_too_long or (seconds < DAY and seconds % own):
        raise InputError(
            f"{symbol} has bars of {spell_length(own)}, which do not add up to bars of "
            f"{spell_length(seconds)}."
        )
    return own


def _first_dates(calendar: Calendar, seconds: int) -> pl.Series:
    dates = pl.Series(np.repeat(calendar.dates, np.diff(calendar.day_starts)))
    opens = dates.dt.truncate(_LONG_BARS[seconds]).cast(pl.Datetime("us"))
    return opens.dt.replace_time_zone("UTC")


def _opens_within_days(times: pl.Series, own: int, seconds: int, clock: str | None) -> pl.Series:
    if HOUR % seconds == 0:  # no change of clocks falls within such a bar
        return _truncated(times, own, seconds)
    shown = as_shown(times, clock)
    shown_opens = _truncated(shown, own, seconds)
    # The clock may change within a longer bar, so its first bar says when it opened.
    opens = times - (shown - shown_opens)
    # If the clock skipped that time, it opened when the bar before had closed.
    closes = times.shift() + timedelta(seconds=own)
    closes = closes.zip_with(closes < times, times)  # that bar may have been cut short
    is_late = ((shown.diff() != times.diff()) & (opens < closes)).fill_null(False)
    is_first = shown_opens.ne_missing(shown_opens.shift())
    return closes.zip_with(is_late, opens).filter(is_first).gather(shown_opens.rle_id())


def _truncated(times: pl.Series, own: int, seconds: int) -> pl.Series:
    # Hours that begin at half past must not be split between two longer bars.
    lag = times.dt.replace_time_zone(None).dt.epoch("s")[0] % own
    return times.dt.offset_by(f"-{lag}s").dt.truncate(f"{seconds}s").dt.offset_by(f"{lag}s")
