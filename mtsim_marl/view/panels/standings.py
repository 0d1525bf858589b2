"""The table of agents, best first."""

from pygame import Rect

from mtsim_marl.view import palette, wording
from mtsim_marl.view.canvas import SMALL, Canvas, cut_bottom, cut_left, cut_right, cut_top
from mtsim_marl.view.focus import Focus, Hit
from mtsim_marl.view.palette import Colour
from mtsim_marl.view.panels import ranking
from mtsim_marl.view.snapshot import Snapshot, State

_COLUMNS = {"Net worth": 76, "Return": 64, "Position": 58, "Margin": 54, "Costs": 46}
_HEADINGS, _TALL_ROW, _ROW = 58, 36, 20
_STATES = {
    State.ENDED_DAY: ("ended", palette.ACCENT),
    State.BUST: ("bust", palette.LOSS),
    State.FORFEITED: ("forfeit", palette.LOSS),
}
_MOST_HOLDINGS = 3


def height_within(canvas: Canvas, agents: int, room: int) -> int:
    """Two lines for each agent if all fit, or else one."""
    tall, short = (canvas.px(_HEADINGS) + agents * canvas.px(row) for row in (_TALL_ROW, _ROW))
    return tall if tall <= room else min(short, room)


def draw(canvas: Canvas, area: Rect, snapshot: Snapshot, focus: Focus) -> None:
    px, info, ranks = canvas.px, snapshot.info, ranking.ranks(snapshot)
    order = ranking.best_first(snapshot)
    room = area.height - px(_HEADINGS)
    is_tall = room >= len(order) * px(_TALL_ROW)
    shown = ranking.shortlist(order, focus, max(room // px(_ROW), 0))
    title = "Final standings" if snapshot.is_over else "Standings"
    if len(shown) < len(order):
        title += f", {len(shown)} of {len(order):,}"
    note = f"in {info.unit}  ·  position in lots of {info.symbols[focus.symbol]}"
    table = canvas.panel(area, title, note)
    headings = cut_top(table, px(20))
    for heading, width in reversed(_COLUMNS.items()):
        heading = "Reward" if heading == "Return" and info.roles else heading
        canvas.write(heading, cut_right(headings, px(width)), palette.MUTED, 11, "right")
    canvas.write("Agent, team" if any(info.teams) else "Agent", headings, palette.MUTED, 11)

    returns = ranking.returns(snapshot)
    rank_width = px(6 + 8 * len(str(len(order))))
    for above, agent in zip([order[0], *shown], shown, strict=False):
        row = cut_top(table, px(_TALL_ROW if is_tall else _ROW))
        target = row.inflate(px(12), 0)
        canvas.targets.append((target, Hit("agent", agent)))
        if agent == focus.agent or canvas.is_pointed_at(target):
            canvas.box(target, palette.RAISED, palette.ACCENT if agent == focus.agent else None)
        else:
            has_gap = order.index(agent) > order.index(above) + 1
            canvas.surface.fill(
                palette.MUTED if has_gap else palette.GRID, (*row.topleft, row.w, 1)
            )
        if is_tall:
            details = cut_bottom(row, px(15)).move(0, -px(3))
            cut_left(details, rank_width + px(28))
            canvas.write(_account_words(snapshot, agent), details, palette.MUTED, 11)
        rank = "–" if info.agents[agent] in info.house else str(ranks[agent])
        canvas.write(rank, cut_left(row, rank_width), palette.MUTED, SMALL)
        canvas.badge(agent, cut_left(row, px(22)).center)
        cut_left(row, px(6))
        cells = _figures(snapshot, agent, focus.symbol, float(returns[agent]))
        for (words, colour), width in zip(cells[::-1], reversed(_COLUMNS.values()), strict=True):
            canvas.write(words, cut_right(row, px(width)), colour, SMALL, "right")
        if state := _STATES.get(snapshot.scores["state"].item(-1, agent)):
            canvas.flow(state[0], row, state[1], 11, "right", gap=4)
        if (label := info.teams[agent] or (info.roles and info.roles[agent])) and not is_tall:
            canvas.flow(str(label), row, palette.MUTED, 11, "right", gap=6, share=0.4)
        canvas.write(info.agents[agent], row, bold=agent in ranking.watched(focus))


def _figures(
    snapshot: Snapshot, agent: int, symbol: int, growth: float
) -> list[tuple[str, Colour]]:
    worth, equity, margin, costs, *_ = snapshot.scores[-1, agent].item()
    volume = float(snapshot.holdings["volume"][agent, symbol])
    level = ("–", palette.MUTED)
    if margin > 0:
        is_low = equity / margin < 2 * snapshot.info.stop_out_level
        words = f"{equity / margin:.0%}" if equity / margin < 9.995 else ">999%"
        level = (f"! {words}", palette.WARNING) if is_low else (words, palette.MUTED)
    return [
        (wording.money(worth), palette.INK),
        (wording.percent(growth), palette.signed_colour(growth)),
        (wording.brief(volume, "+"), palette.INK) if volume else ("–", palette.MUTED),
        level,
        (wording.brief(round(costs, 2)), palette.MUTED),
    ]


def _account_words(snapshot: Snapshot, agent: int) -> str:
    """The team, the role, and the largest positions with what they have made."""
    info, holdings = snapshot.info, snapshot.holdings[agent].tolist()
    held = [symbol for symbol, (volume, *_) in enumerate(holdings) if volume]
    held.sort(key=lambda symbol: -abs(holdings[symbol][1]))
    parts = [f"team {info.teams[agent]}"] if info.teams[agent] else []
    parts += info.roles[agent : agent + 1] or ["house"] * (info.agents[agent] in info.house)
    due = [(left, name) for (*_, left), name in zip(holdings, info.symbols, strict=True) if left]
    for left, name in () if snapshot.is_over else due[:_MOST_HOLDINGS]:
        parts.append(f"must {'buy' if left > 0 else 'sell'} {wording.lots(abs(left))} {name}")
    for symbol in held[:_MOST_HOLDINGS]:
        volume, _, profit, _ = holdings[symbol]
        side = "long" if volume > 0 else "short"
        parts.append(f"{side} {info.symbols[symbol]} ({wording.brief(round(profit, 2), '+')})")
    if len(held) > _MOST_HOLDINGS:
        parts.append(f"{len(held) - _MOST_HOLDINGS} more")
    if not held and snapshot.is_over:
        costs, worth = snapshot.scores["costs"][-1, agent], snapshot.scores["net_worth"][:, agent]
        parts.append(f"{wording.money(worth[-1] - worth[0] + costs, '+')} before costs")
    return "  ·  ".join(parts) or "no positions"
