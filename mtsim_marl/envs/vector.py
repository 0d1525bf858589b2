"""Many markets stepped at once, for training."""

import secrets
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv

from mtsim_marl.agents.actions import read_arrays
from mtsim_marl.agents.lineup import Agents, as_array_agents, seat_opponents
from mtsim_marl.agents.pools import takes_single_turns
from mtsim_marl.engine.cycle import Report
from mtsim_marl.engine.observing import MONEY_FIELDS
from mtsim_marl.engine.orders import Batches
from mtsim_marl.engine.state import SCRATCH_ARRAYS
from mtsim_marl.envs.spaces import ActionSpace, Sizer, for_all_seats, observation_space, state_space
from mtsim_marl.errors import InputError
from mtsim_marl.market.checks import check_count, check_seed
from mtsim_marl.market.observations import observation_parts, order_infos, state_of
from mtsim_marl.market.runtime import Advance, Runtime

MOST_MARKETS = 1_000_000
MOST_THREADS = 1024
MOST_BYTES = 2**34

Step = tuple[Any, Any, Any, Any, dict[str, Any]]


class VectorMarket(VectorEnv):
    """`n_markets` markets with the keywords of `parallel_env`, as arrays of `[market, agent, ...]`.

    A market that ends begins its next episode in the same step. `infos["final_obs"]` and
    `infos["final_info"]` then hold its last state, for the markets that `infos["_final_obs"]`
    marks. `infos["live"]` marks the seats whose next action counts.

    `opponents` are scripted agents in further seats, which the market drives itself.
    With `restart_on_bust`, a market restarts as soon as one agent is out, and the others are
    truncated with their positions open. No seat is then ever dead.
    """

    def __init__(
        self,
        n_markets: int,
        threads: int = 1,
        *,
        opponents: Agents = (),
        restart_on_bust: bool = False,
        **settings: Any,
    ) -> None:
        self.num_envs = check_count("n_markets", n_markets, MOST_MARKETS)
        threads = min(check_count("threads", threads, MOST_THREADS), self.num_envs)
        self.setup, scripted = seat_opponents(settings, opponents)
        self.settings = self.setup.settings
        if self.settings.render_mode:
            raise InputError("To see an episode, give its seed in episode_seeds to parallel_env.")
        needed = self.num_envs * sum(
            part.nbytes for part in self.setup.allocate(1)[:-SCRATCH_ARRAYS]
        )
        if needed > MOST_BYTES:
            raise InputError(
                f"These markets need {needed:,} bytes, and the limit is {MOST_BYTES:,}."
            )

        self.metadata = {"autoreset_mode": AutoresetMode.SAME_STEP}
        self.agents = list(self.setup.roster.agents)[: -len(scripted) or None]
        self.symbols = list(self.setup.roster.symbols)
        driven = as_array_agents(scripted, copies=self.num_envs)
        self.runtime = Runtime(
            self.setup,
            driven,
            len(self.agents),
            self.num_envs,
            threads=threads,
            fewest_live=len(self.agents) if restart_on_bust else 1,
            # A `Turn` gives the last results and the account's history, which come from the log.
            keeps_log=any(map(takes_single_turns, driven.values())),
        )
        self._sizer = Sizer(self.setup)

    @cached_property
    def single_observation_space(self) -> spaces.Space:  # type: ignore[override]
        """Of one agent in one market."""
        return observation_space(self.setup)

    @cached_property
    def single_action_space(self) -> spaces.Space:  # type: ignore[override]
        """Of one agent in one market."""
        return ActionSpace(self.setup, np.array(0), Sizer(self.setup))

    @cached_property
    def observation_space(self) -> spaces.Space:  # type: ignore[override]
        """With the leading axes `[market, agent]`."""
        return for_all_seats(self.single_observation_space, self.num_envs, len(self.agents))

    @cached_property
    def action_space(self) -> spaces.Space:  # type: ignore[override]
        """With the leading axes `[market, agent]`. Its samples are modest orders."""
        accounts = self.runtime.markets.seats["account"][:, : len(self.agents)]
        return ActionSpace(self.setup, accounts, self._sizer)

    @cached_property
    def state_space(self) -> spaces.Box:
        """Of one market."""
        return state_space(self.setup)

    def state(self) -> np.ndarray:
        """For central critics: `[market, figure]`, each row as `parallel_env` gives it."""
        self.runtime.check_begun()
        return state_of(self.runtime.present.observations, self.runtime.markets, self.setup)

    @property
    def episode_seeds(self) -> np.ndarray:
        """For each market, the seed with which `parallel_env` plays its present episode."""
        return self.runtime.markets.clocks["seed"].astype(np.int64)

    @property
    def live(self) -> np.ndarray:
        """`[market, agent]`: whose next action counts."""
        self.runtime.check_begun()
        return self.runtime.flags.live.copy()

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
        """Begin a new episode in every market, or in those that `options["reset_mask"]` marks.

        Without a seed, it is each one's next.
        """
        self.restart(seed, options)
        return self._observations(self.runtime.report), self.infos()

    def step(self, actions: Mapping[str, Any], restarting: np.ndarray | None = None) -> Step:
        """Play one cycle in every market, with the Dict action as `[market, agent]` arrays.

        `restarting` is for wrappers: these markets begin an episode instead, and no others do.
        """
        shape = self.num_envs, len(self.agents), self.settings.batch_rows
        batches = read_arrays(actions, *shape, self.runtime.terms[0].company_ids)
        final = self.play(batches, restarting)
        flags, infos = self.runtime.flags, self.infos(final)
        if final:
            infos["final_obs"] = self._observations(final)
        by_seat = flags.reward.copy(), flags.terminated.copy(), flags.truncated.copy()
        return self._observations(self.runtime.report), *by_seat, infos

    def restart(self, seed: int | None, options: Mapping[str, Any] | None) -> None:
        """`reset`, for wrappers that make their own observations."""
        mask = (options or {}).get("reset_mask")
        marked = np.ones(self.num_envs, bool) if mask is None else self._mask("reset_mask", mask)
        if not self.runtime.has_begun and not marked.all():
            raise InputError("The first reset must be of every market, with no reset_mask.")
        if seed is None and not self.runtime.has_begun:
            seed = secrets.randbits(64)  # only now, so that copies of a new market differ
        seed = None if seed is None else check_seed(seed)
        self.runtime.renew_report()
        self.runtime.reset(seed, None if marked.all() else marked)
        self._size_samples()

    def play(
        self, batches: Batches | Advance, restarting: np.ndarray | None = None
    ) -> Report | None:
        """`step`, for wrappers. Returns the last state of any markets that ended and restarted.

        One that brings its own `Advance` reads the state itself, and gets a brief report.
        """
        runtime = self.runtime
        runtime.check_begun()
        restarting = None if restarting is None else self._mask("restarting", restarting)
        driven = runtime.ask(restarting) if runtime.agents else None
        runtime.renew_report(is_brief=not isinstance(batches, Batches))
        runtime.step(batches, driven, restarting)
        self._size_samples()
        has_ended = restarting is None and runtime.has_restarted
        return runtime.final_report if has_ended else None

    def infos(self, final: Report | None = None) -> dict[str, Any]:
        """The latest infos by key, with the masks."""
        infos: dict[str, Any] = {**self._by_key(self.runtime.report), "live": self.live}
        if final:
            infos["final_info"] = self._by_key(final, self.runtime.flags.restarted)
            infos["_final_obs"] = infos["_final_info"] = self.runtime.flags.restarted.copy()
        return infos

    def close_extras(self, **kwargs: Any) -> None:
        """End the helper threads."""
        if hasattr(self, "runtime"):  # Gymnasium 1.2 also closes one that failed to be built
            self.runtime.close()

    def _mask(self, name: str, given: Any) -> np.ndarray:
        mask = np.array(given)
        if mask.dtype != bool or mask.shape != (self.num_envs,):
            raise InputError(
                f"{name} must be True or False for each of the {self.num_envs} markets, "
                f"not {mask.dtype} in the shape {mask.shape}."
            )
        return mask

    def _size_samples(self) -> None:
        self._sizer.quotes = self.runtime.report.observations.quotes[:, None]

    def _observations(self, report: Report) -> dict[str, np.ndarray]:
        return observation_parts(report.observations, self.setup, self._for_each_agent)

    def _by_key(self, report: Report, ended: np.ndarray | None = None) -> dict[str, np.ndarray]:
        by_row = report.infos._asdict()
        money = by_row.pop("money")
        if self.settings.order_fields:
            by_row |= order_infos(self.runtime.markets, report.infos.status, ended)
        time = self._for_each_agent(report.observations.moment)["time"]
        return {"time": time, **{key: money[key] for key in MONEY_FIELDS}, **by_row}

    def _for_each_agent(self, public: np.ndarray) -> np.ndarray:
        """A market's agents share its public arrays, through a read-only view."""
        # What `np.broadcast_to` makes, in a tenth of its time.
        shape = (len(public), len(self.agents), *public.shape[1:])
        strides = (public.strides[0], 0, *public.strides[1:])
        view: np.ndarray = np.ndarray(shape, public.dtype, public, strides=strides)
        view.setflags(write=False)
        return view
