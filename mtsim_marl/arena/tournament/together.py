"""Playing many matches of the package's own array agents at once, as markets of one runtime."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from mtsim_marl.agents.agent import array_form
from mtsim_marl.arena.tournament.forfeiting import seed_of
from mtsim_marl.arena.tournament.plan import Plan, window_starts
from mtsim_marl.arena.tournament.schedule import Fixture
from mtsim_marl.arena.tournament.scoring import Paths, Row, score
from mtsim_marl.errors import InputError
from mtsim_marl.market.runtime import Runtime
from mtsim_marl.market.setup import Setup

_MOST_MATCHES, _MOST_ROWS = 50, 1_600_000  # in a group. A row takes about 200 bytes of its log
_SORTED_AT_ONCE = 20_000
_AMPLE_TIMEOUT, _AMPLE_BUDGET = 1.0, 60.0  # seconds, which such agents never need


def can_play_together(plan: Plan) -> bool:
    """Matches that are played together have no referee and no clock."""
    has_time = plan.timeout >= _AMPLE_TIMEOUT and (plan.budget or math.inf) >= _AMPLE_BUDGET
    try:
        return has_time and all(one.is_built_in and array_form(one.make()) for one in plan.agents)
    except InputError:
        return False


def in_groups(plan: Plan, field: Setup, fixtures: Iterable[Fixture]) -> Iterator[list[Fixture]]:
    """Each has one line-up, and logs that fit in memory."""
    rows = (plan.seats + len(plan.house)) * field.settings.batch_rows * field.most_steps
    size, fixtures = min(max(_MOST_ROWS // rows, 1), _MOST_MATCHES), iter(fixtures)
    while some := list(itertools.islice(fixtures, _SORTED_AT_ONCE)):
        by_line_up = defaultdict(list)
        for fixture in some:
            by_line_up[fixture.line_up].append(fixture)
        for alike in by_line_up.values():
            yield from (alike[first : first + size] for first in range(0, len(alike), size))


class GroupPlayer:
    """`is_stopped` may be set from another thread."""

    def __init__(self, plan: Plan, field: Setup) -> None:
        self._plan, self._field, self.is_stopped = plan, field, False
        self._latest: tuple[object, Runtime] | None = None  # whose logs need not grow again

    def play(self, group: Sequence[Fixture]) -> list[list[Row]] | None:
        """Each match's rows. None if any agent fails, since only a referee can tell in which."""
        try:
            paths = Paths(runtime := self._begin(group))
            while not (runtime.is_over.all() or self.is_stopped):
                runtime.step(None, runtime.ask())
                paths.note()
        except InputError:
            return None
        return None if self.is_stopped else [score(paths, n, one) for n, one in enumerate(group)]

    def _begin(self, group: Sequence[Fixture]) -> Runtime:
        plan, field, kind = self._plan, self._field, (group[0].line_up, len(group))
        if self._latest is None or self._latest[0] != kind:
            self._latest = kind, Runtime(plan.narrowed(field, group[0].line_up), count=len(group))
        runtime, starts = self._latest[1], window_starts(field)
        runtime.agents.clear()
        runtime.markets.clocks["given_day"] = [starts[fixture.window] for fixture in group]
        runtime.reset(np.array([fixture.seed for fixture in group], np.uint64))
        for seat, number in enumerate(map(field.roster.seat_of, runtime.roster.agents)):
            agent: Any = array_form(plan.agents[number].make())
            runtime.seat(seat, agent)
            seeds = np.array([seed_of(fixture, number) for fixture in group])
            runtime.begin(seat, np.ones(len(group), bool), seeds)
        return runtime
