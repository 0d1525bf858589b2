"""What an order would take from an account's funds, if the account traded alone."""

import math
from typing import NamedTuple

import numpy as np

from mtsim_marl.compiling import Struct, compiled, inlined, pasted
from mtsim_marl.engine.accounting import (
    Trade,
    can_afford,
    dearest_commission,
    hedging_change,
    held,
    margin_at,
    value_of,
    weigh,
)
from mtsim_marl.engine.booking import book_on_trial, copy_positions
from mtsim_marl.engine.codes import BUY
from mtsim_marl.engine.dealer import dealer_price, meets_quote, quoted_price, trade_at
from mtsim_marl.engine.state import Market


class Stake(NamedTuple):
    """An account's side of one symbol, after the entries admitted so far."""

    account: Struct
    slots: np.ndarray
    quote: Struct
    intent: Struct
    tiers: np.ndarray


class Forecast(NamedTuple):
    opened: int  # steps
    slip: float  # beyond the quote. Both are against the trader, so never negative
    impact_fee: float
    change: float  # in free margin
    undisplaced_change: float


@pasted
def stake_of(market: Market, account: Struct, symbol: int) -> Stake:
    has_trial = _try_earlier_entries(market, account, symbol)
    slots = (
        market.trial_positions[symbol] if has_trial else market.positions[account.number, symbol]
    )
    return Stake(account, slots, market.quotes[symbol], market.intents[symbol], market.tiers)


@inlined
def _try_earlier_entries(market: Market, account: Struct, symbol: int) -> bool:
    """Book the account's earlier entries on a copy of its positions. Says if there are any."""
    intent, quote = market.intents[symbol], market.quotes[symbol]
    slots, trial = market.positions[account.number, symbol], market.trial_positions[symbol]
    if intent.account != account.number:
        intent.account, intent.sellable = account.number, held(slots, BUY)
        intent.buys = intent.sells = intent.sure_buys = intent.sure_sells = 0
        intent.buy_slip = intent.sell_slip = intent.buy_fee = intent.sell_fee = 0.0
        intent.unbooked_steps, intent.has_trial, intent.has_doubt = 0, False, False
    if intent.unbooked_steps:
        if not intent.has_trial:
            copy_positions(slots, trial)
        side, steps, target = intent.unbooked_side, intent.unbooked_steps, intent.unbooked_target
        price = quote.mid + (intent.buy_slip if side == BUY else -intent.sell_slip)
        fee = intent.buy_fee if side == BUY else intent.sell_fee
        trade = Trade(side, steps, target, price, quote.half_spread, fee, 0.0)
        book_on_trial(account, trial, quote, trade, market.clock, market.events)
        intent.unbooked_steps, intent.has_trial = 0, True
    return bool(intent.has_trial)


@inlined
def is_sure(quote: Struct, entry: Struct) -> bool:
    """Whether an admitted entry fills whatever the others do."""
    if not entry.is_plain and entry.is_doubtful:
        return False
    return quote.impact == 0 or entry.limit == (math.inf if entry.side == BUY else 0.0)


@inlined
def forecast(stake: Stake, entry: Struct) -> Forecast:
    account, quote, intent, side = stake.account, stake.quote, stake.intent, entry.side
    if side == BUY:
        earlier, offset = intent.buys, intent.sure_sells
        earlier_slip, earlier_fee = intent.buy_slip, intent.buy_fee
    else:
        earlier, offset = intent.sells, intent.sure_buys
        earlier_slip, earlier_fee = intent.sell_slip, intent.sell_fee

    # An entry never trades beyond its limit, so one away from the market is priced there.
    net = (
        side * max(earlier + entry.steps - offset, 0)
        if meets_quote(quote, side, entry.limit)
        else 0
    )
    dearest = dealer_price(quote, net) if net else quoted_price(quote, side)
    price = side * min(side * dearest, side * entry.limit)
    trade = trade_at(quote, price, net, side, entry.steps, entry.target)
    opened, change = weigh(account, stake.slots, quote, trade)
    if account.can_hedge and quote.is_hedged:
        change += hedging_change(account, stake.slots, quote, trade, intent.has_doubt)
    if not entry.is_plain and side == BUY and entry.level < entry.limit:
        change -= _more_at_stop(account, quote, opened, entry.level)

    slip = max(side * (trade.price - quote.mid), 0.0)
    if earlier > 0:
        # One auction has one price and one fee, so this entry's are the earlier entries' too.
        dearer = max(slip - earlier_slip, 0.0)
        change -= value_of(quote, earlier, dearer)
        if side == BUY and quote.margin_follows_price and not account.is_cash:
            change -= margin_at(account, quote, earlier, dearer)
        change -= value_of(quote, earlier, max(trade.impact_fee - earlier_fee, 0.0))
    if len(stake.tiers):
        value = value_of(quote, entry.steps, price)
        change -= dearest_commission(stake.tiers, quote, entry.steps, value)
    displaced = 0.0 if account.is_cash else value_of(quote, side * entry.steps, quote.displacement)
    return Forecast(opened, slip, trade.impact_fee, change, change - displaced)


@compiled
def _more_at_stop(account: Struct, quote: Struct, steps: int, stop: float) -> float:
    """What a buy ties up at its stop, beyond what it would at the ask."""
    rise = max(stop - quoted_price(quote, BUY), 0.0)
    if account.is_cash:
        return value_of(quote, steps, rise)
    share = quote.buy_margin_share if quote.margin_follows_price else 0.0
    return margin_at(account, quote, steps, rise) * share


@inlined
def is_funded(account: Struct, outlook: Forecast) -> bool:
    """Funds are the lower of two: an agent's own impact must not pay for its next purchase."""
    room = min(account.room + outlook.change, account.undisplaced_room + outlook.undisplaced_change)
    return can_afford(outlook.opened, room)


@compiled
def most_affordable(stake: Stake, entry: Struct, ceiling: int) -> int:
    """The most steps, up to `ceiling`, for which the entry is funded."""
    funded, unfunded = 0, ceiling + 1
    while unfunded - funded > 1:
        entry.steps = (funded + unfunded) // 2
        if is_funded(stake.account, forecast(stake, entry)):
            funded = entry.steps
        else:
            unfunded = entry.steps
    return funded


@inlined
def reserve(stake: Stake, entry: Struct, outlook: Forecast) -> None:
    """Set funds aside for an admitted entry. Only an entry that is sure to fill frees any."""
    account, intent = stake.account, stake.intent
    sure = is_sure(stake.quote, entry)
    most_freed = math.inf if sure else 0.0
    intent.has_doubt |= not sure
    account.room += min(outlook.change, most_freed)
    account.undisplaced_room += min(outlook.undisplaced_change, most_freed)

    pushing = entry.steps if meets_quote(stake.quote, entry.side, entry.limit) else 0
    if entry.side == BUY:
        intent.buys += pushing
        intent.sure_buys += entry.steps if sure else 0
        intent.buy_slip = max(intent.buy_slip, outlook.slip)
        intent.buy_fee = max(intent.buy_fee, outlook.impact_fee)
    else:
        intent.sells += pushing
        intent.sure_sells += entry.steps if sure else 0
        intent.sell_slip = max(intent.sell_slip, outlook.slip)
        intent.sell_fee = max(intent.sell_fee, outlook.impact_fee)
        intent.sellable -= entry.steps
    # Later entries can rely on nothing that an unsure entry opens, nor close again what it closes.
    intent.unbooked_side, intent.unbooked_target = entry.side, entry.target
    intent.unbooked_steps = entry.steps if sure else entry.steps - outlook.opened
