"""A finished tournament."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl

from mtsim_marl.arena.caveats import tell_of_unchecked
from mtsim_marl.arena.notebook import framed
from mtsim_marl.arena.tournament import statistics
from mtsim_marl.arena.tournament.plan import Plan
from mtsim_marl.arena.tournament.report import render_report
from mtsim_marl.arena.tournament.scoring import DETAILS, RESULTS
from mtsim_marl.arena.tournament.stored_features import unchecked_in
from mtsim_marl.arena.tournament.verdict import verdict


@dataclass(frozen=True, eq=False, repr=False)
class Outcome:
    """The tables are by entrant: an agent, or a team under its own name."""

    plan: Plan
    results: pl.DataFrame  # each entrant in each match
    standings: pl.DataFrame
    pairs: pl.DataFrame
    verdict: str
    details: pl.DataFrame  # more of each entrant in each match, such as the time that it used

    @classmethod
    def of(cls, plan: Plan, results: pl.DataFrame) -> "Outcome":
        results = statistics.with_later_columns(results)
        scores = statistics.Scores(results, plan.entrants)
        tables = statistics.standings(results, scores), statistics.pairs(scores)
        return cls(
            plan, results[RESULTS.names()], *tables, verdict(scores), results[DETAILS.names()]
        )

    @property
    def seconds(self) -> Mapping[str, float | None]:
        """What each entrant spent on the decisions of its slowest match. None if built in."""
        return dict(self.details.group_by("name").agg(pl.max("seconds")).iter_rows())

    @property
    def has_roles(self) -> bool:
        return bool((self.standings["role"] != "").any())

    @property
    def cautions(self) -> list[str]:
        """The ways in which an entrant could have cheated, or seen the future."""
        plan, unchecked = self.plan, unchecked_in(self.plan.features)
        cautions = [tell_of_unchecked(unchecked)] if unchecked else []
        if self.details["confined"].is_null().all():
            return cautions
        if plan.trusted:
            cautions.append("Entries were trusted. They were not confined, and shared a process.")
        elif not self.details["confined"].all():
            cautions.append(
                "Entries were not confined, since that needs Linux with Landlock and libseccomp. "
                "Accidents were stopped, but an entry that meant to could have read the prices."
            )
        if plan.settings.get("prices") != "mirrored":
            lead = (
                "The prices are public, so" if plan.is_data_bundled else "If the prices are public,"
            )
            cautions.append(
                f"{lead} an entry could carry them inside it. --prices mirrored makes that useless."
            )
        return cautions

    @property
    def matches(self) -> int:
        return self.results["match"].n_unique()

    @property
    def windows(self) -> int:
        """How many stretches of prices, none overlapping another, the matches were played on."""
        return self.results["window"].n_unique()

    @property
    def teams(self) -> Mapping[str, list[str]]:
        """Each entrant's agents."""
        members: dict[str, list[str]] = {}
        for agent, entrant in self.plan.settings["accounts"].items():
            if agent not in self.plan.house:
                members.setdefault(entrant, []).append(agent)
        return members

    def to_json_obj(self) -> dict[str, Any]:
        """`agents` has a row for each agent, in which teammates show their team's figures."""
        seconds = self.seconds
        agents = [
            {**row, "name": agent, "account": row["name"], "seconds": seconds[row["name"]]}
            for row in self.standings.to_dicts()
            for agent in self.teams[row["name"]]
        ]
        about = {"matches": self.matches, "windows": self.windows, "verdict": self.verdict}
        return {
            **about,
            "cautions": self.cautions,
            "agents": agents,
            "pairs": self.pairs.to_dicts(),
        }

    def _repr_html_(self) -> str:
        return framed(render_report(self))
