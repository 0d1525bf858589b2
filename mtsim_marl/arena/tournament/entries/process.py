"""An entry's process as the referee holds it, on any system."""

import contextlib
import os
import re
import secrets
import shutil
import sys
import tempfile
import time
from pathlib import Path
from typing import IO, Protocol

from mtsim_marl.arena.tournament.entries.channel import Link
from mtsim_marl.arena.tournament.entries.preloading import Example
from mtsim_marl.arena.tournament.timing import TICK_SECONDS

Needs = tuple[list[str], Example] | None
"""What to preload."""

STEADY_ENVIRONMENT = {
    "PYTHONHASHSEED": "0",  # so that the order of an agent's sets is the same in every process
    "PYTHONUTF8": "1",
    **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS"), "1"),
}
# What Python needs in order to run. The organiser's other variables may hold keys and paths.
_PASSED_ON = re.compile(
    r"PATH|HOME|LANG|TZ|(LC_|PYTHON|NUMBA_|LD_|DYLD_|CONDA_|WINE).*|XDG_CACHE_HOME|"
    r"SYSTEMROOT|WINDIR|USERPROFILE|(LOCAL)?APPDATA|PROCESSOR_.*"
)
_FOR_ENTRIES = {
    "PYTHONUNBUFFERED": "1",
    "MPLBACKEND": "agg",
    "JOBLIB_MULTIPROCESSING": "0",  # or scikit-learn's n_jobs would need shared memory
    "MALLOC_ARENA_MAX": "2",  # each would take 64 MB of an entry's memory
    **dict.fromkeys(("USER", "USERNAME"), "entry"),
}
_STACK_SECONDS = 1.0
MOST_SHOWN = 4000  # bytes


class StarterLost(Exception):
    """The process that starts entries has died."""


class Starter(Protocol):
    def start(self, needs: Needs, stack: IO[bytes], output: IO[bytes]) -> tuple[int, Link]:
        """The id of a new process, and the referee's end of the link to it."""

    def show_stack(self, process: int) -> None: ...

    def kill(self, process: int) -> None:
        """Without waiting for it to end."""

    def end(self, process: int) -> int:
        """Its exit code."""

    def close(self) -> None: ...


def command_and_environment(module: str) -> tuple[list[str], dict[str, str]]:
    """For an interpreter that runs a module's `main`, from this same copy of the package."""
    start = f"import sys; sys.path[0] = sys.argv[1]; from {module} import main; main()"
    passed = {name: value for name, value in os.environ.items() if _PASSED_ON.fullmatch(name)}
    command = [sys.executable, "-c", start, str(Path(__file__).parents[4])]
    return command, passed | STEADY_ENVIRONMENT | _FOR_ENTRIES


def remove_folder(folder: Path) -> None:
    with contextlib.suppress(RecursionError):  # an entry may nest folders without end
        shutil.rmtree(folder, ignore_errors=True)
    with contextlib.suppress(OSError, RecursionError):
        _flatten(folder)
        shutil.rmtree(folder, ignore_errors=True)


def _flatten(top: Path) -> None:
    """Move every folder in it to the top, and make each one readable."""
    waiting = [top]
    while waiting:
        for path in list(waiting.pop().iterdir()):
            if not path.is_symlink() and path.is_dir():
                path.chmod(0o700)
                waiting.append(path.rename(top / secrets.token_hex(8)))


class EntryProcess:
    link: Link

    def __init__(self, starter: Starter, scratch: Path, keeps_output: bool) -> None:
        self._starter, self.scratch = starter, scratch
        self._id: int | None = None
        self._files = files = contextlib.ExitStack()
        self._stack: IO[bytes] = files.enter_context(_unnamed_file())
        self._output: IO[bytes] = files.enter_context(
            _unnamed_file() if keeps_output else Path(os.devnull).open("r+b")  # noqa: SIM115
        )

    def start(self, needs: Needs) -> None:
        self._id, self.link = self._starter.start(needs, self._stack, self._output)
        self._files.callback(self.link.close)

    def show_stack(self) -> None:
        """Have it write where it is, and end it."""
        assert self._id is not None
        self._starter.show_stack(self._id)
        give_up = time.monotonic() + _STACK_SECONDS
        while not os.fstat(self._stack.fileno()).st_size and time.monotonic() < give_up:
            time.sleep(TICK_SECONDS)
        time.sleep(TICK_SECONDS)
        self.end()

    def kill(self) -> None:
        if self._id is not None:
            with contextlib.suppress(StarterLost):
                self._starter.kill(self._id)

    def end(self) -> int | None:
        process, self._id = self._id, None
        return None if process is None else self._starter.end(process)

    def stack(self) -> str:
        """Of a crash or a hang, once it has ended."""
        return _opening(self._stack, "\n")

    def output(self) -> str:
        """The start of what it printed, if that was kept."""
        return _opening(self._output, "")

    def close(self) -> None:
        with self._files, contextlib.suppress(StarterLost):
            self.end()
        remove_folder(self.scratch)


def _unnamed_file() -> IO[bytes]:
    return tempfile.TemporaryFile(buffering=0)


def _opening(file: IO[bytes], lead: str) -> str:
    file.seek(0)
    text = file.read(MOST_SHOWN).decode(errors="replace").replace("\r\n", "\n")
    return text and lead + text
