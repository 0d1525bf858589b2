"""One file as rows of a symbol, a time and numbers, less the rows that cannot be used."""

from pathlib import Path

import polars as pl

from mtsim_marl.data.bars import PRICES
from mtsim_marl.data.importing.cells import Cells, read_cells
from mtsim_marl.data.importing.columns import Layout, find_layout
from mtsim_marl.data.importing.names import symbol_in_file_name, usual_spellings
from mtsim_marl.data.importing.numbers import decimal_mark, read_numbers
from mtsim_marl.data.importing.options import ImportOptions
from mtsim_marl.data.importing.report import ImportReport, counted
from mtsim_marl.data.importing.times import read_times
from mtsim_marl.errors import InputError

_QUOTES = (*PRICES, "adjusted", "bid", "ask")
_MOST_ODD_SHARE = 0.3  # beyond this, the columns are not what they were taken for
_FAR = 1.5


def read_rows(path: Path, options: ImportOptions, report: ImportReport) -> pl.DataFrame:
    """`symbol`, `written`, `offset`, prices, `volume`, `spread` and `is_tick`, oldest first."""
    cells = read_cells(path)
    layout = find_layout(cells.above, cells.first, options.columns)
    if layout.assumed:
        report.notes.append(f"No header: took the columns as {', '.join(layout.assumed)}.")
    rows, separator = _by_meaning(cells, layout), cells.separator
    del cells
    rows = _parsed(_with_symbols(rows, path, options.symbol, report), separator, options, report)
    if layout.is_utc:
        rows = rows.with_columns(pl.col("offset").fill_null(0))
    if rows["written"][0] > rows["written"][-1]:
        rows = rows.reverse()
    is_tick = "open" not in rows.columns
    rows = rows.with_columns(volume=_volume(rows), spread=_spread(rows, options.point, report))
    rows = _ticks(rows, report) if is_tick else _bars(rows, options.adjust, report)
    _require_some(rows)
    return rows.select("symbol", "written", "offset", *PRICES, "volume", "spread", is_tick=is_tick)


def _by_meaning(cells: Cells, layout: Layout) -> pl.DataFrame:
    def text(at: int) -> pl.Expr:
        return pl.col(str(at)).str.strip_chars(' \t\xa0"')

    time = text(layout.time)
    if layout.clock is not None:
        clock = text(layout.clock)
        if (first := cells.first[layout.clock]).isdigit():
            # Leading zeros are often lost, so only the longest shows whether there are seconds.
            longest = cells.table.select(clock.str.extract(r"^(\d+)$").str.len_bytes().max()).item()
            clock = clock.str.zfill(6 if (longest or len(first)) > 4 else 4)
        time = time + " " + clock
    parts = []
    for symbol, numbers in layout.numbers.items():
        name = pl.lit(symbol, pl.String) if layout.symbol is None else text(layout.symbol)
        unused = ("bid", "ask") if "open" in numbers else ()
        columns = {key: pl.col(str(at)) for key, at in numbers.items() if key not in unused}
        parts.append(cells.table.select("line", symbol=name, time=time, **columns))
    rows = pl.concat(parts, how="diagonal")
    return rows.filter(pl.any_horizontal(pl.exclude("line", "symbol") != ""))


def _with_symbols(
    rows: pl.DataFrame, path: Path, given: str | None, report: ImportReport
) -> pl.DataFrame:
    has_price = pl.any_horizontal(pl.col(_among(rows, _QUOTES)).str.contains("[0-9]"))
    rows = report.drop(rows, ~has_price.fill_null(False), "no prices")
    rows = report.drop(rows, ~pl.col("time").str.contains("[0-9]").fill_null(False), "no time")
    spellings = usual_spellings(rows["symbol"])
    if respelled := {odd: usual for odd, usual in spellings.items() if odd != usual}:
        report.cautions += [f"Took {odd!r} to be {usual!r}." for odd, usual in respelled.items()]
        rows = rows.with_columns(pl.col("symbol").replace(respelled))
    names = list(dict.fromkeys(spellings.values()))
    if len(names) < 2:
        symbol = given or next(iter(names), None) or symbol_in_file_name(path)
        return rows.with_columns(symbol=pl.lit(symbol))
    if given:
        if given not in names:
            raise InputError(f"--symbol {given} is none of its symbols: {', '.join(names[:20])}.")
        return rows.filter(pl.col("symbol") == given)
    return report.drop(rows, pl.col("symbol").fill_null("") == "", "no symbol")


def _parsed(
    rows: pl.DataFrame, separator: str, options: ImportOptions, report: ImportReport
) -> pl.DataFrame:
    _require_some(rows)
    numbers, quotes = rows.drop("line", "symbol", "time"), _among(rows, _QUOTES)
    mark = options.decimal or decimal_mark(numbers[quotes], numbers.drop(quotes), separator)
    if mark == ",":
        report.notes.append("Numbers have a decimal comma.")
    times = read_times(rows["time"], rows["line"], options.date_order, report.notes)
    values = [read_numbers(column, mark, rows["line"]) for column in numbers]
    return rows.select("line", "symbol", *times, *values)


def _volume(rows: pl.DataFrame) -> pl.Expr:
    """Real volume, or else the count of ticks."""
    known = [name for name in _among(rows, ("volume", "tickvolume")) if (rows[name] > 0).any()]
    return pl.col(known[0]).fill_null(0.0) if known else pl.lit(0.0)


def _spread(rows: pl.DataFrame, point: float | None, report: ImportReport) -> pl.Expr:
    if "spread" in rows.columns:
        if point:
            report.notes.append(f"Spreads were in points of {point:g}.")
            return pl.col("spread") * point
        if "tickvolume" not in rows.columns and (rows["spread"] % 1 != 0).any():
            return pl.col("spread")
        report.cautions.append(
            "Spreads are left out: they are in points. To keep them, give the size of a point, "
            "as --point 0.00001."
        )
    return pl.lit(None, pl.Float64)


def _ticks(rows: pl.DataFrame, report: ImportReport) -> pl.DataFrame:
    if {"bid", "ask"} <= {*rows.columns}:
        # A tick may give only the side that changed.
        bid, ask = (pl.col(side).forward_fill().over("symbol") for side in ("bid", "ask"))
        rows = rows.with_columns(bid, ask)
        rows = report.drop(rows, pl.min_horizontal("bid", "ask") <= 0, "a price at or under 0")
        rows = rows.with_columns(close=(bid + ask) / 2, spread=(ask - bid).clip(0))
        report.notes.append("Prices are midway between bid and ask.")
    return _priced(rows, ["close"], report).with_columns(**dict.fromkeys(PRICES, "close"))


def _bars(rows: pl.DataFrame, adjust: bool, report: ImportReport) -> pl.DataFrame:
    adjust = adjust and "adjusted" in rows.columns and rows["adjusted"].is_not_null().any()
    rows = _priced(rows, [*PRICES, "adjusted"] if adjust else [*PRICES], report)
    high, low = pl.col("high"), pl.col("low")
    top, bottom = pl.max_horizontal("open", "close"), pl.min_horizontal("open", "close")
    is_odd = (top > high) | (bottom < low)
    if len(odd := rows.filter(is_odd)) > max(_MOST_ODD_SHARE * len(rows), min(len(rows) - 1, 2)):
        raise InputError(
            f"in {len(odd):,} of {len(rows):,} rows, as on line {odd['line'][0]}, Open or Close is "
            "not between Low and High. If the columns are in another order, give --columns."
        )
    rows = report.drop(rows, high < low, "High is under Low")
    is_far = (top > high * _FAR) | (bottom < low / _FAR)
    rows = report.drop(rows, is_far, "Open or Close is far outside Low to High")
    if kept := len(rows.filter(is_odd)):
        report.notes.append(f"Kept {counted(kept, 'row')} with Open or Close outside Low to High.")
    if adjust and (rows["adjusted"] != rows["close"]).any():
        report.cautions.append("Prices are scaled to the adjusted close, unless --no-adjust.")
        factor = pl.col("adjusted") / pl.col("close")
        rows = rows.with_columns(pl.col(*PRICES, "spread") * factor)
    return rows


def _priced(rows: pl.DataFrame, prices: list[str], report: ImportReport) -> pl.DataFrame:
    rows = report.drop(rows, pl.any_horizontal(pl.col(prices).is_null()), "a price is missing")
    return report.drop(rows, pl.min_horizontal(prices) <= 0, "a price at or under 0")


def _among(rows: pl.DataFrame, names: tuple[str, ...]) -> list[str]:
    return [name for name in names if name in rows.columns]


def _require_some(rows: pl.DataFrame) -> None:
    if rows.is_empty():
        raise InputError("no row has a time and all its prices above 0.")
