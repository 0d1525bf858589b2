"""Orders as users hold them."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from enum import IntEnum
from math import nan
from typing import TYPE_CHECKING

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


@dataclass(eq=False)
class Order:
    """A position in one symbol. While it is open, its simulator keeps it up to date.

    `fee` is in price units. The exit time and price are the present ones until it closes, and
    only then does it get an exit balance and equity.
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


_COLUMNS = (
    *("id", "symbol", "type", "volume", "entry_time", "entry_price", "exit_time", "exit_price"),
    *("exit_balance", "exit_equity", "profit", "margin", "fee", "closed"),
)


def orders_frame(orders: Iterable[Order]) -> "pd.DataFrame":
    import pandas as pd

    rows = [{**vars(order), "type": order.type.name} for order in orders]
    frame = pd.DataFrame(rows, columns=list(_COLUMNS))
    return frame.rename(columns=lambda name: name.replace("_", " ").title())
