"""Reading what an order means, allowing for float32."""

import math

import numpy as np

from mtsim_marl.compiling import Struct, compiled, inlined
from mtsim_marl.engine.accounting import held
from mtsim_marl.engine.codes import (
    BUY,
    BUY_STOCK,
    CANCEL,
    CLOSE_SLOT,
    HOLD_STOCK,
    MARKET,
    NET,
    OPEN_ONLY,
    PROTECT,
    REMOVE,
    SELL,
    SELL_STOCK,
    TOP_UP_FUND,
    UNTIL_CANCELLED,
    WITHDRAW_FUND,
    Cause,
    Status,
)
from mtsim_marl.engine.dealer import quoted_price

NO_FAULT = Status.FILLED
_FLOAT32_ERROR = 2e-7
_MORE_THAN_ANY_HOLDING = 2.0**62
_MOST_EXACT = 2.0**53


@inlined
def is_trade(order: Struct) -> bool:
    """In one test, since the processor cannot guess the side."""
    return bool(abs(order.operation - (BUY_STOCK + SELL_STOCK) / 2) == 0.5)


@inlined
def is_zero_or_market(limit: float) -> bool:
    """Or more than MARKET. In one test, since the processor cannot guess which."""
    return limit * (limit - MARKET) >= 0


@inlined
def check_order(order: Struct, symbols: int, targets: int) -> Status:
    """Whether the order's numbers mean anything, whatever the state of the market."""
    if not is_index(order.operation, WITHDRAW_FUND + 1) and not _manages(order):
        return Status.UNKNOWN_OPERATION
    if order.operation == HOLD_STOCK:
        return Status.HELD
    if math.isnan(order.volume):
        return Status.NOT_A_NUMBER
    if order.volume < 0:
        return Status.NEGATIVE_VOLUME
    if TOP_UP_FUND <= order.operation <= WITHDRAW_FUND:
        return NO_FAULT
    if is_trade(order) and not is_index(order.symbol, symbols):
        return Status.UNKNOWN_SYMBOL
    if math.isnan(order.limit):
        return Status.NOT_A_NUMBER
    if order.limit < 0:
        return Status.NEGATIVE_PRICE
    if is_trade(order) and not is_index(order.target, targets):
        return Status.BAD_TARGET
    return _check_terms(order) if has_terms(order) else NO_FAULT


@inlined
def has_terms(order: Struct) -> bool:
    """Whether it sets a level, an expiry, a name or another order's id."""
    return bool(
        order.stop
        or order.sl
        or order.tp
        or order.trail
        or order.until
        or order.oco
        or order.order_id
    )


@inlined
def _manages(order: Struct) -> bool:
    """ASX Gym's action has no such operations, nor the fields that they need."""
    return order.operation >= CANCEL and is_index(order.operation, PROTECT + 1) and has_terms(order)


@compiled
def _check_terms(order: Struct) -> Status:
    for level in (order.stop, order.sl, order.tp, order.trail):
        if not (level < MARKET and abs(order.oco) <= _MOST_EXACT):
            return Status.NOT_A_NUMBER
        if level < 0 and (is_trade(order) or level != REMOVE):
            return Status.NEGATIVE_PRICE
    is_whole = order.until >= UNTIL_CANCELLED and order.until == np.floor(order.until)
    return NO_FAULT if is_whole else Status.BAD_EXPIRY


@inlined
def read_limit(quote: Struct, side: int, limit: float) -> float:
    """A limit that float32 cannot tell from the bid, the ask or the mid is that price."""
    if is_zero_or_market(limit):
        return math.inf if (side == BUY) & (limit > 0) else 0.0
    for price in (quoted_price(quote, side), quote.mid, quoted_price(quote, -side)):
        if np.float32(limit) == np.float32(price):
            return price
    return limit


@inlined
def read_entry(
    entry: Struct, order: Struct, quote: Struct, account: Struct, seat: int, row: int
) -> None:
    """Fill in all of a buy's or a sell's entry but its steps and target."""
    entry.account, entry.seat, entry.row = account.number, seat, row
    entry.cause, entry.symbol, entry.is_plain = Cause.BATCH.value, quote.symbol, True
    entry.side = BUY if order.operation == BUY_STOCK else SELL
    entry.limit = read_limit(quote, entry.side, order.limit)


@inlined
def read_steps(quote: Struct, lots: float) -> int:
    """Round down to whole steps, unless float32 made a whole number come out just short."""
    steps = min(lots * quote.steps_per_lot, _MORE_THAN_ANY_HOLDING)
    return int(steps + min(steps * _FLOAT32_ERROR, 0.5))


@compiled
def read_amount(amount: float, available: float) -> float:
    """A sum that float32 cannot tell from whole cents, or from all there is, is that."""
    cents = np.rint(amount * 100) / 100
    if np.float32(cents) == amount:
        amount = cents
    return available if available < amount <= available * (1 + _FLOAT32_ERROR) else amount


@inlined
def read_target(observed_slots: np.ndarray, target: int) -> int:
    """Name the position by its id, since earlier orders may shift the slots."""
    if target < CLOSE_SLOT:
        return target
    position = observed_slots[target - CLOSE_SLOT]
    return -position.id if position.steps != 0 else -(2**62)


@inlined
def closable(slots: np.ndarray, side: int, target: int) -> int:
    """All that a trade on this side, with this target, could close."""
    if target == NET:
        return held(slots, -side)
    if target != OPEN_ONLY:
        for slot in range(len(slots)):
            if slots[slot].id == -target and slots[slot].steps != 0:
                return max(-side * slots[slot].steps, 0)
    return 0


@inlined
def is_index(value: float, count: int) -> bool:
    return 0 <= value < count and value == np.floor(value)
