"""All that follows from a fill, in an auction or inside a bar."""

import numpy as np

from mtsim_marl.compiling import Struct, compiled, deferred, inlined
from mtsim_marl.engine.accounting import Trade, commission_on, exit_cost, held, value_of
from mtsim_marl.engine.booking import book, pay
from mtsim_marl.engine.codes import Cause, EventKind, Status
from mtsim_marl.engine.events import Log
from mtsim_marl.engine.levels import has_levels, inherit, newest
from mtsim_marl.engine.pending import end, pending_of
from mtsim_marl.engine.recent_fills import keep_fill
from mtsim_marl.engine.state import Market


@inlined
def fill(market: Market, entry: Struct, trade: Trade, price: float) -> None:
    """`price` is the trade's with its spread."""
    clock, account = market.clock, market.accounts[entry.account]
    quote = market.quotes[entry.symbol]
    slots, log = market.positions[entry.account, entry.symbol], Log(clock, market.events)
    clock.seat, clock.cause = entry.seat, entry.cause
    if entry.is_plain:
        book(account, slots, quote, trade, log)
    else:
        _fill_with_terms(market, entry, trade, price)
    commission = _charge(account, quote, trade, market.tiers, log) if len(market.tiers) else 0.0
    if market.rules.has_roles:
        each = trade.side * (trade.price - quote.price) + exit_cost(trade)
        cost = value_of(quote, trade.steps, each) + commission
        market.assignments[entry.account, entry.symbol].costs += cost
    if entry.cause == Cause.BATCH:
        _answer(market.orders[np.uint32(entry.seat), entry.row], entry, trade, quote, price)


@compiled
def _charge(account: Struct, quote: Struct, trade: Trade, tiers: np.ndarray, log: Log) -> float:
    value = value_of(quote, trade.steps, trade.price + trade.side * trade.spread)
    commission = commission_on(tiers, quote, trade.steps, value)
    if commission > 0:
        pay(account, EventKind.COMMISSION.value, -commission, log)
    return commission


@compiled
def book_with_levels(
    account: Struct, slots: np.ndarray, quote: Struct, entry: Struct, trade: Trade, log: Log
) -> bool:
    """Says whether the trade opened anything."""
    before = held(slots, trade.side)
    book(account, slots, quote, trade, log)
    has_opened = held(slots, trade.side) > before
    if has_opened:
        inherit(newest(slots, trade.side), entry, trade.price - trade.side * quote.half_spread)
    return has_opened


@deferred
def _fill_with_terms(market: Market, entry: Struct, trade: Trade, price: float) -> None:
    clock, account = market.clock, market.accounts[entry.account]
    quote = market.quotes[entry.symbol]
    is_pending, table = entry.cause in (Cause.LIMIT, Cause.STOP), pending_of(market, account)
    clock.order_id = table[entry.row].id if is_pending else 0
    slots = market.positions[entry.account, entry.symbol]
    book_with_levels(account, slots, quote, entry, trade, Log(clock, market.events))
    if entry.cause >= Cause.LIMIT:
        keep_fill(market, entry, trade.steps, price)
    clock.order_id = 0
    if has_levels(entry):
        account.has_levels = clock.has_resting = True
    if is_pending:
        pending = table[entry.row]
        pending.steps -= trade.steps
        if pending.row >= 0:  # it was placed in this very batch
            _add_to_answer(market.orders[pending.seat, pending.row], pending, trade, quote, price)
    for slot in range(len(table) if entry.oco else 0):
        is_itself = is_pending and slot == entry.row
        # Inside a bar, rivals in other symbols end only after those have been played.
        ends_later = entry.oco == account.spanning_name and table[slot].symbol != entry.symbol
        if table[slot].oco == entry.oco and table[slot].steps > 0 and not (is_itself or ends_later):
            end(market, account, table[slot], Cause.ONE_CANCELS_OTHER.value)


@inlined
def _answer(order: Struct, entry: Struct, trade: Trade, quote: Struct, price: float) -> None:
    is_whole = trade.steps == entry.steps
    order.status = Status.FILLED.value if is_whole else Status.PARTLY_FILLED.value
    order.filled, order.fill_price = trade.steps / quote.steps_per_lot, price


@inlined
def _add_to_answer(
    order: Struct, pending: Struct, trade: Trade, quote: Struct, price: float
) -> None:
    """A part may fill in the auction, and more inside the bar. The price is their mean."""
    earlier = 0 if order.status == Status.PLACED else round(order.filled * quote.steps_per_lot)
    steps = earlier + trade.steps
    order.fill_price = price + (order.fill_price - price) * earlier / steps if earlier else price
    order.status = Status.PARTLY_FILLED.value if pending.steps else Status.FILLED.value
    order.filled = steps / quote.steps_per_lot
