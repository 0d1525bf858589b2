"""Step 2, clear: one sealed auction for each symbol, at one price."""

import math

import numpy as np

from mtsim_marl.compiling import Record, compiled, inlined
from mtsim_marl.data.draws import scramble
from mtsim_marl.engine.accounting import Trade, commission_on, value_of
from mtsim_marl.engine.booking import Journal, book, pay
from mtsim_marl.engine.codes import BUY, SELL, DealKind, Status
from mtsim_marl.engine.impact import fill_price, is_willing, slip_at
from mtsim_marl.engine.state import Market

_NOT_RATIONED = -1
_ABOVE_ANY_PRICE = 1e300


@compiled
def open_auctions(auctions: np.ndarray) -> None:
    for auction in auctions:
        auction.first_row = -1
        auction.buys = auction.sells = auction.net = 0
        auction.lowest_buy_limit, auction.highest_sell_limit = math.inf, 0.0


@inlined
def enter(auction: Record, row: Record, position: int) -> None:
    row.next, auction.first_row = auction.first_row, position
    row.filled = row.steps
    # Without a branch, since the processor cannot guess the side.
    is_sell = (BUY - row.side) // 2
    bound = is_sell * _ABOVE_ANY_PRICE  # so that each limit counts on its own side only
    auction.buys += row.steps * (1 - is_sell)
    auction.sells += row.steps * is_sell
    auction.lowest_buy_limit = min(auction.lowest_buy_limit, max(row.limit, bound))
    auction.highest_sell_limit = max(auction.highest_sell_limit, min(row.limit, bound))


@compiled
def clear(market: Market) -> None:
    """Find each symbol's net flow and price, and book the rows that fill."""
    clock, rows = market.clock, market.rows
    for symbol in range(len(market.auctions)):
        auction, quote = market.auctions[symbol], market.quotes[symbol]
        auction.net = auction.buys - auction.sells
        slip = slip_at(quote, auction.net)
        if not (
            is_willing(quote, BUY, auction.lowest_buy_limit, slip)
            and is_willing(quote, SELL, auction.highest_sell_limit, slip)
        ):
            _match(auction, quote, rows, scramble(~clock.seed, clock.tick))
        auction.slip = slip_at(quote, auction.net)

    journal = Journal(clock, market.deals)
    for position in range(clock.row_count):
        row = rows[position]
        if row.filled == 0:
            continue
        clock.seat = row.seat
        number = market.seats[row.seat].account
        quote, slip = market.quotes[row.symbol], market.auctions[row.symbol].slip
        trade = Trade(row.side, row.filled, row.target, quote.mid + slip, quote.half_spread)
        slots = market.orders[number, row.symbol]
        execute(market.accounts[number], slots, quote, trade, market.tiers, journal)
        outcome = market.outcomes[row.seat, row.index]
        is_whole = row.filled == row.steps
        outcome.status = Status.FILLED.value if is_whole else Status.PARTLY_FILLED.value
        outcome.filled = row.filled / quote.steps_per_lot
        outcome.price = fill_price(quote, row.side, slip)


@inlined
def execute(
    account: Record,
    slots: np.ndarray,
    quote: Record,
    trade: Trade,
    tiers: np.ndarray,
    journal: Journal,
) -> None:
    """Book a fill, and charge its commission."""
    book(account, slots, quote, trade, journal)
    value = value_of(quote, trade.steps, trade.price + trade.side * quote.half_spread)
    commission = commission_on(tiers, value)
    if commission > 0:
        pay(account, DealKind.COMMISSION.value, -commission, journal)


@compiled
def _match(auction: Record, quote: Record, rows: np.ndarray, luck: np.uint64) -> None:
    """When limits bind: find the largest net flow that willing rows support, and fill to it."""
    net, too_much = -auction.sells, auction.buys + 1
    while too_much - net > 1:
        tried = (net + too_much) // 2
        buys = _willing_steps(auction, quote, rows, BUY, tried)
        sells = _willing_steps(auction, quote, rows, SELL, tried - 1)
        if buys - sells >= tried:
            net = tried
        else:
            too_much = tried
    auction.net = net

    excess = -net
    position, slip = auction.first_row, slip_at(quote, net)
    while position >= 0:
        row = rows[position]
        row.filled = row.steps if is_willing(quote, row.side, row.limit, slip) else 0
        excess += row.side * row.filled
        position = row.next
    if excess != 0:
        _ration(auction, quote, rows, excess, luck)


@compiled
def _willing_steps(auction: Record, quote: Record, rows: np.ndarray, side: int, net: int) -> int:
    total, position, slip = 0, auction.first_row, slip_at(quote, net)
    while position >= 0:
        row = rows[position]
        if row.side == side and is_willing(quote, side, row.limit, slip):
            total += row.steps
        position = row.next
    return total


@compiled
def _ration(auction: Record, quote: Record, rows: np.ndarray, excess: int, luck: np.uint64) -> None:
    """Take the excess, pro rata, from the rows that would not go one step further."""
    side = BUY if excess > 0 else SELL
    asked = _willing_steps(auction, quote, rows, side, auction.net)
    asked -= _willing_steps(auction, quote, rows, side, auction.net + side)
    granted = spare = asked - abs(excess)

    position, next_slip = auction.first_row, slip_at(quote, auction.net + side)
    while position >= 0:
        row = rows[position]
        row.remainder = _NOT_RATIONED
        if row.side == side and row.filled and not is_willing(quote, side, row.limit, next_slip):
            row.filled, row.remainder = _share(granted, row.steps, asked)
            spare -= row.filled
        position = row.next

    for _ in range(spare):
        winner = position = auction.first_row
        while position >= 0:
            if _outranks(rows[position], rows[winner], luck):
                winner = position
            position = rows[position].next
        rows[winner].filled += 1
        rows[winner].remainder = _NOT_RATIONED


@inlined
def _outranks(row: Record, other: Record, luck: np.uint64) -> bool:
    """For a spare step: the largest remainder, then the larger row, then a fair draw."""
    if row.remainder != other.remainder:
        return row.remainder > other.remainder
    if row.steps != other.steps:
        return row.steps > other.steps
    ticket, others_ticket = _ticket(row), _ticket(other)
    return bool(scramble(luck, ticket) > scramble(luck, others_ticket))


@inlined
def _ticket(row: Record) -> int:
    return int(np.int64(row.seat) * 2**32 + row.index)


@inlined
def _share(granted: int, steps: int, asked: int) -> tuple[int, int]:
    """`divmod(granted * steps, asked)`, exact even where the product overflows."""
    guess = int(float(granted) * steps / asked)
    error = np.int64(np.uint64(granted) * np.uint64(steps) - np.uint64(guess) * np.uint64(asked))
    return guess + int(error // asked), int(error % asked)
