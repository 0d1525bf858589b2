"""A tournament's features as Parquet. They are computed once, and sent to every worker."""

import hashlib
import io
import json
from collections.abc import Sequence

import polars as pl

from mtsim_marl.data.checksums import read_table
from mtsim_marl.files import refusing_damage
from mtsim_marl.market.features import CheckedRows, FeatureTable, read_rows

LARGEST_FEATURES = 2**32
_TIME = "time of the row"
_UNCHECKED = "mtsim_marl.unchecked"  # a key in the metadata


def pack_features(table: FeatureTable | None, unchecked: Sequence[str] = ()) -> bytes:
    if table is None:
        return b""
    for name in table.rows.names:
        if name not in table.columns:
            raise table.refusal(name)
    content, times = io.BytesIO(), table.rows.times.astype("M8[s]").astype("M8[us]")
    metadata = {_UNCHECKED: json.dumps(unchecked)}
    pl.DataFrame({_TIME: times, **table.columns}).write_parquet(content, metadata=metadata)
    return content.getvalue()


def unpack_features(content: bytes) -> CheckedRows | None:
    if not content:
        return None
    with refusing_damage("The tournament's features are damaged", with_cause=True):
        return CheckedRows(read_rows(read_table(content, "the features")), unchecked_in(content))


def unchecked_in(content: bytes) -> tuple[str, ...]:
    """The columns that may still look ahead."""
    metadata = pl.read_parquet_metadata(io.BytesIO(content)) if content else {}
    return tuple(json.loads(metadata.get(_UNCHECKED, "[]")))


def digest_features(content: bytes) -> str:
    """Of the content, as for the data. Empty if there are none."""
    if not content:
        return ""
    names, times, values = read_rows(unpack_features(content))
    return hashlib.sha256(repr(names).encode() + times.tobytes() + values.tobytes()).hexdigest()
