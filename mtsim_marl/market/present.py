"""What the seats can see between two cycles.

It is kept as one run of bytes. To copy those and read a few figures from them takes a fifth of the
time that making an array for each part would, and most turns read only a few.
"""

import math
import struct
from collections.abc import Callable
from itertools import accumulate
from operator import itemgetter
from typing import Any

import numpy as np

from mtsim_marl.engine.cycle import IN_SCENES, Scene, observe_all, play_and_observe, restart_match
from mtsim_marl.engine.observing import (
    PRIVATE_PARTS,
    Layout,
    Observations,
    lay_out_observations,
)
from mtsim_marl.engine.pinning import Pinned
from mtsim_marl.engine.prices.history import History
from mtsim_marl.engine.recent_fills import fills_since_asked
from mtsim_marl.engine.state import Markets
from mtsim_marl.errors import InputError
from mtsim_marl.market.book import rungs
from mtsim_marl.market.features import ArrayFeatures, Features
from mtsim_marl.market.past import Past
from mtsim_marl.market.terms import Terms
from mtsim_marl.simulator import AccountPool, MtSimulator

_FLOAT, _MOMENT = struct.Struct("d"), struct.Struct("qq")
_read_float, _read_moment = _FLOAT.unpack_from, _MOMENT.unpack_from


class Packing:
    """Where each part and field of the observations lies in the bytes."""

    def __init__(self, layout: Layout) -> None:
        *starts, self.size = 0, *accumulate(math.prod(n) * kind.itemsize for n, kind in layout)
        self._parts = [(*part, start) for part, start in zip(layout, starts, strict=True)]
        self.moments = starts[Observations._fields.index("moment")]
        # Its first byte, and the bytes to the next market's and to the next record's.
        self.fields = {
            (part, field): (start + at, math.prod(shape[1:]) * kind.itemsize, kind.itemsize)
            for part, (shape, kind, start) in zip(Observations._fields, self._parts, strict=True)
            for field, (_, at, *_) in (kind.fields or {}).items()
        }

    def layout_of_one_seat(self) -> Layout:
        """For a single market."""
        return [
            ((1, 1, *shape[2:]) if name in PRIVATE_PARTS else shape, kind)
            for name, (shape, kind, _) in zip(Observations._fields, self._parts, strict=True)
        ]

    def cutter_for(self, seat: int) -> Callable[[bytearray], Any]:
        """It picks out the runs of bytes that make up that layout, for this seat."""
        spans = []
        for name, (shape, kind, start) in zip(Observations._fields, self._parts, strict=True):
            size = math.prod(shape) * kind.itemsize
            if name in PRIVATE_PARTS:
                size //= shape[1]
                start += seat * size
            spans.append(slice(start, start + size))
        return itemgetter(*spans)

    def arrays(self, content: bytearray) -> Observations:
        return Observations._make([np.ndarray(n, kind, content, at) for n, kind, at in self._parts])


class Observer:
    """Makes each `Present` of some markets. It holds views of their arrays, for speed."""

    def __init__(
        self,
        markets: Markets,
        history: History,
        pools: list[AccountPool],
        shows_resting: bool,
        commands: np.ndarray,
    ) -> None:
        self.markets, self.history, self.pools, self._commands = markets, history, pools, commands
        self.first_events = markets.seats["first_event"]
        self.event_counts = markets.clocks["event_count"]
        self._shows_resting, self._has_resting = shows_resting, markets.clocks["has_resting"]
        self._drafts: dict[bool, tuple[Packing, bytearray, Pinned]] = {}
        self._resting = shows_resting  # whether the latest draft has slots for what rests

    def __reduce__(self) -> tuple[object, ...]:
        return Observer, (
            self.markets,
            self.history,
            self.pools,
            self._shows_resting,
            self._commands,
        )

    def observe(self) -> "Present":
        self._resting = self._shows_resting or 1 in self._has_resting.tobytes()
        packing, content, scene = self._drafts.get(self._resting) or self._new_draft()
        observe_all(scene.address)
        return Present(content.copy(), packing, self)

    def restart_match(self) -> None:
        *_, scene = self._drafts.get(self._resting) or self._new_draft()
        restart_match(scene.address)

    def play_and_observe(self) -> "Present | None":
        """Both in one compiled call, for one market. None if its logs need more room."""
        packing, content, scene = self._drafts.get(self._resting) or self._new_draft()
        if not play_and_observe(scene.address):
            return None
        if self._resting != (self._shows_resting or self._has_resting.item()):
            return self.observe()
        return Present(content.copy(), packing, self)

    def _new_draft(self) -> tuple[Packing, bytearray, Pinned]:
        seats = self.markets.seats.shape[1]
        packing = Packing(lay_out_observations(self.markets, seats, IN_SCENES, self._resting))
        content = bytearray(packing.size)
        scene = Scene(self.markets, self.history, self._commands, packing.arrays(content))
        self._drafts[self._resting] = packing, content, Pinned(scene)
        return self._drafts[self._resting]


class Present:
    """The markets between two cycles. What is observed stays as it is, and the rest moves on."""

    def __init__(self, content: bytearray, packing: Packing, observer: Observer) -> None:
        self._content, self.packing, self._observer = content, packing, observer
        self.is_over = False
        self._observations: Observations | None = None
        self._only: int | None = None
        self._news: dict[tuple[int, int], bytes] = {}

    @property
    def observations(self) -> Observations:
        if self._observations is None:
            self._observations = self.packing.arrays(self._content)
        return self._observations

    @property
    def keeps_log(self) -> bool:
        return bool(self._observer.pools)

    def figure(self, part: str, field: str, market: int, record: int = 0) -> float:
        """One float of the `observations`. A market's records are counted end to end."""
        first, to_market, to_record = self.packing.fields[part, field]
        return _read_float(self._content, first + market * to_market + record * to_record)[0]

    def moment(self, market: int) -> tuple[int, int]:
        """The time, and the bar of the history."""
        return _read_moment(self._content, self.packing.moments + market * _MOMENT.size)

    def cut(self, cutter: Callable[[bytearray], Any]) -> bytes:
        return b"".join(cutter(self._content))

    def past(self, market: int) -> Past:
        past: Past = self._observer.pools[market].past
        return past

    def features(self, terms: Terms, market: int) -> Features:
        return Features(terms.features, self.moment(market)[1])

    def array_features(self, terms: Terms) -> ArrayFeatures:
        return ArrayFeatures(terms.features, self.observations.moment["bar"])

    def book(self, terms: Terms, company_id: int, depth: int | None) -> tuple[np.ndarray, ...]:
        """Bids and asks as `[market, depth]` rungs. With no depth, all of them."""
        shown = self.observations.pending[:, terms.first_seats]
        orders = shown.reshape(len(shown), -1)
        return rungs(orders, company_id, depth or int((orders["id"] > 0).sum()))

    def simulator(self, terms: Terms, market: int) -> MtSimulator:
        self._check_present("account")
        return self._observer.pools[market].copy(terms.account)

    def position_ids(self, terms: Terms, market: int) -> np.ndarray:
        """`[symbol, slot]`, by which an `MtSimulator` knows them."""
        self._check_present("account")
        return self._observer.pools[market].markets.positions["id"][market, terms.account]

    def fills(self, seat: int) -> np.ndarray:
        self._check_present("fills")
        markets = self._observer.markets
        fills = fills_since_asked(markets, range(seat, seat + 1), markets.clocks["cycle"] > 0)
        return fills[:, 0] if self._only is None else fills[self._only, 0, None]

    def news(self, market: int, seat: int) -> bytes:
        """The events since a seat was last asked. A copy, as the next episode overwrites them."""
        observer = self._observer
        first, end = observer.first_events.item(market, seat), observer.event_counts.item(market)
        if first == end:
            return b""
        if (key := (market, first)) not in self._news:
            self._news[key] = observer.markets.events[market, first:end].tobytes()
        return self._news[key]

    def only(self, market: int) -> "Present":
        """For `Turns` of this market alone."""
        narrowed = Present(self._content, self.packing, self._observer)
        narrowed._only = market
        narrowed._observations = Observations(*(p[market : market + 1] for p in self.observations))
        return narrowed

    def _check_present(self, wanted: str) -> None:
        if self.is_over:
            raise InputError(f"This turn is over. Ask for its {wanted} before the market steps.")
