"""An assignment to an order holds, or is refused."""

import copy
import pickle
from dataclasses import asdict, replace
from datetime import UTC, datetime, timedelta

import pytest

import mtsim_marl
from mtsim_marl import FOREX_DATA_PATH, InputError, MtEnv, MtSimulator, OrderType

TERMS = {"volume": 0.5, "entry_price": 2.0, "fee": 0.1, "type": OrderType.Sell, "symbol": "USDJPY"}
TERMS |= {"id": 7, "margin": 0.0, "swap": 1.0, "closed": True, "closed_by": "me", "levels": ()}


@pytest.fixture
def sim():
    sim = MtSimulator(hedge=False, symbols_filename=FOREX_DATA_PATH)
    sim.current_time = datetime(2021, 8, 30, tzinfo=UTC)
    return sim


@pytest.fixture
def env():
    """Its account has closed one order, and holds another."""
    env = mtsim_marl.parallel_env(n_agents=1, symbols=["AAPL"])
    env.reset(seed=0)
    for side, volume in (("buy", 2), ("sell", 3)):
        env.step({"trader_0": getattr(env.turn("trader_0").batch(), side)("AAPL", volume)})
    return env


@pytest.mark.parametrize("raise_exception", [True, False])
def test_an_open_orders_terms_cannot_be_assigned(sim, raise_exception):
    order = sim.create_order(OrderType.Buy, "EURUSD", 1, 0, raise_exception)
    before = repr(order)
    for name, value in TERMS.items():
        setattr(order, name, getattr(order, name))
        for own in (order, copy.deepcopy(sim).symbol_orders("EURUSD")[0]):
            with pytest.raises(InputError, match=f"order's {name} would change nothing"):
                setattr(own, name, value)
    assert repr(sim.orders[0]) == before
    assert before.startswith("Order(id=1, ")


def test_nor_in_an_environment_or_a_copy_from_a_market(sim, env):
    single = MtEnv(sim, ["EURUSD"], 2)
    single.reset()
    single.step([-9, -9, 1])
    for order in (
        *single.simulator.symbol_orders("EURUSD"),
        *env.pool["trader_0"].symbol_orders("AAPL"),
    ):
        with pytest.raises(InputError, match="volume"):
            order.volume = 0.5


def test_a_program_keeps_its_own_attributes_and_may_edit_what_has_closed(sim):
    order = sim.create_order(OrderType.Buy, "EURUSD", 1)
    order.note = "mine"
    sim.create_order(OrderType.Buy, "EURUSD", 1)
    sim.tick(timedelta(days=1))
    assert (vars(order)["volume"], asdict(order)["swap"], order.note) == (2, 0, "mine")
    sim.close_order(order)
    order.fee, order.profit = 1.0, 5.0
    assert sim.get_state()["orders"][["Fee", "Profit"]].to_numpy().tolist() == [[1, 5]]


def test_copies_cannot_change_each_others_closed_orders(env):
    for market in (env, copy.deepcopy(env), pickle.loads(pickle.dumps(env))):
        (order,) = market.turn("trader_0").simulator().closed_orders
        for name in ("profit", "note"):
            with pytest.raises(InputError, match="share this closed order"):
                setattr(order, name, 999)
        assert market.pool["trader_0"].scratch_copy().closed_orders[0] is order
        assert order.profit != 999


@pytest.mark.parametrize("duplicate", [copy.copy, replace])
def test_a_copy_of_an_order_can_be_edited(env, duplicate):
    account = env.pool["trader_0"]
    for order, volume in zip(account.closed_orders + account.orders, (2, 1), strict=True):
        twin = duplicate(order)
        twin.volume = 9
        assert (order.volume, twin.volume, twin.id) == (volume, 9, order.id)
