"""The three games, their known answers, and where a game can be played."""

import json
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from command_line import call
from pettingzoo import test as checks
from pytest import approx

import mtsim_marl
from mtsim_marl import GAMES, Game, InputError, Match, Role, VectorMarket, for_learners, payoffs
from mtsim_marl.agents import Schedule, schedules

STORED = Path(__file__).parents[1] / "fixtures" / "results_of_the_games.json"
DECAY = 0.5**0.5
IMPACT = 0.02  # of selling a whole holding at once, as a share of the price


def rewards(agents, game, seed=0, **settings):
    found = {one.name: one.reward for one in Match(agents, seed, game=game, **settings).play()}
    return [found[name] / 1e6 for name in sorted(found)]


def play_baselines():
    return {
        str(game): rewards([*game.baselines, *game.baselines][: game.players], name)
        for name, game in GAMES.items()
    }


def test_a_games_version_changes_when_its_results_do():
    """If the change is meant, raise its version, and run this file as a script."""
    stored = json.loads(STORED.read_text("utf-8"))
    assert play_baselines() == {label: approx(own, rel=1e-9) for label, own in stored.items()}


@pytest.mark.parametrize(
    ("agent", "cost"), [("equilibrium", 0.4032), ("equal-slices", 0.4231), ("cartel", 0.3931)]
)
def test_two_sellers_pay_what_the_theory_says(agent, cost):
    assert rewards([agent] * 2, "liquidation") == approx([-cost * IMPACT] * 2, rel=2e-4)


@pytest.mark.parametrize("sellers", [1, 2, 5])
def test_no_schedule_does_better_against_the_equilibrium(sellers):
    shares = schedules.equilibrium(10, DECAY, sellers)
    others = (sellers - 1) * shares
    assert schedules.best_response(others, DECAY) == approx(shares)
    for change in np.random.default_rng(0).normal(0, 0.02, (20, 10)):
        changed = shares + change - change.mean()
        assert schedules.cost(changed, others, DECAY) > schedules.cost(shares, others, DECAY)


def test_the_best_response_pays_in_the_market_what_it_does_on_paper():
    equal = np.full(10, 0.1)
    best = schedules.best_response(equal, DECAY)
    paid, _ = rewards({"a": Schedule(best), "b": "equal-slices"}, "liquidation")
    assert paid == approx(-IMPACT * schedules.cost(best, equal, DECAY), rel=1e-4)


def test_a_lone_maker_takes_the_spread_and_a_rival_undercuts_it():
    agents = ["quoter", "quoter(distance=0.5)", "hold"]
    alone = payoffs(agents, "market-making", players=1, episodes=50)
    assert alone.equilibrium == {"quoter": 1, "quoter(distance=0.5)": 0, "hold": 0}
    rivals = payoffs(agents[:2], "market-making", players=2, episodes=50)
    assert rivals.equilibrium["quoter(distance=0.5)"] == 1
    assert 0 < rivals.value < alone.value / 3


@pytest.mark.parametrize("shape", ["even", "early", "late", "bursts"])
def test_the_house_seller_sells_a_drawn_amount_within_the_episode(shape):
    game = replace(GAMES["predation"], house={"seller": f"forced-seller(shape={shape})"})
    values, starts = set(), set()
    for seed in range(4):
        match = Match(["hold"], seed, game=game)
        assert [result.name for result in match.play()] == ["hold"]
        sales = match.pool.deals().filter(cause="batch")
        assert (sales["volume"] < 0).all()
        values.add(sales["value"].sum())
        starts.add(sales["time"].min().time())
    assert 0.9e6 < min(values) < max(values) < 3.1e6
    assert len(starts) > 1


def test_the_predator_earns_alone():
    found = payoffs(GAMES["predation"].baselines, "predation", players=1, episodes=100)
    assert found.table["payoff_low"][1] > found.table["payoff"][0] == 0


@pytest.mark.filterwarnings("ignore::UserWarning:pettingzoo")
@pytest.mark.parametrize("game", GAMES)
def test_pettingzoos_checks(game):
    make = partial(mtsim_marl.parallel_env, game=game)
    checks.parallel_api_test(make(), num_cycles=30)
    checks.parallel_api_test(for_learners(make()), num_cycles=30)
    checks.api_test(mtsim_marl.env(game=game), num_cycles=30)
    checks.parallel_seed_test(make, num_cycles=10)
    checks.state_test(mtsim_marl.env(game=game), make(), num_cycles=5)


def test_opponents_take_a_players_seat_and_role():
    market = VectorMarket(2, game="market-making", opponents=["quoter"])
    assert market.agents == ["trader_0", "trader_1"]
    assert market.setup.role_names == ["maker"] * 3 + ["house"] * 2


def test_a_team_leaves_the_number_of_players_as_it_is():
    env = mtsim_marl.parallel_env(game="market-making", accounts={"trader_0": "t", "trader_1": "t"})
    assert env.max_num_agents == 3


def test_a_cash_account_can_always_carry_a_holding_worth_its_balance():
    market = VectorMarket(200, game="liquidation", leverage=1, allow_short=False)
    assert (market.reset(seed=0)[1]["margin"] <= 1e6).all()


def test_the_house_is_no_rival_in_a_relative_reward():
    env = for_learners(VectorMarket(4, game="predation"), reward="relative")
    env.reset(seed=0)
    rewards = env.step(np.tile([[0.5], [0]], (4, 1, 1)))[1]
    assert rewards[:, 1] == approx(-rewards[:, 0])
    assert rewards.all()


def test_settings_win_over_the_games():
    env = mtsim_marl.parallel_env(
        game="predation-v1", data="forex", days=2, roles={"trader_1": Role("idle")}
    )
    assert (env.settings.days, env.settings.depth, len(env.symbols) > 1) == (2, 1e6, True)
    assert env.setup.role_names == ["predator", "idle", "house"]


def test_a_game_of_ones_own():
    game = Game("buying", 3, settings={"days": 1, "role": Role(mandate={"IBM": 20})})
    match = Match(["equal-slices"], game=game, record=True)
    match.play()
    assert match.pool.deals().filter(cause="batch")["volume"].sum() == 20
    assert match.record().settings["game"] == "buying-v3"
    assert match.record().verify() is None


def test_a_backtest_and_one_trader_take_a_game():
    result = mtsim_marl.backtest("equilibrium", game="liquidation")
    assert result.start == result.end and "only one episode" in result.notes[0]
    assert mtsim_marl.backtest("quoter", game="market-making").stats["trades"] > 0
    env = mtsim_marl.TraderEnv(game="liquidation", opponents=["equal-slices"])
    seen, _ = env.reset(seed=0)
    assert seen["mandate"].tolist() == [[*[-seen["positions"][0, 0, 1]] * 2, 1]]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["run", "--game", "liquidaton"], "Did you mean 'liquidation'"),
        (["run", "--game", "liquidation-v0"], "version must be"),
        (["run", "--game", "liquidation-v9"], "This release has liquidation-v1"),
        (["run", "equal-slices"], "needs a role with a mandate"),
        (["run", "schedule(shares=[1])", "--game=liquidation"], "1 shares, for an episode of 10"),
        (["run", "house seller=hold", "--game=predation"], "one of the game's house agents"),
        (["backtest", "quoter", "--sweep=size=0.1,0.2", "--game=market-making"], "to payoffs"),
        (["payoffs"], "Name the agents or a game"),
    ],
)
def test_a_mistake_is_named(arguments, words):
    ran = call(*arguments)
    assert ran.code == 1
    assert words in " ".join(ran.err.split())


def test_the_commands_list_and_run_each_game():
    assert [game["name"] for game in json.loads(call("games", "--json").out)] == list(GAMES)
    for name, game in GAMES.items():
        assert game.summary in call("games").out
        assert "Reward" in call("run", "--game", name).out
        assert len(json.loads(call("run", "--game", name, "--json").out)["agents"]) == game.players


def test_a_game_needs_its_house_by_name():
    with pytest.raises(InputError, match="house must be a mapping"):
        Game("x", house=["taker"])


if __name__ == "__main__":
    STORED.write_text(f"{json.dumps(play_baselines(), indent=1)}\n", "utf-8")


def test_a_default_that_is_spelt_out_changes_no_game():
    usual, spelt = (VectorMarket(1, game="market-making", **k) for k in ({}, {"roles": None}))
    assert spelt.setup.role_names == usual.setup.role_names
    own = Game("own", settings={"symbols": ["IBM"], "roles": None})
    assert VectorMarket(1, game=own, data="tech").symbols == ["IBM"]
    with pytest.raises(InputError, match="balanse"):
        VectorMarket(1, game=Game("own", settings={"balanse": 1}))
