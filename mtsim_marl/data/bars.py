"""Turning one symbol's pandas or polars frame into clean bars."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np
import polars as pl

from mtsim_marl.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

PRICES = ("open", "high", "low", "close")
HIGHEST_PRICE = 1e10
TIME = pl.Datetime("us", "UTC")
_SECONDS = np.array(["1000", "3001"], "M8[s]").astype(np.int64).tolist()
_PER_SECOND = {"ms": 10**3, "us": 10**6, "ns": 10**9}
_TIME_NAMES = ("time", "datetime", "timestamp", "date")
_NUMBERS = (*PRICES, "volume", "spread")
_EXTRA = "extra:"  # before the name of a column that only a simulator's user reads


def clean_bars(symbol: str, frame: Any) -> pl.DataFrame:
    """The frame as `time`, prices, `volume` and `spread`, sorted, with times in their own zone."""
    try:
        table = _from_polars(frame) if isinstance(frame, pl.DataFrame) else _from_pandas(frame)
        return _checked(table)
    except InputError as error:
        raise InputError(f"{symbol}: {error}") from None


def mark_extra_columns(labels: Iterable[Any]) -> list[str]:
    """The labels, renamed so that `clean_bars` keeps the columns that it would leave out."""
    known = (*_NUMBERS, *_TIME_NAMES)
    return [
        f"{label}" if f"{label}".strip().lower() in known else f"{_EXTRA}{label}"
        for label in labels
    ]


def to_pandas(bars: pl.DataFrame, extras: bool = False) -> "pd.DataFrame":
    """Clean bars as MtSim shows them: a UTC index, and capitalised columns."""
    import pandas as pd

    index = pd.DatetimeIndex(bars["time"].to_numpy(), name="Time").tz_localize("UTC")
    names = [name for name in _NUMBERS if name != "spread" or bars[name].is_not_null().any()]
    labels = {name: name.title() for name in names}
    if extras:
        labels |= {name: name.removeprefix(_EXTRA) for name in _extras(bars.columns)}
    return pd.DataFrame({labels[name]: bars[name].to_numpy() for name in labels}, index=index)


def utc_stamps(index: "pd.DatetimeIndex") -> np.ndarray:
    """The times in UTC, as numpy keeps them. An index with no zone is in UTC."""
    return index.to_numpy(f"M8[{index.unit}]")


def _extras(labels: Iterable[Any]) -> list[str]:
    return [label for label in labels if str(label).startswith(_EXTRA)]


def _pick_columns(columns: Iterable[Any]) -> dict[str, Any]:
    """The columns that we use, by our names for them."""
    found: dict[str, Any] = {}
    labels = list(columns)
    for label in labels:
        name = str(label).strip().lower()
        if name in found:
            raise InputError(f"there are two columns named {name!r}.")
        found[name] = label
    if missing := [name.title() for name in PRICES if name not in found]:
        raise InputError(f"no column {', '.join(missing)} among {labels}.")
    if "spread" in found and "tick_volume" in found:
        raise InputError(
            "MetaTrader's spread column is in points, and spreads here are in price units. "
            "Multiply it by the point size and rename tick_volume to Volume, or drop it."
        )
    picked = {name: found[name] for name in _NUMBERS if name in found}
    picked |= {label: label for label in _extras(labels)}
    if times := [found[name] for name in _TIME_NAMES if name in found]:
        picked["time"] = times[0]
    return picked


def _from_polars(frame: pl.DataFrame) -> pl.DataFrame:
    picked = _pick_columns(frame.columns)
    if "time" not in picked:
        raise InputError(f"no column of times. Name one of them {' or '.join(_TIME_NAMES)}.")
    return frame.select(frame[label].alias(name) for name, label in picked.items())


def _from_pandas(frame: Any) -> pl.DataFrame:
    import pandas as pd

    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"expected a pandas or polars DataFrame, not {type(frame).__name__}.")
    picked = _pick_columns(frame.columns)
    label = picked.pop("time", None)
    indexed = label is None or isinstance(frame.index, pd.DatetimeIndex)
    stamps = frame.index if indexed else pd.Index(frame[label])
    if isinstance(stamps, pd.DatetimeIndex):
        times = pl.Series(utc_stamps(stamps.as_unit("us"))).dt.replace_time_zone("UTC")
        times = times.dt.convert_time_zone(_zone_name(stamps.tz))
    elif pd.api.types.is_numeric_dtype(stamps):
        raise InputError("no times. Give the frame a DatetimeIndex or a column named Time.")
    else:
        times = pl.Series([str(stamp) for stamp in stamps], dtype=pl.String)
    numbers = {
        name: pd.to_numeric(frame[label], errors="coerce").to_numpy(np.float64, na_value=np.nan)
        for name, label in picked.items()
    }
    return pl.DataFrame({"time": times, **numbers})


def _zone_name(zone: object) -> str:
    """The zone's IANA name. A bare offset has none, and its times are kept in UTC."""
    try:  # dateutil's zones print as tzfile('/usr/share/zoneinfo/Asia/Tokyo')
        return ZoneInfo(str(zone).split("zoneinfo/")[-1].removesuffix("')")).key
    except (ZoneInfoNotFoundError, ValueError, OSError):
        return "UTC"


def _as_times(times: pl.Series) -> pl.Series:
    if times.dtype == pl.String:
        # Only a year in front says for certain which number is the month.
        if not (written := times.drop_nulls().str.contains(r"^\d{4}-\d\d-\d\d")).all():
            example = times.drop_nulls().filter(~written)[0]
            raise InputError(f"the time {example!r} is not written as YYYY-MM-DD HH:MM:SS.")
        try:
            times = times.str.to_datetime()
        except pl.exceptions.PolarsError:
            raise InputError(f"not all times are valid and written like {times[0]!r}.") from None
    if times.dtype == pl.Date:
        times = times.cast(pl.Datetime)
    if not isinstance(times.dtype, pl.Datetime):
        raise InputError(f"times must be dates or datetimes, not {times.dtype}.")
    if times.has_nulls():
        raise InputError(f"row {times.is_null().arg_max()} has no time.")
    per_second = _PER_SECOND[times.dtype.time_unit]
    if not (is_near := (times.to_physical() // per_second).is_between(*_SECONDS)).all():
        raise InputError(f"the time in row {is_near.arg_min()} is not in the years 1000 to 3000.")
    if times.dtype.time_zone is None:
        times = times.dt.replace_time_zone("UTC")
    return times.dt.cast_time_unit("us")


def _checked(table: pl.DataFrame) -> pl.DataFrame:
    if table.is_empty():
        raise InputError("there are no bars.")
    extras = [name for name in _extras(table.columns) if table[name].is_not_null().any()]
    numbers = [
        (pl.col(name) if name in table.columns else pl.lit(None))
        .cast(pl.Float64, strict=False)
        .fill_nan(None)
        .alias(name)
        for name in (*_NUMBERS, *extras)
    ]
    bars = table.select(_as_times(table["time"]), *numbers).sort("time")
    bars = bars.with_columns(pl.col("volume").fill_null(0.0))
    if (bars["time"] == bars["time"].shift()).any():
        bars = bars.unique(maintain_order=True)

    faults = {"two different bars have the same time": pl.col("time") == pl.col("time").shift()}
    for name in PRICES:
        faults[f"{name.title()} is missing, NaN or not a number"] = pl.col(name).is_null()
        faults[f"{name.title()} is at or under 0"] = pl.col(name) <= 0
        faults[f"{name.title()} is above {HIGHEST_PRICE:g}"] = pl.col(name) > HIGHEST_PRICE
    faults["High is under Low"] = pl.col("high") < pl.col("low")
    faults["Spread is negative"] = pl.col("spread") < 0
    faults["Spread, in price units, is above the price"] = pl.col("spread") > pl.col("high")
    refuse_faults(bars, faults)
    return bars


def refuse_faults(bars: pl.DataFrame, faults: dict[str, pl.Expr]) -> None:
    """Raise the first fault that some bar has, with that bar's time."""
    found = bars.select(test.any().alias(fault) for fault, test in faults.items())
    for fault, test in faults.items():
        if found[fault][0]:
            times = bars.filter(test)["time"]
            others = f", and in {len(times) - 1} more bars" if len(times) > 1 else ""
            raise InputError(f"{fault} at {times[0]}{others}.")
