from datetime import UTC, datetime

import pandas as pd
import polars as pl
import pytest
from command_line import call
from stand_in_terminal import NEW_YORK

from mtsim_marl import InputError, MarketData, MtSimulator, Timeframe
from mtsim_marl.data.clocks import clock_named
from mtsim_marl.data.metatrader import download

MARCH = (datetime(2024, 3, 4, tzinfo=UTC), datetime(2024, 4, 6, tzinfo=UTC))
DATES = ("--start", "2024-03-04", "--end", "2024-04-05")
NEW_YORK_CLOSE = {"zone": NEW_YORK, "hours_ahead": 7}


def opens(timeframe, clock, time_range=MARCH):
    return download(["EURUSD"], time_range, timeframe, server_timezone=clock).frame("EURUSD").index


def test_midnight_is_17_00_in_new_york_also_in_the_weeks_when_europe_differs():
    days = [(1, 15), (3, 20), (7, 1), (10, 30), (11, 5)]
    midnights = [datetime(2024, *day) for day in days]
    clock = clock_named("ny+7")
    times = pl.select(clock.to_utc(pl.lit(pl.Series(midnights)))).to_series()
    assert times.dt.hour().to_list() == [22, 21, 21, 21, 22]
    assert [clock.reading(time) for time in times] == [
        midnight.replace(tzinfo=UTC).timestamp() for midnight in midnights
    ]


def test_an_unknown_clock_is_refused_with_the_brokers_one_as_a_hint():
    with pytest.raises(InputError, match=r"Unknown time zone 'NY7'.*NY\+7"):
        clock_named("NY7")


@pytest.mark.filterwarnings("error")
def test_the_command_takes_the_new_york_close_clock(install, tmp_path):
    install(**NEW_YORK_CLOSE, weekends=True)
    out = tmp_path / "set"
    call("data", "download", "EURUSD", *DATES, "--server-timezone", "NY+7", "--out", out)
    hours = MarketData.load(out).frame("EURUSD").index.tz_convert(NEW_YORK)
    assert (hours[hours.day_of_week == 4].hour.max(), hours[hours.day_of_week == 6].hour.min()) == (
        16,
        17,
    )
    assert set(opens(Timeframe.D1, "NY+7").tz_convert(NEW_YORK).hour) == {17}
    assert MarketData.load(out).clock == "NY+7"


def test_a_zones_clock_becomes_utc_across_a_change_of_clocks(install):
    install(zone="Europe/Athens")
    days = (datetime(2024, 3, 29, tzinfo=UTC), datetime(2024, 4, 2, tzinfo=UTC))
    stamps = opens(Timeframe.D1, "Europe/Athens", days).strftime("%d %H")
    assert stamps.tolist() == ["29 22", "30 22", "31 21", "01 21"]


@pytest.mark.parametrize(
    ("broker", "words"),
    [
        ({"hours_ahead": 2}, "2 h ahead of UTC"),
        ({"hours_ahead": -5}, "5 h behind UTC"),
        ({"hours_ahead": 3, "closed_for": 30}, "No live quote"),
        ({"hours_ahead": 2, "closed_for": 2}, "No live quote"),  # its last quote reads as now
        ({"closed_for": 30}, "No live quote"),
    ],
)
def test_a_clock_that_is_not_shown_to_be_utc_has_to_be_named(install, tmp_path, broker, words):
    install(**broker)
    with pytest.raises(InputError, match=f"{words}.*server_timezone"):
        MtSimulator().download_data(["EURUSD"], MARCH, Timeframe.H1)
    ran = call("data", "download", "EURUSD", *DATES, "--out", tmp_path / "set")
    assert ran.code == 1 and not (tmp_path / "set").exists()


@pytest.mark.parametrize("named", ["UTC", "UTC+3"])
def test_a_named_clock_that_live_quotes_contradict_is_refused(install, named):
    install(hours_ahead=2)
    with pytest.raises(InputError, match="2 h ahead of UTC"):
        opens(Timeframe.H1, named)


@pytest.mark.parametrize("closed_for", [0, 1, 30])
def test_a_named_clock_serves_whether_or_not_the_market_is_open(install, closed_for):
    install(hours_ahead=2, closed_for=closed_for)
    assert opens(Timeframe.D1, "UTC+2")[0] == datetime(2024, 3, 4, 22, tzinfo=UTC)


def test_weeks_that_end_late_show_a_clock_that_is_right_only_today(install):
    athens_now = pd.Timestamp.now("Europe/Athens").tz_localize(None)
    install(**NEW_YORK_CLOSE, weekends=True, now=athens_now, bars_until=datetime(2024, 6, 1))
    with pytest.warns(UserWarning, match="until 18:00 in New York on Friday 2024-03-15"):
        opens(Timeframe.H1, "Europe/Athens")

    utc_now = pd.Timestamp.now("UTC").tz_localize(None)
    install(zone="Europe/London", weekends=True, now=utc_now)
    with pytest.raises(InputError, match="until 18:00 in New York on Friday 2024-04-05"):
        opens(Timeframe.H1, None, (MARCH[0], datetime(2024, 4, 10)))
