"""Turning what an organiser names, such as a folder of entries, into agents with their files."""

import ast
import os
import warnings
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from mtsim_marl.agents import BUILT_IN
from mtsim_marl.agents.loading import AgentSpec, distinct, with_names
from mtsim_marl.arena.tournament.belongings import parsed, places_of, wanted_beside, with_belongings
from mtsim_marl.arena.tournament.failures import cause_of
from mtsim_marl.arena.tournament.packing import PackedAgent, pack, read_module
from mtsim_marl.errors import AgentError, InputError

_OTHER_ENTRIES = (".policy", ".jsonl", ".ndjson", ".json")
_ARCHIVES = (".zip", ".ipynb", ".rar", ".7z")
_BUILT_IN_CLASSES = {agent.__name__ for agent in BUILT_IN.values()}


class Submission(NamedTuple):
    """An entry's Python file. With a `folder`, everything in that is the entry's own."""

    file: Path
    entries: Path  # the folder that the organiser named
    folder: Path | None = None
    spec: AgentSpec | None = None  # if more than the file was named

    @classmethod
    def lone(cls, spec: AgentSpec) -> "Submission | None":
        """As its file would be in a folder of entries. None if it names no Python file."""
        file = Path(spec.source.rpartition(":")[0])
        return cls(file.resolve(), file.resolve(), spec=spec) if file.suffix == ".py" else None


def name_entrants(agents: Any) -> tuple[dict[str, Any], bool]:
    """As `with_names`, and whether any of them came from a folder.

    A folder stands for all the entries in it or, if it has a name, for one.
    """
    if _is_folder(agents):
        agents = [agents]
    if isinstance(agents, Mapping | str) or not isinstance(agents, Sequence):
        named = with_names(agents)
        entrants = {name: one_entry(agent) for name, agent in named.items()}
        return entrants, any(map(_is_folder, named.values()))
    found: list[tuple[str, Any]] = []
    plain = 0
    for agent in agents:
        if _is_folder(agent):
            found += _entries_in(Path(agent).resolve())
        elif _is_folder(place := _after_name(agent)):
            found.append((agent.partition("=")[0], one_entry(place)))
        else:
            found += with_names([agent]).items()
            plain += 1
    names = distinct(name for name, _ in found)
    entrants = with_names({name: agent for name, (_, agent) in zip(names, found, strict=True)})
    return entrants, plain < len(agents)


def one_entry(agent: Any) -> Any:
    """What a folder holds, if it is one. Otherwise the agent as it is."""
    if not _is_folder(agent):
        return agent
    folder = Path(agent).resolve()
    if (entry := _entry_of_folder(folder, folder)) is None:
        raise InputError(f"{agent} holds no entry. Name its file agent.py.")
    return entry


def pack_entrants(
    agents: Mapping[str, Any], prices: Path | None, trusted: bool
) -> list[PackedAgent]:
    bare = [pack(name, _as_given(name, agent)) for name, agent in agents.items()]
    private = () if trusted else {place for packed in bare for place in places_of(packed)}
    return [_complete(packed, agents[packed.name], prices, trusted, private) for packed in bare]


def _as_given(name: str, agent: Any) -> Any:
    if not isinstance(agent, Submission):
        return agent
    return agent.spec or AgentSpec(name, f"{agent.file}:", {})


def _complete(
    packed: PackedAgent, agent: Any, prices: Path | None, trusted: bool, private: Collection[Path]
) -> PackedAgent:
    if not isinstance(agent, Submission):
        return with_belongings(packed, prices)
    if agent.folder:
        return with_belongings(packed, prices, agent.entries, is_whole=True, private=private)
    if trusted:  # it plays from the organiser's folder, so its copy needs what it finds there
        return with_belongings(packed, prices)
    if wanted := wanted_beside(agent.file):
        warnings.warn(
            f"{agent.file.name} does not get {', '.join(wanted)}, since a loose file may be "
            "anyone's. To give an entry its own files, put them with it in a subfolder.",
            stacklevel=1,
        )
    return with_belongings(packed, prices, agent.entries, private=private)


def _after_name(agent: Any) -> str:
    return agent.partition("=")[2] if isinstance(agent, str) else ""


def _is_folder(agent: Any) -> bool:
    return isinstance(agent, str | Path) and agent not in ("", *BUILT_IN) and os.path.isdir(agent)  # noqa: PTH112


def _entries_in(folder: Path) -> Iterator[tuple[str, Any]]:
    """Each file or subfolder that holds an agent."""
    paths = _visible(folder)
    files = _agent_files(paths)
    folders = {p: entry for p in paths if p.is_dir() and (entry := _entry_of_folder(p, folder))}
    others = [path for path in paths if _is_playable(path)]
    entries = sorted([*files, *folders, *others])
    if not entries:
        raise InputError(f"{folder} holds no entry: no .py file with an agent, and no subfolder.")
    doubtful = (p for p in paths if p.is_dir() or p.suffix.lower() in (".py", *_ARCHIVES))
    if left_out := [path.name for path in doubtful if path not in entries]:
        warnings.warn(
            f"These are left out, since they hold no agent: {', '.join(left_out)}. An entry is a "
            ".py file with a class that has act, or a folder with such a file.",
            stacklevel=1,
        )
    for path in entries:
        # A zip file from Windows may leave names that are not UTF-8.
        name = os.fsencode(path.name if path in folders else path.stem).decode(errors="replace")
        if path in folders:
            yield name, folders[path]
        else:
            yield name, Submission(path, folder) if path in files else _as_text(path)


def _entry_of_folder(folder: Path, entries: Path) -> Submission | str | None:
    paths = _visible(folder, is_one_entry=True)
    if len(paths) == 1 and paths[0].is_dir() and not paths[0].is_symlink():  # as from a zip file
        return _entry_of_folder(paths[0], entries)
    if (folder / "tournament.json").exists():
        return None
    files = [path for path in paths if path.name in ("agent.py", "Agent.py")][-1:]
    if len(files := files or _agent_files(paths, is_one_entry=True)) > 1:
        names = ", ".join(file.name for file in files)
        raise InputError(f"{folder} holds several agents, in {names}. Name one of them agent.py.")
    others = (p for p in paths if p.suffix.lower() in _OTHER_ENTRIES[:-1] and _is_playable(p))
    return Submission(files[0], entries, folder) if files else next(map(_as_text, others), None)


def _as_text(path: Path) -> str:
    """For a saved policy or a file of batches. In a plain path, = would end a label."""
    reader = AgentSpec.parse(f"entry{path.suffix}").source
    return f"{reader}(path={str(path)!r})" if "=" in str(path) else str(path)


def _is_playable(path: Path) -> bool:
    """Whether it is a saved policy or a file of batches. It warns of one that only seems so."""
    if path.suffix.lower() not in _OTHER_ENTRIES or not path.is_file():
        return False
    try:
        AgentSpec.parse(_as_text(path)).make()
    except (InputError, AgentError) as error:
        warnings.warn(f"{path.name} is left out. {cause_of(error)}", stacklevel=1)
        return False
    return True


def _visible(folder: Path, is_one_entry: bool = False) -> list[Path]:
    """Without links, which may lead to a rival or the house, unless they stay within one entry."""
    paths = sorted(path for path in folder.iterdir() if not path.name.startswith((".", "__")))
    links = [path for path in paths if path.is_symlink()]
    if is_one_entry:
        links = [path for path in links if folder not in Path(os.path.realpath(path)).parents]
    if links:
        warnings.warn(
            f"These are left out of {folder}, since a link may lead to anyone's files: "
            f"{', '.join(path.name for path in links)}. Put a copy in place of each.",
            stacklevel=1,
        )
    return [path for path in paths if path not in links]


def _agent_files(paths: Sequence[Path], is_one_entry: bool = False) -> list[Path]:
    """One that cannot be parsed counts, so that its author hears of it.

    Among the files of one entry, only the likeliest count.
    """
    trees = {p: [*parsed(read_module(p))] for p in paths if p.suffix == ".py" and p.is_file()}
    nodes = {path: [node for tree in trees[path] for node in ast.walk(tree)] for path in trees}

    def imported_by(files: Iterable[Path]) -> set[str | None]:
        return {
            getattr(node, "module", None) or getattr(node, "name", None)
            for file in files
            for node in nodes[file]
            if isinstance(node, ast.ImportFrom | ast.alias)
        }

    # Only one entry's own folder has helpers. Elsewhere, an import would remove a rival.
    sure, likely, imported = [], [], imported_by(trees if is_one_entry else ())
    for path, own in nodes.items():
        functions = {node.name for node in own if isinstance(node, ast.FunctionDef)}
        bases = {
            getattr(base, "attr", getattr(base, "id", ""))
            for node in own
            if isinstance(node, ast.ClassDef)
            for base in node.bases
        }
        if "act" in functions or bases & _BUILT_IN_CLASSES:
            sure.append(path)
        elif (not trees[path] or bases or "strategy" in functions) and path.stem not in imported:
            likely.append(path)
    if not is_one_entry:
        return sorted([*sure, *likely])
    # A file that builds on a sure one, with no act of its own, may be the agent.
    stems = {path.stem for path in sure}
    files = sorted([*sure, *(p for p in likely if not sure or stems & imported_by([p]))])
    helpers = imported_by(sure)
    return [path for path in files if path.stem not in helpers] or files
