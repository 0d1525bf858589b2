import json
import math

import numpy as np
import pytest
from backtested import Cyclist, Follower, from_returns

from mtsim_marl import InputError, capacity

RISING = from_returns(0.01 * (np.arange(210) % 10 == 8))  # on the days of `Cyclist(3)`


def test_impact_costs_what_the_rules_say():
    steps = {0: lambda batch: batch.buy("S0", 50)}
    flat = from_returns(np.zeros(12))
    found = capacity(Follower(steps), flat, [1e4, math.inf, 1e5], spread=0, workers=1)
    # Each way, 50 shares pay half of the move that they make: 0.5% at a depth of 10,000.
    assert found.table["depth"].to_list() == [math.inf, 1e5, 1e4]
    assert found.table["impact"].to_list() == pytest.approx([0, 2.5, 25])
    assert found.table["net_worth"].to_list() == pytest.approx([10_000, 9997.5, 9975])
    assert (
        json.loads(json.dumps(found.to_json_obj(), allow_nan=False))["table"][0]["depth"] == "inf"
    )


def test_a_games_own_depth_is_not_taken_for_no_impact():
    table = capacity("equal-slices", game="liquidation", depths=[1e12], workers=1).table
    assert table["impact"][0] == 0
    assert table["return"][0] == pytest.approx(table["return"][1], abs=1e-6)


def test_a_result_fades_and_a_rival_with_the_same_idea_takes_from_it():
    found = capacity(Cyclist(3), RISING, [1e6, 4e3], [Cyclist(3)], workers=1)
    free, deep, thin = found.table.to_dicts()
    assert free["return"] > deep["return"] > 2 * thin["return"]
    assert thin["taken"] == pytest.approx(1 - thin["against_net_worth"] / thin["net_worth"])
    assert 0 < deep["taken"] < thin["taken_low"] < thin["taken"] < thin["taken_high"]
    assert "gone at a depth of 4,000" in found.verdict and "more than chance" in found.verdict
    assert found.rivals == ("Cyclist #2",)


def test_an_idle_rival_takes_nothing_however_rich():
    found = capacity(Cyclist(3), RISING, against=["hold"], balance={"hold": 1e9}, workers=1)
    assert found.table["depth"].to_list()[1:] == [1e7, 1e6, 1e5, 1e4]
    assert found.table["taken"].to_list() == [None, 0, 0, 0, 0]
    assert "within chance" in found.verdict


def test_a_rival_that_goes_bust_is_named():
    rivals = {"bear": Follower({0: lambda batch: batch.sell("S0", 2000)})}
    found = capacity(Cyclist(3), RISING, [1e8], rivals, leverage=30, bust_below=0.5, workers=1)
    assert "went bust and traded no more: bear." in found.notes[0]


@pytest.mark.parametrize(
    ("terms", "words"),
    [
        ({"depths": [0]}, "depth must be"),
        ({"depths": [math.inf]}, "finite depth"),
        ({"depth": 5}, "sets depth itself"),
        ({"against": ["nobody"]}, "Unknown agent"),
        ({"against": [Cyclist(-1)]}, "At a depth of 10,000,000.*no such day"),
    ],
)
def test_mistakes_are_named(terms, words):
    with pytest.raises(InputError, match=words):
        capacity(Cyclist(3), RISING, workers=1, **terms)
