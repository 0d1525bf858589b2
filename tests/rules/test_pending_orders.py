"""Orders that rest, and levels, at the auctions. The bars here are flat, so nothing is inside."""

import math

import polars as pl
import pytest
from markets import Paper
from pytest import approx

from mtsim_marl import CANCEL, MODIFY, AsxTransaction, InputError, Status


def test_without_until_a_limit_lapses():
    paper = Paper([100, 98, 98])
    paper.act(lambda b: b.buy("X", 1, 99))
    assert paper.turn().pending() == []
    assert paper.act().fills == []


def test_a_resting_limit_fills_at_the_auctions_price_after_a_gap():
    paper = Paper([100, 100, 97, 97], spread=2)
    turn = paper.act(lambda b: b.buy("X", 5, 99, until="cancelled"))
    assert [str(result) for result in turn.results] == ["buy 5 X: placed as order 1"]
    assert turn.pending() == [(1, "X", 5, 99, None, None, None, None, None, None)]
    assert paper.act().fills == []
    turn = paper.act()
    assert [(f.volume, f.price, f.cause, f.order_id) for f in turn.fills] == [(5, 98, "limit", 1)]
    assert turn.pending() == []


@pytest.mark.parametrize(("side", "gap"), [(1, 110), (-1, 90)])
def test_a_gap_through_a_stop_fills_at_the_open(side, gap):
    paper = Paper([100, gap, gap], spread=2, slippage=0.5)
    paper.act(lambda b: b.trade("X", side, stop=100 + 3 * side))
    assert paper.fills() == [(side, gap + side, "stop")]


def test_a_gap_through_a_stop_loss_or_take_profit_fills_at_the_open():
    for gap, cause in ((80, "stop_loss"), (120, "take_profit")):
        paper = Paper([100, gap, gap], spread=2)
        paper.act(lambda b: b.buy("X", 3, sl=95, tp=105))
        assert paper.fills() == [(-3, gap - 1, cause)]


@pytest.mark.parametrize(("price", "fires"), [(101.9, False), (102, True)])
def test_a_buy_stop_goes_by_the_ask(price, fires):
    paper = Paper([100, price, price], spread=2)
    paper.act(lambda b: b.buy("X", 1, stop=103))
    assert bool(paper.fills()) == fires


@pytest.mark.parametrize(("price", "fires"), [(96.1, False), (96, True)])
def test_a_longs_stop_loss_goes_by_the_bid(price, fires):
    paper = Paper([100, price, price], spread=2)
    paper.act(lambda b: b.buy("X", 1, sl=95))
    assert bool(paper.fills()) == fires


def test_a_stop_with_a_limit_goes_on_as_that_limit():
    paper = Paper([100, 105, 101, 101])
    paper.act(lambda b: b.buy("X", 1, 102, stop=103))
    (order,) = paper.act().pending()
    assert (order.limit, order.stop) == (102, None)
    assert paper.fills() == [(1, 101, "limit")]


@pytest.mark.parametrize(("until", "lasts"), [(1, 0), (3, 2), ("day", 3), ("cancelled", 7)])
def test_expiry(until, lasts):
    paper = Paper([100] * 8, per_day=4)
    seen = [paper.act(lambda b: b.buy("X", 1, 90, until=until)), *(paper.act() for _ in range(7))]
    assert [len(turn.pending()) for turn in seen] == [1] * lasts + [0] * (8 - lasts)


def test_what_is_left_of_a_limit_rests():
    paper = Paper(n_agents=2, impact=0.01, spread=0.2)
    paper.act(lambda b: b.buy("X", 20, 99.96, until="day"), lambda b: b.sell("X", 5))
    assert (
        str(paper.turn().results[0]) == "buy 20 X: filled only 5 at 99.96, and the rest is order 1"
    )
    assert paper.turn(1).book("X") == ([(99.96, 15)], [])
    paper.act(None, lambda b: b.sell("X", 15))
    assert (paper.orders(), paper.turn().pending()) == ([(20, approx(100))], [])


def test_the_book_sums_limits_by_price_and_hides_stops_and_levels():
    paper = Paper(n_agents=3, accounts={"trader_0": "red", "trader_1": "red"})
    paper.act(
        lambda b: b.buy("X", 1, 99, until=9).buy("X", 2, 98, until=9).sell("X", 3, 102, until=9),
        lambda b: b.buy("X", 4, 99, until=9).buy("X", 5, 104, stop=103),
        lambda b: b.buy("X", 6, 99, until=9).buy("X", 1, tp=101, sl=90),
    )
    assert paper.turn(2).book("X") == ([(99, 11), (98, 2)], [(102, 3)])
    assert [len(paper.turn(seat).pending()) for seat in range(3)] == [5, 5, 1]


def test_cancel_and_modify():
    paper = Paper({"X": [100] * 6, "Y": [50] * 6})
    turn = paper.act(
        lambda b: b.buy("X", 1, 90, until=9, sl=80).buy("X", 2, stop=110).buy("Y", 3, stop=60)
    )
    first, second, _ = turn.pending()
    turn = paper.act(
        lambda b: b.cancel(second).modify(first, volume=4, limit=95, sl=0, tp=99, until=2)
    )
    assert [str(r) for r in turn.results] == ["cancel order 2: done", "modify order 1: done"]
    assert turn.pending("X") == [(1, "X", 4, 95, None, None, 99, None, 1, None)]
    assert paper.act(lambda b: b.cancel("Y")).pending() == []


@pytest.mark.parametrize(
    ("act", "status"),
    [
        (lambda b: b.buy("X", 1, stop=101), Status.WRONG_SIDE),
        (lambda b: b.sell("X", 1, stop=99), Status.WRONG_SIDE),
        (lambda b: b.buy("X", 1, sl=99), Status.WRONG_SIDE),
        (lambda b: b.buy("X", 1, tp=98), Status.WRONG_SIDE),
        (lambda b: b.sell("X", 1, sl=100), Status.WRONG_SIDE),
        (lambda b: b.buy("X", 1, 90, until=5, sl=95), Status.WRONG_SIDE),
        (lambda b: b.buy("X", 1, stop=110, tp=105), Status.WRONG_SIDE),
        (lambda b: b.protect("X", sl=99.5), Status.WRONG_SIDE),
        (lambda b: b.modify(1, stop=100), Status.WRONG_SIDE),
        (lambda b: b.buy("X", 1, stop=110).buy("X", 1, stop=111), Status.TOO_MANY_PENDING),
        (lambda b: b.cancel(7), Status.ORDER_GONE),
        (lambda b: b.cancel(1).cancel(1), Status.ORDER_GONE),
        (lambda b: b.cancel("Y"), Status.ORDER_GONE),
        (lambda b: b.modify(7, sl=1), Status.ORDER_GONE),
        (lambda b: b.protect("Y", sl=1), Status.NO_POSITION),
        (lambda b: b.buy("X", 1, 90, until=0), Status.BAD_EXPIRY),
        (lambda b: b.buy("X", 1, 90, until=-1), Status.BAD_EXPIRY),
        (lambda b: b.buy("X", 1, 90, until=1.5), Status.BAD_EXPIRY),
        (lambda b: b.sell("X", 1, stop=0), Status.NEGATIVE_PRICE),
        (lambda b: b.buy("X", 1, trail=-1), Status.NEGATIVE_PRICE),
        (lambda b: b.buy("X", 1, sl=math.nan), Status.NOT_A_NUMBER),
        (lambda b: b.buy("X", 1, stop=math.inf), Status.NOT_A_NUMBER),
        (lambda b: b.buy("X", 10**6, stop=110), Status.NO_FUNDS),
        (lambda b: b.modify(1, volume=10**6), Status.NO_FUNDS),
        (lambda b: b.modify(1, stop=10**6), Status.NO_FUNDS),
        (lambda b: b.modify(1, volume=0.5), Status.VOLUME_TOO_SMALL),
    ],
)
def test_each_mistake_has_its_status_in_words(act, status):
    paper = Paper({"X": [100] * 4, "Y": [50] * 4}, spread=2, max_pending=2)
    paper.act(lambda b: b.buy("X", 1).buy("X", 1, stop=120))
    turn = paper.act(act)
    assert turn.results[-1].status == status
    assert len(str(turn.results[-1]).partition(": ")[2].split()) > 2
    assert (turn.fills, turn.orders("X")[0].sl) == ([], None)


def test_a_word_that_is_no_expiry_is_an_error():
    with pytest.raises(InputError, match="'day' or 'cancelled', not 'week'"):
        Paper().act(lambda b: b.buy("X", 1, 90, until="week"))


@pytest.mark.parametrize("operation", [CANCEL, MODIFY])
def test_an_operation_of_pending_orders_needs_their_fields(operation):
    assert Paper().send(AsxTransaction(0, operation, 1, 0)).statuses == [Status.UNKNOWN_OPERATION]


def test_a_full_table_takes_an_order_in_place_of_one_cancelled_in_the_same_batch():
    paper = Paper(max_pending=1)
    paper.act(lambda b: b.buy("X", 1, stop=110))
    turn = paper.act(lambda b: b.cancel("X").buy("X", 2, stop=111))
    assert [(order.id, order.stop) for order in turn.pending()] == [(2, 111)]


def test_an_order_without_funds_sits_out_and_the_oldest_goes_first():
    paper = Paper([100, 90, 90, 90, 90])
    paper.act(lambda b: b.buy("X", 80, 95, until=9).buy("X", 70, 95, until=9))
    assert paper.fills() == [(80, 90, "limit")]
    assert paper.act(lambda b: b.sell("X", 80)).position("X") == 70


def test_new_orders_are_funded_before_those_that_rest():
    paper = Paper([100, 90, 90])
    paper.act(lambda b: b.buy("X", 80, 95, until=9))
    turn = paper.act(lambda b: b.buy("X", 100))
    assert (turn.position("X"), len(turn.pending())) == (100, 1)


@pytest.mark.parametrize("settings", [{}, {"allow_short": False}])
def test_closing_is_never_refused(settings):
    paper = Paper([100, 100, 90, 90], **settings)
    paper.act(lambda b: b.buy("X", 100))
    paper.act(lambda b: b.sell("X", 100, 120, until=9).sell("X", 100, stop=95))
    assert paper.fills() == [(-100, 90, "stop")]


def test_a_cash_account_never_goes_short():
    paper = Paper([100, 100, 90, 90], allow_short=False)
    paper.act(lambda b: b.buy("X", 10, sl=96))
    paper.act(lambda b: b.sell("X", 10, stop=95).sell("X", 8, stop=94))
    assert paper.act(lambda b: b.sell("X", 3)).position("X") == 0


def test_a_cash_account_cannot_raise_an_offer_beyond_its_holding():
    paper = Paper(allow_short=False)
    paper.act(lambda b: b.buy("X", 10))
    paper.act(lambda b: b.sell("X", 5, 110, until=math.inf))
    turn = paper.act(lambda b: b.modify(1, volume=11).modify(1, volume=10))
    assert [result.status for result in turn.results] == [Status.NO_SHORTS, Status.DONE]
    assert [(order.volume, order.steps_left) for order in turn.pending()] == [(-10, None)]


def test_one_cancels_the_other_and_they_share_their_funds():
    paper = Paper([100, 90, 90])
    turn = paper.act(lambda b: b.buy("X", 90, stop=105, oco="a").sell("X", 90, stop=95, oco="a"))
    assert [order.oco for order in turn.pending()] == ["a", "a"]
    assert (paper.fills(), paper.turn().pending()) == ([(-90, 90, "stop")], [])


def test_only_one_of_a_name_fills_in_an_auction_and_the_price_is_that_of_one():
    paper = Paper({"X": [100, 90, 90], "Y": [100, 90, 90]}, impact=0.1)
    paper.act(lambda b: b.buy("Y", 10, 95, until=9, oco="a").buy("X", 10, 95, until=9, oco="a"))
    assert paper.fills() == [(10, approx(90.5), "limit")]
    assert (paper.mid("X"), paper.mid("Y"), paper.turn().pending()) == (90, approx(91), [])


def levels(turn):
    return [(p.volume, p.sl, p.tp, p.trail) for p in turn.orders("X")]


def test_a_position_has_the_levels_of_the_latest_order_that_added_to_it():
    paper = Paper()
    assert levels(paper.act(lambda b: b.buy("X", 3, sl=90, tp=110))) == [(3, 90, 110, None)]
    assert levels(paper.act(lambda b: b.sell("X", 1, sl=120))) == [(2, 90, 110, None)]
    assert levels(paper.act(lambda b: b.buy("X", 1, sl=95))) == [(3, 95, None, None)]
    assert levels(paper.act(lambda b: b.buy("X", 1))) == [(4, None, None, None)]
    assert levels(paper.act(lambda b: b.sell("X", 5, sl=105))) == [(-1, 105, None, None)]


def test_hedged_positions_each_have_their_own_levels():
    paper = Paper([100, 100, 94, 94], hedge=True)
    turn = paper.act(lambda b: b.buy("X", 1, sl=90).buy("X", 2, hedge=True, tp=120))
    paper.act(lambda b: b.protect(turn.orders("X")[1], sl=95, tp=0))
    assert levels(paper.turn()) == [(1, 90, None, None), (2, 95, None, None)]
    assert paper.fills() == [(-2, 94, "stop_loss")]


@pytest.mark.parametrize(("stop", "position"), [(99, -1), (97, -2)])
def test_a_reversal_with_a_stop_loss_after_a_gap(stop, position):
    """Above the stop-loss, the order closes the long. Under it, the stop-loss has done that."""
    paper = Paper([100, 95, 95])
    paper.act(lambda b: b.buy("X", 1, sl=98).sell("X", 2, stop=stop, sl=101))
    assert levels(paper.act()) == [(position, 101, None, None)]


def test_a_stop_loss_takes_only_what_the_batch_leaves():
    paper = Paper([100, 110, 110])
    paper.act(lambda b: b.sell("X", 5, sl=105))
    turn = paper.act(lambda b: b.buy("X", 3))
    assert [(f.volume, f.cause) for f in turn.fills] == [(3, "batch"), (2, "stop_loss")]


def test_a_limit_that_does_not_fill_does_not_hold_a_stop_loss_back():
    paper = Paper([100, 90, 90], impact=1e-9)
    paper.act(lambda b: b.buy("X", 5, sl=95))
    assert paper.act(lambda b: b.sell("X", 5, 120)).position("X") == 0


def test_a_trailing_stop_follows_the_best_bid_and_never_goes_back():
    paper = Paper([100, 104, 102, 107, 103, 103], spread=2)
    turns = [paper.act(lambda b: b.buy("X", 1, trail=3)), paper.act(), paper.act(), paper.act()]
    assert [turn.orders("X")[0].sl for turn in turns] == [100, 100, 103, 103]
    assert paper.fills() == [(-1, 102, "stop_loss")]


def test_orders_fire_while_the_day_is_skipped_and_the_agent_hears_of_all():
    paper = Paper([100, 103, 103, 111, 111, 111, 111], per_day=5)
    turn = paper.act(lambda b: b.buy("X", 1, stop=102, tp=110).end_day())
    assert [(f.time.minute, f.price, f.cause, f.profit) for f in turn.fills] == [
        (1, 103, "stop", 0),
        (3, 111, "take_profit", 8),
    ]


def test_an_account_that_ends_leaves_no_orders():
    paper = Paper(n_agents=2)
    paper.act(lambda b: b.buy("X", 1, 90, until="cancelled"))
    paper.env.close_out("trader_0")
    paper.step()
    assert paper.turn(1).book("X") == ([], [])


def test_a_cascade():
    """Each sale moves the price 2, past the next stop. A resting bid buys from the last."""
    paper = Paper([100] * 9, n_agents=6, impact=0.02, leverage=5)
    holders = [lambda b, sl=sl: b.buy("X", 100, sl=sl) for sl in (99, 97, 95, 93)]
    paper.act(*holders, lambda b: b.sell("X", 400), lambda b: b.buy("X", 40, 92.2, until=9))
    paper.act(*[None] * 4, lambda b: b.sell("X", 60))
    paper.finish()
    deals = paper.env.pool.deals().filter(~pl.col("cause").is_in(["batch", "episode_end"]))
    assert [(d["time"].minute, d["cause"], d["volume"], d["price"]) for d in deals.to_dicts()] == [
        (1, "stop_loss", -100, approx(97.8)),
        (2, "stop_loss", -100, approx(95.8)),
        (2, "stop_loss", -100, approx(93.8)),
        (3, "stop_loss", -100, approx(92.2)),
        (3, "limit", 40, approx(92.2)),
    ]


@pytest.mark.parametrize("names_position", [False, True])
def test_protecting_a_position_covers_what_the_batch_has_added_to_it(names_position):
    paper = Paper([100, 100, 100, 94, 94])
    (held,) = paper.act(lambda b: b.buy("X", 10, sl=90, tp=120)).orders("X")
    what = held if names_position else "X"
    (held,) = paper.act(lambda b: b.buy("X", 5).protect(what, sl=95)).orders("X")
    assert (held.volume, held.sl, held.tp) == (15, 95, 120)
    paper.act()
    assert [(f.volume, f.price, f.cause) for f in paper.act().fills] == [(-15, 94, "stop_loss")]
