"""Pending orders, positions and their levels. Each is a line at one price, for some time."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np


class LineKind(IntEnum):
    LIMIT = 0
    STOP = 1
    ORDER_LOSS = 2  # the levels that an order will give to its position
    ORDER_PROFIT = 3
    STOP_LIMIT = 4  # the limit that a stop will become
    ENTRY = 5  # this and those after it belong to a position
    STOP_LOSS = 6
    TAKE_PROFIT = 7


MAIN_KINDS = (LineKind.LIMIT, LineKind.STOP, LineKind.ENTRY)  # an order or a position has one
ANYONE = -1  # in place of an agent, for a rival's limit as the book shows it
Owner = tuple[int, bool, int]
"""An order or a position of one account: its symbol, whether it is a position, and its number."""


class Line(NamedTuple):
    """A row of `snapshot.LINE`."""

    candle: int  # the mini-step in which it began
    agent: int
    symbol: int
    kind: int
    number: int  # the id of its order or position
    volume: float  # of that, in lots; negative for a sell or a short
    price: float  # 0 for an order that takes any price

    @property
    def owner(self) -> Owner:
        return self.symbol, self.kind >= LineKind.ENTRY, self.number

    @property
    def key(self) -> tuple[Owner, int]:
        """What stays the same when it moves."""
        return self.owner, self.kind

    def level(self, loses: bool, price: float) -> "Line":
        """The stop-loss, or else the take-profit, of the same order or position."""
        first = LineKind.STOP_LOSS if self.kind >= LineKind.ENTRY else LineKind.ORDER_LOSS
        return self._replace(kind=first + (not loses), price=price)


def as_lines(rows: np.ndarray) -> list[Line]:
    return list(map(Line._make, rows.tolist()))


def is_among(values: np.ndarray, wanted: tuple[int, ...] | list[int]) -> np.ndarray:
    """As `np.isin`, which takes many times as long for so few."""
    found = np.zeros(len(values), bool)
    for value in wanted if len(values) else ():
        found |= values == int(value)
    return found
