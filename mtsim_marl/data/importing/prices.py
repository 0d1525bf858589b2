"""From the price columns that a table has to Open, High, Low and Close."""

from collections.abc import Collection

import polars as pl

from mtsim_marl.data.bars import PRICES
from mtsim_marl.data.importing.report import ImportReport, counted
from mtsim_marl.errors import InputError

_MOST_ODD_SHARE = 0.3  # beyond this, the columns are not what they were taken for
_MOST_NEGATIVE_SHARE = 0.05
_FAR = 1.5
_ROUNDING = 1e-6  # prices that were scaled, or kept in 32 bits, may differ by this share
_MOST_NAMED = 5
_OPEN, _HIGH, _LOW, _CLOSE = map(pl.col, PRICES)
_TOP, _BOTTOM = pl.max_horizontal(_OPEN, _CLOSE), pl.min_horizontal(_OPEN, _CLOSE)
_CEILING, _FLOOR = _HIGH * (1 + _ROUNDING), _LOW * (1 - _ROUNDING)
IS_ODD = (_TOP > _CEILING) | (_BOTTOM < _FLOOR)
IS_FAR = (_TOP > _HIGH * _FAR) | (_BOTTOM < _LOW / _FAR)


def with_range(rows: pl.DataFrame) -> pl.DataFrame:
    """With a High and a Low that are just the Open and the Close."""
    return rows.with_columns(high=_TOP, low=_BOTTOM)


def as_ticks(rows: pl.DataFrame, report: ImportReport) -> pl.DataFrame:
    if "bid" in rows.columns:
        # A tick may give only the side that changed.
        bid, ask = (pl.col(side).forward_fill().over("symbol") for side in ("bid", "ask"))
        rows = rows.with_columns(bid, ask)
        rows = report.drop(rows, pl.min_horizontal("bid", "ask") <= 0, "a price at or under 0")
        rows = rows.with_columns(price=(bid + ask) / 2, spread=(ask - bid).clip(0))
        report.notes.append("Prices are midway between bid and ask.")
    return _priced(rows, ["price"], report).with_columns(**dict.fromkeys(PRICES, "price"))


def as_bars(rows: pl.DataFrame, adjust: bool, report: ImportReport) -> pl.DataFrame:
    if "open" not in rows.columns:
        report.cautions.append("Only closes were found, so each bar has one price.")
        rows = rows.with_columns(open=_CLOSE)
    if "high" not in rows.columns:
        rows = with_range(rows)
    has_adjusted = "adjusted" in rows.columns and rows["adjusted"].is_not_null().any()
    if has_adjusted:
        has_none = pl.col("adjusted").is_null().all().over("symbol")
        rows = rows.with_columns(adjusted=pl.when(has_none).then(_CLOSE).otherwise("adjusted"))
    rows = _priced(rows, [*PRICES, "adjusted"] if has_adjusted else [*PRICES], report)
    cut = only_close_adjusted(rows) if adjust else []
    is_cut = pl.col("symbol").is_in(cut)
    if cut:
        report.cautions.append(only_closes_kept(cut, "--no-adjust"))
        rows = rows.with_columns(
            pl.when(is_cut).then(_CLOSE).otherwise(name).alias(name) for name in PRICES
        )
    odd, whole = rows.filter(IS_ODD), rows.select((~is_cut).sum()).item()
    if len(odd) and are_too_many_odd(len(odd), whole):
        raise InputError(
            f"in {len(odd):,} of {whole:,} rows, as on line {odd['line'][0]}, Open or Close is "
            "not between Low and High. If the columns are in another order, give --columns. "
            "To take only the closes, leave the other prices out there, as date,-,-,-,close."
        )
    rows = report.drop(rows, _HIGH < _LOW, "High is under Low")
    rows = report.drop(rows, IS_FAR, "Open or Close is far outside Low to High")
    if kept := len(rows.filter(IS_ODD)):
        report.notes.append(f"Kept {counted(kept, 'row')} with Open or Close outside Low to High.")
    if has_adjusted and (rows["adjusted"] != rows["close"]).any():
        report.cautions.append("Prices are scaled to the adjusted close, unless --no-adjust.")
        rows = scaled_to(rows, "adjusted")
    return rows


def scaled_to(rows: pl.DataFrame, adjusted: str) -> pl.DataFrame:
    """With each bar's prices and spread scaled, so that it closes at this column's value."""
    return rows.with_columns(pl.col(*PRICES, "spread") * (pl.col(adjusted) / _CLOSE))


def are_too_many_odd(odd: int, rows: int) -> bool:
    return odd > max(_MOST_ODD_SHARE * rows, min(rows - 1, 2))


def only_close_adjusted(rows: pl.DataFrame) -> list[str]:
    """The symbols whose closes often lie outside their bars, on one side, while opens never do.

    The closes must follow the bars, or they would be some other column.
    """
    if not rows.select(IS_ODD.any()).item():
        return []
    ratio = _CLOSE / (_HIGH + _LOW)
    counts = rows.group_by("symbol", maintain_order=True).agg(
        under=(_CLOSE < _FLOOR).sum(),
        over=(_CLOSE > _CEILING).sum(),
        opens=(~_OPEN.is_between(_FLOOR, _CEILING)).sum(),
        follows=ratio.pct_change().abs().median() < 0.05,
        rows=pl.len(),
    )
    most, least = pl.max_horizontal("under", "over"), pl.min_horizontal("under", "over")
    is_often = (most >= 5) & (most >= 0.02 * pl.col("rows"))
    found = counts.filter(is_often, most >= 10 * (least + pl.col("opens")), "follows")
    return found["symbol"].to_list()


def only_closes_kept(symbols: list[str], option: str) -> str:
    return (
        f"{_listed(symbols)}: the close is adjusted and the other prices are not, so only closes "
        f"were kept, unless {option}."
    )


def without_early_closes(
    frames: dict[str, pl.DataFrame], dailies: Collection[str], report: ImportReport
) -> dict[str, pl.DataFrame]:
    """Beside whole bars, a day that opened at its close would tell where the others go."""
    flat = [name for name in dailies if (frames[name]["high"] == frames[name]["low"]).all()]
    moving = [name for name in flat if frames[name]["close"].n_unique() > 1]
    if not moving or len(flat) == len(dailies):
        return frames
    report.cautions.append(
        f"{_listed(moving)}: beside whole bars, a day that has only a close opens at the close "
        "before."
    )
    opens = _CLOSE.shift().fill_null(_CLOSE)
    return frames | {name: with_range(frames[name].with_columns(open=opens)) for name in moving}


def _listed(symbols: list[str]) -> str:
    more = len(symbols) - _MOST_NAMED
    return ", ".join(symbols[:_MOST_NAMED]) + (f" and {more:,} more" if more > 0 else "")


def _priced(rows: pl.DataFrame, prices: list[str], report: ImportReport) -> pl.DataFrame:
    negative = rows.filter(pl.min_horizontal(prices) < 0)
    if len(negative) > max(_MOST_NEGATIVE_SHARE * len(rows), 2):
        raise InputError(
            f"{len(negative):,} of {len(rows):,} prices are negative, as on line "
            f"{negative['line'][0]}. If they are returns, compound them into prices first."
        )
    rows = report.drop(rows, pl.any_horizontal(pl.col(prices).is_null()), "a price is missing")
    return report.drop(rows, pl.min_horizontal(prices) <= 0, "a price at or under 0")
