"""`OrderBridge`: batches into simulator calls, and calls into batches."""

import math
from dataclasses import replace
from datetime import UTC, datetime

import pandas as pd
import pytest
from pytest import approx

import mtsim_marl
from mtsim_marl import (
    BUY_STOCK,
    MARKET,
    SELL_STOCK,
    TOP_UP_FUND,
    WITHDRAW_FUND,
    AsxAction,
    AsxTransaction,
    MarketData,
    MtSimulator,
    OrderBridge,
    OrderType,
    Status,
    SymbolInfo,
)

BUY, SELL = OrderType.Buy, OrderType.Sell
FLAT = pd.DataFrame(
    100.0, index=pd.date_range("2020-01-01", periods=30), columns=["Open", "High", "Low", "Close"]
)


def simulator(hedge=False):
    sim = MtSimulator(leverage=1, hedge=hedge)
    for name in "XY":
        sim.symbols_data[name], sim.symbols_info[name] = FLAT, SymbolInfo.share(name)
    sim.current_time = datetime(2020, 1, 5, tzinfo=UTC)
    return sim


def batch_of(*rows):
    batch = AsxAction()
    batch.transactions = [AsxTransaction(*row) for row in rows]
    return batch


def held(sim):
    return [(order.id, order.symbol, order.type.sign * order.volume) for order in sim.orders]


def play(*strategies, hedge=True):
    """The account after each strategy has had one step in the market."""
    data = MarketData.from_frames({"X": FLAT, "Y": FLAT})
    env = mtsim_marl.parallel_env(data=data, n_agents=1, hedge=hedge)
    env.reset(seed=0)
    for strategy in strategies:
        env.step({"trader_0": OrderBridge.agent(strategy).act(env.turn("trader_0"))})
    return env.pool["trader_0"]


def test_a_symbol_with_no_bar_yet_is_closed_and_the_other_rows_go_on():
    sim = simulator()
    sim.symbols_data["Y"] = FLAT[10:]
    batch = batch_of((1, BUY_STOCK, 1, MARKET), (0, BUY_STOCK, 2, MARKET))
    assert OrderBridge(["X", "Y"]).apply(batch, sim) == [Status.SYMBOL_CLOSED, Status.FILLED]
    assert held(sim) == [(1, "X", 2)]


def test_a_batch_becomes_calls_and_each_row_gets_a_status():
    sim, bridge = simulator(), OrderBridge(["X", "Y"], fee=2, bank_balance=50)
    rows = {
        (0, BUY_STOCK, 10, 101): Status.FILLED,
        (1, BUY_STOCK, 10, 100.5): Status.LIMIT_NOT_MET,
        (1, BUY_STOCK, 500, MARKET): Status.NO_FUNDS,
        (7, BUY_STOCK, 1, MARKET): Status.UNKNOWN_SYMBOL,
        (0, SELL_STOCK, 15, 0): Status.FILLED,
        (0, TOP_UP_FUND, 30, 0): Status.FILLED,
        (0, TOP_UP_FUND, 31, 0): Status.NO_BANK_FUNDS,
    }
    assert bridge.apply(batch_of(*rows), sim) == list(rows.values())
    assert held(sim) == [(2, "X", -5)]
    assert (sim.balance, sim.equity, bridge.bank_balance) == approx((10_010, 10_000, 20))
    assert bridge.apply(AsxAction(), sim) == []


def test_a_withdrawal_may_take_what_an_earlier_row_freed():
    sim, bridge = simulator(), OrderBridge(["X", "Y"], fee=0)
    sim.create_order(BUY, "X", 90, fee=0)
    batch = batch_of((1, BUY_STOCK, 5, MARKET), (0, SELL_STOCK, 0, 0), (0, WITHDRAW_FUND, 9000, 0))
    assert bridge.apply(batch, sim) == [Status.FILLED] * 3
    assert (held(sim), sim.balance, bridge.bank_balance) == ([(2, "Y", 5)], 1000, 9000)


@pytest.mark.parametrize("hedge", [False, True])
def test_applied_batches_give_the_markets_numbers(hedge):
    fees = {"EURUSD": 0.0003, "GBPCAD": 0.0004, "USDJPY": 0.03}
    env = mtsim_marl.parallel_env(
        data="forex",
        symbols=list(fees),
        n_agents=1,
        spread=fees,
        depth=math.inf,
        leverage=100,
        hedge=hedge,
        symbol_max_orders=64,
    )
    env.reset(seed=2)
    space, bridge = env.action_space("trader_0"), OrderBridge(env.symbols, fees)
    space.seed(2)
    for _ in range(40):
        sim, batch = env.pool["trader_0"], AsxAction.from_env_action(space.sample())
        statuses = bridge.apply(batch, sim)
        info = env.step({"trader_0": batch})[4]["trader_0"]
        assert statuses == info["status"][: len(statuses)].tolist()
        assert held(sim) == held(env.pool["trader_0"])
        assert (sim.balance, sim.margin) == approx((info["balance"], info["margin"]))


@pytest.mark.parametrize("fee", [-1, math.nan, {"X": 1}])
def test_a_bad_or_missing_fee_is_named(fee):
    with pytest.raises(ValueError, match="fee of"):
        OrderBridge(["X", "Y"], fee)


def test_orders_become_rows_and_an_empty_one_never_goes_all_in():
    sim = simulator()
    orders = [sim.create_order(SELL, "Y", 2), sim.create_order(BUY, "X", 3)]
    batch = OrderBridge(["X", "Y"]).from_orders([*orders, replace(orders[1], volume=0)])
    assert batch == batch_of((1, SELL_STOCK, 2, 0), (0, BUY_STOCK, 3, MARKET))
    with pytest.raises(ValueError, match="'Y'"):
        OrderBridge(["X"]).from_orders(orders)


def test_calls_become_a_batch_that_repeats_them():
    sim, bridge = simulator(hedge=True), OrderBridge(["X", "Y"])
    _, newer = sim.create_order(BUY, "X", 1), sim.create_order(BUY, "X", 2)

    def strategy(scratch):
        scratch.close_order(newer)
        scratch.create_order(SELL, "X", 4)

    batch = bridge.from_calls(strategy, sim)
    assert held(sim) == [(1, "X", 1), (2, "X", 2)]
    bridge.apply(batch, sim)
    assert held(sim) == [(1, "X", 1), (3, "X", -4)]


def test_closing_the_newer_of_two_hedged_orders_closes_that_one():
    def buy(sim):
        sim.create_order(BUY, "X", 5)

    sim = play(buy, buy, lambda sim: sim.close_order(sim.orders[1]))
    assert (held(sim), [order.id for order in sim.closed_orders]) == ([(1, "X", 5)], [2])


@pytest.mark.parametrize("hedge", [False, True])
def test_an_order_kept_from_an_earlier_step_can_be_closed(hedge):
    kept = []
    sim = play(
        lambda sim: kept.append(sim.create_order(SELL, "Y", 5)),
        lambda sim: sim.create_order(BUY, "X", 1),
        lambda sim: sim.close_order(kept[0]),
        hedge=hedge,
    )
    assert held(sim) == [(2, "X", 1)]


@pytest.mark.parametrize("hedge", [False, True])
def test_an_order_opened_and_closed_in_one_step_leaves_nothing(hedge):
    assert (
        play(lambda sim: sim.close_order(sim.create_order(BUY, "X", 5)), hedge=hedge).orders == []
    )


def test_a_refused_call_sends_nothing():
    sim = play(lambda sim: sim.create_order(BUY, "X", 10**6, raise_exception=False))
    assert sim.get_state()["orders"].empty
    with pytest.raises(ValueError, match="volume"):
        play(lambda sim: sim.create_order(BUY, "X", 0))
