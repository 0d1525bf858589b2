"""`mtsim-marl games`, `payoffs`, `exploit` and `league`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from mtsim_marl.agents.lineup import game_in
from mtsim_marl.agents.policies import policy
from mtsim_marl.arena import studies
from mtsim_marl.arena.studies.leagues import DEFAULT_ROUNDS
from mtsim_marl.arena.studies.pages import by_line_up
from mtsim_marl.arena.studies.playing import DEFAULT_EPISODES
from mtsim_marl.arena.studies.training import DEFAULT_STEPS
from mtsim_marl.cli.options import (
    AGENT_FORMS,
    JsonOption,
    OverwriteOption,
    SeedOption,
    with_market_settings,
)
from mtsim_marl.cli.terminal import agents_aside, print_json, print_table, say, stopped_by_ctrl_c
from mtsim_marl.errors import InputError
from mtsim_marl.market.games import GAMES
from mtsim_marl.progress import progress_bar
from mtsim_marl.writing import check_destination

_MOST_COLUMNS, _MOST_ROWS = 7, 40  # of a table that is printed

PlayersOption = Annotated[
    int | None, typer.Option(help="Seats in a match.", show_default="the game's, or 2")
]
EpisodesOption = Annotated[int, typer.Option(help="Those that each line-up plays.")]
StepsOption = Annotated[int, typer.Option(help="Of training, for each policy.")]
WorkersOption = Annotated[
    int | None, typer.Option(help="Processes for a large table.", show_default="one a core")
]
SchedulerOption = Annotated[str | None, typer.Option(help="The address of a Dask scheduler.")]
ActionOption = Annotated[
    str | None, typer.Option(help="box, discrete, schedule or quotes.", show_default="the game's")
]
SeesOption = Annotated[
    str | None, typer.Option(help="Parts of the observation, as clock,flow.", show_default="all")
]


def games(as_json: JsonOption = False) -> None:
    """List the games."""
    if as_json:
        shown = ("name", "version", "summary", "players", "baselines")
        print_json([{name: getattr(game, name) for name in shown} for game in GAMES.values()])
        return
    for game in GAMES.values():
        say(f"{game.name}, version {game.version}, for {game.players} players", "bold")
        say(f"  {game.summary}\n  Baselines: {'; '.join(game.baselines)}")
    say("To watch one: mtsim-marl run --game NAME --render")


@with_market_settings
def payoffs(
    agents: Annotated[
        list[str] | None, typer.Argument(help=AGENT_FORMS, show_default="the game's baselines")
    ] = None,
    *,
    players: PlayersOption = None,
    episodes: EpisodesOption = DEFAULT_EPISODES,
    seed: SeedOption = 0,
    workers: WorkersOption = None,
    scheduler: SchedulerOption = None,
    as_json: JsonOption = False,
    market: dict[str, Any],
) -> None:
    """Play all line-ups of some agents, and find an equilibrium and each one's regret."""
    if not agents and (game := game_in(market)):
        agents = list(game.baselines)
    if not agents:
        raise InputError("Name the agents or a game, as in: mtsim-marl payoffs --game liquidation")
    terms: dict[str, Any] = {
        "players": players,
        "episodes": episodes,
        "seed": seed,
        "workers": workers,
    }
    with agents_aside(as_json), progress_bar("Line-ups") as progress:
        found = studies.payoffs(agents, scheduler=scheduler, progress=progress, **terms, **market)
    print_json(found.to_json_obj()) if as_json else _print_payoffs(found)


@with_market_settings
def exploit(
    agent: Annotated[
        str, typer.Argument(help="A saved policy, which holds its game, or any agent.")
    ],
    *,
    out: Annotated[Path | None, typer.Option(help="Save the best response here.")] = None,
    overwrite: OverwriteOption = False,
    players: PlayersOption = None,
    steps: StepsOption = DEFAULT_STEPS,
    episodes: EpisodesOption = DEFAULT_EPISODES,
    seed: SeedOption = 0,
    action: ActionOption = None,
    sees: SeesOption = None,
    as_json: JsonOption = False,
    market: dict[str, Any],
) -> None:
    """Train a best response to an agent, and say what it gains on later dates."""
    if out:
        check_destination(out, policy.KIND, overwrite)
    terms: dict[str, Any] = {"players": players, "steps": steps, "episodes": episodes, "seed": seed}
    with agents_aside(as_json), progress_bar("Training") as progress:
        found = studies.exploit(
            agent, progress=progress, **terms, **_learner(action, sees), **market
        )
    if out:
        found.response.save(out, overwrite=overwrite)
    if as_json:
        print_json({name: value for name, value in vars(found).items() if name != "response"})
        return
    say(f"{found.title}, {' to '.join(found.dates)}", "bold")
    say(f"Among copies of itself, it gets {_percent(found.payoff)} of its starting net worth.")
    interval = _interval(found.gain_low, found.gain_high)
    say(f"The best response gains {_percent(found.gain)}{interval and f' ({interval})'}.", "bold")
    if (found.gain if found.gain_low is None else found.gain_low) > 0:
        say("It is at least that exploitable.")
    else:
        say("Training found nothing surely better. More --steps might.")


@with_market_settings
def league(
    agents: Annotated[
        list[str] | None,
        typer.Argument(help="Those to begin with.", show_default="the game's first baseline"),
    ] = None,
    *,
    out: Annotated[Path, typer.Option(help="The folder for results. Give it again to resume.")],
    rounds: Annotated[int, typer.Option(help="Policies to train in all.")] = DEFAULT_ROUNDS,
    players: PlayersOption = None,
    steps: StepsOption = DEFAULT_STEPS,
    episodes: EpisodesOption = DEFAULT_EPISODES,
    seed: SeedOption = 0,
    action: ActionOption = None,
    sees: SeesOption = None,
    workers: WorkersOption = None,
    scheduler: SchedulerOption = None,
    as_json: JsonOption = False,
    market: dict[str, Any],
) -> None:
    """Train a best response to the present equilibrium, add it, and repeat."""
    if not agents and "game" not in market:
        raise InputError("Name a game, as in: mtsim-marl league --game predation --out DIR")
    terms: dict[str, Any] = {"players": players, "steps": steps, "episodes": episodes, "seed": seed}
    terms |= {"rounds": rounds, "workers": workers, "scheduler": scheduler}
    advice = "The same command goes on from the last whole round."
    with stopped_by_ctrl_c(advice), agents_aside(as_json), progress_bar("League") as show:
        found = studies.league(
            market.pop("game", None),
            out,
            agents=agents or (),
            progress=lambda stage, done, total: show(done, total, stage),
            **terms,
            **_learner(action, sees),
            **market,
        )
    if as_json:
        print_json(found.to_json_obj())
        return
    _print_payoffs(found.payoffs)
    say("What each round's policy gained over the equilibrium before it:")
    rows = [
        (str(row["round"]), _percent(row["gain"]), _interval(row["gain_low"], row["gain_high"]))
        for row in found.rounds.to_dicts()
    ]
    print_table(("Round", "Gain", "95% interval"), rows, left=set())
    say(f"Report: {out / 'report.html'}")


def _learner(action: str | None, sees: str | None) -> dict[str, Any]:
    return {"action": action, "sees": sees and [part.strip() for part in sees.split(",")]}


def _print_payoffs(found: studies.Payoffs) -> None:
    say(f"{found.title}, {' to '.join(found.dates)}, {found.episodes:,} episodes", "bold")
    agents, line_ups = found.agents.to_dicts(), by_line_up(found)
    if len(agents) <= _MOST_COLUMNS and len(line_ups) <= _MOST_ROWS:
        say("What each column's agent gets against each row's rivals, of its starting net worth.")
        say("The next table gives the agents' numbers.")
        cells = [(rivals, *map(_percent, figures)) for rivals, figures in line_ups]
        print_table(("Rivals", *(f"Agent {n + 1}" for n in range(len(agents)))), cells, {"Rivals"})
    else:
        say("The table is too large to print. --json has it.")
    rows = [
        (
            str(number),
            row["agent"],
            f"{row['share']:.1%}",
            _percent(row["regret"]),
            _interval(row["regret_low"], row["regret_high"]),
            "" if row["collusion"] is None else f"{row['collusion']:z.2f}",
        )
        for number, row in enumerate(agents, 1)
    ]
    print_table(("#", "Agent", "Share", "Regret", "95% interval", "Collusion"), rows, {"Agent"})
    words = (
        f"In the equilibrium, players draw agents by those shares, and get {_percent(found.value)}."
    )
    if found.has_known_outcomes and found.collusion is not None:
        words += f" Its collusion index is {found.collusion:z.2f}."
    say(words, "bold")


def _percent(share: float) -> str:
    return f"{share:+z.3%}"


def _interval(low: float | None, high: float | None) -> str:
    return "" if low is None or high is None else f"{_percent(low)} to {_percent(high)}"
