"""A whole match so far, from which any moment can be shown."""

from collections.abc import Sequence
from typing import Any
from zoneinfo import available_timezones

import numpy as np

from mtsim_marl.view import snapshot
from mtsim_marl.view.lines import LineKind
from mtsim_marl.view.snapshot import Kind, MatchInfo, Snapshot, State

FARTHEST_TIME = 6 * 10**10  # seconds from 1970; datetime reaches back a little further
_LARGEST_FIGURE = 1e100  # far beyond any market's, and an axis can still span it
_MOST_PAST_LINES = 2000


class Table:
    """An array that grows along its first axis. Rows never change once added."""

    def __init__(self, record: np.dtype, *axes: Sequence[str]) -> None:
        self.axes = axes  # the names along each further axis
        self.lacking: list[str] = []  # columns that its file did not have, which hold defaults
        self._store = np.zeros((0, *map(len, axes)), record)
        self.rows = self._store

    def __len__(self) -> int:
        return len(self.rows)

    def extend(self, rows: Any) -> None:
        count, total = len(self), len(self) + len(rows)
        if total > len(self._store):
            self._store = np.zeros((2 * total, *self.rows.shape[1:]), self.rows.dtype)
            self._store[:count] = self.rows
        if total > count:
            self._store[count:total] = rows
            self.rows = self._store[:total]


class MatchLog:
    """A table gets a row at the reset and after each cycle, unless `moments` counts its rows."""

    def __init__(self, info: MatchInfo) -> None:
        self.info = info
        self.candles = Table(snapshot.CANDLE, info.symbols)
        self.events = Table(snapshot.EVENT)
        self.moments = Table(snapshot.MOMENT)
        self.scores = Table(snapshot.SCORE, info.agents)
        self.prices = Table(snapshot.PRICE, info.symbols)
        self.holdings = Table(snapshot.HOLDING, info.agents, info.symbols)
        self.lines = Table(snapshot.LINE)
        self.line_ends = Table(snapshot.LINE_END)

    def __len__(self) -> int:
        return len(self.moments)

    def tables(self) -> dict[str, Table]:
        return {name: table for name, table in vars(self).items() if isinstance(table, Table)}

    def counts(self, name: str) -> np.ndarray:
        """How many rows a table has at each moment."""
        return self.moments.rows[name] if self._is_counted(name) else np.arange(len(self)) + 1

    def _is_counted(self, name: str) -> bool:
        return name in (self.moments.rows.dtype.names or ())

    def check(self) -> None:
        """Raise `ValueError` if the tables, as read from a file, could not all be drawn."""
        self._check_info()
        lengths = {len(t) for n, t in self.tables().items() if not self._is_counted(n)}
        if lengths != {len(self)} or not len(self):
            raise ValueError("the tables differ in length.")
        self._check_ranges()
        events, moments = self.events.rows, self.moments.rows
        latest = np.append(0, events["candle"])
        if (np.diff(latest) < 0).any() or (latest[moments["events"]] > moments["candles"]).any():
            raise ValueError("the events are out of order.")
        ended = np.maximum.accumulate(np.append(-1, self.line_ends.rows["line"]))
        if (ended[moments["line_ends"]] >= moments["lines"]).any():
            raise ValueError("a line ends before it begins.")

    def _check_info(self) -> None:
        info = self.info
        lists = (info.agents, info.teams, info.symbols, info.reasons)
        if not all(isinstance(names, list | tuple) and names for names in lists):
            raise ValueError("the names are not in lists.")
        texts = [info.title, info.unit, *info.agents, *info.teams, *info.symbols, *info.reasons]
        if not all(isinstance(text, str) for text in texts) or len(info.teams) != len(info.agents):
            raise ValueError("the names are not all text.")
        if not set(info.house) <= set(info.agents):
            raise ValueError("the house is not among the agents.")
        if len(info.roles) not in (0, len(info.agents)) or {*map(type, info.roles)} - {str}:
            raise ValueError("the roles are not a name for each agent.")
        if info.roles and "reward" in self.scores.lacking:
            raise ValueError("there are roles, and no rewards.")
        if not isinstance(info.days, int) or not isinstance(info.stop_out_level, int | float):
            raise ValueError("days or stop_out_level is not a number.")
        if info.timezone not in available_timezones():
            raise ValueError(f"{info.timezone!r} is not a time zone.")

    def _check_ranges(self) -> None:
        info, events, moments = self.info, self.events.rows, self.moments.rows
        candles, lines, ends = self.candles.rows, self.lines.rows, self.line_ends.rows
        ranges: dict[str, tuple[np.ndarray, Any, Any]] = {
            "agent": (events["agent"], 0, len(info.agents) - 1),
            "symbol": (events["symbol"], -1, len(info.symbols) - 1),
            "kind": (events["kind"], 0, max(Kind)),
            "reason": (events["reason"], 0, len(info.reasons) - 1),
            "state": (self.scores.rows["state"], 0, max(State)),
            "count of candles": (moments["candles"], 1, len(self.candles)),
            "candle of an event": (events["candle"], 0, len(self.candles)),
            "count of events": (moments["events"], 0, len(self.events)),
            "count of lines": (moments["lines"], 0, len(lines)),
            "count of lines' ends": (moments["line_ends"], 0, len(ends)),
            "first line": (moments["first_line"], 0, moments["line_ends"]),
            "line's agent": (lines["agent"], 0, len(info.agents) - 1),
            "line's symbol": (lines["symbol"], 0, len(info.symbols) - 1),
            "line's kind": (lines["kind"], 0, max(LineKind)),
            "line's number": (lines["number"], 1, np.inf),
            "line's candle": (lines["candle"], 0, len(candles)),
            "line that ends": (ends["line"], 0, len(lines) - 1),
            "line's last candle": (ends["candle"], -1, len(candles)),
        }
        for name, rows in (("events", events), ("moments", moments), ("candles", candles)):
            ranges[f"time in the {name}"] = (rows["time"], -FARTHEST_TIME, FARTHEST_TIME)
        slack = abs(candles["high"]) / 10  # a small edit can be drawn, and `verify` will name it
        low, high = candles["low"] - slack, candles["high"] + slack
        ranges |= {f"candle's {end}": (candles[end], low, high) for end in ("open", "close")}
        # A row that did not fill keeps its limit, which may be any number.
        fills = events[~np.isin(events["kind"], (Kind.LAPSE, Kind.REFUSAL))]
        for rows in (fills, candles, lines, self.prices.rows, self.scores.rows, self.holdings.rows):
            for field in rows.dtype.names or ():
                if rows[field].dtype.kind == "f" and (abs(rows[field]) > _LARGEST_FIGURE).any():
                    raise ValueError(f"a figure for {field} is out of range.")
        for name, (values, least, most) in ranges.items():
            if ((values < least) | (values > most)).any():
                raise ValueError(f"a {name} is out of range.")

    def at(self, moment: int = -1) -> Snapshot:
        """The match as it stood after `moment` cycles; by default, as it stands."""
        count = moment % len(self) + 1
        clock = self.moments.rows[moment]
        first, ends = clock["first_line"], self.line_ends.rows[: clock["line_ends"]]
        lines, ended = self.lines.rows[first : clock["lines"]], ends["line"][first:] - first
        stands = np.ones(len(lines), bool)
        stands[ended[ended >= 0]] = False
        latest = ends[-_MOST_PAST_LINES:]
        return Snapshot(
            self.info,
            self.candles.rows[: clock["candles"]],
            self.events.rows[: clock["events"]],
            self.moments.rows[:count],
            self.scores.rows[:count],
            self.prices.rows[moment],
            self.holdings.rows[moment],
            lines.compress(stands),
            self.lines.rows.take(latest["line"]),
            latest["candle"],
        )
