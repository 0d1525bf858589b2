"""Which bars are simultaneous, and which make up one trading day. Times are Unix seconds."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from mtsim_marl.data.clocks import BROKERS_CLOCK, NEW_YORK_CLOSE
from mtsim_marl.data.daily import DAY, HOUR, are_daily, dates_of, lean
from mtsim_marl.errors import InputError

DRAWN_SESSION = 6 * HOUR
_DRAWN_OPENING = "10h"
_SHORTEST_NIGHT = 2 * HOUR
_BARS_TO_TELL_LENGTH = 20
_GAPS_NEAR_A_CHANGE = (-1, 0, 1)


@dataclass(frozen=True)
class Calendar:
    """One time axis for several symbols."""

    times: np.ndarray  # [bar] when it opens
    rows: Mapping[str, np.ndarray]  # for each symbol, where its own bars lie on the axis
    day_starts: np.ndarray  # [day + 1] its first bar, then the number of bars
    dates: np.ndarray  # [day]
    bar_seconds: int
    is_daily: bool
    clock: str | None = None  # as given to `build_calendar`

    @property
    def dates_of_bars(self) -> np.ndarray:
        """[bar] its trading day, in days since 1970."""
        return self.dates.astype(np.int64).repeat(np.diff(self.day_starts))

    def leaving_a_day_after(self, bars: int) -> "Calendar":
        """If no day begins after these first bars, the rest of the last one is made a day."""
        if not self.day_starts[-2] < bars < self.day_starts[-1]:
            return self
        dates = np.append(self.dates, self.dates[-1])
        return replace(self, day_starts=np.insert(self.day_starts, -1, bars), dates=dates)


def in_one_zone(tables: dict[str, pl.DataFrame]) -> tuple[dict[str, pl.DataFrame], str]:
    """The tables in the zone that they share, or else in UTC, where daily bars keep their date."""
    zones = {str(table["time"][0].tzinfo) for table in tables.values()}
    if len(zones) == 1:
        return tables, zones.pop()
    moved = {}
    for symbol, table in tables.items():
        times = table["time"]
        in_utc = times.dt.replace_time_zone if is_daily(times) else times.dt.convert_time_zone
        moved[symbol] = table.with_columns(in_utc("UTC"))
    return moved, "UTC"


def build_calendar(times: Mapping[str, pl.Series], clock: str | None = None) -> Calendar:
    """Line up the bar times of symbols that are all daily or all intraday.

    Days follow the times' own zone, unless `clock` is NY+7, which no zone shows.
    """
    intraday = [symbol for symbol, stamps in times.items() if not is_daily(stamps)]
    if not intraday:
        return _daily_calendar(times)
    axis = pl.concat(times.values()).unique().sort() if len(times) > 1 else times[intraday[0]]
    seconds = _seconds(axis)
    bar_seconds = shortest_gap(axis, clock)
    if bar_seconds == 0:
        raise InputError("Bars must be at least one second apart.")
    for symbol, stamps in times.items():
        # A longer bar's close would show while the others' bars are still being traded.
        is_known = len(stamps) >= _BARS_TO_TELL_LENGTH or (len(stamps) > 2 and is_daily(stamps))
        if is_known and (own := shortest_gap(stamps, clock)) > bar_seconds:
            raise InputError(
                f"{symbol} has bars of {own} s, but the market has a bar every {bar_seconds} s. "
                "Resample all symbols to the same bars."
            )
    dates = _session_dates(_wall_clock(axis, clock), bar_seconds)
    starts = np.flatnonzero(np.diff(dates, prepend=dates[0] - 1))
    rows = {symbol: seconds.searchsorted(_seconds(stamps)) for symbol, stamps in times.items()}
    day_starts = np.append(starts, len(seconds))
    dates = dates[starts].astype("M8[D]")
    return Calendar(seconds, rows, day_starts, dates, bar_seconds, False, clock)


def as_shown(times: pl.Series, clock: str | None) -> pl.Series:
    """With no zone: by the clock NY+7 if that is named, and else by their own zone's."""
    if clock == NEW_YORK_CLOSE:
        return BROKERS_CLOCK.readings(times)
    return times.dt.replace_time_zone(None)


def is_daily(times: pl.Series) -> bool:
    return are_daily(_seconds(times))


def shortest_gap(times: pl.Series, clock: str | None) -> int:
    """Between two or more times. Bars that a change of clocks may have cut short do not count."""
    seconds = _seconds(times)
    gaps = np.diff(seconds)
    if gaps.min() == 0 or HOUR % np.median(gaps) == 0:  # such bars are never cut short
        return int(gaps.min())
    changes = np.flatnonzero(np.diff(_wall_clock(times, clock) - seconds))
    is_near = np.isin(np.arange(len(gaps)), changes[:, None] + _GAPS_NEAR_A_CHANGE)
    return int((gaps if is_near.all() else gaps[~is_near]).min())


def drawn_openings(times: np.ndarray, timezone: str) -> np.ndarray:
    """When drawn days begin: at 10:00 for bars stamped at midnight, else at their stamp."""
    stamps = pl.from_epoch(pl.Series(times)).dt.replace_time_zone("UTC")
    stamps = stamps.dt.convert_time_zone(timezone)
    at_ten = stamps.dt.replace_time_zone(None).dt.offset_by(_DRAWN_OPENING)
    is_midnight = _wall_clock(stamps) % DAY == 0
    if not is_midnight.all():
        return times
    return _seconds(at_ten.dt.replace_time_zone(timezone))


def _daily_calendar(times: Mapping[str, pl.Series]) -> Calendar:
    clocks = {symbol: _wall_clock(stamps) for symbol, stamps in times.items()}
    is_local = any(str(stamps[0].tzinfo) != "UTC" for stamps in times.values())
    others_lean = lean(np.concatenate(list(clocks.values())))
    own_dates = {s: dates_of(own, is_local, lean(own) or others_lean) for s, own in clocks.items()}
    dates = np.unique(np.concatenate(list(own_dates.values())))
    opens = np.full(len(dates), np.iinfo(np.int64).max)
    rows = {symbol: dates.searchsorted(own) for symbol, own in own_dates.items()}
    for symbol, at in rows.items():
        if (repeats := np.flatnonzero(np.diff(at) == 0)).size:
            raise InputError(f"{symbol} has two daily bars at {times[symbol][int(repeats[0])]}.")
        opens[at] = np.minimum(opens[at], _seconds(times[symbol]))
    return Calendar(opens, rows, np.arange(len(dates) + 1), dates.astype("M8[D]"), DAY, True)


def _session_dates(wall_clock: np.ndarray, bar_seconds: int) -> np.ndarray:
    """The date of each bar's trading day."""
    opens = np.flatnonzero(np.bincount(wall_clock % DAY))
    pauses = np.diff(opens, append=opens[0] + DAY) - bar_seconds
    night = int(pauses.argmax())
    if pauses[night] >= _SHORTEST_NIGHT:
        # A session that runs through midnight stays whole, under the date of its middle.
        if pauses[-1] >= _SHORTEST_NIGHT:
            return wall_clock // DAY
        session_opens = opens[(night + 1) % len(opens)]
        middle = session_opens + (DAY - pauses[night]) // 2
        return (wall_clock - session_opens) // DAY + (middle >= DAY)

    # Round the clock: days turn at midnight, but the evening that opens a week joins its Monday.
    dates = np.maximum.accumulate(wall_clock // DAY)
    reopens = np.diff(wall_clock, prepend=wall_clock[0] - DAY) >= DAY
    evenings = dates[reopens & (wall_clock % DAY >= 16 * HOUR)]
    return dates + np.isin(dates, evenings)


def _seconds(times: pl.Series) -> np.ndarray:
    return times.dt.epoch("s").to_numpy(writable=True)


def _wall_clock(times: pl.Series, clock: str | None = None) -> np.ndarray:
    return _seconds(as_shown(times, clock))
