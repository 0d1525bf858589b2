"""Break the engine in small ways, one at a time, and see that a test notices each.

All the breaks are written into one temporary copy, each behind a switch, so that the engine is
compiled only once. Give numbers to try only those. With 0 nothing is broken, and all must pass.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
QUICKEST_FIRST = (
    "pending_orders",
    "inside_a_bar",
    "roles",
    "swaps",
    "hedged_margin",
    "rows",
    "calculation_modes",
    "mini_step",
    "corners",
    "clearing",
)

# A module of the engine, an expression that its compiled code has once, and what takes its place.
BREAKS = [
    ("roles", "_keep_sure_orders(market, account, symbol)", "0"),
    ("roles", "pending.steps and pending.symbol == symbol", "False"),
    ("roles", "entry.is_plain and is_met", "is_met"),
    ("roles", "paper_profit - task.paper_profit", "paper_profit"),
    ("roles", "not account.forfeits", "True"),
    ("roles", "market.clock.is_over", "False"),
    ("liquidation", "market.rules.has_roles", "False"),
    (
        "filling",
        "value_of(quote, trade.steps, each) + commission",
        "value_of(quote, trade.steps, each)",
    ),
    ("accounting", "account.bank - account.written_off", "account.bank + account.written_off"),
    (
        "accounting",
        "account.equity / account.margin < level",
        "account.equity / account.margin <= level",
    ),
    ("accounting", "value <= tiers[index].up_to", "value < tiers[index].up_to"),
    ("accounting", "account.leverage if quote.is_leveraged else 1.0", "account.leverage"),
    ("accounting", "price if quote.margin_follows_price else 1.0", "price"),
    ("accounting", "quote.margin_currency_rate", "quote.rate"),
    (
        "accounting",
        "1.0 if account.is_cash else quote.margin_kept_share",
        "quote.margin_kept_share",
    ),
    ("funding", "side == BUY and quote.margin_follows_price", "side == BUY"),
    (
        "screening",
        "margin_at(account, quote, 1, quote.mid + loss)",
        "value_of(quote, 1, quote.mid + loss) / account.leverage",
    ),
    ("screening", "value_of(quote, 1, quote.impact) + more_margin", "more_margin"),
    ("screening", "(entry.side == BUY) & (order.limit == 0)", "False"),
    ("screening", "max(entry.limit - quote.mid, 0.0)", "0.0"),
    ("admission", "account.leverage != leverage", "leverage == 0"),
    ("pending", "entry.side * position.steps > 0", "False"),
    ("booking", "steps + abs(position.steps)", "steps + position.steps"),
    ("booking", "profit - position.profit * share", "profit - position.profit"),
    ("funding", "ceiling + 1", "ceiling"),
    ("funding", "earlier + entry.steps - offset", "earlier + entry.steps + offset"),
    ("funding", "change - displaced", "change + displaced"),
    ("screening", "cost * _SAFETY", "cost / _SAFETY"),
    ("screening", "abs(quote.displacement)", "quote.displacement"),
    (
        "admission",
        "account.bank if is_top_up else min(account.room, account.undisplaced_room)",
        "account.bank if is_top_up else max(account.room, account.undisplaced_room)",
    ),
    ("admission", "entry.steps > sellable", "entry.steps > sellable + 1"),
    ("matching", "pushing.better - opposing.total", "pushing.total - opposing.total"),
    ("matching", "max(pushing.total - opposing.total, least)", "most"),
    ("screening", "not market.seats[seat].is_plain", "False"),
    ("sorting", "entry.steps > other.steps", "entry.steps < other.steps"),
    ("dealer", "quote.impact * net / 2", "quote.impact * (net // 2)"),
    ("dealer", "min(quote.half_spread, _average_move(quote, net))", "quote.half_spread"),
    ("funding", "trade.impact_fee - earlier_fee", "earlier_fee - trade.impact_fee"),
    ("liquidation", "displace(quote, 0.0)", "displace(quote, quote.displacement)"),
    ("impact", "_FLOOR_SHARE * historical", "-_FLOOR_SHARE * historical"),
    ("liquidation", "market.auctions[symbol].net", "-market.auctions[symbol].net"),
    (
        "liquidation",
        "net_worth(account) < account.bust_line",
        "net_worth(account) <= account.bust_line",
    ),
    ("timekeeping", "market.rules.decay", "market.rules.decay**2"),
    ("timekeeping", "clock.step * history.bar_seconds", "(clock.step + 1) * history.bar_seconds"),
    ("levels", "side * (quote - stop) >= 0", "side * (quote - stop) > 0"),
    ("levels", "side * (limit - quote) >= 0", "side * (limit - quote) > 0"),
    ("levels", "sl == 0 or side * (level - sl) > 0", "True"),
    ("pending", "clock.tick + until", "clock.tick + until + 1"),
    ("tidying", "pending.end_tick * (pending.target >= NET)", "NEVER"),
    ("tidying", "account.is_in_reach or not is_quiet", "not is_quiet"),
    ("reach", "quote.impact * auction.most_bought", "0.0"),
    ("reach", "auction.lowest <= nearest.below", "auction.highest <= nearest.below"),
    ("resting", "not is_funded(account, outlook)", "False"),
    ("resting", "rival.oco == pending.oco and rival.is_admitted", "False"),
    ("resting", "pending.steps if is_nearer else 0", "0"),
    ("conflicts", "earlier.oco == entry.oco", "False"),
    ("conflicts", "entry.oco or entry.only_closes", "entry.oco > 0"),
    ("filling", "table[slot].oco == entry.oco", "False"),
    ("inside_bar/span", "quote.impact * auction.net", "0.0"),
    ("inside_bar/gathering", "orders > len(slots) or (orders and slots[-orders].steps)", "False"),
    ("inside_bar/rationing", "min(max(room, 0), asked)", "asked"),
    (
        "inside_bar/rationing",
        "entry.side * (entry.level - best) / impact * (1 + 1e-9) - used",
        "entry.side * (entry.level - best) / impact",
    ),
    ("inside_bar/rationing", "go_straight(market, account, span, -side)", "None"),
    ("inside_bar/rationing", "entry.steps - entry.claim", "0"),
    ("inside_bar/rationing", "not entry.oco", "True"),
    ("inside_bar/span", "entry.ahead if entry.claim else 0.0", "0.0"),
    (
        "inside_bar/gathering",
        "leg_of(entry) * met_at(entry, span)",
        "-leg_of(entry) * met_at(entry, span)",
    ),
    ("inside_bar/walking", "needs_low and below > -math.inf", "True"),
    ("inside_bar/walking", "path.moves == MOST_MOVES", "False"),
    ("inside_bar/walking", "not has_turned", "False"),
    ("inside_bar/walking", "leg.takes_limits or is_stop(entry)", "True"),
    ("inside_bar/span", "worse(side, stop, last_mid + side * span.half_spread)", "stop"),
    (
        "inside_bar/gathering",
        "worse(-side, entry.level, mid + side * span.half_spread)",
        "entry.level",
    ),
    ("inside_bar/meeting", "flow[0] + flow[1] / 2", "flow[1] / 2"),
    ("inside_bar/span", "span.slippage + pushed", "pushed"),
    ("inside_bar/meeting", "rival.filled and rival.oco == entry.oco", "False"),
    ("inside_bar/paths", "gain < found.least", "found.least == math.inf"),
    ("inside_bar/paths", "depends_on_others(entry)", "False"),
    ("inside_bar/rivals", "not _name_has_filled(market, account)", "False"),
    ("filling", "is_itself or ends_later", "is_itself"),
    ("inside_bar/rivals", "gain < account.least_from_name", "True"),
    ("inside_bar/rivals", "account.spanning_name or order.oco", "order.oco"),
    (
        "inside_bar/playing",
        "at_close if position.is_new else best_quote(span, side)",
        "best_quote(span, side)",
    ),
    ("inside_bar/playing", "bought[0] + bought[1] - sold[0] - sold[1]", "bought[0] + bought[1]"),
    ("swaps", "weekday == triple_day", "weekday == triple_day + 1"),
    (
        "swaps",
        "min(earned, swap * np.rint(worth * 100) / 100)",
        "swap * np.rint(worth * 100) / 100",
    ),
    ("booking", "position.swap_cost * share", "position.swap_cost"),
    (
        "hedging",
        "max(hedged_margin(quote, long, short), long.margin, short.margin)",
        "hedged_margin(quote, long, short)",
    ),
    ("hedging", "(buy_share + sell_share) / 2", "buy_share"),
    ("impact", "route.next_inverted", "route.inverted"),
    ("accounting", "quote.commission_per_lot + per_lot", "per_lot"),
]

# Compiled code finds this function by name as it is loaded, so its cache serves every break.
SWITCH = """
import os, llvmlite.binding, numba
_NUMBER = int(os.environ["BREAK"])
_function = numba.cfunc("int64()")(lambda: _NUMBER)
llvmlite.binding.add_symbol("chosen_break", _function.address)
chosen_break = numba.types.ExternalFunction("chosen_break", numba.int64())
"""


def write_broken_copy(copy: Path) -> None:
    for part in ("mtsim_marl", "data", "tests"):
        shutil.copytree(ROOT / part, copy / part, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(ROOT / "pyproject.toml", copy)
    (copy / "switch.py").write_text(SWITCH, "utf-8")
    for number, (module, right, wrong) in enumerate(BREAKS, 1):
        path = copy / "mtsim_marl" / "engine" / f"{module}.py"
        source = path.read_text("utf-8")
        if source.count(right) != 1:
            sys.exit(f"Break {number} is out of date: {module} must have {right!r} once.")
        source = source.replace(right, f"({wrong} if chosen_break() == {number} else {right})")
        path.write_text(f"{source}from switch import chosen_break\n", "utf-8")


def first_failure(copy: Path, number: int) -> str | None:
    quick = [copy / "tests" / "rules" / f"test_{name}.py" for name in QUICKEST_FIRST]
    tests = dict.fromkeys([*quick, *sorted(copy.glob("tests/rules/test_*.py"))])
    run = subprocess.run(
        [sys.executable, "-m", "pytest", "-xq", "--tb=line", *tests],
        cwd=copy,
        env=os.environ | {"PYTHONPATH": str(copy), "BREAK": str(number)},
        capture_output=True,
        text=True,
    )
    if run.returncode == 0:
        return None
    failure = re.search(r"^FAILED (\S+)", run.stdout, re.MULTILINE)
    if not failure or "numba.core.errors" in run.stdout:
        sys.exit(f"Break {number} did not compile and run:\n{run.stdout}{run.stderr}")
    return failure[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("numbers", nargs="*", type=int, default=range(len(BREAKS) + 1))
    numbers, surprises = parser.parse_args().numbers, 0
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder).resolve()
        write_broken_copy(copy)
        for number in numbers:
            failure = first_failure(copy, number)
            name = "{}: {} -> {}".format(*BREAKS[number - 1]) if number else "unbroken"
            print(f"{number:2} {name}\n   {failure or 'no test fails'}", flush=True)
            surprises += bool(failure) != bool(number)
    sys.exit(surprises)


if __name__ == "__main__":
    main()
