"""`turn.features` shows only what was known, and a feature that looks ahead is refused."""

import copy
import json
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from command_line import call
from pasts import DAYS, HOURS, turns_of, walk

from mtsim_marl import ArrayAgent, InputError, MarketData, Match, VectorMarket

MARKETS = [(HOURS, {}), (DAYS, {"steps_per_day": 1}), (DAYS, {"steps_per_day": 3})]


def closes(data):
    return pd.DataFrame({name: data.frame(name)["Close"] for name in data.symbols}).ffill()


def with_column(compute):
    def features(data):
        bars = data.frame("A")
        return pd.DataFrame({"honest": bars["Close"].diff(), "mine": compute(bars)})

    return features


@pytest.mark.parametrize(("data", "settings"), MARKETS)
def test_features_are_those_of_the_last_completed_bar_in_float64(data, settings):
    for turn in turns_of(data, features=closes, **settings):
        assert turn.features == {name: turn.bars(name).close[-1] for name in "AB"}
        assert np.array_equal(turn.features.history("A"), turn.bars("A").close)
        assert np.array_equal(turn.features.history("A", 2), turn.bars("A", 2).close)


@pytest.mark.parametrize(
    ("data", "rule", "length"),
    [
        (HOURS, "1D", "1d"),
        (pd.date_range("2024-03-28", "2024-04-04", freq="h", tz="Europe/London"), "1D", "1d"),
        (pd.date_range("2024-01-01 10:00", periods=40, freq="bh"), "1B", "1d"),
        (pd.date_range("2023-01-01", periods=130), "MS", "1mo"),
    ],
)
def test_a_longer_row_shows_just_when_its_period_has_ended(data, rule, length):
    def features(data):
        return data.frame("A")["Close"].tz_convert(data.timezone).resample(rule).last()

    data = data if data is HOURS else MarketData.from_frames({"A": walk(data)})
    for turn in turns_of(data, features=features, steps_per_day=1):
        assert turn.features["Close"] == turn.bars("A", length=length).close[-1]


def test_a_row_that_a_change_of_clocks_cuts_short_shows_no_other_row_early():
    times = pd.date_range("2024-03-28", "2024-04-04", freq="h", tz="Europe/London")
    data = MarketData.from_frames({"A": walk(times)})
    opens = times[times.hour % 4 == 0]
    ends = pd.DataFrame({"end": [time.timestamp() for time in opens[1:]]}, opens[:-1])
    for turn in turns_of(data, features=ends, steps_per_day=1):
        assert turn.features["end"] <= turn.time.timestamp()


def test_an_array_agent_sees_each_markets_own_row():
    seen = []

    class Reader(ArrayAgent):
        def act(self, turns):
            seen.append((turns.features["A"], turns.features.history("A", 999), turns.closes))
            return turns.batch()

    settings = {"data": HOURS, "features": closes, "days": 1, "depth": np.inf}
    market = VectorMarket(8, n_agents=1, opponents=[Reader()], **settings)
    market.reset(seed=0)
    market.step(market.action_space.sample())
    ((latest, history, mids),) = seen
    assert np.array_equal(latest, mids[:, -1:, 0]) and len(np.unique(latest)) > 1
    assert np.array_equal(history[:, -10:], mids[..., 0]) and np.isnan(history[:, 0]).all()


def pivots(bars):
    return bars["High"] == bars["High"].rolling(25, center=True).max()


@pytest.mark.parametrize(("data", "settings"), [MARKETS[0], MARKETS[2]])
@pytest.mark.parametrize(
    "features",
    [
        with_column(lambda bars: bars["Close"].shift(-1)),
        with_column(lambda bars: (bars["Close"] > bars["Open"]).shift(-1, fill_value=False)),
        with_column(lambda bars: bars["Close"].rolling(5, center=True).mean()),
        with_column(lambda bars: bars["Close"] / bars["Close"].mean()),
        with_column(lambda bars: bars["Volume"].rank()),
        with_column(lambda bars: bars["Close"].rolling(30).mean().bfill()),
        with_column(lambda bars: bars["Close"].resample("W").transform("last")),
        with_column(pivots),
        with_column(lambda bars: bars["Close"].mask(np.arange(len(bars)) == 41).interpolate()),
        lambda data: with_column(lambda bars: bars["Close"].shift(-1))(data).dropna(),
        lambda data: closes(data).bfill().rename(columns={"B": "mine"}),
        lambda data: data.tables["A"].select("time", "open", mine=pl.col("close").reverse()),
    ],
)
def test_a_function_that_looks_ahead_is_refused_by_column(features, data, settings):
    with pytest.raises(InputError, match="The feature 'mine' looks ahead"):
        Match(["hold"], data=data, features=features, window_size=2, **settings, days=None)


def test_a_gap_that_is_filled_from_after_it_is_found():
    frame = walk(pd.date_range("2024-01-01", periods=500, freq="h"))
    data = MarketData.from_frames({"A": frame, "B": frame.drop(frame.index[333])})

    def features(data):
        return pd.DataFrame({name: data.frame(name)["Close"] for name in "AB"}).interpolate()

    with pytest.raises(InputError, match=r"'B' looks ahead: its value at 2024-01-14T21"):
        Match(["hold"], data=data, features=features)


@pytest.mark.parametrize(("column", "extreme", "price"), [("Low", "min", 90), ("High", "max", 110)])
def test_a_days_extreme_is_found_though_it_is_made_before_every_cut(column, extreme, price):
    frame = walk(pd.date_range("2024-01-01", periods=24 * 17, freq="h"))
    frame.loc[frame.index.hour == 0, column] = price
    features = with_column(lambda bars: bars[column].resample("1D").transform(extreme))
    with pytest.raises(InputError, match="'mine' looks ahead"):
        Match(["hold"], data=MarketData.from_frames({"A": frame}), features=features)


def by_fourier(bars):
    """A causal filter, with rounding errors that depend on all the bars."""
    size = 2 * len(bars)
    spectrum = np.fft.rfft(bars["Close"], size) * np.fft.rfft([1, -1], size)
    return np.fft.irfft(spectrum)[: len(bars)]


@pytest.mark.parametrize(("data", "settings"), [MARKETS[0], MARKETS[2]])
@pytest.mark.parametrize(
    "features",
    [
        with_column(lambda bars: bars["Close"].rolling(20).std()),
        with_column(lambda bars: bars["Close"].ewm(span=9).mean() / bars["Low"].expanding().min()),
        with_column(by_fourier),
        with_column(lambda bars: np.random.default_rng().random(len(bars))),
        with_column(lambda bars: bars["Close"] if len(bars) > 60 else 1 / 0),
        lambda data: data.frame("A").resample("1D").last().ffill().rolling(3).mean().iloc[:-1],
        lambda data: pd.get_dummies(data.frame("A").index.to_series().dt.day),
        lambda data: pd.concat([closes(data), closes(data)], axis=1).dropna(),
    ],
)
def test_an_honest_function_is_never_refused(features, data, settings):
    Match(["hold"], data=data, features=features, window_size=2, **settings, days=None)


def test_returns_of_interpolated_prices_are_found():
    def features(data):
        close = data.frame("IBM")["Close"]
        return close.mask(close.index.day_of_week == 2).interpolate().pct_change()

    with pytest.raises(InputError, match="'Close' looks ahead"):
        Match(["hold"], features=features)


@pytest.mark.parametrize(
    ("compute", "words"),
    [
        (lambda bars: bars["Close"].shift(-1), "the close of IBM in the next row"),
        (lambda bars: bars["High"].shift(-5).astype("float32"), "the high of IBM 5 rows later"),
        (lambda bars: bars["Open"].shift(-1), "the open of IBM in the next row"),
        (lambda bars: 100 * np.log(bars["Close"]).diff().shift(-1), "the return of IBM in the"),
        (lambda bars: bars["Close"].shift(-10) / bars["Close"], "IBM over the next 10 rows"),
        (lambda bars: bars["Close"].shift(-1) > bars["Close"], "the direction of IBM in the"),
    ],
)
def test_a_frame_that_holds_a_later_price_is_refused(compute, words):
    bars = MarketData.load("tech").frame("IBM")
    frame = bars.assign(mine=compute(bars)).ffill()
    for features in (frame, lambda data: frame):
        with pytest.raises(InputError, match=f"'mine' looks ahead: .*{words}"):
            Match(["hold"], features=features)


def test_a_frame_of_tomorrows_closes_is_refused_on_hourly_bars():
    daily = MarketData.load("eurusd-h1").frame("EURUSD")["Close"].resample("1D").last().dropna()
    Match(["hold"], data="eurusd-h1", features=daily)
    with pytest.raises(InputError, match="'Close' looks ahead"):
        Match(["hold"], data="eurusd-h1", features=daily.shift(-1).ffill())


STEPS = np.arange(600)
NOISE = np.random.default_rng(0).normal(size=600)


@pytest.mark.parametrize(
    "prices",
    [
        100 + NOISE[:12],
        100 + NOISE,
        100 + NOISE.cumsum(),
        100.0 + STEPS,
        (100 * 1.001**STEPS).round(2),
        100 + np.sin(STEPS / 3),
        100 + np.sin(STEPS**2 / 300),
        100 + np.resize(NOISE[:6], 600),
        100 + np.convolve(NOISE, np.hanning(15), "valid"),
    ],
)
def test_an_honest_frame_is_not_refused_on_prices_that_can_be_foretold(prices):
    close = pd.Series(prices, pd.bdate_range("2024-01-01", periods=len(prices)))
    opens = close.shift().fillna(100)
    bars = pd.DataFrame({"Open": opens, "Close": close})
    bars = bars.assign(High=bars.max(axis=1), Low=bars.min(axis=1))
    data = MarketData.from_frames({"A": bars, "a day behind": bars.shift().dropna()})
    features = bars.assign(
        time=range(len(bars)),
        change=close.pct_change(),
        rose=close > opens,
        rises=(close > opens).cumsum(),
        onward=2 * close - opens,
        earlier=close.shift(5),
    )
    alone = MarketData.from_frames({"A": bars})
    Match(["hold"], data=data, features=features[["Close", "change", "rose"]], window_size=2)
    Match(["hold"], data=alone, features=features.assign(mean=close.ewm(10).mean()), window_size=2)


def test_a_scale_from_earlier_dates_is_refused_only_on_those_dates():
    features = with_column(lambda bars: bars["Close"] / bars["Close"][:"2024-01-08"].mean())
    Match(["hold"], data=HOURS, features=features, start="2024-01-09")
    with pytest.raises(InputError, match="looks ahead"):
        Match(["hold"], data=HOURS, features=features, start="2024-01-08")


def test_features_cannot_be_written_and_copies_hold_only_the_row():
    turn = turns_of(HOURS, features=closes, days=1)[0]
    for again in (copy.copy(turn.features), pickle.loads(pickle.dumps(turn.features))):
        assert type(again) is dict and again == turn.features
    with pytest.raises(ValueError, match="read-only"):
        turn.features.history("A")[-1] = 0


def test_a_missing_feature_is_named():
    def features(data):
        return pd.concat({"x": closes(data)[["A", "B", "B"]]}, axis=1)

    shown = turns_of(HOURS, features=features, days=1)[0].features
    assert list(shown) == ["x.A"] and "C" not in shown
    with pytest.raises(InputError, match=r"^Unknown feature 'x.a'. Did you mean 'x.A'"):
        shown["x.a"]
    with pytest.raises(InputError, match=r"several columns named 'x.B'"):
        shown["x.B"]
    with pytest.raises(InputError, match="has no features"):
        _ = turns_of(HOURS, days=1)[0].features


def test_the_command_line_and_a_settings_file_name_a_function(tmp_path):
    (tmp_path / "mine.py").write_text(
        "def size(data):\n    return data.frame('IBM')[['Close']] * 0 + 7\n"
        "class Buyer:\n    def act(self, turn):\n"
        "        return turn.batch().buy('IBM', turn.features['Close']).end_day()\n"
    )
    (tmp_path / "market.toml").write_text("features = 'mine.py:size'")
    run = "run", f"{tmp_path}/mine.py:Buyer", "--days", 1, "--json"
    by_option = call(*run, "--features", f"{tmp_path}/mine.py:size")
    assert json.loads(by_option.out)["agents"][0]["net_worth"] != 10_000
    assert call(*run, "--settings", tmp_path / "market.toml").out == by_option.out
    assert "no function 'sise'" in call(*run, "--features", f"{tmp_path}/mine.py:sise").err
