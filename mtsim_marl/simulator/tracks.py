"""A symbol's whole bars in the engine's form, for a simulator with levels or swaps."""

from typing import TYPE_CHECKING, Any, NamedTuple, cast
from weakref import WeakKeyDictionary

import numpy as np
import polars as pl

from mtsim_marl.data.bars import utc_stamps
from mtsim_marl.data.calendar import build_calendar
from mtsim_marl.data.clocks import NEW_YORK_CLOSE
from mtsim_marl.data.forking import fork_safe
from mtsim_marl.engine.prices.history import BAR, measure_slippage
from mtsim_marl.simulator.prices import FixedBars

if TYPE_CHECKING:
    import pandas as pd


class Track(NamedTuple):
    times: np.ndarray  # Unix microseconds
    bars: np.ndarray  # of BAR


_made: WeakKeyDictionary[FixedBars, dict[tuple[str, str | None], Track]] = WeakKeyDictionary()


def track_of(fixed: FixedBars, symbol: str, clock: str | None) -> Track:
    """Its trading days are those of this clock. With None, all its bars have one date."""
    tracks = _made.setdefault(fixed, {})
    if (symbol, clock) not in tracks:
        frame = fixed.frame(symbol)
        index = cast("pd.DatetimeIndex", frame.index)
        times, bars = utc_stamps(index).astype("M8[us]"), np.zeros(len(frame), BAR)
        write_prices(bars, frame)
        own = getattr(index.tz, "key", None) or getattr(index.tz, "zone", "UTC")
        bars["slippage"], bars["date"] = _measure(
            symbol, times, bars, clock if own == "UTC" else clock and own
        )
        tracks[symbol, clock] = Track(times.astype(np.int64), bars)
    return tracks[symbol, clock]


def write_prices(bars: np.ndarray, frame: Any) -> None:
    """A simulator needs only closes. The Close stands in for any other price that a bar lacks."""
    close = frame["Close"].to_numpy(float)
    given = (frame.get(name, frame["Close"]).to_numpy(float) for name in ("Open", "High", "Low"))
    prices = [np.where((price > 0) & np.isfinite(price), price, close) for price in given]
    bars["open"], bars["close"] = prices[0], close
    bars["high"], bars["low"] = np.max([*prices, close], 0), np.min([*prices, close], 0)


@fork_safe
def _measure(
    symbol: str, times: np.ndarray, bars: np.ndarray, clock: str | None
) -> tuple[Any, Any]:
    """Each bar's slippage and date, just as a market finds them."""
    table = pl.DataFrame({name: bars[name] for name in ("open", "high", "low", "close")})
    if clock is None:
        return measure_slippage(table), 0
    stamps = pl.Series(times).dt.replace_time_zone("UTC")
    if clock != NEW_YORK_CLOSE:
        stamps = stamps.dt.convert_time_zone(clock)
    return measure_slippage(table), build_calendar({symbol: stamps}, clock).dates_of_bars
