"""A set on the clock NY+7 changes day at 17:00 in New York."""

from datetime import UTC, datetime, timedelta

import pandas as pd
import pytest
from command_line import call

import mtsim_marl
from mtsim_marl import MarketData, MtSimulator, OrderType, SymbolInfo
from mtsim_marl.data import store
from mtsim_marl.data.calendar import build_calendar
from mtsim_marl.data.market_data import as_written, resample

NEW_YORK = "America/New_York"
SWAPS = {"swap_mode": "money", "swap_long": -1}
SPECS = {"X": SymbolInfo("X", "Forex", "USD", "USD", 1, 1, 1, 100, 1, **SWAPS)}
# New York's summer time begins on Sunday 10 March, and Europe's three weeks later.
HOURS = pd.date_range("2024-03-04", "2024-03-15 23:00", freq="h", name="Time")


@pytest.fixture
def imported(read):
    def import_bars(times=HOURS[HOURS.day_of_week < 5], timezone="NY+7"):
        frame = pd.DataFrame(dict.fromkeys(("Open", "High", "Low", "Close"), 10.0), times)
        return read(frame.assign(Volume=1).to_csv(), "X.csv", timezone=timezone, specs=SPECS)[0]

    return import_bars


def test_a_market_charges_the_swap_at_the_brokers_midnight(imported):
    data = MarketData.from_bytes(imported().to_bytes())
    env = mtsim_marl.parallel_env(data=data, n_agents=1, start="2024-03-07", days=4)
    env.reset(seed=0)
    env.step({"trader_0": env.turn("trader_0").batch().buy("X", 1)})
    charged = {}
    while env.agents:
        charged.setdefault(env.pool["trader_0"].orders[0].swap, env.turn("trader_0").time)
        env.step({})
    stamps = [f"{time:%d %H}" for time in charged.values()]
    assert (list(charged), stamps[1:]) == ([0, -1, -2, -3], ["07 22", "10 21", "11 21"])


@pytest.mark.parametrize(("clock", "hour"), [("NY+7", 21), ("Europe/Athens", 22)])
def test_so_does_a_simulator_also_after_it_saves_its_symbols(imported, tmp_path, clock, hour):
    imported(timezone=clock).save(path := tmp_path / "set")
    MtSimulator(symbols_filename=path).save_symbols(path)
    sim = MtSimulator(symbols_filename=path)
    sim.current_time = datetime(2024, 3, 11, hour - 2, tzinfo=UTC)
    order, swaps = sim.create_order(OrderType.Buy, "X", 1), []
    for _ in range(6):
        sim.tick(timedelta(hours=1))
        swaps.append(order.swap)
    assert swaps == [0, -1, -1, -1, -1, -1]


def test_longer_bars_begin_at_the_brokers_midnight(imported):
    fours = resample(imported(), "4h")
    assert set(fours.frame("X").index.tz_convert(NEW_YORK).hour) == {17, 21, 1, 5, 9, 13}
    days = resample(fours, "1d").frame("X")
    assert (list(days.index.day), set(days["Volume"])) == ([*range(4, 9), *range(11, 16)], {24})


def test_a_longer_bar_may_hold_a_change_of_clocks(imported):
    autumn = pd.date_range("2024-11-03", periods=16, freq="h", name="Time")
    data = imported(autumn.insert(8, autumn[8]))
    assert resample(data, "4h").frame("X")["Volume"].tolist() == [4, 4, 5, 4]
    assert len(resample(data, "1h").frame("X")) == 17


@pytest.mark.parametrize("clock", ["NY+7", NEW_YORK, "Europe/Athens"])
@pytest.mark.parametrize("hours", [2, 3, 4])
def test_a_bar_that_a_change_of_clocks_cuts_short_does_not_set_the_length(clock, hours):
    times = pd.date_range("2024-03-04", "2024-04-05", freq="h", tz="UTC")
    frame = pd.DataFrame(dict.fromkeys(("Open", "High", "Low", "Close", "Volume"), 1.0), times)
    hourly = as_written({"X": frame, "Y": frame[times.day_of_week < 5]}, {}, clock)
    data = resample(hourly, f"{hours}h")
    calendar = build_calendar({name: bars["time"] for name, bars in data.tables.items()}, clock)
    assert calendar.bar_seconds == hours * 3600
    bars = data.tables["X"][1:]
    assert bars["time"].diff().dt.total_hours()[1:].to_list() == bars["volume"][:-1].to_list()
    assert resample(data, "12h").frame("X").equals(resample(hourly, "12h").frame("X"))


def test_a_set_shows_its_clock_and_its_bars_length(imported, tmp_path):
    (data := resample(imported(HOURS.drop("2024-03-10 09:00")), "4h")).save(tmp_path / "set")
    assert repr(data) == "<MarketData: 1 symbols, 72 bars, UTC, with days by NY+7>"
    shown = " ".join(call("data", "show", tmp_path / "set").out.split())
    assert "in UTC, with days by NY+7" in shown
    assert "72 × 4h" in shown


def test_only_a_set_that_needs_the_clock_has_the_second_format(imported):
    sets = imported(), imported(HOURS[::24]), imported(timezone="UTC+2")
    assert [store.decode(data.to_bytes(), "")[1]["format_version"] for data in sets] == [2, 1, 1]
