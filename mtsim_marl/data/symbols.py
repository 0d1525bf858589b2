"""What a symbol is, and how its profit reaches an account's currency."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import ClassVar, NamedTuple

from mtsim_marl.errors import InputError

FINEST_VOLUME_STEP = 1e-8
MOST_VOLUME_STEPS = 1e13  # so that a whole auction's volume fits a 64-bit integer


class SymbolNotFound(InputError):
    """A symbol, or a pair needed to convert its profit, is not in the data."""


@dataclass
class SymbolInfo:
    """A symbol's contract, in MetaTrader's terms. Volumes are in lots."""

    name: str
    market: str
    currency_margin: str
    currency_profit: str
    trade_contract_size: float
    margin_rate: float
    volume_min: float
    volume_max: float
    volume_step: float

    # Counts edits to all contracts, so that a simulator sees at a glance if there were any.
    edits: ClassVar[int] = 0

    def __setattr__(self, name: str, value: object) -> None:
        if hasattr(self, name):
            SymbolInfo.edits += 1
        super().__setattr__(name, value)

    def __deepcopy__(self, memo: dict[int, object]) -> "SymbolInfo":
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    @classmethod
    def share(cls, name: str) -> "SymbolInfo":
        """The contract of a symbol that has no other: a USD share, in whole lots."""
        return cls(name, "Stock", "USD", "USD", 1.0, 1.0, 1.0, 1e7, 1.0)

    @property
    def currencies(self) -> tuple[str, ...]:
        """Of margin and of profit, or the one that is both."""
        return tuple(dict.fromkeys((self.currency_margin, self.currency_profit)))

    def check(self) -> None:
        """Raise `InputError` if no order could be placed under this contract."""
        for field in ("name", "market", "currency_margin", "currency_profit"):
            if not isinstance(getattr(self, field), str):
                raise InputError(f"A symbol's {field} must be text, not {getattr(self, field)!r}.")
        sizes = ("trade_contract_size", "margin_rate", "volume_min", "volume_max", "volume_step")
        for field in sizes:
            value = getattr(self, field)
            if not isinstance(value, (float, Real)) or not 0 < float(value) < math.inf:
                raise InputError(f"{self.name}: {field} must be a number above 0, not {value!r}.")
        if self.volume_min > self.volume_max:
            raise InputError(f"{self.name}: volume_min is above volume_max.")
        if self.volume_step < FINEST_VOLUME_STEP:
            raise InputError(f"{self.name}: volume_step must be {FINEST_VOLUME_STEP:g} or more.")
        if self.volume_max / self.volume_step > MOST_VOLUME_STEPS:
            raise InputError(
                f"{self.name}: volume_max may be at most {MOST_VOLUME_STEPS:g} times volume_step."
            )


class Conversion(NamedTuple):
    """Multiply by the price of `pair`, or divide if `inverted`. With no pair, do neither."""

    pair: str | None
    inverted: bool


def find_conversion(symbol: str, unit: str, symbols_info: Mapping[str, SymbolInfo]) -> Conversion:
    """How an amount in the profit currency of `symbol` becomes one in `unit`."""
    currency = symbols_info[symbol].currency_profit
    if currency == unit:
        return Conversion(None, False)
    for name in (symbol, *symbols_info):
        pair = symbols_info[name]
        if {pair.currency_margin, pair.currency_profit} == {currency, unit}:
            return Conversion(name, pair.currency_margin == unit)
    raise SymbolNotFound(
        f"{symbol} makes its profit in {currency}, and the account is in {unit}. "
        f"Add {currency}{unit} or {unit}{currency} to the data, or set unit={currency!r}."
    )
