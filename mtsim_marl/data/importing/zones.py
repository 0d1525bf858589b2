"""From times as written to moments, and from the moments of daily bars to their dates."""

import polars as pl

from mtsim_marl.data import calendar
from mtsim_marl.data.importing.report import ImportReport
from mtsim_marl.errors import InputError

_SHORTEST_DAILY_GAP = pl.duration(seconds=calendar.SHORTEST_DAILY_GAP)
_EVE = pl.duration(seconds=calendar.EVE)
_WRITTEN = pl.col("written")
_STATED = (_WRITTEN - pl.duration(minutes="offset")).dt.replace_time_zone("UTC")


def place_in_time(rows: pl.DataFrame, zone: str | None, report: ImportReport) -> pl.Series:
    """The times of one symbol's rows. Daily bars get midnight UTC, so no zone moves their date."""
    at_midnight = (rows["written"].dt.truncate("1d") == rows["written"]).all()
    if not rows["is_tick"][0] and (at_midnight or _are_daily(rows)):
        clock = _WRITTEN
        if zone and not at_midnight:
            clock = _STATED.dt.convert_time_zone(zone).dt.replace_time_zone(None).fill_null(clock)
        report.notes.append("Daily bars keep their date, and are stamped at midnight UTC.")
        return rows.select((clock + _EVE).dt.truncate("1d").dt.replace_time_zone("UTC")).to_series()
    if not zone and rows["offset"].has_nulls():
        report.notes.append("Times name no zone, and were taken as UTC. --timezone says otherwise.")
    zone = zone or "UTC"
    # When clocks go back, the hour that is written twice is the later one the second time.
    latest = _WRITTEN.cum_max().shift().over("file")
    is_again = latest > _WRITTEN if rows["is_tick"][0] else latest >= _WRITTEN
    which = pl.when(is_again).then(pl.lit("latest")).otherwise(pl.lit("earliest"))
    local = _WRITTEN.dt.replace_time_zone(
        zone, ambiguous="earliest" if zone == "UTC" else which, non_existent="null"
    )
    times = rows.select(_STATED.dt.convert_time_zone(zone).fill_null(local)).to_series()
    if times.has_nulls():
        skipped = rows["written"].filter(times.is_null())[0]
        raise InputError(
            f"{rows['symbol'][0]}: clocks in {zone} skipped {skipped}, "
            "so the times are in another zone. For a fixed one, give --timezone as UTC-5."
        )
    return times


def _are_daily(rows: pl.DataFrame) -> bool:
    gaps = _WRITTEN.sort().diff()
    return bool(
        rows.select(gaps.filter(gaps > pl.duration(seconds=0)).min() >= _SHORTEST_DAILY_GAP).item()
    )
