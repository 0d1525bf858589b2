"""What an environment's `render` does."""

import signal
import threading
import warnings
from contextlib import suppress
from functools import lru_cache

import numpy as np
import pygame

from mtsim_marl.view.dashboard import DEFAULT_SIZE, Dashboard
from mtsim_marl.view.focus import Focus
from mtsim_marl.view.snapshot import Snapshot
from mtsim_marl.view.viewer import Viewer, WindowClosed
from mtsim_marl.view.window import NoDisplay


def to_array(snapshot: Snapshot, size: tuple[int, int] = DEFAULT_SIZE) -> np.ndarray:
    """The dashboard as `[height, width, RGB]` bytes. It needs no display."""
    surface = _surface(tuple(size), threading.get_ident())
    Dashboard().draw(surface, snapshot, Focus())
    pixels = np.empty((surface.height, surface.width, 3), np.uint8)
    pygame.image.frombuffer(pixels.data, size, "RGB").blit(surface)  # much faster than surfarray
    return pixels


@lru_cache(maxsize=2)
def _surface(size: tuple[int, int], thread: int) -> pygame.Surface:
    """A picture covers all of the last one, and one that is already in the cache draws faster."""
    return pygame.Surface(size)


class Screen:
    """An environment's window. Once it is closed, the environment plays on unseen."""

    def __init__(self, snapshot: Snapshot, steps_per_second: float) -> None:
        self._viewer: Viewer | None = None
        try:
            self._viewer = Viewer(snapshot, steps_per_second)
        except NoDisplay as error:
            warnings.warn(str(error), stacklevel=2)
        # SDL takes SIGTERM to mean closing the window, so `kill` would not end the program.
        if signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
            with suppress(ValueError):  # outside the main thread
                signal.signal(signal.SIGTERM, signal.SIG_DFL)

    def show(self, snapshot: Snapshot, waits: bool) -> None:
        """With `waits`, return only when the next step is due."""
        if self._viewer is None:
            return
        try:
            if waits and not snapshot.is_over:
                self._viewer.show(snapshot)
            else:
                self._viewer.update(snapshot)
                self._viewer.draw()
        except WindowClosed:
            self._viewer = None

    def close(self) -> None:
        if self._viewer:
            self._viewer.close()
        self._viewer = None
