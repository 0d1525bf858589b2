"""Each symbol's contract: from specifications, from options, or from its name and its bars."""

import re
import tomllib
from collections.abc import Mapping
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from mtsim_marl.data.daily import trades_at_weekends
from mtsim_marl.data.defaults import with_room_to_trade
from mtsim_marl.data.importing.names import (
    DOLLAR_COINS,
    coin_pair,
    exchange_currency,
    find_pair,
    is_unlike_a_share,
    may_be_foreign,
)
from mtsim_marl.data.importing.options import KINDS, ImportOptions
from mtsim_marl.data.importing.report import ImportReport
from mtsim_marl.data.importing.vocabulary import SYMBOLS
from mtsim_marl.data.limits import LARGEST_SPECS, check_size
from mtsim_marl.data.swaps import swap_terms
from mtsim_marl.data.symbols import SymbolInfo
from mtsim_marl.errors import InputError, unknown

_KEYS = ("kind", *(field.name for field in fields(SymbolInfo)))
_USUAL = {  # contract size, least volume and step, most volume
    "forex": (100_000.0, 0.01, 500.0),
    "metal": (100.0, 0.01, 500.0),
    "crypto": (1.0, 1e-4, 1e9),
}
_SILVER_OUNCES = 5000.0
_HUNDREDTHS = {"GBX": "GBP", "ILA": "ILS", "USX": "USD", "ZAC": "ZAR", "ZAX": "ZAR"}
_FOR_HUNDREDTHS = "For hundredths, give --currency {} --contract-size 0.01."


class _Advice(NamedTuple):
    """How a user says what a name leaves open."""

    state_kind: str
    state_currency: str
    other_kind: str
    other_currency: str
    coin: str


_IN_FILES = _Advice(
    state_kind=f"Say what it is, with --kind {'|'.join(KINDS)} or --specs, or name its pair, as "
    "--symbol XAUUSD.",
    state_currency="Say which, with --currency or --specs. " + _FOR_HUNDREDTHS,
    other_kind="--kind says otherwise.",
    other_currency="--currency says otherwise.",
    coin="--currency {}",
)
_IN_FRAMES = _Advice(
    state_kind="Give its SymbolInfo in symbols_info, or name its pair, such as XAUUSD.",
    state_currency="Give its SymbolInfo in symbols_info. For hundredths, that has the currency {} "
    "and a trade_contract_size of 0.01.",
    other_kind="symbols_info says otherwise.",
    other_currency="symbols_info says otherwise.",
    coin="symbols_info says otherwise",
)


def find_contracts(
    frames: Mapping[str, pl.DataFrame], options: ImportOptions, report: ImportReport
) -> dict[str, SymbolInfo]:
    specs, symbols = _read_specs(options), list(frames)
    if specs and not specs.keys() & set(symbols):
        raise InputError(unknown("symbol in the specifications", next(iter(specs)), symbols))
    given = {
        "kind": options.kind,
        "currency_profit": options.currency and _whole_currency(options.currency),
        "trade_contract_size": options.contract_size,
    }
    shared = {key: value for key, value in given.items() if value}
    for spec in specs.values():
        if spec.get("swap_mode") == "points" and options.point:
            spec.setdefault("point", options.point)
    return {
        name: _contract(name, bars, shared | specs.get(name, {}), report, _IN_FILES)
        for name, bars in frames.items()
    }


def describe(info: SymbolInfo) -> str:
    words = f"{info.market} {'/'.join(info.currencies)}, lot {info.trade_contract_size:,.10g}"
    if info.swap_mode:
        unit = swap_terms(info).currency if info.swap_mode == "money" else info.swap_mode
        words += f", swaps {info.swap_long:g}/{info.swap_short:g} {unit}"
    return words


def guess_contract(name: str, bars: pl.DataFrame, report: ImportReport) -> SymbolInfo:
    """For a frame that came with no contract."""
    is_plain = not (find_pair(name) or is_unlike_a_share(name) or exchange_currency(name))
    if is_plain and _moves_at_weekends(bars):
        # Made-up prices often have a bar for every date, so in a frame that does not show a coin.
        return _completed(SymbolInfo.share(name), {}, bars)
    return _contract(name, bars, {}, report, _IN_FRAMES)


def _contract(
    name: str, bars: pl.DataFrame, spec: dict[str, Any], report: ImportReport, advice: _Advice
) -> SymbolInfo:
    pair, kind = find_pair(name), spec.pop("kind", None)
    is_stated = bool(kind) or "market" in spec
    is_unknown = not (is_stated or pair)
    reason = "By its name"
    if is_unknown and not exchange_currency(name) and _moves_at_weekends(bars):
        kind, reason = "crypto", "As it trades at weekends"
    elif is_unknown and exchange_currency(name) in (None, "USD") and is_unlike_a_share(name):
        raise InputError(f"{name} may not be a share. {advice.state_kind}")
    kind = kind or (pair.kind if pair else str(spec.get("market")).lower())
    if kind not in _USUAL:
        currency = spec.get("currency_profit") or _share_currency(name, report, advice)
        currencies = {"currency_margin": currency, "currency_profit": currency}
        return _completed(SymbolInfo.share(name), currencies | spec, bars)
    if kind == "forex" and not pair and "currency_margin" not in spec:
        raise InputError(
            f"{name} does not name two currencies. Name the pair, as --symbol EURUSD, "
            "or give currency_margin and currency_profit in --specs."
        )
    pair = pair or (coin_pair(name) if kind == "crypto" else None)
    base, quote = (pair.base, pair.quote) if pair else (name, spec.get("currency_profit", "USD"))
    if quote in DOLLAR_COINS and "currency_profit" not in spec:
        report.cautions.append(f"{quote} is counted as USD, unless {advice.coin.format(quote)}.")
        quote = "USD"
    size, step, most = _USUAL[kind]
    size = _SILVER_OUNCES if kind == "metal" and base.upper() in ("XAG", "SILVER") else size
    info = _completed(
        SymbolInfo(name, kind.title(), base, quote, size, 1.0, step, most, step), spec, bars
    )
    if not is_stated:
        report.cautions.append(f"{reason}, {name} is {describe(info)}. {advice.other_kind}")
    return info


def _whole_currency(given: str) -> str:
    """In capitals. A small last letter, as in GBp, is how price feeds mark hundredths."""
    code = given.upper()
    is_marked = re.fullmatch("[A-Z]{2}[a-z]", given) and code in SYMBOLS["money"]
    if is_marked or code in _HUNDREDTHS:
        whole = _HUNDREDTHS.get(code, code)
        raise InputError(f"{given} means hundredths of {whole}. {_FOR_HUNDREDTHS.format(whole)}")
    return code


def _share_currency(name: str, report: ImportReport, advice: _Advice) -> str:
    currency = exchange_currency(name)
    if currency in SYMBOLS["in_hundredths"]:
        raise InputError(
            f"{name} may be priced in {currency}, in hundredths of it, or in another currency. "
            + advice.state_currency.format(currency)
        )
    if currency not in (None, "USD"):
        report.cautions.append(f"By its name, {name} trades in {currency}. {advice.other_currency}")
    elif currency is None and may_be_foreign(name):
        report.cautions.append(f"{name} is taken to trade in USD. {advice.other_currency}")
    return currency or "USD"


def _completed(usual: SymbolInfo, spec: dict[str, Any], bars: pl.DataFrame) -> SymbolInfo:
    (info := replace(usual, **spec)).check()
    has_volumes = any(key.startswith("volume") for key in spec)
    return info if has_volumes else with_room_to_trade(info, bars["low"])


def _moves_at_weekends(bars: pl.DataFrame) -> bool:
    """A share's last price may have been copied into the days between."""
    moves = bars["time"].filter(bars["close"].diff().fill_null(1) != 0)
    return trades_at_weekends(moves.dt.replace_time_zone(None).dt.epoch("s").to_numpy())


def _read_specs(options: ImportOptions) -> dict[str, dict[str, Any]]:
    if options.specs is None:
        return {}
    if isinstance(options.specs, Mapping):
        if not all(isinstance(info, SymbolInfo) for info in options.specs.values()):
            raise InputError("specs must be a file, or a mapping of symbol to SymbolInfo.")
        return {name: asdict(info) for name, info in options.specs.items()}
    path = Path(options.specs).expanduser()
    try:
        check_size(path, LARGEST_SPECS)
        specs = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError, RecursionError) as error:
        raise InputError(f"Cannot read {path} as TOML: {error}") from None
    if not specs:
        raise InputError(f"{path} is empty. It needs a symbol's heading, such as [EURUSD].")
    for name, spec in specs.items():
        if not isinstance(spec, dict):
            raise InputError(f"{path}: put {name} under a symbol's heading, such as [EURUSD].")
        for key, value in spec.items():
            if key not in _KEYS:
                raise InputError(f"{path}, {name}: {unknown('key', key, _KEYS)}")
            if key == "kind" and value not in KINDS:
                raise InputError(f"{path}, {name}: {unknown('kind', value, KINDS)}")
            if key.startswith(("currency", "market")) and not isinstance(value, str):
                raise InputError(f"{path}, {name}: {key} must be text, not {value!r}.")
    return specs
