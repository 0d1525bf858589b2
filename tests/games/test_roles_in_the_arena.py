"""Roles in standings, records, the dashboard and tournaments."""

import json

import numpy as np
import pytest
from command_line import call
from pytest import approx

from mtsim_marl import InputError, Match, Record, Role, Tournament
from mtsim_marl.arena.tournament.replaying import replay_match
from mtsim_marl.view import wording
from mtsim_marl.view.panels import ranking
from mtsim_marl.view.screen import to_array

SELLER = Role("seller", positions=20_000, mandate=0, in_money=True, reward="costs")
AGENTS = {"late": "hold", "idle": "hold", "even": "equal-slices", "noise": "random(activity=1)"}
MARKET = {"symbols": ["MSFT"], "days": 1, "steps_per_day": 6, "impact_half_life": 0}
ENTRY = """
class Slicer:
    def act(self, turn):
        assert (turn.role, turn.mandate("MSFT")) == ("seller", 0)
        return turn.batch().trade("MSFT", round(turn.left("MSFT") / turn.steps_left))
"""


def few_trades(step):
    return -1000.0 * (step.costs != 0)


def roles(other="profit"):
    return {"late": SELLER, "even": SELLER} | dict.fromkeys(("idle", "noise"), Role(reward=other))


@pytest.mark.parametrize("reward", ["profit", few_trades])
def test_a_record_holds_roles_and_verifies(reward, tmp_path):
    match = Match(AGENTS, record=True, roles=roles(reward), **MARKET)
    results = match.play()
    assert [(one.name, one.role) for one in results[:2]] == [("even", "seller"), ("late", "seller")]
    match.record().save(tmp_path / "match.zip")
    record = Record.load(tmp_path / "match.zip")
    assert record.results == results
    assert record.verify() is None
    assert record.curves["net_worth"][:4].to_list() == [10_000] * 4

    end = record.log.at()
    assert [end.info.agents[n] for n in ranking.best_first(end)] == [one.name for one in results]
    assert ranking.ranks(end)[[0, 2]].tolist() == [2, 1]
    assert sorted(ranking.ranks(end)) == [1, 1, 2, 2]
    told = [wording.event_words(event, end) for event in end.events]
    assert told[0].startswith("role: received")
    assert any(words.startswith("mandate: sold") for words in told)
    assert not np.array_equal(to_array(record.log.at(1)), to_array(end))


def test_an_edited_reward_is_noticed():
    match = Match(AGENTS, record=True, roles=roles(), **MARKET)
    match.play()
    record = match.record()
    record.log.scores.rows["reward"][3, 0] += 1
    assert "scores of late, reward" in str(record.verify())


def test_a_tournament_ranks_within_each_role_by_its_reward(tmp_path):
    event = Tournament(AGENTS, 12, roles=roles(few_trades), **MARKET)
    outcome = event.run(tmp_path, workers=1)
    table = outcome.standings
    assert table["name", "role", "rank", "rank_low", "rank_high"].rows() == [
        ("even", "seller", 1, 1, 1),
        ("late", "seller", 2, 2, 2),
        ("idle", "unnamed 1", 1, 1, 1),
        ("noise", "unnamed 1", 2, 2, 2),
    ]
    assert table["score"][3] < -0.3
    assert "In the role seller: even is better than all the others" in outcome.verdict
    assert "In the role unnamed 1: idle is better" in outcome.verdict
    assert outcome.pairs.filter(name="even", other="idle")["difference", "wins"].row(0) == (None, 0)
    assert "within each role" in (tmp_path / "report.html").read_text("utf-8")

    record, difference = replay_match(tmp_path, 3)
    assert not difference
    stored = outcome.results.filter(match=3, name="noise")["reward"].item()
    assert record.results[-1].reward == approx(stored * 10_000)
    with pytest.raises(InputError, match="reward functions are not the same"):
        Tournament(AGENTS, 12, roles=roles(lambda step: step.profit), **MARKET).run(tmp_path)


def test_a_confined_entry_plays_a_game_beside_its_house(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "slicer.py").write_text(ENTRY)
    (tmp_path / "market.toml").write_text(
        'game = "predation"\n[role]\nname = "seller"\npositions = 4800\nmandate = 0\n'
        'reward = "costs"\n'
    )
    terms = "--settings=market.toml", "--matches=3", "--workers=1", "--out=out", "--json"
    ran = call("tournament", "slicer.py", "equal-slices", "hold", "--seed=0", *terms)
    rows = {row["name"]: row for row in json.loads(ran.out)["agents"]}
    assert [(row["matches"], row["forfeits"]) for row in rows.values()] == [(2, 0)] * 3
    assert rows["slicer"]["score"] == approx(rows["equal-slices"]["score"])
    assert rows["slicer"]["score"] != rows["hold"]["score"]
