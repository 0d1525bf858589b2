"""From times as written to moments, and from the moments of daily bars to their dates."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from mtsim_marl.data import daily
from mtsim_marl.data.clocks import Clock
from mtsim_marl.data.importing.report import ImportReport
from mtsim_marl.errors import InputError

_ENOUGH_ROWS = 100_000
_WRITTEN = pl.col("written")
_STATED = (_WRITTEN - pl.duration(minutes="offset")).dt.replace_time_zone("UTC")


def daily_symbols(by_symbol: Mapping[str, pl.DataFrame]) -> list[str]:
    """A symbol with few bars may look like the other kind, so most of the rows decide for it."""
    times = {name: rows["written"].dt.epoch("s").to_numpy() for name, rows in by_symbol.items()}
    spaced = {name for name, own in times.items() if _are_a_day_apart(own)}
    shown = {name: len(own) for name, own in times.items() if np.ptp(own)}
    most_are = 2 * sum(shown.get(name, 0) for name in spaced) > sum(shown.values())
    return [n for n in times if n in spaced and (most_are or not (times[n] % daily.DAY).any())]


def _are_a_day_apart(times: np.ndarray) -> bool:
    # A long file of minutes shows what it is without being sorted whole.
    return daily.are_daily(np.unique(times[:_ENOUGH_ROWS])) and daily.are_daily(np.unique(times))


def place_on_dates(
    rows: pl.DataFrame, clock: Clock | None, others_lean: int, report: ImportReport
) -> pl.DataFrame:
    """One symbol's daily rows, with a `time` at midnight UTC, so that no zone moves their date."""
    times = rows["written"].dt.epoch("s").to_numpy()
    if clock and daily.is_usual(times)[times % daily.DAY != 0].any():
        local = clock.readings(rows.select(_STATED).to_series())
        times = local.fill_null(rows["written"]).dt.epoch("s").to_numpy()
    is_local, is_usual = bool(clock) or (rows["offset"] != 0).any(), daily.is_usual(times)
    in_utc = times - 60 * rows["offset"].fill_null(0).to_numpy()
    if not clock and daily.trades_at_weekends(times) and ((in_utc + 60) % daily.DAY <= 60).all():
        times, is_local = in_utc, False  # a coin's days in UTC, shown on the exporter's clock
    leaning = daily.lean(times[is_usual]) or others_lean
    could_shift = not is_local and daily.may_be_midnight(times[is_usual]).any()
    dates = daily.dates_of(times, is_local, leaning)
    is_unknown = could_shift and not leaning and not rows["offset"].has_nulls()
    if is_local and not clock and (times[is_usual] % daily.DAY).any():
        is_unknown = daily.is_sunday_to_thursday(dates)  # the offset may be the exporter's own
    if is_unknown:
        raise InputError(
            f"{rows['symbol'][0]}: a daily bar at {rows['written'][0]} may be of that date, or of "
            "the next in Asia. Give the market's zone, as --timezone Asia/Tokyo or UTC."
        )
    if could_shift and leaning > 0:
        report.cautions.append(
            "Daily bars are stamped late on Sundays to Thursdays, so each was given the next date. "
            "--timezone says otherwise."
        )
    report.notes.append("Daily bars are stamped at midnight UTC of their date.")
    rows = rows.with_columns(
        time=pl.Series(dates * daily.DAY * 10**6).cast(pl.Datetime("us", "UTC")),
        is_second=~is_usual & np.isin(dates, dates[is_usual]),
    )
    return report.drop(rows, pl.col("is_second"), "an odd time, on a day that has its bar")


def place_in_time(rows: pl.DataFrame, clock: Clock | None, report: ImportReport) -> pl.DataFrame:
    """One symbol's intraday rows, with a `time`."""
    if not clock and rows["offset"].has_nulls():
        report.notes.append("Times name no zone, and were taken as UTC. --timezone says otherwise.")
    clock = clock or Clock("UTC", "UTC")
    in_utc = _STATED.fill_null(_in_utc(clock, rows["is_tick"][0], "file"))
    placed = rows.with_columns(time=in_utc.dt.convert_time_zone(clock.stored_zone))
    if placed["time"].has_nulls():
        skipped = rows["written"].filter(placed["time"].is_null())[0]
        raise InputError(
            f"{rows['symbol'][0]}: clocks in {clock.name} skipped {skipped}, "
            "so the times are in another zone. For a fixed one, give --timezone as UTC-5."
        )
    return placed


def with_offsets(rows: pl.DataFrame, is_tick: bool) -> pl.DataFrame:
    """Give an `offset` to the rows, oldest first, whose `zone` is a place."""
    for zone in rows["zone"].drop_nulls().unique():
        in_utc = _in_utc(Clock(zone, zone), is_tick, "symbol")
        ahead = (_WRITTEN - in_utc.dt.replace_time_zone(None)).dt.total_minutes().cast(pl.Int32)
        is_there = pl.col("zone") == zone
        rows = rows.with_columns(pl.col("offset").fill_null(pl.when(is_there).then(ahead)))
        if len(skipped := rows.filter(is_there & pl.col("offset").is_null())):
            raise InputError(f"line {skipped['line'][0]}: clocks in {zone} skipped that time.")
    return rows


def _in_utc(clock: Clock, is_tick: bool, series: str) -> pl.Expr:
    """When clocks go back, the hour that is written twice is the later one the second time."""
    latest = _WRITTEN.cum_max().shift().over(series)
    is_again = latest > _WRITTEN if is_tick else latest >= _WRITTEN
    which = pl.when(is_again).then(pl.lit("latest")).otherwise(pl.lit("earliest"))
    return clock.to_utc(_WRITTEN, "earliest" if clock.zone == "UTC" else which)
