"""An `MtEnv`'s settings, and what follows from them: prices, features and spaces.

gym-mtsim's programs assign these one by one, so they need agree only at the next reset or step.
"""

from collections.abc import Callable, Sequence
from datetime import datetime
from numbers import Real
from typing import Any, Self, cast

import gymnasium
import numpy as np
from gymnasium import spaces

from mtsim_marl.data import SymbolNotFound
from mtsim_marl.data.symbols import find_conversion
from mtsim_marl.envs.mt_env.times import Timeline
from mtsim_marl.errors import InputError, unknown
from mtsim_marl.market.checks import check_count
from mtsim_marl.market.settings import LIMITS
from mtsim_marl.simulator import MtSimulator
from mtsim_marl.simulator.prices import Prices

RENDER_MODES = ("human", "simple_figure", "advanced_figure")
_MOST_LOGIT = 100.0
_FAR = 1e10


class MtEnvSetup(gymnasium.Env):
    """The part of `MtEnv` that lasts from one episode to the next."""

    original_simulator: MtSimulator
    hold_threshold: float
    close_threshold: float
    fee: float | Callable[[str], float]

    def __new__(cls, *_: Any, **__: Any) -> Self:
        """A subclass may assign settings before it calls `__init__`, or never call it."""
        env = super().__new__(cls)
        env._clear()
        return env

    def _clear(self) -> None:
        self._is_outdated, self._window, self._start_tick, self._end_tick = True, 1, 0, -1
        self._timeline = Timeline(None, [], [], np.zeros(0, np.int64), True)
        self._bars = Prices()
        self._sources: tuple[Any, ...] = ()  # of the prices and features, but for the bars
        self._made_prices: dict[str, np.ndarray] | None = None
        self._features: Any = None
        self._assigned: frozenset[str] = frozenset()  # of "prices" and "signal_features"
        self._shapes: dict[str, tuple[int, ...]] = {}

    @property
    def trading_symbols(self) -> Sequence[str]:
        """In the order of the action's parts."""
        return self._symbols

    @trading_symbols.setter
    def trading_symbols(self, names: Sequence[str]) -> None:
        if isinstance(names, str) or not 0 < len(names) == len(set(names)):
            raise InputError(f"trading_symbols must be a list of different names, not {names!r}.")
        self._symbols = names
        self._forget()

    @property
    def window_size(self) -> int:
        """The time points whose features an observation shows."""
        return self._window

    @window_size.setter
    def window_size(self, size: int) -> None:
        size = check_count("window_size", size, LIMITS["window_size"])
        if self._start_tick == self._window - 1:  # or else the user chose it
            self._start_tick = size - 1
        self._window, self._is_outdated = size, True

    @property
    def symbol_max_orders(self) -> int:
        """Each symbol's slots for orders."""
        return self._slots

    @symbol_max_orders.setter
    def symbol_max_orders(self, slots: int) -> None:
        self._slots = check_count("symbol_max_orders", slots, LIMITS["symbol_max_orders"])
        self._is_outdated = True

    @property
    def time_points(self) -> Sequence[datetime]:
        """Assigning others renews the prices and features, and moves the episode's end."""
        return self._timeline.points

    @time_points.setter
    def time_points(self, points: Sequence[datetime] | None) -> None:
        if points is None:
            self._use(Timeline.of_bars(self.original_simulator, self.trading_symbols[0]))
        else:
            self._use(Timeline.of_points(points))

    @property
    def prices(self) -> dict[str, np.ndarray]:
        """What `_get_prices` gave, or what was assigned."""
        if self._made_prices is None:
            self._refuse_if_assigned("prices")
            self._made_prices = self._get_prices()
        return self._made_prices

    @prices.setter
    def prices(self, prices: dict[str, np.ndarray]) -> None:
        self._made_prices, self._assigned = prices, self._assigned | {"prices"}

    @property
    def signal_features(self) -> np.ndarray:
        """What `_process_data` gave, or what was assigned."""
        if self._features is None:
            self._refuse_if_assigned("signal_features")
            self._features = np.asarray(self._process_data())
        return cast(np.ndarray, self._features)

    @signal_features.setter
    def signal_features(self, features: np.ndarray) -> None:
        self._features, self._assigned = np.asarray(features), self._assigned | {"signal_features"}
        self._is_outdated = True

    def _get_prices(self, keys: Sequence[str] = ("Close", "Open")) -> dict[str, np.ndarray]:
        """For each symbol, these columns at each time point."""
        self._notice_edits()
        return {
            symbol: self._timeline.prices(self.original_simulator, symbol, keys)
            for symbol in self.trading_symbols
        }

    def _process_data(self) -> np.ndarray:
        """The features: a row for each time point."""
        return np.column_stack(list(self.prices.values()))

    def _use(self, timeline: Timeline) -> None:
        old, self._timeline = self._timeline, timeline
        if not np.array_equal(old.moments, timeline.moments):
            if self._end_tick == len(old.moments) - 1:  # or else the user chose it
                self._end_tick = len(timeline.moments) - 1
            self._made_prices = self._features = None
            self._is_outdated = True

    def _forget(self) -> None:
        """Have the hooks make the prices and features again, unless the user assigned them."""
        if "prices" not in self._assigned:
            self._made_prices = None
        if "signal_features" not in self._assigned:
            self._features = None
        self._is_outdated = True

    def _refuse_if_assigned(self, name: str) -> None:
        if name in self._assigned:
            raise InputError(
                f"{name} was assigned for other time_points. Assign it again, after time_points."
            )

    def _notice_edits(self) -> None:
        """Look for changes that no assignment to this object reports."""
        if self._timeline.is_edited():
            self.time_points = self.time_points
        simulator = self.original_simulator
        if not isinstance(simulator, MtSimulator):
            raise InputError(f"original_simulator must be an MtSimulator, not {simulator!r}.")
        hooks = self._assigned_hook("_get_prices"), self._assigned_hook("_process_data")
        sources = simulator, simulator._overridden, list(self._symbols), hooks
        self._check_thresholds_and_fee()
        if sources != self._sources or not simulator._prices.is_same_as(self._bars):
            self._check_settings()
            if self._timeline.follows_bars:
                self.time_points = None
            self._bars, self._sources = simulator._prices.frozen(), sources
            self._forget()

    def _assigned_hook(self, name: str) -> Any:
        """None if it is the class's. A look in `vars` would slow all attributes, a step by 5%."""
        hook = getattr(self, name)
        return None if getattr(hook, "__func__", None) is getattr(type(self), name) else hook

    def _catch_up(self) -> None:
        """Bring all that follows from the settings into line with them."""
        self._check_settings()
        if len(self._timeline.moments) <= self.window_size:
            raise InputError(
                f"time_points must number more than window_size={self.window_size}. "
                f"There are {len(self._timeline.moments)}."
            )
        if "prices" not in self._assigned:
            _ = self.prices  # `_get_prices` is called even if `_process_data` has no use for it
        shape, count = np.shape(self.signal_features), len(self._timeline.moments)
        if len(shape) < 2 or shape[0] != count:
            maker = "signal_features" if "signal_features" in self._assigned else "_process_data"
            raise InputError(
                f"{maker} must give a row for each of the {count} time points, "
                f"not the shape {shape}."
            )
        if not self.original_simulator._prices.is_same_as(self._bars):  # a hook edited them
            self._bars = self.original_simulator._prices.frozen()
        symbols, slots = len(self.trading_symbols), self.symbol_max_orders
        features = (self.window_size, *shape[1:])
        self._fit_spaces(
            features=features, orders=(symbols, slots, 3), action=(symbols * (slots + 2),)
        )
        self._is_outdated = False

    def _make_spaces(self) -> None:
        shapes = dict.fromkeys(("balance", "equity", "margin"), (1,)) | self._shapes
        self.action_space = _box(_MOST_LOGIT, shapes.pop("action"))
        self.observation_space = spaces.Dict([(k, _box(_FAR, v)) for k, v in shapes.items()])

    def _fit_spaces(self, **shapes: tuple[int, ...]) -> None:
        """Replace each box whose shape is out of date. One of another shape is the user's."""
        old, self._shapes, self.features_shape = self._shapes, shapes, shapes["features"]
        if not old:
            return
        if old["action"] == self.action_space.shape != shapes["action"]:
            self.action_space = _box(_MOST_LOGIT, shapes["action"])
        if isinstance(space := self.observation_space, spaces.Dict):
            for key in ("features", "orders"):
                if key in space.spaces and old[key] == space[key].shape != shapes[key]:
                    space[key] = _box(_FAR, shapes[key])

    def _check_settings(self) -> None:
        simulator = self.original_simulator
        for symbol in self.trading_symbols:
            if symbol not in simulator.symbols_info:
                raise SymbolNotFound(unknown("symbol", symbol, simulator.symbols_info))
            find_conversion(symbol, simulator.unit, simulator.symbols_info)
        if self.render_mode not in (None, *RENDER_MODES):
            raise InputError(unknown("render_mode", self.render_mode, RENDER_MODES))

    def _check_thresholds_and_fee(self) -> None:
        for name in ("hold_threshold", "close_threshold"):
            if not isinstance(value := getattr(self, name), Real) or not 0 <= float(value) <= 1:
                raise InputError(f"{name} must be from 0 to 1, not {value!r}.")
        if not callable(self.fee) and not (isinstance(self.fee, Real) and self.fee >= 0):
            raise InputError(
                f"fee must be 0 or more, or a function of the symbol, not {self.fee!r}."
            )


def _box(bound: float, shape: tuple[int, ...]) -> spaces.Box:
    return spaces.Box(-bound, bound, shape, np.float64)
