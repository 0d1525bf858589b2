"""Playing a batch for a simulator's account in a market of flat bars with no impact.

This is how the bridge learns what a batch means, without a second copy of the rules.
"""

import contextlib
import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from mtsim_marl.agents.actions import read_action
from mtsim_marl.agents.asx import AsxAction
from mtsim_marl.engine import records
from mtsim_marl.engine.allocation import allocate, list_symbols, with_logs
from mtsim_marl.engine.codes import BUY_STOCK, SELL_STOCK, Cause, Status
from mtsim_marl.engine.cycle import advance_unseen
from mtsim_marl.engine.events import deals_in
from mtsim_marl.engine.orders import Batches, write_batches
from mtsim_marl.engine.prices.history import BAR, real_bars
from mtsim_marl.engine.step import PLAY, RESTART
from mtsim_marl.errors import InputError
from mtsim_marl.simulator import MtSimulator
from mtsim_marl.simulator.orders import Levels
from mtsim_marl.simulator.prices import NoPriceYet
from mtsim_marl.simulator.statements import write_statement

_UNCHANGED = math.nan  # as a level: it never fires, and still shows whether a row has replaced it


class Outcome(NamedTuple):
    statuses: list[Status]
    deals: np.ndarray
    levels: dict[int, Levels]  # what has changed, by the id of each position that is open
    bank: float


def rehearse(
    batch: AsxAction,
    simulator: MtSimulator,
    symbols: Sequence[str],
    fees: Mapping[str, float],
    bank: float,
) -> Outcome:
    names, quotes = list_symbols(symbols, simulator.unit, simulator.symbols_info)
    quotes["depth"] = math.inf
    bars = np.zeros((2, len(names)), BAR)  # the second keeps the episode from ending
    for bar, name in zip(bars.T, names, strict=True):
        with contextlib.suppress(NoPriceYet):  # it is then closed, as in the market
            price = simulator.present_price(name)
            bar["open"] = bar["high"] = bar["low"] = bar["close"] = price
            bar["spread"], bar["is_open"] = fees.get(name, 0.0), True
    history = real_bars(bars, np.zeros(2, np.int64), np.arange(3), 1)

    rules, accounts = np.zeros(1, records.RULES), np.zeros(1, records.ACCOUNT)
    accounts["allow_short"], rules["hedge"] = True, simulator.hedge
    rules["start_days"], rules["days"], rules["max_cycles"] = 1, 2, 2
    rules["stop_out_level"] = accounts["bust_line"] = -math.inf
    rows = len(batch.transactions)
    slots = len(simulator.orders) + rows + 1 if simulator.hedge else 1
    tiers = np.zeros(0, records.COMMISSION_TIER)
    markets = allocate(1, rules, tiers, quotes, accounts, [0], len(symbols), slots, rows, 1, 0, 0)
    markets = with_logs(markets, 1)
    advance_unseen(markets, history, RESTART)
    write_statement(simulator.statement(), markets, symbols, fees)
    markets.accounts["bank"] = bank
    for name in Levels._fields:
        markets.positions[name] = _UNCHANGED

    ids = {symbol: number for number, symbol in enumerate(symbols)}
    read_action("the simulator", batch, batches := Batches.empty(1, 1, rows), ids=ids)
    write_batches(markets.orders, markets.seats, 0, *batches)
    _refuse_resting(markets.orders[0, 0])
    advance_unseen(markets, history, PLAY)

    deals = deals_in(markets.events_of(0))
    statuses = [Status(code) for code in markets.orders["status"][0, 0]]
    held = markets.positions[markets.positions["steps"] != 0]
    levels = {
        number: Levels(*(None if math.isnan(level) else level for level in figures))
        for number, *figures in held[["id", *Levels._fields]].tolist()
    }
    bank = markets.accounts["bank"].item()
    return Outcome(statuses, deals[deals["cause"] == Cause.BATCH], levels, bank)


def _refuse_resting(orders: np.ndarray) -> None:
    is_trade = np.isin(orders["operation"], (BUY_STOCK, SELL_STOCK))
    for row in np.flatnonzero(is_trade & ((orders["stop"] != 0) | (orders["until"] != 0))):
        raise InputError(
            f"Row {row + 1} of the batch has a stop or an until, and an MtSimulator holds no "
            "pending orders. Nothing was applied. Play the batch in a market."
        )
