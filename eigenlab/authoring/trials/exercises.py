"""What an answer cell asks for: its functions, its classes, and its other solution lines."""

import ast
import re
import warnings
from dataclasses import dataclass

from ...notebooks.code import is_python

_MAGIC = re.compile(r"(?m)^([ \t]*)(?:[\w, ]+= *)?[%!](?![=\s]).*")


@dataclass(eq=False)
class Exercise:
    name: str  # of the function or class, or else the first that its lines set
    kind: str  # "function", "class" or "lines"
    position: int  # of its cell, among the code cells
    source: str  # of the whole cell, without magics
    lines: list[int]  # those of the solution
    code: str  # the statements that hold them

    @property
    def key(self) -> str:
        return f"{self.position} {self.name} {self.kind}"


def without_magics(cell: str) -> str:
    """The lines keep their numbers."""
    return cell if is_python(cell) else _MAGIC.sub(r"\1pass", cell)


def tree_of(cell: str) -> ast.Module:
    with warnings.catch_warnings(action="ignore"):
        return ast.parse(without_magics(cell))


def span(node: ast.stmt) -> range:
    first = min(part.lineno for part in [node, *getattr(node, "decorator_list", [])])
    return range(first, (node.end_lineno or first) + 1)


def exercises_in(position: int, cell: str) -> list[Exercise]:
    """As in nbgrader, a cell with no markers is all solution."""
    solution, is_inside = set(), "BEGIN SOLUTION" not in cell
    for number, line in enumerate(cell.split("\n"), start=1):
        is_inside = (is_inside or "BEGIN SOLUTION" in line) and "END SOLUTION" not in line
        solution |= {number} if is_inside else set()
    found: dict[str, Exercise] = {}
    for node in tree_of(cell).body:
        if (lines := solution.intersection(span(node))) and "Import" not in type(node).__name__:
            name, kind = _subject(node)
            blank = Exercise(name, kind, position, without_magics(cell), [], "")
            exercise = found.setdefault("" if kind == "lines" else name, blank)
            exercise.name = exercise.name or name
            exercise.lines += sorted(lines)
            exercise.code += ast.unparse(node) + "\n"
    return list(found.values())


def _subject(node: ast.stmt) -> tuple[str, str]:
    if isinstance(node, ast.FunctionDef | ast.ClassDef):
        return node.name, "class" if isinstance(node, ast.ClassDef) else "function"
    names = (n for n in ast.walk(node) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store))
    is_lambda = isinstance(node, ast.Assign) and isinstance(node.value, ast.Lambda)
    return next((n.id for n in names), ""), "function" if is_lambda else "lines"
