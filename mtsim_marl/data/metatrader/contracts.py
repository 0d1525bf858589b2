"""From a terminal's description of symbols to their contracts."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from mtsim_marl.data.margins import margin_terms
from mtsim_marl.data.metatrader.terminal import Terminal
from mtsim_marl.data.swaps import swap_terms
from mtsim_marl.data.symbols import CALC_MODES, Route, SymbolInfo, SymbolNotFound, route_among
from mtsim_marl.data.warning import warn_user
from mtsim_marl.errors import InputError

# By the MetaTrader5 package's numbers. The rest are for options, bonds and collateral.
_MODES = {
    0: "forex",
    1: "futures",
    2: "cfd",
    3: "cfd_index",
    4: "cfd_leverage",
    5: "forex_no_leverage",
    32: "exchange_stocks",
    33: "futures",
    38: "exchange_stocks",
}
# Interest on the opening price is taken as interest on the present one. Otherwise a long from a
# high price and a short from a low one could earn together. The rest reopen the position.
_SWAP_MODES = {1: "points", 2: "money", 3: "money", 4: "money", 5: "percent", 6: "percent"}
_EXPORT_INSTEAD = "Export its bars, and give its contract to `mtsim-marl data import --specs`."
_TRIAL_TICKS = 1000  # enough that the terminal's rounding to cents does not show
_CONVERSION_NOISE = 0.004


class Broker:
    """What a broker's terminal can tell of its contracts."""

    def __init__(self, terminal: Terminal) -> None:
        self._terminal, self._account = terminal, terminal.account()

    def contracts(self, symbols: Sequence[str], unit: str) -> dict[str, SymbolInfo]:
        """Of these symbols, and then of the pairs that convert their money to `unit`."""
        contracts = {symbol: self._contract(symbol, unit) for symbol in symbols}
        names = list(contracts)
        for symbol in names:  # it grows, since a pair can be traded too
            info = contracts[symbol]
            needs = {
                "profit": info.currency_profit,
                "margin": margin_terms(info, unit).currency,
                "swap": swap_terms(info).currency,
            }
            for what, currency in needs.items():
                route = self._route(currency, unit, symbol, contracts)
                if route is None:
                    raise SymbolNotFound(
                        f"{symbol} has its {what} in {currency}, and this broker has no pair "
                        f"with {unit}, nor two that link them through a third currency."
                    )
                for pair in (pair for pair, _ in route if pair not in contracts):
                    contracts[pair] = self._contract(pair, unit)
                    names.append(pair)
        return contracts

    def _contract(self, symbol: str, unit: str) -> SymbolInfo:
        entry = self._terminal.quoted(symbol)
        if entry.trade_calc_mode not in _MODES:
            raise InputError(
                f"{symbol} has calculation mode {entry.trade_calc_mode}, whose margin and profit "
                f"mtsim-marl cannot work out, as for options and bonds. {_EXPORT_INSTEAD}"
            )
        info = _as_described(entry)
        try:
            info.check()
        except InputError as error:
            raise InputError(
                f"The broker's contract is unusable. {error} {_EXPORT_INSTEAD}"
            ) from None
        if info.trade_calc_mode == "futures" and info.currency_profit != self._account.currency:
            info = replace(info, trade_tick_value=self._tick_value(info, entry.ask))
        return self._with_swaps(self._with_margin_rates(info, entry), entry, unit)

    def _with_swaps(self, info: SymbolInfo, entry: Any, unit: str) -> SymbolInfo:
        """Swaps that cannot be followed are left out, since the bars are still of use."""
        if not (entry.swap_mode and (entry.swap_long or entry.swap_short)):
            return info
        currencies = {2: entry.currency_base, 3: entry.currency_margin, 4: self._account.currency}
        currency, mode = currencies.get(entry.swap_mode), _SWAP_MODES.get(entry.swap_mode)
        swapped = replace(
            info,
            swap_mode=mode,
            swap_long=entry.swap_long,
            swap_short=entry.swap_short,
            swap_rollover3days=entry.swap_rollover3days,
            swap_currency=currency,
            point=entry.point if mode == "points" else 0.0,
        )
        try:
            if mode is None:
                raise InputError(f"Its swap mode, {entry.swap_mode}, is not supported.")
            if currency and self._route(currency, unit, info.name, {info.name: info}) is None:
                raise InputError(f"This broker has no pair that converts {currency} to {unit}.")
            swapped.check()
        except InputError as error:
            warn_user(f"The swaps of {info.name} are left out. {error}")
            return info
        return swapped

    def _with_margin_rates(self, info: SymbolInfo, entry: Any) -> SymbolInfo:
        long = self._margin_rate(info, True, entry.ask)
        if long is None:
            warn_user(
                f"The terminal does not tell the margin of {info.name}, so its margin_rate is 1."
            )
            return info
        short = self._margin_rate(info, False, entry.bid, long)
        return replace(info, margin_rate=long, margin_rate_short=None if short == long else short)

    def _tick_value(self, info: SymbolInfo, price: float) -> float:
        """In the profit currency. The terminal may state it in that, or in the account's."""
        lots, rise = _trial_lots(info), _TRIAL_TICKS * info.trade_tick_size
        profit = self._terminal.profit_of_buying(info.name, lots, price, rise)
        rate = self._rate(info.currency_profit, info.name)
        if not (profit and rate):
            raise InputError(
                f"The terminal does not tell what a tick of {info.name} is worth in "
                f"{info.currency_profit}. {_EXPORT_INSTEAD}"
            )
        value = profit / (rate * lots * _TRIAL_TICKS)
        return _rounded(
            value, info.trade_tick_value, info.trade_contract_size * info.trade_tick_size
        )

    def _margin_rate(
        self, info: SymbolInfo, is_buy: bool, price: float, *likely: float
    ) -> float | None:
        """The terminal states none, so it is what an order would take over what its terms ask."""
        lots, terms = _trial_lots(info), margin_terms(info, self._account.currency)
        taken = self._terminal.margin_to_open(info.name, is_buy, lots, price)
        rate = self._rate(terms.currency, info.name)
        if not (taken and rate and price):
            return None
        for_a_unit = taken / (rate * lots * info.lot_size)
        for_a_unit *= self._account.leverage if terms.is_leveraged else 1
        for_a_unit /= price if terms.follows_price else 1
        return _rounded(for_a_unit / terms.factor, *likely)

    def _rate(self, currency: str, symbol: str) -> float | None:
        """From a currency of `symbol` to that of the terminal's account, now."""
        route = self._route(currency, self._account.currency, symbol, {})
        if route is None:
            return None
        rate = 1.0
        for pair, inverted in route:
            quote = self._terminal.quoted(pair)
            mid = float(quote.bid + quote.ask) / 2
            rate *= 1 / mid if mid and inverted else mid
        return rate

    def _route(
        self, currency: str, unit: str, symbol: str, chosen: Mapping[str, SymbolInfo]
    ) -> Route | None:
        """Of equally short ones, that through the symbols already chosen."""
        # Brokers list a pair once for each kind of account, told apart by a suffix.
        others = sorted(self._pairs, key=lambda n: (n != symbol, n[6:] != symbol[6:], len(n)))
        return route_among([*chosen, *others], currency, unit, {**self._pairs, **chosen})

    @cached_property
    def _pairs(self) -> dict[str, SymbolInfo]:
        return {
            entry.name: _as_described(entry)
            for entry in self._terminal.catalogue()
            if entry.trade_calc_mode in _MODES
            and entry.currency_base + entry.currency_profit in entry.name.upper()
        }


def _as_described(entry: Any) -> SymbolInfo:
    mode = _MODES[entry.trade_calc_mode]
    # Elsewhere a tick's value moves with the exchange rate, and nothing depends on it.
    needs_ticks = CALC_MODES[mode].needs_ticks
    return SymbolInfo(
        entry.name,
        entry.path.split("\\")[0],
        entry.currency_margin,
        entry.currency_profit,
        entry.trade_contract_size,
        1.0,
        entry.volume_min,
        entry.volume_max,
        entry.volume_step,
        trade_calc_mode=mode,
        currency_base=None if entry.currency_base == entry.currency_margin else entry.currency_base,
        margin_initial=entry.margin_initial,
        margin_maintenance=entry.margin_maintenance,
        trade_tick_value=entry.trade_tick_value if needs_ticks else 0.0,
        trade_tick_size=entry.trade_tick_size if needs_ticks else 0.0,
        margin_hedged=None if entry.margin_hedged_use_leg else entry.margin_hedged,
        margin_hedged_use_leg=bool(entry.margin_hedged_use_leg),
    )


def _trial_lots(info: SymbolInfo) -> float:
    """Few, since some brokers ask more of large orders. But single shares would cost only cents."""
    wanted = 100.0 if info.trade_contract_size == 1 and info.volume_step >= 1 else 1.0
    return min(max(wanted, info.volume_min), info.volume_max)


def _rounded(figure: float, *likely: float) -> float:
    """A likely figure, or else the shortest, that is within a conversion's spread of this one."""
    options = (*likely, *(float(f"{figure:.{digits}g}") for digits in (1, 2, 3, 4)))
    return next(near for near in options if math.isclose(near, figure, rel_tol=_CONVERSION_NOISE))
