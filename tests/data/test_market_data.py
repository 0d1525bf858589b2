"""`MarketData` from frames and files."""

import csv
import math
from dataclasses import replace
from pathlib import Path

import pandas as pd
import polars as pl
import pytest

from mtsim_marl import InputError, MarketData, SymbolInfo, SymbolNotFound
from mtsim_marl.data import BUNDLED_SETS, store
from mtsim_marl.data.defaults import SetDefaults

OLD_FILE = Path(__file__).parents[1] / "fixtures" / "format_1.parquet"
SOURCES = Path(__file__).resolve().parents[3] / "shared" / "data" / "bundled"
TIMES = pd.date_range("2020-01-01", periods=3, tz="UTC")
NUMBERS = {
    "Open": [10.0, 11.0, 12.0],
    "High": [12.0, 13.0, 14.0],
    "Low": [9.0, 10.0, 11.0],
    "Close": [11.0, 12.0, 13.0],
    "Volume": [1.0, 2.0, 3.0],
}
BARS = pd.DataFrame(NUMBERS, index=TIMES)


def as_polars(frame):
    return pl.DataFrame(
        {"time": frame.index.to_numpy("M8[us]"), **frame.to_dict("list")}, strict=False
    )


def with_times(times):
    return pl.DataFrame({"Date": times, **NUMBERS})


def read_rows(path):
    return list(csv.DictReader(path.read_text().splitlines()))


SAME_BARS = {
    "pandas": BARS,
    "no zone": BARS.tz_localize(None),
    "another zone": BARS.tz_convert("Asia/Tokyo"),
    "dateutil zone": BARS.tz_convert("dateutil/Asia/Tokyo"),
    "bare offset": BARS.tz_convert("+05:30"),
    "unsorted": BARS.iloc[[2, 0, 1]],
    "a bar twice": BARS.iloc[[0, 1, 1, 2]],
    "time column": BARS.rename_axis("Time").reset_index(),
    "lower case": BARS.rename(columns=str.lower).assign(note="text"),
    "nullable integers": BARS.astype("Int64"),
    "text index": BARS.set_axis(TIMES.strftime("%Y-%m-%d")),
    "date index": BARS.set_axis(TIMES.date),
    "polars": as_polars(BARS),
    "polars unsorted": as_polars(BARS).reverse(),
    "polars dates": with_times(TIMES.date.tolist()),
    "text in UTC": with_times(TIMES.strftime("%Y-%m-%dT%H:%M:%SZ").tolist()),
    "text with offset": with_times(TIMES.strftime("%Y-%m-%d 02:00:00+02:00").tolist()),
}


@pytest.mark.parametrize("form", SAME_BARS)
def test_a_frame_whose_meaning_is_plain_just_works(form):
    frame = MarketData.from_frames({"X": SAME_BARS[form]}).frame("X")
    assert frame.to_dict("list") == NUMBERS
    assert (list(frame.index), str(frame.index.tz)) == (list(TIMES), "UTC")


@pytest.mark.parametrize("convert", [lambda frame: frame, as_polars], ids=["pandas", "polars"])
@pytest.mark.parametrize(
    ("frame", "cause"),
    [
        (BARS.set_axis(TIMES[[0, 1, 1]]), "same time at 2020-01-02"),
        (BARS.assign(Close=[11, math.nan, 13]), "Close .*NaN.* at 2020-01-02"),
        (BARS.assign(Open=["10", "11", "n/a"]), "Open .*not a number at 2020-01-03"),
        (BARS.assign(Low=[9, 0, 11]), "Low is at or under 0"),
        (BARS.assign(Open=-1), "Open is at or under 0.*2 more"),
        (BARS.assign(High=math.inf), "High is above"),
        (BARS.assign(High=[12, 9.5, 14]), "High is under Low at 2020-01-02"),
        (BARS.assign(Spread=-1), "Spread is negative"),
        (BARS.set_axis(pd.DatetimeIndex([TIMES[0], pd.NaT, TIMES[2]])), "row 1 has no time"),
        (BARS.drop(columns="Low"), "no column Low"),
        (BARS.iloc[:0], "no bars"),
    ],
)
def test_a_bad_frame_is_named(frame, cause, convert):
    with pytest.raises(InputError, match=f"^BAD: .*{cause}"):
        MarketData.from_frames({"GOOD": BARS, "BAD": convert(frame)})


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((BARS,), "mapping"),
        (({},), "one at least"),
        (({1: BARS},), "name must be text"),
        (({"X": NUMBERS},), "DataFrame"),
        (({"X": BARS.reset_index(drop=True)},), "no times"),
        (({"X": with_times(["01/02/2020"] * 3)},), "YYYY-MM-DD"),
        (({"X": with_times([1, 2, 3])},), "dates or datetimes"),
        (({"X": BARS}, {"Y": SymbolInfo.share("Y")}), "'Y'"),
        (({"X": BARS}, {"X": replace(SymbolInfo.share("X"), volume_step=0)}), "volume_step"),
    ],
)
def test_bad_arguments_are_named(arguments, cause):
    with pytest.raises(InputError, match=cause):
        MarketData.from_frames(*arguments)


def test_a_symbol_with_no_specification_is_a_usd_share():
    info = MarketData.from_frames({"X": BARS}).symbols_info["X"]
    assert (info.currencies, info.trade_contract_size) == (("USD",), 1)
    assert (info.volume_min, info.volume_step, info.volume_max) == (1, 1, 10_000_000)


def test_frames_are_copied_in_and_out():
    given = BARS.copy()
    data = MarketData.from_frames({"X": given})
    taken = data.frame("X")
    given.iloc[0, 0] = taken.iloc[1, 0] = 99.0
    assert data.frame("X").to_dict("list") == NUMBERS
    with pytest.raises(SymbolNotFound, match="'Y'"):
        data.frame("Y")


def test_a_saved_set_loads_as_it_was(tmp_path):
    data, path = MarketData.load("mixed"), tmp_path / "prices [1].parquet"
    data.save(path)
    loaded = MarketData.load(str(path))
    assert (loaded.symbols, loaded.symbols_info) == (data.symbols, data.symbols_info)
    assert (loaded.defaults, loaded.credit) == (data.defaults, data.credit)
    assert all(loaded.frame(symbol).equals(data.frame(symbol)) for symbol in data.symbols)
    assert list(tmp_path.iterdir()) == [path]


def test_format_version_1_still_loads():
    data = MarketData.load(OLD_FILE)
    assert data.symbols_info == {"ABC": SymbolInfo("ABC", "Stock", "AUD", "AUD", 1, 1, 1, 500, 1)}
    assert data.timezone == "Australia/Sydney"
    frame = data.frame("ABC")
    assert frame.index[0] == pd.Timestamp("2020-01-05 23:00Z")
    assert frame.to_numpy().tolist() == [[10, 12, 9, 11, 100, 0.25], [11, 13, 10, 12.5, 200, 0.5]]


def test_format_version_2_still_loads():
    data = MarketData.load(OLD_FILE.with_name("format_2.parquet"))
    swaps = {"swap_mode": "money", "swap_long": -1.5}
    info = SymbolInfo("ABC", "Stock", "AUD", "AUD", 1, 1, 1, 500, 1, **swaps)
    assert (data.symbols_info, data.timezone, data.clock) == ({"ABC": info}, "UTC", "NY+7")
    assert (data.defaults, data.credit) == (SetDefaults(leverage=30), "Made up.")
    frame = data.frame("ABC")
    assert list(frame.index) == list(pd.date_range("2020-01-06 21:00Z", periods=2, freq="h"))
    assert frame.to_numpy().tolist() == [[10, 12, 9, 11, 100, 0.25], [11, 13, 10, 12.5, 200, 0.5]]


@pytest.mark.parametrize("kept", [slice(0), slice(8), slice(1000), slice(-1), slice(300, None)])
def test_a_cut_file_is_named(tmp_path, kept):
    (path := tmp_path / "cut").write_bytes(OLD_FILE.read_bytes()[kept])
    with pytest.raises(InputError, match="cut short"):
        MarketData.load(path)


@pytest.mark.parametrize("writer", [pl.DataFrame.write_parquet, pl.DataFrame.write_ipc])
def test_a_plain_table_is_imported(tmp_path, writer):
    writer(as_polars(BARS), tmp_path / "ABC")
    assert MarketData.load(tmp_path / "ABC").frame("ABC")["Close"].tolist() == list(BARS["Close"])


@pytest.mark.parametrize(
    ("version", "cause"), [(3, "format version 3.*Upgrade"), (1, "description does not fit")]
)
def test_a_newer_or_misdescribed_file_is_named(tmp_path, version, cause):
    (tmp_path / "file").write_bytes(store.encode(as_polars(BARS), {"format_version": version}))
    with pytest.raises(InputError, match=cause):
        MarketData.load(tmp_path / "file")


def test_a_wrong_name_or_folder_is_named(tmp_path):
    with pytest.raises(InputError, match="Did you mean 'forex'"):
        MarketData.load("forx")
    with pytest.raises(InputError, match="does not exist"):
        MarketData.load(OLD_FILE).save(tmp_path / "missing" / "file")


@pytest.mark.skipif(not SOURCES.is_dir(), reason="needs ../shared")
@pytest.mark.parametrize("name", BUNDLED_SETS)
def test_a_bundled_set_equals_its_source_to_the_last_bit(name):
    data, rows = MarketData.load(name), read_rows(SOURCES / f"{name}.csv")
    contracts = read_rows(SOURCES / f"{name}.symbols.csv")
    assert data.symbols == [contract["name"] for contract in contracts]
    for contract, symbol in zip(contracts, data.symbols, strict=True):
        assert {
            key: str(v) for key, v in data.symbols_info[symbol].stated_fields().items()
        } == contract
        own, frame = [row for row in rows if row["symbol"] == symbol], data.frame(symbol)
        assert frame.to_dict("list") == {
            column: [float(row[column.lower()]) for row in own] for column in NUMBERS
        }
        assert list(frame.index) == list(pd.to_datetime([row["time"] for row in own], utc=True))
