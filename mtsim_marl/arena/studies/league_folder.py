"""A league's folder: what it is a league of, and the policies that it has trained so far."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from mtsim_marl.arena.recipes import Recipe
from mtsim_marl.arena.studies.terms import Study
from mtsim_marl.arena.tournament.fingerprint import fingerprint
from mtsim_marl.arena.tournament.packing import PICKLE
from mtsim_marl.arena.tournament.plan import digest_data
from mtsim_marl.arena.tournament.stored_features import digest_features, pack_features
from mtsim_marl.data.limits import read_at_most
from mtsim_marl.engine.codes import RULES_VERSION
from mtsim_marl.errors import InputError
from mtsim_marl.files import StrPath, check_version, refusing_damage
from mtsim_marl.integrations.keywords import OF_WRAPPER
from mtsim_marl.writing import is_draft, replacing

FORMAT_VERSION = 1
LARGEST_MANIFEST = 2**26


class LeagueFolder:
    def __init__(self, path: StrPath) -> None:
        self.path = Path(path)
        self._manifest = self.path / "league.json"

    def claim(self, study: Study, agents: Sequence[Recipe], terms: Mapping[str, Any]) -> None:
        """Begin this league here, or make sure that it is the one that was begun."""
        wanted = json.loads(json.dumps(_describe(study, agents) | dict(terms), default=str))
        if not self._manifest.exists():
            if self.path.is_file() or not all(map(is_draft, self.path.glob("*"))):
                raise InputError(f"{self.path} is not empty, and holds no league. Choose another.")
            self.path.mkdir(parents=True, exist_ok=True)
            self.write(self._manifest.name, json.dumps(wanted, indent=1))
        with refusing_damage(f"The league in {self.path} is damaged", with_cause=True):
            stored = dict(json.loads(read_at_most(self._manifest, LARGEST_MANIFEST)))
            check_version(self.path, stored["format_version"], FORMAT_VERSION)
        for name in (name for name, value in wanted.items() if stored.get(name) != value):
            is_digest = name.endswith("digest")
            how = "are not the same" if is_digest else f"is {stored.get(name)}, not {wanted[name]}"
            raise InputError(
                f"{self.path} holds a different league: its {name.removesuffix('_digest')} {how}. "
                "It was left as it is. Choose another folder."
            )

    def policy(self, round_: int) -> Path:
        return self.path / f"round-{round_}.policy"

    def write(self, name: str, text: str) -> None:
        with replacing(self.path / name) as draft:
            draft.write_text(text, encoding="utf-8", errors="replace")


def _describe(study: Study, agents: Sequence[Recipe]) -> dict[str, Any]:
    setup, code = study.setup, hashlib.sha256()
    for packed in (recipe.packed() for recipe in (*agents, *study.house)):
        code.update(packed.digest.encode())
        for name in sorted(packed.files.keys() - {PICKLE}):
            code.update(packed.files[name])
    rewards, _ = fingerprint([role.reward for role in setup.roles])
    return {
        "format_version": FORMAT_VERSION,
        "rules_version": RULES_VERSION,
        "players": study.players,
        **setup.settings.to_json_obj(),
        **{name: study.keywords.get(name) for name in OF_WRAPPER},
        "first agents": [agent.name for agent in agents],
        "agents_digest": code.hexdigest(),
        "rewards_digest": hashlib.sha256(rewards).hexdigest(),
        "prices_digest": digest_data(setup.data),
        "features_digest": digest_features(pack_features(setup.feature_table)),
    }
