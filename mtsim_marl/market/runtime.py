"""The one owner of the engine's arrays. A single market is a batch of one."""

import os
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from functools import partial
from typing import Any

import numpy as np

from mtsim_marl.deferring import StoppedHalfWay
from mtsim_marl.engine import cycle
from mtsim_marl.engine.allocation import with_logs, with_more_room, with_more_rows
from mtsim_marl.engine.cycle import COMMAND, IN_REPORTS, Infos, Report, Work
from mtsim_marl.engine.observing import Observations, in_brief, lay_out_observations
from mtsim_marl.engine.orders import Batches, write_batches
from mtsim_marl.engine.pinning import Pinned
from mtsim_marl.engine.records import first_worth
from mtsim_marl.engine.state import Markets
from mtsim_marl.engine.step import PLAY, RESTART, WAIT
from mtsim_marl.errors import AgentError, InputError, MalformedAction
from mtsim_marl.market.array_batch import ArrayBatch, with_room
from mtsim_marl.market.assigning import check_start
from mtsim_marl.market.memory import Memory, agent_seeds
from mtsim_marl.market.order_terms import oco_name, oco_number
from mtsim_marl.market.present import Observer, Present
from mtsim_marl.market.role_rewards import RoleRewards
from mtsim_marl.market.setup import Setup
from mtsim_marl.market.terms import write_terms
from mtsim_marl.market.turns import ArrayAgent, Turns
from mtsim_marl.simulator import AccountPool

Consult = Callable[[Turns], None]
Advance = Callable[[int, int, int], bool]
"""`cycle.advance` with its batches given, or another that writes the caller's orders itself."""

_WITH_NO_ORDERS = partial(cycle.advance, None)
_FIRST_DAYS = 32  # that the tape has room for before it grows
_HALF_PLAYED = (
    "Ctrl-C came while the engine was compiling, and left a step half played. "
    "Reset every market, or make a new match."
)


def blaming(agent: str, act: Callable[[Any], Any], turn: Any) -> Any:
    """What `act` gives for the turn. If it fails, the error names the agent."""
    try:
        return act(turn)
    except MalformedAction:
        raise
    except Exception as error:
        raise AgentError(f"{agent} failed in act", error) from error


def check_array_batch(batch: Any, turns: Turns) -> ArrayBatch:
    """What an `ArrayAgent` has returned."""
    if turns.latest_batch is None or batch is not turns.latest_batch:
        raise MalformedAction.of(turns.agent, f"it must be the last turns.batch(), not {batch!r}.")
    return turns.latest_batch


class Runtime:
    """Plays `count` markets. A cycle is `ask`, and then `step`.

    The caller acts for the first `outside` seats, and reads their `report` and `flags`. Those
    after them are driven by `agents`. A market restarts by itself
    when fewer than `fewest_live` of the caller's seats are live.
    """

    _work: Pinned | None  # made again when next needed, after any of its arrays is replaced

    def __init__(
        self,
        setup: Setup,
        agents: Mapping[int, ArrayAgent] | None = None,
        outside: int = 0,
        count: int = 1,
        *,
        threads: int = 1,
        fewest_live: int = 0,
        keeps_log: bool = True,
    ) -> None:
        self.setup, self.roster, self.agents = setup, setup.roster, dict(agents or {})
        self.outside = outside
        self.markets = markets = setup.allocate(count, threads)
        markets.seats["is_driven"][:, outside:] = True
        self.pools = [
            AccountPool(self.roster, setup.real_past, markets, n) for n in range(count * keeps_log)
        ]
        self.fewest_live, self.has_begun, self._is_half_played = fewest_live, False, False
        self._is_match = count == 1 and not (outside or fewest_live)  # so nobody reads a report
        self.terms = write_terms(setup)
        self._memories = {seat: Memory(count) for seat in range(outside, len(self.terms))}
        self._present: Present | None = None

        self.flags = cycle.new_flags(markets, outside)
        self.by_role = RoleRewards(setup.roles, markets) if setup.roles else None
        self._playing = np.full(count, PLAY, COMMAND)
        self._commands, self._shares = self._playing.copy(), cycle.divide(count, threads)
        whole = lay_out_observations(markets, outside, IN_REPORTS, setup.settings.order_fields)
        self._observation_layouts = whole, in_brief(whole)
        self._info_layout = cycle.lay_out_infos(markets, outside)
        # What `ask` would give if all held. Nothing may write to it.
        self.holding = Batches.empty(count, len(self._memories), setup.settings.batch_rows)
        self._use(markets)
        self.report, self.renewals = self._new_report(np.zeros), 0
        self.final_report = self._new_report(np.zeros)  # of the markets that have just restarted
        self._helpers: dict[int, ThreadPoolExecutor] = {}  # by process: a fork copies no threads

    def __getstate__(self) -> dict[str, Any]:
        # Another process would know the pending orders' `oco` names only by their numbers.
        names = [*map(oco_name, np.unique(self.markets.pending["oco"]))]
        return {**vars(self), "_helpers": {}, "_work": None, "oco_names": names}

    def __setstate__(self, state: dict[str, Any]) -> None:
        for name in state.pop("oco_names"):
            oco_number(name)
        vars(self).update(state)
        # Some unpicklers hand back arrays that are read-only.
        for name in ("flags", "report", "final_report", "holding", "by_role"):
            setattr(self, name, deepcopy(getattr(self, name)))
        for name in ("_playing", "_commands", "_shares"):
            setattr(self, name, np.array(getattr(self, name)))
        self._use(Markets(*map(np.array, self.markets)))

    @property
    def present(self) -> Present:
        """What every seat can see, in float64. It is worked out when first asked for."""
        if self._present is None:
            self._present = self._observer.observe()
        return self._present

    @property
    def rewards(self) -> np.ndarray:
        """`[market, account]`: those of the latest cycle, for a caller with seats."""
        return self.by_role.latest if self.by_role else self.flags.changes

    @property
    def earned(self) -> np.ndarray:
        """`[market, account]`: the rewards of the episode so far."""
        if self.by_role:
            return self.by_role.so_far
        accounts = self.markets.accounts
        return accounts["rewarded_worth"] - first_worth(accounts)

    @property
    def has_restarted(self) -> bool:
        """Whether any market did, in the latest cycle."""
        return 1 in self.flags.restarted.tobytes()  # `any` would add a tenth to a small one's step

    def reset(self, seed: int | np.ndarray | None, chosen: np.ndarray | None = None) -> None:
        """Begin an episode in every market, or in those that `chosen` marks.

        Markets that restart by themselves derive their episodes' seeds from the last one given.
        """
        if self.pools and chosen is None:
            # A new tape, since copies of the last episode's accounts still read the old one.
            days = min(self.setup.rules["days"].item() + 2, _FIRST_DAYS // len(self.pools) + 1)
            ticks = self.setup.warm_up_steps + days * self.setup.longest_day
            self._use(with_logs(self.markets, ticks))
        chosen = np.ones(len(self._playing), bool) if chosen is None else chosen
        if seed is not None:
            self.markets.clocks["run_seed"][chosen] = seed
            self.markets.clocks["episodes"][chosen] = 0 if self.fewest_live else -1
        self.has_begun = True
        self._is_half_played = self._is_half_played and not chosen.all()
        if self._is_match and chosen.all():
            self._end_present()
            self._observer.restart_match()
            self.flags.restarted[:] = True
            self._follow_cycle()
        else:
            self._advance(np.where(chosen, RESTART, WAIT).astype(COMMAND), 0, _WITH_NO_ORDERS)

    def warm_up(self, seed: int) -> None:
        """Play one cycle with no orders, so that the code for it is compiled."""
        self.reset(seed)
        self.step(None)

    def seat(self, seat: int, agent: ArrayAgent) -> None:
        """Put a new agent in a driven seat, with nothing left of the last. `begin` must follow."""
        self.agents[seat], self._memories[seat] = agent, Memory(len(self._playing))

    def begin(self, seat: int, markets: np.ndarray, seeds: np.ndarray) -> None:
        """Tell a seat's agent of the new episodes in the markets of this mask."""
        self._memories[seat].seeds[markets] = seeds
        try:
            self.agents[seat].reset(markets.copy(), seeds)
        except Exception as error:
            raise AgentError(f"{self.roster.agents[seat]} failed in reset", error) from error

    def ask(self, restarting: np.ndarray | None = None, consult: Consult | None = None) -> Batches:
        """The batches of the driven seats, in all but the markets that are `restarting`."""
        asked, outside = self.is_asked, self.outside
        asked = asked.copy() if restarting is None else asked & ~restarting[:, None]
        (markets, seats), present = asked.shape, self.present
        batches = Batches.empty(markets, seats - outside, self.setup.settings.batch_rows)
        counts = asked[0] if markets == 1 else asked.sum(axis=0)
        longer = {}  # the columns of the seats that have needed more rows
        for seat, count in enumerate(counts.tolist()[outside:], outside):
            memory = self._memories[seat]
            turns = Turns(self.terms[seat], present, asked[:, seat, None], memory, batches)
            if count == markets:
                (consult or self.consult)(turns)
            elif count:
                with memory.keeping(~asked[:, seat]):
                    self.consult(turns)
            if turns.latest_batch and turns.latest_batch.batches is not batches:
                longer[seat - outside] = turns.latest_batch.batches.columns
        for place, columns in longer.items():
            batches = with_room(batches, rows := columns.shape[3])
            batches.columns[:, :, place, :rows] = columns[:, :, place]
        return batches

    def consult(self, turns: Turns) -> None:
        check_array_batch(blaming(turns.agent, self.agents[turns.terms.seat].act, turns), turns)

    def step(
        self, own: Batches | Advance | None, driven: Batches | None = None, restarting: Any = None
    ) -> None:
        """Play a cycle with the caller's batches and those from `ask`.

        Given a mask, those markets restart in place of playing, and no others do.
        """
        if self._is_half_played:
            raise InputError(_HALF_PLAYED)
        # A step uses up the orders, so holding changes nothing but an old vote.
        if driven and (driven is not self.holding or 1 in self._votes.tobytes()):
            if (rows := driven.columns.shape[3]) > self.markets.orders.shape[2]:
                self._use(with_more_rows(self.markets, rows))
            write_batches(self.markets.orders, self.markets.seats, self.outside, *driven)
        if self._is_match and restarting is None:
            self._end_present()
            try:
                while not (present := self._observer.play_and_observe()):
                    self._use(with_more_room(self.markets))
            except StoppedHalfWay:
                self._is_half_played = True
                raise
            self._present = present
            if self.by_role:
                self.by_role.note(self.markets, self.markets.accounts["reward"])
            return
        advance = partial(cycle.advance, (*own,)) if isinstance(own, Batches) else own
        if restarting is None:
            self._advance(self._playing, self.fewest_live, advance or _WITH_NO_ORDERS)
        else:
            self._advance(restarting * COMMAND(RESTART), 0, advance or _WITH_NO_ORDERS)

    @property
    def work_address(self) -> int:
        """Of its `cycle.Work`. It holds until the next reset, step or new report."""
        if self._work is None:
            arrays = self._commands, self._shares, self.flags, self.report, self.final_report
            self._work = Pinned(Work(self.markets, self.setup.history, *arrays))
        return self._work.address

    def renew_report(self, is_brief: bool = False) -> None:
        """New arrays, so that the coming step or reset leaves the old ones alone.

        A brief one has no window, accounts or positions, for a caller that reads the state itself.
        """
        self.report, self._work = self._new_report(is_brief=is_brief), None
        self.renewals += 1
        if self.has_restarted:
            self.final_report = self._new_report(np.zeros)

    def close_out(self, seat: int) -> None:
        self.markets.accounts["forfeits"][:, self.roster.account_of[seat]] = True

    def change_rules(self, **rules: int) -> None:
        for name, value in rules.items():
            self.markets.rules[name] = value
        self._end_present()

    def check_begun(self) -> None:
        if not self.has_begun:
            raise InputError("Call reset() first.")

    def close(self) -> None:
        """End the helper threads."""
        if helpers := self._helpers.pop(os.getpid(), None):
            helpers.shutdown()

    def _advance(self, commands: np.ndarray, fewest_live: int, advance: Advance) -> None:
        self._end_present()
        self._commands[...] = commands
        if len(self._shares) > 1:
            advance = partial(self._advance_together, advance)
        try:
            while not advance(self.work_address, fewest_live, 0):
                self._use(with_more_room(self.markets))
        except StoppedHalfWay:
            self._is_half_played = True
            raise
        self._follow_cycle()

    def _follow_cycle(self) -> None:
        """Bring the rewards of roles, the pools and the agents up to date with the engine."""
        restarted = self.flags.restarted
        if self.by_role:
            self.by_role.note(self.markets, self.flags.changes)
            self.flags.reward[:] = self.by_role.latest[:, self.roster.account_of[: self.outside]]
        if self.has_restarted:
            for index in np.flatnonzero(restarted) if self.pools else ():
                self.pools[index].begin_episode(self.setup.past_of(self.markets.clocks[index]))
            if self.by_role:
                self.by_role.forget(restarted)
                check_start(self.markets, restarted, self.roster)
            seeds = self.markets.clocks["seed"][restarted]
            for memory in self._memories.values():
                memory.forget(restarted)
            for seat in self.agents:
                self.begin(seat, restarted, agent_seeds(seeds, seat))

    def _advance_together(self, advance: Advance, address: int, fewest_live: int, own: int) -> bool:
        if (process := os.getpid()) not in self._helpers:
            self._helpers = {process: ThreadPoolExecutor(len(self._shares) - 1)}
        share = partial(advance, address, fewest_live)
        try:
            others = self._helpers[process].map(share, range(1, len(self._shares)))
            return all([share(own), *others])
        except BaseException:  # as Ctrl-C. No helper may go on with arrays that could be freed
            self.close()
            raise

    def _end_present(self) -> None:
        if self._present is not None:
            self._present.is_over, self._present = True, None

    def _new_report(self, new: Any = np.empty, is_brief: bool = False) -> Report:
        return Report(
            Observations(*[new(*part) for part in self._observation_layouts[is_brief]]),
            Infos(*[new(*part) for part in self._info_layout]),
        )

    def _use(self, markets: Markets) -> None:
        self.markets, setup = markets, self.setup
        self._observer = Observer(
            markets, setup.history, self.pools, setup.settings.order_fields, self._playing
        )
        self._work = None
        # Views, since finding a field takes as long as a tenth of a small market's rules.
        self.is_asked, self._votes = markets.seats["is_asked"], markets.seats["ends_day"]
        self.is_over = markets.clocks["is_over"]
        for pool in self.pools:
            pool.markets = markets
