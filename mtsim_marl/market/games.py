"""Named games: settings, roles and house agents that go together."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from mtsim_marl.errors import InputError, unknown
from mtsim_marl.market.checks import check_count
from mtsim_marl.market.roles import Role, with_functions

HOUSE = Role("house", reward="costs", balance=1e9, leverage=5, allow_short=True)


@dataclass(frozen=True)
class Game:
    """Defaults for a market's `settings`, and for the keywords of `for_learners` in `learner`.

    The `house` agents play in every episode, by name. `baselines` are agents to compare with.
    `competitive` and `cartel` are agents whose self-play gives 0 and 1 of the collusion index.
    Raise the `version` whenever results change.
    """

    name: str
    version: int = 1
    summary: str = ""
    players: int = 2
    settings: Mapping[str, Any] = field(default_factory=dict)
    house: Mapping[str, Any] = field(default_factory=dict)
    learner: Mapping[str, Any] = field(default_factory=dict)
    baselines: Sequence[Any] = ("hold",)
    competitive: Any = None
    cartel: Any = None

    def __post_init__(self) -> None:
        check_count("A game's version", self.version, 10**6)
        check_count("players", self.players, 4096)
        for name in ("settings", "house", "learner"):
            if not isinstance(given := getattr(self, name), Mapping):
                raise InputError(f"A game's {name} must be a mapping by name, not {given!r}.")

    def __str__(self) -> str:
        return f"{self.name}-v{self.version}"

    @classmethod
    def stored(cls, label: Any) -> "Game | None":
        """Only a name and a version, for settings that were stored with its defaults in them."""
        name, _, version = str(label).rpartition("-v")
        return cls(name, int(version)) if version.isdecimal() else None

    def under(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """These keywords of a market, with the game's for those that are left out."""
        own = dict(self.settings)
        if given.get("data", data := own.get("data", "tech")) != data:
            own.pop("symbols", None)
        own["roles"] = dict.fromkeys(self.house, HOUSE) | dict(own.get("roles") or {}) or None
        if own["roles"] and isinstance(roles := given.get("roles") or {}, Mapping):
            given = {**given, "roles": own["roles"] | dict(roles)}
        return own | dict(given)


_ONE_DAY = {"data": "tech", "symbols": ("MSFT",), "days": 1, "balance": 1e6, "leverage": 5}
_ALL = (
    Game(
        "liquidation",
        summary="Each seat must sell a holding in ten mini-steps.",
        settings=_ONE_DAY
        | {"steps_per_day": 10, "spread": 0, "depth": 5e5, "impact_half_life": 2}
        | {"role": Role("seller", positions=1e6, mandate=0, in_money=True, reward="costs")},
        learner={"action": "schedule"},
        baselines=("equal-slices", "equilibrium", "best-alone"),
        competitive="equilibrium",
        cartel="cartel",
    ),
    Game(
        "predation",
        summary="Seats trade beside a house seller whose size and timing are drawn.",
        settings=_ONE_DAY
        | {"depth": 1e6, "impact_half_life": 12, "role": Role("predator", reward="costs")},
        house={"house seller": "forced-seller"},
        learner={"exposure": 0.4},
        baselines=("hold", "predator(patience=1, size=0.1)"),
    ),
    Game(
        "market-making",
        summary="Seats quote to house agents that send random market orders.",
        players=3,
        settings=_ONE_DAY
        | {"depth": 1e8, "role": Role("maker", reward="costs", inventory_penalty=5e-6)},
        house={"house taker 1": "taker", "house taker 2": "taker"},
        learner={"action": "quotes", "exposure": 0.4},
        baselines=("quoter", "quoter(distance=0.5)", "hold"),
        competitive="hold",
        cartel="quoter",
    ),
)
GAMES = {game.name: game for game in _ALL}


def find_game(game: Any) -> Game:
    """From a `Game`, a name, or a name with its version, as in "liquidation-v1"."""
    if isinstance(game, Game):
        return game
    if isinstance(game, str) and game in GAMES:
        return GAMES[game]
    asked = Game.stored(game)
    if asked is None or asked.name not in GAMES:
        raise InputError(unknown("game", game, GAMES))
    if (known := GAMES[asked.name]).version != asked.version:
        raise InputError(f"This release has {known}, whose results differ from those of {asked}.")
    return known


def from_stored(
    settings: Mapping[str, Any], reward_of: Callable[[str | None], Any]
) -> dict[str, Any]:
    """The keywords for stored settings, which hold all of their game's. See `with_functions`."""
    return with_functions(settings, reward_of) | {"game": Game.stored(settings.get("game"))}
