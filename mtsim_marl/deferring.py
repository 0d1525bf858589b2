"""Compiling a function when compiled code first calls it, and not together with its caller.

Rules that many programs never use would otherwise take half of every first run.
"""

import ctypes
import pickle
from typing import Any

from llvmlite import binding, ir
from numba.core import cgutils, types
from numba.core.types.containers import StarArgTuple
from numba.extending import intrinsic

_Load = ctypes.CFUNCTYPE(ctypes.c_int8, ctypes.c_void_p, ctypes.c_size_t)
_kept_alive: list[object] = []


class StoppedHalfWay(KeyboardInterrupt):
    """Ctrl-C came while machine code waited for a function, so only part of its work is done."""


def on_first_call(dispatcher: Any) -> Any:
    """It must return nothing, and always get arguments of the same types."""
    # Machine code finds these two by name as it is loaded, so it can be kept on disk.
    name = f"{dispatcher.py_func.__module__}.{dispatcher.py_func.__name__}"
    address, called_with = ctypes.c_void_p(), set()

    @_Load
    def load(pickled_types: int, size: int) -> bool:
        """Says whether Ctrl-C stopped it, since no exception can pass through machine code."""
        try:
            kinds = pickle.loads(ctypes.string_at(pickled_types, size))
            dispatcher.compile(kinds)
            done = dispatcher.overloads[kinds]
            address.value = done.library.get_pointer_to_function(done.fndesc.llvm_func_name)
        except KeyboardInterrupt:
            return True
        return False

    _kept_alive.append((address, load))
    binding.add_symbol(f"{name}.address", ctypes.addressof(address))
    binding.add_symbol(f"{name}.load", ctypes.cast(load, ctypes.c_void_p).value)

    @intrinsic
    def call(_typing: Any, *given: Any) -> Any:
        def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
            called_with.add(given)
            if len(called_with) > 1:  # its one machine code would misread the others
                raise TypeError(f"{name} is deferred, but gets arguments of several types.")
            _call_by_name(context, builder, name, given, cgutils.unpack_tuple(builder, *arguments))
            return context.get_dummy_value()

        return types.none(StarArgTuple(given)), generate

    return call


def _call_by_name(context: Any, builder: Any, name: str, kinds: Any, values: Any) -> None:
    convention, module = context.call_conv, builder.module
    pointer = convention.get_function_type(types.none, kinds).as_pointer()
    address = ir.GlobalVariable(module, pointer, f"{name}.address")
    with cgutils.if_unlikely(builder, cgutils.is_null(builder, builder.load(address))):
        pickled = pickle.dumps(kinds)
        kind = ir.FunctionType(ir.IntType(8), [cgutils.voidptr_t, cgutils.intp_t])
        arguments = context.insert_const_bytes(module, pickled), cgutils.intp_t(len(pickled))
        was_stopped = builder.call(ir.Function(module, kind, f"{name}.load"), arguments)
        with cgutils.if_unlikely(builder, cgutils.is_true(builder, was_stopped)):
            convention.return_user_exc(builder, StoppedHalfWay)
        with cgutils.if_unlikely(builder, cgutils.is_null(builder, builder.load(address))):
            convention.return_user_exc(builder, RuntimeError, (f"{name} was not compiled.",))
    status, _ = convention.call_function(builder, builder.load(address), types.none, kinds, values)
    with cgutils.if_unlikely(builder, status.is_error):
        convention.return_status_propagate(builder, status)
