"""Naming scripted agents, and giving them their seats."""

import copy
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

from mtsim_marl.agents.agent import Agent, OneByOne, array_form
from mtsim_marl.agents.loading import AgentSpec, distinct, with_names
from mtsim_marl.agents.policies.policy import Policy
from mtsim_marl.data.forking import fork_safe
from mtsim_marl.data.warning import warn_user
from mtsim_marl.errors import InputError
from mtsim_marl.market.games import Game, find_game
from mtsim_marl.market.seating import seat_agents
from mtsim_marl.market.settings import DEFAULT_AGENTS, Settings
from mtsim_marl.market.setup import Setup
from mtsim_marl.market.turns import ArrayAgent

AnyAgent = Agent | ArrayAgent
Agents = Mapping[str, AnyAgent | str] | Sequence[AnyAgent | str]
make_setup = fork_safe(Setup)


def name_agents(agents: Agents) -> dict[str, AnyAgent]:
    """From agents, or text as on the command line."""
    named: dict[str, AnyAgent] = {}
    for name, agent in with_names(agents).items():
        if isinstance(agent, str):
            agent = AgentSpec.parse(agent).make()
        elif isinstance(agent, type) or not hasattr(agent, "act"):
            raise InputError(f"{agent!r} is not an agent. Pass an object that has an act method.")
        named[name] = agent
    return named


def game_in(settings: Mapping[str, Any]) -> Game | None:
    return None if settings.get("game") is None else find_game(settings["game"])


def with_house(
    agents: Collection[str], opponents: Mapping[str, Any], settings: Mapping[str, Any]
) -> dict[str, Any]:
    """The opponents, and then the house agents of any game, as the game gives them."""
    house = game.house if (game := game_in(settings)) else {}
    for name in house.keys() & {*agents, *opponents}:
        raise InputError(f"{name} is the name of one of the game's house agents. Choose another.")
    return {**opponents, **house}


def beside_opponents(
    agents: Mapping[str, Any], opponents: Mapping[str, Any], settings: Mapping[str, Any]
) -> dict[str, Any]:
    """The opponents and the game's house, under names that no agent and no team has."""
    opponents = with_house(agents, opponents, settings)
    teams = settings.get("accounts")
    teams = teams if isinstance(teams, Mapping) else {}
    for name in teams.keys() & opponents.keys() - agents.keys():
        raise InputError(f"{name} is an opponent, and cannot be in a team.")
    taken = list(dict.fromkeys([*agents, *map(str, teams.values())]))  # which are checked later
    return dict(zip(distinct([*taken, *opponents])[len(taken) :], opponents.values(), strict=True))


def as_array_agents(agents: Mapping[int, AnyAgent], copies: int = 0) -> dict[int, ArrayAgent]:
    """By seat, as the runtime drives them. Those that take one turn at a time may be copied."""
    forms = {seat: array_form(agent) for seat, agent in agents.items()}
    plain = {seat: agents[seat] for seat, form in forms.items() if form is None}
    # Copied together, so that what they share stays shared within a market.
    by_market = [copy.deepcopy(plain) for _ in range(copies if plain else 0)] or [plain]
    return {
        seat: OneByOne([own[seat] for own in by_market]) if form is None else form
        for seat, form in forms.items()
    }


def warn_of_other_settings(
    setup: Setup, agents: Mapping[str, Any], seat: int | None = None
) -> None:
    """For each saved policy that was trained in another game. With no seat, its name finds one."""
    for name, agent in agents.items():
        if (
            isinstance(agent, str)
            and (spec := AgentSpec.parse(agent)).source == "mtsim_marl:Policy"
        ):
            agent = spec.make()
        if not isinstance(agent, Policy):
            continue
        if found := agent.differences(setup, setup.roster.seat_of(name) if seat is None else seat):
            words = f"{name} plays under other settings than it was trained with"
            warn_user(f"{words}: {'; '.join(found)}.")


def seat_opponents(
    keywords: Mapping[str, Any], opponents: Agents
) -> tuple[Setup, dict[int, AnyAgent]]:
    """The market with these settings and a further seat for each opponent, and those by seat."""
    settings, named = Settings.from_keywords(keywords), name_agents(opponents) if opponents else {}
    settings = replace(settings, max_transactions=settings.batch_rows)  # spaces cannot grow
    players = max(settings.game.players - len(named), 1) if settings.game else DEFAULT_AGENTS
    seating = seat_agents(settings, players)
    if settings.game:
        settings = replace(settings, n_agents=len(seating), accounts=seating)
    if not (named := with_house(seating, named, keywords)):
        return make_setup(settings), {}
    named = name_agents(named)
    taken = list(dict.fromkeys([*seating, *seating.values()]))
    accounts = seating | {name: name for name in distinct([*taken, *named])[len(taken) :]}
    setup = make_setup(replace(settings, n_agents=len(accounts), accounts=accounts))
    seated = zip(setup.roster.agents[len(seating) :], named.values(), strict=True)
    warn_of_other_settings(setup, dict(seated))
    return setup, dict(enumerate(named.values(), len(seating)))
