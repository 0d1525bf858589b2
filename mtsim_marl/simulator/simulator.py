"""One MetaTrader-style margin account, trading at historical prices."""

import copy
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from numbers import Real
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, cast

from mtsim_marl.data import MarketData, Timeframe
from mtsim_marl.data.bars import mark_extra_columns
from mtsim_marl.data.market_data import as_written
from mtsim_marl.data.metatrader import download
from mtsim_marl.data.pickles import is_gym_mtsim_file
from mtsim_marl.engine.codes import NET, OPEN_ONLY
from mtsim_marl.errors import InputError
from mtsim_marl.files import StrPath
from mtsim_marl.progress import progress_bar
from mtsim_marl.simulator.guarding import guarded
from mtsim_marl.simulator.internals import GymMtsimInternals
from mtsim_marl.simulator.ledger import STOP_OUT
from mtsim_marl.simulator.marking import check_time
from mtsim_marl.simulator.orders import SIDES, Levels, Order, OrderNotFound, OrderType, orders_frame
from mtsim_marl.simulator.overrides import PRICE_HOOKS, find_overrides, hook, members
from mtsim_marl.simulator.passing import Slippage, read_levels
from mtsim_marl.simulator.prices import PackedBars, Prices

if TYPE_CHECKING:
    import pandas as pd

TradeListener = Callable[[OrderType, float, Order, bool], None]
"""Told of each trade: its side, its volume, its order, and whether `close_order` made it."""

LevelListener = Callable[[Order, Levels], None]
"""Told of the levels that a call has asked for, after any trade that it made."""

_ORIGIN = attrgetter("symbol", "type", "entry_time")
_TERMS = attrgetter("id", "symbol", "type", "volume", "entry_price", "fee", "margin")


class MtSimulator(GymMtsimInternals):
    """A margin account with gym-mtsim's interface, on the market's own accounting.

    The price at a time is the Close of the last bar stamped at or before it: here a bar's time
    stands for its close. `symbols_info` and `symbols_data` may be edited at any time.
    """

    on_levels: LevelListener | None = None

    def __init__(
        self,
        unit: str = "USD",
        balance: float = 10000.0,
        leverage: float = 100.0,
        stop_out_level: float = 0.2,
        hedge: bool = True,
        symbols_filename: StrPath | None = None,
        slippage: Slippage = None,
    ) -> None:
        super().__init__(unit, _number("stop_out_level", stop_out_level))
        self.hedge, self.slippage = hedge, slippage
        self._overridden: frozenset[str] = frozenset()  # the hooks that a program has replaced
        self._assigned: dict[str, Any] = {}  # those replaced on this object
        self._credit = 0.0  # by how much assigning the balance last moved the equity
        self.on_trade: TradeListener | None = None
        self._ledger.set_balance(_number("balance", balance))
        self.leverage, self.symbols_filename = leverage, symbols_filename
        self._notice_overrides()
        if symbols_filename and not self.load_symbols(symbols_filename):
            raise FileNotFoundError(f"There is no file {symbols_filename}.")

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        # Two savings at a reset, each 3% of an MtEnv step: constants are shared, and attributes
        # that are set one by one stay in the form that Python reads fastest.
        for constant in (self._overridden, self.symbols_filename):
            memo[id(constant)] = constant
        twin = memo[id(self)] = object.__new__(type(self))
        for name, value in self.__getstate__().items():
            is_plain = value is None or type(value) in (str, float, bool)
            setattr(twin, name, value if is_plain else copy.deepcopy(value, memo))
        twin._notice_overrides()
        return twin

    def __copy__(self) -> Self:
        """An account of its own, on the same contracts and bars."""
        twin, closed = object.__new__(type(self)), self._ledger.closed
        vars(twin).update(self.__getstate__())
        twin._ledger = copy.deepcopy(self._ledger, {id(closed): list(closed)})
        twin._prices = copy.copy(self._prices)
        twin._notice_overrides()
        return twin

    @property
    def balance(self) -> float:
        """Money after closed orders. It may be assigned."""
        return self._ledger.balance

    @balance.setter
    def balance(self, balance: float) -> None:
        balance = _finite("balance", balance)
        self._credit = balance - self._ledger.balance
        self._ledger.set_balance(balance)

    @property
    def leverage(self) -> float:
        """It may be assigned, and then holds for new orders."""
        return float(self._ledger.account["leverage"])

    @leverage.setter
    def leverage(self, leverage: float) -> None:
        if _number("leverage", leverage) == 0:
            raise InputError("leverage must be above 0.")
        self._ledger.account["leverage"] = leverage

    @property
    def equity(self) -> float:
        """The balance, and the open orders' profit. One assigned lasts until a trade or tick."""
        return self._ledger.equity

    @equity.setter
    def equity(self, equity: float) -> None:
        # Programs add a sum to the balance and then to the equity, which here has it already.
        twice = self._ledger.equity + self._credit
        if not math.isclose(_finite("equity", equity), twice, rel_tol=1e-14):
            self._ledger.equity = float(equity)
        self._credit = 0.0

    @property
    def margin(self) -> float:
        """What the open orders tie up."""
        return self._ledger.margin

    @margin.setter
    def margin(self, margin: float) -> None:
        if margin != self.margin:
            raise InputError("margin follows from the open orders, and cannot be changed.")

    @property
    def free_margin(self) -> float:
        """Equity less margin."""
        return float(self.figures()["free_margin"])

    @property
    def margin_level(self) -> float:
        """Equity over margin; infinite with no margin."""
        return float(self.figures()["margin_level"])

    @property
    def orders(self) -> list[Order]:
        """The open orders, oldest first, in a new list that is safe to loop over while closing."""
        return [*map(guarded, self._ledger.open.values())]

    @orders.setter
    def orders(self, orders: list[Order]) -> None:
        if [*map(_TERMS, orders)] != [*map(_TERMS, self.orders)]:
            raise InputError("Only create_order and close_order can change the open orders.")
        self._ledger.open = {order.id: order for order in orders}
        for symbol, held in self._ledger.by_symbol.items():
            held[:] = [order for order in orders if order.symbol == symbol]

    @property
    def closed_orders(self) -> list[Order]:
        """In the order in which they closed."""
        return self._ledger.closed

    @closed_orders.setter
    def closed_orders(self, orders: list[Order]) -> None:
        self._ledger.closed = orders

    @property
    def symbols_data(self) -> dict[str, "pd.DataFrame"]:
        """Each symbol's bars, as frames that may be edited at any time."""
        return self._prices.frames

    @symbols_data.setter
    def symbols_data(self, frames: dict[str, "pd.DataFrame"]) -> None:
        self._prices.frames = frames

    def load_symbols(self, filename: StrPath) -> bool:
        """Replace the symbols with those in a file. False if there is no such file."""
        if not Path(filename).exists():
            return False
        data = MarketData.load(Path(filename))
        self.symbols_info = {symbol: replace(info) for symbol, info in data.symbols_info.items()}
        self._prices, self._clock = Prices(PackedBars.of_tables(data.tables)), data.clock
        self._notice_overrides()
        return True

    def save_symbols(self, filename: StrPath, *, overwrite: bool = False) -> None:
        """Write the stored form, whatever the file is called. It keeps all columns of numbers.

        It replaces a stored set or one of gym-mtsim's files, and any other only with `overwrite`.
        """
        frames = {}
        for symbol, frame in self.symbols_data.items():
            if len(others := frame.select_dtypes(exclude=["number", "bool"]).columns):
                raise InputError(
                    f"{symbol}: only numbers can be saved, not the column {others[0]!r}."
                )
            frames[symbol] = frame.set_axis(mark_extra_columns(frame.columns), axis=1)
        infos = {symbol: info for symbol, info in self.symbols_info.items() if symbol in frames}
        overwrite = overwrite or is_gym_mtsim_file(Path(filename))
        as_written(frames, infos, self._clock).save(filename, overwrite=overwrite)

    def download_data(
        self,
        symbols: Sequence[str],
        time_range: tuple[datetime, datetime],
        timeframe: Timeframe,
        server_timezone: str | None = None,
    ) -> None:
        """Add symbols from a running MetaTrader 5 terminal, with the pairs that convert them.

        `server_timezone` names the broker's clock, such as "NY+7". It may be left out only if
        live quotes show that clock to be UTC. If the download fails, nothing changes.
        """
        with progress_bar("Downloading") as progress:
            data = download(symbols, time_range, timeframe, self.unit, server_timezone, progress)
        self.symbols_info.update(data.symbols_info)
        self.symbols_data.update(Prices(PackedBars.of_tables(data.tables)).frames)
        self._clock = data.clock

    @hook
    def nearest_time(self, symbol: str, time: datetime) -> datetime:
        """The time of the last bar stamped at or before `time`."""
        return cast(datetime, self._prices.bar_at(symbol, check_time("time", time)).name)

    @hook
    def price_at(self, symbol: str, time: datetime) -> "pd.Series":
        """The bar at `nearest_time`."""
        if "nearest_time" in self._overridden:
            time = self.nearest_time(symbol, time)
        return self._prices.bar_at(symbol, check_time("time", time))

    def close_at(self, symbol: str, time: datetime) -> float:
        """The Close of `price_at`, without the cost of building a row."""
        return self._prices.close_at(symbol, time)

    def symbol_orders(self, symbol: str) -> list[Order]:
        """The symbol's open orders, oldest first."""
        return [*map(guarded, self._ledger.by_symbol.get(symbol, ()))]

    def tick(self, delta_time: timedelta = timedelta()) -> None:
        """Move the time on, value the orders, and stop out the worst while margin is short.

        On the way, levels fire in each bar that it passes, and swaps accrue for each night.
        """
        if not isinstance(delta_time, timedelta):
            raise InputError(f"delta_time must be a timedelta, not {delta_time!r}.")
        if self._overridden or getattr(self.close_order, "__func__", None) is not _CLOSE_ORDER:
            self._tick_through_hooks(delta_time)
        else:
            time = (self._time or self.current_time) + delta_time
            self._pass_bars(time, self._close_at_level)
            self._move_to(time, True)

    def create_order(
        self,
        order_type: OrderType,
        symbol: str,
        volume: float,
        fee: float = 0.0005,
        raise_exception: bool = True,
        sl: float | None = None,
        tp: float | None = None,
        trail: float | None = None,
    ) -> Order | None:
        """Trade now, and return the order that was opened, merged into, reduced or closed.

        `fee` is the spread, in price units. A lack of margin raises `ValueError`, or returns
        None if `raise_exception` is false. A bad volume, fee or level always raises.

        `sl`, `tp` and `trail` are the stop-loss, the take-profit and the trailing distance of what
        it opens. An order that it merges into gets them too, in place of its own.
        """
        volume, fee = _number("volume", volume), _number("fee", fee)
        if order_type not in SIDES:
            raise InputError(f"order_type must be OrderType.Buy or .Sell, not {order_type!r}.")
        levels = None
        if sl is not None or tp is not None or trail is not None:
            levels = read_levels(sl, tp, trail)
            self._check_levels(order_type, symbol, fee, levels)
        if self._overridden or not (
            self.hedge or getattr(self.close_order, "__func__", None) is _CLOSE_ORDER
        ):
            closed, volume = self._call_order_hooks(order_type, symbol, volume, fee)
            if closed and not volume:
                return closed
        time = self._prepare(symbol)
        sign, target = 1 if order_type else -1, OPEN_ONLY if self.hedge else NET
        order = self._ledger.trade(symbol, sign, volume, target, fee, time)
        if order is None:
            if not raise_exception:
                return None
            raise InputError(
                f"{symbol}: low free margin for {volume:g} lots. "
                f"{self._ledger.margin_lacking:,.2f} {self.unit} more is needed."
            )
        guarded(order)
        if self.on_trade:
            self.on_trade(OrderType(order_type), volume, order, False)
        if levels and order.type == order_type:  # or else it has only reduced or closed one
            self._set_levels(order, levels)
        return order

    def modify_order(
        self,
        order: Order,
        sl: float | None = None,
        tp: float | None = None,
        trail: float | None = None,
    ) -> None:
        """Change those of an open order's levels that are given. 0 takes one away."""
        order, change = self._own(order), read_levels(sl, tp, trail)
        self._check_levels(order.type, order.symbol, order.fee, change)
        self._set_levels(order, change)

    def close_order(self, order: Order, volume: float | None = None) -> float:
        """Close an order, or `volume` lots of it, and return the profit."""
        if self._overridden:
            self._check_current_time()
        order = self._own(order)
        lots, held = math.inf if volume is None else _number("volume", volume), order.volume
        time, sign = self._prepare(order.symbol), -1 if order.type else 1
        self._ledger.trade(order.symbol, sign, lots, -order.id, 0.0, time)
        profit = self._ledger.realised
        if self.on_trade:
            self.on_trade(order.type.opposite, min(lots, held), order, True)
        return profit

    def figures(self) -> dict[str, Any]:
        """Balance, equity, margin, free margin and margin level."""
        return self._add_figures({})

    def get_state(self) -> dict[str, Any]:
        """The account's figures, and a frame of open then closed orders, newest first."""
        return {
            "current_time": self._time,
            **self.figures(),
            "orders": orders_frame(reversed(self.closed_orders + self.orders)),
        }

    def _is_plain(self) -> bool:
        """Whether its ledger is up to date, and no code of a program's own has a part in a trade.

        MtEnv then goes straight to the ledger, which saves a fifth of its step.
        """
        return (
            not (self._overridden or self.on_trade or self._is_set_by_hand)
            and getattr(self.create_order, "__func__", None) is _CREATE_ORDER
            and getattr(self.close_order, "__func__", None) is _CLOSE_ORDER
            and getattr(self.symbol_orders, "__func__", None) is _USUAL["symbol_orders"]
            and self._terms == self._present_terms()
        )

    def _tick_to(self, time: datetime, moment: int) -> None:
        """`tick`, for a caller that has the time in Unix microseconds too. Worth 6% of a step."""
        if (
            self._overridden
            or getattr(self.tick, "__func__", None) is not _TICK
            or getattr(self.close_order, "__func__", None) is not _CLOSE_ORDER
            or self._is_set_by_hand
            or self._ledger.meets_bars
            or moment < self._all_priced_from
            or self._terms != self._present_terms()
        ):
            self.tick(time - self.current_time)
        else:
            self._time = time
            self._ledger.revalue(self._prices.packed, moment, time, True, self.stop_out_level)

    def _tick_through_hooks(self, delta_time: timedelta) -> None:
        """The engine picks each order to stop out on a copy, for `close_order` to close."""
        self._notice_overrides()
        self._check_current_time()
        time = self.current_time + delta_time
        self._pass_bars(time, self._close_at_level)
        if "close_order" in self._overridden:
            self._move_to(time, False)
            for _ in self.orders:
                trial = copy.copy(self)
                trial._move_to(time, True)
                if not (stopped := trial.closed_orders[len(self.closed_orders) :]):
                    break
                self.close_order(order := self._ledger.open[stopped[0].id])
                order.closed_by = STOP_OUT if order.closed else None
        self._move_to(time, True)

    def _set_levels(self, order: Order, change: Levels) -> None:
        self._ledger.set_levels(order, order.levels.after(change))
        if self.on_levels:
            self.on_levels(order, change)

    def _close_at_level(self, order: Order) -> None:
        """It goes through any `close_order` of a program's own, but is not the program's trade."""
        listener, self.on_trade = self.on_trade, None
        try:
            self.close_order(order)
        finally:
            self.on_trade = listener

    def _call_order_hooks(
        self, side: OrderType, symbol: str, volume: float, fee: float
    ) -> tuple[Order | None, float]:
        """Returns the order that this one closed, if any, and the lots left."""
        self._notice_overrides()
        self._check_current_time()
        if "_check_volume" in self._overridden:
            self._check_volume(symbol, volume)
        if self.hedge or "close_order" not in self._overridden or not self.symbol_orders(symbol):
            return None, volume
        trial = copy.copy(self)
        time, sign = trial._prepare(symbol), 1 if side else -1
        last = trial._ledger.trade(symbol, sign, volume, NET, fee, time)
        if last is None or len(trial.closed_orders) == len(self.closed_orders):
            return None, volume
        old = self._ledger.open[trial.closed_orders[-1].id]
        self.close_order(old)
        return old, 0.0 if last.closed else last.volume

    def _add_figures(self, info: dict[str, Any]) -> dict[str, Any]:
        ledger = self._ledger
        balance, equity, margin = ledger.balance, ledger.equity, ledger.margin
        info["balance"], info["equity"], info["margin"] = balance, equity, margin
        info["free_margin"] = (balance if ledger.is_cash else equity) - margin
        info["margin_level"] = equity / margin if margin else math.inf
        return info

    def _notice_overrides(self) -> None:
        self._overridden = find_overrides(self, _USUAL)
        self._prices.defer_to(self._ask_price if self._overridden & PRICE_HOOKS else None)

    def _ask_price(self, symbol: str, time: datetime) -> "pd.Series":
        return self.price_at(symbol, time)

    def _own(self, order: Order) -> Order:
        """The open order that this one is, or was in an earlier copy of the account."""
        own = self._ledger.open.get(order.id) if isinstance(order, Order) else None
        if own and (own is order or (self._stands_in and _ORIGIN(own) == _ORIGIN(order))):
            return own
        raise OrderNotFound(f"Order {getattr(order, 'id', order)} is not open here.")


_USUAL, _TICK = members(MtSimulator), MtSimulator.tick
_CREATE_ORDER, _CLOSE_ORDER = MtSimulator.create_order, MtSimulator.close_order


def _finite(name: str, value: Any) -> float:
    if not isinstance(value, Real) or not math.isfinite(value):
        raise InputError(f"{name} must be a finite number, not {value!r}.")
    return float(value)


def _number(name: str, value: Any) -> float:
    if not isinstance(value, (float, Real)) or not 0 <= float(value) < math.inf:
        raise InputError(f"{name} must be a number that is 0 or more, not {value!r}.")
    return float(value)
