"""From each kind of action, as `[market, agent, number]`, to orders. NaN holds."""

import numpy as np

from mtsim_marl.compiling import call_unchecked
from mtsim_marl.engine.codes import ALL, BUY_STOCK, CANCEL, MARKET, SELL_STOCK
from mtsim_marl.engine.observing import Observations
from mtsim_marl.engine.orders import FIELDS, ORDER, PLAIN_FIELDS, Batches
from mtsim_marl.learning import kernels
from mtsim_marl.learning.kernels import Contracts

QUOTE_LIFE = 2  # mini-steps, so that one that has not filled is in the book at the next turn
QUOTE_ROWS = 3  # for a symbol: cancel, bid and offer
COLUMNS = {name: number for number, name in enumerate(FIELDS)}


def as_shares(values: np.ndarray, exposure: float) -> np.ndarray:
    """Of buying power."""
    return np.asarray(np.multiply(values, exposure, dtype=np.float32, order="C"))


def to_exposures(
    values: np.ndarray, exposure: float, shown: Observations, contracts: Contracts
) -> Batches:
    """A market order for each symbol, towards a share of buying power."""
    shares = as_shares(values, exposure)
    counts = np.full(shares.shape[:2], shares.shape[2], np.int64)
    orders = np.empty(shares.shape, ORDER)
    call_unchecked(kernels.reach_from_shown, shares, shown, contracts, orders)
    columns = np.array([orders[field] for field in list(FIELDS)[:PLAIN_FIELDS]])
    return Batches(counts, 0 * counts, columns)


def by_schedule(values: np.ndarray, _: float, shown: Observations, contracts: Contracts) -> Batches:
    """A market order for each symbol, for a share of what is left of the mandate."""
    lots = _rounded(values * shown.mandates["left"].astype(float), shown, contracts)
    return _as_batches(lots, np.where(lots > 0, MARKET, 0.0), np.arange(lots.shape[2]))


def as_quotes(
    values: np.ndarray, exposure: float, shown: Observations, contracts: Contracts
) -> Batches:
    """For each symbol: cancel the last quotes, and place a bid and an offer."""
    markets, agents, symbols, _ = shown.positions.shape
    shares = (1 + values.reshape(markets, agents, symbols, 4).astype(float)) / 2
    bid, ask, lot_value = (
        shown.quotes[n][:, None].astype(float) for n in ("bid", "ask", "lot_value")
    )
    power = np.maximum(shown.accounts["equity"], 0) * contracts.leverage * exposure
    most = power[..., None] / np.where(lot_value > 0, lot_value, np.inf)
    held = np.maximum(shown.positions["volume"].sum(axis=3), 0)
    offered = np.minimum(
        shares[..., 3] * most, np.where(contracts.allow_short[:, None], np.inf, held)
    )

    lots, limits = np.zeros((2, markets, agents, symbols, QUOTE_ROWS))
    lots[..., 1] = _rounded(shares[..., 2] * most, shown, contracts)
    lots[..., 2] = -_rounded(offered, shown, contracts)
    limits[..., 1] = np.maximum((bid + ask) / 2 - shares[..., 0] * (ask - bid), 0)
    limits[..., 2] = (bid + ask) / 2 + shares[..., 1] * (ask - bid)
    lots[~(limits > 0)] = 0
    lots, limits = (part.reshape(markets, agents, -1) for part in (lots, limits))
    batches = _as_batches(lots, np.where(lots, limits, 0), np.arange(symbols).repeat(QUOTE_ROWS))
    acts = ~np.isnan(shares).all(axis=3)
    batches.columns[COLUMNS["until"]] = QUOTE_LIFE * (lots != 0)
    batches.columns[COLUMNS["operation"], ..., ::QUOTE_ROWS] = CANCEL * acts
    batches.columns[COLUMNS["order_id"], ..., ::QUOTE_ROWS] = ALL * acts
    return batches


def _rounded(lots: np.ndarray, shown: Observations, contracts: Contracts) -> np.ndarray:
    """To the nearest volume that can be traded now, or 0."""
    quotes = contracts.quotes
    steps = np.minimum(np.rint(abs(lots) * quotes["steps_per_lot"]), quotes["max_steps"])
    trades = (steps >= quotes["min_steps"]) & (shown.quotes["tradable"][:, None] > 0)
    return np.where(trades, np.copysign(steps, lots) / quotes["steps_per_lot"], 0.0)


def _as_batches(lots: np.ndarray, limits: np.ndarray, symbols: np.ndarray) -> Batches:
    batches = Batches.empty(*lots.shape)
    batches.counts[:] = lots.shape[2]
    ids, operations, volumes, prices, *_ = batches.columns
    ids[:], volumes[:], prices[:] = symbols, abs(lots), limits
    operations[:] = BUY_STOCK * (lots > 0) + SELL_STOCK * (lots < 0)
    return batches
