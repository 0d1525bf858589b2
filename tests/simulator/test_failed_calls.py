from datetime import UTC, datetime

import pytest

from mtsim_marl import (
    FOREX_DATA_PATH,
    STOCKS_DATA_PATH,
    InputError,
    MarketData,
    MtSimulator,
    OrderType,
    SymbolInfo,
)


def test_a_symbol_with_no_price_yet_is_refused_however_often_it_is_tried(tmp_path):
    stocks = MarketData.load(STOCKS_DATA_PATH)
    frames = {"AAPL": stocks.frame("AAPL"), "TSLA": stocks.frame("TSLA").iloc[40:]}
    MarketData.from_frames(frames).save(tmp_path / "set")
    simulator = MtSimulator(symbols_filename=tmp_path / "set")
    simulator.current_time = datetime(2021, 5, 10, tzinfo=UTC)
    simulator.create_order(OrderType.Buy, "AAPL", 1)
    for _ in range(2):
        with pytest.raises(InputError, match="before its first bar"):
            simulator.create_order(OrderType.Buy, "TSLA", 1)
    assert simulator.create_order(OrderType.Buy, "AAPL", 1).entry_price > 100


def test_a_refused_symbol_that_is_then_deleted_leaves_the_others_prices_right():
    sim = MtSimulator(symbols_filename=FOREX_DATA_PATH)
    sim.current_time = datetime(2021, 6, 1, tzinfo=UTC)
    order = sim.create_order(OrderType.Buy, "USDJPY", 1.0)
    equity = sim.equity
    sim.symbols_info["X"] = SymbolInfo("X", "Stock", "SEK", "SEK", 1, 1, 1, 10, 1)
    with pytest.raises(ValueError, match="SEK"):
        sim.create_order(OrderType.Buy, "X", 1.0)
    del sim.symbols_info["X"]
    sim.tick()
    assert (order.exit_price, sim.equity) == (order.entry_price, equity)
