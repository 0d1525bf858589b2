"""`mtsim-marl tournament`: many matches, and a verdict."""

from pathlib import Path
from typing import Annotated, Any

import typer

from mtsim_marl.arena.tournament import Outcome, Tournament
from mtsim_marl.arena.tournament.failures import summary_of
from mtsim_marl.arena.tournament.running import DEFAULT_MATCHES
from mtsim_marl.cli import contest_options as contest
from mtsim_marl.cli.options import AGENT_FORMS, JsonOption, with_market_settings
from mtsim_marl.cli.terminal import print_json, print_table, say, signed_percent, stopped_by_ctrl_c
from mtsim_marl.errors import InputError
from mtsim_marl.progress import progress_bar


@with_market_settings
def tournament(
    agents: Annotated[
        list[str] | None,
        typer.Argument(help=f"A folder of entries, {AGENT_FORMS}", show_default=False),
    ] = None,
    *,
    out: Annotated[Path, typer.Option(help="The folder for results. Give it again to resume.")],
    matches: Annotated[
        int | None,
        typer.Option(help="Rounded up to whole rounds.", show_default=str(DEFAULT_MATCHES)),
    ] = None,
    seats: Annotated[
        int | None, typer.Option(help="Agents or teams in a match.", show_default="all, up to 4")
    ] = None,
    seed: Annotated[
        int | None,
        typer.Option(
            help="Picks the dates, and every random draw. Keep it from the entrants.",
            show_default="0, or a new secret one for entries",
        ),
    ] = None,
    house: contest.HouseOption = None,
    timeout: contest.TimeoutOption = None,
    budget: contest.BudgetOption = None,
    memory: contest.MemoryOption = None,
    trusted: contest.TrustedOption = False,
    resubmit: Annotated[
        list[str] | None,
        typer.Option(help="An agent that has changed. Only its matches are played again."),
    ] = None,
    public: Annotated[
        bool, typer.Option("--public", help="Also write a leaderboard that anyone may see.")
    ] = False,
    workers: Annotated[
        int | None, typer.Option(help="Processes.", show_default="one a core")
    ] = None,
    scheduler: Annotated[str | None, typer.Option(help="The address of a Dask scheduler.")] = None,
    again: Annotated[
        Path | None, typer.Option(help="Take agents, data and all terms from this folder.")
    ] = None,
    as_json: JsonOption = False,
    market: dict[str, Any],
) -> None:
    """Play many matches on a fair schedule, and say who is better and how surely."""
    terms = contest.given(matches=matches, seats=seats, seed=seed, timeout=timeout)
    terms |= contest.given(opponents=house, budget=budget, memory=memory) | market
    if again is None and not agents:
        raise InputError("Name the agents, as in: mtsim-marl tournament momentum hold --out DIR")
    if again is None:
        event = Tournament(agents or [], trusted=trusted, **terms)
    elif agents or terms:
        raise InputError("--again takes the agents, the settings and the terms from its folder.")
    else:
        event = Tournament.load(again, trusted=trusted)

    advice = "The same command goes on from here."
    with stopped_by_ctrl_c(advice), progress_bar("Matches") as progress:
        outcome = event.run(
            out, workers, scheduler, progress, resubmit=resubmit or (), public=public
        )
    if as_json:
        print_json(outcome.to_json_obj())
        return
    _print_outcome(outcome)
    if resubmit:
        say(f"Played again: the matches of {', '.join(resubmit)}. Old code: {out / 'replaced'}")
    say(f"Report: {out / 'report.html'}")
    say(f"A page for each entrant: {out / 'entrants'}")
    if public:
        say(f"Leaderboard: {out / 'leaderboard.html'}")


def _print_outcome(outcome: Outcome) -> None:
    say(
        f"{outcome.plan.data_name}: {outcome.matches:,} matches, {outcome.plan.seats} seats", "bold"
    )
    # With forfeits or roles, some columns give way to others, so that the table fits in 80.
    has_forfeits = outcome.standings["forfeits"].sum() > 0
    seconds = outcome.seconds
    rows = [
        (
            str(row["rank"]),
            row["name"],
            row["role"],
            "" if row["role"] else signed_percent(row["mean_return"]),
            signed_percent(row["score"]) if has_forfeits or row["role"] else "",
            ""
            if row["score_low"] is None
            else f"{row['score_low']:+.2%} to {row['score_high']:+.2%}",
            "" if has_forfeits or row["role"] or row["sharpe"] is None else f"{row['sharpe']:.2f}",
            "" if has_forfeits or row["role"] else f"{row['drawdown']:.1%}",
            str(row["busts"] or ""),
            str(row["forfeits"] or ""),
            "" if (used := seconds[row["name"]]) is None else f"{used:.1f} s",
        )
        for row in outcome.standings.to_dicts()
    ]
    headings = (
        "#",
        "Agent",
        "Role",
        "Return",
        "Score",
        "95% interval",
        "Sharpe",
        "Drawdown",
        "Busts",
        "Forfeits",
        "Time",
    )
    print_table(headings, rows, left={"Agent", "Role"})
    say(outcome.verdict, "bold")
    for caution in outcome.cautions:
        say(caution, "yellow")
    firsts = outcome.results.filter("forfeit").unique("name", keep="first", maintain_order=True)
    for row in firsts.to_dicts():
        say(f"{row['forfeit_agent']} forfeited match {row['match']}: {summary_of(row['error'])}")
