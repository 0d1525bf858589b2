import copy

import pandas as pd
import pytest

import mtsim_marl
from mtsim_marl import BUY_STOCK, MARKET, AsxAction, AsxTransaction, MarketData


def buy(volume):
    batch = AsxAction()
    batch.add_transaction(AsxTransaction(3, BUY_STOCK, volume, MARKET))
    return batch


def test_agents_in_turn_may_refill_one_dict():
    env = mtsim_marl.env(n_agents=2)
    env.reset(seed=0)
    action = env.action_space("trader_0").sample()
    for volume in (1, 7):
        env.step(buy(volume).copy_to_env_action(action))
    assert [info["filled"][0] for info in env.infos.values()] == [1, 7]


def test_max_cycles_can_be_assigned_on_the_aec_form():
    env = mtsim_marl.env(n_agents=1)
    env.max_cycles = 1
    env.reset(seed=0)
    env.step(AsxAction())
    assert env.truncations == {"trader_0": True}


def test_a_turn_that_is_copied_with_its_market_ends_when_the_copy_steps():
    env = mtsim_marl.parallel_env(n_agents=1)
    env.reset(seed=0)
    twin, turn = copy.deepcopy((env, env.turn("trader_0")))
    twin.step({})
    with pytest.raises(mtsim_marl.InputError, match="This turn is over"):
        turn.simulator()


def test_a_pool_in_hand_keeps_nothing_of_the_last_episode():
    env = mtsim_marl.parallel_env(n_agents=1, max_cycles=1, bank_balance=10)
    env.reset(seed=0)
    pool = env.pool
    env.step({"trader_0": buy(5)})
    assert len(pool["trader_0"].closed_orders) == 1
    env.reset(seed=0)
    assert pool["trader_0"].closed_orders == []
    env.step({"trader_0": env.turn("trader_0").batch().top_up(10)})
    assert pool.deals().select("kind", "volume", "price").rows() == [("top_up", 0, 0)]


def test_daily_features_on_hourly_bars_show_only_finished_days():
    data = MarketData.load("eurusd-h1")
    days = pd.date_range("2017-01-01", "2017-12-31", tz="UTC")
    features = pd.DataFrame({"day": days.day_of_year}, days)
    env = mtsim_marl.parallel_env(
        data=data, features=features, start="2017-03-07", end="2017-03-08"
    )
    observations, infos = env.reset(seed=0)
    while len(env.agents):
        today = pd.Timestamp(infos["trader_0"]["time"], unit="s").day_of_year
        assert observations["trader_0"]["features"][-1, 0] == today - 1
        observations, *_, infos = env.step({})
