"""Bounds on each symbol's quotes in this mini-step, whatever comes to fill.

They only save work: what lies beyond them could not have filled.
"""

import math

from mtsim_marl.compiling import Struct, compiled, inlined
from mtsim_marl.engine.codes import BUY
from mtsim_marl.engine.dealer import quoted_price
from mtsim_marl.engine.levels import has_levels, limit_is_reached, side_of, stop_is_reached
from mtsim_marl.engine.pending import pending_of
from mtsim_marl.engine.prices.history import History
from mtsim_marl.engine.state import Market


@compiled
def find_reach(market: Market, history: History) -> None:
    """It must follow the admission of the new orders."""
    for auction in market.auctions:
        auction.most_bought = (auction.volume + auction.excess) // 2
        auction.most_sold = (auction.volume - auction.excess) // 2
    _set_bounds(market, history)
    for account in market.accounts:
        if has_any_in_reach(market, account):
            _add_pending_flows(market, account)
        for symbol in range(len(market.auctions) if account.has_levels else 0):
            for position in market.positions[account.number, symbol]:
                if has_levels(position):
                    _add_flow(market.auctions[symbol], -side_of(position), abs(position.steps))
    _set_bounds(market, history)


@inlined
def has_any_in_reach(market: Market, account: Struct) -> bool:
    """Of its pending orders. It may say so in error, but never denies it in error."""
    if account.pending_count == 0 or account.quiet_until == 0:
        return bool(account.pending_count > 0)
    for symbol in range(len(market.auctions)):
        nearest, auction = market.nearest[account.number, symbol], market.auctions[symbol]
        if auction.lowest <= nearest.below or auction.highest >= nearest.above:
            return True
    return False


@compiled
def _add_pending_flows(market: Market, account: Struct) -> None:
    for pending in pending_of(market, account):
        quote, side = market.quotes[pending.symbol], pending.side
        is_live = not pending.stop or stop_is_reached(side, pending.stop, quoted_price(quote, side))
        if is_live and limit_is_reached(side, pending.limit, quote.mid):
            _add_flow(market.auctions[pending.symbol], side, pending.steps)


@compiled
def _set_bounds(market: Market, history: History) -> None:
    for symbol in range(len(market.auctions)):
        auction, quote = market.auctions[symbol], market.quotes[symbol]
        low = high = quote.mid if quote.tradable else math.nan
        if history.has_inside:
            bar = history.bars[market.clock.bar, symbol]
            low, high = low + (bar.low - bar.open), high + (bar.high - bar.open)
        slack = quote.half_spread + quote.mid * 1e-12  # for rounding
        auction.lowest = low - slack - quote.impact * auction.most_sold
        auction.highest = high + slack + quote.impact * auction.most_bought


@inlined
def limit_is_in_reach(side: int, limit: float, auction: Struct) -> bool:
    return limit_is_reached(side, limit, auction.lowest if side == BUY else auction.highest)


@inlined
def is_in_reach(pending: Struct, auction: Struct) -> bool:
    if pending.stop:  # a stop lies where a limit of the other side would
        return pending.steps > 0 and limit_is_in_reach(-pending.side, pending.stop, auction)
    return pending.steps > 0 and limit_is_in_reach(pending.side, pending.limit, auction)


@inlined
def _add_flow(auction: Struct, side: int, steps: int) -> None:
    if side == BUY:
        auction.most_bought += steps
    else:
        auction.most_sold += steps
