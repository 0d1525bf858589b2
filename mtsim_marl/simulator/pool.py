"""A market's accounts, each readable as an `MtSimulator`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from mtsim_marl.data import SymbolInfo
from mtsim_marl.engine.codes import Cause, EventKind
from mtsim_marl.engine.costs import costs_of, prices_of, values_of
from mtsim_marl.engine.events import deals_in
from mtsim_marl.engine.state import Markets
from mtsim_marl.errors import InputError, unknown
from mtsim_marl.simulator.orders import Order
from mtsim_marl.simulator.prices import Prices
from mtsim_marl.simulator.simulator import MtSimulator
from mtsim_marl.simulator.statements import Statement, closed_order, open_orders
from mtsim_marl.simulator.timeline import CompletedBars


@dataclass(frozen=True)
class Roster:
    """The names behind a market's indices."""

    agents: Sequence[str]
    accounts: Sequence[str]
    account_of: Sequence[int]  # for each agent
    symbols: Sequence[str]  # those traded
    contracts: Mapping[str, SymbolInfo]  # those traded, then pairs that only convert currency
    unit: str

    @cached_property
    def seats(self) -> dict[str, int]:
        return {agent: seat for seat, agent in enumerate(self.agents)}

    def seat_of(self, agent: str) -> int:
        if agent not in self.seats:
            raise InputError(unknown("agent", agent, self.agents))
        return self.seats[agent]


class AccountPool(Mapping[str, MtSimulator]):
    """The market's accounts as they stand, by name. An agent's name finds its account too.

    `pool[name]` is a copy: trading on it changes nothing in the market. It has the real bars
    that are complete, and its orders are valued at the market's present prices.
    """

    def __init__(self, roster: Roster, past: Any, markets: Markets, market: int) -> None:
        self._roster, self._market = roster, market
        self.markets = markets  # the runtime sets it anew when its logs grow
        self.begin_episode(past)

    def begin_episode(self, past: Any) -> None:
        """The runtime calls this at a reset. The `timeline` of `past` has the episode's bars."""
        self.past = past
        self._closed: list[list[Order]] = [[] for _ in self._roster.accounts]
        self._events_read = 0

    def __iter__(self) -> Iterator[str]:
        return iter(self._roster.accounts)

    def __contains__(self, name: object) -> bool:
        return name in self._roster.accounts or name in self._roster.agents

    def __len__(self) -> int:
        return len(self._roster.accounts)

    def __getitem__(self, name: str) -> MtSimulator:
        roster = self._roster
        if name in roster.accounts:
            return self.copy(roster.accounts.index(name))
        if name in roster.agents:
            return self.copy(roster.account_of[roster.agents.index(name)])
        raise KeyError(unknown("account", name, roster.accounts))

    def copy(self, number: int) -> MtSimulator:
        """The account with this index, as it stands now."""
        markets, roster, market = self.markets, self._roster, self._market
        rules, clock, quotes = markets.rules[0], markets.clocks[market], markets.quotes[market]
        account, now = markets.accounts[market, number], int(clock["time"])
        timeline, positions = self.past.timeline, markets.positions[market, number]
        orders = open_orders(positions, quotes, roster.symbols, timeline)
        quoted = zip(roster.contracts, quotes[["mid", "displacement"]].tolist(), strict=True)
        prices = Prices(CompletedBars(timeline, timeline.completed(now)))

        simulator = MtSimulator(
            roster.unit, 0.0, account["leverage"], rules["stop_out_level"], bool(rules["hedge"])
        )
        simulator.symbols_info = {name: replace(info) for name, info in roster.contracts.items()}
        simulator._clock = timeline.data.clock
        statement = Statement(account, orders, self._closed_orders(number))
        mids = {name: quote for name, quote in quoted if quote[0]}
        simulator.take_over(statement, prices, mids, timeline.simulator_time(now))
        return simulator

    def deals(self) -> pl.DataFrame:
        """Every change to every account so far, oldest first.

        `amount` is the change in balance, and `price` is the auction's. `spread`, `impact`,
        `commission` and `swap` are what the deal cost, in money. `cost` is the first two together.
        """
        markets, roster = self.markets, self._roster
        deals, quotes = deals_in(markets.events_of(self._market)), markets.quotes[self._market]
        costs = costs_of(deals, quotes)
        return pl.DataFrame(
            {
                "time": pl.Series(deals["time"] * 10**6).cast(pl.Datetime("us", "UTC")),
                "account": _named(deals["account"], roster.accounts),
                "agent": _named(deals["seat"], roster.agents),
                "kind": _named(deals["kind"], [kind.name.lower() for kind in EventKind]),
                "cause": _named(deals["cause"], [cause.name.lower() for cause in Cause]),
                "symbol": _named(deals["symbol"], roster.symbols),
                "order": deals["position"],
                "volume": deals["steps"] / quotes["steps_per_lot"][deals["symbol"]],
                "price": prices_of(deals),
                "value": values_of(deals, quotes),
                "cost": costs.spread + costs.impact,
                "amount": deals["amount"],
                "balance": deals["balance"],
                **costs._asdict(),
                "pending_order": deals["order_id"],
            }
        )

    def _closed_orders(self, number: int) -> list[Order]:
        unread = self.markets.events_of(self._market, self._events_read)
        self._events_read += len(unread)
        for place in np.flatnonzero((unread["kind"] == EventKind.CLOSE) & (unread["left"] == 0)):
            order = closed_order(
                unread[place],
                self.markets.quotes[self._market],
                self._roster.symbols,
                self.past.timeline,
            )
            self._closed[unread[place]["account"]].append(order)
        return self._closed[number]


def _named(indices: np.ndarray, names: Sequence[str]) -> pl.Series:
    """Null where the index is -1."""
    return pl.Series([*names, None], dtype=pl.String).gather(indices)
