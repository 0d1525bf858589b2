"""The stored form of a data set: one Parquet file, described in its own metadata."""

from pathlib import Path
from typing import Any

import polars as pl

from mtsim_marl.data.checksums import read_description, read_table, with_checksum
from mtsim_marl.data.limits import LARGEST_STORED_SET, MOST_BARS
from mtsim_marl.errors import InputError, unknown
from mtsim_marl.files import StrPath, check_version, refusing_damage
from mtsim_marl.writing import FileKind

FORMAT_VERSION = 2
BUNDLED_SETS = ("tech", "forex", "stocks", "crypto", "mixed", "eurusd-h1")
_METADATA_KEY = "mtsim_marl.data"


def bundled_path(name: str) -> Path:
    """Where a bundled set is: inside an installed package, or in a checkout's `data/`."""
    here = Path(__file__).parent
    folder = here / "bundled" if (here / "bundled").is_dir() else here.parents[1] / "data"
    return folder / f"{name}.parquet"


def locate(name_or_path: StrPath) -> Path:
    if name_or_path in BUNDLED_SETS:
        return bundled_path(str(name_or_path))
    path = Path(name_or_path).expanduser()
    if not path.is_file():
        choices = unknown("data set", str(name_or_path), BUNDLED_SETS)
        raise InputError(f"{choices} There is no such file either.")
    return path


def is_ours(content: bytes) -> bool:
    """Either mark is enough, so that a set with one damaged is not taken for a plain table."""
    return content.startswith(b"PAR1") and (
        _METADATA_KEY.encode() in content or b'"symbols": [{"name": ' in content
    )


def _holds_a_set(path: Path) -> bool:
    return path.stat().st_size <= LARGEST_STORED_SET and is_ours(path.read_bytes())


KIND = FileKind("a data set saved by mtsim-marl", _holds_a_set)


def encode(bars: pl.DataFrame, description: dict[str, Any]) -> bytes:
    # A reader of version 1 would pass over a broker's clock, and end the days at another hour.
    version = FORMAT_VERSION if "broker_clock" in description else 1
    return with_checksum(bars, _METADATA_KEY, {"format_version": version, **description})


def decode(content: bytes, name: str) -> tuple[pl.DataFrame, dict[str, Any]]:
    """The bars of all symbols, and the description written with them."""
    damaged = f"{name} is not a data set saved by mtsim-marl, or it is cut short or damaged"
    with refusing_damage(damaged):
        description = read_description(content, _METADATA_KEY)
        check_version(name, description["format_version"], FORMAT_VERSION)
        return read_table(content, name, MOST_BARS), description
