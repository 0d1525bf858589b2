"""A tournament's features as Parquet. They are computed once, and sent to every worker."""

import hashlib
import io

import polars as pl

from mtsim_marl.market.features import CheckedRows, FeatureTable, read_rows

_TIME = "time of the row"


def pack_features(table: FeatureTable | None) -> bytes:
    if table is None:
        return b""
    for name in table.rows.names:
        if name not in table.columns:
            raise table.refusal(name)
    content, times = io.BytesIO(), table.rows.times.astype("M8[s]").astype("M8[us]")
    pl.DataFrame({_TIME: times, **table.columns}).write_parquet(content)
    return content.getvalue()


def unpack_features(content: bytes) -> CheckedRows | None:
    return CheckedRows(read_rows(pl.read_parquet(io.BytesIO(content)))) if content else None


def digest_features(content: bytes) -> str:
    """Of the content, as for the data. Empty if there are none."""
    if not content:
        return ""
    names, times, values = read_rows(unpack_features(content))
    return hashlib.sha256(repr(names).encode() + times.tobytes() + values.tobytes()).hexdigest()
