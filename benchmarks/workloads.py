"""The work that is timed, shared by the benchmarks and by `tools/compare_with_gym_mtsim.py`."""

import time

import gymnasium
import numpy as np
import pandas as pd

import mtsim_marl
from mtsim_marl import BUY_STOCK, MARKET, SELL_STOCK, MarketData, Status

FOREX = {"data": "forex", "symbols": ["EURUSD", "GBPCAD", "USDJPY"], "window_size": 10}
_DISTINCT_STEPS = 64


def random_rows(shape, symbols, volume, seed=0):
    """Dict actions as arrays: one market order for each symbol. Each is undone a step later."""
    buys = np.random.default_rng(seed).random((_DISTINCT_STEPS // 2, *shape, symbols)) < 0.5
    for buy in (side for step in buys for side in (step, ~step)):
        yield {
            "company_count": np.full(shape, symbols),
            "company_id": np.broadcast_to(np.arange(symbols), buy.shape).copy(),
            "stock_operation": np.where(buy, BUY_STOCK, SELL_STOCK),
            "volume": np.full(buy.shape, volume, np.float32),
            "price": np.where(buy, MARKET, 0).astype(np.float32),
            "end_batch": np.zeros(shape, np.int64),
        }


class ParallelWorkload:
    """`parallel_env.step` with plain dict actions, resets included."""

    def __init__(self, n_agents=8, volume=0.01, **settings):
        settings = FOREX | settings
        rows = len(settings["symbols"])
        self.env = mtsim_marl.parallel_env(n_agents=n_agents, max_transactions=rows, **settings)
        self.actions = [
            {
                agent: {key: column[seat] for key, column in step.items()}
                for seat, agent in enumerate(self.env.possible_agents)
            }
            for step in random_rows((n_agents,), rows, volume)
        ]
        self.env.reset(seed=0)
        assert self.share_filled() >= 0.9

    def run(self, steps=960):
        """Returns the live agent-steps made."""
        env, actions, made = self.env, self.actions, 0
        for step in range(steps):
            made += len(env.agents)
            env.step(actions[step % _DISTINCT_STEPS])
            if not env.agents:
                env.reset()
        return made

    def share_filled(self):
        """Over one whole episode."""
        statuses = []
        while self.env.agents:
            infos = self.env.step(self.actions[len(statuses) % _DISTINCT_STEPS])[-1]
            statuses.append(np.mean([info["status"] == Status.FILLED for info in infos.values()]))
        self.env.reset()
        return np.mean(statuses)


class VectorWorkload:
    """The same work in `VectorMarket`, observations and resets included."""

    def __init__(self, n_markets=1024, threads=1, **settings):
        self.env = mtsim_marl.VectorMarket(
            n_markets, threads, n_agents=8, max_transactions=3, **FOREX | settings
        )
        self.actions = list(random_rows((n_markets, 8), 3, 0.01))
        self.start()

    def start(self):
        self.steps, self.live = 0, self.env.reset(seed=0)[1]["live"]
        self.run(8)
        assert (self.infos["status"] == Status.FILLED).mean() >= 0.9

    def run(self, steps=32):
        """Returns the live agent-steps made."""
        made = 0
        for _ in range(steps):
            made += np.count_nonzero(self.live)
            *_, self.infos = self.env.step(self.actions[self.steps % _DISTINCT_STEPS])
            self.steps, self.live = self.steps + 1, self.infos["live"]
        return made


class RestingWorkload(VectorWorkload):
    """The same, beside `count` limits and stops for each agent, 6% to 12% from the price.

    They are placed again in each episode, and that is timed too.
    """

    def __init__(self, count, **settings):
        self.count = count
        super().__init__(max_pending=max(count, 16), days=None, balance=1e6, **settings)

    def run(self, steps=32):
        made = 0
        for _ in range(steps):
            if self.env.runtime.markets.clocks["cycle"][0] == 0:
                made += self.place()
            made += super().run(1)
        return made

    def place(self):
        bids = self.env.runtime.present.observations.quotes["bid"][:, None]
        forever = mtsim_marl.UNTIL_CANCELLED  # not imported, since release 0.1.0 runs this file too
        random, steps = np.random.default_rng(0), range(0, self.count, 3)
        for first in steps:
            action = self.actions[first % _DISTINCT_STEPS]
            side, is_stop = np.where(action["price"] > 0, 1, -1), first % 2 == 1
            levels = bids * (1 + side * random.uniform(0.06, 0.12, side.shape) * (2 * is_stop - 1))
            terms = {"stop" if is_stop else "price": levels, "until": 0 * side + forever}
            counts = np.minimum(action["company_count"], self.count - first)
            self.env.step(action | terms | {"company_count": counts})
        assert (self.env.runtime.markets.accounts["pending_count"] == self.count).all()
        return len(steps) * np.count_nonzero(self.live)


class QuotingWorkload(VectorWorkload):
    """Every order is a limit within 0.3% of the price, and rests for up to three mini-steps."""

    def run(self, steps=32):
        for _ in range(steps):
            action = self.actions[self.steps % _DISTINCT_STEPS]
            side = BUY_STOCK + SELL_STOCK - 2 * action["stock_operation"]
            mids = self.env.runtime.markets.quotes["mid"][:, None, :3]
            limits = mids * (1 - side * np.linspace(0.0005, 0.003, 8)[:, None])
            *_, self.infos = self.env.step(action | {"price": limits, "until": 3 * abs(side)})
            self.steps += 1
        return steps * side[..., 0].size

    def start(self):
        self.steps = 0
        self.env.reset(seed=0)
        self.run(8)
        assert self.env.runtime.markets.accounts["pending_count"].mean() > 1


class LearnerWorkload(VectorWorkload):
    """Through `for_learners`, with random targets that trade in nearly every row."""

    def start(self):
        self.env = mtsim_marl.for_learners(self.env, exposure=0.1)
        shape = (_DISTINCT_STEPS, self.env.num_envs, 8, 3)
        self.actions = np.random.default_rng(0).uniform(-1, 1, shape).astype(np.float32)
        super().start()


class MtEnvWorkload:
    """What `peer.py` has gym-mtsim do."""

    def __init__(self, env=None):
        self.env = env or gymnasium.make("forex-hedge-v0")
        shape = (_DISTINCT_STEPS, *self.env.action_space.shape)
        self.actions = np.random.default_rng(0).uniform(-1, 1, shape)
        self.env.reset(seed=0)

    def run(self, steps=780):
        for step in range(steps):
            _, _, terminated, truncated, _ = self.env.step(self.actions[step % _DISTINCT_STEPS])
            if terminated or truncated:
                self.env.reset()
        return steps


def random_shares(symbols, days=120, frequency="D"):
    walks = 100 * np.exp(np.random.default_rng(0).normal(0, 0.005, (symbols, days + 1)).cumsum(1))
    index = pd.date_range("2020-01-01", periods=days, freq=frequency)
    frames = {}
    for number, walk in enumerate(walks):
        ends = {"Open": walk[:-1], "Close": walk[1:]}
        wicks = {"High": np.maximum(*ends.values()), "Low": np.minimum(*ends.values())}
        frames[f"S{number}"] = pd.DataFrame(ends | wicks, index)
    return MarketData.from_frames(frames)


def rate(run, seconds=1.0):
    """Units of work a second, where `run` returns the units that it did."""
    done, start = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - start) < seconds:
        done += run()
    return done / elapsed


def rates_in_turn(runs, rounds=21, seconds=0.2):
    """The median rate of each, timed in turn so that a busy moment hits them alike."""
    return np.median([[rate(run, seconds) for run in runs] for _ in range(rounds)], axis=0)
