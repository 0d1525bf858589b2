"""Keeping a ledger marked at the prices of its time, whatever the user edits meanwhile."""

import copy
import math
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any, Self

from mtsim_marl.data import SymbolInfo, SymbolNotFound
from mtsim_marl.data.margins import find_pricing
from mtsim_marl.data.moments import microseconds
from mtsim_marl.errors import InputError, unknown
from mtsim_marl.simulator.ledger import Ledger
from mtsim_marl.simulator.prices import NO_BARS, Prices
from mtsim_marl.simulator.statements import Statement


class MarkedAccount:
    """The part of `MtSimulator` that joins its symbols, prices and clock to its ledger."""

    _pinned: dict[str, tuple[float, float]] | None = None  # a mid and a shift, in place of a Close
    _for_copies: tuple[tuple[Any, ...], Ledger] | None = None  # some terms, and their listing
    # In a copy of a market's account: each mid and displacement, from the moment of the copy on.
    _quoted: Mapping[str, tuple[float, float]] = {}
    _quoted_from = 0

    def __init__(self, unit: str, stop_out_level: float) -> None:
        self.unit, self.stop_out_level = unit, stop_out_level
        self.symbols_info: dict[str, SymbolInfo] = {}
        self._ledger = Ledger()
        self._prices = Prices()
        self._stands_in = False  # for an account whose orders were handed out by another object
        self._time: datetime | None = None
        self._terms: tuple[Any, ...] | None = None  # as the ledger was last told them
        self._all_priced_from = math.inf  # Unix microseconds
        self._is_set_by_hand = True  # whether Python, not the engine, looks up the prices

    def __getstate__(self) -> dict[str, Any]:
        state = {**vars(self), "_terms": None}
        state.pop("_for_copies", None)
        return state

    @property
    def current_time(self) -> datetime:
        """Assigning it values the orders anew, and stops none out."""
        if self._time is None:
            raise InputError("Set current_time first.")
        return self._time

    @current_time.setter
    def current_time(self, time: datetime) -> None:
        self._move_to(check_time("current_time", time), stops_out=False)

    def take_over(
        self,
        statement: Statement,
        prices: Prices,
        quoted: Mapping[str, tuple[float, float]],
        time: datetime,
    ) -> None:
        """The way in from a market: become a copy of this account, at the prices made there."""
        self._prices, self._stands_in = prices, True
        self._quoted, self._quoted_from = quoted, microseconds(time)
        for symbol in dict.fromkeys(order.symbol for order in statement.orders):
            self._list(symbol)
        self._ledger.take_over(statement)
        self.current_time = time

    def present_price(self, symbol: str) -> float:
        """At which orders trade now: the last Close or, in a copy from a market, its mid."""
        return self._price(symbol, self.current_time)[0]

    def statement(self) -> Statement:
        """The way out to a market."""
        ledger = self._ledger
        return Statement(ledger.account, list(ledger.open.values()), ledger.closed)

    def scratch_copy(self) -> Self:
        """A deep copy that takes this account's `Order` objects for its own."""
        twin = copy.deepcopy(self)
        twin._stands_in = True
        return twin

    def _contract(self, symbol: str) -> SymbolInfo:
        if symbol not in self.symbols_info:
            raise SymbolNotFound(unknown("symbol", symbol, self.symbols_info))
        return self.symbols_info[symbol]

    def _list(self, symbol: str) -> None:
        info = self._contract(symbol)
        self._ledger.list_symbol(symbol, info, find_pricing(symbol, self.unit, self.symbols_info))

    def _prepare(self, symbol: str) -> datetime:
        """Bring the symbol's contract and price up to date, for a trade. Returns the time."""
        time = self._time or self.current_time
        if self._terms != self._present_terms() or symbol not in self._ledger.pairs:
            self._read_terms(symbol)
            self._move_to(time, False, also=symbol)
        elif self._is_set_by_hand and self._set_prices([symbol], time):
            self._move_to(time, False, also=symbol)
        return time

    def _present_terms(self) -> tuple[Any, ...]:
        """All that the ledger takes from this object, and that the user may edit."""
        return SymbolInfo.edits, self._prices.packed, self.unit, self.symbols_info

    def _read_terms(self, *symbols: str) -> None:
        ledger, bars = self._ledger, self._prices.packed
        held = [symbol for symbol, orders in ledger.by_symbol.items() if orders]
        if self._terms != self._present_terms():
            ledger.pairs = {}
        self._terms = None  # so that a failure below has all of them read again
        for symbol in [*held, *symbols]:
            if symbol not in ledger.pairs:
                self._list(symbol)
        self._terms = (*self._present_terms()[:-1], dict(self.symbols_info))
        self._all_priced_from = ledger.look_up_in(NO_BARS if self._quoted else bars)
        self._is_set_by_hand = True  # until a move succeeds, since a new symbol has no price yet

    def _read_terms_of(self, original: "MarkedAccount", symbols: Sequence[str]) -> None:
        """`_read_terms` for a fresh copy. Listing anew at each reset is 6% of an MtEnv step."""
        if not self._ledger.indices:
            infos, known = original.symbols_info, original._for_copies
            terms = SymbolInfo.edits, original.unit, [*infos.items()], [*symbols]
            if known is None or known[0] != terms:
                blank = MarkedAccount(original.unit, 0.0)
                blank.symbols_info = infos
                blank._read_terms(*symbols)
                known = original._for_copies = terms, blank._ledger
            self._ledger.list_as_in(known[1])
            self._terms = self._present_terms()
        self._read_terms(*symbols)

    def _price(self, symbol: str, time: datetime) -> tuple[float, float]:
        if symbol in self._quoted and microseconds(time) >= self._quoted_from:
            return self._quoted[symbol]
        return self._prices.close_at(symbol, time), 0.0

    def _set_prices(self, symbols: Iterable[str], time: datetime) -> bool:
        """Of these symbols and their pairs, or raise before setting any. Says if any changed."""
        ledger = self._ledger
        needed = {name for symbol in symbols for name in (symbol, *ledger.pairs[symbol])}
        prices = {name: self._price(name, time) for name in needed}
        moves = [
            ledger.set_price(s, *price) for s, price in (prices | (self._pinned or {})).items()
        ]
        return any(moves)

    def _move_to(self, time: datetime, stops_out: bool, also: str | None = None) -> None:
        if self._terms != self._present_terms():
            self._read_terms()
        moment = microseconds(time)
        is_set_by_hand = moment < self._all_priced_from or self._pinned is not None
        if is_set_by_hand:
            held = [
                symbol
                for symbol, orders in self._ledger.by_symbol.items()
                if orders or symbol == also
            ]
            self._set_prices(held, time)
        self._time, self._is_set_by_hand = time, is_set_by_hand
        bars = NO_BARS if is_set_by_hand else self._prices.packed
        self._ledger.revalue(bars, moment, time, stops_out, self.stop_out_level)


def check_time(name: str, time: Any) -> datetime:
    if not isinstance(time, datetime):
        raise InputError(f"{name} must be a datetime, not {time!r}.")
    return time
