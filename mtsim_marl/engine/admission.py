"""Step 1, admit: check each account's orders in turn. Nothing is refused after this."""

from mtsim_marl.compiling import Struct, compiled, inlined
from mtsim_marl.engine.accounting import spendable, undisplaced_spendable
from mtsim_marl.engine.auction import enter, open_auctions
from mtsim_marl.engine.booking import pay
from mtsim_marl.engine.codes import (
    CANCEL,
    CLOSE_SLOT,
    NET,
    OPEN_ONLY,
    SELL,
    TOP_UP_FUND,
    AccountState,
    Cause,
    EventKind,
    Status,
)
from mtsim_marl.engine.dealer import meets_quote
from mtsim_marl.engine.events import Log
from mtsim_marl.engine.funding import (
    Stake,
    forecast,
    is_funded,
    most_affordable,
    reserve,
    stake_of,
)
from mtsim_marl.engine.pending import check_levels, manage, place, rests
from mtsim_marl.engine.reading import (
    NO_FAULT,
    check_order,
    closable,
    has_terms,
    is_trade,
    read_amount,
    read_entry,
    read_steps,
    read_target,
)
from mtsim_marl.engine.screening import admit_plain, bound_costs
from mtsim_marl.engine.state import Market


@compiled
def admit(market: Market, rotation: int) -> None:
    """Go through the seats' orders: carry out transfers, and enter trades in the auctions."""
    clock = market.clock
    clock.cause = Cause.BATCH.value
    open_auctions(clock, market.auctions)
    for intent in market.intents:
        intent.account = intent.screened = -1
    leverage = 0.0  # for which the costs are bounded
    for number in range(len(market.accounts)):
        account = market.accounts[number]
        account.first_entry = clock.entry_count
        if account.state == AccountState.TRADING and not account.forfeits:
            room, undisplaced_room = spendable(account), undisplaced_spendable(account)
            is_alone = account.members == 1 and account.allow_short
            if is_alone and account.leverage != leverage:
                leverage = account.leverage
                bound_costs(account, market.quotes, market.intents)
            if not (is_alone and admit_plain(market, account, min(room, undisplaced_room))):
                account.room, account.undisplaced_room = room, undisplaced_room
                _admit_in_full(market, account, rotation)
        account.end_entry = clock.entry_count


@compiled
def _admit_in_full(market: Market, account: Struct, rotation: int) -> None:
    targets = CLOSE_SLOT + market.positions.shape[2] if market.rules.hedge else 1
    for turn in range(account.members):
        # Teammates take turns at being first.
        member = account.first_member + (rotation + turn) % account.members
        seat = market.clock.seat = market.seats[member].member
        for row in range(market.seats[seat].order_count):
            order = market.orders[seat, row]
            status = check_order(order, len(market.auctions), targets)
            if status == NO_FAULT and is_trade(order):
                status = _admit_trade(market, account, order, row)
            elif status == NO_FAULT and order.operation >= CANCEL:
                manage(market, account, order)
                continue
            elif status == NO_FAULT:
                status = _transfer(account, order, Log(market.clock, market.events))
            order.status = status.value


@compiled
def _transfer(account: Struct, order: Struct, log: Log) -> Status:
    is_top_up = order.operation == TOP_UP_FUND
    available = account.bank if is_top_up else min(account.room, account.undisplaced_room)
    amount = read_amount(order.volume, available)
    if amount == 0:
        return Status.HELD
    if amount > available:
        return Status.NO_BANK_FUNDS if is_top_up else Status.NO_FUNDS
    change = amount if is_top_up else -amount
    account.bank -= change
    account.room += change
    account.undisplaced_room += change
    pay(account, EventKind.TOP_UP.value if is_top_up else EventKind.WITHDRAWAL.value, change, log)
    order.filled = amount
    return Status.FILLED


@inlined
def _admit_trade(market: Market, account: Struct, order: Struct, row: int) -> Status:
    clock, symbol = market.clock, int(order.symbol)
    quote, entry = market.quotes[symbol], market.entries[clock.entry_count]
    if not quote.tradable:
        return Status.SYMBOL_CLOSED
    read_entry(entry, order, quote, account, clock.seat, row)
    entry.target = read_target(market.positions[account.number, symbol], int(order.target))
    if has_terms(order):
        if check_levels(quote, entry.side, entry.limit, order.stop, order.sl, order.tp) != NO_FAULT:
            return Status.WRONG_SIDE
        entry.sl, entry.tp, entry.trail, entry.oco = order.sl, order.tp, order.trail, order.oco
        entry.is_plain, entry.is_doubtful, entry.only_closes = False, order.oco != 0, False
        entry.level, clock.has_resting = order.stop, True

    stake = stake_of(market, account, symbol)
    status = _size(stake, entry, order.volume, account.allow_short)
    if status != NO_FAULT:
        return status
    if quote.impact == 0 and not meets_quote(quote, entry.side, entry.limit) and not rests(order):
        return Status.LIMIT_NOT_MET
    outlook = forecast(stake, entry)
    if not is_funded(account, outlook):
        return Status.NO_FUNDS
    if rests(order):
        return place(market, account, order, entry)

    reserve(stake, entry, outlook)
    enter(clock, market.entries, market.auctions)
    return Status.LIMIT_NOT_MET  # until the auction fills it


@inlined
def _size(stake: Stake, entry: Struct, lots: float, allow_short: bool) -> Status:
    """Work out the entry's steps, and check them."""
    quote, sellable = stake.quote, stake.intent.sellable
    whole = closable(stake.slots, entry.side, entry.target)
    must_own = entry.side == SELL and not allow_short
    if entry.target < NET and whole == 0:
        return Status.NO_SUCH_ORDER
    if must_own and entry.target == OPEN_ONLY:
        return Status.NO_SHORTS

    if lots > 0:
        entry.steps = read_steps(quote, lots)
    elif entry.side == SELL or entry.target < NET:
        entry.steps = whole = min(whole, sellable) if must_own else whole
        if whole == 0:
            return Status.NOTHING_TO_CLOSE
    else:
        entry.steps = most_affordable(stake, entry, max(quote.max_steps, whole))
        if entry.steps < quote.min_steps and not 0 < whole <= entry.steps:
            return Status.NO_FUNDS
        if entry.steps < quote.min_steps or entry.steps > quote.max_steps:
            entry.steps = whole
    if entry.target < NET:
        entry.steps = min(entry.steps, whole)

    closes_everything = entry.steps == whole > 0
    if entry.steps < quote.min_steps and not closes_everything:
        return Status.VOLUME_TOO_SMALL
    if entry.steps > quote.max_steps and not closes_everything:
        return Status.VOLUME_TOO_LARGE
    return Status.NO_SHORTS if must_own and entry.steps > sellable else NO_FAULT
