"""The market's settings as options of a command, and as a TOML file."""

import contextlib
import functools
import inspect
import io
import tomllib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from mtsim_marl.agents import NAMED
from mtsim_marl.agents.loading import load_features
from mtsim_marl.cli.terminal import agents_aside
from mtsim_marl.data import BUNDLED_SETS
from mtsim_marl.data.limits import read_at_most
from mtsim_marl.errors import InputError
from mtsim_marl.market.settings import DECLARED, PRESETS, ByName, Settings, Tier

LARGEST_SETTINGS = 2**20
DEEPEST_SETTINGS = 16
_PANEL = "Market settings"
AGENT_FORMS = (
    "file.py:Class, module:Class, file.policy, file.json, file.jsonl, "
    f"or one of {', '.join(NAMED)}. With a label and arguments: 'bold=momentum(size=0.8)'."
)
AgentsArgument = Annotated[list[str] | None, typer.Argument(help=AGENT_FORMS, show_default=False)]
SeedOption = Annotated[int, typer.Option(help="Picks the dates, and every random draw.")]
OverwriteOption = Annotated[
    bool, typer.Option("--overwrite", help="Replace the file even if it is of another kind.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print only JSON.")]


def _by_name(text: str) -> float | dict[str, float]:
    """`0.1`, or `AAPL=0.1,IBM=0.2`."""
    if "=" not in text:
        return float(text)
    pairs = (part.rpartition("=") for part in text.split(","))
    return {name.strip(): float(number) for name, _, number in pairs}


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


# A setting's type, with None: its option's type, and how that is read. Any other is plain text.
_READERS: dict[Any, tuple[Any, Callable[[Any], Any]]] = {
    **{kind | None: (kind, kind) for kind in (bool, int, float)},
    int | Literal["auto"] | None: (str, lambda days: days if days == "all" else int(days)),
    ByName | None: (str, _by_name),
    Sequence[str] | None: (str, _names),
    Sequence[Tier] | None: (list[str], lambda tiers: [*map(_by_name, tiers)]),
}
_SETTINGS = {
    name: (*_READERS.get(kind | None, (str, str)), words)
    for name, (kind, _, words) in DECLARED.items()
    if words
}
_OTHERS = {
    "preset": (str, f"A set of these settings: {', '.join(PRESETS)}. Those given win over it."),
    "features": (str, "A function of the data, as file.py:function, for turn.features."),
    "team": (list[str], "Agents that share an account, as red=hold,random. Repeat for more."),
    "settings": (Path, "A TOML file of these settings. Options win over it."),
}


def with_market_settings(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command an option for each setting. It gets those given as its keyword `market`."""
    described = {name: (kind, words) for name, (kind, _, words) in _SETTINGS.items()} | _OTHERS

    @functools.wraps(command)
    def gather(**given: Any) -> None:
        file, teams = given.pop("settings"), given.pop("team")
        market = read_settings(file) if file else {}
        for name, (_, read, words) in _SETTINGS.items():
            if (value := given.pop(name)) not in (None, []):
                try:
                    market[name] = read(value)
                except ValueError:
                    option = name.replace("_", "-")
                    raise InputError(f"Cannot read --{option} {value}. {words}") from None
        if preset := given.pop("preset"):
            market["preset"] = preset
        if isinstance(features := given.pop("features") or market.get("features"), str):
            with agents_aside(given.get("as_json", False)):
                market["features"] = load_features(features)
        if teams:
            market["accounts"] = _accounts(teams)
        if market.get("days") == "all":
            market["days"] = None
        command(**given, market=market)

    own = [p for p in inspect.signature(command).parameters.values() if p.name != "market"]
    added = [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=None,
            annotation=Annotated[
                kind | None, typer.Option(help=words, rich_help_panel=_PANEL, show_default=False)
            ],
        )
        for name, (kind, words) in described.items()
    ]
    vars(gather)["__signature__"] = inspect.Signature([*own, *added])
    gather.__annotations__ = {parameter.name: parameter.annotation for parameter in [*own, *added]}
    return gather


def read_settings(path: Path) -> dict[str, Any]:
    """A file of data or features that it names is looked for beside it."""
    settings = _read_toml(path)
    with contextlib.suppress(KeyError, TypeError):
        if settings["data"] not in BUNDLED_SETS and (path.parent / settings["data"]).is_file():
            settings["data"] = str(path.parent / settings["data"])
    if (path.parent / str(settings.get("features")).rpartition(":")[0]).is_file():
        settings["features"] = str(path.parent / settings["features"])
    Settings.check_keywords(settings)
    return settings


def _read_toml(path: Path) -> dict[str, Any]:
    content = read_at_most(path, LARGEST_SETTINGS)
    with contextlib.suppress(RecursionError):
        try:
            # As text, so that any system's line ends are read.
            settings = tomllib.loads(io.TextIOWrapper(io.BytesIO(content), "utf-8-sig").read())
        except ValueError as error:
            raise InputError(f"{path} is not TOML in UTF-8: {error}") from None
        if _depth(settings) <= DEEPEST_SETTINGS:
            return settings
    raise InputError(f"{path} nests tables or lists over the limit of {DEEPEST_SETTINGS} levels.")


def _depth(value: Any) -> int:
    inner = [*value.values()] if isinstance(value, dict) else value
    return 1 + max(map(_depth, inner), default=0) if isinstance(inner, list) else 0


def _accounts(teams: list[str]) -> dict[str, str]:
    accounts = {}
    for team in teams:
        name, equals, members = team.partition("=")
        if not equals:
            raise InputError(f"Cannot read --team {team}. Write it as red=momentum,predator.")
        for member in _names(members):
            if member in accounts:
                raise InputError(f"{member} is in two teams.")
            accounts[member] = name
    return accounts
