"""Agents that act on arrays, and the built-in ones asked one turn at a time."""

import contextlib
import copy
import json
import pickle
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from command_line import call
from markets import Paper

from mtsim_marl import (
    Agent,
    ArrayAgent,
    InputError,
    Match,
    SingleAgent,
    Tournament,
    VectorMarket,
    for_learners,
    parallel_env,
)
from mtsim_marl.agents import BUILT_IN, Momentum

EXAMPLE = f"{Path(__file__).parents[2] / 'examples' / 'array_agent.py'}:FadeTheFlow"
TWO = {"X": [100] * 6, "Y": [50] * 6}


class Does(ArrayAgent):
    def __init__(self, *acts):
        self.acts = list(acts)

    def act(self, turns):
        return self.acts.pop(0)(turns) if self.acts else turns.batch()


def results_of(*acts, **settings):
    """What became of the last of these batches, from an opponent."""
    paper = Paper(TWO, opponents=[Does(*acts)], spread=2, **settings)
    for _ in acts:
        paper.step()
    return [str(result) for result in paper.env.turn("Does").results]


def test_orders_go_call_by_call_and_symbol_by_symbol_and_0_adds_none():
    def act(turns):
        return turns.batch().sell([[0, 4]], limit=60).trade([[2, -3]]).buy(1, symbols="Y")

    assert results_of(act) == [
        "sell 4 Y: limit 60 missed the bid of 49",
        "buy 2 X: filled 2 at 101",
        "sell 3 Y: filled 3 at 49",
        "buy 1 Y: filled 1 at 51",
    ]


def test_hedging_closing_and_transfers():
    def hedge(turns):
        return turns.batch().trade([[2, 1]]).trade([[-3, 0]], hedge=True)

    def close(turns):
        return turns.batch().close("X").withdraw(5).top_up(turns.bank)

    assert results_of(hedge, close, hedge=True, bank_balance=7) == [
        "sell all X: filled 2 at 99",
        "buy 3 X: filled 3 at 101",
        "withdraw 5: done",
        "top up 7: done",
    ]


def test_a_bad_number_gets_its_status():
    assert results_of(lambda turns: turns.batch().trade([[np.nan, 1]], [[1, -1]])) == [
        "buy nan X: the volume or a price is not a number",
        "buy 1 Y: a price is negative",
    ]


def test_only_the_last_batch_is_sent():
    def act(turns):
        first = turns.batch().trade(1).end_day()
        last = turns.batch().trade([[0, -1]])
        first.buy(5)
        return last

    assert results_of(act) == ["sell 1 Y: filled 1 at 49"]


def test_orders_that_do_not_fit_are_left_out_only_if_asked():
    assert len(results_of(lambda t: t.batch().trade(1, if_room=True), max_transactions=1)) == 1


@pytest.mark.parametrize(
    ("act", "cause"),
    [
        (lambda turns: turns.batch().trade(1), "more orders than max_transactions, 1"),
        (lambda turns: turns.batch().trade([[1, 2, 3]]), r"fit \[market, symbol\], \(1, 2\)"),
        (lambda turns: turns.batch().trade(np.ones((4, 2))), r"fit \[market, symbol\]"),
        (lambda turns: turns.batch().buy("X", 1), "volume must be a number"),
        (
            lambda turns: turns.batch().buy(np.ones(1), symbols="X"),
            r"x\[:, None\] for one by market",
        ),
        (lambda turns: turns.batch().buy(1, symbols=[True, False]), "whole company_ids"),
        (lambda turns: turns.batch().trade(1, symbols="Z"), "Unknown symbol 'Z'"),
        (lambda turns: turns.batch().sell([[1, -1]]), "no negative volume"),
        (lambda turns: None, r"action of Does is malformed.*turns.batch\(\)"),
        (lambda turns: (turns.batch(), turns.batch())[0], "the last turns.batch"),
        (lambda turns: 1 / 0, "Does failed in act: ZeroDivisionError"),
    ],
)
def test_a_mistake_is_named(act, cause):
    with pytest.raises(InputError, match=cause):
        results_of(act, max_transactions=1)


def test_turns_show_what_a_turn_does():
    seen = []
    spy = Does(*[lambda turns: seen.append(turns) or turns.batch().trade(3)] * 2)
    env = parallel_env(n_agents=1, opponents=[spy], hedge=True)
    env.reset(seed=0)
    env.step({})
    turn = env.turn("Does")
    env.step({})
    turns = seen[1]
    turns.bid[:] = turns.closes[:] = turns.position[:] = 0  # they are copies
    for name in ("bid", "ask", "mid", "quote_size", "tradable", "flow", "position"):
        assert getattr(turns, name).tolist() == [[*map(getattr(turn, name), turn.symbols)]]
    for name in ("equity", "margin", "funds", "bank", "buying_power", "day", "steps_left"):
        assert getattr(turns, name).tolist() == [[getattr(turn, name)]]
    assert turns.closes[0, :, 2].tolist() == turn.closes("IBM").tolist()
    assert turns.opens[0, :, 2].tolist() == turn.opens("IBM").tolist()
    assert turns.lots(-999).tolist() == [[turn.lots(symbol, -999) for symbol in turn.symbols]]
    assert turns.time.item() == turn.time.timestamp()


class Moody(ArrayAgent):
    """Counts its turns, and ends its day at random, so that not all markets are asked."""

    def act(self, turns):
        count = turns.memory("count", 1)
        count += 1
        lots = (count % 3 - 1) * np.ceil(3 * turns.random(len(turns.symbols)))
        return turns.batch().trade(lots).end_day(turns.random() < 0.1)


def hold(markets):
    return {key: 0 * part for key, part in markets.action_space.sample().items()}


def test_a_market_is_played_alike_whichever_others_are_asked_or_wait():
    settings = {"n_agents": 1, "opponents": [Moody()], "days": 2}
    markets = SingleAgent(VectorMarket(4, **settings))
    markets.reset(seed=0)
    for _ in range(7):
        markets.step(hold(markets))
    markets.reset(options={"reset_mask": np.arange(4) == 1})
    flows, seeds = [], []
    for _ in range(110):
        flows.append(markets.step(hold(markets))[0]["flow"][1].tolist())
        seeds.append(markets.episode_seeds[1])

    env, expected = parallel_env(**settings), []
    for seed in list(dict.fromkeys(seeds))[:2]:
        first = env.reset(seed=seed)[0]["trader_0"]["flow"].tolist()
        expected += [first] * bool(expected)
        while env.agents:
            expected.append(env.step({})[0]["trader_0"]["flow"].tolist())
    assert flows[: len(expected)] == expected
    assert 20 < np.count_nonzero(np.any(expected, axis=1)) < 70


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_its_memory_is_copied_with_the_market(clone):
    markets = VectorMarket(3, n_agents=1, opponents=[Moody(), "predator", "twap-seller"])
    markets.reset(seed=0)
    for _ in range(5):
        markets.step(hold(markets))
    twin, actions = clone(markets), hold(markets)
    for _ in range(30):
        assert np.array_equal(markets.step(actions)[0]["flow"], twin.step(actions)[0]["flow"])


def test_the_example_plays_alike_in_run_and_in_a_tournament(tmp_path):
    agents, settings = [EXAMPLE, "twap-seller"], {"start": "2010-06-01", "end": "2010-06-02"}
    outcome = Tournament(agents, 1, seed=0, **settings).run(tmp_path / "out", workers=1)
    row = outcome.results.filter(name="FadeTheFlow").to_dicts()[0]
    assert row["rows_filled"] > 5 and not row["forfeit"]
    dates = [f"--{name}={date}" for name, date in settings.items()]
    shown = json.loads(call("run", *agents, *dates, f"--seed={row['seed']}", "--json").out)
    assert {a["name"]: a["total_return"] for a in shown["agents"]}["FadeTheFlow"] == pytest.approx(
        row["return"]
    )


class Wrapped(Agent):
    def __init__(self, agent):
        self.reset, self.agent = agent.reset, agent

    def act(self, turn):
        return self.agent.act(turn)


@pytest.mark.parametrize("settings", [{}, {"data": "mixed", "hedge": True, "max_transactions": 3}])
def test_built_in_agents_trade_alike_when_given_one_turn_at_a_time(settings):
    def deals(wrap):
        match = Match({name: wrap(made()) for name, made in BUILT_IN.items()}, 3, **settings)
        match.play()
        return match.pool.deals()

    assert deals(Wrapped).equals(deals(lambda agent: agent))


def test_a_subclass_stays_on_arrays_unless_it_takes_single_turns():
    class Contrary(Momentum):
        direction = -1

    class Mornings(Momentum):
        def act(self, turn):
            return super().act(turn) if turn.step_of_day < 12 else turn.batch()

    assert not VectorMarket(2, opponents=[Contrary()]).runtime.pools  # no log is needed
    match = Match([Mornings(), Contrary()])
    match.play()
    hours = (
        match.pool.deals()
        .filter(cause="batch")
        .group_by("agent")
        .agg(pl.col("time").dt.hour().max())
    )
    latest = dict(hours.rows())
    assert latest["Mornings"] < latest["Contrary"]


def test_values_by_market_reach_their_own_market_only():
    by_market = np.array([1.0, 0, 0, 0])
    agent = Does(lambda turns: turns.batch().withdraw(by_market).end_day(by_market))
    markets = VectorMarket(4, n_agents=1, opponents=[agent])
    markets.reset(seed=0)
    markets.step(hold(markets))
    assert markets.runtime.markets.accounts["bank"][:, 1].tolist() == [1, 0, 0, 0]
    assert markets.runtime.markets.seats["is_asked"][:, 1].tolist() == [False, True, True, True]


def test_an_array_agent_can_wrap_a_built_in_one():
    class Borrows(ArrayAgent):
        def act(self, turns):
            return Momentum().act(turns)

    borrowed, own = (Match([agent]).play()[0].net_worth for agent in (Borrows(), Momentum()))
    assert borrowed == own != 10_000


@pytest.mark.parametrize("text", ["momentum(size=NaN)", "predator(patience=0)"])
def test_a_senseless_argument_of_a_built_in_agent_is_an_error(text):
    with pytest.raises(InputError, match=r"NaN|patience"):
        Match([Momentum(size=np.nan) if "NaN" in text else text]).play()


def test_an_episode_is_not_played_twice_after_an_agent_fails_in_reset():
    class Touchy(Does):
        resets = 0

        def reset(self, markets, seeds):
            self.resets += 1
            assert self.resets != 2

    def seeds(agent):
        markets, seen = VectorMarket(1, n_agents=1, opponents=[agent], max_cycles=1), []
        markets.reset(seed=0)
        for _ in range(4):
            with contextlib.suppress(InputError):
                markets.step(hold(markets))
            seen.append(markets.episode_seeds.item())
        return seen

    assert seeds(Touchy()) == seeds(Does())


def test_wrapping_markets_in_single_agent_leaves_them_as_they_were():
    markets = VectorMarket(2, n_agents=1, max_cycles=1)
    SingleAgent(markets).reset(seed=0)
    assert markets.step(hold(markets))[-1]["_final_obs"].all()


def test_markets_that_are_unpickled_into_read_only_memory_go_on():
    env = for_learners(VectorMarket(2, n_agents=1, opponents=[Moody()], max_cycles=2))
    env.reset(seed=0)
    env.step(actions := np.full((2, 1, 4), 0.1))
    buffers = []
    pickled = pickle.dumps(env, 5, buffer_callback=buffers.append)
    frozen = [bytes(buffer.raw()) for buffer in buffers]
    twin = pickle.loads(pickled, buffers=frozen)
    before = [bytearray(buffer) for buffer in frozen]
    for _ in range(4):
        assert np.array_equal(twin.step(actions)[0], env.step(actions)[0])
    assert before == frozen
