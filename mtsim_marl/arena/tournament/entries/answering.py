"""What an entry may ask during its turn: the parts of a `Turn` that are too large to send unasked.

No answer holds a bar that is not complete, or anything of another account.
"""

import io
import json
import pickle
from typing import Any

import numpy as np

from mtsim_marl.arena.tournament.entries.sent_turns import AskedBars
from mtsim_marl.errors import InputError
from mtsim_marl.market.checks import check_count
from mtsim_marl.market.past_bars import last_rows
from mtsim_marl.market.present import Present
from mtsim_marl.market.terms import Terms
from mtsim_marl.simulator.timeline import CompletedBars

MOST_BOOK_DEPTH = 10_000


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        """A simulator's copy asks for its bars only when it reads them."""
        if isinstance(value, CompletedBars):
            return AskedBars, (list(value.symbols), value.count)
        return NotImplemented


def answer(question: bytes, present: Present, terms: Terms) -> bytes:
    """A pickle of what was asked for, or of the error to raise."""
    content = io.BytesIO()
    try:
        found = _look_up(json.loads(question), present, terms)
    except InputError as error:
        found = error
    except (ValueError, TypeError, LookupError, OverflowError, RecursionError):
        found = InputError("The referee cannot answer that.")
    _Pickler(content).dump(found)
    return content.getvalue()


def _look_up(question: Any, present: Present, terms: Terms) -> Any:
    now = present.moment(0)[1]
    match question:
        case ["bars", str(symbol), length, int(bar), *wanted] if 0 <= bar <= now:
            terms.company_id(symbol)
            return _new_rows(
                present.past(0).bars.before(bar, symbol, None, length).columns, *wanted
            )
        case ["features", int(bar), *wanted] if 0 <= bar <= now and terms.features:
            known = terms.features.known.item(bar)
            return _new_rows(
                [column[:known] for column in terms.features.columns.values()], *wanted
            )
        case ["book", int(company_id), depth]:
            return present.book(
                terms, company_id, depth and check_count("depth", depth, MOST_BOOK_DEPTH)
            )
        case ["fills"]:
            return present.fills(terms.seat)
        case ["position ids"]:
            return present.position_ids(terms, 0)
        case ["simulator"]:
            return present.simulator(terms, 0)
        case ["frame", str(symbol), int(count)] if 0 <= count <= now:
            return CompletedBars(present.past(0).timeline, count).frame(symbol)
        case ["close", str(symbol), int(count), int(time)] if 0 <= count <= now:
            return CompletedBars(present.past(0).timeline, count).close_at(symbol, time)
    raise LookupError


def _new_rows(columns: Any, count: int | None, first: int, end: int) -> tuple[int, int, list[Any]]:
    """For one who has the rows from `first` up to `end`, and wants the last `count`.

    It gives how many there are, where the rows that are sent begin, and those.
    """
    wanted = last_rows(len(columns[0]), count)
    start = end if first <= wanted.start <= end else wanted.start
    return wanted.stop, start, [np.array(column[start:]) for column in columns]
