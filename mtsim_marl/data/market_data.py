"""A set of symbols with their bars."""

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import TYPE_CHECKING, Any

import polars as pl

from mtsim_marl.data import limits, pickles, store
from mtsim_marl.data.bars import TIME, clean_bars, to_pandas
from mtsim_marl.data.calendar import in_one_zone, is_daily
from mtsim_marl.data.clocks import NEW_YORK_CLOSE, clock_named
from mtsim_marl.data.defaults import SetDefaults
from mtsim_marl.data.forking import fork_safe
from mtsim_marl.data.importing import ImportOptions, ImportReport, read_files
from mtsim_marl.data.importing.contracts import guess_contract
from mtsim_marl.data.importing.frames import read_frame
from mtsim_marl.data.importing.prices import without_early_closes
from mtsim_marl.data.importing.resampling import longer_bars, parse_length
from mtsim_marl.data.symbols import SymbolInfo, SymbolNotFound
from mtsim_marl.data.warning import warn_user
from mtsim_marl.errors import InputError, unknown
from mtsim_marl.files import StrPath, refusing_damage
from mtsim_marl.writing import replacing

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class MarketData:
    """Price history and contracts for some symbols. Make one with `load` or `from_frames`."""

    tables: Mapping[str, pl.DataFrame]
    symbols_info: Mapping[str, SymbolInfo]
    timezone: str = "UTC"
    defaults: SetDefaults = field(default_factory=SetDefaults)
    credit: str = ""
    broker_clock: str | None = None  # NY+7, if its days follow that and not `timezone`

    @classmethod
    @fork_safe
    def from_frames(
        cls,
        frames: Mapping[str, Any],
        symbols_info: Mapping[str, SymbolInfo] | None = None,
        *,
        adjust: bool = True,
    ) -> "MarketData":
        """Build a set from one pandas or polars frame per symbol.

        A frame has times of bar opens, as its index or a column, and the columns Open, High, Low
        and Close in any letter case. Volume and Spread are optional. Times with no zone are UTC.
        An adjusted close scales the prices, unless `adjust` is false. A symbol that `symbols_info`
        leaves out gets the contract that its name shows, with a warning, or else is a USD share.
        """
        contracts, report = _given_contracts(frames, symbols_info), ImportReport()
        tables = {name: read_frame(name, frames[name], adjust, report) for name in frames}
        dailies = [name for name, bars in tables.items() if is_daily(bars["time"])]
        return _assembled(without_early_closes(tables, dailies, report), contracts, report)

    @classmethod
    @fork_safe
    def load(cls, name_or_path: StrPath) -> "MarketData":
        """Open a bundled set by its name, a file from `save` or from gym-mtsim, or an export."""
        path = store.locate(name_or_path)
        with path.open("rb") as file:
            opening = file.read(4)
        if opening == b"PAR1":
            content = limits.read_at_most(path, limits.LARGEST_STORED_SET)
            if store.is_ours(content) or not content.endswith(opening) or len(content) < 12:
                return cls.from_bytes(content, str(path))
        if opening.startswith(pickles.FIRST_BYTE):
            content = limits.read_at_most(path, limits.LARGEST_PICKLE)
            return as_written(*pickles.read_pickle(content, str(path)))
        try:
            return cls.read_csv(path)
        except InputError as error:
            if " --" not in str(error):
                raise
            hint = "Such options go to `mtsim-marl data import`, or to MarketData.read_csv."
            raise InputError(f"{error}\n{hint}") from None

    @classmethod
    @fork_safe
    def read_csv(
        cls,
        path: StrPath | Sequence[StrPath],
        symbol: str | None = None,
        timezone: str | None = None,
        **options: Any,
    ) -> "MarketData":
        """Read an exported file of bars or ticks, or several, in any format that can be imported.

        `options` are those of `mtsim-marl data import`, as `date_order="dmy"`. Rows that were
        dropped, and contracts that were told from a name, are reported as warnings.
        """
        paths = [path] if isinstance(path, str | os.PathLike) else list(path)
        data, report = import_files(paths, ImportOptions(symbol, timezone, **options))
        for warning in report.warnings():
            warn_user(warning)
        return data

    @classmethod
    @fork_safe
    def from_bytes(cls, content: bytes, name: str = "The data") -> "MarketData":
        """Read the stored form. `name` is for messages."""
        bars, description = store.decode(content, name)
        with refusing_damage(f"{name} is damaged: its description does not fit it"):
            contracts = {info["name"]: SymbolInfo(**info) for info in description["symbols"]}
            tables = bars.with_columns(pl.col("time").dt.convert_time_zone(description["timezone"]))
            limits.check_symbol_count(tables["symbol"].n_unique())
            by_symbol = tables.partition_by("symbol", as_dict=True, include_key=False)
            data = as_written({key: by_symbol[key,] for key in contracts}, contracts)
            defaults = _read_defaults(description["defaults"])
            if (clock := description.get("broker_clock")) not in (None, NEW_YORK_CLOSE):
                raise ValueError("its clock is unknown.")
            credit = str(description["credit"])
            return replace(data, defaults=defaults, credit=credit, broker_clock=clock)

    def save(self, path: StrPath, *, overwrite: bool = False) -> None:
        """Write the set as one Parquet file, whole or not at all.

        A file that is not a stored set is replaced only with `overwrite`.
        """
        with replacing(path, store.KIND, overwrite) as draft:
            draft.write_bytes(self.to_bytes())

    @fork_safe
    def to_bytes(self) -> bytes:
        """The stored form."""
        bars = pl.concat(
            (
                table.select(pl.lit(symbol).alias("symbol"), pl.all()).cast({"time": TIME})
                for symbol, table in self.tables.items()
            ),
            how="diagonal",
        )
        description = {
            "timezone": self.timezone,
            "symbols": [info.stated_fields() for info in self.symbols_info.values()],
            "defaults": asdict(self.defaults),
            "credit": self.credit,
        }
        if self.broker_clock:
            description["broker_clock"] = self.broker_clock
        return store.encode(bars, description)

    @property
    def symbols(self) -> list[str]:
        """The names, in the set's order."""
        return list(self.tables)

    @property
    def clock(self) -> str:
        """The name of the clock that its trading days follow."""
        return self.broker_clock or self.timezone

    def frame(self, symbol: str) -> "pd.DataFrame":
        """A copy of the symbol's bars: Open, High, Low, Close and Volume by UTC time of open."""
        if symbol not in self.tables:
            raise SymbolNotFound(unknown("symbol", symbol, self.tables))
        return to_pandas(self.tables[symbol])

    def __repr__(self) -> str:
        bars = sum(map(len, self.tables.values()))
        return f"<MarketData: {len(self.tables)} symbols, {bars:,} bars, {describe_clocks(self)}>"


def describe_clocks(data: MarketData) -> str:
    """The zone of its times and, if it is another, the clock of its days."""
    return data.timezone + (f", with days by {data.broker_clock}" if data.broker_clock else "")


@fork_safe
def as_written(
    frames: Mapping[str, Any], symbols_info: Mapping[str, SymbolInfo], clock: str | None = None
) -> MarketData:
    """`from_frames` for bars that were accepted before, and so keep every price as it is.

    Intraday bars that are given in UTC get the trading days of `clock`.
    """
    contracts = _given_contracts(frames, symbols_info)
    tables = {name: clean_bars(name, frames[name]) for name in frames}
    data = _assembled(tables, contracts, ImportReport())
    if clock in (None, "UTC") or data.timezone != "UTC":
        return data
    are_daily = [is_daily(bars["time"]) for bars in data.tables.values()]
    if (named := clock_named(clock)).ahead:
        return data if all(are_daily) else replace(data, broker_clock=named.name)
    if any(are_daily):  # in another zone, they might fall on other dates
        return data
    in_zone = pl.col("time").dt.convert_time_zone(named.zone)
    tables = {name: bars.with_columns(in_zone) for name, bars in data.tables.items()}
    return replace(data, tables=tables, timezone=named.zone)


def import_files(
    paths: Sequence[StrPath], options: ImportOptions
) -> tuple[MarketData, ImportReport]:
    report = ImportReport()
    data = as_written(*read_files(paths, options, report), options.timezone)
    return resample(data, options.bar) if options.bar else data, report


def resample(data: MarketData, bar: str) -> MarketData:
    """The set with bars of length `bar`, such as 5m, 1h or 1d."""
    seconds = parse_length(bar)
    frames = {
        name: longer_bars(name, bars, seconds, data.clock) for name, bars in data.tables.items()
    }
    longer = as_written(frames, data.symbols_info, data.broker_clock)
    return replace(longer, defaults=data.defaults, credit=data.credit)


def _given_contracts(
    frames: Mapping[str, Any], symbols_info: Mapping[str, SymbolInfo] | None
) -> dict[str, SymbolInfo]:
    """Checks both arguments, short of reading any bar."""
    if not isinstance(frames, Mapping) or not frames:
        raise InputError("from_frames takes a mapping of symbol to frame, with one at least.")
    if not isinstance(symbols_info, Mapping | None):
        raise InputError("symbols_info must be a mapping of symbol to SymbolInfo.")
    limits.check_symbol_count(len(frames))
    bars = sum(frame.shape[0] for frame in frames.values() if getattr(frame, "shape", None))
    limits.check_limit("The number of bars", bars, limits.MOST_BARS)
    contracts = {}
    for symbol in frames:
        if not isinstance(symbol, str) or not symbol:
            raise InputError(f"A symbol's name must be text, not {symbol!r}.")
    for symbol, info in (symbols_info or {}).items():
        if symbol not in frames:
            raise SymbolNotFound(unknown("symbol in symbols_info", symbol, frames))
        if not isinstance(info, SymbolInfo):
            raise InputError(f"symbols_info[{symbol!r}] must be a SymbolInfo, not {info!r}.")
        info.check()
        contracts[symbol] = replace(info, name=symbol)
    return contracts


def _assembled(
    tables: dict[str, pl.DataFrame], given: Mapping[str, SymbolInfo], report: ImportReport
) -> MarketData:
    tables, timezone = in_one_zone(tables)
    contracts = {n: given.get(n) or guess_contract(n, bars, report) for n, bars in tables.items()}
    for warning in report.warnings():
        warn_user(warning)
    return MarketData(tables, contracts, timezone)


def _read_defaults(stored: Mapping[str, Any]) -> SetDefaults:
    defaults = SetDefaults(**stored)
    is_sound = (
        (defaults.leverage is None or (math.isfinite(defaults.leverage) and defaults.leverage > 0))
        and all(math.isfinite(spread) and spread >= 0 for spread in defaults.spread.values())
        and all(not math.isnan(depth) and depth > 0 for depth in defaults.depth.values())
    )
    if not is_sound:
        raise ValueError("a default is out of range.")
    return defaults
