"""The options that `tournament` and `check` share."""

from typing import Annotated, Any

import typer

from mtsim_marl.arena.tournament.plan import DEFAULT_MEMORY
from mtsim_marl.arena.tournament.running import DEFAULT_TIMEOUT

HouseOption = Annotated[
    list[str] | None, typer.Option(help="An unranked agent for every match. Repeat for more.")
]
TimeoutOption = Annotated[
    float | None, typer.Option(help="Seconds for a decision.", show_default=f"{DEFAULT_TIMEOUT:g}")
]
BudgetOption = Annotated[
    float | None,
    typer.Option(help="Seconds for all decisions of a match.", show_default="60, or more if long"),
]
MemoryOption = Annotated[
    int | None, typer.Option(help="Megabytes for an entry.", show_default=str(DEFAULT_MEMORY))
]
TrustedOption = Annotated[
    bool, typer.Option("--trusted", help="Run all agents in one process, and confine none.")
]


def given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}
