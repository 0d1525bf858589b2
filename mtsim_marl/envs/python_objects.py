"""Reading Python's objects from compiled code that has the GIL, by the C API of Python and numpy.

An object is its `id`, and 0 is none. Nothing here keeps or changes one. `types` is `KNOWN_TYPES`.
"""

import sys
from typing import Any

import numba
import numpy as np
from numba import float32, float64, int8, int32, int64
from numba.extending import intrinsic

from mtsim_marl.compiling import inlined

KNOWN_TYPES = (dict, np.ndarray, np.int64, np.float32, np.float64)
_DICT, _ARRAY, _INT64, _FLOAT32, _FLOAT64 = range(len(KNOWN_TYPES))

# Where fields lie in a `PyObject`, a `PyArrayObject` and a `PyArray_Descr`.
_HEAD = object.__basicsize__
_TYPE = _HEAD - 8
_DATA, _AXES, _SHAPE, _STRIDES, _, _DTYPE = range(_HEAD, _HEAD + 48, 8)
_SCALAR_TYPE, _BYTE_ORDER = _HEAD, _HEAD + 10
_FOREIGN_ORDER = ord(">" if sys.byteorder == "little" else "<")

item = numba.types.ExternalFunction("PyTuple_GetItem", int64(int64, int64))
size = numba.types.ExternalFunction("PyDict_Size", int64(int64))
_look_up = numba.types.ExternalFunction("PyDict_GetItem", int64(int64, int64))
_as_index = numba.types.ExternalFunction("PyNumber_AsSsize_t", int64(int64, int64))
_clear_error = numba.types.ExternalFunction("PyErr_Clear", numba.void())


@intrinsic
def _load(_typing: Any, address: Any, kind: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = context.get_value_type(signature.return_type).as_pointer()
        return builder.load(builder.inttoptr(arguments[0], pointer), align=1)

    return kind.instance_type(int64, kind), generate


@inlined
def _is_a(thing: int, known: int, types: int) -> bool:
    """Of exactly that type."""
    return bool(thing != 0 and _load(thing + _TYPE, int64) == item(types, known))


@inlined
def entry(mapping: int, key: int, types: int) -> int:
    """None unless it is a plain dict with this key."""
    return int(_look_up(mapping, key)) if _is_a(mapping, _DICT, types) else 0


@inlined
def whole_number(thing: int) -> int:
    """Or -1 for anything else."""
    number: int = _as_index(thing, 0) if thing else -1
    if number == -1:
        _clear_error()
    return number


@inlined
def read_row(array: int, row: np.ndarray, types: int) -> bool:
    """Copy it, if it is an array of the row's shape and of a known type. Says whether it is."""
    if not _is_a(array, _ARRAY, types) or _load(array + _AXES, int32) != 1:
        return False
    dtype, length = _load(array + _DTYPE, int64), _load(_load(array + _SHAPE, int64), int64)
    if length != len(row) or _load(dtype + _BYTE_ORDER, int8) == _FOREIGN_ORDER:
        return False
    data, stride = _load(array + _DATA, int64), _load(_load(array + _STRIDES, int64), int64)
    kind = _load(dtype + _SCALAR_TYPE, int64)
    is_whole, is_short = kind == item(types, _INT64), kind == item(types, _FLOAT32)
    if not (is_whole or is_short or kind == item(types, _FLOAT64)):
        return False
    for place in range(length):
        at = data + place * stride
        if is_whole:
            row[place] = _load(at, int64)
        else:
            row[place] = _load(at, float32) if is_short else _load(at, float64)
    return True
