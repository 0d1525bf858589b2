"""The ids under which PettingZoo and Gymnasium make our environments."""

from typing import Any

import gymnasium
import pettingzoo

from mtsim_marl.data import SymbolNotFound, bundled_path
from mtsim_marl.envs.mt_env.env import MtEnv
from mtsim_marl.simulator import MtSimulator

# For each of gym-mtsim's sets, the symbols traded and their fees.
_FEES = {
    "forex": {"EURUSD": 0.0003, "GBPCAD": 0.0003, "USDJPY": 0.03},
    "stocks": dict.fromkeys(("GOGL", "AAPL", "TSLA", "MSFT"), 0.2),
    "crypto": {"BTCUSD": 50.0, "ETHUSD": 3.0, "BCHUSD": 0.5},
    "mixed": {
        **{"EURUSD": 0.0002, "USDCAD": 0.0005, "GOGL": 0.15, "AAPL": 0.01},
        **{"BTCUSD": 50.0, "ETHUSD": 3.0},
    },
}
# With no wrappers, `gym.make` returns the environment itself, and `env.prices` works.
_UNWRAPPED: dict[str, Any] = {"order_enforce": False, "disable_env_checker": True}


def register() -> None:
    pettingzoo.register("parallel", "mtsim_marl/Market-v0", "mtsim_marl:parallel_env")
    pettingzoo.register("aec", "mtsim_marl/Market-v0", "mtsim_marl:env")
    gymnasium.register("mtsim_marl/Trader-v0", "mtsim_marl:TraderEnv", **_UNWRAPPED)
    for name in _FEES:
        for kind in ("hedge", "unhedge"):
            chosen = {"data": name, "hedge": kind == "hedge"}
            gymnasium.register(
                f"{name}-{kind}-v0", f"{__name__}:make_bundled", kwargs=chosen, **_UNWRAPPED
            )


def make_bundled(data: str, hedge: bool, **arguments: Any) -> MtEnv:
    """Any argument of `MtEnv` overrides the registered one."""
    registered: dict[str, Any] = {
        "original_simulator": MtSimulator(hedge=hedge, symbols_filename=bundled_path(data)),
        "trading_symbols": list(_FEES[data]),
        "window_size": 10,
        "symbol_max_orders": 2,
        "fee": _Fees(data).__getitem__,
    }
    return MtEnv(**registered | arguments)


class _Fees(dict[str, float]):
    """A set's fees. MtEnv asks at every order, and a dict answers faster than a function."""

    def __init__(self, data: str) -> None:
        super().__init__(_FEES[data])
        self._data = data

    def __missing__(self, symbol: str) -> float:
        """Any other pair pays 3 pips in `forex`, and any other share 0.2 in `stocks`."""
        if self._data == "forex":
            return 0.03 if symbol.endswith("JPY") else 0.0003
        if self._data == "stocks":
            return 0.2
        raise SymbolNotFound(f"The set {self._data} has no fee for {symbol}. Give fee.")
