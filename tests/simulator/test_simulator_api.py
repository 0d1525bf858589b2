"""`MtSimulator` on hand-filled prices, with numbers that can be checked on paper."""

import copy
import math
import pickle
from dataclasses import replace
from datetime import UTC, datetime, timedelta, timezone
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import mtsim_marl
from mtsim_marl import MarketData, MtSimulator, OrderNotFound, OrderType, SymbolInfo, SymbolNotFound

BUY, SELL = OrderType.Buy, OrderType.Sell
START, DAY = datetime(2020, 1, 1, tzinfo=UTC), timedelta(days=1)


def add(sim, name, closes, currencies=("USD", "USD")):
    index = pd.date_range(START, periods=len(closes))
    prices = dict.fromkeys(("Open", "High", "Low", "Close"), np.array(closes, float))
    sim.symbols_data[name] = pd.DataFrame(prices, index=index)
    sim.symbols_info[name] = SymbolInfo(name, "Stock", *currencies, 10, 1, 0.1, 1000, 0.1)


def simulator(closes=(100, 110, 120), **settings):
    """One lot of X is 10 units, and takes a margin of 100 at the first price."""
    sim = MtSimulator(**{"leverage": 10, **settings})
    add(sim, "X", closes)
    sim.current_time = START
    return sim


def figures(sim):
    return sim.balance, sim.equity, sim.margin, [(order.id, order.volume) for order in sim.orders]


def test_defaults():
    sim = MtSimulator()
    assert (sim.unit, sim.leverage, sim.stop_out_level, sim.hedge) == ("USD", 100, 0.2, True)
    assert figures(sim) == (10_000, 10_000, 0, [])
    assert (sim.free_margin, sim.margin_level) == (10_000, math.inf)
    assert sim.symbols_info == sim.symbols_data == {}


def test_order_types():
    assert (SELL, BUY, SELL.sign, BUY.sign) == (0, 1, -1, 1)
    assert (SELL.opposite, BUY.opposite) == (BUY, SELL)


def test_an_order_in_hand_follows_ticks_until_it_closes():
    sim = simulator()
    order = sim.create_order(BUY, "X", 2, fee=1)
    assert (order.id, order.profit, order.margin, order.closed) == approx((1, -20, 200, False))
    sim.tick(DAY)
    assert (order.exit_time, order.exit_price, order.profit) == (START + DAY, 110, approx(180))
    assert (sim.free_margin, sim.margin_level) == approx((9980, 50.9))
    assert sim.close_order(order) == approx(180)
    sim.tick(DAY)
    assert (order.entry_time, order.exit_time, order.closed) == (START, START + DAY, True)
    assert (order.exit_balance, order.exit_equity, order.profit) == approx((10_180, 10_180, 180))
    assert (sim.orders, sim.closed_orders) == ([], [order])


def test_the_price_is_the_close_of_the_last_bar_at_or_before_the_time():
    sim = simulator()
    times = [START, START + DAY - timedelta(microseconds=1), START + DAY, START + 99 * DAY]
    assert [sim.price_at("X", time)["Close"] for time in times] == [100, 100, 110, 120]
    assert sim.price_at("X", datetime(2020, 1, 2))["Close"] == 110
    east = timezone(timedelta(hours=2))
    assert sim.price_at("X", datetime(2020, 1, 2, 1, tzinfo=east))["Close"] == 100


@pytest.mark.parametrize(
    ("pair", "rates", "currencies"),
    [("EURUSD", [2, 4], ("EUR", "USD")), ("USDEUR", [0.5, 0.25], ("USD", "EUR"))],
)
def test_profit_converts_at_the_present_rate_and_margin_at_entry(pair, rates, currencies):
    sim = simulator()
    add(sim, "SAP", [100, 110], ("EUR", "EUR"))
    with pytest.raises(SymbolNotFound, match="EURUSD"):
        sim.create_order(BUY, "SAP", 1)
    add(sim, pair, rates, currencies)
    order = sim.create_order(BUY, "SAP", 1, fee=0)
    sim.tick(DAY)
    assert (order.profit, order.margin) == approx((400, 200))


def test_a_new_order_must_cover_its_margin_and_its_own_fee():
    sim = simulator(balance=1000)
    with pytest.raises(ValueError, match="margin"):
        sim.create_order(BUY, "X", 10, fee=0.01)
    assert sim.create_order(BUY, "X", 10, fee=0.01, raise_exception=False) is None
    assert figures(sim) == (1000, 1000, 0, [])
    assert sim.create_order(BUY, "X", 10, fee=0).id == 1


def test_reducing_is_never_refused_and_pays_no_fee():
    sim = simulator([100, 95], balance=1000, hedge=False)
    order = sim.create_order(BUY, "X", 10, fee=0)
    sim.tick(DAY)
    assert sim.create_order(SELL, "X", 2, fee=50) is order
    assert (sim.balance, order.volume, order.profit, order.margin) == approx((900, 8, -400, 800))
    assert sim.create_order(SELL, "X", 8, fee=50) is order
    assert (sim.balance, order.closed) == (approx(500), True)


def test_merged_orders_keep_the_first_id_and_place_and_each_its_own_cost():
    sim = simulator(hedge=False)
    add(sim, "Y", [5])
    first, other = sim.create_order(BUY, "X", 3, fee=1), sim.create_order(BUY, "Y", 1)
    sim.tick(DAY)
    assert sim.create_order(BUY, "X", 1, fee=5) is first
    assert (first.volume, first.entry_price, first.fee, first.margin) == approx((4, 102.5, 2, 410))
    assert first.profit == approx(300 - 30 - 50)
    assert (sim.orders, sim.symbol_orders("Y")) == ([first, other], [other])


def test_a_reversal_tests_only_its_remainder_and_is_refused_whole():
    sim = simulator(balance=1000, hedge=False)
    old = sim.create_order(BUY, "X", 10, fee=0)
    before = figures(sim)
    with pytest.raises(ValueError, match="margin"):
        sim.create_order(SELL, "X", 20.1, fee=0)
    assert figures(sim) == before
    new = sim.create_order(SELL, "X", 20, fee=0)
    assert (old.closed, new.id, new.type, new.volume, sim.orders) == (True, 2, SELL, 10, [new])


def test_tenths_add_up_to_flat():
    sim = simulator(hedge=False)
    for side, volume in ((BUY, 0.1), (BUY, 0.2), (SELL, 0.3)):
        sim.create_order(side, "X", volume, fee=0)
    assert figures(sim) == (10_000, 10_000, 0, [])


def test_closing_while_looping_closes_all():
    sim = simulator()
    for side in (BUY, SELL, BUY, SELL):
        sim.create_order(side, "X", 1)
    for order in sim.orders:
        sim.close_order(order)
    assert [order.id for order in sim.closed_orders] == [1, 2, 3, 4]


@pytest.mark.parametrize("stored", [False, True])
def test_a_time_before_the_first_bar_is_an_error(stored):
    sim = MtSimulator(symbols_filename=mtsim_marl.FOREX_DATA_PATH) if stored else simulator()
    symbol = next(iter(sim.symbols_info))
    sim.current_time = START - DAY
    with pytest.raises(ValueError, match="before its first bar"):
        sim.create_order(BUY, symbol, 1)
    with pytest.raises(ValueError, match="before its first bar"):
        sim.price_at(symbol, START - DAY)


def test_stop_out_closes_the_least_profitable_until_the_level_is_met():
    sim = simulator([100, 91], balance=1000)
    small, large = sim.create_order(BUY, "X", 3, fee=0), sim.create_order(BUY, "X", 7, fee=0)
    sim.tick(DAY)
    assert (sim.orders, sim.closed_orders) == ([small], [large])
    assert (sim.balance, sim.equity, sim.margin) == approx((370, 100, 300))


def test_a_debt_is_forgiven_only_when_flat():
    sim = simulator([100, 300], balance=1000)
    short, long = sim.create_order(SELL, "X", 1, fee=0), sim.create_order(BUY, "X", 1, fee=0)
    sim.tick(DAY)
    sim.close_order(short)
    sim.tick()
    assert (sim.balance, sim.equity, sim.orders) == (approx(-1000), approx(1000), [long])

    sim = simulator([100, 300], balance=1000)
    sim.create_order(SELL, "X", 1, fee=0)
    sim.tick(DAY)
    assert figures(sim) == (0, 0, 0, [])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        *(((BUY, "X", bad), "volume") for bad in (0, -1, 0.05, 0.15, 1000.1, math.nan, "1")),
        *(((BUY, "X", 1, bad), "fee") for bad in (-0.1, math.nan, None)),
        (("buy", "X", 1), "order_type"),
        ((BUY, "Z", 1), "Unknown symbol 'Z'"),
    ],
)
def test_a_bad_order_always_raises(arguments, cause):
    sim = simulator()
    with pytest.raises(ValueError, match=cause):
        sim.create_order(*arguments, raise_exception=False)
    assert figures(sim) == (10_000, 10_000, 0, [])


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        (lambda sim: sim.tick(1), "delta_time"),
        (lambda sim: sim.price_at("X", "2020-01-01"), "datetime"),
        (lambda sim: sim.price_at("Z", START), "'Z'"),
        (lambda sim: setattr(sim, "current_time", "2020-01-01"), "current_time"),
        (lambda sim: setattr(sim, "balance", math.nan), "balance"),
        (lambda sim: setattr(sim, "leverage", 0), "leverage"),
        (lambda sim: MtSimulator().tick(DAY), "current_time"),
    ],
)
def test_a_mistake_is_named(mistake, cause):
    with pytest.raises(ValueError, match=cause):
        mistake(simulator())


@pytest.mark.parametrize("volume", [0, 0.05, 0.15, -1, math.nan, math.inf, "1"])
def test_a_bad_part_is_not_closed(volume):
    sim = simulator()
    order = sim.create_order(BUY, "X", 1)
    with pytest.raises(ValueError, match="volume"):
        sim.close_order(order, volume)
    assert (order.volume, order.closed) == (1, False)


@pytest.mark.parametrize("volume", [1, 5000, 1e300])
def test_closing_more_than_an_order_holds_closes_only_that(volume):
    sim = simulator()
    first, second = (sim.create_order(BUY, "X", 1) for _ in range(2))
    sim.close_order(second, volume)
    assert (sim.orders, first.volume, second.volume) == ([first], 1, 1)


def test_an_order_too_large_to_count_is_refused():
    sim = simulator(balance=1e18, hedge=False)
    sim.symbols_info["X"] = replace(sim.symbols_info["X"], volume_max=1e12, volume_step=1)
    order = sim.create_order(BUY, "X", 6e10)
    with pytest.raises(ValueError, match="at most"):
        sim.create_order(BUY, "X", 6e10)
    assert order.volume == 6e10


def test_only_an_open_order_of_this_simulator_can_be_closed():
    sim, other = simulator(), simulator()
    own, foreign = sim.create_order(BUY, "X", 1), other.create_order(BUY, "X", 1)
    with pytest.raises(OrderNotFound):
        sim.close_order(foreign)
    sim.close_order(own)
    with pytest.raises(OrderNotFound):
        sim.close_order(own)


def test_state_lists_open_then_closed_orders_newest_first():
    sim = simulator()
    assert sim.get_state()["orders"].shape == (0, 14)
    orders = [sim.create_order(BUY, "X", 1, fee=0) for _ in range(4)]
    sim.tick(DAY)
    sim.close_order(orders[0])
    sim.close_order(orders[2])
    state = sim.get_state()
    frame = state.pop("orders")
    assert state.pop("current_time") == START + DAY
    assert state == approx(
        {"balance": 10_200, "equity": 10_400, "margin": 200}
        | {"free_margin": 10_200, "margin_level": 52}
    )
    assert ", ".join(frame.columns) == (
        "Id, Symbol, Type, Volume, Entry Time, Entry Price, Exit Time, Exit Price, "
        "Exit Balance, Exit Equity, Profit, Margin, Fee, Closed"
    )
    assert frame["Id"].tolist() == [4, 2, 3, 1]
    assert frame["Closed"].tolist() == [False, False, True, True]
    assert frame["Type"].tolist() == ["Buy"] * 4


def test_edited_bars_count_from_the_next_call():
    sim = MtSimulator(symbols_filename=mtsim_marl.FOREX_DATA_PATH)
    sim.current_time = datetime(2021, 8, 30, tzinfo=UTC)
    order = sim.create_order(BUY, "EURUSD", 1)
    sim.symbols_data["EURUSD"].loc[sim.current_time, "Close"] = 2.0
    sim.tick()
    assert order.exit_price == 2
    sim.symbols_data = {"EURUSD": pd.DataFrame({"Close": [4, 3]}, index=[START + DAY, START])}
    sim.tick()
    assert order.exit_price == 4


def test_an_edited_contract_counts_for_open_orders_too():
    sim = simulator()
    order = sim.create_order(BUY, "X", 1, fee=0)
    sim.symbols_info["X"].trade_contract_size = 20
    sim.tick(DAY)
    assert (order.profit, order.margin) == approx((200, 100))
    sim.symbols_info["X"].volume_step = 0.001
    assert sim.create_order(BUY, "X", 0.123).volume == 0.123


def test_a_tick_onto_a_missing_price_changes_nothing():
    sim = simulator([100, math.nan])
    sim.create_order(BUY, "X", 1)
    before = figures(sim)
    with pytest.raises(ValueError, match="X has a Close of nan"):
        sim.tick(DAY)
    assert (figures(sim), sim.current_time) == (before, START)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda sim: pickle.loads(pickle.dumps(sim))])
def test_a_copy_shares_nothing(clone):
    sim = simulator()
    order = sim.create_order(BUY, "X", 1, fee=0)
    twin = clone(sim)
    twin.symbols_data["X"]["Close"] *= 2
    twin.symbols_info["X"].trade_contract_size = 1
    twin.tick(DAY)
    assert twin.close_order(twin.orders[0]) == approx(120)
    assert twin.create_order(BUY, "X", 1).id == 2
    sim.tick(DAY)
    assert (sim.orders, order.profit, sim.balance) == ([order], approx(100), 10_000)


def test_there_is_no_cap_on_orders():
    sim = simulator([100, 101, 1], balance=100_000)
    orders = [sim.create_order(BUY, "X", 0.2, fee=0) for _ in range(2000)]
    sim.tick(DAY)
    assert sim.close_order(orders[1000]) == approx(2)
    assert (len(sim.orders), sim.equity) == (1999, approx(104_000))
    sim.tick(DAY)
    assert (sim.orders, len(sim.closed_orders), sim.balance) == ([], 2000, 0)


def test_symbols_are_saved_and_loaded(tmp_path):
    sim, other, path = simulator(), MtSimulator(), tmp_path / "symbols.pkl"
    assert other.load_symbols(path) is False
    with pytest.raises(FileNotFoundError):
        MtSimulator(symbols_filename=path)
    sim.save_symbols(path)
    assert other.load_symbols(str(path)) is True
    assert other.symbols_info == sim.symbols_info
    assert other.symbols_data["X"]["Close"].to_dict() == sim.symbols_data["X"]["Close"].to_dict()
    assert MarketData.load(path).symbols == ["X"]


@pytest.mark.parametrize("name", ["FOREX", "STOCKS", "CRYPTO", "MIXED"])
def test_bundled_data_is_parquet_and_not_pickled(name):
    assert Path(getattr(mtsim_marl, f"{name}_DATA_PATH")).read_bytes().startswith(b"PAR1")
