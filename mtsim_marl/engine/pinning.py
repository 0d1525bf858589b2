"""Handing many arrays to compiled code as one number.

To read the places and shapes of fifty arrays at each call takes longer than a small market's step.
"""

import ctypes
from collections.abc import Callable
from typing import Any, NamedTuple, cast

import numba
from numba.core.registry import cpu_target
from numba.extending import intrinsic

from mtsim_marl.compiling import brief_entry_point


class _Form(NamedTuple):
    kind: Any  # numba's type
    room: Any  # the type of a buffer that holds one
    store: Callable[[Any, int], None]


_forms: dict[type, _Form] = {}


class Pinned:
    """Keeps a named tuple of arrays for `unpin`. All tuples of a class must have the same types."""

    def __init__(self, content: tuple[Any, ...]) -> None:
        _, room, store = _forms.get(type(content)) or _new_form(content)
        self._content, self._room = content, room()
        self.address = ctypes.addressof(self._room)
        store(content, self.address)


@intrinsic
def unpin(_typing: Any, address: Any, named_tuple: Any) -> Any:
    """For compiled code: the tuple of this class that is pinned at the address."""
    kind = _forms[named_tuple.instance_class].kind

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        pointer = builder.inttoptr(arguments[0], context.get_value_type(kind).as_pointer())
        return builder.load(pointer)

    return kind(numba.int64, named_tuple), generate


def _new_form(content: tuple[Any, ...]) -> _Form:
    kind, context = numba.typeof(content), cpu_target.target_context
    store = cast(Any, _store).compile((kind, numba.int64))
    words = context.get_abi_sizeof(context.get_value_type(kind)) // 8 + 1
    return _forms.setdefault(type(content), _Form(kind, ctypes.c_int64 * words, store))


@intrinsic
def _write(_typing: Any, content: Any, address: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        builder.store(arguments[0], builder.inttoptr(arguments[1], arguments[0].type.as_pointer()))

    return numba.void(content, numba.int64), generate


@brief_entry_point
def _store(content: tuple[Any, ...], address: int) -> None:
    _write(content, address)
