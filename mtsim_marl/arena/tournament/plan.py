"""Everything that decides a tournament's results."""

import hashlib
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from pathlib import Path
from typing import Any

from mtsim_marl.arena.match import seat_market
from mtsim_marl.arena.tournament.packing import PackedAgent
from mtsim_marl.arena.tournament.schedule import Schedule
from mtsim_marl.arena.tournament.stored_features import unpack_features
from mtsim_marl.arena.tournament.stored_rewards import unpack_rewards
from mtsim_marl.data import MarketData
from mtsim_marl.errors import InputError
from mtsim_marl.market.checks import check_count, check_seed
from mtsim_marl.market.games import from_stored
from mtsim_marl.market.setup import Setup

MOST_MATCHES = 10_000_000
MOST_ENTRANTS = 256
DEFAULT_MEMORY, MOST_MEMORY = 2048, 2**20  # megabytes
_LEAST_LOADING_SECONDS = 30.0  # importing a library can take far longer than a decision


@dataclass(frozen=True)
class Plan:
    """Plain values only, so that it can be sent to a worker. A team is one entrant."""

    agents: Sequence[PackedAgent]
    settings: Mapping[str, Any]
    data_name: str
    data: bytes  # in the stored form
    matches: int
    seats: int
    seed: int
    timeout: float
    features: bytes = b""  # as from `pack_features`
    rewards: bytes = b""  # these two as from `pack_rewards`
    rewards_digest: str = ""
    house: Sequence[str] = ()  # the last agents, which play in every match and are no entrants
    budget: float | None = None
    memory: int = DEFAULT_MEMORY
    trusted: bool = False
    is_data_bundled: bool = False
    hidden: Sequence[str] = ()  # paths that entries must not read. They are not stored

    def __post_init__(self) -> None:
        entrants = len(self.entrants)
        check_count("The number of entrants", entrants, MOST_ENTRANTS)
        budget = math.inf if self.budget is None else _check_seconds("budget", self.budget)
        if not isinstance(self.trusted, bool):
            raise InputError(f"trusted must be True or False, not {self.trusted!r}.")
        vars(self).update(
            matches=check_count("matches", self.matches, MOST_MATCHES),
            seats=check_count("seats", self.seats, entrants),
            seed=check_seed(self.seed),
            timeout=_check_seconds("timeout", self.timeout),
            budget=budget if budget < math.inf else None,
            memory=check_count("memory", self.memory, MOST_MEMORY),
        )

    @property
    def entrants(self) -> list[str]:
        return [n for n in dict.fromkeys(self.settings["accounts"].values()) if n not in self.house]

    @property
    def loading_seconds(self) -> float:
        return max(self.timeout, _LEAST_LOADING_SECONDS)

    def has_own_process(self, agent: int) -> bool:
        return not (self.trusted or self.agents[agent].is_built_in)

    def too_slow(self, seconds: float) -> str:
        """For an agent that took longer than the seconds that it had."""
        if seconds < self.timeout:
            return f"It used up its budget of {self.budget:g} s for the match."
        return f"It took more than the timeout of {seconds:g} s."

    def setup(self) -> Setup:
        """The market with all the entrants in it."""
        data, features = MarketData.from_bytes(self.data), unpack_features(self.features)
        settings = from_stored(self.settings, unpack_rewards(self.rewards).get)
        settings |= {"data": data, "features": features}
        return seat_market([packed.name for packed in self.agents], settings)

    def narrowed(self, field: Setup, line_up: Sequence[int]) -> Setup:
        """From the market of all the entrants, that of these and the house."""
        return field.only([*(field.roster.accounts[number] for number in line_up), *self.house])

    def schedule(self, setup: Setup) -> Schedule:
        entrants = len(self.entrants)
        return Schedule(entrants, self.seats, self.matches, len(window_starts(setup)), self.seed)

    def at(self, folder: Path) -> "Plan":
        """The plan whose agents are the copies that `write_agents` put in this folder."""
        agents = [packed.at(folder / str(number)) for number, packed in enumerate(self.agents)]
        return replace(self, agents=agents)

    def write_agents(self, folder: Path) -> None:
        for number, packed in enumerate(self.agents):
            packed.write_files(folder / str(number))


def _check_seconds(name: str, seconds: Any) -> float:
    if not isinstance(seconds, Real) or not float(seconds) > 0:
        raise InputError(f"{name} must be a number of seconds above 0, not {seconds!r}.")
    return float(seconds)


def window_starts(setup: Setup) -> range:
    """The first days of as many episodes as fit in the range of dates without overlapping."""
    first, starts, days = (int(setup.rules[k][0]) for k in ("first_day", "start_days", "days"))
    return range(first, first + starts, days)


def digest_data(data: MarketData) -> str:
    """Of the content, since the bytes of a Parquet file depend on the library that wrote it."""
    digest = hashlib.sha256(repr((data.symbols_info, data.clock, data.defaults)).encode())
    for table in data.tables.values():
        for column in table:
            digest.update(column.to_physical().fill_null(-1).to_numpy().tobytes())
    return digest.hexdigest()
