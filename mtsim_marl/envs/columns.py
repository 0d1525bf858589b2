"""Copying a Dict action's columns into a table, which is most of the cost of reading it."""

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

import numpy as np

from mtsim_marl.compiling import brief_entry_point, restricted

Copier = Callable[..., None]
"""Takes a `[seat, row, column]` table, a seat, and the five columns of its rows.

It raises a `REFUSAL` or `ValueError` for columns that it cannot take."""

_WHOLE, _REALS = np.dtype(np.int64), (np.dtype(np.float32), np.dtype(np.float64))


def copier_for(action: Mapping[str, Any]) -> Copier:
    """The quickest for actions with columns of the same types as this one's."""
    ids, operations = action["company_id"], action["stock_operation"]
    volumes, limits, targets = action["volume"], action["price"], action.get("target", ids)
    is_usual = (
        {*map(type, (ids, operations, volumes, limits, targets))} == {np.ndarray}
        and ids.dtype is operations.dtype is targets.dtype is _WHOLE
        and volumes.dtype is limits.dtype in _REALS
    )
    return _compiled_copier() if is_usual else _copy_any_numbers


@cache
def no_targets(rows: int) -> np.ndarray:
    return np.zeros(rows, _WHOLE)


def _copy_any_numbers(table: np.ndarray, seat: int, *columns: Any) -> None:
    values = np.array(columns).T
    if values.shape != table.shape[1:] or values.dtype.kind not in "biuf":
        raise ValueError
    table[seat] = values


@cache
def _compiled_copier() -> Copier:
    table, whole = np.zeros((0, 0, 0)), no_targets(0)
    reals = (np.zeros(0, kind) for kind in _REALS)
    return restricted(_copy_arrays, [(table, 0, whole, whole, r, r, whole) for r in reals])


@brief_entry_point
def _copy_arrays(
    table: np.ndarray,
    seat: int,
    symbols: np.ndarray,
    operations: np.ndarray,
    volumes: np.ndarray,
    limits: np.ndarray,
    targets: np.ndarray,
) -> None:
    rows = table.shape[1]
    if not rows == len(symbols) == len(operations) == len(volumes) == len(limits) == len(targets):
        raise ValueError
    for index in range(rows):
        row = table[seat, index]
        row[0], row[1], row[2] = symbols[index], operations[index], volumes[index]
        row[3], row[4] = limits[index], targets[index]
