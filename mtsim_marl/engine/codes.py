"""The numbers that stand for operations, targets and results."""

from enum import IntEnum

RULES_VERSION = 2
"""Goes up with any change to the engine or a built-in agent that changes a result."""

HOLD_STOCK, BUY_STOCK, SELL_STOCK, TOP_UP_FUND, WITHDRAW_FUND = range(5)
CANCEL, MODIFY, PROTECT = range(5, 8)

UNTIL_DAY_ENDS, UNTIL_CANCELLED = -1, -2  # in place of a number of mini-steps
ALL = -1  # as the order to cancel: all in the symbol
REMOVE = -1  # as a level, when one is changed

MARKET = float(2**40)
"""The limit of a buy or a sell that takes any price. It is exact in float32."""

# An order's target. `CLOSE_SLOT + k` closes only the symbol's position in slot k.
NET, OPEN_ONLY, CLOSE_SLOT = range(3)

# A trade's side, which is also the sign of a position's volume.
BUY, SELL = 1, -1


class Status(IntEnum):
    """What became of an order."""

    UNUSED = 0
    HELD = 1
    FILLED = 2
    PARTLY_FILLED = 3
    LIMIT_NOT_MET = 4
    NO_FUNDS = 5
    NO_BANK_FUNDS = 6
    SYMBOL_CLOSED = 7
    NO_SHORTS = 8
    NOTHING_TO_CLOSE = 9
    VOLUME_TOO_SMALL = 10
    VOLUME_TOO_LARGE = 11
    NEGATIVE_VOLUME = 12
    NEGATIVE_PRICE = 13
    NOT_A_NUMBER = 14
    UNKNOWN_SYMBOL = 15
    UNKNOWN_OPERATION = 16
    BAD_TARGET = 17
    NO_SUCH_ORDER = 18
    PLACED = 19
    DONE = 20
    WRONG_SIDE = 21
    TOO_MANY_PENDING = 22
    ORDER_GONE = 23
    NO_POSITION = 24
    BAD_EXPIRY = 25
    RIVAL_FILLED = 26
    MANDATE_DUE = 27


REASONS = {
    Status.HELD: "nothing to do",
    Status.LIMIT_NOT_MET: "limit not met",
    Status.NO_FUNDS: "not enough funds",
    Status.NO_BANK_FUNDS: "not enough in the bank",
    Status.SYMBOL_CLOSED: "the symbol is closed",
    Status.NO_SHORTS: "shorts are not allowed",
    Status.NOTHING_TO_CLOSE: "nothing to close",
    Status.VOLUME_TOO_SMALL: "under the least volume",
    Status.VOLUME_TOO_LARGE: "over the most volume",
    Status.NEGATIVE_VOLUME: "the volume is negative",
    Status.NEGATIVE_PRICE: "a price is negative",
    Status.NOT_A_NUMBER: "the volume or a price is not a number",
    Status.UNKNOWN_SYMBOL: "unknown company_id",
    Status.UNKNOWN_OPERATION: "unknown operation",
    Status.BAD_TARGET: "this market has no such target",
    Status.NO_SUCH_ORDER: "no such order to close",
    Status.PLACED: "placed",
    Status.DONE: "done",
    Status.WRONG_SIDE: "a stop or a level is on the wrong side of the price",
    Status.TOO_MANY_PENDING: "the account already has max_pending orders",
    Status.ORDER_GONE: "no such pending order: it has filled, expired or been cancelled",
    Status.NO_POSITION: "no position to protect",
    Status.BAD_EXPIRY: "until is not a whole number of mini-steps",
    Status.RIVAL_FILLED: "another order with its oco name filled",
    Status.MANDATE_DUE: "the mandate is due, so only market orders count",
}


class AccountState(IntEnum):
    """Whether an account still trades, and if not, why."""

    TRADING = 0
    BUST = 1
    FORFEITED = 2
    FINISHED = 3


class EventKind(IntEnum):
    """The first six are deals, which change an account's books."""

    OPEN = 0
    CLOSE = 1
    COMMISSION = 2
    TOP_UP = 3
    WITHDRAWAL = 4
    WRITE_OFF = 5
    ORDER = 6  # as it was sent, with what became of it
    END_DAY = 7  # a seat's vote
    ACCOUNT_ENDS = 8
    ORDER_ENDS = 9  # a pending one, before all of it has filled
    ORDER_WAITS = 10  # a pending one that is in reach, and has no funds


class Cause(IntEnum):
    """What brought an event about."""

    BATCH = 0
    STOP_OUT = 1
    BUST = 2
    FORFEIT = 3
    EPISODE_END = 4
    LIMIT = 5  # these two are pending orders
    STOP = 6
    STOP_LOSS = 7
    TAKE_PROFIT = 8
    EXPIRY = 9  # these three end one
    ONE_CANCELS_OTHER = 10
    POSITION_GONE = 11
    ROLE = 12  # a position that a role is given at the start, or hands over at the end
    MANDATE = 13
