"""The one form in which an account passes between a market and an `MtSimulator`."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from mtsim_marl.compiling import Struct
from mtsim_marl.engine.codes import Cause
from mtsim_marl.engine.state import Markets
from mtsim_marl.simulator.guarding import SharedOrder, guarded
from mtsim_marl.simulator.orders import Levels, Order, OrderType
from mtsim_marl.simulator.timeline import Timeline

_TOTALS = (
    "leverage",
    "balance",
    "equity",
    "margin",
    "kept_for_legs",
    "positions_opened",
    "is_cash",
)


class Statement(NamedTuple):
    """An order's `fee` is all the spread and impact that it pays, in and out."""

    account: Struct
    orders: Sequence[Order]  # oldest first
    closed: Sequence[Order]


def open_orders(
    positions: np.ndarray, quotes: np.ndarray, symbols: Sequence[str], timeline: Timeline
) -> list[Order]:
    """From a market: an account's `[symbol, slot]` positions."""
    orders = []
    for symbol, slot in np.argwhere(positions["steps"]):
        position, quote = positions[symbol, slot], quotes[symbol]
        orders.append(
            _order(position, position["id"], position["steps"], symbols[symbol], quote, timeline)
        )
        orders[-1].fee += float(quote["half_spread"])
        orders[-1].levels = Levels.of(position)
    return sorted(map(guarded, orders), key=lambda order: order.id)


def closed_order(
    deal: Struct, quotes: np.ndarray, symbols: Sequence[str], timeline: Timeline
) -> Order:
    """From a market: the deal that closed the last of a position."""
    symbol = deal["symbol"]
    order = _order(
        deal, deal["position"], -deal["steps"], symbols[symbol], quotes[symbol], timeline
    )
    order.fee += float(deal["spread"] + deal["impact_fee"])
    is_level = deal["cause"] in (Cause.STOP_LOSS, Cause.TAKE_PROFIT)
    order.exit_time, order.closed = timeline.simulator_time(int(deal["time"]), is_level), True
    figures = (float(deal[field]) for field in ("price", "balance", "equity", "amount"))
    order.exit_price, order.exit_balance, order.exit_equity, order.profit = figures
    order.closed_by = None if deal["cause"] == Cause.BATCH else Cause(deal["cause"]).name.lower()
    return guarded(order, SharedOrder)


def write_statement(
    statement: Statement, markets: Markets, symbols: Sequence[str], spreads: Mapping[str, float]
) -> None:
    """Into a market: make it the first account."""
    for field in _TOTALS:
        markets.accounts[field] = statement.account[field]
    for index, symbol in enumerate(symbols):
        held = [order for order in statement.orders if order.symbol == symbol]
        for position, order in zip(markets.positions[0, 0, index], held, strict=False):
            write_position(position, order, markets.quotes["steps_per_lot"][0, index])
            position["entry_cost"] -= spreads[symbol] / 2


def write_position(position: Struct, order: Order, steps_per_lot: float) -> None:
    position["id"], position["margin"] = order.id, order.margin
    position["steps"] = order.type.sign * round(order.volume * steps_per_lot)
    position["entry_price"], position["entry_cost"] = order.entry_price, order.fee
    position["swap_cost"] = 0.0 - order.swap
    for name, level in order.levels._asdict().items():
        position[name] = level or 0.0


def _order(
    record: Struct, order_id: int, steps: int, symbol: str, quote: Struct, timeline: Timeline
) -> Order:
    """From the entry fields that a position and a closing deal both have."""
    time, price = timeline.simulator_time(int(record["entry_time"])), float(record["entry_price"])
    volume, fee = float(abs(steps) / quote["steps_per_lot"]), float(record["entry_cost"])
    side, margin = OrderType(int(steps > 0)), float(record["margin"])
    order = Order(int(order_id), side, symbol, volume, fee, time, price, time, price, margin=margin)
    order.swap = 0.0 - float(record["swap_cost"])
    return order
