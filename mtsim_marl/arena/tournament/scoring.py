"""Playing one fixture, and measuring how each entrant did."""

import json
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from mtsim_marl.arena.idle_rows import count_rows
from mtsim_marl.arena.tournament.forfeiting import RefereedMatch
from mtsim_marl.arena.tournament.paths import sum_up_paths
from mtsim_marl.arena.tournament.schedule import Fixture
from mtsim_marl.arena.tournament.transfers import measure_transfers
from mtsim_marl.engine.codes import CANCEL, AccountState, Cause, EventKind, Status
from mtsim_marl.engine.costs import costs_of, values_of
from mtsim_marl.engine.events import deals_in
from mtsim_marl.market.runtime import Runtime

Row = dict[str, Any]
FORFEIT_SCORE = -1.0
MOST_ERROR_LENGTH = 20_000

# One row for each entrant in each match. Money is a share of the entrant's starting net worth.
RESULTS = pl.Schema(
    {
        **dict.fromkeys(("match", "round", "window", "seed"), pl.Int64),
        **dict.fromkeys(("start", "name"), pl.String),
        "place": pl.Int64,
        **dict.fromkeys(("score", "return", "daily_mean", "daily_square", "drawdown"), pl.Float64),
        **dict.fromkeys(("turnover", "spread_paid", "impact_paid", "commission_paid"), pl.Float64),
        "swap_paid": pl.Float64,
        **dict.fromkeys(("days", "rows_sent", "rows_filled", "stop_outs"), pl.Int64),
        **dict.fromkeys(("bust", "forfeit"), pl.Boolean),
        "forfeit_agent": pl.String,
        "forfeit_step": pl.Int64,
        "error": pl.String,
        "role": pl.String,
        "reward": pl.Float64,  # that of its role, or else the return
    }
)
# More of the same rows. They are kept apart, since times differ from run to run.
DETAILS = pl.Schema(
    {
        "match": pl.Int64(),
        "name": pl.String(),
        "seconds": pl.Float64(),  # on decisions, by the slowest of a team. Null if it is built in
        "confined": pl.Boolean(),  # null if it is built in
        "gained_from": pl.List(pl.Float64),  # each entrant of the match in turn, and then the house
        "idle_rows": pl.String(),  # JSON: a reason, a count, words and a hint for each
        "path": pl.String(),  # as from `sum_up_paths`
    }
)
WHOLE_ROWS = pl.Schema({**RESULTS, **DETAILS})
_BLAMELESS: Row = {
    "forfeit": False,
    **dict.fromkeys(("forfeit_agent", "forfeit_step", "error", "seconds", "confined")),
}


class Paths:
    """What scoring needs from each step of a runtime's markets."""

    def __init__(self, runtime: Runtime) -> None:
        self.runtime, self._steps = runtime, list[tuple[np.ndarray, ...]]()
        clocks, worths = runtime.markets.clocks, runtime.markets.accounts["rewarded_worth"]
        self._followed = clocks["tick"], clocks["day"], worths
        self.note()

    def note(self) -> None:
        earned = (self.runtime.earned,) if self.runtime.by_role else ()
        self._steps.append(tuple(part.copy() for part in (*self._followed, *earned)))

    def of(self, market: int) -> list[np.ndarray]:
        """By step, once all are over: ticks, days, net worths and, with roles, rewards."""
        end = self.runtime.markets.clocks["cycle"].item(market) + 1
        return [part[:end, market] for part in self._whole]

    @cached_property
    def _whole(self) -> list[np.ndarray]:
        return [np.array(part) for part in zip(*self._steps, strict=True)]


def play_and_score(match: RefereedMatch, fixture: Fixture) -> list[Row]:
    """A row for each entrant, with its results and its details."""
    paths = Paths(match.runtime)
    while not match.is_over:
        match.step()
        paths.note()
    return score(paths, 0, fixture, lambda n: _forfeit(match, n) | _conduct(match, n))


def score(
    paths: Paths, market: int, fixture: Fixture, conduct: Callable[[int], Row] = lambda _: {}
) -> list[Row]:
    """For a market that is over. `conduct` gives an account's forfeit and time, if it has any."""
    runtime, (steps, days, worths, *earned) = paths.runtime, paths.of(market)
    clock, events = runtime.markets.clocks[market], runtime.markets.events_of(market)
    start = str(runtime.setup.calendar.dates[clock["first_day"]])
    steps, days = steps - steps[0], days - days[0]
    day_ends = np.unique([0, *(np.flatnonzero(np.diff(days)) + 1), len(days) - 1])
    deals, accounts = deals_in(events), worths.shape[1]
    totals = _money(deals, runtime.setup.quotes, worths[0]) | _counts(events, deals, accounts)
    transfers, counts = measure_transfers(runtime.markets, market), count_rows(runtime, market)
    gains = np.diff(earned[0] if earned else worths, axis=0) / worths[0]
    summed, roster, rows = sum_up_paths(gains.T, steps[1:], days[:-1]), runtime.roster, []
    for number, curve in enumerate(worths.T[: len(fixture.line_up)]):
        row = fixture._asdict() | {"start": start, "name": roster.accounts[number]}
        del row["line_up"]
        row |= _growth(curve / curve[0], day_ends, int(clock["end_day"] - clock["first_day"]))
        row |= {name: by_account[number] for name, by_account in totals.items()}
        row["bust"] = runtime.markets.accounts["state"].item(market, number) == AccountState.BUST
        row["gained_from"] = (transfers[number] / curve[0]).tolist()
        row["role"] = runtime.setup.role_names[number]
        row["reward"] = float(earned[0][-1, number] / curve[0]) if earned else row["return"]
        row["path"] = summed[number]
        team = (a for a, own in zip(roster.agents, roster.account_of, strict=True) if own == number)
        row["idle_rows"] = json.dumps([[*vars(i).values()] for a in team for i in counts[a].idle])
        rows.append(row | _BLAMELESS | conduct(number))
    return _ranked(rows)


def _conduct(match: RefereedMatch, account: int) -> Row:
    seats = [seat for seat, own in enumerate(match.runtime.roster.account_of) if own == account]
    timed = [seat for seat in seats if not match.plan.agents[match.numbers[seat]].is_built_in]
    # One that has no process may have forfeited before it began.
    held = [match.entries[seat].is_confined for seat in seats if seat in match.entries]
    return {
        "seconds": max((match.seconds_used[seat] for seat in timed), default=None),
        "confined": not match.plan.trusted and all(held) if timed else None,
    }


def _growth(curve: np.ndarray, day_ends: np.ndarray, days: int) -> Row:
    # Days after a close-out count as days with no change.
    daily = np.diff(curve[day_ends])
    return {
        "return": float(curve[-1] - 1),
        "days": days,
        "daily_mean": float(daily.sum() / days),
        "daily_square": float((daily**2).sum() / days),
        "drawdown": float((1 - curve / np.maximum.accumulate(curve)).max()),
    }


def _money(deals: np.ndarray, quotes: np.ndarray, starts: np.ndarray) -> dict[str, list[Any]]:
    """By account, as shares of its starting net worth."""
    money = {f"{name}_paid": paid for name, paid in costs_of(deals, quotes)._asdict().items()}
    money["turnover"] = values_of(deals, quotes) * (deals["cause"] != Cause.ROLE)
    owners = deals["account"].astype(np.intp)
    return {k: (np.bincount(owners, x, len(starts)) / starts).tolist() for k, x in money.items()}


def _counts(events: np.ndarray, deals: np.ndarray, accounts: int) -> dict[str, list[Any]]:
    """By account. A row counts once, whenever it fills. One that only changes another cannot."""
    places = np.flatnonzero(events["kind"] == EventKind.ORDER)
    status, operation, placed = (
        events["order"][n][places] for n in ("status", "operation", "placed_id")
    )
    owners = events["account"][places]
    has_filled = (status == Status.FILLED) | (status == Status.PARTLY_FILLED)
    if placed.any():
        dealt = deals["order_id"] * accounts + deals["account"]
        has_filled |= (placed > 0) & np.isin(placed * accounts + owners, dealt)
    manages = (operation >= CANCEL) & (status != Status.UNKNOWN_OPERATION)
    is_stop_out = (deals["cause"] == Cause.STOP_OUT) & (deals["kind"] == EventKind.CLOSE)
    counted = {
        "rows_sent": owners[(status > Status.HELD) & ~manages],
        "rows_filled": owners[has_filled],
        "stop_outs": deals["account"][is_stop_out],
    }
    return {name: np.bincount(own, minlength=accounts).tolist() for name, own in counted.items()}


def _forfeit(match: RefereedMatch, account: int) -> Row:
    if account not in match.forfeits:
        return {}
    agent, (step, error, _) = match.forfeits[account]
    # A lone surrogate in an error's text cannot be stored.
    error = error[-MOST_ERROR_LENGTH:].encode(errors="replace").decode()
    return {"forfeit": True, "forfeit_agent": agent, "forfeit_step": step, "error": error}


def _ranked(rows: list[Row]) -> list[Row]:
    """A forfeit comes last and scores as a total loss, so that it is never a way to stop one."""
    worst = min(FORFEIT_SCORE, *(row["reward"] for row in rows))
    for row in rows:
        row["score"] = worst if row["forfeit"] else row["reward"]
    merits = [(not row["forfeit"], row["score"]) for row in rows]
    for row, merit in zip(rows, merits, strict=True):
        ahead = (other for other, its in zip(rows, merits, strict=True) if its > merit)
        row["place"] = 1 + sum(other["role"] == row["role"] for other in ahead)
    return rows
