"""The market as a PettingZoo environment."""

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

from mtsim_marl.agents.actions import read_actions
from mtsim_marl.agents.lineup import Agents, AnyAgent, as_array_agents, seat_opponents
from mtsim_marl.agents.turn import Turn
from mtsim_marl.engine.orders import Batches
from mtsim_marl.envs.quick_actions import QuickReader
from mtsim_marl.envs.reporting import Reporter
from mtsim_marl.envs.spaces import ActionSpace, Sizer, observation_space, state_space
from mtsim_marl.errors import InputError
from mtsim_marl.market.checks import check_count, check_seed
from mtsim_marl.market.observations import state_of
from mtsim_marl.market.runtime import Runtime
from mtsim_marl.market.settings import LIMITS, RENDER_MODES, STEPS_PER_SECOND
from mtsim_marl.market.setup import Setup
from mtsim_marl.simulator import AccountPool
from mtsim_marl.view.log_writer import LogWriter
from mtsim_marl.view.snapshot import Snapshot

if TYPE_CHECKING:
    from mtsim_marl.view.screen import Screen

Observation = dict[str, np.ndarray]


def parallel_env(*, opponents: Agents = (), **settings: Any) -> "MarketEnv":
    """A market in which all agents act at once. The keywords are the fields of `Settings`.

    `opponents` are scripted agents in further seats, which the environment drives itself.
    """
    return MarketEnv(*seat_opponents(settings, opponents))


class MarketEnv(ParallelEnv):
    """Several agents trade in one market. Make one with `parallel_env`."""

    metadata: ClassVar[dict[str, Any]] = {
        "name": "mtsim_marl_market_v0",
        "render_modes": list(RENDER_MODES),
        "render_fps": STEPS_PER_SECOND,
        "is_parallelizable": True,
    }

    def __init__(self, setup: Setup, opponents: Mapping[int, AnyAgent]) -> None:
        self.setup, self.settings, self.data = setup, setup.settings, setup.data
        self.render_mode = self.settings.render_mode
        self.symbols = list(setup.roster.symbols)
        self.possible_agents = list(setup.roster.agents)[: -len(opponents) or None]
        self.runtime = Runtime(setup, as_array_agents(opponents), len(self.possible_agents))
        self.seat_of = setup.roster.seat_of
        self.agents: list[str] = []
        self._max_cycles = self.settings.max_cycles
        self._seeds: np.random.Generator | None = None
        self._sizer = Sizer(setup)
        keys = [*ActionSpace(setup, np.array(0), self._sizer)]
        self._reader = QuickReader(keys, len(self.possible_agents), self.settings.batch_rows)
        self._action_spaces: dict[str, ActionSpace] = {}
        self._observation_spaces: dict[str, spaces.Dict] = {}
        self._log_writer: LogWriter | None = None
        self._screen: Screen | None = None
        self.state_space = state_space(setup)

    def __getstate__(self) -> dict[str, Any]:
        state = {**vars(self), "_screen": None}
        state.pop("_reporter", None)
        return state

    @cached_property
    def _reporter(self) -> Reporter:
        return Reporter(self.runtime)

    @property
    def max_cycles(self) -> int | None:
        """The most calls of `step` in an episode. It may be assigned."""
        return self._max_cycles

    @max_cycles.setter
    def max_cycles(self, cycles: int | None) -> None:
        most = LIMITS["max_cycles"]
        limit = most if cycles is None else check_count("max_cycles", cycles, most)
        self._max_cycles = cycles
        self.runtime.change_rules(max_cycles=limit)

    @property
    def pool(self) -> AccountPool:
        """The accounts, as they stand."""
        self.runtime.check_begun()
        return self.runtime.pools[0]

    def action_space(self, agent: str) -> ActionSpace:
        """The Dict action, whose samples are modest orders."""
        if agent not in self._action_spaces:
            account = self.runtime.roster.account_of[self.seat_of(agent)]
            self._action_spaces[agent] = ActionSpace(self.setup, np.array(account), self._sizer)
        return self._action_spaces[agent]

    def observation_space(self, agent: str) -> spaces.Dict:
        """A one-level Dict of float32 boxes."""
        if agent not in self._observation_spaces:
            self.seat_of(agent)
            self._observation_spaces[agent] = observation_space(self.setup)
        return self._observation_spaces[agent]

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Observation], dict[str, dict[str, Any]]]:
        """Begin an episode. Without a seed, take the next one that follows from the last."""
        if seed is None:
            # Made only now, so that copies of a new environment differ.
            self._seeds = self._seeds or np.random.default_rng()
            seed = int(self._seeds.integers(2**63))
        else:
            seed = check_seed(seed)
            self._seeds = np.random.default_rng(seed)
        self.runtime.reset(seed)
        self._sizer.quotes = self.runtime.present.observations.quotes[0]
        self.agents = self.possible_agents.copy()
        self._live_names: list[str | None] = list(self.agents)  # by seat, and None once it is out
        self._none_ended = dict.fromkeys(self.agents, False)
        self._log_writer = LogWriter(self.runtime) if self.render_mode else None
        if self.render_mode == "human":
            self._show(waits=False)
        observations, _, infos = self._reporter.report(self._live_names)
        return observations, infos

    def step(self, actions: Mapping[str, Any]) -> tuple[dict[str, Any], ...]:
        """Play one cycle. An action is a Dict or an `AsxAction`, and an absent agent holds."""
        runtime = self.runtime
        runtime.check_begun()
        is_everyone = isinstance(actions, dict) and [*actions] == self.possible_agents
        batches = self._reader.read(actions.values()) if is_everyone else None
        return self.play(batches or read_actions(actions, runtime))

    def play(self, batches: Batches) -> tuple[dict[str, Any], ...]:
        """`step`, for wrappers that make the agents' batches themselves."""
        runtime, flags = self.runtime, self.runtime.flags
        if not self.agents:
            return {}, {}, {}, {}, {}
        runtime.step(batches, runtime.ask() if runtime.agents else None)
        observations, rewards, infos = self._reporter.report(self._live_names)
        terminations, truncations = self._none_ended.copy(), self._none_ended.copy()
        if flags.live.tobytes().count(1) < len(rewards):
            for agent in rewards:
                seat = self.seat_of(agent)
                terminations[agent] = flags.terminated.item(seat)
                truncations[agent] = flags.truncated.item(seat)
                self._live_names[seat] = agent if flags.live.item(seat) else None
            self.agents = [agent for agent in self._live_names if agent is not None]
            self._none_ended = dict.fromkeys(self.agents, False)
        if self._log_writer:
            self._log_writer.note()
        if self.render_mode == "human":
            self._show(waits=True)
        return observations, rewards, terminations, truncations, infos

    def turn(self, agent: str) -> Turn:
        """The present mini-step as an `Agent` sees it."""
        self.runtime.check_begun()
        return Turn(self.runtime.terms[self.seat_of(agent)], self.runtime.present)

    def close_out(self, agent: str) -> None:
        """Forfeit: the next step closes the agent's account by auction, and terminates its team."""
        self.runtime.check_begun()
        self.runtime.close_out(self.seat_of(agent))

    def state(self) -> np.ndarray:
        """For central critics: all that is public, every agent's account, and the displacements."""
        self.runtime.check_begun()
        return state_of(self.runtime.present.observations, self.runtime.markets, self.setup)[0]

    def render(self) -> np.ndarray | None:
        """The dashboard: as an RGB array, or in the window, which `step` also draws."""
        if self.render_mode is None:
            raise InputError(f"To render, build the market with a render_mode of {RENDER_MODES}.")
        if self.render_mode == "human":
            self._show(waits=False)
            return None
        from mtsim_marl.view.screen import to_array

        return to_array(self._snapshot())

    def close(self) -> None:
        """Close the window, if one is open."""
        if self._screen:
            self._screen.close()
        self._screen = None

    def _snapshot(self) -> Snapshot:
        if self._log_writer is None:
            raise InputError("Call reset() first, with render_mode already set.")
        return self._log_writer.log.at()

    def _show(self, waits: bool) -> None:
        from mtsim_marl.view.screen import Screen

        snapshot = self._snapshot()
        self._screen = self._screen or Screen(snapshot, self.metadata["render_fps"])
        self._screen.show(snapshot, waits)
