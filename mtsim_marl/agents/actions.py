"""Checking Dict actions and transaction objects, and reading them as columns of orders."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np

from mtsim_marl.agents.asx import (
    KEYS,
    NO_NAMES,
    AsxAction,
    company_number,
    operation_number,
    write_rows,
)
from mtsim_marl.engine.orders import PLAIN_FIELDS, Batches
from mtsim_marl.errors import InputError, MalformedAction, unknown
from mtsim_marl.market.runtime import Runtime

ACTION_KEYS = ("company_count", *KEYS, "end_batch")
_NUMERIC = "biuf"
_PLAIN = frozenset((int, float, bool))


def read_action(
    agent: str,
    action: Any,
    batches: Batches,
    market: int = 0,
    seat: int = 0,
    ids: Mapping[str, int] = NO_NAMES,
) -> None:
    """Into batches that are empty there. With the symbols' `ids`, rows may name those."""
    try:
        if isinstance(action, AsxAction):
            count, vote = _check_object(action, batches.columns.shape[3])
            if count:
                write_rows(action.transactions, batches.columns[:, market, seat], ids)
        elif isinstance(action, Mapping):
            count, vote = _read_dict(_as_numbers(action, ids), batches.columns[:, market, seat])
        else:
            raise InputError(f"it must be a dict or an AsxAction, not {type(action).__name__}.")
    except InputError as error:
        raise MalformedAction.of(agent, error) from None
    if count:
        batches.counts[market, seat] = count
    if vote:
        batches.ends_day[market, seat] = vote


def live_actions(actions: Any, runtime: Runtime) -> Iterator[tuple[str, int, Any]]:
    """A single market's agents, seats and actions. Not those that are out, or give None."""
    if not isinstance(actions, Mapping):
        raise InputError(f"Actions come in a dict by agent, not as {type(actions).__name__}.")
    (live,) = runtime.flags.live.tolist()
    for agent, action in actions.items():
        if (seat := runtime.roster.seat_of(agent)) >= len(live):
            raise InputError(f"{agent} is an opponent, and makes its own actions.")
        if live[seat] and action is not None:
            yield agent, seat, action


def read_actions(actions: Any, runtime: Runtime) -> Batches:
    """For a single market, by agent. One that is absent holds."""
    batches = Batches.empty(1, runtime.outside, runtime.setup.settings.batch_rows)
    for agent, seat, action in live_actions(actions, runtime):
        read_action(agent, action, batches, 0, seat, runtime.terms[seat].company_ids)
    return batches


def read_arrays(
    actions: Any, markets: int, seats: int, rows: int, ids: Mapping[str, int] = NO_NAMES
) -> Batches:
    """Check a Dict action whose parts lead with the axes `[market, agent]`."""
    try:
        if not isinstance(actions, Mapping):
            raise InputError(f"they must be a dict of arrays, not {type(actions).__name__}.")
        _check_keys(actions := _as_numbers(actions, ids))
        counts = _all_whole(actions, "company_count", (markets, seats), rows)
        shape = markets, seats, rows
        plain = [_field(actions, key, shape) for key in KEYS[:PLAIN_FIELDS]]
        columns = [
            _usable(x, np.int64 if x.dtype.kind != "f" else np.result_type(x, "f4")) for x in plain
        ]
        last = max(place for place, key in enumerate(KEYS) if key in actions)
        for key in KEYS[PLAIN_FIELDS : last + 1]:  # the writer takes these in one type
            columns.append(
                _usable(_field(actions, key, shape), float) if key in actions else np.zeros(shape)
            )
        votes = _all_whole(actions, "end_batch", (markets, seats), 1)
        return Batches(counts, votes, tuple(columns))
    except InputError as error:
        raise InputError(f"The actions are malformed: {error}") from None


def _as_numbers(action: Mapping[str, Any], ids: Mapping[str, int]) -> Mapping[str, Any]:
    """With numbers for any names, words and `OrderType`s, which numpy would misread."""
    for key in ("company_id", "stock_operation"):
        given = action.get(key)
        if isinstance(given, list | tuple) or (
            isinstance(given, np.ndarray) and given.dtype.kind in "OU"
        ):
            read = partial(company_number, ids=ids) if key == "company_id" else operation_number
            action = {**action, key: _each(read, given)}
    return action


def _each(read: Callable[[Any], Any], given: Any) -> Any:
    given = given.tolist() if isinstance(given, np.ndarray) else given
    return [_each(read, part) for part in given] if isinstance(given, list | tuple) else read(given)


def _read_dict(action: Mapping[str, Any], columns: np.ndarray) -> tuple[int, int]:
    _check_keys(action)
    most = columns.shape[1]
    count = _whole("company_count", _field(action, "company_count"), most)
    vote = _whole("end_batch", _field(action, "end_batch"), 1)
    for place, key in enumerate(KEYS):
        if place < PLAIN_FIELDS or key in action:
            columns[place] = _field(action, key, (most,))
    return count, vote


def _check_object(action: AsxAction, most: int) -> tuple[int, int]:
    transactions, vote = action.transactions, action.end_batch
    if len(transactions) > most:
        raise InputError(f"it has {len(transactions)} rows, and max_transactions is {most}.")
    if not (type(vote) in _PLAIN or np.isscalar(vote)) or vote not in (0, 1):
        raise InputError(f"end_batch must be 0 or 1, not {vote!r}.")
    return len(transactions), int(vote == 1)


def _usable(values: np.ndarray, kind: Any) -> np.ndarray:
    """Each further type or layout of array would have the writer of orders compiled again."""
    return np.array(values, kind, copy=None if values.flags.writeable else True, order="C")


def _check_keys(action: Mapping[str, Any]) -> None:
    for key in action:
        if key not in ACTION_KEYS:
            raise InputError(unknown("field", key, ACTION_KEYS))


def _all_whole(
    actions: Mapping[str, Any], key: str, shape: tuple[int, int], most: int
) -> np.ndarray:
    values = _field(actions, key, shape)
    # As unsigned, a negative number is too large, so that one pass finds both.
    is_real = values.dtype.kind == "f"
    if is_real or values.astype(np.int64, copy=False).view(np.uint64).max() > most:
        wrong = np.argwhere(~np.isin(values, range(most + 1)))
        if len(wrong):
            raise InputError(
                f"{key} must be a whole number from 0 to {most}, not {values[*wrong[0]]} as for "
                f"agent {wrong[0, 1]} in market {wrong[0, 0]}."
            )
    return _usable(values, np.int64)


def _field(action: Mapping[str, Any], key: str, shape: tuple[int, ...] | None = None) -> np.ndarray:
    if key not in action:
        raise InputError(f"it has no {key}.")
    try:
        values = np.asarray(action[key])
    except ValueError:
        values = np.asarray(None)
    if values.dtype.kind not in _NUMERIC:
        raise InputError(f"{key} must hold numbers, not {action[key]!r}.")
    if shape and values.shape != shape:
        raise InputError(f"{key} must have the shape {shape}, not {values.shape}.")
    return values


def _whole(key: str, value: np.ndarray, most: int) -> int:
    if value.size != 1 or value.item() not in range(most + 1):
        raise InputError(f"{key} must be one whole number from 0 to {most}, not {value}.")
    return int(value.item())
