"""From files to a set: rows are gathered by symbol, and become bars."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from mtsim_marl.data.bars import PRICES
from mtsim_marl.data.importing.contracts import find_contracts
from mtsim_marl.data.importing.options import ImportOptions
from mtsim_marl.data.importing.report import ImportReport
from mtsim_marl.data.importing.resampling import merge_bars, parse_length, resample
from mtsim_marl.data.importing.rows import read_rows
from mtsim_marl.data.importing.zones import place_in_time
from mtsim_marl.data.limits import check_symbol_count
from mtsim_marl.data.market_data import MarketData
from mtsim_marl.data.moments import zone_named
from mtsim_marl.errors import InputError
from mtsim_marl.files import StrPath


def import_files(
    paths: Sequence[StrPath], options: ImportOptions
) -> tuple[MarketData, ImportReport]:
    if not paths:
        raise InputError("Give at least one file.")
    zone = None if options.timezone is None else zone_named(options.timezone)
    tick_bar = "1s" if options.bar and parse_length(options.bar) % 60 else "1m"
    report = ImportReport()
    rows = pl.concat(
        _read(Path(path).expanduser(), options, report).with_columns(file=number)
        for number, path in enumerate(paths)
    )
    check_symbol_count(rows["symbol"].n_unique())
    by_symbol = {str(key[0]): own for key, own in rows.partition_by("symbol", as_dict=True).items()}
    del rows
    contracts = find_contracts(list(by_symbol), options, report)
    frames = {name: _bars(by_symbol.pop(name), zone, tick_bar, report) for name in contracts}
    data = MarketData.from_frames(frames, contracts)
    return resample(data, options.bar) if options.bar else data, report


def _read(path: Path, options: ImportOptions, report: ImportReport) -> pl.DataFrame:
    try:
        return read_rows(path, options, report)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _bars(
    rows: pl.DataFrame, zone: str | None, tick_bar: str, report: ImportReport
) -> pl.DataFrame:
    symbol = rows["symbol"][0]
    if rows["is_tick"].n_unique() > 1:
        raise InputError(f"{symbol} has ticks in one file and bars in another. Import them apart.")
    bars = rows.select(*PRICES, "volume", "spread", time=place_in_time(rows, zone, report))
    bars = bars.sort("time", maintain_order=True)
    if rows["is_tick"][0]:
        report.notes.append("Ticks were made into bars. --bar sets their length.")
        return merge_bars(bars, pl.col("time").dt.truncate(tick_bar))
    is_repeat = pl.all_horizontal(pl.all().eq_missing(pl.all().shift()))
    bars = report.drop(bars, is_repeat, "a repeat of another row")
    if len(twice := bars.filter(pl.col("time") == pl.col("time").shift())):
        raise InputError(
            f"{symbol} has two different bars at {twice['time'][0]}. If they are of two symbols, "
            "name each file after its own. If clocks went back then, give --timezone."
        )
    return bars
