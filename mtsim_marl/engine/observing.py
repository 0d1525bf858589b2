"""What agents are shown, written into arrays that the caller owns."""

from functools import cache
from typing import NamedTuple

import numpy as np

from mtsim_marl.compiling import Struct, compiled, inlined, pasted
from mtsim_marl.engine.accounting import (
    free_margin,
    net_steps,
    net_worth,
    spendable,
    undisplaced_spendable,
    value_of,
)
from mtsim_marl.engine.codes import MARKET, UNTIL_CANCELLED
from mtsim_marl.engine.pending import NEVER
from mtsim_marl.engine.prices.history import History
from mtsim_marl.engine.records import record
from mtsim_marl.engine.state import Market, Markets, market_at
from mtsim_marl.engine.timekeeping import steps_until

WINDOW_FIELDS = ("close", "open")
QUOTE_FIELDS = ("bid", "ask", "quote_size", "tradable", "flow")
CLOCK_FIELDS = ("step_of_day", "steps_left_today", "day", "steps_left")
MONEY_FIELDS = ("balance", "equity", "margin", "free_margin", "net_worth")
ACCOUNT_FIELDS = (*MONEY_FIELDS, "bank", "funds")
POSITION_FIELDS = ("entry_price", "volume", "profit")
LEVEL_FIELDS = ("sl", "tp", "trail")
PENDING_FIELDS = ("id", "company_id", "volume", "limit", "stop", *LEVEL_FIELDS, "steps_left", "oco")
MANDATE_FIELDS = ("left", "whole", "has_mandate")  # lots to trade: from now, and from the start
# For sizing orders: one lot at the mid, 1 of the profit currency, the move in price for a lot of
# net flow, and what is left of all such moves. Anyone could work them out from the public figures.
_WORTH_FIELDS = ("lot_value", "rate", "impact", "displacement")

Layout = list[tuple[tuple[int, ...], np.dtype]]
"""The shape and the type of each of some arrays."""


class Observations(NamedTuple):
    """Record arrays, each with a leading axis of markets. Those with one of seats are private."""

    window: np.ndarray  # [bar, symbol], oldest first
    quotes: np.ndarray  # [symbol]
    clock: np.ndarray
    accounts: np.ndarray  # [seat]
    positions: np.ndarray  # [seat, symbol, slot]
    levels: np.ndarray  # [seat, symbol, slot]; like the next, it may have no slots
    pending: np.ndarray  # [seat, slot], oldest first; 0 where there is none
    mandates: np.ndarray  # [seat, symbol], with no symbols if there are no roles
    moment: np.ndarray  # `time` in Unix seconds, and `bar` of the history


PRIVATE_PARTS = ("accounts", "positions", "levels", "pending", "mandates")


@cache
def floats(fields: tuple[str, ...], kind: str) -> np.dtype:
    return record(**dict.fromkeys(fields, kind))


def lay_out_observations(markets: Markets, seats: int, kind: str, resting: bool) -> Layout:
    """For the first `seats`, in floats of this kind; with pending orders and levels, or without."""
    count, _, symbols, slots = markets.positions.shape
    parts = [
        (markets.window.shape[:-1], WINDOW_FIELDS),
        ((count, symbols), QUOTE_FIELDS + _WORTH_FIELDS),
        ((count,), CLOCK_FIELDS),
        ((count, seats), ACCOUNT_FIELDS),
        ((count, seats, symbols, slots), POSITION_FIELDS),
        ((count, seats, symbols, slots * resting), LEVEL_FIELDS),
        ((count, seats, markets.pending.shape[2] * resting), PENDING_FIELDS),
        ((count, seats, markets.assignments.shape[2]), MANDATE_FIELDS),
    ]
    layout = [(shape, floats(fields, kind)) for shape, fields in parts]
    return [*layout, ((count,), record(time="i8", bar="i8"))]


def in_brief(layout: Layout) -> Layout:
    """The same with no bars in the window, and no seats."""
    return [
        ((shape[0], 0, *shape[2:]) if name in ("window", *PRIVATE_PARTS) else shape, kind)
        for name, (shape, kind) in zip(Observations._fields, layout, strict=True)
    ]


@compiled
def observe(markets: Markets, history: History, shown: Observations, first: int, end: int) -> None:
    for index in range(first, end):
        market = market_at(markets, index, 0)
        if shown.window.size:
            _show_window(market.window, market.clock.tick, shown.window[index])
        _show_quotes(market.quotes, shown.quotes[index])
        _show_clock(market, history, shown.clock[index])
        shown.moment[index].time, shown.moment[index].bar = market.clock.time, market.clock.bar
        for seat in range(shown.accounts.shape[1]):
            number = market.seats[seat].account
            _show_account(market.accounts[number], shown.accounts[index, seat])
            _show_positions(market.positions[number], market.quotes, shown.positions[index, seat])
            if shown.levels.size:
                _show_levels(market.positions[number], shown.levels[index, seat])
                _show_pending(market, market.accounts[number], shown.pending[index, seat])
            if shown.mandates.size:
                _show_mandates(market, number, shown.mandates[index, seat])


@inlined
def _show_window(ring: np.ndarray, tick: int, shown: np.ndarray) -> None:
    mids, bars = ring.flat, shown.flat
    oldest = tick % len(ring) * shown.shape[1]
    for place in range(shown.size - oldest):
        bar, kept = bars[place], 2 * (oldest + place)
        bar.close, bar.open = mids[kept], mids[kept + 1]
    for place in range(oldest):
        bar, kept = bars[shown.size - oldest + place], 2 * place
        bar.close, bar.open = mids[kept], mids[kept + 1]


@compiled
def _show_quotes(quotes: np.ndarray, all_shown: np.ndarray) -> None:
    for symbol in range(len(all_shown)):
        quote, shown = quotes[symbol], all_shown[symbol]
        firm = 2 * quote.half_spread / quote.impact if quote.impact > 0 else quote.max_steps
        shown.bid, shown.ask = quote.mid - quote.half_spread, quote.mid + quote.half_spread
        shown.quote_size = min(firm / quote.steps_per_lot, MARKET)
        shown.tradable, shown.flow = quote.tradable, quote.flow / quote.steps_per_lot
        shown.lot_value = value_of(quote, 1, quote.mid) * quote.steps_per_lot
        shown.rate, shown.impact = quote.rate, quote.impact * quote.steps_per_lot
        shown.displacement = quote.displacement


@inlined
def _show_clock(market: Market, history: History, shown: Struct) -> None:
    clock = market.clock
    shown.step_of_day = -steps_until(clock, history, clock.day)
    shown.steps_left_today = steps_until(clock, history, clock.day + 1)
    shown.day = clock.day - clock.first_day
    cycles_left = max(market.rules.max_cycles - clock.cycle, 1)  # the limit may be lowered late
    steps_left = min(steps_until(clock, history, clock.end_day), cycles_left)
    shown.steps_left = 0 if clock.is_over else steps_left


@pasted
def show_money(account: Struct, shown: Struct) -> None:
    shown.balance, shown.equity, shown.margin = account.balance, account.equity, account.margin
    shown.free_margin, shown.net_worth = free_margin(account), net_worth(account)


@inlined
def _show_account(account: Struct, shown: Struct) -> None:
    show_money(account, shown)
    shown.bank = account.bank
    shown.funds = min(spendable(account), undisplaced_spendable(account))


@inlined
def _show_positions(positions: np.ndarray, quotes: np.ndarray, all_shown: np.ndarray) -> None:
    for symbol in range(positions.shape[0]):
        for slot in range(positions.shape[1]):
            position, shown = positions[symbol, slot], all_shown[symbol, slot]
            is_open = position.steps != 0
            shown.entry_price = position.entry_price if is_open else 0.0
            shown.volume = position.steps / quotes[symbol].steps_per_lot
            shown.profit = position.profit if is_open else 0.0


@compiled
def _show_levels(positions: np.ndarray, all_shown: np.ndarray) -> None:
    for place in range(positions.size):
        position, shown = positions.flat[place], all_shown.flat[place]
        is_open = position.steps != 0
        shown.sl, shown.tp, shown.trail = (
            (position.sl, position.tp, position.trail) if is_open else (0.0, 0.0, 0.0)
        )


@compiled
def _show_pending(market: Market, account: Struct, all_shown: np.ndarray) -> None:
    for shown in all_shown[account.pending_count :]:
        shown.id = shown.company_id = shown.oco = shown.volume = shown.steps_left = 0.0
        shown.limit = shown.stop = shown.sl = shown.tp = shown.trail = 0.0
    for slot in range(account.pending_count):
        pending, shown = market.pending[account.number, slot], all_shown[slot]
        shown.id, shown.company_id, shown.oco = pending.id, pending.symbol, pending.oco
        shown.volume = pending.side * pending.steps / market.quotes[pending.symbol].steps_per_lot
        shown.limit, shown.stop = pending.limit if pending.limit < MARKET else 0.0, pending.stop
        shown.sl, shown.tp, shown.trail = pending.sl, pending.tp, pending.trail
        is_endless = pending.end_tick == NEVER
        shown.steps_left = UNTIL_CANCELLED if is_endless else pending.end_tick - market.clock.tick


@compiled
def _show_mandates(market: Market, account: int, all_shown: np.ndarray) -> None:
    for symbol in range(len(all_shown)):
        task, shown = market.assignments[account, symbol], all_shown[symbol]
        lots = task.has_goal / market.quotes[symbol].steps_per_lot
        shown.left = (task.goal_steps - net_steps(market.positions[account, symbol])) * lots
        shown.whole, shown.has_mandate = (task.goal_steps - task.start_steps) * lots, task.has_goal
