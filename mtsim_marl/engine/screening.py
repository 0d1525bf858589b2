"""Admission's shortcut, since the full check costs more than all the rest of a mini-step.

It admits a whole batch of plain, immediate trades in different symbols, if the account has ample
funds. It never refuses: any other batch is left to the full check.
"""

import numpy as np

from mtsim_marl.compiling import Struct, inlined
from mtsim_marl.engine.accounting import dearest_commission, margin_at, value_of
from mtsim_marl.engine.auction import add_to_flow, note_limit
from mtsim_marl.engine.codes import BUY, HOLD_STOCK, NET, SELL, Status
from mtsim_marl.engine.reading import is_trade, is_zero_or_market, read_entry, read_steps
from mtsim_marl.engine.state import Market

_SAFETY = 1.001  # far more than rounding could add to the sums of the full check


@inlined
def bound_costs(account: Struct, quotes: np.ndarray, intents: np.ndarray) -> None:
    """For accounts with this one's leverage.

    An order that is its account's only one in a symbol costs no more than if all of it opened a
    position, at the worst price that it could get alone.
    """
    for symbol in range(len(intents)):
        quote, intent = quotes[symbol], intents[symbol]
        loss = _loss(quote, 0)
        intent.most_steps = quote.max_steps if quote.tradable else 0
        intent.cost = value_of(quote, 1, loss) + margin_at(account, quote, 1, quote.mid + loss)
        more_margin = margin_at(account, quote, 1, quote.impact) * quote.margin_follows_price
        intent.cost_growth = value_of(quote, 1, quote.impact) + more_margin


@inlined
def admit_plain(market: Market, account: Struct, funds: float) -> bool:
    """Says whether it did. `bound_costs` must come first."""
    clock, seat = market.clock, market.seats[account.first_member].member
    if not market.seats[seat].is_plain:
        return False
    first = end = np.uint64(clock.entry_count)
    cost, has_limits = 0.0, False
    for row in range(market.seats[seat].order_count):
        order = market.orders[seat, row]
        if not is_trade(order):
            if order.operation != HOLD_STOCK:
                return False
            order.status = Status.HELD.value
            continue
        if not 0 <= order.symbol < len(market.intents):
            return False
        symbol, entry = np.uint32(order.symbol), market.entries[end]
        quote, intent = market.quotes[symbol], market.intents[symbol]
        if not (symbol == order.symbol and order.limit >= 0 and order.volume > 0):
            return False
        steps = read_steps(quote, order.volume)
        if not quote.min_steps <= steps <= intent.most_steps or intent.screened == account.number:
            return False
        read_entry(entry, order, quote, account, seat, row)
        entry.target, entry.steps, intent.screened = NET, steps, account.number
        order.status = Status.LIMIT_NOT_MET.value  # until the auction fills it
        cost += steps * (intent.cost + steps * intent.cost_growth)
        is_limit = not is_zero_or_market(order.limit)
        # A buy at 0 has a limit too. A branch on the side would add 3% to a step.
        has_limits |= is_limit | ((entry.side == BUY) & (order.limit == 0))
        if is_limit or len(market.tiers):
            cost += _further_cost(account, quote, entry, market.tiers)
        end += np.uint64(1)
    if not cost * _SAFETY <= funds:
        return False
    for place in range(first, end):
        add_to_flow(market.entries[place], place, market.auctions)
    for place in range(first, end if has_limits else first):
        note_limit(market.entries[place], market.auctions)
    clock.entry_count = end
    return True


@inlined
def _loss(quote: Struct, steps: int) -> float:
    """The most that a unit can lose at once, to spread, impact and displacement."""
    return 2 * quote.half_spread + abs(quote.displacement) + quote.impact * steps


@inlined
def _further_cost(account: Struct, quote: Struct, entry: Struct, tiers: np.ndarray) -> float:
    """Commission, and the margin for selling at a limit above the mid."""
    rise = max(entry.limit - quote.mid, 0.0) if entry.side == SELL else 0.0
    value = value_of(quote, entry.steps, quote.mid + rise + _loss(quote, entry.steps))
    more_margin = margin_at(account, quote, entry.steps, rise) * quote.margin_follows_price
    return more_margin + dearest_commission(tiers, quote, entry.steps, value * _SAFETY)
