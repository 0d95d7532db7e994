"""The answer bank: bank/<assignment>/<function>.py holds right answers, mistakes and examples.

A bank file imports its vocabulary from here. docs/checks.md describes the format.
"""

import ast
import re
import runpy
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from ..errors import EigenlabError

Answer = TypeVar("Answer", bound=Callable[..., Any])


@dataclass
class Example:
    """A small input for the visible check. `arguments` are in the function's order.

    Where many results are right, `holds(result, *arguments)` asserts what they have in common,
    and takes the place of the model's result. Students receive its source.
    """

    about: str
    arguments: dict[str, Any]
    view: str = "values"
    rtol: float = 1e-5
    atol: float = 1e-6
    holds: Callable[..., Any] | None = None


@dataclass
class Entry:
    """`kind` is what the visible check should find: "right", "known" or a general cause."""

    label: str
    kind: str
    cause: str
    source: str
    loses_points: bool = True


@dataclass
class Bank:
    examples: list[Example] = field(default_factory=list)
    returns: list[str] = field(default_factory=list)
    may_change: list[str] = field(default_factory=list)
    entries: list[Entry] = field(default_factory=list)
    equivalent: list[str] = field(default_factory=list)
    sources: dict[str, str] = field(default_factory=dict)  # of its functions, with their imports


def _marker(kind: str, cause: str = "", loses_points: bool = True) -> Callable[[Answer], Answer]:
    def mark(function: Answer) -> Answer:
        vars(function)["bank_entry"] = kind, cause, loses_points
        return function

    return mark


def mistake(cause: str, loses_points: bool = True) -> Callable[[Answer], Answer]:
    """Mark a wrong answer, with the sentence that a student who makes this mistake should read.

    With `loses_points=False`, the visible check must catch it and the hidden tests need not.
    """
    return _marker("known", cause, loses_points)


right = _marker("right")
changes_argument = _marker("changed")
reads_global = _marker("global")
forgets_return = _marker("no-return")
typed_in = _marker("constant")


def bank_files(root: Path, assignment: str) -> dict[str, Path]:
    return {path.stem: path for path in sorted((root / "bank" / assignment).glob("*.py"))}


def load_bank(path: Path) -> Bank:
    """Each marked function becomes an answer cell, under the name of the file."""
    try:
        names = runpy.run_path(str(path))
    except Exception as error:
        raise EigenlabError(f"bank/{path.parent.name}/{path.name}: {error!r}") from error
    text = path.read_text("utf-8")
    lines, nodes = text.split("\n"), ast.parse(text).body
    imports = [ast.unparse(node) for node in nodes if isinstance(node, ast.Import | ast.ImportFrom)]
    entries, sources = [], {}
    for node in nodes:
        if isinstance(node, ast.FunctionDef):
            source = "\n".join(lines[node.lineno - 1 : node.end_lineno])
            words = set(re.findall(r"\w+", source))
            used = [line for line in imports if words & set(re.findall(r"(\w+)(?:,|$)", line))]
            cell = "\n".join([*(line for line in used if "eigenlab" not in line), source])
            sources[node.name] = cell
            if hasattr(names[node.name], "bank_entry"):
                kind, cause, loses_points = names[node.name].bank_entry
                cell = cell.replace(f"def {node.name}(", f"def {path.stem}(", 1)
                entries.append(Entry(node.name, kind, cause, cell, loses_points))
    return Bank(
        names.get("EXAMPLES", []),
        names.get("RETURNS", ["the result"]),
        names.get("MAY_CHANGE", []),
        entries,
        names.get("EQUIVALENT_MUTANTS", []),
        sources,
    )
