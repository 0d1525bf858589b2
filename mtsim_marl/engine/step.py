"""One mini-step from top to bottom, the cycle around it, and the start of an episode."""

import numpy as np

from mtsim_marl.compiling import CACHE_LINE, Struct, compiled, inlined, pasted, prefetch
from mtsim_marl.engine.accounting import net_worth
from mtsim_marl.engine.admission import admit
from mtsim_marl.engine.auction import clear, open_auctions
from mtsim_marl.engine.codes import (
    ALL,
    BUY,
    BUY_STOCK,
    PROTECT,
    SELL,
    AccountState,
    Cause,
    EventKind,
)
from mtsim_marl.engine.dealer import quoted_price
from mtsim_marl.engine.draws import scramble
from mtsim_marl.engine.events import Log, add_event, is_kept
from mtsim_marl.engine.impact import fix_impact
from mtsim_marl.engine.inside_bar.playing import play_bar
from mtsim_marl.engine.liquidation import end_episode, mark_accounts, settle
from mtsim_marl.engine.prices.history import History
from mtsim_marl.engine.reading import is_index, is_trade
from mtsim_marl.engine.resting import admit_resting
from mtsim_marl.engine.roles import enter_mandates, give_positions, note_holdings
from mtsim_marl.engine.state import BLOCK, Market, Markets, market_at
from mtsim_marl.engine.tidying import tidy
from mtsim_marl.engine.timekeeping import move, open_bar, steps_until

# What a market is told to do, and then how far it has come with that.
PLAY, WAIT, RESTART, RESUME, PLAYED, REPORTED = range(6)
_START_DRAW = -2  # no day opens at this time, and draw -1 is 0 for seed 0


@pasted
def _mini_step(market: Market, history: History, is_first: bool, is_last: bool) -> None:
    admit(market, _rotation(market.clock, history))
    if is_last and market.rules.has_roles:
        enter_mandates(market)
    if market.clock.has_resting:
        admit_resting(market, history)
    clear(market)
    if market.clock.has_resting and history.has_inside:
        play_bar(market, history.bars[market.clock.bar])
    if is_first:
        _close_batches(market)
    move(market, history, is_last)
    if market.rules.has_roles:
        note_holdings(market)
    accounts, level = market.accounts, market.rules.stop_out_level
    if is_last:
        end_episode(market)  # each account unwinds alone
    elif mark_accounts(accounts, market.positions, market.quotes, level):
        settle(market)  # stop out, close out, and write off
    if market.clock.has_resting:
        tidy(market)  # expire orders, and move trailing stops


@compiled
def step(
    markets: Markets, history: History, commands: np.ndarray, first: int, end: int, scratch: int
) -> None:
    """Play one cycle in those of the markets from `first` up to `end` that are told to.

    A cycle is one mini-step or, if every seat votes to end the day, the rest of the day. A market
    whose logs may not hold another mini-step pauses, until it is called again with longer ones.
    """
    for index in range(first, end):
        market = market_at(markets, index, scratch)
        clock = market.clock
        _prefetch_market(markets, index + BLOCK)
        if commands[index] not in (PLAY, RESUME):
            continue
        if clock.is_over:  # only a wrapper leaves one so
            commands[index] = PLAYED
            _end_cycle(market.seats, market.accounts, False)
        while commands[index] != PLAYED and _has_room(market):
            is_first, today = commands[index] == PLAY, clock.day
            if is_first:
                clock.cycle += 1
                for seat in market.seats:
                    seat.first_event = clock.event_count if seat.is_asked else seat.first_event
                    if seat.is_asked or not seat.is_driven:
                        seat.first_fill = market.accounts[seat.account].fill_count
            clock.day_end_tick = clock.tick + steps_until(clock, history, today + 1)
            ends_day = clock.day_end_tick == clock.tick + 1
            ends_cycle = ends_day or (
                is_first and not _everyone_ends_the_day(market.seats, market.accounts)
            )
            is_last = (ends_day and today + 1 == clock.end_day) or (
                ends_cycle and clock.cycle >= market.rules.max_cycles
            )
            _mini_step(market, history, is_first, is_last)
            clock.is_over = not _anyone_trades(market.accounts)
            commands[index] = PLAYED if ends_cycle or clock.is_over else RESUME
            if commands[index] == PLAYED:
                _end_cycle(market.seats, market.accounts, clock.day == today)


@inlined
def _prefetch_market(markets: Markets, index: int) -> None:
    """While one block is played, the next comes from memory."""
    if index < len(markets.clocks):
        prefetch(markets.accounts[index], CACHE_LINE)
        prefetch(markets.orders[index], markets.orders.itemsize)  # a plain one uses one line
        prefetch(markets.quotes[index], CACHE_LINE)
        prefetch(markets.seats[index], CACHE_LINE)
        prefetch(markets.positions[index], CACHE_LINE)
        prefetch(markets.window[index], CACHE_LINE)
        prefetch(markets.clocks[index : index + 1], CACHE_LINE)


@inlined
def has_paused(commands: np.ndarray) -> bool:
    """After `step`: whether any of these markets waits for longer logs."""
    paused = 0
    for command in commands:
        paused += command in (PLAY, RESUME)
    return paused > 0


@inlined
def _has_room(market: Market) -> bool:
    clock, events, tape = market.clock, len(market.events), len(market.tape)
    return events == 0 or (
        events - clock.event_count >= market.rules.most_events and clock.tick < tape
    )


@inlined
def _end_cycle(seats: np.ndarray, accounts: np.ndarray, is_same_day: bool) -> None:
    for account in accounts:
        account.reward = net_worth(account) - account.rewarded_worth
        account.rewarded_worth = net_worth(account)
    for seat in seats:
        is_resting = seat.is_driven and seat.ends_day and is_same_day
        seat.is_asked = accounts[seat.account].state == AccountState.TRADING and not is_resting


@compiled
def reset(markets: Markets, history: History, index: int, scratch: int) -> None:
    """Begin a market's next episode."""
    market = market_at(markets, index, scratch)
    clock, rules = market.clock, market.rules
    clock.seed = clock.run_seed
    if clock.episodes >= 0:  # shifted, so that it fits a signed integer too
        clock.seed = scramble(scramble(clock.run_seed, index), clock.episodes) >> np.uint64(1)
        clock.episodes += 1
    drawn = scramble(clock.seed, _START_DRAW) % np.uint64(rules.start_days)
    clock.first_day = clock.given_day or rules.first_day + np.int64(drawn)
    clock.end_day = clock.first_day + rules.days
    clock.bar = history.day_starts[clock.first_day] - rules.warm_up_bars
    clock.day = clock.first_day
    while history.day_starts[clock.day] > clock.bar:
        clock.day -= 1
    clock.tick = clock.cycle = clock.event_count = 0
    clock.is_over = clock.has_resting = False

    for quote in market.quotes:
        quote.displacement = 0.0
    open_auctions(clock, market.auctions)
    open_bar(market, history)
    while clock.day < clock.first_day:
        move(market, history, clock.is_over)
    for quote in market.quotes:
        fix_impact(quote)
        quote.flow = 0
    _open_accounts(market.accounts, market.positions)
    if rules.has_roles:
        give_positions(market)
    for seat in market.seats:
        seat.order_count = seat.sent_count = seat.first_event = 0
        seat.is_asked, seat.ends_day = True, False


@compiled
def _close_batches(market: Market) -> None:
    """Log each order with what became of it, and each vote. The batches are then used up."""
    clock, log = market.clock, Log(market.clock, market.events)
    for seat in market.seats:
        seat.sent_count, seat.order_count = seat.order_count, 0
    for number in range(len(market.seats) if is_kept(log) else 0):
        seat = market.seats[number]
        account = market.accounts[seat.account]
        if account.state != AccountState.TRADING:
            continue
        clock.seat, clock.cause = number, Cause.BATCH.value
        for order in market.orders[number, : seat.sent_count]:
            event = add_event(log, EventKind.ORDER.value, account)
            event.order, event.traded, event.quote = order, -1, 0.0
            names_symbol = is_trade(order) or order.operation == PROTECT or order.order_id == ALL
            if names_symbol and is_index(order.symbol, len(market.auctions)):
                side, event.traded = BUY if order.operation == BUY_STOCK else SELL, order.symbol
                event.quote = quoted_price(market.quotes[event.traded], side)
        if seat.ends_day:
            add_event(log, EventKind.END_DAY.value, account)


@compiled
def _everyone_ends_the_day(seats: np.ndarray, accounts: np.ndarray) -> bool:
    for seat in seats:
        account = accounts[seat.account]
        if account.state == AccountState.TRADING and not (seat.ends_day or account.forfeits):
            return False
    return True


@compiled
def _rotation(clock: Struct, history: History) -> int:
    """Goes up by one each mini-step of a day, and by one from each day's start to the next's."""
    return clock.day - clock.first_day - steps_until(clock, history, clock.day)


@compiled
def _anyone_trades(accounts: np.ndarray) -> bool:
    trading = 0
    for account in accounts:
        trading += account.state == AccountState.TRADING
    return trading > 0


@compiled
def _open_accounts(accounts: np.ndarray, positions: np.ndarray) -> None:
    for position in positions.flat:
        position.steps = 0
    for account in accounts:
        account.state, account.forfeits = AccountState.TRADING.value, False
        account.balance = account.equity = account.first_balance
        account.bank = account.first_bank
        account.written_off = account.margin = account.displaced = account.reward = 0.0
        account.positions_opened = account.orders_placed = account.pending_count = 0
        account.doubtful_bars = 0
        account.has_levels, account.kept_for_legs = False, 0.0
        account.rewarded_worth = net_worth(account)
