"""Each row's symbol, from a column or from the file's name, and what a symbol's name says."""

import re
import unicodedata
from typing import NamedTuple

import polars as pl

from mtsim_marl.data.importing.report import ImportReport
from mtsim_marl.data.importing.vocabulary import EXCHANGES, SYMBOLS
from mtsim_marl.errors import InputError

DOLLAR_COINS = SYMBOLS["dollar_coins"]
_MONEY, _METALS, _COINS, _DOLLAR_COINS, _UNLIKE_SHARES = (
    "|".join(SYMBOLS[kind])
    for kind in ("money", "metals", "coins", "dollar_coins", "unlike_shares")
)
_JOIN = "[-_/. ]?"
_PAIRS = (
    ("crypto", rf"({_COINS}){_JOIN}({_DOLLAR_COINS}|{_MONEY}|BTC|ETH)"),
    ("crypto", rf"({_MONEY}){_JOIN}({_DOLLAR_COINS})(?![A-Z])"),
    ("metal", rf"({_METALS}){_JOIN}({_MONEY})"),
    ("forex", rf"({_MONEY}){_JOIN}({_MONEY})"),
    ("crypto", rf"([A-Z0-9]{{2,10}}?){_JOIN}({_DOLLAR_COINS})(?![A-Z])"),
)
_UNLIKE_A_SHARE = re.compile(
    rf"(?<![A-Z])({_UNLIKE_SHARES}|{_METALS})(?![A-Z])|=[XF]$"
    rf"|[A-Z]{{3}}{_JOIN}(USD|EUR|GBP|JPY|BTC)(?![A-Z])|^(USD|EUR)[A-Z]{{3}}$"
)
_EXCHANGE_PATTERNS = {
    "suffixes": r".+\.([A-Z]+)",
    "prefixes": r"([A-Z]+)[:_].+",
    "countries": r".+[ _]([A-Z]{2})[ _]EQUITY",
}
_FOREIGN = re.compile(r"\d{4,6}|\^.+|.+\.[A-Z]{2,}|.+:.+|.+[ _]EQUITY")
_DATE_OR_LENGTH = r"(?!0\d{3,4}$)[\d.()-]+|[dw]"  # but 0700 is a symbol in Hong Kong
_FILLER = re.compile(r"(?i)\d+[mhdw]|[mhdw]\d+|min|daily|hourly|weekly|historical|data|prices?")


class Pair(NamedTuple):
    kind: str
    base: str
    quote: str


def find_pair(name: str) -> Pair | None:
    for kind, pattern in _PAIRS:
        if found := re.search(f"(?<![A-Z]){pattern}", name.upper()):
            return Pair(kind, found[1], found[2])
    return None


def is_unlike_a_share(name: str) -> bool:
    return bool(_UNLIKE_A_SHARE.search(name.upper()))


def exchange_currency(name: str) -> str | None:
    """The currency of the exchange that is a part of a share's name."""
    for place, pattern in _EXCHANGE_PATTERNS.items():
        found = re.fullmatch(pattern, name.upper())
        if found and found[1] in EXCHANGES[place]:
            return EXCHANGES[place][found[1]]
    return None


def may_be_foreign(name: str) -> bool:
    """Whether it is written as no US share is: a number, an index, or with some exchange."""
    return bool(_FOREIGN.fullmatch(name.upper()))


def coin_pair(name: str) -> Pair | None:
    """For what is known to be a coin, whatever it is called."""
    found = re.fullmatch(rf"(.{{2,}}?)(?:[-_/]({_MONEY}|BTC|ETH)|(USD|EUR))", name.upper())
    return Pair("crypto", found[1], found[2] or found[3]) if found else None


def with_symbols(
    rows: pl.DataFrame, stem: str, given: str | None, report: ImportReport
) -> pl.DataFrame:
    """The rows, each with its symbol. Of many symbols, `given` picks one; it names a lone one."""
    if "series" in rows.columns:
        rows = _by_series(rows, report)
    spellings = _usual_spellings(rows["symbol"])
    if respelled := {odd: usual for odd, usual in spellings.items() if odd != usual}:
        report.cautions += [f"Took {odd!r} to be {usual!r}." for odd, usual in respelled.items()]
        rows = rows.with_columns(pl.col("symbol").replace(respelled))
    names = list(dict.fromkeys(spellings.values()))
    if len(names) < 2:
        symbol = given or next(iter(names), None) or _symbol_in_file_name(stem)
        return rows.with_columns(symbol=pl.lit(symbol))
    if given:
        if given not in names:
            raise InputError(f"--symbol {given} is none of its symbols: {', '.join(names[:20])}.")
        return rows.filter(pl.col("symbol") == given)
    return report.drop(rows, pl.col("symbol").fill_null("") == "", "no symbol")


def _by_series(rows: pl.DataFrame, report: ImportReport) -> pl.DataFrame:
    series = pl.col("series")
    is_share = series.is_in(SYMBOLS["share_series"])
    rows = report.drop(
        rows, ~is_share & is_share.any().over("symbol"), "a series beside the shares"
    )
    joined = pl.concat_str("symbol", series, separator="-", ignore_nulls=True)
    has_several = ~is_share & (series.n_unique().over("symbol") > 1)
    return rows.with_columns(symbol=pl.when(has_several).then(joined).otherwise("symbol"))


def _usual_spellings(symbols: pl.Series) -> dict[str, str]:
    """For each symbol, the commonest of those that differ from it only in how they were typed."""
    counts = symbols.filter(symbols != "").value_counts()
    usual: dict[str, str] = {}
    spellings = {}
    for name, _ in sorted(counts.rows(), key=lambda row: (-row[1], row[0])):
        plain = unicodedata.normalize("NFKC", name).casefold().rstrip(".")
        spellings[name] = usual.setdefault(plain, name)
    return spellings


def _symbol_in_file_name(stem: str) -> str:
    """A pair, or a word in capitals, or else the name less its dates and bar length."""
    if pair := find_pair(stem):
        return pair.base + pair.quote
    if is_unlike_a_share(stem):
        return stem.upper()
    first, *rest = re.split(r"[_ ,]+", stem.strip("_ ,"))
    words = [first, *(word for word in rest if not re.fullmatch(_DATE_OR_LENGTH, word))]
    words = [word for word in words if not _FILLER.fullmatch(word)] or words
    return "_".join([word for word in words if word.isupper() or word[:1] == "0"] or words).upper()
