"""An account's table of pending orders: placing, changing and ending them.

The table is filled from the front, oldest first. An order that has ended has no steps, and keeps
its slot until the gaps are closed at the end of the mini-step.
"""

import numpy as np

from mtsim_marl.compiling import Struct, compiled, deferred, inlined, pasted
from mtsim_marl.engine.codes import (
    ALL,
    CANCEL,
    CLOSE_SLOT,
    MARKET,
    MODIFY,
    NET,
    OPEN_ONLY,
    SELL,
    UNTIL_DAY_ENDS,
    Cause,
    EventKind,
    Status,
)
from mtsim_marl.engine.dealer import quoted_price
from mtsim_marl.engine.entries import from_pending, next_entry
from mtsim_marl.engine.events import Log, add_event, is_kept
from mtsim_marl.engine.funding import forecast, is_funded, stake_of
from mtsim_marl.engine.levels import are_around, follow, side_of, stop_is_reached, worse
from mtsim_marl.engine.reading import NO_FAULT, is_index, read_limit, read_steps
from mtsim_marl.engine.state import Market

NEVER = 2**62


@inlined
def rests(order: Struct) -> bool:
    return bool(order.until != 0 or order.stop > 0)


@pasted
def pending_of(market: Market, account: Struct) -> np.ndarray:
    return market.pending[account.number, : account.pending_count]


@compiled
def check_levels(
    quote: Struct, side: int, limit: float, stop: float, sl: float, tp: float
) -> Status:
    """A stop must lie ahead of the quote, and the levels around the price of the entry."""
    entry = quoted_price(quote, side)
    if stop_is_reached(side, stop, entry):
        return Status.WRONG_SIDE
    if stop > 0:
        price = worse(-side, stop, limit)
    else:  # an order that can fill at once is held to the quote at which it would close
        price = limit if side * (entry - limit) > 0 else quoted_price(quote, -side)
    return NO_FAULT if are_around(side, sl, tp, price) else Status.WRONG_SIDE


@compiled
def place(market: Market, account: Struct, order: Struct, entry: Struct) -> Status:
    """Put an order that has passed its checks into the table. It is admitted from there."""
    table = market.pending[account.number]
    if account.pending_count == len(table):
        close_gaps(account, table)
    if account.pending_count == len(table):
        return Status.TOO_MANY_PENDING
    pending = table[account.pending_count]
    account.pending_count += 1
    account.orders_placed += 1
    pending.id = order.placed_id = account.orders_placed
    pending.seat, pending.row, pending.symbol = entry.seat, entry.row, entry.symbol
    pending.side, pending.steps, pending.target = entry.side, entry.steps, entry.target
    pending.limit, pending.stop, pending.oco = entry.limit, order.stop, order.oco
    pending.sl, pending.tp, pending.trail = order.sl, order.tp, order.trail
    pending.end_tick = _end_tick(market.clock, order.until)
    pending.is_admitted = pending.has_waited = False
    market.clock.has_resting, account.quiet_until = True, 0
    return Status.PLACED


@deferred
def manage(market: Market, account: Struct, order: Struct) -> None:
    """Carry out a cancel, a modify or a protect, and set its status."""
    order.status = _manage(market, account, order).value


@compiled
def _manage(market: Market, account: Struct, order: Struct) -> Status:
    is_by_symbol = order.operation != MODIFY and (
        order.operation != CANCEL or order.order_id == ALL
    )
    if is_by_symbol and not is_index(order.symbol, len(market.auctions)):
        return Status.UNKNOWN_SYMBOL
    if order.operation not in (CANCEL, MODIFY):
        return _protect(market, account, order)
    status, account.quiet_until = Status.ORDER_GONE, 0
    for pending in pending_of(market, account):
        is_named = pending.symbol == order.symbol if is_by_symbol else pending.id == order.order_id
        if is_named and pending.steps > 0:
            if order.operation == MODIFY:
                return _modify(market, account, pending, order)
            end(market, account, pending, Cause.BATCH.value)
            status = Status.DONE
    return status


@compiled
def end(market: Market, account: Struct, pending: Struct, cause: int) -> None:
    """Take an order out before all of it has filled."""
    note(market, account, pending, EventKind.ORDER_ENDS.value, cause)
    pending.steps, pending.is_admitted, account.quiet_until = 0, False, 0


@compiled
def note(market: Market, account: Struct, pending: Struct, kind: int, cause: int) -> None:
    log = Log(market.clock, market.events)
    if is_kept(log):
        event = add_event(log, kind, account)
        event.seat, event.cause, event.order_id = pending.seat, cause, pending.id
        event.symbol, event.steps = pending.symbol, pending.side * pending.steps
        event.price = pending.stop or min(pending.limit, MARKET)


@compiled
def close_gaps(account: Struct, table: np.ndarray) -> None:
    kept = 0
    for slot in range(account.pending_count):
        if table[slot].steps > 0:
            table[kept] = table[slot]
            kept += 1
    account.pending_count = kept


@inlined
def _end_tick(clock: Struct, until: float) -> int:
    if until == UNTIL_DAY_ENDS:
        return int(clock.day_end_tick)
    return int(clock.tick + until) if 0 < until < MARKET else NEVER


@inlined
def _changed(old: float, new: float) -> float:
    """0 leaves a figure as it is, and `REMOVE` takes it away."""
    return max(new, 0.0) if new else old


@compiled
def _modify(market: Market, account: Struct, pending: Struct, order: Struct) -> Status:
    quote, side = market.quotes[pending.symbol], pending.side
    steps = read_steps(quote, order.volume) if order.volume else pending.steps
    if order.volume and not quote.min_steps <= steps <= quote.max_steps:
        return Status.VOLUME_TOO_SMALL if steps < quote.min_steps else Status.VOLUME_TOO_LARGE
    limit = read_limit(quote, side, order.limit) if order.limit else pending.limit
    stop = _changed(pending.stop, order.stop)
    sl, tp = _changed(pending.sl, order.sl), _changed(pending.tp, order.tp)
    if check_levels(quote, side, limit, stop, sl, tp) != NO_FAULT:
        return Status.WRONG_SIDE
    entry = next_entry(market)
    from_pending(entry, pending, account, 0)
    entry.steps, entry.limit, entry.level = steps, limit, stop
    stake = stake_of(market, account, pending.symbol)
    must_own = side == SELL and not account.allow_short
    if must_own and steps > max(pending.steps, stake.intent.sellable):
        return Status.NO_SHORTS
    is_dearer = steps > pending.steps or limit > pending.limit or stop > pending.stop
    if is_dearer and not is_funded(account, forecast(stake, entry)):
        return Status.NO_FUNDS
    pending.steps, pending.limit, pending.stop, pending.sl, pending.tp = steps, limit, stop, sl, tp
    pending.trail, pending.has_waited = _changed(pending.trail, order.trail), False
    if order.until:
        pending.end_tick = _end_tick(market.clock, order.until)
    return Status.DONE


@compiled
def _protect(market: Market, account: Struct, order: Struct) -> Status:
    """Set the levels of the position in the target's slot, or else of all in the symbol."""
    symbol = int(order.symbol)
    quote, slots = market.quotes[symbol], market.positions[account.number, symbol]
    if not is_index(order.target, CLOSE_SLOT + len(slots)):
        return Status.BAD_TARGET
    if order.target >= CLOSE_SLOT:
        slots = slots[int(order.target) - CLOSE_SLOT :][:1]
    if slots[0].steps == 0:
        return Status.NO_POSITION
    for position in slots:
        side = side_of(position)
        if position.steps and not are_around(side, order.sl, order.tp, quoted_price(quote, -side)):
            return Status.WRONG_SIDE
    for position in slots:
        position.sl, position.tp = _changed(position.sl, order.sl), _changed(position.tp, order.tp)
        position.trail, position.seat = _changed(position.trail, order.trail), market.clock.seat
        follow(position, quoted_price(quote, -side_of(position)))
    account.has_levels = market.clock.has_resting = True
    if order.target in (NET, OPEN_ONLY, CLOSE_SLOT + market.positions.shape[2] - 1):
        _protect_additions(market, account, symbol)
    return Status.DONE


@compiled
def _protect_additions(market: Market, account: Struct, symbol: int) -> None:
    """An earlier order of this batch that adds to the position would take the new levels away."""
    position = market.positions[account.number, symbol, -1]  # only the last slot is added to
    for entry in market.entries[account.first_entry : market.clock.entry_count]:
        if entry.symbol == symbol and entry.side * position.steps > 0:
            if entry.is_plain:
                entry.is_plain = entry.is_doubtful = entry.only_closes = False
                entry.oco = entry.level = 0.0
            entry.sl, entry.tp, entry.trail = position.sl, position.tp, position.trail
