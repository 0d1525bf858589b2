"""Reading the pickles that gym-mtsim's `save_symbols` wrote, without running any of them.

Each name that such a file holds stands for an inert record of its arguments. No class of pandas,
numpy or gym-mtsim is imported or called, and the frames are put together from those records.
"""

import io
import pickle
import pickletools
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from mtsim_marl.data.bars import mark_extra_columns
from mtsim_marl.data.limits import MOST_CELLS, check_limit, check_symbol_count
from mtsim_marl.data.symbols import SymbolInfo
from mtsim_marl.errors import InputError
from mtsim_marl.files import refusing_damage

FIRST_BYTE = pickle.PROTO
_KNOWN = {
    "builtins": ("slice",),
    "functools": ("partial",),
    "datetime": ("timedelta", "timezone"),
    "pytz": ("_UTC", "_p"),
    "gym_mtsim.metatrader.symbol": ("SymbolInfo",),
    "numpy": ("dtype", "ndarray"),
    **dict.fromkeys(("numpy.core.multiarray", "numpy._core.multiarray"), ("_reconstruct",)),
    "pandas._libs.arrays": ("__pyx_unpickle_NDArrayBacked",),
    "pandas._libs.internals": ("_unpickle_block",),
    "pandas._libs.tslibs.offsets": ("Minute", "Hour", "Day", "BusinessDay"),
    "pandas.core.arrays.datetimes": ("DatetimeArray",),
    "pandas.core.dtypes.dtypes": ("DatetimeTZDtype",),
    "pandas.core.frame": ("DataFrame",),
    "pandas.core.indexes.base": ("Index", "_new_Index"),
    "pandas.core.indexes.datetimes": ("DatetimeIndex", "_new_DatetimeIndex"),
    "pandas.core.internals.blocks": ("new_block",),
    "pandas.core.internals.managers": ("BlockManager",),
}
_NUMBERS = ("f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "b1")


class _Inert:
    """What a call in the pickle was given, and the state that its result was then given."""

    arguments: tuple[Any, ...]
    state: Any = None

    def __new__(cls, *arguments: Any) -> "_Inert":
        inert = super().__new__(cls)
        inert.arguments = arguments
        return inert

    def __call__(self, *arguments: Any) -> "_Inert":
        """pandas 1 makes its blocks through a `partial`."""
        return _Inert(*arguments)

    def __setstate__(self, state: Any) -> None:
        self.state = state


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> type:
        if name not in _KNOWN.get(module, ()):
            raise InputError(f"it refers to {module}.{name}, which gym-mtsim's files do not hold.")
        return type(name, (_Inert,), {})


def is_gym_mtsim_file(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        opening = file.read(1024)
    return opening.startswith(FIRST_BYTE) and b"gym_mtsim" in opening


def read_pickle(content: bytes, name: str) -> tuple[dict[str, pl.DataFrame], dict[str, SymbolInfo]]:
    """The frames and contracts, for `as_written`."""
    foreign = f"{name} is not a file from gym-mtsim's save_symbols, or it is cut short or damaged"
    with refusing_damage(foreign):
        try:
            return _read(content)
        except InputError as error:
            raise InputError(f"{name} was not opened, and none of it was run: {error}") from None


def _read(content: bytes) -> tuple[dict[str, pl.DataFrame], dict[str, SymbolInfo]]:
    # The unpickler allocates what a length or a memo index asks for before it looks.
    for opcode, argument, _ in pickletools.genops(content):
        if opcode.name.endswith("PUT") and int(argument or 0) > len(content):
            raise ValueError("a memo index is out of range")
    infos, frames = _Unpickler(io.BytesIO(content)).load()
    check_symbol_count(len(frames))
    # Counted before any is copied, since a pickle can name one array any number of times.
    cells = sum(_numbers(b.arguments[0]).size for f in frames.values() for b in _blocks(f))
    check_limit("Rows times columns", cells, MOST_CELLS)
    contracts = {symbol: _contract(info) for symbol, info in infos.items()}
    tables = {symbol: _table(frame) for symbol, frame in frames.items()}
    return tables, {symbol: info for symbol, info in contracts.items() if symbol in tables}


def _contract(info: _Inert) -> SymbolInfo:
    values = [info.state[field.name] for field in fields(SymbolInfo) if not field.kw_only]
    # A pickled int can be too large for a float, which is best found out here.
    floated: list[Any] = [float(value) if isinstance(value, int) else value for value in values]
    return SymbolInfo(*floated)


def _blocks(frame: _Inert) -> Any:
    return frame.state["_mgr"].arguments[0]


def _table(frame: _Inert) -> pl.DataFrame:
    header, index = frame.state["_mgr"].arguments[1]
    labels = header.arguments[1]["data"].state[-1]
    stamps = index.arguments[1]["data"].state[1]
    unit = stamps.state[2].state[-1][1][0].decode()
    if unit not in ("s", "ms", "us", "ns"):
        raise ValueError("the times have no unit")
    # pandas keeps times in UTC, whatever zone it shows them in.
    times = _numbers(stamps, "i8").astype(f"M8[{unit}]").astype("M8[us]")

    columns = {}
    for block in _blocks(frame):
        values, places = block.arguments[:2]
        is_slice = type(places).__name__ == "slice"
        chosen = range(len(labels))[slice(*places.arguments)] if is_slice else _numbers(places)
        for place, column in zip(chosen, _numbers(values), strict=True):
            columns[str(labels[place])] = column.astype(np.float64)
    names = dict(zip(columns, mark_extra_columns(columns), strict=True))
    return pl.DataFrame(columns).rename(names).with_columns(time=pl.Series(times))


def _numbers(array: _Inert, kind: str | None = None) -> np.ndarray:
    _, shape, dtype, is_fortran, content = array.state
    kind = kind or dtype.arguments[0]
    if kind not in _NUMBERS:
        raise InputError("a frame in it has a column that is not of numbers.")
    order = ">" if dtype.state[1] == ">" else "<"
    return np.frombuffer(content, order + kind).reshape(shape, order="F" if is_fortran else "C")
