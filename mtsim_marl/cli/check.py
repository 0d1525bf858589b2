"""`mtsim-marl check`: an author's own try of an entry."""

import re
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from mtsim_marl.agents.loading import AgentSpec
from mtsim_marl.arena.tournament import Tournament
from mtsim_marl.arena.tournament.checking import Check
from mtsim_marl.arena.tournament.submissions import Submission
from mtsim_marl.cli import contest_options as contest
from mtsim_marl.cli.idle_rows import print_idle_rows
from mtsim_marl.cli.options import JsonOption, SeedOption, with_market_settings
from mtsim_marl.cli.terminal import print_json, say


@with_market_settings
def check(
    entry: Annotated[str, typer.Argument(help="Its file or folder, or file.py:Class.")],
    *,
    seed: SeedOption = 0,
    house: contest.HouseOption = None,
    timeout: contest.TimeoutOption = None,
    budget: contest.BudgetOption = None,
    memory: contest.MemoryOption = None,
    trusted: contest.TrustedOption = False,
    as_json: JsonOption = False,
    market: dict[str, Any],
) -> None:
    """Try an entry in one match, as a tournament would run it. Give the contest's settings too."""
    terms = contest.given(seed=seed, timeout=timeout, opponents=house, budget=budget, memory=memory)
    event = Tournament(_as_entered(entry), 1, trusted=trusted, **terms, **market)
    (tried,) = event.check(workers=1)
    repeats = None if tried.error else event.check(workers=1)[0].total_return == tried.total_return
    if as_json:
        print_json(asdict(tried) | {"repeats": repeats})
    else:
        _print_check(tried, repeats, event.plan.budget)
    if tried.error:
        raise typer.Exit(1)


def _as_entered(entry: str) -> dict[str, Any]:
    """A Python file is a lone file, as in a contest, and not one of the organiser's own."""
    if Path(entry).is_dir():
        return {Path(entry).resolve().name: entry}
    spec = AgentSpec.parse(entry)
    return {spec.name: Submission.lone(spec) or entry}


def _print_check(tried: Check, repeats: bool | None, budget: float | None) -> None:
    if tried.printed:
        say(f"It printed:\n{tried.printed.rstrip()}\n")
    files = [re.sub(r"^argument-\w+/", "", name) for name in tried.files]
    say(f"Its files: {', '.join(files) or 'none'}.")
    if tried.error:
        when = f"at step {tried.step:,}" if tried.step else "before play"
        say(tried.error.rstrip())
        say(f"{tried.name} fails {when}. In a tournament it would forfeit.", "bold red")
        return
    print_idle_rows({tried.name: tried.rows})
    if tried.seconds is not None:
        of_budget = f", of a budget of {budget:g} s" if budget else ""
        say(f"Its decisions took {tried.seconds:.2f} s{of_budget}.")
        if not tried.is_confined:
            say("It was not confined here. A contest on Linux may refuse it more.", "yellow")
    if not repeats:
        say(
            "A second try came out otherwise. Draw random numbers from the seed of reset.", "yellow"
        )
    say(f"{tried.name} passes. It returned {tried.total_return:+.2%} in this match.", "bold green")
