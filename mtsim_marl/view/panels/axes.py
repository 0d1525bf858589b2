"""From values to pixels, with a grid at round numbers."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from pygame import Rect

from mtsim_marl.view import palette
from mtsim_marl.view.canvas import SMALL, Canvas

_FARTHEST = 1e5  # pixels. On Windows, pygame refuses what does not fit in 32 bits


@dataclass(frozen=True)
class Axis:
    """Runs up the `plot`, from `low` to `high`."""

    plot: Rect
    low: float
    high: float

    @classmethod
    def around(cls, plot: Rect, low: float, high: float, least_span: float) -> "Axis":
        middle = (low + high) / 2
        reach = 0.56 * max(high - low, least_span, abs(middle) * 1e-9, 1e-30)
        return cls(plot, middle - reach, middle + reach)

    def y(self, values: Any) -> Any:
        ys = self.plot.bottom - (values - self.low) * (self.plot.height / (self.high - self.low))
        if isinstance(ys, float):
            return min(max(ys, -_FARTHEST), _FARTHEST)
        return np.minimum(np.maximum(ys, -_FARTHEST), _FARTHEST)

    def draw_grid(
        self,
        canvas: Canvas,
        gutter: Rect,
        words: Callable[[float], str],
        taken: Sequence[Rect] = (),
    ) -> None:
        """Labels go in the gutter, except where it is `taken`."""
        least = (self.high - self.low) * canvas.px(26) / max(self.plot.height, 1)
        power = 10 ** math.floor(math.log10(least))
        step = next(power * n for n in (1, 2, 5, 10, 20) if power * n >= least)
        for count in range(math.ceil(self.low / step), math.floor(self.high / step) + 1):
            y = round(self.y(count * step))
            colour = palette.GRID if count else palette.EDGE
            canvas.surface.fill(colour, (self.plot.left, y, self.plot.width, 1))
            label = Rect(gutter.left, y - canvas.px(7), gutter.width, canvas.px(14))
            if gutter.contains(label) and label.collidelist(taken) < 0:
                canvas.write(words(count * step), label, palette.MUTED, SMALL, "right")


def spread_out(wanted: Sequence[float], pitch: int, within: Rect) -> list[int]:
    """Heights near the `wanted` ones, which go from the top down, at least `pitch` apart."""
    groups: list[tuple[float, int]] = []  # of labels that touch: their middle, and how many
    for middle in wanted:
        count = 1
        while groups and middle - groups[-1][0] < pitch * (count + groups[-1][1]) / 2:
            above, others = groups.pop()
            middle, count = (middle * count + above * others) / (count + others), count + others
        groups.append((middle, count))
    heights = [
        round(y - pitch * (size - 1) / 2) + pitch * n for y, size in groups for n in range(size)
    ]
    top, lowest = within.top + pitch // 2, within.bottom - pitch // 2 - pitch * (len(heights) - 1)
    return [min(max(y - pitch * n, top), lowest) + pitch * n for n, y in enumerate(heights)]
