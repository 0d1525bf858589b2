"""An order, and how orders are written into a market."""

from typing import Any, NamedTuple

import numpy as np

from mtsim_marl.compiling import CACHE_LINE, Struct, compiled, entry_point, inlined, prefetch
from mtsim_marl.engine.codes import MODIFY
from mtsim_marl.engine.records import record
from mtsim_marl.engine.state import BLOCK

FIELDS = {
    "symbol": "company_id",
    "operation": "stock_operation",
    "volume": "volume",
    "limit": "price",
    "target": "target",
    "stop": "stop",
    "sl": "sl",
    "tp": "tp",
    "trail": "trail",
    "until": "until",
    "oco": "oco",
    "order_id": "order_id",
}
"""What an agent sends, each with its key in Dict actions, transaction objects and JSON."""

PLAIN_FIELDS = 4
"""Every order has the first so many. The rest may be left out, and are then 0."""

# What is sent is all floats, so that any number at all can be given a status.
_ANSWER = {"status": "i8", "filled": "f8", "fill_price": "f8", "placed_id": "i8"}
ORDER = record(**_ANSWER, **dict.fromkeys(FIELDS, "f8"))
_SENT = len(_ANSWER)  # where those fields begin
_LIMIT, _STOP, _UNTIL = (_SENT + list(FIELDS).index(name) for name in ("limit", "stop", "until"))


class Batches(NamedTuple):
    """The orders of some seats in every market. Every kind of action is read into this shape."""

    counts: np.ndarray  # [market, seat]
    ends_day: np.ndarray  # [market, seat]
    columns: Any  # [field][market, seat, row]: one array, or a tuple of the first `FIELDS`

    @staticmethod
    def empty(markets: int, seats: int, rows: int) -> "Batches":
        counts = np.zeros((markets, seats), np.int64)
        return Batches(counts, counts.copy(), np.zeros((len(FIELDS), markets, seats, rows)))


@inlined
def append(batches: Batches, market: int, seat: int, fields: Any) -> bool:
    """Add an order with these first fields, and 0 for the rest. Says whether it had room."""
    row, columns = batches.counts[market, seat], batches.columns
    if row == columns.shape[3]:
        return False
    for field in range(len(columns)):
        columns[field, market, seat, row] = fields[field] if field < len(fields) else 0.0
    batches.counts[market, seat] += 1
    return True


@compiled
def _as_meant(price: float) -> float:
    """1.105 in float32 is 1.10500002, which a high of 1.105 would not reach. Give back 1.105."""
    if price > 0 and np.float32(price) == price:
        for digits in (6, 7):
            scale = 10.0 ** (digits - 1 - np.floor(np.log10(price)))
            decimal = np.rint(price * scale) / scale
            if scale >= 1 and np.float32(decimal) == price:
                return decimal
    return price


@compiled
def _restore_decimals(order: np.ndarray) -> None:
    """In its levels, and in a limit that may rest."""
    if order[_STOP] or order[_UNTIL] or order[_SENT + 1] == MODIFY:
        order[_LIMIT] = _as_meant(order[_LIMIT])
    for field in range(_STOP, _UNTIL):
        order[field] = _as_meant(order[field])


@inlined
def open_batch(seat: Struct, orders: np.ndarray, count: int, ends_day: bool) -> bool:
    """Begin a seat's batch of plain orders, each of which needs `fill_in`. False if not asked."""
    if not seat.is_asked:
        return False
    if not seat.is_plain:  # so that plain orders need write no more than their own fields
        orders.view(np.float64)[:] = 0.0
    seat.order_count, seat.ends_day, seat.is_plain = count, ends_day, True
    return True


@inlined
def fill_in(order: Struct, symbol: float, operation: float, volume: float, limit: float) -> None:
    order.status, order.filled, order.fill_price, order.placed_id = 0, 0.0, 0.0, 0
    order.symbol, order.operation, order.volume, order.limit = symbol, operation, volume, limit


@inlined
def _write(
    seat: Struct, orders: np.ndarray, count: int, ends_day: bool, columns: Any, start: int
) -> None:
    """Give a seat the batch that lies in the columns from `start`."""
    for row in range(count if open_batch(seat, orders, count, ends_day) else 0):
        at = np.uint64(start + row)
        symbol, operation = columns[0].flat[at], columns[1].flat[at]
        fill_in(orders[row], symbol, operation, columns[2].flat[at], columns[3].flat[at])
        if len(columns) > PLAIN_FIELDS:
            order = orders[row : row + 1].view(np.float64)
            for extra, column in enumerate(columns[4:]):
                order[_SENT + PLAIN_FIELDS + extra] = column.flat[at]
                seat.is_plain &= column.flat[at] == 0
            if not seat.is_plain:
                _restore_decimals(order)


@inlined
def write_market(
    orders: np.ndarray, seats: np.ndarray, market: int, first_seat: int, batches: Any
) -> None:
    """`batches` are the parts of some `Batches`, for the seats from this one on."""
    counts, ends_day, columns = batches
    own_orders, own_seats = orders[market, first_seat:], seats[market, first_seat:]
    _prefetch_batches(batches, min(market + BLOCK, len(counts) - 1))
    for place in range(counts.shape[1]):
        start = (market * counts.shape[1] + place) * columns[0].shape[2]
        count, vote = counts[market, place], ends_day[market, place] != 0
        _write(own_seats[place], own_orders[place], count, vote, columns, start)


@inlined
def _prefetch_batches(batches: Any, market: int) -> None:
    counts, ends_day, columns = batches
    prefetch(counts[market], CACHE_LINE)
    prefetch(ends_day[market], CACHE_LINE)
    prefetch(columns[0][market], CACHE_LINE)
    prefetch(columns[1][market], CACHE_LINE)
    prefetch(columns[2][market], CACHE_LINE)
    prefetch(columns[3][market], CACHE_LINE)


@entry_point
def write_batches(orders: np.ndarray, seats: np.ndarray, first_seat: int, *batches: Any) -> None:
    for market in range(len(orders)):
        write_market(orders, seats, market, first_seat, batches)
