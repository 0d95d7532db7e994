"""Which cell made each result, so that a cell that meets an old one can say what to run again."""

import ast
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from ._code import as_written, definition_of, globals_read_by, parsed


@dataclass
class _Origin:
    cell: str  # how to find it
    value: Any  # what the name held when that cell ended
    versions: dict[str, list[str]]  # of the student's functions behind the value
    reads: set[str]


_origins: dict[str, _Origin] = {}
_UNSET = object()


def _version(function: Any) -> list[str]:
    parts = [as_written(function), *globals_read_by(as_written(function)).values()]
    own = [p for p in parts if getattr(p, "__globals__", 0) is getattr(parts[0], "__globals__", 1)]
    return [ast.dump(definition) for part in own if (definition := definition_of(part))]


def _names_in(text: str) -> tuple[dict[str, str], set[str]]:
    """The names that a cell sets, each with its line, and those that it takes from other cells."""
    nodes: list[Any] = [node for part in parsed(text) for node in ast.walk(part)]
    names: list[Any] = [node for node in nodes if isinstance(node, ast.Name)]
    stores = [(n.id, n) for n in names if isinstance(n.ctx, ast.Store)]
    stores += [(n.name, n) for n in nodes if isinstance(n, ast.FunctionDef)]
    sets = {name: text.split("\n")[node.lineno - 1].strip() for name, node in reversed(stores)}
    local = {*sets, *(node.arg for node in nodes if isinstance(node, ast.arg))}
    return sets, {node.id for node in names} - local


def record(notebook: dict[str, Any], text: str, count: int, used: list[str], ended: bool) -> None:
    """Note what a cell has made with the functions in `used`, or has failed to make."""
    sets, reads = _names_in(text)
    functions = {*used, *(f for name in reads & _origins.keys() for f in _origins[name].versions)}
    versions = {name: _version(notebook.get(name)) for name in functions}
    for name, line in sets.items():
        value, cell = notebook.get(name, _UNSET), f"[{count}], which has `{line}`"
        if ended and (value is _UNSET or callable(value)):
            _origins.pop(name, None)
        elif ended or value is _UNSET:
            _origins[name] = _Origin(cell, value, versions, reads)
        elif name in _origins:
            _origins[name].cell = cell


def _outdated(notebook: dict[str, Any], names: Iterable[str], seen: set[str]) -> Iterator[str]:
    for name in sorted(_origins.keys() & names):
        origin = _origins[name]
        # A value that the student has set in a cell of their own is theirs to keep.
        if name not in seen and notebook.get(name, _UNSET) is origin.value:
            seen.add(name)
            if origin.value is _UNSET or _changed(notebook, origin):
                yield from _outdated(notebook, origin.reads, seen)
                yield name


def _changed(notebook: dict[str, Any], origin: _Origin) -> list[str]:
    return sorted(f for f, old in origin.versions.items() if _version(notebook.get(f)) != old)


def what_to_run_first(notebook: dict[str, Any], text: str) -> str:
    """A sentence if the cell uses results that are missing or out of date; or ""."""
    names = list(_outdated(notebook, _names_in(text)[1], set())) if _origins else []
    if not names:
        return ""
    first = _origins[names[0]]
    why = "which has not been computed yet"
    if first.value is not _UNSET:
        why = f"which was computed before you changed {_changed(notebook, first)[0]}"
    cells = {_origins[name].cell.partition(",")[0]: _origins[name].cell for name in names}
    steps = "".join(f"\n  Run cell {cell}." for cell in cells.values())
    return f"this cell waits for {names[0]}, {why}.{steps}\n  Then run this one again."
