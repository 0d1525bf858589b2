"""The chosen symbol's candles, beside the price that there would have been with no agents."""

import math
from dataclasses import replace

import numpy as np
import pygame
from pygame import Rect

from mtsim_marl.view import palette, wording
from mtsim_marl.view.canvas import LARGE, SMALL, Canvas, cut_bottom, cut_left, cut_right, cut_top
from mtsim_marl.view.focus import PITCHES, Focus
from mtsim_marl.view.lines import LineKind
from mtsim_marl.view.markers import Shape, marker
from mtsim_marl.view.panels import fills, orders, tags
from mtsim_marl.view.panels.axes import Axis
from mtsim_marl.view.snapshot import MOST_CANDLES, MatchInfo, Snapshot

GUTTER = 104
_USUAL_CANDLES = 72  # in sight


def draw(canvas: Canvas, area: Rect, snapshot: Snapshot, focus: Focus) -> None:
    px, info, quote = canvas.px, snapshot.info, snapshot.prices[focus.symbol]
    digits, lines = snapshot.digits[focus.symbol], orders.in_symbol(snapshot, focus)
    plot = canvas.panel(area)
    _draw_heading(canvas, cut_top(plot, px(28)), info.symbols[focus.symbol], quote, digits)
    _draw_legend(canvas, cut_top(plot, px(22)), focus, len(lines) > 0)
    dates = cut_bottom(plot, px(20))
    gutter = cut_right(plot, px(GUTTER))
    if quote["ask"] <= 0:
        canvas.write("No prices yet", plot, palette.MUTED, align="centre")
        return
    hint = cut_right(dates, gutter.width)
    if focus.status:
        canvas.write("the wheel zooms", hint, palette.MUTED, 11, "right")

    pitch = px(PITCHES[focus.zoom]) * _stretch(snapshot)
    room = min((plot.width - px(tags.MARGIN)) // pitch, MOST_CANDLES)
    first = max(0, len(snapshot.candles) - max(room, 1))
    candles = snapshot.candles[first:, focus.symbol]
    xs = plot.left + pitch // 2 + pitch * np.arange(len(candles) + 1)  # the last is the present
    is_listed = candles["low"] > 0
    listed, listed_xs = candles[is_listed], xs[:-1][is_listed]
    trades = fills.since(snapshot, first, focus.symbol)
    prices = [listed["low"], listed["high"], listed["historical"], trades["price"]]
    axis = _fit(plot, np.concatenate(prices), len(lines) > 0, snapshot, focus)
    canvas.plot, canvas.prices = plot, (axis.low, axis.high)

    def x_of(candle: int) -> int:
        return plot.left + max(pitch // 2 + pitch * (candle - first), 0)

    shown = orders.in_sight(lines, axis, snapshot, focus) if len(lines) else []
    labels = tags.place(canvas, axis, gutter, shown, snapshot, focus)
    for side in ("ask", "bid"):
        if plot.top <= (y := round(axis.y(quote[side]))) <= plot.bottom:
            canvas.surface.fill(palette.faded(palette.ACCENT, 0.25), (plot.left, y, plot.width, 1))
    taken = [label.area for label in labels]
    axis.draw_grid(canvas, gutter, lambda value: wording.price(value, digits), taken)
    _draw_days(canvas, plot, dates, candles, xs - pitch // 2, info)
    if canvas.pointer and canvas.is_pointed_at(plot):
        slot = (canvas.pointer[0] - plot.left) // pitch
        if slot < len(candles) and is_listed[slot]:
            column = (plot.left + slot * pitch, plot.top, pitch, plot.height)
            canvas.surface.fill(palette.RAISED, column)
            canvas.tooltip = _candle_details(candles[slot], info, digits)
    orders.draw_past(canvas, axis, x_of, first, snapshot, focus)
    orders.draw(canvas, axis, x_of, shown, snapshot, focus)
    _draw_candles(canvas, axis, listed, listed_xs, pitch)
    canvas.curve(listed_xs, axis.y(listed["historical"]), palette.HISTORICAL)
    clear_of_tags = replace(axis, plot=Rect(plot.topleft, (plot.width - px(24), plot.height)))
    fills.draw(canvas, clear_of_tags, trades, xs[trades["candle"] - first], snapshot, focus)
    orders.count_beyond(canvas, axis, lines, shown, quote["ask"])
    tags.draw(canvas, axis, labels, snapshot, focus)
    orders.draw_held(canvas, axis, snapshot, focus)


def _stretch(snapshot: Snapshot) -> int:
    """A game's short episode would fill only a corner of the chart."""
    whole = snapshot.moments["candles"].item(0) + snapshot.usual_steps + 1
    return min(max(_USUAL_CANDLES // max(whole, 1), 1), 3) if snapshot.info.roles else 1


def _fit(plot: Rect, prices: np.ndarray, has_lines: bool, snapshot: Snapshot, focus: Focus) -> Axis:
    bid, ask, historical, *_ = snapshot.prices[focus.symbol].item()
    prices, least = np.append(prices, [bid, ask, historical]), 0.001 * ask
    low, high = float(prices.min()), float(prices.max())
    if focus.ticket:  # room to put an order on either side of the price
        room = max(high - low, least) / 4
        low, high = min(low, bid - room), max(high, ask + room)
    near = orders.prices_near(snapshot, focus, low, high) if has_lines else prices[:0]
    more = min(max(high - low, least) * (1.25**focus.stretch - 1) / 2, 0.8 * low)
    low, high = float(near.min(initial=low - more)), float(near.max(initial=high + more))
    return Axis.around(plot, low, high, least * 1.25**focus.stretch)


def _draw_heading(canvas: Canvas, line: Rect, symbol: str, quote: np.void, digits: int) -> None:
    canvas.flow(symbol, line, size=LARGE, bold=True, gap=14, share=0.3)
    if quote["ask"] <= 0:
        return
    mid, historical = (quote["bid"] + quote["ask"]) / 2, quote["historical"]
    canvas.flow(wording.price(mid, digits), line, size=LARGE, gap=14)
    if not quote["tradable"]:
        canvas.flow("closed", line, palette.WARNING)
    if historical > 0:
        moved = round(mid / historical - 1, 4)
        canvas.flow(wording.percent(moved), line, palette.signed_colour(moved), align="right")
        canvas.flow("moved by agents", line, palette.MUTED, align="right", gap=6)
        words = f"historical {wording.price(historical, digits)}  · "
        canvas.flow(words, line, palette.MUTED, align="right")


def _draw_legend(canvas: Canvas, line: Rect, focus: Focus, has_lines: bool) -> None:
    px = canvas.px
    if focus.tool:
        words = f"Click the chart at the price of the {focus.tool.replace('_', '-')}. Esc lets go."
        canvas.write(words, line, palette.ACCENT, SMALL)
        return
    canvas.surface.fill(palette.CANDLE, (line.left, line.centery - px(5), px(5), px(10)))
    cut_left(line, px(11))
    canvas.flow("with agents", line, palette.MUTED, SMALL, gap=12)
    canvas.curve(
        line.left + px(5) * np.arange(4),
        line.centery + px(2) * np.array([1, -1, 1, -1]),
        palette.HISTORICAL,
    )
    cut_left(line, px(20))
    canvas.flow("historical", line, palette.MUTED, SMALL, gap=8)
    for shape in Shape:
        canvas.stamp(marker(shape, palette.MUTED, px(6)), cut_left(line, px(18)).center)
        canvas.flow(shape.name.lower(), line, palette.MUTED, SMALL, gap=8)
    for kind, name in (
        ((LineKind.LIMIT, "limit, TP"), (LineKind.STOP, "stop, SL")) if has_lines else ()
    ):
        sample = cut_left(line, px(24)).inflate(-px(8), 0)
        orders.stroke(canvas, kind, palette.MUTED, sample.left, sample.right, sample.centery)
        canvas.flow(name, line, palette.MUTED, SMALL, gap=6)


def _draw_days(
    canvas: Canvas, plot: Rect, dates: Rect, candles: np.ndarray, xs: np.ndarray, info: MatchInfo
) -> None:
    days, width = candles["day"], canvas.px(56)
    starts = np.flatnonzero(np.diff(days)) + 1
    if len(starts) > 1:  # short days are marked one in so many, and the same ones as it scrolls
        every = math.ceil(width / np.diff(xs[starts]).max())
        starts = starts[days[starts] % every == 0]
    free = dates.left
    for start in starts.tolist() or range(len(candles[:1])):
        x = int(xs[start])
        canvas.surface.fill(palette.faded(palette.EDGE, 0.6), (x, plot.top, 1, plot.height))
        if free <= x <= dates.right - width:
            date = wording.when(candles["time"][start], info.timezone, "%d %b")
            canvas.write(date, Rect(x, dates.top, width, dates.height), palette.MUTED, SMALL)
            free = x + width


def _draw_candles(
    canvas: Canvas, axis: Axis, candles: np.ndarray, xs: np.ndarray, pitch: int
) -> None:
    """Hollow when the price rose, solid when it fell, and faint while the symbol was closed."""
    surface, half, line = canvas.surface, int(0.3 * pitch), canvas.px(1)
    fields = ("open", "high", "low", "close")
    levels = (axis.y(candles[field]).round().astype(int).tolist() for field in fields)
    for x, is_open, start, high, low, end in zip(
        xs.tolist(), candles["tradable"].tolist(), *levels, strict=True
    ):
        colour = palette.CANDLE if is_open else palette.EDGE
        body = Rect(x - half, min(start, end), 2 * half + line, abs(end - start) + 1)
        if high < body.top or low >= body.bottom:
            surface.fill(colour, (x, high, line, low - high + 1))
        pygame.draw.rect(surface, colour, body)
        if start - end > 2 * line and half >= line:
            pygame.draw.rect(surface, palette.PANEL, body.inflate(-2 * line, -2 * line))


def _candle_details(candle: np.void, info: MatchInfo, digits: int) -> list[str]:
    when = wording.when(candle["time"], info.timezone)
    fields = ("open", "high", "low", "close", "historical")
    prices = [f"{field}\t{wording.price(candle[field], digits)}" for field in fields]
    return [when if candle["tradable"] else f"{when}, closed", *prices]
