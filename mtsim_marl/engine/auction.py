"""Step 2, clear: one auction for each symbol, at one price. Forced sales come through it too."""

import math

import numpy as np

from mtsim_marl.compiling import Struct, compiled, inlined
from mtsim_marl.engine.accounting import Trade
from mtsim_marl.engine.codes import BUY, SELL
from mtsim_marl.engine.conflicts import cut_conflicts
from mtsim_marl.engine.dealer import dealer_price, fill_price, meets_quote, trade_at
from mtsim_marl.engine.draws import scramble
from mtsim_marl.engine.filling import fill
from mtsim_marl.engine.matching import Book, match
from mtsim_marl.engine.state import Market


@compiled
def open_auctions(clock: Struct, auctions: np.ndarray) -> None:
    clock.entry_count = 0
    for auction in auctions:
        auction.first_entry = -1
        auction.volume = auction.excess = auction.net = 0
        auction.lowest_buy_limit, auction.highest_sell_limit = math.inf, 0.0


@inlined
def enter(clock: Struct, entries: np.ndarray, auctions: np.ndarray) -> None:
    """Put the next of the entries, which has been filled in, into its symbol's auction."""
    add_to_flow(entries[clock.entry_count], clock.entry_count, auctions)
    note_limit(entries[clock.entry_count], auctions)
    clock.entry_count += 1


@inlined
def add_to_flow(entry: Struct, place: int, auctions: np.ndarray) -> None:
    """The part of `enter` that an entry with no limit needs."""
    auction, steps = auctions[entry.symbol], entry.steps
    entry.next, auction.first_entry, entry.filled = auction.first_entry, place, steps
    auction.volume += steps
    auction.excess += entry.side * steps


@inlined
def note_limit(entry: Struct, auctions: np.ndarray) -> None:
    auction = auctions[entry.symbol]
    if entry.side == BUY:
        auction.lowest_buy_limit = min(auction.lowest_buy_limit, entry.limit)
    else:
        auction.highest_sell_limit = max(auction.highest_sell_limit, entry.limit)


@inlined
def enter_again(clock: Struct, entries: np.ndarray, auctions: np.ndarray) -> None:
    """After some entries have been cut down."""
    count = clock.entry_count
    open_auctions(clock, auctions)
    for _ in range(count):
        enter(clock, entries, auctions)


@compiled
def clear(market: Market) -> None:
    """Find each symbol's price and net flow, and book the entries that fill."""
    clock = market.clock
    while True:
        _find_prices(market)
        if not (clock.has_resting and cut_conflicts(market)):
            break
        enter_again(clock, market.entries, market.auctions)
    for symbol in range(len(market.auctions)):
        if market.auctions[symbol].volume:
            _set_terms(market.auctions[symbol], market.quotes[symbol])
    for place in range(clock.entry_count):
        entry = market.entries[place]
        if entry.filled > 0:
            terms = market.auctions[entry.symbol].terms[np.uint64(entry.side == SELL)]
            trade = Trade(entry.side, entry.filled, entry.target, terms[1], terms[2], terms[3], 0.0)
            fill(market, entry, trade, terms[0])


@inlined
def _set_terms(auction: Struct, quote: Struct) -> None:
    """All buys trade on the same terms, and so do all sells."""
    for place, side in enumerate((BUY, SELL)):
        terms, price = auction.terms[place], fill_price(quote, side, auction.price)
        trade = trade_at(quote, price, auction.net, side, 0, 0)
        terms[0], terms[1], terms[2], terms[3] = price, trade.price, trade.spread, trade.impact_fee


@inlined
def _find_prices(market: Market) -> None:
    for symbol in range(len(market.auctions)):
        auction, quote = market.auctions[symbol], market.quotes[symbol]
        auction.net = auction.excess
        auction.price = dealer_price(quote, auction.net)
        dearest, cheapest = (
            fill_price(quote, BUY, auction.price),
            fill_price(quote, SELL, auction.price),
        )
        if auction.lowest_buy_limit < dearest or auction.highest_sell_limit > cheapest:
            luck = scramble(~market.clock.seed, market.clock.tick)
            _apply_limits(auction, quote, market.entries, market.places, luck)


@compiled
def _apply_limits(
    auction: Struct, quote: Struct, entries: np.ndarray, places: np.ndarray, luck: np.uint64
) -> None:
    count, place = 0, auction.first_entry
    while place >= 0:
        places[count] = place
        count, place = count + (entries[place].steps > 0), entries[place].next
    if quote.impact > 0:
        match(auction, quote, Book(entries, places[:count]), luck)
        return
    for place in places[:count]:
        entry = entries[place]
        if not meets_quote(quote, entry.side, entry.limit):
            auction.net -= entry.side * entry.steps
            entry.filled = 0
