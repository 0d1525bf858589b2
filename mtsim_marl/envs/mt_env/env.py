"""gym-mtsim's single-agent environment, on `MtSimulator`.

The names with an underscore that gym-mtsim has too are interface: programs override and call them.
"""

import copy
from collections.abc import Callable, Sequence
from datetime import datetime
from math import exp, inf, isfinite
from numbers import Real
from typing import Any

import gymnasium
import numpy as np
from numpy import asarray, empty  # numpy's names are slow to look up: 1% of a step

from mtsim_marl.data import SymbolNotFound
from mtsim_marl.data.moments import microseconds
from mtsim_marl.engine.codes import NET, OPEN_ONLY
from mtsim_marl.envs.mt_env import figures
from mtsim_marl.envs.mt_env.setup import RENDER_MODES, MtEnvSetup
from mtsim_marl.errors import InputError, unknown
from mtsim_marl.simulator import MtSimulator, Order, OrderType
from mtsim_marl.simulator.prices import BadPrice

_SELL, _BUY = OrderType
_FLOATS = np.dtype(np.float64), np.dtype(np.float32)  # taken as they are: worth 7% of a step
_LEAST_LOGIT = -709.0  # under this, exp would overflow
_USUAL_CREATE_ORDER = MtSimulator.create_order

Info = dict[str, Any]

# Filling in a copy of this, the logistic written out twice, and `_add_figures` filling in the
# info are together worth 3% of a step.
_NO_ORDER: Info = dict.fromkeys(
    ("order_id", "symbol", "hold_probability", "hold", "volume", "capacity", "order_type")
) | {"modified_volume": 0.0, "fee": 0.0, "margin": 0.0, "error": ""}


class OrderId(int):
    """For a plain int, Gymnasium's vector environments make an array that cannot hold None."""

    __slots__ = ()


class MtEnv(MtEnvSetup):
    """Trades some symbols on a fresh copy of `original_simulator` in each episode.

    For each symbol, an action has a close logit per order slot, a hold logit and a signed volume.
    `fee` is a spread in price units, or a function of the symbol. Every argument may be assigned
    later. `multiprocessing_processes` is kept, and starts no processes.
    """

    metadata = {"render_modes": list(RENDER_MODES), "render_fps": 1}  # noqa: RUF012
    multiprocessing_pool = None
    _current_tick: int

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
        self._clear()
        self.original_simulator, self.trading_symbols = original_simulator, trading_symbols
        self.window_size, self.symbol_max_orders = window_size, symbol_max_orders
        self.hold_threshold, self.close_threshold = hold_threshold, close_threshold
        self.fee, self.render_mode = fee, render_mode
        self.multiprocessing_processes = multiprocessing_processes
        if time_points is not None:
            self.time_points = time_points
        self._notice_edits()
        if not original_simulator.hedge:
            self.symbol_max_orders = 1
        self._catch_up()
        self._make_spaces()
        self._begin()
        # Not `_create_info`: a subclass has yet to set the attributes that its own may read.
        self.history = [self.simulator.figures()]

    def seed(self, seed: int | None = None) -> list[int]:
        """Seed `np_random`. The environment itself draws nothing."""
        self.np_random, seed = gymnasium.utils.seeding.np_random(seed)
        return [seed]

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, np.ndarray], Info]:
        """Begin again, on a fresh copy of `original_simulator`."""
        super().reset(seed=seed)
        self._notice_edits()
        self._begin()
        self.history = [self._create_info()]
        return self._get_observation(), self._create_info()

    def step(self, action: Any) -> tuple[dict[str, np.ndarray], float, bool, bool, Info]:
        """Close, then place, for each symbol in turn; then tick to the next time point."""
        if self._is_outdated:
            self._resume()
        timeline = self._timeline
        if not self._current_tick < self._end_tick < len(timeline.datetimes):
            self._check_ticks()
            raise InputError("The episode is over. Call reset().")
        orders, closed = self._apply_action(action)

        tick = self._current_tick = self._current_tick + 1
        if tick == self._end_tick:
            self._truncated = True
        self.simulator._tick_to(timeline.datetimes[tick], timeline.moments.item(tick))
        reward = self._calculate_reward()
        info = self._create_info(orders=orders, closed_orders=closed, step_reward=reward)
        observation = self._get_observation()
        self.history.append(info)
        return observation, reward, False, self._truncated, info

    def render(self, mode: str | None = None, **options: Any) -> Any:
        """`human` returns the state. The figures take `figsize` and `return_figure`, and the
        advanced one `time_format` too."""
        mode = mode or self.render_mode or "human"
        if mode == "human":
            return self.simulator.get_state(**options)
        if mode == "simple_figure":
            return self._render_simple_figure(**options)
        if mode == "advanced_figure":
            return self._render_advanced_figure(**options)
        raise InputError(unknown("render mode", mode, RENDER_MODES))

    def _apply_action(self, action: Any) -> tuple[dict[str, Info], dict[str, list[Info]]]:
        """Trade. Returns, by symbol, the info of its new order and those of its closed orders."""
        values = asarray(action)
        numbers = values.tolist()
        if values.shape != self._shapes["action"] or values.dtype not in _FLOATS:
            numbers = self._unusual_action(values)
        if not isfinite(sum(numbers)):
            raise InputError(f"The action must hold no NaN or infinity: {numbers}.")

        simulator, slots = self.simulator, self._slots
        ledger, now = simulator._ledger, simulator._time if simulator._is_plain() else None
        closed_orders: dict[str, list[Info]] = {}
        orders, place = {}, 0
        for symbol in self._symbols:
            hold_place, capacity = place + slots, slots
            volume = numbers[hold_place + 1]
            lots = self._get_modified_volume(symbol, volume)
            closed = closed_orders[symbol] = []
            time = now if symbol in ledger.pairs else None  # of a trade straight in the ledger
            for held in [*ledger.by_symbol[symbol]] if time else simulator.symbol_orders(symbol):
                logit = numbers[place] if place < hold_place else -inf
                odds = 1.0 / (1.0 + exp(-logit)) if logit > _LEAST_LOGIT else 0.0
                if odds > self.close_threshold:
                    if time:
                        ledger.trade(symbol, -1 if held.type else 1, inf, -held.id, 0.0, time)
                    else:
                        simulator.close_order(held)
                    closed.append(_info_of_closed(held, odds))
                else:
                    capacity -= 1
                place += 1
            logit, place = numbers[hold_place], hold_place + 2
            odds = 1.0 / (1.0 + exp(-logit)) if logit > _LEAST_LOGIT else 0.0
            holds, info = odds > self.hold_threshold, _NO_ORDER.copy()
            info["symbol"], info["hold_probability"], info["hold"] = symbol, odds, holds
            info["volume"], info["capacity"], info["modified_volume"] = volume, capacity, lots * 1.0
            orders[symbol] = info
            if capacity <= 0 and simulator.hedge:
                info["error"] = "cannot add more orders"
            elif not holds:
                self._place_for_action(_BUY if volume > 0.0 else _SELL, symbol, lots, info, time)
        return orders, closed_orders

    def _get_modified_volume(self, symbol: str, volume: float) -> float:
        """The lots to trade for an action's signed volume."""
        info = self.simulator.symbols_info[symbol]
        least, most, step = info.volume_min, info.volume_max, info.volume_step
        size = abs(volume)  # `min` and `max` would add 4% to a step
        return round((least if size < least else most if size > most else size) / step) * step

    def _calculate_reward(self) -> float:
        """Called after the tick, while `history[-1]` is still the step before."""
        return self.simulator._ledger.equity - self.history[-1]["equity"]

    def _create_info(self, **entries: Any) -> Info:
        """A step gives `orders`, `closed_orders` and `step_reward`, and a reset nothing."""
        return self.simulator._add_figures(entries)

    def _get_observation(self) -> dict[str, np.ndarray]:
        if self._is_outdated:
            self._catch_up()
        simulator, end = self.simulator, self._current_tick + 1
        ledger, symbols, slots = simulator._ledger, self._symbols, self._slots
        if "symbol_orders" in simulator._overridden:
            orders = np.zeros((len(symbols), slots, 3))
            for rows, symbol in zip(orders, symbols, strict=True):
                for row, order in zip(rows, simulator.symbol_orders(symbol), strict=False):
                    row[:] = order.entry_price, order.volume, order.profit
        else:
            orders = ledger.show_orders(symbols, slots)  # the loop would add 27% to a step
        # `np.array` for these would add 2%.
        balance, equity, margin = empty(1), empty(1), empty(1)
        balance[0], equity[0], margin[0] = ledger.balance, ledger.equity, ledger.margin
        return {
            "balance": balance,
            "equity": equity,
            "features": self._features[end - self._window : end].astype(float),
            "margin": margin,
            "orders": orders,
        }

    def _render_simple_figure(self, *arguments: Any, **options: Any) -> Any:
        return figures.simple_figure(self._episode_to_draw(), *arguments, **options)

    def _render_advanced_figure(self, *arguments: Any, **options: Any) -> Any:
        return figures.advanced_figure(self._episode_to_draw(), *arguments, **options)

    def _episode_to_draw(self) -> figures.Episode:
        if self._is_outdated:
            self._resume()
        timeline, simulator, symbols = self._timeline, self.simulator, self.trading_symbols
        return figures.Episode(
            times=timeline.moments.astype("M8[us]"),
            closes={s: timeline.prices(simulator, s, ["Close"])[:, 0] for s in symbols},
            first_tick=max(self._current_tick + 1 - len(self.history), 0),
            history=self.history,
            unit=simulator.unit,
        )

    def _unusual_action(self, values: np.ndarray) -> list[float]:
        """Numbers of another type, or an action with a subclass's own entries at its end."""
        (size,) = self._shapes["action"]
        is_longer = values.shape == (values.size,) == self.action_space.shape and values.size > size
        if not (values.shape == (size,) or is_longer) or values.dtype.kind not in "biuf":
            raise InputError(
                f"The action must be numbers in the shape {(size,)}, "
                f"not {values.dtype} in {values.shape}."
            )
        return values[:size].astype(float).tolist()

    def _place_for_action(
        self, side: OrderType, symbol: str, lots: float, info: Info, time: datetime | None
    ) -> None:
        """A refused order is told of in the info. Faults in the data or the fee are raised."""
        fee, simulator = self.fee, self.simulator
        spread = fee(symbol) if callable(fee) else fee
        try:
            if time and type(lots) is type(spread) is float and 0 <= spread < inf:
                sign, target = 1 if side else -1, OPEN_ONLY if simulator.hedge else NET
                order = simulator._ledger.trade(symbol, sign, lots, target, spread, time)
            elif getattr(simulator.create_order, "__func__", None) is _USUAL_CREATE_ORDER:
                order = simulator.create_order(side, symbol, lots, spread, False)
            else:  # an override may lack the last argument
                order = simulator.create_order(side, symbol, lots, spread)
        except ValueError as error:
            is_fee_good = isinstance(spread, Real) and 0 <= spread < inf
            if isinstance(error, BadPrice | SymbolNotFound) or not is_fee_good:
                raise
            info["error"] = str(error)
            return
        if order is None:
            info["error"] = "low free margin"
        else:
            info["order_id"], info["order_type"] = OrderId(order.id), side
            info["fee"], info["margin"] = float(spread), order.margin

    def _begin(self) -> None:
        if self._is_outdated:
            self._catch_up()
        self._check_ticks()
        original = self.original_simulator
        # The memo stands the shared bars in for the original's, whatever their number.
        memo: dict[int, Any] = {id(original._prices): copy.deepcopy(self._bars)}
        self.simulator = copy.deepcopy(original, memo)
        self._current_tick, self._truncated = self._start_tick, False
        self.simulator._read_terms_of(original, self.trading_symbols)  # all at once: worth 5%
        self.simulator.current_time = self._timeline.datetimes[self._current_tick]

    def _resume(self) -> None:
        """Go on with an episode whose settings have changed, if it fits the new ones."""
        now = microseconds(self.simulator.current_time)
        present = self._timeline.moments[self._current_tick :][:1].tolist()
        if present != [now] or self._current_tick < self.window_size - 1:
            raise InputError("time_points or window_size changed in mid-episode. Call reset().")
        self._catch_up()

    def _check_ticks(self) -> None:
        first, last = self.window_size - 1, len(self._timeline.moments) - 1
        if not first <= self._start_tick < self._end_tick <= last:
            raise InputError(
                f"_start_tick and _end_tick must rise, and be from {first} to {last}. "
                f"They are {self._start_tick} and {self._end_tick}."
            )


def _info_of_closed(order: Order, probability: float) -> Info:
    return {
        "order_id": order.id,
        "symbol": order.symbol,
        "order_type": order.type,
        "volume": order.volume,
        "fee": order.fee,
        "margin": order.margin,
        "profit": order.profit,
        "close_probability": probability,
    }
