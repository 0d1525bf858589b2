"""The market's settings, each with its check and its help. These checks need no data."""

import json
import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from datetime import date, datetime
from typing import Annotated, Any, Literal, NamedTuple, get_args, get_origin

import numpy as np
from pydantic import BeforeValidator, Field, InstanceOf

from mtsim_marl.data import BUNDLED_SETS, MarketData
from mtsim_marl.errors import InputError, unknown
from mtsim_marl.files import StrPath
from mtsim_marl.market.checks import (
    FINITE,
    FLAG,
    LEVERAGE,
    MONEY,
    MOST_MONEY,
    Takes,
    check_count,
    count,
    is_number,
    number,
)
from mtsim_marl.market.games import GAMES, Game, find_game
from mtsim_marl.market.roles import Role, read_role, read_roles

DEFAULT_AGENTS = 4
DEFAULT_DAYS = 20
DEFAULT_ROWS = 8
DEFAULT_BALANCE = 10_000.0
LARGEST_FIGURE = 1e30  # in an observation: beyond any that the limits on settings allow
STEPS_PER_SECOND = 8  # in a window, so that the default episode lasts a minute
RENDER_MODES = ("human", "rgb_array")

ByName = float | Mapping[str, float]


class Tier(NamedTuple):
    """Commission on a trade worth `up_to` or less: `flat`, `percent` of it, and `per_lot`."""

    up_to: float = math.inf
    flat: float = 0.0
    percent: float = 0.0
    per_lot: float = 0.0


PRESETS: dict[str, dict[str, Any]] = {
    "asx": {
        "balance": 100_000.0,
        "leverage": 1.0,
        "allow_short": False,
        "steps_per_day": 24,
        "depth": math.inf,
        "commission": (
            Tier(up_to=1_000, flat=10.0),
            Tier(up_to=10_000, flat=19.95),
            Tier(up_to=25_000, flat=29.95),
            Tier(percent=0.12),
        ),
    }
}


def _days(name: str, days: Any) -> int | str:
    return days if days == "auto" else check_count(name, days, 10**9)


def _data(_: str, data: Any) -> StrPath | MarketData:
    if not isinstance(data, str | os.PathLike | MarketData):
        raise InputError(
            "data must be a bundled name, a path or a MarketData, not "
            f"{type(data).__name__}. MarketData.from_frames takes data frames."
        )
    return data


def _symbols(_: str, symbols: Any) -> tuple[str, ...]:
    names = tuple(symbols) if np.iterable(symbols) and not isinstance(symbols, str) else (symbols,)
    if not names or not all(isinstance(name, str) for name in names):
        raise InputError(f"symbols must be a list of one or more names, not {symbols!r}.")
    if len(set(names)) < len(names):
        raise InputError(f"symbols names {max(names, key=names.count)!r} twice.")
    return names


def _tiers(_: str, commission: Any) -> tuple[Tier, ...]:
    """From tiers, or mappings of their fields, in any order."""
    if isinstance(commission, Tier | Mapping):
        commission = [commission]
    try:
        tiers = [Tier(**t) if isinstance(t, Mapping) else Tier(*t) for t in commission or ()]
    except TypeError:
        raise InputError(
            "commission must be a list of Tier(up_to, flat, percent, per_lot), or of mappings "
            f"with those keys, not {commission!r}. In a command, write --commission percent=0.1."
        ) from None
    for tier in tiers:
        is_sound = all(is_number(part) and part >= 0 for part in tier)
        if not is_sound or max(tier.flat, tier.per_lot) > MOST_MONEY or tier.percent > 100:
            raise InputError(f"commission needs numbers of 0 or more, and 100% at most: {tier}.")
    tiers.sort()
    if len({tier.up_to for tier in tiers}) < len(tiers):
        raise InputError("commission has two tiers with the same up_to.")
    if tiers and tiers[-1].up_to != math.inf:
        raise InputError(
            f"commission has no tier for trades above {tiers[-1].up_to:g}. "
            "Leave up_to out of the last tier."
        )
    return tuple(tiers)


def _as_date(value: Any) -> Any:
    if isinstance(value, np.datetime64):
        value = value.astype("M8[D]").item()
    if isinstance(value, str):
        value = datetime.fromisoformat(value)
    is_date = isinstance(value, date) and value == value  # pandas' NaT is not itself
    return date(value.year, value.month, value.day) if is_date else value


_Date = Annotated[Annotated[date, Field(strict=True)] | None, BeforeValidator(_as_date)]
_DATE = Takes("a date such as '2010-06-30'", _Date)
_RENDER_MODE = Takes(" or ".join(map(repr, RENDER_MODES)), Literal[RENDER_MODES])
_PRICES = Takes("'real' or 'mirrored'", Literal["real", "mirrored"])
_CURRENCY = Takes("a currency's name", InstanceOf[str])
_DEPTH = number("of 0.001 or more, or math.inf", ge=1e-3)
_SHARE = number("from 0 to under 1", ge=0, lt=1)


@dataclass(frozen=True)
class Settings:
    """The keyword arguments of `parallel_env`. None leaves the choice to the data.

    Each is `Annotated[type, check, help]`. One that has help is an option on the command line.
    Those without a check need the agents or the data, and `Setup` checks them.
    """

    data: Annotated[
        StrPath | MarketData, _data, f"A file, or {', '.join(BUNDLED_SETS)}. By default, tech."
    ] = "tech"
    prices: Annotated[
        str, _PRICES, "real, or mirrored: each move gets a random direction, so none can know it."
    ] = "real"
    symbols: Annotated[Sequence[str] | None, _symbols, "Those to trade, as AAPL,IBM."] = None
    n_agents: Annotated[int | None, count(4096), ""] = None
    accounts: Mapping[str, str] | None = None
    unit: Annotated[str, _CURRENCY, "The accounts' currency."] = "USD"
    balance: Annotated[ByName, MONEY, "A number, or NAME=N,... by account."] = DEFAULT_BALANCE
    leverage: Annotated[ByName | None, LEVERAGE, "A number, or by account."] = None
    stop_out_level: Annotated[float, FINITE, "The least equity over margin."] = 0.2
    hedge: Annotated[bool, FLAG, "Whether a symbol may have several orders."] = False
    symbol_max_orders: Annotated[int | None, count(256), "Orders per symbol, when hedged."] = None
    bank_balance: Annotated[ByName, MONEY, "Money for top-ups. A number, or by account."] = 0.0
    allow_short: Annotated[bool, FLAG, "Whether agents may sell what they do not hold."] = True
    spread: Annotated[ByName | None, FINITE, "In price units. A number, or SYMBOL=N,..."] = None
    commission: Annotated[
        Sequence[Tier],
        _tiers,
        "A tier, as up_to=1000,flat=10, percent=0.1 or per_lot=3.5. Repeat for more.",
    ] = ()
    depth: Annotated[
        ByName | None, _DEPTH, "The flow that moves a price 1%, or inf. A number, or by symbol."
    ] = None
    impact_half_life: Annotated[float, number("that is 0 or more", ge=0), "In mini-steps."] = 24.0
    start: Annotated[str | date | None, _DATE, "The earliest date, as 2010-06-30."] = None
    end: Annotated[str | date | None, _DATE, "The latest date."] = None
    days: Annotated[
        int | Literal["auto"] | None, _days, "Trading days in a match, or all. By default, 20."
    ] = "auto"
    steps_per_day: Annotated[int, count(1440), "Mini-steps drawn from a daily bar."] = 24
    window_size: Annotated[int, count(10_000), "Bars that an agent sees."] = 10
    features: Any = None
    max_transactions: Annotated[
        int | None, count(4096), "The most rows in a batch. By default, as many as are sent."
    ] = None
    max_pending: Annotated[int, count(4096), "Pending orders of an account."] = 16
    slippage: Annotated[
        ByName | None, FINITE, "What a stop loses inside a real bar. A number, or by symbol."
    ] = None
    order_fields: Annotated[bool, FLAG, ""] = False
    bust_below: Annotated[
        float, _SHARE, "The share of its start at which an account is closed out."
    ] = 0.2
    max_cycles: Annotated[int | None, count(2**62), "The most steps in a match."] = None
    role: Annotated[Role | None, read_role, ""] = None
    roles: Annotated[Mapping[str, Role] | None, read_roles, ""] = None
    game: Annotated[
        Game | None,
        lambda _, game: find_game(game),
        f"One of {', '.join(GAMES)}. Settings that you give win over it.",
    ] = None
    render_mode: Annotated[str | None, _RENDER_MODE, ""] = None

    def __post_init__(self) -> None:
        for name, (kind, check, _) in DECLARED.items():
            value, choices = getattr(self, name), get_args(kind)
            if isinstance(value, Mapping) and Mapping[str, float] in choices:
                for key, part in value.items():
                    check(f"{name}[{key!r}]", part)
                vars(self)[name] = dict(value)  # which the caller may go on to edit
            elif value is not None or type(None) not in choices:
                vars(self)[name] = check(name, value)  # frozen for its users, and tidied here
        if self.prices == "mirrored" and self.features is not None:
            raise InputError(
                "features come from the real prices, so they cannot go with prices='mirrored'. "
                "Compute them in the agent, from turn.bars."
            )

    @property
    def batch_rows(self) -> int:
        """Those of a Dict action and of a built-in agent. Longer batches get room as they come."""
        return self.max_transactions or DEFAULT_ROWS

    @classmethod
    def from_keywords(cls, keywords: Mapping[str, Any]) -> "Settings":
        """A `preset` or a `game` among them stands for its settings, and the others win over it."""
        cls.check_keywords(given := dict(keywords))
        if (preset := given.pop("preset", None)) not in (None, *PRESETS):
            raise InputError(unknown("preset", preset, PRESETS))
        given = PRESETS.get(preset, {}) | given
        game = given.get("game")
        if game is not None:
            given, names = find_game(game).under(given), [field.name for field in fields(cls)]
            for keyword in given.keys() - names:
                raise InputError(unknown("setting of a game", keyword, names))
        return cls(**given)

    @classmethod
    def check_keywords(cls, keywords: Mapping[str, Any]) -> None:
        names = [*(field.name for field in fields(cls)), "preset"]
        for keyword in keywords:
            if keyword not in names:
                raise InputError(unknown("setting", keyword, names))

    def to_json_obj(self) -> dict[str, Any]:
        """The settings that shape a result, but for `data`, as keywords of plain values."""
        left_out = ("data", "features", "render_mode")
        chosen = {name: value for name, value in vars(self).items() if name not in left_out}
        # Stored settings are compared with these, and older ones have no `per_lot`.
        chosen["commission"] = [tier if tier.per_lot else tier[:-1] for tier in self.commission]
        return dict(json.loads(json.dumps(chosen, default=_plain)))


DECLARED = {f.name: get_args(f.type) for f in fields(Settings) if get_origin(f.type) is Annotated}
LIMITS = {
    name: check.constraints["le"]
    for name, (kind, check, _) in DECLARED.items()
    if kind in (int, int | None)
}


def _plain(value: Any) -> Any:
    if isinstance(value, Role):
        return value.to_json_obj()
    if isinstance(value, Mapping):
        return dict(value)
    return value.item() if isinstance(value, np.generic) else str(value)
