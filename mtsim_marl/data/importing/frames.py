"""A user's frame as bars, by the rules for a file. A row that a file would lose is an error."""

from typing import Any

import polars as pl

from mtsim_marl.data.bars import clean_bars, mark_extra_columns, refuse_faults
from mtsim_marl.data.importing import prices
from mtsim_marl.data.importing.headers import meaning_of
from mtsim_marl.data.importing.report import ImportReport
from mtsim_marl.errors import InputError

(_ADJUSTED,) = mark_extra_columns(["adjusted close"])


def read_frame(symbol: str, frame: Any, adjust: bool, report: ImportReport) -> pl.DataFrame:
    given = clean_bars(symbol, _with_adjusted_marked(frame) if adjust else frame)
    try:
        bars = _within_range(symbol, given, adjust, report)
        bars = _adjusted(bars, report) if _ADJUSTED in bars.columns else bars
    except InputError as error:
        raise InputError(f"{symbol}: {error}") from None
    return bars if bars is given else clean_bars(f"{symbol}, once adjusted", bars)


def _with_adjusted_marked(frame: Any) -> Any:
    """So that `clean_bars` keeps the column, and sorts it with the others."""
    meanings = {label: meaning_of(str(label)) for label in getattr(frame, "columns", ())}
    # Beside a plain Close, one with a further word is another series: SPY Adj Close, log_adj_close.
    labels = [label for label, m in meanings.items() if m.name == "adjusted" and not m.owner]
    if not labels:
        return frame
    names = {min(labels, key=meanings.__getitem__): _ADJUSTED}
    return frame.rename(names) if isinstance(frame, pl.DataFrame) else frame.rename(columns=names)


def _within_range(
    symbol: str, bars: pl.DataFrame, adjust: bool, report: ImportReport
) -> pl.DataFrame:
    odd = bars.filter(prices.IS_ODD)
    if odd.is_empty():
        return bars
    if adjust and prices.only_close_adjusted(bars.with_columns(symbol=pl.lit(symbol))):
        report.cautions.append(prices.only_closes_kept([symbol], "adjust=False"))
        return prices.with_range(bars.with_columns(open="close"))
    refuse_faults(odd, {"Open or Close is far outside Low to High": prices.IS_FAR})
    if prices.are_too_many_odd(len(odd), len(bars)):
        raise InputError(
            f"in {len(odd):,} of {len(bars):,} bars, as at {odd['time'][0]}, Open or Close is not "
            "between Low and High. Check the names of the columns."
        )
    return bars


def _adjusted(bars: pl.DataFrame, report: ImportReport) -> pl.DataFrame:
    given = bars[_ADJUSTED]
    if given.is_not_null().any() and given.ne_missing(bars["close"]).any():
        is_price = (pl.col(_ADJUSTED) > 0) & pl.col(_ADJUSTED).is_finite()
        refuse_faults(bars, {"the adjusted close is no number above 0": ~is_price.fill_null(False)})
        report.cautions.append("Prices are scaled to the adjusted close, unless adjust=False.")
        bars = prices.scaled_to(bars, _ADJUSTED)
    return bars.drop(_ADJUSTED)
