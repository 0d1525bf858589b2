"""Getting all of a symbol's bars in a range, or saying why some are missing.

Times here are the broker's wall clock, in seconds as if it were UTC.
"""

from bisect import bisect_left
from typing import NamedTuple

import numpy as np

from mtsim_marl.data.metatrader.terminal import Terminal, pause
from mtsim_marl.data.moments import from_seconds
from mtsim_marl.data.timeframes import Timeframe
from mtsim_marl.data.warning import warn_user
from mtsim_marl.errors import InputError

_DAY = 24 * 3600
_LONGEST_CLOSURE = 5 * _DAY
_MOST_TRIES = 60
# How many replies in a row must agree. A pause in fetching looks like the history's edge.
_ALIKE_IF_WHOLE, _ALIKE_IF_SHORT = 2, 8


class BarRequest(NamedTuple):
    """For the bars that open from `first` to `last`."""

    terminal: Terminal
    symbol: str
    timeframe: Timeframe
    first: int
    last: int

    def fetch(self) -> np.ndarray:
        """Asks until replies agree, since one may come while the terminal is still fetching."""
        earlier, alike = np.zeros(0, np.int64), 0
        for _ in range(_MOST_TRIES):
            self._check_cap()
            reply = self._ask()
            times = earlier[:0] if isinstance(reply, InputError) else reply["time"]
            shortfalls = self._shortfalls(int(times[0]), int(times[-1])) if len(times) else []
            self.terminal.check_connection()
            earlier, alike = times, alike + 1 if np.array_equal(times, earlier) else 1
            is_whole = len(times) > 0 and not shortfalls
            if alike >= (_ALIKE_IF_WHOLE if is_whole else _ALIKE_IF_SHORT):
                break
            pause()
        else:
            raise InputError(
                f"MetaTrader is still fetching the history of {self.symbol}. Try again soon."
            )
        if isinstance(reply, InputError):
            raise reply
        for shortfall in shortfalls:
            warn_user(f"The broker's {self.symbol} {shortfall}, by its clock.")
        return reply

    @property
    def _length(self) -> int:
        return int(self.timeframe.length.total_seconds())

    def _check_cap(self) -> None:
        most = self.terminal.most_bars
        oldest = self._bar_time(most - 1)
        if oldest is not None and oldest > self.first:
            raise InputError(
                f"The terminal keeps only the last {most:,} bars of {self.symbol}, which reach "
                f"back to {_shown(oldest)} by the broker's clock. Start later, or raise Tools, "
                "Options, Charts, Max bars in chart, and restart it."
            )

    def _ask(self) -> np.ndarray | InputError:
        """The bars, or the error to raise if later replies bring none either."""
        # In parts, since the terminal refuses a range that could hold more bars than its cap.
        span, parts = max(self.terminal.most_bars // 2, 1) * self._length, []
        for start in range(max(self.first, 0), self.last + 1, span):
            end = min(start + span - 1, self.last)
            rates = self.terminal.rates(self.symbol, self.timeframe, start, end)
            if rates is None:
                failure = self.terminal.failure(f"give the bars of {self.symbol}")
                # The error's code does not tell a failure from a part that has no bars.
                if self._bar_time(0) is None or (self._last_bar_by(end) or -1) >= start:
                    return failure
            elif len(rates):
                parts.append(rates)
        if not parts:
            return InputError(f"The broker has no finished bars of {self.symbol} in that range.")
        return np.concatenate(parts)

    def _shortfalls(self, begins: int, ends: int) -> list[str]:
        """An end of the range that has no bars was a closure, if there are bars beyond it."""
        shortfalls = []
        if begins - self.first >= self._length:
            earlier = self._last_bar_by(begins - 1)
            if earlier is None or earlier >= self.first or begins - self.first > self._longest_gap:
                shortfalls.append(f"begins only at {_shown(begins)}")
        quoted_until = min(self.terminal.describe(self.symbol).time, self.last)
        is_behind_quotes = self._bar_time(0) == ends and quoted_until - ends > self._length + _DAY
        if is_behind_quotes or self.last - ends > self._longest_gap:
            shortfalls.append(f"ends at {_shown(ends)}")
        return shortfalls

    @property
    def _longest_gap(self) -> int:
        return _LONGEST_CLOSURE + self._length

    def _last_bar_by(self, time: int) -> int | None:
        positions = range(self.terminal.most_bars)
        return self._bar_time(
            bisect_left(positions, True, key=lambda at: (self._bar_time(at) or 0) <= time)
        )

    def _bar_time(self, position: int) -> int | None:
        return self.terminal.bar_time(self.symbol, self.timeframe, position)


def _shown(time: int) -> str:
    return f"{from_seconds(time):%Y-%m-%d %H:%M}"
