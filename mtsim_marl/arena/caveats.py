"""Wording that the notes of matches, backtests and tournaments share."""

from collections.abc import Sequence

import numpy as np

_MOST_NAMED = 5


def name_some(names: np.ndarray | Sequence[str]) -> str:
    more = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f" and {more} more" if more > 0 else "")


def tell_of_unchecked(features: Sequence[str]) -> str:
    return (
        f"Features that could not be fully checked for look-ahead: {name_some(features)}. To have "
        "a column fully checked, compute it in a features function, from the prices that the "
        "function is given."
    )
