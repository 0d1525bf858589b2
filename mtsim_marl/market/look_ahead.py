"""Catching features whose rows depend on later bars.

A function is run again on the data cut short at some bars, and the rows known by then must stay.
One later bar is kept, with other prices, since a day's low may already be made when the cut comes.
An honest function may also fail on short data, or drop its last row. So it is refused only if those
rows move when all the later bars are kept, with other prices.

That cannot test a frame, or a column that the function takes from elsewhere. Those are only
compared with the later prices, in `later_prices.py`.
"""

import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from mtsim_marl.data import MarketData
from mtsim_marl.data.calendar import Calendar
from mtsim_marl.errors import InputError
from mtsim_marl.market.features import CheckedRows, FeatureTable, Rows, read_rows
from mtsim_marl.market.later_prices import find_later_prices

_SHARES = (0.0, 0.013, 0.11, 0.47)  # of the bars played; not round, so as to miss days' ends
_MOST_OF_A_KIND = 3
_IN_A_ROW = 7  # so that one cut follows each day of the week
_SLIGHTLY = 1e-4
_STRAIGHT = 1e-7  # the most by which two steps of one line differ, as a share
_NOISE = 1e-9  # of a column's largest size
_RISE = {"low": 1.2, "open": 1.4, "close": 1.6, "high": 1.8, "volume": 3.0, "spread": 1.1}
_FALL = {"high": 0.8, "open": 0.7, "close": 0.6, "low": 0.5, "volume": 0.3, "spread": 0.4}
_WIDE = {"high": 1.8, "low": 0.5}  # so that one run moves both extremes


def check_features(
    source: Any, data: MarketData, table: FeatureTable, calendar: Calendar, played: range
) -> CheckedRows:
    """Raise if a column looks ahead. `table` is what `source`, a function or a frame, gives."""
    rows = table.rows
    is_tested: Any = np.zeros(len(rows.names), bool)
    if callable(source):
        shaken = _run(source, _shaken(data, _SLIGHTLY))
        cuts = _cuts(table, calendar, played) | _cuts_in_lines(table, shaken, played)
        _refuse_by_cuts(source, data, table, calendar, sorted(cuts))
        is_tested = _differences(rows, shaken).any(axis=0)
        if not is_tested.all():  # a signal of 0 or 1 takes more to move
            is_tested |= _differences(rows, _run(source, _shaken(data, 1))).any(axis=0)
    for column, what in find_later_prices(data, table, calendar):
        if not is_tested[column]:
            raise InputError(
                f"The feature {rows.names[column]!r} looks ahead: it rises and falls with {what}. "
                "Look for shift(-1), or a target that was left among the features. Give each row "
                "the time of the last bar that it was computed from."
            )
        is_tested[column] = False  # it passed the cuts, so the data itself may foretell its moves
    return CheckedRows(rows, tuple(rows.names[n] for n in np.flatnonzero(~is_tested)))


def _refuse_by_cuts(
    function: Callable[[MarketData], Any],
    data: MarketData,
    table: FeatureTable,
    calendar: Calendar,
    cuts: list[int],
) -> None:
    names, times, values = table.rows
    for bar in cuts:
        count = min(table.known[bar], times.searchsorted(calendar.times[bar - 1], "right"))
        known, time = Rows(names, times[:count], values[:count]), calendar.times[bar]
        cut = _run(function, _from_then_on(data, time, None))
        if cut and not _differences(known, cut, if_missing=True).any():
            continue
        for factors in (_RISE, _FALL):
            moved = _differences(known, _run(function, _from_then_on(data, time, factors)))
            if moved.any():  # a column of random numbers moves by itself
                moved &= ~_differences(known, _run(function, data)).any(axis=0)
            if moved.any():
                column = moved.any(axis=0).argmax()
                then, later = np.array([times[moved[:, column].argmax()], time], "M8[s]")
                raise InputError(
                    f"The feature {names[column]!r} looks ahead: its value at {then} depends on "
                    f"bars from {later} on. Look for shift(-1), center=True, bfill, "
                    "interpolate, or a figure of the whole series, such as its mean."
                )


def _cuts(table: FeatureTable, calendar: Calendar, played: range) -> set[int]:
    """Some bars spread out, and some just after the places where a fault would show.

    Only what an agent sees at the bars `played` matters.
    """
    cuts = {played[int(share * len(played))] for share in _SHARES} | {*played[:_IN_A_ROW]}
    within = slice(played.start, played.stop)
    rows = table.rows.values[table.known[played.start - 1 : played.stop] - 1]
    changes = rows[1:] != rows[:-1]
    has_no_bar = np.ones((len(calendar.rows), len(calendar.times) + 1), bool)
    has_gap = np.zeros_like(has_no_bar)
    for lacks, gap, own in zip(has_no_bar, has_gap, calendar.rows.values(), strict=True):
        lacks[own + 1] = False
        gap[own[0] + 1 : own[-1] + 1] = lacks[own[0] + 1 : own[-1] + 1]
    # A symbol's gap may be filled from after it, and a rare signal shows only where it fires.
    for places in (has_no_bar[:, within], has_gap[:, within], changes.T):
        cuts |= _first_of_the_rarest(places, played)
    return cuts


def _cuts_in_lines(table: FeatureTable, shaken: Rows | None, played: range) -> set[int]:
    """Just after a row that lies midway between its neighbours, as an interpolated one does.

    Prices that move in ticks often do so by chance, but no longer once they have been shaken.
    """
    if shaken is None or not np.array_equal(shaken.times, table.rows.times):
        return set()
    with np.errstate(all="ignore"):
        steps = np.diff(shaken.values, axis=0, prepend=np.nan, append=np.nan)
        is_midway = np.abs(steps[1:] / steps[:-1] - 1) < _STRAIGHT
    return _first_of_the_rarest(is_midway[table.known[played.start : played.stop] - 1].T, played)


def _first_of_the_rarest(places: np.ndarray, played: range) -> set[int]:
    """From `[kind, bar played]`."""
    counts = places.sum(axis=1)
    rare = [n for n in counts.argsort() if 0 < counts[n] < 0.9 * len(played)]
    return {played[places[n].argmax()] for n in rare[:_MOST_OF_A_KIND]}


def _shaken(data: MarketData, size: float) -> MarketData:
    """The data with each bar scaled by its own random power, up to `size`, of `_RISE`."""
    random, tables = np.random.default_rng(0), {}
    for symbol, bars in data.tables.items():
        powers = size * random.random(len(bars))
        tables[symbol] = bars.with_columns(bars[name] * by**powers for name, by in _RISE.items())
    return replace(data, tables=tables)


def _from_then_on(data: MarketData, time: int, factors: dict[str, float] | None) -> MarketData:
    """The data with its bars from this time on scaled by these factors.

    With none, it ends after one such bar, which is wide and goes the other way than it did.
    """
    tables = {}
    for symbol, bars in data.tables.items():
        count = int(bars["time"].to_numpy().searchsorted(np.datetime64(int(time), "s")))
        rose = 0 < count < len(bars) and bars["close"][count] > bars["close"][count - 1]
        scales = factors or (_FALL if rose else _RISE) | _WIDE
        later = bars.slice(count, None if factors else 1)
        later = later.with_columns(pl.col(name) * by for name, by in scales.items())
        tables[symbol] = pl.concat([bars[:count], later])
    return replace(data, tables=tables)


def _run(function: Callable[[MarketData], Any], data: MarketData) -> Rows | None:
    with warnings.catch_warnings(action="ignore"):
        try:
            return read_rows(function(data))
        except Exception:
            return None


def _differences(known: Rows, other: Rows | None, if_missing: bool = False) -> np.ndarray:
    """`[row, feature]`: where the other frame has another value."""
    if other is None or other.names != known.names:
        return np.full(known.values.shape, if_missing)
    repeats = np.arange(len(known.times)) - known.times.searchsorted(known.times)
    places = (other.times.searchsorted(known.times) + repeats).clip(max=len(other.times) - 1)
    noise = _NOISE * np.abs(known.values).max(0, where=np.isfinite(known.values), initial=0)
    is_same = np.isclose(known.values, other.values[places], 0, noise, equal_nan=True)
    return np.where((other.times[places] == known.times)[:, None], ~is_same, if_missing)
