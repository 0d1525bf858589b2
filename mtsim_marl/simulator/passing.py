"""Taking an account through the bars that a tick passes, where levels fire and swaps accrue."""

import heapq
import math
from collections.abc import Callable, Iterator, Mapping
from datetime import datetime, timedelta
from numbers import Real
from operator import attrgetter
from typing import Any, NamedTuple

from mtsim_marl.data.moments import from_seconds, microseconds
from mtsim_marl.engine.codes import Cause
from mtsim_marl.engine.solo_bars import levels_fit
from mtsim_marl.errors import InputError, unknown
from mtsim_marl.simulator.marking import MarkedAccount
from mtsim_marl.simulator.orders import Levels, Order, OrderType
from mtsim_marl.simulator.tracks import Track, track_of, write_prices

Slippage = float | Mapping[str, float] | None


class _Halt(NamedTuple):
    """A bar at which something happens to a symbol's orders."""

    moment: int  # Unix microseconds
    symbol: str
    dates: tuple[int, int]  # of the bar before, and its own
    open: float
    exits: list[tuple[int, int, float]]  # as in `EXIT`


class PassingAccount(MarkedAccount):
    """The part of `MtSimulator` that meets whole bars. Without levels or swaps, it needs none."""

    _slippage: Slippage = None
    _clock = "UTC"  # that of the set that its bars came from, since their frames are in UTC

    @property
    def slippage(self) -> Slippage:
        """What a stop-loss loses inside a bar, in price units: one number, or some by symbol.

        Where it is not given, it is measured from the earlier bars.
        """
        return self._slippage

    @slippage.setter
    def slippage(self, given: Slippage) -> None:
        for figure in given.values() if isinstance(given, Mapping) else [given]:
            if figure is not None and not (
                isinstance(figure, Real) and 0 <= float(figure) < math.inf
            ):
                raise InputError(f"slippage must be a number that is 0 or more, not {figure!r}.")
        self._slippage = given

    def take_levels(self, order: Order, levels: Levels) -> None:
        """Give an open order the levels that a market has already checked."""
        self._prepare(order.symbol)
        self._ledger.set_levels(order, levels)

    def _check_levels(self, side: OrderType, symbol: str, fee: float, levels: Levels) -> None:
        self._prepare(symbol)
        sign, (sl, tp, _) = 1 if side else -1, (level or 0.0 for level in levels)
        quote = self._ledger.mid(symbol) - sign * max(fee, 0.0) / 2
        if not levels_fit(sign, sl, tp, quote):
            if symbol in self._quoted:
                # A level that was sound at the last Close is no mistake. The market answers it.
                gap = self._prices.close_at(symbol, self.current_time) - self._ledger.mid(symbol)
                if levels_fit(sign, sl, tp, quote + gap):
                    return
            is_tp = levels_fit(sign, sl, 0.0, quote)
            name, level = ("tp", tp) if is_tp else ("sl", sl)
            kind, quoted = ("buy", "bid") if side else ("sell", "ask")
            raise InputError(
                f"{symbol}: {name}={level:.10g} is on the wrong side of the price. For a {kind} it "
                f"must be {'above' if is_tp == bool(side) else 'under'} the {quoted}, {quote:.10g}."
            )

    def _pass_bars(self, time: datetime, close: Callable[[Order], object]) -> None:
        """Through those stamped after the present and up to `time`. A move to it must follow."""
        if self._terms != self._present_terms():
            self._read_terms()
        ledger, now = self._ledger, self.current_time
        if not ledger.meets_bars:
            return
        for name in self._slippage if isinstance(self._slippage, Mapping) else ():
            if name not in self.symbols_info:
                raise InputError(unknown("name in slippage", name, self.symbols_info))
        tracks = {
            symbol: self._bars_between(symbol, microseconds(now), microseconds(time))
            for symbol, orders in ledger.by_symbol.items()
            if any(
                order.sl or order.tp or order.trail or self._has_swaps(symbol) for order in orders
            )
        }
        halts = (self._halts(symbol, *track) for symbol, track in tracks.items())
        for halt in heapq.merge(*halts, key=attrgetter("moment")):
            # Just before the stamp, prices are still the closes of the bars before.
            stamp = _as_time(halt.moment, now)
            self._move_to(_as_time(halt.moment - 1, now), False)
            if halt.dates[0] != halt.dates[1]:
                ledger.add_swaps(halt.symbol, *halt.dates)
            for number, cause, mid in halt.exits:
                if order := ledger.open.get(number):
                    self._close_at(order, mid, halt.open, close)
                    if order.closed:
                        order.exit_time, order.closed_by = stamp, Cause(cause).name.lower()

    def _has_swaps(self, symbol: str) -> bool:
        return self.symbols_info[symbol].swap_mode is not None and not self._ledger.is_cash

    def _bars_between(self, symbol: str, start: int, end: int) -> tuple[Track, int]:
        """With the bar before them, if there is one, and so with the place where they begin."""
        clock = self._clock if self._has_swaps(symbol) else None
        times, bars = track_of(self._prices.as_fixed(symbol), symbol, clock)
        first, last = times.searchsorted((start, end), "right").tolist()
        span = slice(max(first - 1, 0), last)
        times, bars = times[span], bars[span]
        if self._prices.own_bar_at and len(times):
            import pandas as pd

            now, bars = self.current_time, bars.copy()
            rows = [self._prices.own_bar_at(symbol, _as_time(at, now)) for at in times.tolist()]
            write_prices(bars, pd.DataFrame(rows))
        return Track(times, bars), min(first, 1)

    def _halts(self, symbol: str, track: Track, place: int) -> Iterator[_Halt]:
        (times, bars), given = track, self._slippage
        slippage = given.get(symbol) if isinstance(given, Mapping) else given
        while place < len(bars):
            place, exits = self._ledger.meet_bars(symbol, bars, place, slippage)
            if place < len(bars):
                dates = bars["date"].item(max(place - 1, 0)), bars["date"].item(place)
                yield _Halt(times.item(place), symbol, dates, bars["open"].item(place), exits)
            place += 1

    def _close_at(
        self, order: Order, mid: float, bar_open: float, close: Callable[[Order], object]
    ) -> None:
        """As in a market, a pair that converts its own profit does so at the bar's open."""
        self._pinned = {order.symbol: (mid, mid - bar_open)}
        try:
            self._move_to(self.current_time, False)
            close(order)
        finally:
            self._pinned = None


def read_levels(sl: Any, tp: Any, trail: Any) -> Levels:
    for name, level in zip(Levels._fields, (sl, tp, trail), strict=True):
        if level is not None and not (isinstance(level, Real) and 0 <= float(level) < math.inf):
            raise InputError(f"{name} must be None, or a number that is 0 or more, not {level!r}.")
    return Levels(*(level if level is None else float(level) for level in (sl, tp, trail)))


def _as_time(moment: int, like: datetime) -> datetime:
    time = from_seconds(0) + timedelta(microseconds=moment)
    return time.astimezone(like.tzinfo) if like.tzinfo else time.replace(tzinfo=None)
