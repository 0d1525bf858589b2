"""Finding features that plainly hold a later price or return, from their values alone.

Such a column rises and falls just when that figure does, however it was scaled, and so does a label
such as "the next bar goes up". Made-up prices can be foretold honestly, so it does not count if the
figure's moves repeat themselves, or if the column also follows a figure that was already known.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from mtsim_marl.data import MarketData
from mtsim_marl.data.calendar import Calendar
from mtsim_marl.market.features import FeatureTable

_REACH = 32  # rows, ahead and back
_MOST_ROWS, _MOST_SYMBOLS = 500, 300
_MOST_PAIRS = 20_000  # of a symbol and a column
_FEWEST_ALIKE, _ALIKE_FOR_A_MISS = 50, 30  # moves
_KNOWN, _REPEATING = 0.8, 0.6  # as from `_likeness`
_NOISE = 1e-12
_RETURNS = ("return", "return to the high", "return to the low", "return to the open")
_FIGURES = (
    "close",
    "high",
    "low",
    "open",
    *_RETURNS,
    "return from the open",
    "direction",
    "volume",
)


class _Moves(NamedTuple):
    """1 for a rise, -1 for a fall and otherwise 0, from each row of features to the next."""

    columns: np.ndarray  # [column, row]
    later: np.ndarray  # [figure, row] as `_describe` lists them
    known: np.ndarray  # [figure, row]


def find_later_prices(
    data: MarketData, table: FeatureTable, calendar: Calendar
) -> Iterator[tuple[int, str]]:
    """Each such column, once, and in words what it follows."""
    symbols = list(calendar.rows)
    most = min(_MOST_SYMBOLS, 1 + _MOST_PAIRS // len(table.rows.names))
    symbols = symbols[:: math.ceil(len(symbols) / most)]

    def each_symbols_moves() -> Iterator[tuple[str, _Moves]]:
        for symbol in symbols:
            if moves := _line_up(data, symbol, table, table.known[calendar.rows[symbol]]):
                yield symbol, moves

    found: dict[int, str] = {}
    for symbol, (columns, later, _) in each_symbols_moves():
        likeness, counts = _likeness(columns, later)
        misses = counts * (1 - likeness) / 2
        is_alike = counts - misses >= _FEWEST_ALIKE + _ALIKE_FOR_A_MISS * misses
        # A column that moves only after a leap foretells that the return will fall back.
        is_alike &= counts >= 0.9 * np.abs(later).sum(axis=1)
        for column, figure in np.argwhere(is_alike).tolist():
            if column not in found and not _can_be_foretold(later, figure):
                found[column] = _describe(figure, symbol)
    for _, (columns, _, known) in each_symbols_moves() if found else ():
        likeness, counts = _likeness(columns, known)
        follows = likeness * counts > _KNOWN * np.abs(known).sum(axis=1).clip(_FEWEST_ALIKE)
        for column in np.flatnonzero(follows.any(axis=1)).tolist():
            found.pop(column, None)
    yield from sorted(found.items())


def _line_up(
    data: MarketData, symbol: str, table: FeatureTable, known: np.ndarray
) -> _Moves | None:
    """`known` is by the symbol's own bars. Those that show the same row are joined into one."""
    starts = np.flatnonzero(np.diff(known, prepend=0))[-_MOST_ROWS:]
    if len(starts) <= _FEWEST_ALIKE:
        return None
    bars, at = data.tables[symbol][int(starts[0]) :], starts - starts[0]
    opens, closes = bars["open"].to_numpy()[at], bars["close"].to_numpy()[np.append(at[1:], 0) - 1]
    high, low, volume = (
        join.reduceat(bars[name].to_numpy(), at)
        for name, join in (("high", np.maximum), ("low", np.minimum), ("volume", np.add))
    )
    before = np.append(np.nan, closes[:-1])
    with np.errstate(all="ignore"):
        prices = np.array([closes, high, low, opens])
        figures = np.array([*prices, *prices / before, closes / opens, closes > before, volume])
        padded = np.pad(figures, ((0, 0), (_REACH, _REACH - 1)), constant_values=np.nan)
        shifted = sliding_window_view(padded, len(at), axis=1).swapaxes(0, 1)  # [lead, figure, row]
        moves, spans = _moves(shifted), _moves(shifted[_REACH + 1 :, 0] / before)
        columns = _moves(table.rows.values[known[starts] - 1].T)
    earlier, later = moves.reshape(2, -1, len(at) - 1)
    return _Moves(columns, np.concatenate([later, spans]), earlier)


def _describe(figure: int, symbol: str) -> str:
    lead, kind = divmod(figure, len(_FIGURES))
    if lead >= _REACH:
        return f"the return of {symbol} over the next {figure - _REACH * len(_FIGURES) + 2} rows"
    when = f"{lead + 1} rows later" if lead else "in the next row"
    return f"the {_FIGURES[kind]} of {symbol} {when}"


def _moves(values: np.ndarray) -> np.ndarray:
    steps, noise = np.diff(values), _NOISE * np.abs(values[..., 1:])
    return np.asarray((steps > noise).astype(np.float32) - (steps < -noise))


def _likeness(some: np.ndarray, others: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each pair, 0 if unrelated and 1 if always alike or opposite; and how often both move."""
    counts = np.abs(some) @ np.abs(others).T
    return np.abs(some @ others.T) / np.maximum(counts, 1), counts


def _can_be_foretold(later: np.ndarray, figure: int) -> bool:
    closes = later[0]
    # A direction's moves always take turns, so only the closes can tell.
    own = closes if _FIGURES[figure % len(_FIGURES)] == "direction" else later[figure]
    return any(map(_repeats, (own, closes, closes[-100:])))  # a wave may change its length


def _repeats(moves: np.ndarray) -> bool:
    """Whether these follow their own past at some distance, as a trend's or a wave's do."""
    earlier = sliding_window_view(np.pad(moves, (len(moves), 0)), len(moves))[:-1]
    likeness, counts = _likeness(moves[None], earlier)
    return bool(((likeness > _REPEATING) & (counts >= _FEWEST_ALIKE - 10)).any())
