"""Who won, once the match is over."""

import numpy as np
from pygame import Rect

from mtsim_marl.market.games import HOUSE
from mtsim_marl.view import palette, wording
from mtsim_marl.view.canvas import LARGE, Canvas, cut_left, cut_top
from mtsim_marl.view.focus import Focus
from mtsim_marl.view.panels import ranking
from mtsim_marl.view.snapshot import Snapshot


def draw(canvas: Canvas, area: Rect, snapshot: Snapshot, focus: Focus) -> None:
    px, info, returns = canvas.px, snapshot.info, ranking.returns(snapshot)
    best = np.flatnonzero(ranking.ranks(snapshot) == 1).tolist()
    best = [agent for agent in best if not info.roles or info.roles[agent] == info.roles[0]]
    best = [agent for agent in best if info.agents[agent] not in info.house] or best
    agent, teams = best[0], {info.teams[agent] for agent in best}
    if len(info.agents) == 1:
        label, name = "Match over", info.agents[agent]
    elif len(teams) == 1 and info.teams[agent]:
        label, name = "Match over. The winning team is", info.teams[agent]
    else:
        label = "Match over. The winner is" if len(best) == 1 else "Match over. A tie between"
        name = ", ".join(info.agents[agent] for agent in best)
    if len(set(info.roles) - {HOUSE.name}) > 1:
        label = label.replace("Match over", f"In the role {info.roles[0]}")

    canvas.box(area, palette.faded(palette.WARNING, 0.08), palette.faded(palette.WARNING, 0.6))
    inside = area.inflate(-px(28), -px(14))
    top = cut_top(inside, px(20))
    canvas.flow(label, top, palette.WARNING)
    worth = f"{wording.money(snapshot.scores['net_worth'][-1, agent])} {info.unit}"
    canvas.write("its reward" if info.roles else worth, top, palette.MUTED, align="right")
    growth = returns[agent]
    canvas.flow(
        wording.percent(growth), inside, palette.signed_colour(growth), LARGE, "right", True
    )
    if len(best) == 1:
        canvas.badge(agent, cut_left(inside, px(22)).center)
        cut_left(inside, px(8))
    canvas.write(name, inside, size=20, bold=True)
