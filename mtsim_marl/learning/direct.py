"""Learners in many markets, with no raw action or observation between them and the state.

Each block of markets gets its orders, is played and is observed while it is in the cache. The
markets must have one position in a symbol.
"""

from typing import NamedTuple

import numpy as np

from mtsim_marl.compiling import entry_point, inlined, knowing_length
from mtsim_marl.engine.cycle import Work, first_block, next_block, play_block
from mtsim_marl.engine.orders import open_batch
from mtsim_marl.engine.pinning import unpin
from mtsim_marl.engine.step import PLAY
from mtsim_marl.learning.kernels import Contracts, Kept, Sight, observe_market, reach_exposures


class Learners(NamedTuple):
    contracts: Contracts
    accounts: np.ndarray  # [agent]: the number of its account
    kept: Kept
    out: np.ndarray  # [market, agent, figure]


@entry_point
def advance(
    learners: Learners,
    exposures: np.ndarray,
    quotes: np.ndarray,
    address: int,
    fewest_live: int,
    own: int,
) -> bool:
    """As `cycle.advance`. `quotes` are those shown last. A market that restarts is not observed."""
    work, is_done = unpin(address, Work), True
    first, end = first_block(work, own)
    while first < end:
        for index in range(first, end):
            if work.commands[index] == PLAY:
                _send(work, learners, index, exposures[index], quotes[index])
        is_reported = play_block(address, fewest_live, first, end, own)
        for index in range(first, end):
            if is_reported and not work.flags.restarted[index]:
                _observe(work, learners, index)
        is_done &= is_reported
        first, end = next_block(work, own)
    return is_done


@entry_point
def observe(learners: Learners, chosen: np.ndarray, address: int) -> None:
    work = unpin(address, Work)
    for index in range(len(chosen)):
        if chosen[index]:
            _observe(work, learners, index)


@inlined
def _send(
    work: Work, learners: Learners, index: int, exposures: np.ndarray, quotes: np.ndarray
) -> None:
    markets = knowing_length(work.markets, "positions", 1)
    for agent in range(len(exposures)):
        seat, orders = markets.seats[index, agent], markets.orders[index, agent]
        if open_batch(seat, orders, exposures.shape[1], False):
            holder = markets.accounts[index, seat.account], markets.positions[index, seat.account]
            reach_exposures(exposures[agent], *holder, quotes, learners.contracts, agent, orders)


@inlined
def _observe(work: Work, learners: Learners, index: int) -> None:
    markets, shown = knowing_length(work.markets, "positions", 1), work.now.observations
    window = markets.window[index]
    sight = Sight(
        window,
        markets.clocks[index].tick % len(window),
        shown.quotes[index],
        shown.clock[index],
        shown.moment[index].time,
        markets.accounts[index],
        markets.positions[index],
        learners.accounts,
    )
    observe_market(sight, learners.contracts, learners.kept, index, learners.out[index])
