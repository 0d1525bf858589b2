import json
from dataclasses import replace
from datetime import date

import numpy as np
import pytest
from backtested import Cyclist, Follower, from_returns, on_paper
from markets import contract, daily_data

from mtsim_marl import Agent, InputError, MarketData, Match, backtest, sweep
from mtsim_marl.arena.backtesting.labels import STATISTICS

DAILY = {"steps_per_day": 1, "impact_half_life": 1}


def column(result, name):
    return pytest.approx(result.trades[name].to_list())


def test_each_part_of_a_position_bears_its_share_of_the_entries():
    steps = {
        0: lambda batch: batch.buy("X", 10),
        1: lambda batch: batch.buy("X", 30),
        2: lambda batch: batch.sell("X", 10),
        3: lambda batch: batch.sell("X", 40),  # closes 30, and opens a short of 10
    }
    result = on_paper([100, 104, 110, 100, 90], steps, spread=0.2, commission=[{"flat": 4}])
    assert result.trades.select("side", "volume", "cause").rows() == [
        ("long", 10, "agent"),
        ("long", 30, "agent"),
        ("short", 10, "episode_end"),
    ]
    assert column(result, "entry_price") == [103.1, 103.1, 99.9]
    assert column(result, "exit_price") == [109.9, 99.9, 90.1]
    assert column(result, "spread") == [2, 6, 2]
    assert column(result, "commission") == [2 + 4, 6 + 3, 1 + 4]
    assert column(result, "profit") == [62, -105, 93]
    assert column(result, "return") == [62 / 1031, -105 / 3093, 93 / 999]
    expected = {"net_worth": 10_050, "win_rate": 2 / 3, "profit_factor": 155 / 105}
    expected |= {"expectancy": 50 / 3, "commission": 20, "spread": 10, "impact": 0}
    assert {key: result.stats[key] for key in expected} == pytest.approx(expected)


def test_a_trade_has_its_last_levels_and_a_bar_that_reaches_both_is_counted():
    steps = {
        0: lambda batch: batch.buy("X", 10, sl=90, tp=105),
        1: lambda batch: batch.protect("X", sl=95),
        3: lambda batch: batch.buy("X", 10),
    }
    result = on_paper([100, 100, (100, 106, 94, 100), 100], steps, slippage=0)
    assert result.trades.select("sl", "tp", "exit_price", "cause").rows() == [
        (95, 105, 95, "stop_loss"),
        (None, None, 100, "episode_end"),
    ]
    assert result.stats["doubtful_bars"] == 1 and result.stats["impact"] == 0
    assert any("decided against you" in note for note in result.notes)


def test_the_curve_and_its_statistics():
    closes = np.array([[100.0, 110, 99, 88, 121, 110, 110]]).T
    data = daily_data(np.vstack([closes[:1], closes[:-1]]), closes)
    steps = {0: lambda batch: batch.buy("S0", 50), 4: lambda batch: batch.close("S0")}
    result = backtest(Follower(steps), data, window_size=1, spread=0)
    worths = np.array([10_000, 10_500, 9950, 9400, 11_050, 11_050, 11_050])
    assert result.equity["net_worth"].to_list() == pytest.approx(worths[1:])
    assert result.equity["buy_and_hold"].to_list() == pytest.approx(100 * closes[1:, 0])
    returns = worths[1:] / worths[:-1] - 1
    expected = {
        "max_drawdown": 1100 / 10_500,
        "drawdown_days": 3,
        "exposure": 5 / 6,
        "sharpe": returns.mean() / returns.std(ddof=1) * 365.25**0.5,
        "sortino": returns.mean() / np.sqrt((returns[1:3] ** 2).sum() / 6) * 365.25**0.5,
        "yearly_return": None,  # of six days
    }
    assert {key: result.stats[key] for key in expected} == pytest.approx(expected)


class Restless(Agent):
    def reset(self, seed):
        self.random, self.worths = np.random.default_rng(0), []

    def act(self, turn):
        self.worths.append(turn.net_worth)
        batch = turn.batch()
        for symbol in self.random.choice(turn.symbols, 3):
            volume = turn.lots(symbol, self.random.normal() * 20_000)
            batch.trade(symbol, volume, hedge=turn.hedge and self.random.random() < 0.5)
        return batch


@pytest.mark.parametrize("hedge", [False, True])
def test_the_curve_is_the_engines_own_in_other_currencies(hedge):
    forex = MarketData.load("forex")
    # With no gaps, what a turn shows at an open is the net worth at the close before.
    frames = {name: forex.frame(name) for name in forex.symbols}
    frames = {name: frame.assign(Open=frame["Close"].shift()) for name, frame in frames.items()}
    frames = {name: f.assign(High=1e3, Low=1e-3)[1:] for name, f in frames.items()}
    data, agent = MarketData.from_frames(frames, forex.symbols_info), Restless()
    costs = {"spread": 0.0002, "commission": [{"per_lot": 3}], "depth": 1e8}
    result = backtest(agent, data, hedge=hedge, balance=1e5, **costs)
    curve = result.equity["net_worth"].to_list()
    assert len(result.trades) > 50 and curve[:-1] == pytest.approx(agent.worths[1:], abs=1e-6)
    assert curve[-1] == pytest.approx(1e5 + result.trades["profit"].sum())

    match = Match([Restless()], data=data, hedge=hedge, balance=1e5, days=None, **costs | DAILY)
    assert match.play()[0].net_worth == pytest.approx(result.stats["net_worth"])
    for kind in ("spread", "impact", "commission"):
        assert result.stats[kind] == pytest.approx(match.pool.deals()[kind].sum())


def test_swaps_wear_the_curve_down_while_a_position_is_held():
    swapping = replace(contract(), swap_mode="money", swap_long=-2.0, swap_rollover3days=5)
    steps = {0: lambda batch: batch.buy("X", 10), 6: lambda batch: batch.close("X")}
    result = on_paper([100] * 8, steps, per_day=2, contract=swapping)
    assert result.stats["swap"] == 60
    assert (10_000 - result.equity["net_worth"]).to_list() == [0, 10, 20, 30, 40, 50, 60, 60]


def test_by_default_a_deep_fall_ends_nothing_and_nothing_is_borrowed():
    result = on_paper([100, 50, 10, 100], {0: lambda batch: batch.buy_max("X")})
    assert result.equity["net_worth"].to_list() == [10_000, 5000, 1000, 10_000]


def test_a_bust_is_told_and_the_dates_go_on():
    result = on_paper([100, 100, 250, 50, 50], {0: lambda batch: batch.sell("X", 90)})
    assert result.equity["net_worth"].to_list() == [10_000, 10_000, -3500, -3500, -3500]
    assert result.buy_and_hold["return"] == -0.5
    assert "went bust on 2024-01-02" in result.notes[0]
    json.dumps(result.to_json_obj(), allow_nan=False)


def test_with_no_trades_nothing_is_nan():
    result = backtest("hold", "stocks")
    stats = json.loads(json.dumps(result.to_json_obj(), allow_nan=False))["stats"]
    assert list(stats) == list(STATISTICS) and "sent no orders" in result.notes[0]
    assert (stats["trades"], stats["sharpe"], stats["win_rate"]) == (0, None, None)


def test_a_share_that_costs_more_than_the_balance_is_hinted_at():
    result = on_paper([20_000] * 4, {0: lambda batch: batch.buy("X", 10_000 // 20_000)})
    assert "raise the balance" in result.notes[0]


def test_refused_orders_are_among_the_notes():
    (note,) = on_paper([100] * 4, {0: lambda batch: batch.buy("X", 101)}).notes
    assert note.startswith("1 of 1 rows did nothing: not enough funds. The first asked for 101")


def test_features_that_could_not_be_fully_checked_are_among_the_notes():
    data = from_returns(np.random.default_rng(0).normal(0, 0.01, 60))
    frame = data.frame("S0")[["Close"]]

    def mixed(data):
        return frame.assign(rose=data.frame("S0")["Close"].diff() > 0)

    swept = sweep(Cyclist, data, {"day": [0]}, features=mixed, workers=1).backtest
    for result in (backtest("hold", data, features=frame), swept):
        assert "could not be fully checked for look-ahead: Close." in result.notes[0]
    swept = sweep(Cyclist, data, {"day": [0]}, features=lambda data: data.frame("S0"), workers=1)
    assert "Close" not in " ".join(swept.backtest.notes)


def test_it_begins_at_the_first_window_whatever_the_seed_and_the_days():
    data = from_returns(np.zeros(100))
    for seed in range(3):
        result = backtest("hold", data, seed=seed, days=5)
        assert (result.start, result.end) == (date(2020, 1, 11), date(2020, 1, 15))
    assert "first window: 10." in result.terms
    assert "window" not in backtest("hold", data, start="2020-02-01").terms


def test_buy_and_hold_waits_for_a_late_symbol_and_keeps_one_that_ends():
    prices = np.column_stack([np.repeat([10, 20, np.nan], 10), np.repeat([np.nan, 50, 150], 10)])
    result = backtest("hold", daily_data(prices, prices), window_size=1)
    assert result.equity["buy_and_hold"][[0, 10, 28]].to_list() == [10_000, 15_000, 25_000]
    assert "start for S1" in result.notes[1] and "end for S0" in result.notes[2]


def test_the_account_is_in_the_currency_of_the_prices():
    assert on_paper([100], {}, contract=contract("AUD", "AUD")).unit == "AUD"
    assert backtest("hold", "forex", symbols=["USDJPY"]).unit == "USD"


def test_drawn_days_still_have_one_row_a_bar():
    result = backtest("buy-and-hold", "tech", start="2006-01-03", days=4, steps_per_day=6)
    assert len(result.equity) == 4 and any("drawn" in note for note in result.notes)
    real = backtest("buy-and-hold", "tech", start="2006-01-03", days=4)
    assert result.equity["net_worth"].to_list() == pytest.approx(real.equity["net_worth"].to_list())


def test_a_wrong_setting_is_named():
    with pytest.raises(InputError, match="Did you mean 'spread'"):
        backtest("hold", "stocks", spred=0)


def test_a_figure_that_rounds_to_zero_has_no_minus():
    shown = [STATISTICS[key].show(-1e-9) for key in ("return", "sharpe", "exposure", "swap")]
    assert shown == ["+0.00%", "0.00", "0.0%", "0.00"]


@pytest.mark.parametrize("symbol", ["EURUSD", "USDJPY", "GBPJPY"])
def test_buy_and_hold_is_what_holding_a_pair_gives(symbol):
    result = backtest("buy-and-hold(exposure=1)", "forex", symbols=[symbol], spread=0, balance=1e6)
    assert result.buy_and_hold["return"] == pytest.approx(result.stats["return"], rel=0.01)


def test_a_batch_that_was_never_sent_is_among_the_notes(tmp_path):
    row = '{"symbol": "IBM", "stock_operation": "buy", "volume": 1}'
    (tmp_path / "a.jsonl").write_text(f'{{"time": "2005-03-02", "transactions": [{row}]}}')
    with pytest.warns(UserWarning, match="window_size"):
        assert "did not send 1" in backtest(tmp_path / "a.jsonl", end="2005-04-01").notes[-1]
