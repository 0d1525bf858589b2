"""Making agents from the text that names them.

The text is `[LABEL=]SOURCE[(KEY=VALUE, ...)]`. A source is a built-in name, `file.py:Class` or
`module:Class`. In place of a class it may name a function of an `MtSimulator`. The path of a
`.policy` file is a source too, as is that of a `.json` or `.jsonl` file of batches, and that of a
`.py` file with one agent.
"""

import ast
import hashlib
import importlib
import inspect
import re
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

from mtsim_marl.agents import NAMED
from mtsim_marl.agents.agent import Agent
from mtsim_marl.agents.bridge import OrderBridge
from mtsim_marl.errors import AgentError, InputError, unknown

SCRIPT = "mtsim_marl:Script"
_FILES = {"policy": "mtsim_marl:Policy", "json": SCRIPT, "jsonl": SCRIPT, "ndjson": SCRIPT}
_FILE = rf"[^=]+\.(?i:{'|'.join(_FILES)})"
_SOURCE = rf"(?P<source>[^=]+?:[\w.]+|{_FILE}|[^=]+\.py|[^():=]+)(?P<arguments>\(.*\))?"
_QUOTED = r"""(?P<raw>\b[rR])?(?P<quote>['"])(?P<quoted>.*?)(?P=quote)"""
_BARE_PATH = r"""(?<==)\s*(?P<bare>[^'",=(\[{]*(?:\\|:/)[^,]*?)\s*(?=,|\)$)"""
_file_modules: set[str] = set()


@dataclass(frozen=True)
class AgentSpec:
    """How to make an agent, so that each match can have a fresh one."""

    name: str
    source: str
    arguments: dict[str, Any]

    @classmethod
    def parse(cls, text: str) -> "AgentSpec":
        # A label may hold any text, so try the shortest one after which a source follows.
        found = re.fullmatch(rf"(?:(?P<label>.+?)=)??{_SOURCE}", text.strip(), re.DOTALL)
        if not found:
            raise InputError(
                f"Cannot read the agent {text!r}. Write a built-in name, file.py:Class or "
                "module:Class, with any arguments after it, as in 'momentum(size=0.2)'."
            )
        source, arguments = found["source"].strip(), found["arguments"] or ""
        if re.fullmatch(_FILE, source) and not arguments:
            reader = _FILES[source.rpartition(".")[2].lower()]
            return cls(found["label"] or Path(source).stem, reader, {"path": source})
        name = found["label"] or source.rpartition(":")[2] + arguments
        if source.endswith(".py"):  # so it names no class
            name, source = found["label"] or Path(source).stem + arguments, f"{source}:"
        return cls(name, source, _read_arguments(arguments or "()"))

    def make(self) -> Agent:
        make = self.maker()
        try:
            return make()
        except Exception as error:
            if self.source == SCRIPT and isinstance(error, InputError):
                raise  # it names the file and the line
            raise AgentError(f"Cannot make {self.name}", error) from error

    def maker(self) -> Callable[[], Agent]:
        """Find the source, and check that it takes the arguments."""
        found = self._find()
        is_strategy = inspect.isfunction(found)
        if not is_strategy and not (inspect.isclass(found) and hasattr(found, "act")):
            raise InputError(f"{self.source} is not an agent: it is no class with an act method.")
        try:
            inspect.signature(found).bind(*["simulator"] * is_strategy, **self.arguments)
        except TypeError as error:
            takes = ", ".join(inspect.signature(found).parameters) or "no arguments"
            raise InputError(f"Cannot make {self.name}: {error}. It takes {takes}.") from None
        bound = partial(found, **self.arguments)
        return partial(OrderBridge.agent, bound) if is_strategy else bound

    def _find(self) -> Any:
        place, colon, attribute = self.source.rpartition(":")
        if not colon:
            if self.source not in NAMED:
                own = (
                    "Your own is written as file.py:Class, module:Class, file.policy or file.json."
                )
                raise InputError(f"{unknown('agent', self.source, NAMED)} {own}")
            return NAMED[self.source]
        module = _import(place)
        if not attribute:
            return _only_agent(module, Path(place).name)
        if not hasattr(module, attribute):
            agents = [name for name, value in vars(module).items() if hasattr(value, "act")]
            raise InputError(
                unknown(f"class in {place}", attribute, set(agents) - {"Agent", "ArrayAgent"})
            )
        return getattr(module, attribute)


def _only_agent(module: ModuleType, file: str) -> Any:
    """Its own class that none of its others builds on, or one that it imports, or `strategy`."""
    classes = [one for one in vars(module).values() if inspect.isclass(one) and hasattr(one, "act")]
    classes = [
        one for one in dict.fromkeys(classes) if not one.__module__.startswith("mtsim_marl.")
    ]
    own = [one for one in classes if one.__module__ == module.__name__] or classes
    last = [one for one in own if not any(one in other.__mro__[1:] for other in own)]
    if len(last) > 1:
        names = ", ".join(one.__name__ for one in last)
        raise InputError(f"{file} has several agents: {names}. Keep one, or write {file}:Class.")
    if not last and not inspect.isfunction(getattr(module, "strategy", None)):
        raise InputError(f"{file} has no agent: no class in it has an act method.")
    return last[0] if last else module.strategy


def load_features(text: str) -> Any:
    """The function that `file.py:function` or `module:function` names."""
    place, _, name = text.rpartition(":")
    if not place or not name.isidentifier():
        raise InputError(f"Cannot read the features {text!r}. Write them as file.py:function.")
    if not callable(function := getattr(_import(place), name, None)):
        raise InputError(f"{place} has no function {name!r} to compute the features.")
    return function


def with_names(agents: Mapping[str, Any] | Sequence[Any]) -> dict[str, Any]:
    """A mapping as it is. In a list, text goes by its label, and an object by its class."""
    if isinstance(agents, str) or not isinstance(agents, Mapping | Sequence) or not agents:
        raise InputError(f"Give a list of one or more agents, not {agents!r}.")
    if isinstance(agents, Mapping):
        return {name: _as_text(agent) for name, agent in agents.items()}
    agents = [*map(_as_text, agents)]
    return dict(zip(distinct(map(_name_of, agents)), agents, strict=True))


def _as_text(agent: Any) -> Any:
    return str(agent) if isinstance(agent, Path) else agent


def _name_of(agent: Any) -> str:
    if isinstance(agent, str):
        return AgentSpec.parse(agent).name
    strategy = getattr(agent, "strategy", None)
    named = strategy if inspect.isfunction(strategy) else agent
    return str(getattr(named, "__name__", type(named).__name__))


def distinct(names: Iterable[str]) -> list[str]:
    """The names, with a number after each repeat."""
    taken: dict[str, None] = {}
    for name in names:
        candidate, count = name, 1
        while candidate in taken:
            count += 1
            candidate = f"{name} #{count}"
        taken[candidate] = None
    return list(taken)


def _read_arguments(text: str) -> dict[str, Any]:
    try:
        in_python = re.sub(f"{_QUOTED}|{_BARE_PATH}", _as_literal, text)
        call = ast.parse(f"agent{in_python}", mode="eval").body
        if isinstance(call, ast.Call) and not call.args:
            return {str(word.arg): _read_value(word.value) for word in call.keywords}
    except (SyntaxError, ValueError):
        pass
    raise InputError(f"Cannot read the arguments {text}. Write them as (size=0.2, symbol='IBM').")


def _as_literal(found: re.Match[str]) -> str:
    """A backslash escapes nothing, since Windows paths are full of them."""
    text = found["bare"] or found["quoted"]
    are_all_doubled = "\\" not in text.replace("\\\\", "")  # as `repr` writes a path
    return repr(text.replace("\\\\", "\\") if are_all_doubled and not found["raw"] else text)


def _read_value(node: ast.expr) -> Any:
    """A Python literal, or a bare word, since shells eat quotation marks."""
    return node.id if isinstance(node, ast.Name) else ast.literal_eval(node)


def forget_files() -> None:
    """Have each agent's file run anew when it is next named."""
    while _file_modules:
        sys.modules.pop(_file_modules.pop(), None)


def _import(place: str) -> ModuleType:
    is_file = place.endswith(".py")
    if is_file and not Path(place).is_file():
        raise InputError(f"There is no file {place}.")
    # As with `python file.py` and `python -m`, the modules beside the agent can be imported.
    folder = str(Path(place).resolve().parent if is_file else Path.cwd())
    if folder not in sys.path:
        sys.path.append(folder)
    try:
        return _import_file(Path(place).resolve()) if is_file else importlib.import_module(place)
    except Exception as error:
        if isinstance(error, ModuleNotFoundError) and f"{place}.".startswith(f"{error.name}."):
            raise InputError(f"Cannot import {place}: {error}.") from None
        raise AgentError(f"Cannot import {place}", error) from error


def _import_file(path: Path) -> ModuleType:
    source = path.read_bytes()
    name = f"mtsim_marl_agent_{hashlib.sha256(bytes(path) + source).hexdigest()[:16]}"
    if name not in sys.modules:
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = str(path)
        _file_modules.add(name)
        try:
            exec(compile(source, path, "exec"), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]
