"""A tournament's folder: its plan, its progress and its tables."""

import ast
import contextlib
import json
import shutil
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

import polars as pl

from mtsim_marl.arena.rules_version import other_rules, stored_rules
from mtsim_marl.arena.tournament.manifest import (
    FORMAT_VERSION,
    TERMS,
    changed_agents,
    describe,
    first_difference,
    with_later_terms,
)
from mtsim_marl.arena.tournament.packing import LARGEST_FILE, PackedAgent
from mtsim_marl.arena.tournament.plan import Plan
from mtsim_marl.arena.tournament.scoring import WHOLE_ROWS, Row
from mtsim_marl.arena.tournament.stored_features import LARGEST_FEATURES
from mtsim_marl.arena.tournament.stored_rewards import LARGEST_REWARDS
from mtsim_marl.data.checksums import read_description, with_checksum
from mtsim_marl.data.limits import LARGEST_STORED_SET, check_size, read_at_most
from mtsim_marl.engine.codes import RULES_VERSION
from mtsim_marl.errors import InputError, unknown
from mtsim_marl.files import StrPath, check_version, refusing_damage
from mtsim_marl.market.checks import check_seed
from mtsim_marl.writing import is_draft, replacing

LARGEST_MANIFEST = 2**30
LARGEST_PROGRESS, LONGEST_LINE = 2**36, 2**28
_WITHOUT_DETAILS = 2  # the format version
_METADATA_KEY = "mtsim_marl.tournament"


class Folder:
    TABLES = ("standings", "pairs", "details", "results")

    def __init__(self, path: StrPath) -> None:
        self.path = Path(path).resolve()
        self._manifest, self._progress = self.path / "tournament.json", self.path / "progress.jsonl"
        self._data, self._agents = self.path / "data.parquet", self.path / "agents"
        self._features, self._rewards = self.path / "features.parquet", self.path / "rewards.pickle"

    @property
    def is_claimed(self) -> bool:
        return self._manifest.exists()

    def changed_agents(self, plan: Plan, resubmitted: Collection[str]) -> list[str]:
        """The names of those that the folder does not hold as they are: all, if it is empty.

        It raises for any other tournament than this one, but for the agents that are `resubmitted`.
        """
        names = [agent.name for agent in plan.agents]
        for name in resubmitted:
            if name not in names:
                raise InputError(unknown("agent to resubmit", name, names))
        if not self.is_claimed:
            if self.path.is_file() or not all(map(is_draft, self.path.glob("*"))):
                raise InputError(
                    f"{self.path} is not empty, and holds no tournament. Choose another."
                )
            return names
        self.check_rules()
        with self.reading():
            old, new = self._read_manifest(), describe(plan)
            difference = first_difference(old, new)
            changed = [] if difference else changed_agents(old, new)
        advice = "Choose another folder."
        if unasked := [name for name in changed if name not in resubmitted]:
            difference = f"the code, arguments or files of {unasked[0]} have changed"
            difference += f", as have those of {', '.join(unasked[1:])}" * (len(unasked) > 1)
            advice = "To play only the matches of one that has changed, add --resubmit NAME."
        if difference:
            raise InputError(
                f"{self.path} holds a different tournament: {difference}. It was left as it is. "
                + advice
            )
        return changed

    def claim(self, plan: Plan, changed: Collection[str]) -> None:
        """Write what the folder lacks, once `changed_agents` has allowed it."""
        if changed and self.is_claimed:
            self._replace_agents(plan, changed)
        if changed:
            self.path.mkdir(parents=True, exist_ok=True)
            with replacing(self._manifest) as draft:
                draft.write_text(json.dumps(describe(plan), indent=1), encoding="utf-8")
        if not self._data.exists():  # written last, so it marks the inputs as whole
            plan.write_agents(self._agents)
            inputs = {self._features: plan.features, self._rewards: plan.rewards}
            for path, content in (inputs | {self._data: plan.data}).items():
                if content:
                    with replacing(path) as draft:
                        draft.write_bytes(content)

    def _replace_agents(self, plan: Plan, changed: Collection[str]) -> None:
        """Their matches are dropped first, so that a kill leaves none under the wrong code."""
        results, accounts = self.read_results(), plan.settings["accounts"]
        earlier = self.path / "replaced" / str(len(list(self.path.glob("replaced/*"))) + 1)
        earlier.mkdir(parents=True, exist_ok=True)
        shutil.copy(self._manifest, earlier)
        results.write_parquet(earlier / "results.parquet")
        is_stale = pl.col("name").is_in([accounts[name] for name in changed]).any().over("match")
        kept = results.clear() if {*changed} & {*plan.house} else results.filter(~is_stale)
        with replacing(self._progress) as draft:
            lines = (json.dumps(rows.to_dicts()) for rows in kept.iter_slices(1000))
            draft.write_text("\n".join(lines), encoding="utf-8")
        for name in reversed(self.TABLES):
            (self.path / f"{name}.parquet").unlink(missing_ok=True)
        for number, agent in enumerate(plan.agents):
            if agent.name in changed:
                with contextlib.suppress(FileNotFoundError):
                    (self._agents / str(number)).rename(earlier / f"agent-{number}")
                agent.write_files(self._agents / str(number))

    def read_seed(self) -> int:
        with self.reading():
            return check_seed(self._read_manifest()["seed"])

    def names_with_no_forfeit(self) -> list[str]:
        """Of the entrants that have played. None, if the results cannot be read."""
        with contextlib.suppress(InputError):
            sound = self.read_results().filter(~pl.col("forfeit").any().over("name"))
            return sound["name"].unique().to_list()
        return []

    def check_rules(self) -> None:
        """Refuse to play any match of a tournament that was begun under other rules."""
        with self.reading():
            rules = stored_rules(self._read_manifest())
        if rules != RULES_VERSION:
            raise InputError(
                f"{other_rules(f'The tournament in {self.path}', rules)} It was left as it is. "
                "To play it anew, give it to --again, with another folder for --out."
            )

    def edited_files(self) -> list[str]:
        """Those of its copies of the agents and the data that are not as they were written."""
        with self.reading():
            written, now = self._read_manifest(), describe(self.read_plan())
            edited = [
                f"{self._agents.name}/{number}/{name}"
                for number, agent in enumerate(written["agents"])
                for name, digest in agent["files"].items()
                if digest != now["agents"][number]["files"][name]
            ]
            copies = {"data_digest": self._data, "features_digest": self._features}
            return edited + [copies[key].name for key in copies if written.get(key, "") != now[key]]

    def read_plan(self) -> Plan:
        """The plan, with the folder's own copies of the data and the agents."""
        if not self._manifest.is_file():
            raise InputError(f"{self.path} holds no tournament: it has no {self._manifest.name}.")
        with self.reading():
            manifest, agents = self._read_manifest(), []
            for number, agent in enumerate(manifest["agents"]):
                home = self._agents / str(number)
                files = {name: read_at_most(home / name, LARGEST_FILE) for name in agent["files"]}
                arguments = ast.literal_eval(agent["arguments"])
                read = {"name": str(agent["name"]), "files": files, "arguments": arguments}
                agents.append(PackedAgent(**agent | read))
            names = (*TERMS, "settings", "data_name", "is_data_bundled")
            terms = {name: manifest[name] for name in names}
            if manifest.get("features_digest"):
                terms["features"] = read_at_most(self._features, LARGEST_FEATURES)
            if digest := manifest.get("rewards_digest"):
                rewards = read_at_most(self._rewards, LARGEST_REWARDS)
                terms |= {"rewards": rewards, "rewards_digest": digest}
            data, hidden = read_at_most(self._data, LARGEST_STORED_SET), [str(self.path)]
            return Plan(agents, data=data, hidden=hidden, **terms).at(self._agents)

    def read_results(self) -> pl.DataFrame:
        """Of the matches finished so far, in their order."""
        frames = []
        with self.reading():
            if (self.path / "results.parquet").exists():
                version = self._read_manifest()["format_version"]  # another is not taken for damage
                frames.append(self._read_table("results"))
                if version > _WITHOUT_DETAILS:
                    details = self._read_table("details")
                    frames[0] = frames[0].join(details, ["match", "name"], maintain_order="left")
            if not self._progress.exists():
                return frames[0] if frames else WHOLE_ROWS.to_frame()
            batches = _batched_rows(_lines_of(self._progress))
            frames += [pl.DataFrame(rows, WHOLE_ROWS) for rows in batches]
            # Two runs on one folder play some matches twice.
            return (
                pl.concat(frames, how="diagonal")
                .unique(["match", "name"], keep="first", maintain_order=True)
                .sort("match", maintain_order=True)
            )

    @contextmanager
    def noting_progress(self) -> Iterator[Callable[[list[Row]], object]]:
        with self._progress.open("ab", buffering=0) as file:

            def note(rows: list[Row]) -> None:
                # Each line starts by ending the one before, which may have been cut short.
                line = f"\n{json.dumps(rows)}".encode()
                try:
                    while line:  # a disk that is filling up takes only a part
                        line = line[file.write(line) :]
                except OSError as error:
                    raise OSError(error.errno, error.strerror, str(self._progress)) from error

            yield note

    def write_tables(self, tables: dict[str, pl.DataFrame]) -> None:
        """`results` comes last, and takes the place of the progress file."""
        description = {"format_version": FORMAT_VERSION}
        for name in sorted(tables, key=lambda name: name == "results"):
            with replacing(self.path / f"{name}.parquet") as draft:
                draft.write_bytes(with_checksum(tables[name], _METADATA_KEY, description))
        self._progress.unlink(missing_ok=True)

    def _read_table(self, name: str) -> pl.DataFrame:
        content = (self.path / f"{name}.parquet").read_bytes()
        read_description(content, _METADATA_KEY)
        return pl.read_parquet(content)

    def _read_manifest(self) -> dict[str, Any]:
        manifest = dict(json.loads(read_at_most(self._manifest, LARGEST_MANIFEST)))
        check_version(self.path, manifest["format_version"], FORMAT_VERSION)
        if manifest["format_version"] < _WITHOUT_DETAILS:
            raise InputError(f"{self.path} has format version 1, which no release has written.")
        return (
            with_later_terms(manifest) if manifest["format_version"] < FORMAT_VERSION else manifest
        )

    def reading(self) -> AbstractContextManager[None]:
        """Around any use of what the folder's files say."""
        return refusing_damage(f"The tournament in {self.path} is damaged", with_cause=True)


def _lines_of(path: Path) -> Iterator[bytes]:
    check_size(path, LARGEST_PROGRESS)
    with path.open("rb") as file:
        while line := file.readline(LONGEST_LINE + 1):
            if len(line) > LONGEST_LINE:
                raise InputError(f"A line of {path} is over the limit of {LONGEST_LINE:,} bytes.")
            yield line


def _batched_rows(lines: Iterator[bytes]) -> Iterator[list[Row]]:
    """In batches, so that the whole file is never in memory as Python objects."""
    rows: list[Row] = []
    for line in lines:
        try:
            rows += json.loads(line)
        except ValueError:  # cut short by a kill or a full disk, so that match is played again
            continue
        if len(rows) > 2000:
            yield rows
            rows = []
    yield rows
