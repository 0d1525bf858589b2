"""Who is ahead, and who must stay in sight."""

import numpy as np

from mtsim_marl.view.focus import Focus
from mtsim_marl.view.snapshot import Snapshot, State


def returns(snapshot: Snapshot, moments: int | np.ndarray = -1) -> np.ndarray:
    """With roles, it is the rewards that count."""
    worth = snapshot.scores["net_worth"]
    gains = snapshot.scores["reward"][moments] if snapshot.info.roles else worth[moments] - worth[0]
    return gains / np.where(worth[0] > 1e-30, worth[0], 1)


def ranks(snapshot: Snapshot) -> np.ndarray:
    """From 1, by return, since accounts may start with different sums, and within each role."""
    growth, has_forfeited = returns(snapshot), snapshot.scores["state"][-1] == State.FORFEITED.value
    merits = np.sort(growth).searchsorted(growth) - len(growth) * has_forfeited
    groups = _groups(snapshot) * 2 * len(merits)
    ordered = np.sort(groups + merits)
    ends = ordered.searchsorted(groups + len(merits))
    return 1 + ends - ordered.searchsorted(groups + merits, "right")


def best_first(snapshot: Snapshot) -> list[int]:
    """Role by role. Forfeits come last."""
    return np.lexsort((ranks(snapshot), _groups(snapshot))).tolist()


def _groups(snapshot: Snapshot) -> np.ndarray:
    """For each agent, the first that has its role. A tournament's house comes after them all."""
    info = snapshot.info
    after = np.array([len(info.agents) * (agent in info.house) for agent in info.agents])
    if not info.roles:
        return after
    _, firsts, places = np.unique(info.roles, return_index=True, return_inverse=True)
    return np.asarray(firsts[places] + after)


def watched(focus: Focus) -> set[int]:
    """The followed agent, and the person's own."""
    seat = focus.ticket.agent if focus.ticket else None
    return {agent for agent in (focus.agent, seat) if agent is not None}


def watched_team(snapshot: Snapshot, focus: Focus) -> list[int]:
    """Those agents and their teammates, whose orders and positions are the same."""
    return [mate for agent in watched(focus) for mate in snapshot.info.team_of(agent)]


def shortlist(order: list[int], focus: Focus, most: int) -> list[int]:
    """The watched agents, the last one, and as many leaders as there is room for, in order."""
    kept = set(list(dict.fromkeys([*watched(focus), order[0], order[-1], *order]))[:most])
    return [agent for agent in order if agent in kept]
