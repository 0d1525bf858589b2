"""A whole cycle for many markets: step, report, and restart those that have ended.

Each block of markets goes through all of it in turn, while its arrays are in the processor's cache.
"""

from typing import Any, NamedTuple

import numpy as np

from mtsim_marl.compiling import (
    atomic_add,
    atomic_swap,
    compiled,
    deferred,
    entry_point,
    inlined,
    knowing_length,
    pasted,
)
from mtsim_marl.engine.allocation import SCRATCH_SPACING
from mtsim_marl.engine.codes import AccountState, Status
from mtsim_marl.engine.observing import (
    MONEY_FIELDS,
    Layout,
    Observations,
    lay_out_observations,
    observe,
    show_money,
)
from mtsim_marl.engine.orders import write_market
from mtsim_marl.engine.pinning import Pinned, unpin
from mtsim_marl.engine.prices.history import History
from mtsim_marl.engine.records import record
from mtsim_marl.engine.state import BLOCK, Markets
from mtsim_marl.engine.step import PLAY, PLAYED, REPORTED, RESTART, has_paused, reset, step

# The types of pinned arrays. Machine code on disk is made anew only if they change here.
COMMAND, IN_REPORTS, IN_SCENES = np.int8, "f4", "f8"

_NEXT, _FIRST, _END = range(3)  # in a share of the markets
_CACHE_LINE = 8  # numbers, so that threads do not contend for one


class Infos(NamedTuple):
    money: np.ndarray  # [market, seat] of `MONEY_FIELDS`
    status: np.ndarray  # [market, seat, row], as are the next two
    filled: np.ndarray
    fill_price: np.ndarray


class Report(NamedTuple):
    observations: Observations
    infos: Infos


class Flags(NamedTuple):
    """What the latest cycle came to. `[market, seat]` unless noted."""

    reward: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray
    live: np.ndarray
    restarted: np.ndarray  # [market]
    changes: np.ndarray  # [market, account] in net worth


class Work(NamedTuple):
    """All that `advance` reads and writes. It gets them `Pinned`."""

    markets: Markets
    history: History
    commands: np.ndarray  # [market]
    shares: np.ndarray  # as from `divide`
    flags: Flags
    now: Report
    final: Report  # of the markets that have ended and restarted


class Scene(NamedTuple):
    """The same for `observe_all`, `restart_match` and `play_and_observe`."""

    markets: Markets
    history: History
    commands: np.ndarray
    shown: Observations


def lay_out_infos(markets: Markets, seats: int) -> Layout:
    count, _, rows = markets.orders.shape
    money = (count, seats), record(**dict.fromkeys(MONEY_FIELDS, "f8"))
    return [money, *(((count, seats, rows), markets.orders.dtype[f]) for f in Infos._fields[1:])]


def new_flags(markets: Markets, seats: int) -> Flags:
    count = len(markets.clocks)
    terminated, truncated, live = np.zeros((3, count, seats), bool)
    reward, changes = np.zeros(live.shape), np.zeros(markets.accounts.shape)
    return Flags(reward, terminated, truncated, live, np.zeros(count, bool), changes)


def advance_unseen(markets: Markets, history: History, command: int) -> None:
    """For one market with no runtime around it, whose logs have room."""
    shown, infos = lay_out_observations(markets, 0, IN_REPORTS, False), lay_out_infos(markets, 0)
    report = Report(
        Observations(*(np.empty(*part) for part in shown)),
        Infos(*(np.empty(*part) for part in infos)),
    )
    commands, flags = np.full(1, command, COMMAND), new_flags(markets, 0)
    work = Pinned(Work(markets, history, commands, divide(1, 1), flags, report, report))
    advance(None, work.address, 0, 0)


def divide(markets: int, threads: int) -> np.ndarray:
    """`[thread, next market, first and end]`. No market is next until its owner says so."""
    shares = np.zeros((threads, _CACHE_LINE), np.int64)
    bounds = np.linspace(0, markets, threads + 1).astype(int)
    shares[:, _NEXT], shares[:, _FIRST], shares[:, _END] = markets, bounds[:-1], bounds[1:]
    return shares


@entry_point
def advance(batches: Any, address: int, fewest_live: int, own: int) -> bool:
    """Do a thread's own share of the `Work`, and then help with the others.

    `batches` are the parts of those of the first seats, or None. A market restarts when fewer than
    `fewest_live` of the seats in `Flags` are live. False means that some logs need more room.
    Called again, it does what is left.
    """
    work, is_done = unpin(address, Work), True
    first, end = first_block(work, own)
    while first < end:
        if batches is not None:
            for index in range(first, end):
                if work.commands[index] == PLAY:
                    write_market(work.markets.orders, work.markets.seats, index, 0, batches)
        is_done &= play_block(address, fewest_live, first, end, own)
        first, end = next_block(work, own)
    return is_done


@inlined
def first_block(work: Work, own: int) -> tuple[int, int]:
    """A thread opens its own share, and only then can others help with it."""
    atomic_swap(work.shares[own], work.shares[own, _FIRST])
    return next_block(work, own)


@inlined
def next_block(work: Work, own: int) -> tuple[int, int]:
    """The first and the end of some markets that are still to do. They are equal if none is."""
    for turn in range(len(work.shares)):
        share = work.shares[(own + turn) % len(work.shares)]
        first = atomic_add(share, BLOCK)
        while first < share[_END] and work.commands[first] == REPORTED:
            first = atomic_add(share, BLOCK)
        if first < share[_END]:
            return first, min(first + BLOCK, share[_END])
    return 0, 0


@inlined
def play_block(address: int, fewest_live: int, first: int, end: int, own: int) -> bool:
    """False if any market has paused. None of them is then reported."""
    work = unpin(address, Work)
    if _is_bare(work.markets):
        _play_bare_block(address, fewest_live, first, end, own * SCRATCH_SPACING)
    else:
        _play_any_block(address, fewest_live, first, end, own * SCRATCH_SPACING)
    return bool(work.commands[first] == REPORTED)


@inlined
def _is_bare(markets: Markets) -> bool:
    """With one position in a symbol, and no log: as in most training."""
    return markets.positions.shape[3] == 1 and markets.events.shape[1] == 0


@deferred
def _play_bare_block(address: int, fewest_live: int, first: int, end: int, scratch: int) -> None:
    """The same rules, compiled again. The compiler then leaves out a tenth of the work."""
    work = unpin(address, Work)
    markets = knowing_length(knowing_length(work.markets, "positions", 1), "events", 0)
    step(markets, work.history, work.commands, first, end, scratch)
    _finish_block(Work(markets, *work[1:]), fewest_live, first, end, scratch)


@deferred
def _play_any_block(address: int, fewest_live: int, first: int, end: int, scratch: int) -> None:
    work = unpin(address, Work)
    _step_any(work.markets, work.history, work.commands, first, end, scratch)
    _finish_block(work, fewest_live, first, end, scratch)


@deferred  # so that its two callers share one copy of its machine code
def _step_any(
    markets: Markets, history: History, commands: np.ndarray, first: int, end: int, scratch: int
) -> None:
    step(markets, history, commands, first, end, scratch)


@compiled
def _finish_block(work: Work, fewest_live: int, first: int, end: int, scratch: int) -> None:
    markets, history, commands, _, flags, now, final = work
    if has_paused(commands[first:end]):
        return
    for index in range(first, end):
        command, commands[index] = commands[index], REPORTED
        live = _set_flags(markets, flags, index, command == PLAYED)
        has_ended = command == PLAYED and live < fewest_live
        if has_ended:
            _report(markets, history, final, index, index + 1)
        flags.restarted[index] = has_ended or command == RESTART
        if flags.restarted[index]:
            for seat in range(flags.live.shape[1]):
                flags.truncated[index, seat] |= has_ended and flags.live[index, seat]
                flags.live[index, seat] = True
            reset(markets, history, index, scratch)
    _report(markets, history, now, first, end)


@entry_point
def observe_all(address: int) -> None:
    markets, history, _, shown = unpin(address, Scene)
    observe(markets, history, shown, 0, len(shown.clock))


@entry_point
def restart_match(address: int) -> None:
    """For one market with no seat outside, so that its first run need not compile `advance`."""
    markets, history, _, _ = unpin(address, Scene)
    reset(markets, history, 0, 0)


@entry_point
def play_and_observe(address: int) -> bool:
    """`advance` with no flags or report, for one market with no seat outside.

    False means the same. When it has finished, it leaves the command at `PLAY` for the next cycle.
    """
    markets, history, commands, shown = unpin(address, Scene)
    _step_any(markets, history, commands, 0, 1, 0)
    if has_paused(commands):
        return False
    commands[0] = PLAY
    observe(markets, history, shown, 0, 1)
    return True


@pasted
def _set_flags(markets: Markets, flags: Flags, index: int, has_played: bool) -> int:
    """Set the seats' rewards and flags, and count those still live."""
    for number in range(flags.changes.shape[1]):
        flags.changes[index, number] = markets.accounts[index, number].reward if has_played else 0.0
    count = 0
    for seat in range(flags.live.shape[1]):
        account = markets.accounts[index, markets.seats[index, seat].account]
        is_live = account.state == AccountState.TRADING
        has_ended = flags.live[index, seat] and not is_live
        flags.reward[index, seat] = flags.changes[index, account.number]
        # With roles, the deadline is part of the game, and a learner must expect nothing after it.
        is_cut_off = account.state == AccountState.FINISHED and not markets.rules[0].has_roles
        flags.terminated[index, seat] = has_ended and not is_cut_off
        flags.truncated[index, seat] = has_ended and is_cut_off
        flags.live[index, seat] = is_live
        count += is_live
    return count


@compiled
def _report(markets: Markets, history: History, report: Report, first: int, end: int) -> None:
    observe(markets, history, report.observations, first, end)
    money, statuses, filled, prices = report.infos
    at = np.uint64(first * statuses.shape[1] * statuses.shape[2])
    for index in range(np.uint64(first), np.uint64(end)):
        seats, accounts, orders = (
            markets.seats[index],
            markets.accounts[index],
            markets.orders[index],
        )
        for place in range(money.shape[1]):
            seat = seats[place]
            show_money(accounts[seat.account], money[index, place])
            for row in range(statuses.shape[2]):
                order, is_sent = orders[place, row], row < seat.sent_count
                statuses.flat[at] = order.status if is_sent else Status.UNUSED.value
                filled.flat[at] = order.filled if is_sent else 0.0
                prices.flat[at] = order.fill_price if is_sent else 0.0
                at += np.uint64(1)
