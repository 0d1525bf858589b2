"""Learners in a VectorMarket skip the raw action and observation, and nothing shows it."""

import copy
import pickle

import numpy as np
import pytest

from mtsim_marl import InputError, VectorMarket, for_learners, parallel_env


def assert_same(ours, theirs):
    if isinstance(ours, dict):
        assert ours.keys() == theirs.keys()
        ours, theirs = ours.values(), theirs.values()
    elif not isinstance(ours, tuple):
        return np.testing.assert_array_equal(ours, theirs, strict=True)
    for pair in zip(ours, theirs, strict=True):
        assert_same(*pair)
    return None


@pytest.mark.parametrize(
    "settings",
    [
        {"data": "mixed", "leverage": 100, "bust_below": 0.9, "restart_on_bust": True},
        {"accounts": {"trader_0": "desk", "trader_1": "own", "trader_2": "desk"}},
        {"opponents": ["momentum"], "allow_short": False, "steps_per_day": 3},
    ],
)
def test_the_direct_path_gives_what_the_raw_one_does(settings):
    direct = for_learners(VectorMarket(40, 3, n_agents=3, days=2, **settings))
    direct.reset(seed=0)
    raw, random, restarts = copy.deepcopy(direct), np.random.default_rng(0), 0
    raw._is_direct = False
    for step in range(60):
        actions = random.uniform(-1, 1, direct.action_space.shape)
        ours = direct.step(actions)
        assert_same(ours, raw.step(actions))
        restarts += "final_obs" in ours[-1]
        if step == 30:
            direct = pickle.loads(pickle.dumps(direct))
    assert restarts > 0
    assert direct.runtime.report.observations.positions.size == 0


def test_a_refused_reset_changes_nothing():
    env = for_learners(VectorMarket(4, n_agents=2))
    env.reset(seed=0)
    untouched, actions = copy.deepcopy(env), np.full(env.action_space.shape, 0.2)
    with pytest.raises(InputError, match="seed"):
        env.reset(seed=-1)
    assert_same(env.step(actions), untouched.step(actions))


def test_a_wrapper_refuses_to_go_on_after_its_market_has_moved_without_it():
    env = for_learners(market := VectorMarket(4, n_agents=2))
    env.reset(seed=0)
    market.reset(seed=1)
    with pytest.raises(InputError, match="outside this wrapper"):
        env.step(env.action_space.sample())


def test_a_wrapped_parallel_env_has_its_markets_checks_and_limit():
    env = for_learners(parallel_env(n_agents=1, opponents=["hold"]))
    env.max_cycles = 1
    env.reset(seed=0)
    for actions, cause in (([0], "dict by agent"), ({"hold": np.zeros(4)}, "opponent")):
        with pytest.raises(InputError, match=cause):
            env.step(actions)
    assert env.step({})[3] == {"trader_0": True}
