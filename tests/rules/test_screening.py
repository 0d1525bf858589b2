"""Admission's shortcut changes no result."""

import copy
from dataclasses import replace

import numpy as np
import pytest
from markets import Paper, buy

from mtsim_marl import (
    BUY_STOCK,
    HOLD_STOCK,
    MARKET,
    SELL_STOCK,
    MarketData,
    Status,
    Tier,
    VectorMarket,
)
from mtsim_marl.engine.orders import FIELDS, PLAIN_FIELDS


def in_four_modes():
    data, ticks = MarketData.load("tech"), {"trade_tick_value": 0.03, "trade_tick_size": 0.01}
    changes = [
        {"trade_calc_mode": "cfd"},
        {"trade_calc_mode": "cfd_index", **ticks},
        {"trade_calc_mode": "futures", "margin_initial": 200, "margin_maintenance": 50, **ticks},
        {"trade_calc_mode": "cfd_leverage", "margin_initial": 900},
    ]
    infos = zip(data.symbols_info.values(), changes, strict=True)
    return replace(data, symbols_info={i.name: replace(i, **change) for i, change in infos})


def with_a_brokers_terms():
    data = MarketData.load("tech")
    changes = [
        {"margin_hedged": 0, "margin_rate_short": 3},
        {"margin_hedged": 5, "margin_rate_short": 0.3},
        {"margin_hedged_use_leg": True},
        {"commission_per_lot": 40},
    ]
    infos = zip(data.symbols_info.values(), changes, strict=True)
    return replace(data, symbols_info={i.name: replace(i, **change) for i, change in infos})


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"depth": 3e3},
        {"leverage": {"trader_0": 200, "trader_1": 2, "trader_2": 30}},
        {"depth": np.inf, "spread": 2.0},
        {"leverage": 0.7, "commission": [Tier(500, flat=400), Tier(percent=20)]},
        {"data": "forex", "leverage": 300, "depth": 1e6, "hedge": True},
        {"data": in_four_modes()},
        {"data": with_a_brokers_terms(), "hedge": True},
        {"commission": [Tier(500, per_lot=90), Tier(per_lot=20)]},
    ],
)
def test_a_batch_fares_the_same_when_it_has_to_take_the_full_check(settings):
    screened = VectorMarket(200, n_agents=3, max_transactions=4, days=1, **settings)
    observations, _ = screened.reset(seed=0)
    checked, random, seen = copy.deepcopy(screened), np.random.default_rng(0), set()
    for _ in range(30):
        actions = screened.action_space.sample()
        shape = actions["volume"].shape
        symbols = random.random((*shape[:2], len(screened.symbols))).argsort()[..., :4]
        operations = random.choice([HOLD_STOCK, BUY_STOCK, SELL_STOCK], shape)
        near = np.take_along_axis(observations["ask"], symbols, -1) * random.lognormal(
            0, 0.5, shape
        )
        at_market = np.where(operations == BUY_STOCK, MARKET, 0)
        actions |= {
            "company_count": np.full(shape[:2], 3),
            "company_id": symbols,
            "stock_operation": operations,
            "volume": screened._sizer.lots(symbols, random.lognormal(9, 2, shape)),
            "price": np.where(random.random(shape) < 0.3, near, at_market),
        }
        actions.pop("target", None)
        observations, rewards, *_, infos = screened.step(actions)

        # A last row that makes no sense sends the whole batch through the full check.
        actions["company_count"] += 1
        actions["stock_operation"][..., 3] = -1
        _, expected_rewards, *_, expected = checked.step(actions)
        assert np.array_equal(infos["status"][..., :3], expected["status"][..., :3])
        assert np.array_equal(rewards, expected_rewards)
        seen |= set(infos["status"].flat)
    assert {Status.FILLED, Status.NO_FUNDS, Status.LIMIT_NOT_MET} <= seen


@pytest.mark.parametrize("key", list(FIELDS.values())[PLAIN_FIELDS:])
def test_an_order_that_sets_any_further_field_takes_the_full_check(key):
    paper = Paper(n_agents=2)
    paper.step(buy(1), replace(buy(1), **{key: 1}))
    assert paper.env.runtime.markets.seats["is_plain"][0].tolist() == [True, False]
