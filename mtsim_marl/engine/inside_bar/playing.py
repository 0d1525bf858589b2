"""A bar from top to bottom. Nobody knows its path, so each account gets the worst of a few."""

import math

import numpy as np

from mtsim_marl.compiling import Struct, compiled, deferred, inlined
from mtsim_marl.engine.accounting import value_of
from mtsim_marl.engine.entries import any_price
from mtsim_marl.engine.inside_bar.gathering import gather
from mtsim_marl.engine.inside_bar.span import (
    DOWN,
    UP,
    Span,
    best_quote,
    reaches_order,
    reaches_stop,
    span_of,
)
from mtsim_marl.engine.inside_bar.walking import COUNTING, FILLING, TRYING, Path, walk
from mtsim_marl.engine.levels import follow, side_of, worse
from mtsim_marl.engine.pending import pending_of
from mtsim_marl.engine.reading import closable
from mtsim_marl.engine.state import Market


@deferred
def play_bar(market: Market, bars: np.ndarray) -> None:
    """Fill what each symbol's bar reaches, and add the net of that to its auction's flow."""
    is_needed = False
    for account in market.accounts:
        is_needed |= account.is_in_reach or account.has_levels
        account.is_in_doubt = False
        if account.is_in_reach:
            _choose_among_symbols(market, bars, account)
    for symbol in range(len(market.auctions) if is_needed else 0):
        if market.quotes[symbol].tradable:
            span = span_of(bars[symbol], market.quotes[symbol], market.auctions[symbol])
            gather(market, symbol, span)
            _fill_all(market, market.auctions[symbol], span)
            _move_trailing_stops(market, symbol, span)
    for account in market.accounts:
        account.doubtful_bars += account.is_in_doubt


@compiled
def _fill_all(market: Market, auction: Struct, span: Span) -> None:
    """The flows of all accounts must be counted first, since they set the stops' prices."""
    bought, sold = auction.flow_in_bar[0], auction.flow_in_bar[1]
    bought[0] = bought[1] = sold[0] = sold[1] = 0
    for account in market.accounts:
        if account.first_entry < account.end_entry:
            _choose_worst_path(market, account, span)
            walk(market, account, span, _path_of(account), COUNTING)
    for account in market.accounts:
        if account.first_entry < account.end_entry:
            walk(market, account, span, _path_of(account), FILLING)
            for entry in market.entries[account.first_entry : account.end_entry]:
                account.is_in_doubt |= entry.forgoes_tp and entry.filled > 0
    auction.net += bought[0] + bought[1] - sold[0] - sold[1]


@compiled
def _choose_worst_path(market: Market, account: Struct, span: Span) -> None:
    account.first_leg, account.has_detours, least = UP, True, math.inf
    if account.end_entry == account.first_entry + 1:  # all paths are alike to a lone entry
        return
    most = -math.inf
    for path in (Path(DOWN, True), Path(UP, True), Path(DOWN, False), Path(UP, False)):
        walk(market, account, span, path, TRYING)
        most = max(most, account.gain_in_bar)
        if account.gain_in_bar < least:
            least, (account.first_leg, account.has_detours) = account.gain_in_bar, path
    # The same fills in another order differ by rounding.
    account.is_in_doubt |= most - least > 1e-9 * (abs(least) + span.close)


@inlined
def _path_of(account: Struct) -> Path:
    return Path(UP if account.first_leg == UP else DOWN, account.has_detours)


@compiled
def _move_trailing_stops(market: Market, symbol: int, span: Span) -> None:
    for account in market.accounts:
        for position in market.positions[account.number, symbol]:
            side = -side_of(position)
            # The best quote may have come before a limit filled. It cannot come before a stop did.
            at_close = span.close + side * span.half_spread
            follow(position, at_close if position.is_new else best_quote(span, side))
            position.is_new = False


@compiled
def _choose_among_symbols(market: Market, bars: np.ndarray, account: Struct) -> None:
    """Of the reached orders with one `oco` name, only those in the symbol of the worst stay in."""
    table = pending_of(market, account)
    for pending in table:
        gain = _gain_alone(market, bars, pending) if pending.oco else math.inf
        for rival in table if gain < math.inf else table[:0]:
            is_rival = rival.oco == pending.oco and rival.symbol != pending.symbol
            other = _gain_alone(market, bars, rival) if is_rival else -math.inf
            if other >= gain:
                account.is_in_doubt |= gain < other < math.inf
                rival.is_admitted = False


@compiled
def _gain_alone(market: Market, bars: np.ndarray, pending: Struct) -> float:
    """By the close, or by its levels. Infinite for an order that is not reached, or cannot fill."""
    quote, side = market.quotes[pending.symbol], pending.side
    span = span_of(bars[pending.symbol], quote, market.auctions[pending.symbol])
    if not reaches_order(span, pending) or (pending.stop and pending.limit != any_price(side)):
        return math.inf
    slots = market.positions[market.seats[pending.seat].account, pending.symbol]
    if pending.only_closes and closable(slots, side, pending.target) == 0:
        return math.inf
    depth = side * (pending.limit - best_quote(span, side))
    if not pending.stop and depth * (1 + 1e-9) < quote.impact:  # no room for a single step
        return math.inf
    end = worse(-side, span.close, pending.tp or span.close)
    end = pending.sl if reaches_stop(span, -side, pending.sl) else end
    return value_of(quote, side * pending.steps, end - (pending.stop or pending.limit))
