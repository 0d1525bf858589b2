"""Dict actions of numpy arrays, read by compiled code for a single market.

Through `read_action`, a step of 8 agents takes four times as long.
"""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from mtsim_marl.agents.asx import KEYS
from mtsim_marl.compiling import brief_entry_point
from mtsim_marl.engine.orders import PLAIN_FIELDS, Batches
from mtsim_marl.envs.python_objects import KNOWN_TYPES, entry, item, read_row, size, whole_number

_COUNT, _VOTE, _FIRST_COLUMN = range(3)
_KEYS = ("company_count", "end_batch", *KEYS)


class QuickReader:
    """For the keys of an action space. It reads every step's actions into the same arrays."""

    def __init__(self, keys: Sequence[str], seats: int, rows: int) -> None:
        self._given = keys, seats, rows
        counts, votes, columns = Batches.empty(1, seats, rows)
        fields = 1 + max(place for place, key in enumerate(KEYS) if key in keys)
        self._batches = Batches(counts, votes, columns[:fields])

    def __reduce__(self) -> tuple[Any, ...]:
        return QuickReader, self._given

    def read(self, actions: Collection[Any]) -> Batches | None:
        """One for each seat. None leaves them all to `read_action`, which can name a fault."""
        held = (*actions,)
        is_read = _read(id(held), id(_KEYS), id(KNOWN_TYPES), *self._batches)
        return self._batches if is_read else None


@brief_entry_point
def _read(
    actions: int, keys: int, types: int, counts: np.ndarray, votes: np.ndarray, columns: np.ndarray
) -> bool:
    for seat in range(counts.shape[1]):
        action, found = item(actions, seat), _FIRST_COLUMN
        count = counts[0, seat] = whole_number(entry(action, item(keys, _COUNT), types))
        vote = votes[0, seat] = whole_number(entry(action, item(keys, _VOTE), types))
        if not (0 <= count <= columns.shape[3] and 0 <= vote <= 1):
            return False
        for field in range(len(columns)):
            array = entry(action, item(keys, _FIRST_COLUMN + field), types)
            if not array and field >= PLAIN_FIELDS:
                columns[field, 0, seat] = 0.0
            elif not read_row(array, columns[field, 0, seat], types):
                return False
            found += array != 0
        if found != size(action):
            return False
    return True
