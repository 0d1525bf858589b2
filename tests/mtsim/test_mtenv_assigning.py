"""Settings that are assigned or edited after an `MtEnv` is built."""

import copy
import pickle
from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest
from gymnasium.spaces import Box
from small_env import CLOSES, DAYS, NO, YES, fill, play_randomly, small_env, small_simulator, trade

from mtsim_marl import FOREX_DATA_PATH, InputError, MtEnv, MtSimulator

HOLD = [NO, YES, 0]


def closes_shown(env):
    return env.reset()[0]["features"][:, 0].tolist()


def test_a_test_set_is_not_the_training_set():
    simulator = MtSimulator(symbols_filename=FOREX_DATA_PATH)
    times = list(simulator.symbols_data["EURUSD"].index)
    env = MtEnv(simulator, ["EURUSD"], 5, time_points=times[:30])
    env.time_points = times[40:70]
    env.reset()
    assert env.simulator.current_time.date() == date(2021, 7, 6)
    fresh = MtEnv(simulator, ["EURUSD"], 5, time_points=times[40:70])
    np.testing.assert_equal(play_randomly(env), play_randomly(fresh))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *[("time_points", v) for v in (DAYS[3:], pd.DatetimeIndex(DAYS), np.array(DAYS[1:]), None)],
        *[("window_size", 1), ("window_size", 3), ("symbol_max_orders", 3)],
        *[("trading_symbols", ["Y"]), ("trading_symbols", ["Y", "X"])],
        *[("hold_threshold", 0.9), ("close_threshold", 0.1), ("fee", 2.0)],
        ("original_simulator", small_simulator(closes=CLOSES[::-1])),
    ],
)
def test_assigning_an_argument_is_like_giving_it(name, value):
    simulator = fill(small_simulator(), "Y", [5.0, 6, 7, 8, 9, 8, 7])
    usual = {"trading_symbols": ["X"], "window_size": 2, "time_points": DAYS[:5]}
    usual["original_simulator"] = simulator
    env, fresh = MtEnv(**usual), MtEnv(**usual | {name: value})
    play_randomly(env)
    setattr(env, name, value)
    env.reset()
    assert (env.action_space, env.observation_space) == (
        fresh.action_space,
        fresh.observation_space,
    )
    np.testing.assert_equal(play_randomly(env), play_randomly(fresh))


@pytest.mark.parametrize(
    ("name", "value"), [("hold_threshold", 50), ("close_threshold", float("nan")), ("fee", -1)]
)
def test_a_bad_number_that_is_assigned_is_named_at_the_next_reset(name, value):
    env = small_env()
    play_randomly(env)
    setattr(env, name, value)
    with pytest.raises(InputError, match=name):
        env.reset()


def test_lists_may_be_edited_in_place():
    env = small_env(fill(small_simulator(), "Y", [5.0] * 7), trading_symbols=["X"])
    del env.time_points[:3]
    env.trading_symbols.append("Y")
    assert env.reset()[0]["features"].tolist() == [[105, 104, 5, 4], [120, 119, 5, 4]]


def test_default_time_points_follow_the_bars():
    env, earlier = small_env(), small_simulator()
    earlier.symbols_data["X"].index -= timedelta(days=100)
    env.original_simulator = earlier
    assert (closes_shown(env), env.time_points[0]) == ([90, 100], DAYS[0] - timedelta(days=100))


def set_a_cell(frames):
    frames["X"].iloc[1, 0] = 7.0


def set_a_column(frames):
    frames["X"]["Close"] = [90.0, 7, *CLOSES[2:]]


def replace_the_frame(frames):
    frames["X"] = frames["X"].replace(100.0, 7.0)


def replace_in_place(frames):
    frames["X"].replace(100.0, 7.0, inplace=True)


@pytest.mark.parametrize("edit", [set_a_cell, set_a_column, replace_the_frame, replace_in_place])
@pytest.mark.parametrize(
    "clone", [copy.copy, copy.deepcopy, lambda e: pickle.loads(pickle.dumps(e))]
)
def test_edited_bars_count_from_the_next_reset(edit, clone):
    env = small_env()
    assert closes_shown(env) == [90, 100]
    env = clone(env)
    edit(env.original_simulator.symbols_data)
    assert closes_shown(env) == [90, 7]
    assert env.step([NO, NO, 1])[1] == 103


def test_features_are_made_only_once_while_nothing_changes():
    made = []

    class Mine(MtEnv):
        def _process_data(self):
            frame = self.original_simulator.symbols_data["X"]
            frame["Signal"] = len(made)
            made.append(frame[["Signal"]])
            return made[-1]

    env = small_env(kind=Mine)
    env.time_points = list(DAYS)
    assert (closes_shown(env), closes_shown(env), len(made)) == ([0, 0], [0, 0], 1)


def test_assigned_features_stay_and_the_space_follows():
    env = small_env()
    env.signal_features = np.arange(7.0)[:, None]
    env.original_simulator.symbols_data["X"]["Close"] = 1.0
    assert (closes_shown(env), env.observation_space["features"].shape) == ([0, 1], (2, 1))


def test_a_users_own_space_stays():
    env = small_env()
    env.window_size = 3
    own = env.observation_space["features"] = Box(0, 200, (3, 2))
    env.reset()
    assert env.observation_space["features"] is own


def test_features_assigned_for_other_time_points_are_refused():
    env = small_env(time_points=DAYS[:3])
    env.signal_features = env.signal_features / 10
    env.time_points = DAYS[3:6]
    with pytest.raises(InputError, match="signal_features was assigned for other time_points"):
        env.reset()
    env.prices = env._get_prices()
    env.signal_features = env._process_data() / 10
    assert closes_shown(env) == [10.5, 12]


def test_an_episode_goes_on_only_if_the_new_time_points_fit_it():
    env = small_env(time_points=DAYS[:4])
    trade(env, 1)
    env.time_points = DAYS
    assert env.step(HOLD)[1:4] == (-5, False, False)
    env.time_points = DAYS[1:]
    with pytest.raises(InputError, match="reset"):
        env.step(HOLD)


def test_the_first_and_last_tick_may_be_chosen():
    env = small_env()
    env._start_tick, env._end_tick = 3, 5
    assert closes_shown(env) == [110, 105]
    assert [env.step(HOLD)[3] for _ in range(2)] == [False, True]
    env.time_points = DAYS[:5]
    with pytest.raises(InputError, match="_end_tick"):
        env.reset()


def test_the_starting_money_may_be_assigned():
    env = small_env()
    env.original_simulator.balance = env.original_simulator.equity = 50
    assert env.reset()[1]["equity"] == 50


@pytest.mark.parametrize(
    ("name", "value"),
    [("time_points", DAYS[::-1]), ("time_points", 3), ("window_size", 0), ("trading_symbols", "X")],
)
def test_a_bad_value_is_refused_and_changes_nothing(name, value):
    env = small_env()
    with pytest.raises(InputError, match=name):
        setattr(env, name, value)
    assert closes_shown(env) == [90, 100]
