"""gym-mtsim's single-agent environment, on `MtSimulator`."""

import copy
import math
from collections.abc import Callable, Sequence
from datetime import datetime
from numbers import Real
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from mtsim_marl.data import SymbolNotFound
from mtsim_marl.data.bars import utc_stamps
from mtsim_marl.data.moments import microseconds
from mtsim_marl.data.symbols import find_conversion
from mtsim_marl.envs.settings import LIMITS, check_count
from mtsim_marl.errors import InputError, unknown
from mtsim_marl.simulator import MtSimulator, Order
from mtsim_marl.simulator.orders import SIDES
from mtsim_marl.simulator.prices import rows_at

RENDER_MODES = ("human", "simple_figure", "advanced_figure")
_MOST_LOGIT = 100.0
_FAR = 1e10
_LEAST_LOGIT = -709.0  # under this, exp would overflow

Info = dict[str, Any]


class MtEnv(gymnasium.Env):
    """Trades some symbols on a fresh copy of `original_simulator` in each episode.

    For each symbol, an action has a close logit per order slot, a hold logit and a signed volume.
    `fee` is a spread in price units, or a function of the symbol. The bars are taken as they are
    when the environment is built. `multiprocessing_processes` is kept, and starts no processes.
    """

    metadata = {"render_modes": list(RENDER_MODES), "render_fps": 1}  # noqa: RUF012

    def __init__(
        self,
        original_simulator: MtSimulator,
        trading_symbols: Sequence[str],
        window_size: int,
        time_points: Sequence[datetime] | None = None,
        hold_threshold: float = 0.5,
        close_threshold: float = 0.5,
        fee: float | Callable[[str], float] = 0.0005,
        symbol_max_orders: int = 1,
        multiprocessing_processes: int | None = None,
        render_mode: str | None = None,
    ) -> None:
        self.original_simulator, self.trading_symbols = original_simulator, trading_symbols
        self.window_size = check_count("window_size", window_size, LIMITS["window_size"])
        self.hold_threshold, self.close_threshold = hold_threshold, close_threshold
        self.fee, self.render_mode = fee, render_mode
        self.multiprocessing_processes = multiprocessing_processes
        slots = check_count("symbol_max_orders", symbol_max_orders, LIMITS["symbol_max_orders"])
        self._check_arguments()
        self.symbol_max_orders = slots if original_simulator.hedge else 1

        self._bars = original_simulator._prices.frozen()
        self.time_points, self._moments = self._choose_times(time_points)
        self.prices = self._get_prices()
        self.signal_features = np.asarray(self._process_data())
        if np.ndim(self.signal_features) != 2 or len(self.signal_features) != len(self._moments):
            raise InputError(
                f"_process_data must give a row for each of the {len(self._moments)} time points, "
                f"not the shape {np.shape(self.signal_features)}."
            )
        self.features_shape = (window_size, self.signal_features.shape[1])

        symbols, slots = len(trading_symbols), self.symbol_max_orders
        shapes = dict.fromkeys(("balance", "equity", "margin"), (1,))
        boxes = {**shapes, "features": self.features_shape, "orders": (symbols, slots, 3)}
        self.observation_space = spaces.Dict(
            [(key, spaces.Box(-_FAR, _FAR, shape, np.float64)) for key, shape in boxes.items()]
        )
        size = symbols * (slots + 2)
        self.action_space = spaces.Box(-_MOST_LOGIT, _MOST_LOGIT, (size,), np.float64)
        self._action_shape = (size,)
        self._start_tick, self._end_tick = window_size - 1, len(self._moments) - 1
        self._begin()

    def seed(self, seed: int | None = None) -> list[int]:
        """Seed `np_random`. The environment itself draws nothing."""
        self.np_random, seed = gymnasium.utils.seeding.np_random(seed)
        return [seed]

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, np.ndarray], Info]:
        """Begin again, on a fresh copy of `original_simulator`."""
        super().reset(seed=seed)
        self._begin()
        return self._get_observation(), self.history[0]

    def step(self, action: Any) -> tuple[dict[str, np.ndarray], float, bool, bool, Info]:
        """Close, then place, for each symbol in turn; then tick to the next time point."""
        simulator, slots = self.simulator, self.symbol_max_orders
        values = np.asarray(action)
        numbers = values.tolist()
        if values.shape != self._action_shape or values.dtype.kind not in "biuf":
            raise InputError(
                f"The action must be numbers in the shape {self._action_shape}, "
                f"not {values.dtype} in {values.shape}."
            )
        if not math.isfinite(sum(numbers)):
            raise InputError(f"The action must hold no NaN or infinity: {numbers}.")
        if self._current_tick == self._end_tick:
            raise InputError("The episode is over. Call reset().")

        closed_orders: dict[str, list[Info]] = {}
        orders, start = {}, 0
        for symbol in self.trading_symbols:
            closed = closed_orders[symbol] = []
            place, hold_place, capacity = start, start + slots, slots
            for order in simulator.symbol_orders(symbol):
                if place < hold_place and (odds := _sigmoid(numbers[place])) > self.close_threshold:
                    closed.append(self._close_order(order, odds))
                else:
                    capacity -= 1
                place += 1
            odds, volume = _sigmoid(numbers[hold_place]), numbers[hold_place + 1]
            orders[symbol] = self._place_order(symbol, odds, volume, capacity)
            start = hold_place + 2

        self._current_tick += 1
        simulator.tick(self._datetimes[self._current_tick] - simulator.current_time)
        reward = self._calculate_reward()
        info = simulator.figures()
        info["orders"], info["closed_orders"], info["step_reward"] = orders, closed_orders, reward
        self.history.append(info)
        return self._get_observation(), reward, False, self._current_tick == self._end_tick, info

    def render(self, mode: str | None = None, **options: Any) -> Any:
        """`human` returns the state. The figures take `figsize` and `return_figure`, and the
        advanced one `time_format` too."""
        mode = mode or self.render_mode or "human"
        if mode == "human":
            return self.simulator.get_state()
        if mode not in RENDER_MODES:
            raise InputError(unknown("render mode", mode, RENDER_MODES))
        from mtsim_marl.view import figures

        frames = {symbol: self._bars.frame(symbol) for symbol in self.trading_symbols}
        episode = figures.Episode(
            times=self._moments.astype("M8[us]"),
            closes={
                s: f["Close"].to_numpy()[rows_at(s, f, self._moments)] for s, f in frames.items()
            },
            first_tick=self._start_tick,
            history=self.history,
            unit=self.simulator.unit,
        )
        draw = figures.simple_figure if mode == "simple_figure" else figures.advanced_figure
        return draw(episode, **options)

    def _get_prices(self, keys: Sequence[str] = ("Close", "Open")) -> dict[str, np.ndarray]:
        """For each symbol, these columns at each time point."""
        prices = {}
        for symbol in self.trading_symbols:
            frame = self._bars.frame(symbol)
            for key in keys:
                if key not in frame.columns:
                    raise InputError(unknown(f"column of {symbol}", key, map(str, frame.columns)))
            prices[symbol] = frame[list(keys)].to_numpy(float)[
                rows_at(symbol, frame, self._moments)
            ]
        return prices

    def _process_data(self) -> np.ndarray:
        """The features: a row for each time point."""
        return np.hstack(list(self.prices.values()))

    def _calculate_reward(self) -> float:
        """Called after the tick, while `history[-1]` is still the step before."""
        return self.simulator.equity - self.history[-1]["equity"]

    def _get_observation(self) -> dict[str, np.ndarray]:
        ledger, end = self.simulator._ledger, self._current_tick + 1
        money = np.array((ledger.balance, ledger.equity, ledger.margin))
        return {
            "balance": money[:1],
            "equity": money[1:2],
            "features": self.signal_features[end - self.window_size : end].astype(float),
            "margin": money[2:],
            "orders": ledger.show_orders(self.trading_symbols, self.symbol_max_orders),
        }

    def _close_order(self, order: Order, probability: float) -> Info:
        profit = self.simulator.close_order(order)
        return {
            "order_id": order.id,
            "symbol": order.symbol,
            "order_type": order.type,
            "volume": order.volume,
            "fee": order.fee,
            "margin": order.margin,
            "profit": profit,
            "close_probability": probability,
        }

    def _place_order(self, symbol: str, probability: float, volume: float, capacity: int) -> Info:
        simulator = self.simulator
        info, holds = simulator.symbols_info[symbol], probability > self.hold_threshold
        size, least, most, step = abs(volume), info.volume_min, info.volume_max, info.volume_step
        size = least if size < least else most if size > most else size
        lots = round(size / step) * step

        order_id, side, fee, margin, error = None, None, 0.0, 0.0, ""
        if capacity <= 0 and simulator.hedge:
            error = "cannot add more orders"
        elif not holds:
            wanted = SIDES[volume > 0]
            spread = self.fee(symbol) if callable(self.fee) else self.fee
            if order := simulator.create_order(wanted, symbol, lots, spread, False):
                order_id, side, fee, margin = order.id, wanted, spread, order.margin
            else:
                error = "low free margin"
        return {
            "order_id": order_id,
            "symbol": symbol,
            "hold_probability": probability,
            "hold": holds,
            "volume": volume,
            "capacity": capacity,
            "order_type": side,
            "modified_volume": lots,
            "fee": fee,
            "margin": margin,
            "error": error,
        }

    def _begin(self) -> None:
        original = self.original_simulator
        # The memo stands the shared bars in for the original's, whatever their number.
        memo: dict[int, Any] = {id(original._prices): copy.deepcopy(self._bars)}
        self.simulator = copy.deepcopy(original, memo)
        self._current_tick = self._start_tick
        self.simulator._read_terms(*self.trading_symbols)  # sooner than one at each first trade
        self.simulator.current_time = self._datetimes[self._current_tick]
        self.history = [self.simulator.figures()]

    def _choose_times(self, given: Sequence[datetime] | None) -> tuple[Any, np.ndarray]:
        """As the user will see them, and in Unix microseconds."""
        if given is None:
            index: Any = self._bars.frame(self.trading_symbols[0]).index
            times, moments = index.to_pydatetime().tolist(), utc_stamps(index).astype("M8[us]")
        elif all(isinstance(time, datetime) for time in given):
            times, moments = given, np.array([*map(microseconds, given)])
        else:
            raise InputError("time_points must be datetimes.")
        if len(moments) <= self.window_size or (np.diff(moments.astype(np.int64)) <= 0).any():
            raise InputError(
                f"time_points must rise, and number more than window_size={self.window_size}. "
                f"There are {len(moments)}."
            )
        # Arithmetic on pandas' Timestamps would take as long as the rest of a step.
        self._datetimes = [getattr(time, "to_pydatetime", lambda t=time: t)() for time in times]
        return times, moments.astype(np.int64)

    def _check_arguments(self) -> None:
        simulator, symbols = self.original_simulator, self.trading_symbols
        if not isinstance(simulator, MtSimulator):
            raise InputError(f"original_simulator must be an MtSimulator, not {simulator!r}.")
        if isinstance(symbols, str) or not 0 < len(symbols) == len(set(symbols)):
            raise InputError(f"trading_symbols must be a list of different names, not {symbols!r}.")
        for symbol in symbols:
            if symbol not in simulator.symbols_info:
                raise SymbolNotFound(unknown("symbol", symbol, simulator.symbols_info))
            find_conversion(symbol, simulator.unit, simulator.symbols_info)
        for name in ("hold_threshold", "close_threshold"):
            if not isinstance(value := getattr(self, name), Real) or not 0 <= float(value) <= 1:
                raise InputError(f"{name} must be from 0 to 1, not {value!r}.")
        if not callable(self.fee) and not (isinstance(self.fee, Real) and self.fee >= 0):
            raise InputError(
                f"fee must be 0 or more, or a function of the symbol, not {self.fee!r}."
            )
        if self.render_mode not in (None, *RENDER_MODES):
            raise InputError(unknown("render_mode", self.render_mode, RENDER_MODES))


def _sigmoid(logit: float) -> float:
    return 1.0 / (1.0 + math.exp(-logit)) if logit > _LEAST_LOGIT else 0.0
