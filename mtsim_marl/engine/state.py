"""The arrays of many markets, and one market's view of them."""

from typing import NamedTuple

import numpy as np

from mtsim_marl.compiling import Struct, pasted

SCRATCH_ARRAYS = 5  # the last ones
BLOCK = 16  # markets, which go through a cycle together while they are in the cache


class Markets(NamedTuple):
    """All but the first two lead with an axis of markets or, for scratch, of threads."""

    rules: np.ndarray
    tiers: np.ndarray
    clocks: np.ndarray
    quotes: np.ndarray
    reveals: np.ndarray
    accounts: np.ndarray
    positions: np.ndarray
    pending: np.ndarray
    nearest: np.ndarray
    assignments: np.ndarray
    fills: np.ndarray
    seats: np.ndarray
    orders: np.ndarray
    window: np.ndarray
    tape: np.ndarray
    events: np.ndarray
    entries: np.ndarray
    places: np.ndarray
    auctions: np.ndarray
    intents: np.ndarray
    trial_positions: np.ndarray

    def events_of(self, market: int, first: int = 0) -> np.ndarray:
        """Those of its episode so far, from this one on."""
        return self.events[market, first : self.clocks["event_count"].item(market)]


class Market(NamedTuple):
    rules: Struct
    tiers: np.ndarray  # [tier]
    clock: Struct
    quotes: np.ndarray  # [symbol]: those traded, then pairs that only convert currency
    reveals: np.ndarray  # [part] of the drawn day
    accounts: np.ndarray  # [account]
    positions: np.ndarray  # [account, symbol, slot]
    pending: np.ndarray  # [account, slot]
    nearest: np.ndarray  # [account, symbol]
    assignments: np.ndarray  # [account, symbol]; empty when there are no roles
    fills: np.ndarray  # [account, slot]: a ring of the latest, by pending orders and levels
    seats: np.ndarray  # [seat]
    orders: np.ndarray  # [seat, row]
    window: np.ndarray  # [tick, symbol, close and open]: a ring of the latest mids
    tape: np.ndarray  # [tick, symbol], as quotes; empty when no log is kept
    events: np.ndarray  # [event]; empty when no log is kept
    # The rest is scratch, which means nothing between mini-steps.
    entries: np.ndarray  # [entry] of all the auctions
    places: np.ndarray  # [entry]: where in `entries` one auction's are
    auctions: np.ndarray  # [symbol]
    intents: np.ndarray  # [symbol]
    trial_positions: np.ndarray  # [symbol, slot]


@pasted
def market_at(markets: Markets, index: int, scratch: int) -> Market:
    """A thread's markets take turns at one `scratch`, which then stays in cache."""
    return Market(
        markets.rules[0],
        markets.tiers,
        markets.clocks[index],
        markets.quotes[index],
        markets.reveals[index],
        markets.accounts[index],
        markets.positions[index],
        markets.pending[index],
        markets.nearest[index],
        markets.assignments[index],
        markets.fills[index],
        markets.seats[index],
        markets.orders[index],
        markets.window[index],
        markets.tape[index],
        markets.events[index],
        markets.entries[scratch],
        markets.places[scratch],
        markets.auctions[scratch],
        markets.intents[scratch],
        markets.trial_positions[scratch],
    )
