"""A match up to one moment, as plain arrays. This is all that the view knows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np

MOST_CANDLES = 1000  # on the chart at once


def columns(**kinds: str | np.dtype) -> np.dtype:
    return np.dtype(list(kinds.items()))


def added(kind: str, default: float) -> np.dtype:
    """The type of a new column, with the value that it has in records from before it."""
    return np.dtype(kind, metadata={"default": default})


# A mini-step that has been played, for one symbol. Prices are mids that the agents made.
CANDLE = columns(
    time="i8",  # Unix seconds of its open
    day="i8",  # of the episode; negative in the window before it
    open="f8",
    high="f8",
    low="f8",
    close="f8",
    historical="f8",  # the close that there would have been with no agents
    tradable="?",
)

# The clock, at the reset and after each cycle.
MOMENT = columns(
    time="i8",
    candles="i8",  # how many have been played
    events="i8",  # how many have happened
    day="i8",
    step_of_day="i8",
    steps_in_day="i8",
    lines=added("i8", 0),  # how many have begun...
    line_ends=added("i8", 0),  # ...and ended
    first_line=added("i8", 0),  # all before this one have ended, and before any later one did
    has_book=added("?", False),  # whether any limit has rested so far
)

# All 0 before the symbol's first bar.
PRICE = columns(bid="f8", ask="f8", historical="f8", tradable="?")

# An agent's account. Teammates show the same figures.
SCORE = columns(
    net_worth="f8",
    equity="f8",
    margin="f8",
    costs="f8",  # spread, impact and commission paid so far
    state="i1",
    balance=added("f8", math.nan),
    free_margin=added("f8", math.nan),
    reward=added("f8", math.nan),  # so far
)

# An agent's net position in a symbol, negative when short, and the open orders' profit.
# `left` is what its mandate still has to buy.
HOLDING = columns(volume="f8", value="f8", profit="f8", left=added("f8", 0))

EVENT = columns(
    time="i8",
    candle="i8",  # the mini-step at whose open it happened
    agent="i4",
    kind="i1",
    reason="i1",  # for a refusal or a lapse, an index into `MatchInfo.reasons`
    symbol="i4",  # -1 if there is none
    volume="f8",  # lots, negative when sold; for a transfer, money into the account
    price="f8",  # of the fill, or the limit of a row that did not fill
    orders=added("i4", 1),  # above 1, a notice stands for so many, and has no volume or price
)

# See `lines.Line`. A line that moves or changes its volume ends, and a new one begins.
LINE = columns(
    candle=added("i8", 0),
    agent=added("i4", 0),
    symbol=added("i4", 0),
    kind=added("i1", 0),
    number=added("i8", 0),
    volume=added("f8", 0),
    price=added("f8", 0),
)

# The row of a line, and the mini-step in which it ended: -1 if it goes on in a later row.
LINE_END = columns(line=added("i8", 0), candle=added("i8", 0))


class State(IntEnum):
    TRADING = 0
    ENDED_DAY = 1
    BUST = 2
    FORFEITED = 3
    FINISHED = 4


class Kind(IntEnum):
    FILL = 0
    LAPSE = 1  # a limit that was not met
    REFUSAL = 2
    TRANSFER = 3
    STOP_OUT = 4
    CLOSE_OUT = 5  # a fill forced by a bust, a forfeit or the end of the episode
    BUST = 6
    FORFEIT = 7
    LIMIT_FILL = 8  # of one that rested
    STOP_FILL = 9
    STOP_LOSS = 10
    TAKE_PROFIT = 11
    PLACED_LIMIT = 12
    PLACED_STOP = 13
    CHANGED = 14
    CANCELLED = 15
    EXPIRED = 16
    OTHER_FILLED = 17  # which had the same `oco` name
    POSITION_GONE = 18
    WAITING = 19  # for funds
    SET_STOP_LOSS = 20  # with a price of 0, these three took it away
    SET_TAKE_PROFIT = 21
    SET_TRAIL = 22
    MANDATE = 23
    ROLE = 24  # a position given at the start, or handed over at the end
    MANDATE_DUE = 25


FORCED_FILLS = (Kind.STOP_OUT, Kind.CLOSE_OUT, Kind.MANDATE)
ORDER_FILLS = (Kind.LIMIT_FILL, Kind.STOP_FILL, Kind.STOP_LOSS, Kind.TAKE_PROFIT)
TRADES = (Kind.FILL, *FORCED_FILLS, *ORDER_FILLS)
# Of pending orders and levels.
NOTICES = (*(k for k in Kind if Kind.PLACED_LIMIT <= k <= Kind.SET_TRAIL), Kind.MANDATE_DUE)


@dataclass(frozen=True)
class MatchInfo:
    """What stays the same through a match. A new field needs a default, for older records."""

    title: str
    agents: Sequence[str]
    teams: Sequence[str]  # for each agent, its account's name if it shares one, or ""
    symbols: Sequence[str]
    unit: str
    timezone: str
    days: int
    stop_out_level: float
    reasons: Sequence[str]
    roles: Sequence[str] = ()  # for each agent, if any has one
    house: Sequence[str] = ()  # the agents that a tournament does not rank

    def team_of(self, agent: int) -> list[int]:
        """The agents that share its account, itself among them."""
        team = self.teams[agent]
        return [n for n, name in enumerate(self.teams) if name == team] if team else [agent]


@dataclass(frozen=True)
class Snapshot:
    """The last of `moments` and of `scores` is the present."""

    info: MatchInfo
    candles: np.ndarray  # [mini-step, symbol] of CANDLE
    events: np.ndarray  # [event] of EVENT, oldest first
    moments: np.ndarray  # [moment] of MOMENT
    scores: np.ndarray  # [moment, agent] of SCORE
    prices: np.ndarray  # [symbol] of PRICE, at present
    holdings: np.ndarray  # [agent, symbol] of HOLDING, at present
    lines: np.ndarray  # [line] of LINE, that stand at present
    past_lines: np.ndarray  # [line] of LINE, the latest that have ended...
    past_ends: np.ndarray  # ...and the candle at which each did

    @cached_property
    def is_over(self) -> bool:
        return bool((self.scores[-1]["state"] >= State.BUST.value).all())

    @property
    def usual_steps(self) -> int:
        """The mini-steps of the match, if all its days are as long as the first."""
        return self.info.days * int(self.moments["steps_in_day"][0])

    @cached_property
    def digits(self) -> list[int]:
        """The decimals of each symbol's prices."""
        return [_digits(ask, ask - bid) for bid, ask in self.prices[["bid", "ask"]].tolist()]


def _digits(price: float, spread: float) -> int:
    """About five figures, or up to nine if it takes them to tell the bid from the ask."""
    power = math.floor(math.log10(price)) if price > 1e-30 else 0
    usual = 5 if power in (-1, 0) else 4 - power
    needed = math.ceil(-math.log10(spread / 2) - 1e-6) if spread > 1e-30 else 0
    return max(usual, min(needed, 8 - power), 0)
