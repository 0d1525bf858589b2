"""One account's way through a bar, along one path that the price may have taken."""

import math
from typing import NamedTuple

import numpy as np

from mtsim_marl.compiling import Struct, compiled
from mtsim_marl.engine.accounting import Trade, held
from mtsim_marl.engine.booking import copy_positions
from mtsim_marl.engine.codes import BUY
from mtsim_marl.engine.entries import is_level, is_stop
from mtsim_marl.engine.events import Log
from mtsim_marl.engine.filling import book_with_levels, fill
from mtsim_marl.engine.impact import floor_of
from mtsim_marl.engine.inside_bar.gathering import NOT_YET_OPEN
from mtsim_marl.engine.inside_bar.span import Span, leg_of, mid_of, stop_price
from mtsim_marl.engine.levels import newest, worse
from mtsim_marl.engine.reading import closable
from mtsim_marl.engine.state import Market

# What a walk is for. The first two are on a copy of the positions.
TRYING, COUNTING, FILLING = range(3)


class Path(NamedTuple):
    first_leg: int
    has_detours: bool  # back to the stop-loss of each position, as soon as a stop has opened it


class Leg(NamedTuple):
    direction: int
    start: float
    end: float


@compiled
def walk(market: Market, account: Struct, span: Span, path: Path, purpose: int) -> None:
    """Leaves what the fills gain by the close in `account.gain_in_bar`."""
    own = market.entries[account.first_entry : account.end_entry]
    slots, opened = market.positions[account.number, own[0].symbol], account.positions_opened
    if purpose != FILLING:
        copy_positions(slots, market.trial_positions[own[0].symbol])
        slots = market.trial_positions[own[0].symbol]
    for entry in own:
        entry.filled, entry.target = 0, NOT_YET_OPEN if entry.awaits_order else entry.target
    account.gain_in_bar, first, far = 0.0, path.first_leg, path.first_leg * math.inf
    for leg in (
        Leg(first, span.open, span.open),  # these two take the stops that the auction has passed
        Leg(-first, span.open, span.open),
        Leg(first, span.open, far),
        Leg(-first, far, -far),
        Leg(first, -far, span.close),
    ):
        while True:
            detour = _go(market, account, slots, span, leg, path.has_detours, purpose)
            if not detour.direction:
                break
            _go(market, account, slots, span, detour, False, purpose)
    if purpose != FILLING:
        account.positions_opened = opened


@compiled
def _go(
    market: Market,
    account: Struct,
    slots: np.ndarray,
    span: Span,
    leg: Leg,
    takes_detours: bool,
    purpose: int,
) -> Leg:
    """Fill what lies along a leg, nearest first. Gives the detour that cut it short, if any."""
    own, mid = market.entries[account.first_entry : account.end_entry], leg.start
    for place in market.places[account.first_entry : account.end_entry]:
        entry = market.entries[place]
        if entry.filled or leg_of(entry) != leg.direction or entry.rank > leg.direction * leg.end:
            continue
        if leg.start == leg.end == span.open and not is_stop(entry):
            continue  # a limit is granted its steps by how far the price goes on
        if not _size(entry, own, slots, market.quotes[entry.symbol].impact):
            continue
        mid, before = worse(leg.direction, mid, mid_of(entry, span)), held(slots, entry.side)
        _trade(market, slots, entry, span, mid, purpose)
        if held(slots, entry.side) <= before:
            continue
        position, detour = newest(slots, entry.side), Leg(0, mid, mid)
        position.sl, position.is_new = entry.sl, not is_stop(entry)
        for level in market.entries[place + 1 : account.end_entry]:
            if not level.awaits_order:
                break
            level.target = -position.id
            if takes_detours and is_stop(level) and leg_of(level) != leg.direction:
                detour = Leg(leg_of(level), mid, mid_of(level, span))
        if detour.direction:
            return detour
    return Leg(0, mid, mid)


@compiled
def _size(entry: Struct, own: np.ndarray, slots: np.ndarray, impact: float) -> bool:
    """Set how much of the entry fills, now that the walk has come to it."""
    steps = entry.granted
    if is_level(entry):
        whole = 0
        for position in slots:  # an order on the way may have closed it, or replaced its levels
            stands = position.sl == entry.level if is_stop(entry) else position.tp == entry.limit
            if position.id == -entry.target and stands:
                whole = max(-entry.side * position.steps, 0)
        steps = whole if is_stop(entry) or impact == 0 else min(steps, whole)
    elif entry.only_closes:
        steps = min(steps, closable(slots, entry.side, entry.target))
    for rival in own if entry.oco else own[:0]:
        if rival.filled and rival.oco == entry.oco:
            return False
    entry.filled = steps
    return bool(steps > 0)


@compiled
def _trade(
    market: Market, slots: np.ndarray, entry: Struct, span: Span, mid: float, purpose: int
) -> None:
    """A limit fills at its level. A stop fills at no better than the quote, and then slips."""
    account, quote, side = market.accounts[entry.account], market.quotes[entry.symbol], entry.side
    flow = market.auctions[entry.symbol].flow_in_bar[int(side != BUY)]
    # `unmoved` is the mid of that moment, had the bar's fills not moved it.
    price, unmoved = entry.level, mid_of(entry, span) - side * entry.pushed
    unmoved = min(max(unmoved, span.low), span.high)
    if is_stop(entry):
        pushed = quote.impact * (flow[0] + flow[1] / 2) if purpose == FILLING else 0.0
        price = max(stop_price(span, side, price, mid, pushed), floor_of(quote) - span.half_spread)
        unmoved = mid + side * span.slippage
    account.gain_in_bar += side * entry.filled * (span.close - price)
    bare = price - side * span.half_spread
    trade = Trade(side, entry.filled, entry.target, bare, span.half_spread, 0.0, 0.0)
    if purpose == FILLING:
        at_open, quote.price = quote.price, unmoved - span.shift  # from which costs are measured
        fill(market, entry, trade, price)
        quote.price = at_open
    else:
        real = account.balance, account.equity
        book_with_levels(account, slots, quote, entry, trade, Log(market.clock, market.events[:0]))
        account.balance, account.equity = real
        flow[int(is_stop(entry))] += entry.filled if purpose == COUNTING else 0
