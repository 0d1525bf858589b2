"""Each agent's rows that did nothing, counted by reason from the log of events."""

from dataclasses import dataclass

import numpy as np

from mtsim_marl.compiling import Struct
from mtsim_marl.engine.codes import REASONS, Cause, EventKind, Status
from mtsim_marl.market.runtime import Runtime
from mtsim_marl.market.terms import Terms

# A row's reason is its status. For one that placed a pending order, it is one of these.
_NEVER_FILLED, _CANCELLED, _WAITED = range(len(Status), len(Status) + 3)
_WORDS: dict[int, tuple[str, str]] = {
    **{status: (status.name.lower(), words) for status, words in REASONS.items()},
    _NEVER_FILLED: ("never_filled", "a pending order that never filled"),
    _CANCELLED: ("cancelled", "a pending order that was cancelled before it filled"),
    _WAITED: ("waited_for_funds", "a pending order that had no funds when its price came"),
}
_AS_MEANT = [Status.UNUSED, Status.FILLED, Status.PARTLY_FILLED, Status.PLACED, Status.DONE]
_IS_IDLE = ~np.isin(np.arange(_WAITED + 1), _AS_MEANT)
_HINTS: dict[int, str] = {
    Status.HELD: "These say to hold, and have a volume. To sell, the operation is SELL_STOCK, 2.",
    Status.NO_SHORTS: "This account sells only what it holds, since allow_short is off.",
    Status.NO_BANK_FUNDS: "The setting bank_balance puts money in the bank.",
    Status.TOO_MANY_PENDING: "Cancel old orders, or raise the setting max_pending.",
    Status.WRONG_SIDE: (
        "The price had already passed its stop, its stop-loss or its take-profit. After a gap "
        "over a stop, send a market order."
    ),
    Status.LIMIT_NOT_MET: "The auction's price was worse, as others' orders can make it.",
    Status.BAD_TARGET: "A target needs the setting hedge.",
}


@dataclass(frozen=True)
class Idle:
    """The rows with one reason. `hint` is empty unless the cause is plain."""

    reason: str
    rows: int
    words: str
    hint: str


@dataclass(frozen=True)
class RowCount:
    """How many rows an agent sent, and those that did nothing, the commonest reason first."""

    sent: int
    idle: list[Idle]


def count_rows(runtime: Runtime, market: int = 0) -> dict[str, RowCount]:
    """By agent, for the episode so far. A hold with no volume is not counted."""
    events = runtime.markets.events_of(market)
    places = np.flatnonzero(events["kind"] == EventKind.ORDER)
    orders = events["order"]
    # A hold with a volume is how `OrderType.Sell` looks, once an array has made a number of it.
    places = places[(orders["status"][places] != Status.HELD) | (orders["volume"][places] > 0)]
    seats, reasons = events["seat"][places], _reasons(events, places)
    is_idle, counts = _IS_IDLE[reasons], {}
    for terms in runtime.terms:
        is_own = seats == terms.seat
        own = np.flatnonzero(is_own & is_idle)
        found, idle = np.bincount(reasons[own]), []
        for reason in found.nonzero()[0].tolist():
            first = events[places[own[(reasons[own] == reason).argmax()]]]
            name, words = _WORDS[reason]
            idle.append(Idle(name, found.item(reason), words, _hint(reason, first, terms)))
        counts[terms.agent] = RowCount(int(is_own.sum()), sorted(idle, key=lambda i: -i.rows))
    return counts


def _reasons(events: np.ndarray, places: np.ndarray) -> np.ndarray:
    reasons, ids = events["order"]["status"][places], events["order"]["placed_id"][places]
    if not ids.any():
        return reasons
    kinds, accounts = events["kind"], int(events["account"].max()) + 1
    # Each account numbers its own pending orders.
    placed = ids * accounts + events["account"][places]

    def among(chosen: np.ndarray) -> np.ndarray:
        named = events["order_id"][chosen] * accounts + events["account"][chosen]
        return (ids > 0) & np.isin(placed, named)

    is_unfilled = (ids > 0) & ~among(kinds <= EventKind.CLOSE)
    is_cancelled = among((kinds == EventKind.ORDER_ENDS) & (events["cause"] != Cause.EXPIRY))
    cases = among(kinds == EventKind.ORDER_WAITS), is_unfilled & is_cancelled, is_unfilled
    return np.select(cases, (_WAITED, _CANCELLED, _NEVER_FILLED), reasons)


def _hint(reason: int, row: Struct, terms: Terms) -> str:
    """From the first row that had this reason."""
    about_size = Status.VOLUME_TOO_LARGE, Status.VOLUME_TOO_SMALL, Status.NO_FUNDS
    volume = float(row["order"]["volume"])
    if reason == Status.UNKNOWN_SYMBOL:
        return f"A company_id is a place in the list of symbols, 0 to {len(terms.symbols) - 1}."
    if reason == Status.LIMIT_NOT_MET and not row["order"]["limit"]:
        return "The first was a buy with a limit of 0. For any price, give MARKET."
    if reason not in about_size or row["traded"] < 0 or not volume:
        return _HINTS.get(reason, "")
    symbol = terms.symbols[row["traded"]]
    info, asked = terms.contracts[symbol], f"The first asked for {volume:,.7g} lots of {symbol}"
    if info.lot_size > 1 and info.volume_min <= (lots := volume / info.lot_size) <= info.volume_max:
        return (
            f"{asked}. Volumes are in lots, and one lot is {info.lot_size:,.7g} units. "
            f"For {volume:,.7g} units, send {lots:.7g}."
        )
    if reason == Status.NO_FUNDS:
        return f"{asked}. Send less. The settings balance and leverage give the funds."
    return f"{asked}, and an order takes from {info.volume_min:g} to {info.volume_max:,.7g}."
