"""The files that go with an entry, besides the modules beside it that it imports.

It plays from copies of them, so what works in a tournament works from its folder too.
"""

import ast
import contextlib
import fnmatch
import re
import sys
import warnings
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path

from mtsim_marl.arena.tournament.packing import (
    MOST_BYTES,
    MOST_FILES,
    PackedAgent,
    imported_files,
    locate,
    read_module,
)
from mtsim_marl.data import MarketData, store
from mtsim_marl.data.limits import check_limit
from mtsim_marl.errors import InputError, MissingExtra

_PLACEHOLDER = r"\{[^{}]*\}|%[\d.]*[a-z]"
_MAKERS_OF_PATHS = {"Path", "join", "joinpath", "with_name"}
_IMPORTERS = {"import_module", "__import__"}
_TABLES = {".csv", ".tsv", ".txt", ".gz", ".zip", ".json", ".parquet", ".feather", ".xlsx"}


def with_belongings(
    agent: PackedAgent,
    prices: Path | None,
    entries: Path | None = None,
    is_whole: bool = False,
    private: Collection[Path] = (),
) -> PackedAgent:
    """With the files that its code names or, if `is_whole`, all in its folder; but none of prices.

    Nothing tells whose a loose file in a folder of `entries` is, not even its name. So a lone file
    there gets none. An entry gets the modules that it imports from other folders on the path, but
    not from the current folder, the script's folder, or the `private` places of other agents.
    """
    if not agent.root:
        return agent
    root, own = Path(agent.root), agent.short_source.rpartition(":")[0]
    is_lone = entries is not None and not is_whole

    def is_own(path: Path) -> bool:
        return path == root / own if is_lone else root in path.resolve().parents

    files = {
        name: content
        for name, content in agent.files.items()
        if not entries or is_own(root / name) or name in agent.file_arguments.values()
    }
    trees = [tree for name in files if name.endswith(".py") for tree in parsed(files[name])]
    arguments = [
        ast.Constant(v) for k, v in agent.arguments.items() if k not in agent.file_arguments
    ]
    found: dict[str, bytes] = {}
    withheld: set[str] = set()
    for module in {name for tree in trees for name in _imports_in(tree)}:
        beside = root / f"{module}.py"
        folder, file = (root, beside) if beside.is_file() and not is_lone else locate(module)
        is_local = folder in (root, Path.cwd(), Path(sys.path[0]).resolve())
        if folder and file and not (entries and (is_local or entries in file.parents)):
            imported = imported_files(folder, file)
            # A place above this folder does not count, or a house agent's would hide all libraries.
            places = {place for place in private if place.is_relative_to(folder)}
            withheld |= {n for n in imported if places & {folder / n, *(folder / n).parents}}
            found |= {name: imported[name] for name in imported.keys() - withheld}
    if withheld:
        warnings.warn(
            f"{agent.name} does not get {', '.join(sorted(withheld))}, from the folder of another "
            "agent. To give all entries a module, keep it in a folder that holds no agent.",
            stacklevel=1,
        )

    names = {name for tree in (*trees, *arguments) for name in _names_in(tree)}
    modules = [root / name for name in files if name.endswith(".py")]
    named = (path for module in modules for path in _named_beside(module, names))
    taken, size = set(), 0
    for path in _all_in(root) if is_whole else named:
        if path in taken or not is_own(path):
            continue
        taken.add(path)
        if not _holds_prices(path, prices):
            size += path.stat().st_size
            check_limit(f"The number of files of {agent.name}", len(taken), MOST_FILES)
            check_limit(f"The bytes in the files of {agent.name}", size, MOST_BYTES)
            found[path.relative_to(root).as_posix()] = path.read_bytes()
    extras = {name: found[name] for name in sorted(found) if name not in files}
    return replace(agent, files=files | extras, extras=[*agent.extras, *extras])


def places_of(agent: PackedAgent) -> set[Path]:
    """The folders and files of its own code, for an agent that has no belongings yet."""
    # An object may hold code from several folders.
    modules = (name.removesuffix(".py").removesuffix("/__init__") for name in agent.extras)
    folders = {locate(module.replace("/", "."))[0] for module in modules}
    own = [Path(agent.root, name) for name in ("", *agent.files)] if agent.root else []
    return {*own, *filter(None, folders)}


def wanted_beside(file: Path) -> list[str]:
    """The files and folders beside this one that its code imports or names."""
    trees = [*parsed(read_module(file))]
    modules = {module.partition(".")[0] for tree in trees for module in _imports_in(tree)}
    paths = [path for path in _listed(file.parent) if path.name.removesuffix(".py") in modules]
    paths += _named_beside(file, {name for tree in trees for name in _names_in(tree)})
    return sorted({path.relative_to(file.parent).parts[0] for path in paths} - {file.name})


def parsed(code: bytes) -> Iterator[ast.AST]:
    """Its tree, if it has one."""
    with (
        contextlib.suppress(SyntaxError, ValueError, RecursionError, MemoryError),
        warnings.catch_warnings(action="ignore"),
    ):
        tree = ast.parse(code)
        yield tree


def _called(node: ast.AST) -> str:
    function = node.func if isinstance(node, ast.Call) else None
    return str(getattr(function, "attr", getattr(function, "id", "")))


def _text_of(node: ast.AST) -> str:
    """Of a string, with a star for each part that is filled in. Otherwise empty."""
    if isinstance(node, ast.JoinedStr):
        return "".join(_text_of(part) or "*" for part in node.values)
    value = node.value if isinstance(node, ast.Constant) else None
    return re.sub(_PLACEHOLDER, "*", value) if isinstance(value, str) and len(value) < 256 else ""


def _imports_in(tree: ast.AST) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield from (f"{node.module}{end}" for end in ("", *(f".{a.name}" for a in node.names)))
        elif isinstance(node, ast.Call) and _called(node) in _IMPORTERS:
            yield from (name for name in map(_text_of, node.args[:1]) if name.isidentifier())


def _names_in(tree: ast.AST) -> Iterator[str]:
    """Patterns for files and folders. A plain word counts only where it is part of a path."""
    for node in ast.walk(tree):
        texts = [text for text in [_text_of(node)] if re.search(r"[./\\]", text)]
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Div):
            texts = [_text_of(node.right)]
        elif isinstance(node, ast.Call) and _called(node) in _MAKERS_OF_PATHS:
            texts = [*map(_text_of, node.args)]
        parts = (part for text in texts for part in re.split(r"[/\\]", text))
        yield from (part for part in parts if re.search(r"\w", part))


def _named_beside(module: Path, names: set[str]) -> Iterator[Path]:
    """A folder that is named goes whole, unless files in it are named too."""
    patterns = {*names, *(module.stem + name for name in names)}
    pattern = re.compile("|".join(fnmatch.translate(name.replace("[", "[[]")) for name in patterns))

    def search(folder: Path) -> Iterator[Path]:
        for path in _listed(folder) if patterns else ():
            if pattern.match(path.name) and path.suffix != ".py":
                yield from [*search(path)] or _all_in(path) if path.is_dir() else [path]

    return search(module.parent)


def _all_in(folder: Path) -> Iterator[Path]:
    for path in _listed(folder):
        yield from _all_in(path) if path.is_dir() else [path]


def _listed(folder: Path) -> Iterator[Path]:
    """Files and folders, but for hidden ones, caches, environments and tournaments."""
    for path in sorted(folder.iterdir()):
        is_other = any((path / mark).exists() for mark in ("pyvenv.cfg", "tournament.json"))
        is_folder = path.is_dir() and not path.is_symlink() and not is_other
        if not path.name.startswith((".", "__pycache__", "__MACOSX")) and (
            is_folder or path.is_file()
        ):
            yield path


def _holds_prices(path: Path, prices: Path | None) -> bool:
    """The contest's own file, or any other that the importer can read as prices."""
    if prices and path.samefile(prices):
        return True
    if path.suffix.lower() not in _TABLES or path.stat().st_size > MOST_BYTES:
        return False
    with contextlib.suppress(InputError, MissingExtra), warnings.catch_warnings(action="ignore"):
        return store.is_ours(path.read_bytes()) or bool(MarketData.read_csv(path))
    return False
