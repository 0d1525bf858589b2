"""The tables in `vocabulary.toml`."""

import tomllib
from pathlib import Path

_TABLES = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))

COLUMNS: dict[str, list[str]] = {key: names.split() for key, names in _TABLES["columns"].items()}
CLOCKS: list[str] = _TABLES["clocks"].split()
SYMBOLS: dict[str, list[str]] = {key: names.split() for key, names in _TABLES["symbols"].items()}
EXCHANGES: dict[str, dict[str, str]] = {
    place: {code: currency for currency, codes in table.items() for code in codes.split()}
    for place, table in _TABLES["exchanges"].items()
}
OFFSETS: dict[str, int] = _TABLES["offsets"]
ZONES: dict[str, str] = _TABLES["zones"]
