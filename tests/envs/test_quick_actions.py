"""Compiled code reads dicts of arrays. It must agree with the slow reader, or leave them to it."""

from collections import OrderedDict

import numpy as np
import pytest

from mtsim_marl import parallel_env
from mtsim_marl.agents.actions import read_actions


def sampled(**settings):
    env = parallel_env(n_agents=2, max_transactions=3, **settings)
    env.reset(seed=0)
    return env, {agent: dict(env.action_space(agent).sample()) for agent in env.agents}


def assert_read_alike(env, actions):
    quick, slow = env._reader.read(actions.values()), read_actions(actions, env.runtime)
    fields = len(quick.columns)
    assert np.array_equal(quick.columns, slow.columns[:fields])
    assert not slow.columns[fields:].any()
    assert np.array_equal(quick[:2], slow[:2])


@pytest.mark.parametrize("settings", [{}, {"hedge": True}, {"order_fields": True}])
def test_samples_are_read_quickly(settings):
    assert_read_alike(*sampled(**settings))


@pytest.mark.parametrize(
    "volumes",
    [
        np.arange(6.0)[::2],
        np.arange(3, dtype=np.float32)[::-1],
        np.broadcast_to(np.int64(7), 3),
        np.ndarray(3, np.float64, b"x" + np.arange(3.0).tobytes(), 1),
    ],
    ids=["with gaps", "backwards", "read-only", "unaligned"],
)
def test_any_layout_is_read(volumes):
    env, actions = sampled()
    actions["trader_1"]["volume"] = volumes
    assert_read_alike(env, actions)


def test_a_key_that_is_left_out_is_0_again():
    env, actions = sampled(hedge=True)
    actions["trader_0"]["target"][:] = 1
    assert_read_alike(env, actions)
    del actions["trader_0"]["target"]
    assert_read_alike(env, actions)


@pytest.mark.parametrize(
    "change",
    [
        {"volume": np.ones(3, np.dtype(float).newbyteorder())},
        {"volume": np.ones(3, np.int32)},
        {"volume": np.ones(3, object)},
        {"volume": np.ones(2)},
        {"volume": np.ones((3, 1))},
        {"volume": np.array(1.0)},
        {"volume": np.ma.ones(3)},
        {"volume": [1, 1, 1]},
        {"volume": None},
        {"company_count": 4},
        {"company_count": 2**70},
        {"company_count": 1.5},
        {"end_batch": -1},
        {"colour": np.ones(3)},
        {"stop": np.ones(3)},
    ],
)
def test_anything_else_is_left_to_the_slow_reader(change):
    env, actions = sampled()
    assert env._reader.read([actions["trader_0"], actions["trader_1"] | change]) is None
    for other in (None, 3, OrderedDict(actions["trader_1"]), {}):
        assert env._reader.read([actions["trader_0"], other]) is None
