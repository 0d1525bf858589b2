import pytest
from entering import FEATURED, sizes

from mtsim_marl import InputError, MarketData, Tournament
from mtsim_marl.arena.tournament.replaying import replay_match


def test_features_reach_the_workers_and_stay_with_the_folder(tmp_path):
    outcome = Tournament(**FEATURED).run(tmp_path, workers=1)
    assert not outcome.results["forfeit"].any()
    record, difference = replay_match(tmp_path, 0)
    assert (difference, record.verify()) == ("", None)
    assert record.deals["volume"][0] == 7
    assert Tournament(**FEATURED).run(tmp_path).plan.seed == outcome.plan.seed != 0
    assert Tournament.load(tmp_path).run(tmp_path).results.equals(outcome.results)
    for other in (None, lambda data: sizes(data) + 1):
        with pytest.raises(InputError, match="its features are not the same"):
            Tournament(**FEATURED | {"features": other}).run(tmp_path)

    other = Tournament(**FEATURED | {"features": lambda data: sizes(data) + 1})
    (tmp_path / "features.parquet").write_bytes(other.plan.features)
    assert "edited, in features.parquet" in replay_match(tmp_path, 0)[1]


def test_features_that_were_not_fully_checked_get_a_caution(tmp_path):
    frame = MarketData.load("tech").tables["IBM"].select("time", mood=1.0)
    Tournament(["hold"], 1, days=1, features=frame).run(tmp_path, workers=1)
    (caution,) = Tournament.load(tmp_path).run(tmp_path).cautions
    assert "fully checked for look-ahead: mood." in caution
    assert caution in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_tournament_refuses_features_that_look_ahead():
    with pytest.raises(InputError, match="'Open' looks ahead"):
        Tournament(**FEATURED | {"features": lambda data: data.frame("IBM").shift(-1).ffill()})
