"""From a terminal's records to a `MarketData`."""

import warnings
from collections.abc import Callable, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

import polars as pl

from mtsim_marl.data.market_data import MarketData
from mtsim_marl.data.metatrader.terminal import Terminal, connect
from mtsim_marl.data.moments import zone_named
from mtsim_marl.data.symbols import SymbolInfo, SymbolNotFound, find_conversion
from mtsim_marl.data.timeframes import Timeframe
from mtsim_marl.errors import InputError

_LONGEST_CLOSURE = timedelta(days=5)
_CLOCK_TOLERANCE = 20 * 60


def download(
    symbols: Sequence[str],
    time_range: tuple[datetime, datetime],
    timeframe: Timeframe,
    unit: str = "USD",
    server_timezone: str | None = None,
    progress: Callable[[int, int], object] = lambda done, total: None,
) -> MarketData:
    """The finished bars that open in the range, with the pairs that convert profits to `unit`.

    The terminal stamps bars with its broker's clock. With no `server_timezone` that is taken for
    UTC, unless the latest quotes show that it is not.
    """
    _check_arguments(symbols, time_range, timeframe)
    zone = ZoneInfo(zone_named(server_timezone or "UTC"))
    first, last, now = (_wall_clock(time, zone) for time in (*time_range, datetime.now(UTC)))
    with connect() as terminal:
        entries = {symbol: terminal.describe(symbol) for symbol in symbols}
        for symbol in symbols:
            if pair := _missing_pair(terminal, symbol, entries, unit):
                entries[pair] = terminal.describe(pair)
        lead = max(entry.time for entry in entries.values()) - now
        if server_timezone is None and lead > _CLOCK_TOLERANCE:
            raise InputError(
                f"The broker's clock is about {lead / 3600:.0f} h ahead of UTC. Name its time zone "
                "with --server-timezone; many brokers keep Europe/Athens."
            )
        frames = {}
        for done, (symbol, entry) in enumerate(entries.items()):
            progress(done, len(entries))
            bars = _finished_bars(terminal, entry, timeframe, first, min(last, now), now)
            times = pl.col("time").dt.replace_time_zone(
                zone.key, ambiguous="earliest", non_existent="null"
            )
            frames[symbol] = bars.with_columns(times)
            if frames[symbol]["time"].has_nulls():
                raise InputError(f"{symbol} has bars in an hour that {zone.key} skips: wrong zone.")
        progress(len(entries), len(entries))
    return MarketData.from_frames(frames, {s: _contract(entry) for s, entry in entries.items()})


def _finished_bars(
    terminal: Terminal, entry: Any, timeframe: Timeframe, first: int, last: int, now: int
) -> pl.DataFrame:
    rates = terminal.rates(entry.name, timeframe, first, last)
    bars = pl.DataFrame({name: rates[name] for name in rates.dtype.names or ()})
    length = "1mo" if timeframe is Timeframe.MN1 else f"{timeframe.length.total_seconds():.0f}s"
    bars = bars.with_columns(pl.from_epoch("time"))
    bars = bars.filter(pl.col("time").dt.offset_by(length).dt.epoch("s") <= now)

    slack = (_LONGEST_CLOSURE + timeframe.length).total_seconds()
    if bars.is_empty() or rates["time"][0] > first + slack:
        if terminal.is_capped(entry.name, timeframe):
            raise InputError(
                f"The terminal keeps only the last {terminal.most_bars:,} bars of {entry.name}, "
                "which do not reach back that far. Raise Tools, Options, Charts, Max bars in "
                "chart, and restart it."
            )
        if bars.is_empty():
            raise InputError(f"The broker has no finished bars of {entry.name} in that range.")
        warnings.warn(f"The broker's {entry.name} begins only at {bars['time'][0]}.", stacklevel=2)

    volume = "real_volume" if bars["real_volume"].sum() else "tick_volume"
    # A spread of 0 means that none was recorded.
    spread = pl.when(pl.col("spread") > 0).then(pl.col("spread") * entry.point)
    return bars.select("time", "open", "high", "low", "close", volume=volume, spread=spread)


def _contract(entry: Any) -> SymbolInfo:
    """The terminal tells no margin rate, so it is 1."""
    market, currencies = entry.path.split("\\")[0], (entry.currency_margin, entry.currency_profit)
    volumes = entry.volume_min, entry.volume_max, entry.volume_step
    return SymbolInfo(entry.name, market, *currencies, entry.trade_contract_size, 1.0, *volumes)


def _missing_pair(
    terminal: Terminal, symbol: str, entries: dict[str, Any], unit: str
) -> str | None:
    try:
        find_conversion(symbol, unit, {name: _contract(entry) for name, entry in entries.items()})
    except SymbolNotFound:
        currency = entries[symbol].currency_profit
    else:
        return None
    pairs = [
        entry.name
        for entry in terminal.catalogue()
        if {entry.currency_margin, entry.currency_profit} == {currency, unit}
        and entry.currency_margin + entry.currency_profit in entry.name.upper()
    ]
    if not pairs:
        raise SymbolNotFound(
            f"{symbol} makes its profit in {currency}, and this broker has no pair with {unit}."
        )
    # Brokers list a pair once for each kind of account, told apart by a suffix.
    return str(min(pairs, key=lambda name: (name[6:] != symbol[6:], len(name))))


def _wall_clock(time: datetime, zone: ZoneInfo) -> int:
    aware = time if time.tzinfo else time.replace(tzinfo=UTC)
    return int(aware.astimezone(zone).replace(tzinfo=UTC).timestamp())


def _check_arguments(symbols: Any, time_range: Any, timeframe: Any) -> None:
    if isinstance(symbols, str) or not symbols:
        raise InputError(f"symbols must be a list of one or more names, not {symbols!r}.")
    if not isinstance(timeframe, Timeframe):
        raise InputError(f"timeframe must be a Timeframe, such as Timeframe.H1, not {timeframe!r}.")
    if len(time_range) != 2 or not all(isinstance(time, datetime) for time in time_range):
        raise InputError(f"time_range must be two datetimes, not {time_range!r}.")
    start, end, now = (_wall_clock(t, ZoneInfo("UTC")) for t in (*time_range, datetime.now(UTC)))
    if not max(start, 0) < min(end, now):
        raise InputError("The range must start in the past, and before it ends.")
