"""Warnings that point at the user's own line."""

import sys
import warnings
from itertools import takewhile
from traceback import walk_stack


def warn_user(warning: str | Warning) -> None:
    """From the first frame outside this package, however deep the call is."""
    modules = (frame.f_globals.get("__name__", "") for frame, _ in walk_stack(sys._getframe()))
    ours = list(takewhile(lambda name: name.startswith("mtsim_marl."), modules))
    warnings.warn(warning, stacklevel=len(ours) + 1)
