"""From files to bars and contracts: rows are gathered by symbol, and become bars."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from mtsim_marl.data.bars import PRICES
from mtsim_marl.data.clocks import clock_named
from mtsim_marl.data.daily import lean
from mtsim_marl.data.importing.cells import NoTable
from mtsim_marl.data.importing.contracts import find_contracts
from mtsim_marl.data.importing.formats import open_sources
from mtsim_marl.data.importing.options import ImportOptions
from mtsim_marl.data.importing.prices import without_early_closes
from mtsim_marl.data.importing.report import ImportReport
from mtsim_marl.data.importing.resampling import merge_bars, parse_length
from mtsim_marl.data.importing.rows import read_rows
from mtsim_marl.data.importing.zones import daily_symbols, place_in_time, place_on_dates
from mtsim_marl.data.limits import check_symbol_count
from mtsim_marl.data.symbols import SymbolInfo
from mtsim_marl.errors import InputError
from mtsim_marl.files import StrPath


def read_files(
    paths: Sequence[StrPath], options: ImportOptions, report: ImportReport
) -> tuple[dict[str, pl.DataFrame], dict[str, SymbolInfo]]:
    """The frames and contracts, for `as_written`."""
    if not paths:
        raise InputError("Give at least one file.")
    clock = None if options.timezone is None else clock_named(options.timezone)
    tick_bar = "1s" if options.bar and parse_length(options.bar) % 60 else "1m"
    tables = [rows for path in paths for rows in _read(Path(path).expanduser(), options, report)]
    rows = pl.concat(table.with_columns(file=number) for number, table in enumerate(tables))
    check_symbol_count(rows["symbol"].n_unique())
    by_symbol = {str(key[0]): own for key, own in rows.partition_by("symbol", as_dict=True).items()}
    del rows, tables
    dailies = {name: by_symbol[name]["written"] for name in daily_symbols(by_symbol)}
    # For a symbol whose few bars do not show on which weekdays its stamps fall.
    leaning = lean(pl.concat(dailies.values()).dt.epoch("s").to_numpy()) if dailies else 0

    frames = {}
    for name in list(by_symbol):
        own = by_symbol.pop(name)
        if own["is_tick"].n_unique() > 1:
            raise InputError(
                f"{name} has ticks in one file and bars in another. Import them apart."
            )
        if name in dailies:
            own = place_on_dates(own, clock, leaning, report)
            if not (own["volume"] > 0).any():  # a day's price is then its close, and no trade
                own = own.with_columns(is_tick=False)
        else:
            own = place_in_time(own, clock, report)
        frames[name] = _bars(own, tick_bar, options.duplicates, report)
    frames = without_early_closes(frames, dailies.keys(), report)
    return frames, find_contracts(frames, options, report)


def _read(path: Path, options: ImportOptions, report: ImportReport) -> list[pl.DataFrame]:
    """Each table's rows. In an archive or a workbook, what is no table is passed over."""
    tables, others, place = [], {}, str(path)
    try:
        sources = open_sources(path)
        while sources:
            source = sources.pop(0)
            place = f"{path}, {source.label}" if source.label else str(path)
            try:
                tables.append(read_rows(source, options, report))
            except NoTable as error:
                others[place] = error
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
    if not tables:
        place, reason = next(iter(others.items()), (str(path), "it holds no table."))
        raise InputError(f"{place}: {reason}")
    report.cautions += [f"Passed over {place}: {reason}" for place, reason in others.items()]
    return tables


def _bars(
    rows: pl.DataFrame, tick_bar: str, keep: str | None, report: ImportReport
) -> pl.DataFrame:
    rows, figures = rows.sort("time", maintain_order=True), ("time", *PRICES, "volume", "spread")
    if rows["is_tick"][0]:
        report.notes.append("Ticks were made into bars. --bar sets their length.")
        return merge_bars(rows.select(figures), pl.col("time").dt.truncate(tick_bar))
    time = pl.col("time")
    if rows.select((time == time.shift()).any()).item():
        rows = rows.sort("time", "file", "line", descending=[False, *[keep == "last"] * 2])
        rows = report.drop(rows, ~pl.struct(figures).is_first_distinct(), "a repeat of another row")
        if not keep and len(twice := rows.filter(time == time.shift())):
            raise InputError(
                f"{rows['symbol'][0]} has two different bars at {twice['time'][0]}, one on line "
                f"{twice['line'][0]}. To keep one, give --duplicates first or last. If they are of "
                "two symbols, name each file after its own, or the column with --columns. "
                "If clocks went back then, give --timezone."
            )
        rows = report.drop(rows, time == time.shift(), "another bar has the same time")
    return rows.select(figures)
