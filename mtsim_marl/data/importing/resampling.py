"""Bar lengths, and longer bars from shorter ones."""

import re

import numpy as np
import polars as pl

from mtsim_marl.data.calendar import Calendar, build_calendar
from mtsim_marl.data.clocks import BROKERS_CLOCK, NEW_YORK_CLOSE
from mtsim_marl.data.daily import DAY, HOUR, are_daily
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


def bar_length(times: pl.Series) -> int:
    """The shortest gap in seconds, as whole days if near to that. A lone bar counts as a day."""
    seconds = times.dt.epoch("s").to_numpy()
    gap = int(np.diff(seconds).min()) if len(times) > 1 else DAY
    return max(round(gap / DAY), 1) * DAY if are_daily(seconds) else max(gap, 1)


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
    own = _check_adding_up(symbol, times, seconds)
    if seconds >= DAY:
        return merge_bars(bars, _first_dates(build_calendar({symbol: times}, clock), seconds))
    return merge_bars(bars, _opens_within_days(times, own, seconds, clock))


@fork_safe
def periods_on(calendar: Calendar, timezone: str, seconds: int) -> np.ndarray:
    """[bar] a number for the longer bar that it is part of. The numbers never fall."""
    times = pl.from_epoch(pl.Series(calendar.times)).dt.replace_time_zone("UTC")
    own = _check_adding_up("The data", times, seconds)
    if seconds >= DAY:
        opens = _first_dates(calendar, seconds)
    else:
        opens = _opens_within_days(
            times.dt.convert_time_zone(timezone), own, seconds, calendar.clock
        )
    return np.maximum.accumulate(opens.dt.epoch("s").to_numpy())


def _check_adding_up(symbol: str, times: pl.Series, seconds: int) -> int:
    """Gives the bars' own length."""
    own = bar_length(times) if len(times) > 1 else 1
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
    if clock == NEW_YORK_CLOSE and HOUR % seconds:  # its hours begin when UTC's do
        shown = BROKERS_CLOCK.readings(times)
        opens = _opens_within_days(shown, own, seconds, None)
        # The clock may change within a longer bar, so its first bar says when it opened.
        is_first = opens.ne_missing(opens.shift())
        return (times - (shown - opens)).filter(is_first).gather(opens.rle_id())
    # Hours that begin at half past must not be split between two longer bars.
    lag = times.dt.replace_time_zone(None).dt.epoch("s")[0] % own
    return times.dt.offset_by(f"-{lag}s").dt.truncate(f"{seconds}s").dt.offset_by(f"{lag}s")
