"""An agent with the files that it needs, so that it can be made afresh, here or elsewhere."""

import ast
import contextlib
import copy
import hashlib
import inspect
import io
import os
import pickle
import re
import sys
import sysconfig
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path
from typing import Any, cast

import cloudpickle

from mtsim_marl.agents.agent import Agent
from mtsim_marl.agents.loading import SCRIPT, AgentSpec, forget_files
from mtsim_marl.agents.script import Script
from mtsim_marl.arena.tournament.failures import MisnamedAgent
from mtsim_marl.arena.tournament.fingerprint import fingerprint
from mtsim_marl.arena.tournament.unpickling import AgentUnpickler, present_home
from mtsim_marl.data.limits import check_limit, read_at_most
from mtsim_marl.errors import AgentError, InputError
from mtsim_marl.market.setup import Setup
from mtsim_marl.market.terms import write_terms

_PACKAGE = Path(__file__).resolve().parents[2]
PICKLE = "agent.pickle"
LARGEST_MODULE = 2**26
LARGEST_FILE = 2**32  # that an argument names, or that holds an object
MOST_FILES, MOST_BYTES = 10_000, 2**29  # of an agent's modules, and again of its other files


@dataclass(frozen=True)
class PackedAgent:
    """`files` are by path under `root`. An agent that was given as an object has no `source`."""

    name: str
    source: str
    arguments: dict[str, Any]
    digest: str  # of all but its files
    root: str = ""
    file_arguments: dict[str, str] = field(default_factory=dict)  # argument: its key in `files`
    files: dict[str, bytes] = field(default_factory=dict)
    extras: list[str] = field(default_factory=list)  # the files that are no modules under `root`
    is_own_object: bool = False  # one that holds no code but the package's

    @property
    def is_built_in(self) -> bool:
        """Whether it runs no code but the package's, as policies and files of batches do."""
        module, colon, _ = self.source.rpartition(":")
        is_ours = module.partition(".")[0] == _PACKAGE.name and not module.endswith(".py")
        return is_ours or not colon if self.source else self.is_own_object

    @property
    def short_source(self) -> str:
        """Without its folder, which may be one of another system: Dask's workers need not match."""
        return re.split(r"[\\/]", self.source)[-1]

    def make(self) -> Agent:
        self._forget_modules()
        if self.source:
            return self._maker()()
        # Or cloudpickle would bring back a script's class as an earlier match left it.
        cloudpickle.cloudpickle._DYNAMIC_CLASS_TRACKER_BY_ID.clear()
        agent = AgentUnpickler(io.BytesIO(self.files[PICKLE])).load()
        return cast(Agent, agent() if isinstance(agent, type) else agent)

    def check(self) -> None:
        """Raise if text names no agent, or gives it arguments that it does not take."""
        if self.source:
            self._maker()

    def _maker(self) -> Callable[[], Agent]:
        try:
            return AgentSpec(self.name, self.source, copy.deepcopy(self.arguments)).maker()
        except InputError as error:
            if isinstance(error, AgentError):
                raise
            raise MisnamedAgent(str(error)) from None

    def _forget_modules(self) -> None:
        """Its own modules are run anew, so that nothing is left of an earlier match."""
        if self.root:
            sys.path[:] = [self.root, *(folder for folder in sys.path if folder != self.root)]
            own = {Path(file).parts[0].removesuffix(".py") for file in self.files if ".py" in file}
            forget_files()
            for name in list(sys.modules) if own & sys.modules.keys() else ():
                if name.partition(".")[0] in own:
                    del sys.modules[name]

    def write_files(self, folder: Path) -> None:
        for name, content in self.files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)

    def at(self, folder: Path) -> "PackedAgent":
        """The agent that uses the copies of its files in this folder."""
        place, _, attribute = self.short_source.rpartition(":")
        source = f"{folder / place}:{attribute}" if place.endswith(".py") else self.source
        moved = {argument: str(folder / name) for argument, name in self.file_arguments.items()}
        root, arguments = str(folder) if self.root else "", self.arguments | moved
        return replace(self, source=present_home(source), arguments=arguments, root=root)

    def check_unchanged(self) -> None:
        """Raise if a module that `make` would run is no longer as it was packed."""
        for name, content in self.files.items():
            path = Path(self.root, name)
            is_code = name.endswith(".py") and name not in (
                *self.file_arguments.values(),
                *self.extras,
            )
            if is_code and not (path.is_file() and path.read_bytes() == content):
                raise InputError(f"{path} has changed while the tournament was running.")


def pack(name: str, agent: Any) -> PackedAgent:
    """From text as on the command line, an agent's class, or an agent."""
    if isinstance(agent, str | AgentSpec):
        recipe = AgentSpec.parse(agent) if isinstance(agent, str) else agent
        source, arguments, files = recipe.source, recipe.arguments, {}
        module, _, attribute = source.rpartition(":")
        modules, identity = [module], f"{Path(module).name}:{attribute}".encode()
        if module.endswith(".py"):
            source = f"{Path(module).resolve()}:{attribute}"
    elif hasattr(agent, "act"):
        source, arguments, files = "", {}, {PICKLE: _pickled(name, agent)}
        identity, modules = fingerprint(agent)
    else:
        raise InputError(f"{agent!r} is not an agent. Give text, a class or an object with act.")

    places = [locate(module) for module in modules]
    root = next((folder for folder, _ in places if folder), None)
    borrowed: dict[str, bytes] = {}
    for folder, file in places:
        if folder and file:
            (files if folder == root else borrowed).update(imported_files(folder, file))
        elif file:
            identity += read_at_most(file, LARGEST_FILE)
    file_arguments = {}
    for argument, value in arguments.items():
        # On Windows, reading CON would wait for the keyboard.
        if not (isinstance(value, str | os.PathLike) and os.path.isfile(value)):  # noqa: PTH113
            continue
        with contextlib.suppress(OSError):
            content = read_at_most(Path(value), LARGEST_FILE)
            file_arguments[argument] = f"argument-{argument}/{Path(value).name}"
            files[file_arguments[argument]] = content

    plain = {key: value for key, value in arguments.items() if key not in file_arguments}
    digest = hashlib.sha256(identity + repr(sorted(plain.items())).encode())
    packages = {module.partition(".")[0] for module in modules} - sys.stdlib_module_names
    return PackedAgent(
        *(name, source, arguments, digest.hexdigest(), str(root or ""), file_arguments),
        files=borrowed | files,
        extras=sorted(borrowed.keys() - files.keys()),
        is_own_object=not source and packages <= {_PACKAGE.name, "numpy"},
    )


def check_scripts(agents: Mapping[str, Any], setup: Setup, first_days: range) -> None:
    """A fault in a file of batches would otherwise forfeit every match."""
    for agent, terms in zip(agents.values(), write_terms(setup), strict=True):
        if isinstance(agent, str) and (recipe := AgentSpec.parse(agent)).source == SCRIPT:
            agent = recipe.make()
        if isinstance(agent, Script):
            copy.copy(agent).warn_unless_it_fits(terms, first_days)


def _pickled(name: str, agent: Any) -> bytes:
    if isinstance(agent, type):
        try:
            inspect.signature(agent).bind()
        except TypeError as error:
            raise InputError(f"Cannot make {name}: {error}. Give an object of it.") from None
    try:
        content = bytes(cloudpickle.dumps(agent))
    except (TypeError, pickle.PicklingError) as error:
        raise InputError(f"{name} cannot be sent to a worker: {error}. Give its class.") from error
    check_limit(f"The size of {name} in bytes", len(content), LARGEST_FILE)
    return content


def locate(module: str) -> tuple[Path | None, Path | None]:
    """The folder that a module is imported from, unless it is installed, and its file."""
    if module.endswith(".py"):
        if not Path(module).is_file():
            raise InputError(f"There is no file {module}.")
        return Path(module).resolve().parent, Path(module).resolve()
    if module.partition(".")[0] in ("", "__main__", _PACKAGE.name):  # RULES_VERSION stands for ours
        return None, None
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    package, *parts = module.split(".")
    try:
        spec = find_spec(package)
    except (ImportError, ValueError):
        spec = None
    for part in parts:  # find_spec would run the package's code, which is for a worker to do
        spec = spec and PathFinder.find_spec(part, list(spec.submodule_search_locations or ()))
    if not spec or not spec.origin or not spec.has_location:
        return None, None  # making the agent will say so
    file = Path(spec.origin).resolve()
    libraries = [Path(sysconfig.get_path(name)).resolve() for name in ("purelib", "stdlib")]
    if "site-packages" in file.parts or set(libraries) & set(file.parents):
        return None, file
    return file.parents[module.count(".") + (file.name == "__init__.py")], file


def read_module(file: Path) -> bytes:
    return read_at_most(file, LARGEST_MODULE)


def imported_files(root: Path, first: Path) -> dict[str, bytes]:
    """The file, and every module under `root` that it imports, however indirectly or late."""
    found: dict[str, bytes] = {}
    waiting, size = [first], 0
    while waiting:
        if root not in (file := waiting.pop()).parents or not os.path.isfile(file):  # noqa: PTH113
            continue
        name = file.relative_to(root).as_posix()
        if name in found or name.startswith(f"{_PACKAGE.name}/"):  # kept in our source folder
            continue
        found[name] = read_module(file)
        size += len(found[name])
        check_limit(f"The number of modules of {first}", len(found), MOST_FILES)
        check_limit(f"The bytes in the modules of {first}", size, MOST_BYTES)
        waiting += reversed([*_possible_imports(root, file, found[name])])
    return found


def _possible_imports(root: Path, file: Path, content: bytes) -> Iterator[Path]:
    modules = [file.parent, file.parent.parent]
    with contextlib.suppress(SyntaxError, ValueError, RecursionError, MemoryError):
        for node in ast.walk(ast.parse(content)):
            if isinstance(node, ast.Import):
                modules += [root.joinpath(*alias.name.split(".")) for alias in node.names]
            elif isinstance(node, ast.ImportFrom):
                base = file.parents[node.level - 1] if 0 < node.level < len(file.parts) else root
                base = base.joinpath(*(node.module or "").split("."))
                modules += [base, *(base / alias.name for alias in node.names)]
    for module in modules:
        if root in module.parents:
            yield from (module / "__init__.py", module.with_name(f"{module.name}.py"))
