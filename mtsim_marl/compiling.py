"""How functions are compiled, and how their machine code is kept between runs.

Compiled functions allocate nothing: Python owns every array. That lets numba leave out
reference counting, which would otherwise cost more than the rules themselves.
"""

import contextlib
import functools
import gc
import hashlib
import re
import sys
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.core.caching import CompileResultCacheImpl, FunctionCache, NullCache
from numba.core.types.misc import unliteral
from numba.extending import intrinsic, overload

from mtsim_marl.deferring import on_first_call
from mtsim_marl.linking import PartCompiler, WholeCompiler

Function = TypeVar("Function", bound=Callable[..., Any])

Struct = Any
"""One element of a record array. Compiled code reads and writes its fields as attributes."""

PREPARING: ContextVar[Callable[[], Any]] = ContextVar("preparing", default=contextlib.nullcontext)
"""Gives the context in which an entry point is compiled, or loaded from disk."""

_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_PART_OPTIONS = {"no_cpython_wrapper": True, "pipeline_class": PartCompiler, **_OPTIONS}
_WHOLE_OPTIONS = {"pipeline_class": WholeCompiler, **_OPTIONS}
_IMPORT = re.compile(r"^from (mtsim_marl[\w.]*) import (\([^)]*|.*)", re.MULTILINE)
CACHE_LINE = 64  # bytes
_MOST_PREFETCHED = 4096  # bytes
_specialised: dict[Callable[..., Any], Any] = {}


def compiled(function: Function) -> Function:
    """Compile a function that only other compiled functions call."""
    return cast(Function, _once_for_all_constants(numba.njit(**_PART_OPTIONS)(function)))


def inlined(function: Function) -> Function:
    """As `compiled`, for a function on the hot path whose call would cost more than its body."""
    dispatcher = numba.njit(forceinline=True, **_PART_OPTIONS)(function)
    return cast(Function, _once_for_all_constants(dispatcher))


def pasted(function: Function) -> Function:
    """Copy a function into its callers, since numba cannot return a tuple that holds a record."""
    return cast(Function, numba.njit(inline="always")(function))


def entry_point(function: Function) -> Function:
    """Compile a function that Python calls, and keep the result on disk."""
    return cast(Function, _kept_on_disk(numba.njit(nogil=True, **_WHOLE_OPTIONS)(function)))


def brief_entry_point(function: Function) -> Function:
    """As `entry_point`, for work that takes less time than letting other threads run meanwhile."""
    return cast(Function, _kept_on_disk(numba.njit(**_WHOLE_OPTIONS)(function)))


def deferred(function: Function) -> Function:
    """As `compiled`, but only once it is first called. It is kept on disk by itself."""
    dispatcher = numba.njit(no_cpython_wrapper=True, **_WHOLE_OPTIONS)(function)
    return cast(Function, on_first_call(_kept_on_disk(dispatcher)))


def by_field(**ways: Callable[..., Any]) -> Callable[..., Any]:
    """For compiled code: the function whose keyword is a field of the record that it gets first."""

    def chosen(*arguments: Any) -> None:
        """Only numba calls it."""

    @overload(chosen, jit_options={"forceinline": True, **_PART_OPTIONS}, strict=False)
    def choose(record: Any, *_: Any) -> Any:
        return next(way for field, way in ways.items() if field in record.fields)

    return chosen


def specialised(function: Function, *arguments: Any) -> Function:
    """An entry point's machine code for arguments of these types, which it never checks.

    Each function may be specialised to one set of types only. numba's check of two dozen arrays
    takes longer than a small market's step.
    """
    if function not in _specialised:
        _specialised[function] = cast(Any, function).compile(tuple(map(numba.typeof, arguments)))
    return cast(Function, _specialised[function])


def call_unchecked(function: Callable[..., Any], *arguments: Any) -> Any:
    return (_specialised.get(function) or specialised(function, *arguments))(*arguments)


def _atomically(operation: str) -> Any:
    """For compiled code: change an array's first int64 in one act, and return what it was."""

    @intrinsic
    def change(_typing: Any, counter: Any, amount: Any) -> Any:
        def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
            address = context.make_array(counter)(context, builder, arguments[0]).data
            return builder.atomic_rmw(operation, address, arguments[1], "seq_cst")

        return numba.int64(counter, numba.int64), generate

    return change


atomic_add, atomic_swap = _atomically("add"), _atomically("xchg")


@intrinsic
def prefetch(_typing: Any, array: Any, stride: Any) -> Any:
    """For compiled code: have the processor fetch a byte in each `stride` of an array's start."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        parts, number = context.make_array(array)(context, builder, arguments[0]), ir.IntType(32)
        start = builder.bitcast(parts.data, cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [start.type, number, number, number])
        fetch = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        size, most = builder.mul(parts.nitems, parts.itemsize), cgutils.intp_t(_MOST_PREFETCHED)
        size = builder.select(builder.icmp_signed("<", size, most), size, most)
        with cgutils.for_range_slice(builder, size.type(0), size, arguments[1]) as (offset, _):
            builder.call(fetch, [builder.gep(start, [offset]), number(0), number(2), number(1)])

    return numba.void(array, numba.intp), generate


@intrinsic
def copy_start(_typing: Any, source: Any, target: Any, count: Any) -> Any:
    """For compiled code: `target[:count] = source[:count]`, for which numba would allocate."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        given, taking = (context.make_array(source)(context, builder, a) for a in arguments[:2])
        cgutils.raw_memcpy(builder, taking.data, given.data, arguments[2], given.itemsize)

    return numba.void(source, source, numba.intp), generate


@intrinsic(prefer_literal=True)
def knowing_length(_typing: Any, arrays: Any, name: Any, length: Any) -> Any:
    """For compiled code: the same named tuple, with one array's last axis known to the compiler."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        place = arrays.fields.index(name.literal_value)
        last_axis = arrays[place].ndim - 1
        shape = context.data_model_manager[arrays[place]].get_field_position("shape")
        return builder.insert_value(arguments[0], arguments[2], [place, shape, last_axis])

    return arrays(arrays, name, numba.intp), generate


def _once_for_all_constants(dispatcher: Any) -> Any:
    """numba would compile a function again for each constant that it is called with."""
    template = dispatcher.get_call_template
    dispatcher.get_call_template = lambda kinds, named: template([*map(unliteral, kinds)], named)
    return dispatcher


def _kept_on_disk(dispatcher: Any) -> Any:
    try:
        dispatcher._cache = _Cache(dispatcher.py_func)
    except RuntimeError:  # numba found no folder that it can write to
        dispatcher._cache = _NoCache()
    compile_or_load = dispatcher.compile

    def prepare(signature: Any) -> Any:
        with PREPARING.get()(), _without_collecting():
            return compile_or_load(signature)

    dispatcher.compile = prepare
    return dispatcher


@contextlib.contextmanager
def _without_collecting() -> Iterator[None]:
    """The compiler makes millions of objects. Searching them for garbage is a tenth of its time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


@functools.cache
def _fingerprint(module: str) -> str:
    """A hash of a module and of all that it imports from the package, however indirectly.

    That is all the source which its compiled code can call, or take a constant from.
    """
    hashes, waiting = {}, [module]
    while waiting:
        if (name := waiting.pop()) not in hashes and name in sys.modules:
            hashes[name], imported = _read_module(name)
            waiting += imported
    content = repr((numba.config.BOUNDSCHECK, sorted(hashes.items())))
    return hashlib.sha256(content.encode()).hexdigest()[:16]


@functools.cache
def _read_module(name: str) -> tuple[str, list[str]]:
    """A hash of its source, and all that may be a module among what it imports from the package."""
    source, imported = Path(str(sys.modules[name].__file__)).read_text("utf-8"), []
    for place, names in _IMPORT.findall(source):
        imported += [place, *(f"{place}.{part}" for part in re.findall(r"\w+", names))]
    return hashlib.sha256(source.encode()).hexdigest(), imported


@functools.cache
def _announce_compiling(remark: str) -> None:
    print(f"mtsim-marl: compiling the engine. {remark}", file=sys.stderr)


class _NoCache(NullCache):
    def load_overload(self, signature: Any, context: Any) -> None:
        _announce_compiling("Set NUMBA_CACHE_DIR to a writable folder to keep the result.")


class _FingerprintedFiles(CompileResultCacheImpl):
    def __init__(self, function: Callable[..., Any]) -> None:
        self._fingerprint = _fingerprint(function.__module__)
        super().__init__(function)

    def get_filename_base(self, fullname: str, abiflags: str) -> str:
        return str(super().get_filename_base(f"{fullname}@{self._fingerprint}", abiflags))


class _Cache(FunctionCache):
    """numba's own cache watches only the entry point's file, and would run stale callees."""

    _impl_class = _FingerprintedFiles

    def load_overload(self, signature: Any, context: Any) -> Any:
        loaded = None
        # A confined entry may not read it. numba's own method would first import all its compiler.
        with contextlib.suppress(PermissionError), self._guard_against_spurious_io_errors():
            loaded = self._load_overload(signature, context)
        if loaded is None:
            _announce_compiling("This happens once for each part of it.")
            self._delete_stale_files()
        return loaded

    def save_overload(self, signature: Any, result: Any) -> None:
        with contextlib.suppress(PermissionError):
            super().save_overload(signature, result)

    def _delete_stale_files(self) -> None:
        present = self._impl.filename_base
        for path in Path(self.cache_path).glob(f"{present.partition('@')[0]}@*.nb[ic]"):
            if present.rpartition(".")[0] not in path.name:
                with contextlib.suppress(OSError):
                    path.unlink()
