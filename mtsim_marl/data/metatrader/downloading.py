"""From a terminal's records to a `MarketData`."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from typing import Any

import polars as pl

from mtsim_marl.data.clocks import Clock, clock_named
from mtsim_marl.data.market_data import MarketData, as_written
from mtsim_marl.data.metatrader.contracts import Broker
from mtsim_marl.data.metatrader.fetching import BarRequest
from mtsim_marl.data.metatrader.server_clock import HOW_TO_NAME, check_against_quotes, late_friday
from mtsim_marl.data.metatrader.terminal import connect
from mtsim_marl.data.symbols import SymbolInfo
from mtsim_marl.data.timeframes import Timeframe
from mtsim_marl.data.warning import warn_user
from mtsim_marl.errors import InputError


def download(
    symbols: Sequence[str],
    time_range: tuple[datetime, datetime],
    timeframe: Timeframe,
    unit: str = "USD",
    server_timezone: str | None = None,
    progress: Callable[[int, int], object] = lambda done, total: None,
) -> MarketData:
    """The finished bars that open in the range, with the pairs that convert money to `unit`.

    The terminal stamps bars with its broker's clock, which `server_timezone` names. It may be
    left out only if live quotes show that clock to be UTC.
    """
    _check_arguments(symbols, time_range, timeframe)
    clock, is_named = clock_named(server_timezone or "UTC"), bool(server_timezone)
    first, last, now = map(clock.reading, (*time_range, datetime.now(UTC)))
    with connect() as terminal:
        contracts, frames = Broker(terminal).contracts(symbols, unit), {}
        check_against_quotes(terminal, list(contracts), clock, is_named)
        for done, (symbol, info) in enumerate(contracts.items()):
            progress(done, len(contracts))
            request = BarRequest(terminal, symbol, timeframe, first, min(last, now))
            frames[symbol] = _in_real_time(symbol, _finished_bars(request, now), clock)
            _check_weeks(info, frames[symbol]["time"], timeframe, clock, is_named)
        progress(len(contracts), len(contracts))
    return as_written(frames, contracts, clock.name)


def _finished_bars(request: BarRequest, now: int) -> pl.DataFrame:
    rates, timeframe = request.fetch(), request.timeframe
    bars = pl.DataFrame({name: rates[name] for name in rates.dtype.names or ()})
    length = "1mo" if timeframe is Timeframe.MN1 else f"{timeframe.length.total_seconds():.0f}s"
    bars = bars.with_columns(pl.from_epoch("time"))
    bars = bars.filter(pl.col("time").dt.offset_by(length).dt.epoch("s") <= now)
    if bars.is_empty():
        raise InputError(f"The broker has no finished bars of {request.symbol} in that range.")

    volume = "real_volume" if bars["real_volume"].sum() else "tick_volume"
    point = request.terminal.describe(request.symbol).point
    # A spread of 0 means that none was recorded.
    spread = pl.when(pl.col("spread") > 0).then(pl.col("spread") * point)
    return bars.select("time", "open", "high", "low", "close", volume=volume, spread=spread)


def _in_real_time(symbol: str, bars: pl.DataFrame, clock: Clock) -> pl.DataFrame:
    bars = bars.with_columns(clock.to_utc(pl.col("time")).dt.convert_time_zone(clock.stored_zone))
    if bars["time"].has_nulls():
        raise InputError(f"{symbol} has bars in an hour that {clock.name} skips: wrong zone.")
    return bars


def _check_weeks(
    info: SymbolInfo, opens: pl.Series, timeframe: Timeframe, clock: Clock, is_named: bool
) -> None:
    if info.trade_calc_mode == "forex" and (late := late_friday(opens, timeframe.length)):
        doubt = (
            f"By {clock.name}, {info.name} traded until {late:%H:%M} in New York on Friday "
            f"{late:%Y-%m-%d}, after the week's close. The broker seems to keep another clock. "
            f"{HOW_TO_NAME}"
        )
        if not is_named:
            raise InputError(doubt)
        warn_user(doubt)


def _check_arguments(symbols: Any, time_range: Any, timeframe: Any) -> None:
    if isinstance(symbols, str) or not symbols:
        raise InputError(f"symbols must be a list of one or more names, not {symbols!r}.")
    if not isinstance(timeframe, Timeframe):
        raise InputError(f"timeframe must be a Timeframe, such as Timeframe.H1, not {timeframe!r}.")
    if len(time_range) != 2 or not all(isinstance(time, datetime) for time in time_range):
        raise InputError(f"time_range must be two datetimes, not {time_range!r}.")
    start, end, now = map(clock_named("UTC").reading, (*time_range, datetime.now(UTC)))
    if not max(start, 0) < min(end, now):
        raise InputError("The range must start in the past, and before it ends.")
