"""Users' own features, lined up with the market's bars."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from mtsim_marl.data.bars import utc_stamps
from mtsim_marl.data.calendar import Calendar
from mtsim_marl.data.daily import HOUR
from mtsim_marl.errors import InputError, unknown
from mtsim_marl.market.checks import check_count
from mtsim_marl.market.past_bars import last_rows
from mtsim_marl.market.settings import LARGEST_FIGURE

_MOST_FOR_ARRAYS = 1_000_000


class Rows(NamedTuple):
    """A frame of features, in the order of time."""

    names: tuple[str, ...]
    times: np.ndarray  # [row] Unix seconds
    values: np.ndarray  # [row, feature]


class CheckedRows(NamedTuple):
    """Stands for the `features` setting once it has been checked, so that this is done once."""

    rows: Rows
    unchecked: tuple[str, ...] = ()  # the columns that may still look ahead


class FeatureTable:
    """Which rows of a frame of features are known at each bar.

    A row is stamped like the bar that it was computed from, and is known once that is complete.
    """

    def __init__(self, rows: Rows, calendar: Calendar) -> None:
        self.rows, self._times = rows, calendar.times
        ends = _ends_of_long_rows(rows.times, calendar.bar_seconds)
        last_opens = rows.times if ends is None else ends - calendar.bar_seconds
        self._latest = last_opens.searchsorted(calendar.times, "right") - 1  # as each bar closes
        self.known = np.append(0, self._latest[:-1] + 1)  # [bar] how many rows, as it opens
        if ends is not None:  # a day may also end in the night between two bars
            self.known = np.maximum(self.known, ends.searchsorted(calendar.times, "right"))
        self.columns = {
            name: np.ascontiguousarray(column)
            for name, column in zip(rows.names, rows.values.T, strict=True)
            if rows.names.count(name) == 1
        }
        self._is_sound = np.abs(rows.values) <= LARGEST_FIGURE
        self._is_whole = (self._latest >= 0) & self._is_sound.all(axis=1)[self._latest]  # [bar]
        if not self._is_whole.any():
            raise InputError("features has no row of finite numbers within the data's times.")
        self.first_bar = int(self._is_whole.argmax())

    def by_bar(self) -> np.ndarray:
        """`[bar, feature]` for observations. From `first_bar` on, it may have no gaps."""
        if not (is_whole := self._is_whole[self.first_bar :]).all():
            bar = self.first_bar + is_whole.argmin()
            name = self.rows.names[self._is_sound[self._latest[bar]].argmin()]
            raise InputError(
                f"features has NaN, infinity or a size over {LARGEST_FIGURE:g} at "
                f"{self._times[bar].astype('M8[s]')}, in the column {name!r}. Only its first rows "
                "may. Fill later gaps from the row before, as with ffill."
            )
        table = self.rows.values[self._latest]
        table[: self.first_bar] = 0
        return table.astype(np.float32)

    def refusal(self, name: str) -> InputError:
        """For a name that is not among the `columns`."""
        return refusal_of_feature(name, self.rows.names)


def refusal_of_feature(name: str, names: tuple[str, ...]) -> InputError:
    if name in names:
        return UnknownFeature(f"features has several columns named {name!r}. Rename them.")
    return UnknownFeature(unknown("feature", name, names))


class UnknownFeature(InputError, KeyError):
    __str__ = InputError.__str__  # a KeyError would put its message in quotes


class Features(Mapping[str, Any]):
    """The latest known row of the `features` setting, by column name."""

    __slots__ = ("_known", "_table")

    def __init__(self, table: FeatureTable | None, bar: Any) -> None:
        if table is None:
            raise InputError(
                "This market has no features. Give it features=, or --features file.py:function."
            )
        self._table = table
        self._known: Any = table.known.item(bar) if type(bar) is int else table.known[bar]

    def __getitem__(self, name: str) -> Any:
        try:
            return self._table.columns[name].item(self._known - 1)
        except KeyError:
            raise self._table.refusal(name) from None

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __repr__(self) -> str:
        return repr(dict(self))

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy or a pickle is a plain dict, which holds none of the later rows."""
        return dict, (dict(self),)

    def history(self, name: str, count: int | None = None) -> np.ndarray:
        """The column's last `count` known rows, or all of them, oldest first."""
        rows = self._column(name)[last_rows(self._known, count)]
        rows.setflags(write=False)
        return rows

    @property
    def _names(self) -> Any:
        return self._table.columns

    def _column(self, name: str) -> np.ndarray:
        try:
            return self._table.columns[name]
        except KeyError:
            raise self._table.refusal(name) from None


class ArrayFeatures(Features):
    """The same for many markets: each column is `[market, 1]`."""

    def __getitem__(self, name: str) -> np.ndarray:
        return self.history(name, 1)

    def history(self, name: str, count: int | None = None) -> np.ndarray:
        """`[market, count]`, oldest first, with NaN before the column's first row."""
        return self._padded(name, check_count("count", count, _MOST_FOR_ARRAYS, least=0))

    def _padded(self, name: str, count: int) -> np.ndarray:
        rows = self._known[:, None] + np.arange(-count, 0)
        return np.where(rows >= 0, self._column(name).take(rows, mode="clip"), np.nan)


def read_rows(frame: Any) -> Rows:
    if isinstance(frame, CheckedRows):
        return frame.rows
    try:
        if isinstance(frame, pl.DataFrame):
            (times,) = frame.select(pl.selectors.temporal())
            numbers = frame.drop(times.name)
            stamps, values, labels = times.to_numpy(), numbers.to_numpy(), numbers.columns
        else:
            stamps, values = utc_stamps(frame.index), frame.astype(np.float64).to_numpy()
            labels = list(frame.columns) if values.ndim == 2 else [frame.name or "0"]
        if stamps.dtype.kind == "M" and values.size:
            seconds = stamps.astype("M8[s]").astype(np.int64)
            order = np.argsort(seconds, kind="stable")
            values = values.astype(np.float64, copy=False).reshape(len(stamps), -1)
            return Rows(tuple(map(_name_of, labels)), seconds[order], values[order])
    except (AttributeError, TypeError, ValueError):
        pass
    raise InputError(
        "features must be numbers in a pandas frame with a DatetimeIndex, or in a polars frame "
        "with one column of times, or a function of the MarketData that returns such a frame."
    )


def _name_of(label: Any) -> str:
    return ".".join(map(str, label)) if isinstance(label, tuple) else str(label)


def _ends_of_long_rows(times: np.ndarray, bar_seconds: int) -> np.ndarray | None:
    """A row that spans several bars, as a day's does on hourly bars, waits for its end."""
    gaps = np.diff(times)
    gaps = gaps[gaps > 0]
    if gaps.size:  # a change of clocks cuts one row an hour short
        gaps = gaps[gaps != np.median(gaps) - HOUR]
    if not gaps.size or gaps.min() <= 1.5 * bar_seconds:
        return None
    # Months differ in length, and so do days when the clocks change. A longer gap is a pause.
    ends = times + gaps[gaps <= gaps.min() * 9 / 8].max()
    return np.minimum(ends, np.append(times, ends[-1])[times.searchsorted(times, "right")])
