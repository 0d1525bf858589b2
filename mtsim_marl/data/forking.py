"""Work for polars in a forked process.

A fork copies no threads, so polars would wait for ever for those that it started in the parent.
Such a process hands the work to a fresh interpreter, which ends when it does.
"""

import functools
import inspect
import os
import pickle
import pkgutil
import re
import signal
import subprocess
import sys
import threading
import traceback
import warnings
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

import cloudpickle

from mtsim_marl.data.warning import warn_user
from mtsim_marl.errors import InputError

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_POLARS_THREAD = re.compile(r"polars-\d|async-executor|tokio")
_SERVE = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"
_ADVICE = "Start processes with 'spawn' or 'forkserver', since polars hangs in a forked one."


def fork_safe(work: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """For a function or class of this package that changes none of its arguments."""

    @functools.wraps(work, updated=())
    def call(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        if _helper is None:
            return work(*arguments, **keywords)
        result: Result = _helper.call(f"{work.__module__}:{work.__qualname__}", arguments, keywords)
        return result

    return call


def refuse_in_fork(doing: str) -> None:
    """Before work for polars that cannot be handed over."""
    if _helper is not None:
        raise InputError(f"{doing} is not possible in a forked process. {_ADVICE}")


class Helper:
    """The fresh interpreter, which starts at the first call."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()

    def call(self, name: str, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        try:
            request = cloudpickle.dumps((name, Path.cwd(), arguments, keywords))
        except (pickle.PicklingError, TypeError) as error:
            raise InputError(
                f"In a forked process, settings and data must be picklable: {error}. {_ADVICE}"
            ) from error
        with self._lock:
            result, failure, warned = pickle.loads(self._exchange(request))
        for warning in warned:
            warn_user(warning)
        if failure:
            raise failure
        return result

    def close(self) -> None:
        """End the process. Any thread may call this."""
        if process := self._process:
            process.kill()
            process.wait()

    def _exchange(self, request: bytes) -> bytes:
        process: Any = self._process or subprocess.Popen(
            [sys.executable, "-c", _SERVE, *map(str, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self._process = process
        try:
            pickle.dump(request, process.stdin)
            process.stdin.flush()
            return bytes(pickle.load(process.stdout))
        except BaseException as error:  # Ctrl-C too, or the next call would get this one's answer
            self._process = None
            process.kill()
            process.wait()
            if isinstance(error, OSError | EOFError | pickle.UnpicklingError):
                raise InputError(f"The process that reads the data has ended. {_ADVICE}") from error
            raise


def serve() -> None:
    """The helper's side: answer each request on standard input, until that is closed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # a features function may print
    with suppress(EOFError, BrokenPipeError), answers:
        while True:
            pickle.dump(_answer(pickle.load(sys.stdin.buffer)), answers)
            answers.flush()


def _answer(request: bytes) -> bytes:
    result = failure = None
    with warnings.catch_warnings(record=True) as warned:
        try:
            name, folder, arguments, keywords = pickle.loads(request)
            os.chdir(folder)
            result = inspect.unwrap(pkgutil.resolve_name(name))(*arguments, **keywords)
        except Exception as error:
            failure = error
            if not isinstance(error, InputError):
                error.add_note(traceback.format_exc())
    return bytes(cloudpickle.dumps((result, failure, [warning.message for warning in warned])))


def _has_polars_threads() -> bool:
    """Only Linux names its threads. Elsewhere, assume the worst."""
    names = []
    for path in Path("/proc/self/task").glob("*/comm"):
        with suppress(OSError):  # the thread has just ended
            names.append(path.read_text(errors="replace"))
    return not names or any(map(_POLARS_THREAD.match, names))


def _before_fork() -> None:
    global _child_needs_helper
    _child_needs_helper = _helper is not None or _has_polars_threads()


def _in_child() -> None:
    global _helper
    _helper = Helper() if _child_needs_helper else None


_helper: Helper | None = None
_child_needs_helper = False
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_child=_in_child)
