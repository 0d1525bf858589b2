"""The whole picture of a match."""

import pygame

from mtsim_marl.view import palette
from mtsim_marl.view.canvas import Canvas
from mtsim_marl.view.focus import MOST_STRETCH, PITCHES, Focus, Grip, Hit
from mtsim_marl.view.layout import DEFAULT_SIZE, SMALLEST_SIZE, arrange, scale_for
from mtsim_marl.view.panels import chart, overlays, timeline
from mtsim_marl.view.privacy import as_seen_by
from mtsim_marl.view.snapshot import Snapshot
from mtsim_marl.view.text import start_fonts

__all__ = ["DEFAULT_SIZE", "SMALLEST_SIZE", "Dashboard"]


class Dashboard:
    """Draws on any surface, with no display. A picture never depends on the ones before it."""

    def __init__(self) -> None:
        self._blank = self._canvas = Canvas(pygame.Surface((0, 0)), 1.0, None)

    def draw(self, surface: pygame.Surface, snapshot: Snapshot, focus: Focus) -> None:
        start_fonts()
        if focus.ticket:
            snapshot = as_seen_by(snapshot, focus.ticket.agent)
        canvas = Canvas(surface, scale_for(surface.size), None if focus.help else focus.pointer)
        layout = arrange(canvas, snapshot, focus)
        # Not `fill`, which goes past the cache and so slows all that is then drawn on top.
        pygame.draw.rect(surface, palette.BACKGROUND, surface.get_rect().inflate(8, 8), 0, 2)
        for panel, area in layout.items():
            if area:
                panel.draw(canvas, area, snapshot, focus)
        overlays.draw(canvas, layout[chart], focus)
        self._canvas = self._blank if focus.help else canvas

    def hit(self, point: tuple[int, int]) -> Hit | None:
        """What the last picture shows at this point. Nothing can be clicked through the help."""
        for area, hit in self._canvas.targets:
            if area.collidepoint(point):
                if hit.kind == "timeline":
                    return Hit("timeline", timeline.share_at(area, point[0]))
                return hit
        return None

    def grip(self, point: tuple[int, int]) -> Grip | None:
        grips = reversed(self._canvas.grips)
        return next((grip for area, grip in grips if area.collidepoint(point)), None)

    def price_at(self, point: tuple[int, int], anywhere: bool = False) -> float:
        """On the large chart's scale. Off the chart it is 0, unless the point may be `anywhere`."""
        plot, (low, high) = self._canvas.plot, self._canvas.prices
        if not plot or not (anywhere or plot.collidepoint(point)):
            return 0.0
        return low + (high - low) * (plot.bottom - point[1]) / plot.height

    def turn_wheel(self, focus: Focus, notches: int, is_shifted: bool) -> None:
        """Scroll the list under the pointer, or zoom: prices over the scale, and else time."""
        canvas, (x, y) = self._canvas, focus.pointer or (-1, -1)
        scale = pygame.Rect(canvas.plot.topright, (canvas.px(chart.GUTTER), canvas.plot.height))
        if canvas.list_area.collidepoint(x, y):
            most = canvas.most_scroll
            focus.scroll = min(max(min(focus.scroll, most) - notches, 0), most)
        elif is_shifted or scale.collidepoint(x, y):
            focus.stretch = min(max(focus.stretch - notches, 0), MOST_STRETCH)
        else:
            focus.zoom = min(max(focus.zoom + notches, 0), len(PITCHES) - 1)
