"""Orders as users hold them."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from enum import IntEnum
from math import nan
from typing import TYPE_CHECKING, Any, NamedTuple

from mtsim_marl.errors import InputError

if TYPE_CHECKING:
    import pandas as pd


class OrderNotFound(InputError):
    """The order is not open in this simulator."""


class OrderType(IntEnum):
    """An order's side."""

    Sell = 0
    Buy = 1

    @property
    def sign(self) -> float:
        """1 for a buy, and -1 for a sell."""
        return 1.0 if self is OrderType.Buy else -1.0

    @property
    def opposite(self) -> "OrderType":
        """The side that closes this one."""
        return OrderType(1 - self)


SIDES = tuple(OrderType)
"""Indexed by whether it is a buy."""


class Levels(NamedTuple):
    """A stop-loss, a take-profit and a trailing distance. In a change, 0 takes one away."""

    sl: float | None = None
    tp: float | None = None
    trail: float | None = None

    def after(self, change: "Levels") -> "Levels":
        return Levels(*(old if new is None else new for old, new in zip(self, change, strict=True)))

    @staticmethod
    def of(position: Any) -> "Levels":
        """From the engine's record, in which 0 is for what is not set."""
        return Levels(*(float(position[name]) or None for name in Levels._fields))


NO_LEVELS = Levels()


class _Level:
    """Assigning one would change nothing in the account, and the order would go unprotected."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, order: Any, owner: type | None = None) -> Any:
        return self if order is None else getattr(order.levels, self._name)

    def __set__(self, order: "Order", level: Any) -> None:
        name = self._name
        raise InputError(f"To change {name}, call simulator.modify_order(order, {name}={level!r}).")


@dataclass(eq=False)
class Order:
    """A position in one symbol. While it is open, its simulator keeps it up to date.

    `fee` is in price units. The exit time and price are the present ones until it closes, and
    only then does it get an exit balance and equity. `swap` is a part of the profit. `closed_by`
    is None unless something else than a call closed it, such as "stop_loss" or "stop_out".
    """

    id: int
    type: OrderType
    symbol: str
    volume: float
    fee: float
    entry_time: datetime
    entry_price: float
    exit_time: datetime
    exit_price: float
    exit_balance: float = nan
    exit_equity: float = nan
    profit: float = 0.0
    margin: float = 0.0
    closed: bool = False
    # Not arguments, so that they add nothing to the cost of making an order.
    levels: Levels = field(default=NO_LEVELS, init=False)
    swap: float = field(default=0.0, init=False)
    closed_by: str | None = field(default=None, init=False)

    sl, tp, trail = _Level(), _Level(), _Level()


# Every order has its own values of these, and Python is slower with one that a class also has.
del Order.exit_balance, Order.exit_equity, Order.profit, Order.margin, Order.closed

_COLUMNS = (
    *("id", "symbol", "type", "volume", "entry_time", "entry_price", "exit_time", "exit_price"),
    *("exit_balance", "exit_equity", "profit", "margin", "fee", "closed"),
)
_FURTHER_COLUMNS = (*Levels._fields, "swap", "closed_by")
_BY_LEVELS = ("stop_loss", "take_profit")


def orders_frame(orders: Iterable[Order]) -> "pd.DataFrame":
    """With gym-mtsim's columns, and with further ones only if an order has levels or a swap."""
    import pandas as pd

    orders = list(orders)
    is_plain = not any(o.swap or any(o.levels) or o.closed_by in _BY_LEVELS for o in orders)
    names = list(_COLUMNS if is_plain else _COLUMNS + _FURTHER_COLUMNS)
    rows = [{n: getattr(order, n) for n in names} | {"type": order.type.name} for order in orders]
    frame = pd.DataFrame(rows, columns=names)
    return frame.rename(columns=lambda name: name.replace("_", " ").title())
