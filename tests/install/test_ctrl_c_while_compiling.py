"""Some rules are compiled in the middle of a step. Each test needs a process without them."""

import subprocess
import sys

import pytest

OPENING = """
import signal
from unittest import mock

import numpy as np
import pytest

from mtsim_marl import Agent, InputError, Match, VectorMarket, compiling, parallel_env

signal.signal(signal.SIGINT, signal.default_int_handler)

def interrupt(play):
    load = compiling._Cache.load_overload
    def press(cache, *arguments):
        if cache._py_func.__name__ == RULE:
            signal.raise_signal(signal.SIGINT)
        return load(cache, *arguments)
    with mock.patch.object(compiling._Cache, "load_overload", press):
        with pytest.raises(KeyboardInterrupt):
            play()

def check_refused(play):
    with pytest.raises(InputError, match="Ctrl-C .* half played. Reset every market"):
        play()

class Buyer(Agent):
    def act(self, turn):
        return turn.batch().buy("MSFT", 1).buy("AAPL", 1, sl=1.0).cancel("IBM")
"""

ONE_MARKET = """
def play(env):
    return env.step({name: Buyer().act(env.turn(name)) for name in env.agents})

env, fresh = parallel_env(data="tech", n_agents=2), parallel_env(data="tech", n_agents=2)
env.reset(seed=0)
interrupt(lambda: play(env))
check_refused(lambda: play(env))
np.testing.assert_equal(env.reset(seed=0), fresh.reset(seed=0))
for _ in range(3):
    np.testing.assert_equal(play(env), play(fresh))
"""

MANY_MARKETS = """
def make():
    return VectorMarket(40, data="tech", n_agents=1, opponents=["breakout"])

def play(markets):
    markets.action_space.seed(0)
    return [markets.step(markets.action_space.sample()) for _ in range(40)]

markets, fresh = make(), make()
markets.reset(seed=0)
interrupt(lambda: play(markets))
markets.reset(options={"reset_mask": np.arange(40) > 0})
check_refused(lambda: play(markets))
np.testing.assert_equal(markets.reset(seed=0), fresh.reset(seed=0))
np.testing.assert_equal(play(markets), play(fresh))
"""

MATCH = """
match = Match([Buyer(), Buyer()], days=1)
interrupt(match.play)
check_refused(match.play)
"""

RECORDED_MATCH = """
match = Match([Buyer(), Buyer()], days=1, record=True)
interrupt(match.play)
assert match.play() == Match([Buyer(), Buyer()], days=1).play()
"""


def run(rule, program):
    command = [sys.executable, "-c", f"RULE = {rule!r}{OPENING}{program}"]
    ran = subprocess.run(command, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr


@pytest.mark.parametrize("rule", ["manage", "_fill_with_terms", "tidy"])
def test_a_half_played_step_cannot_go_on_and_a_reset_leaves_nothing_of_it(rule):
    run(rule, ONE_MARKET)


def test_a_reset_of_some_markets_is_not_enough():
    run("tidy", MANY_MARKETS)


def test_a_half_played_match_cannot_go_on():
    run("_fill_with_terms", MATCH)


def test_a_recorded_match_finishes_its_step_and_can_go_on():
    run("_fill_with_terms", RECORDED_MATCH)
