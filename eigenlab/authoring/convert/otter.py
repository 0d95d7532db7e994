"""Read otter-grader's master format, in which raw cells bound each question and its parts."""

import ast
import re
import textwrap
from contextlib import suppress
from dataclasses import replace
from typing import Any

import yaml

from ...notebooks.master import Role
from ..trials.exercises import span, tree_of
from .cells import Cell, hidden
from .marks import read_marks

_BOUNDARY = re.compile(
    r"(?i)#\s+(?:(begin|end)\s+(question|prompt|solution|tests)|assignment\s+config)"
)
_FENCED = re.compile(r"(?ms)^```otter *\n(.*?)^``` *$")
_CONFIG = re.compile(
    r"""(?is)\A\s*["']{3} *# *BEGIN TEST CONFIG(.*?)["']{3};? *# *END TEST CONFIG"""
)
_HIDDEN = re.compile(r"(?i)\A\s*#+ *hidden\b.*")
_IGNORED_CELL = re.compile(r"(?i)\s*#+ *ignore *#* *(\n|$)")
_IGNORED = re.compile(
    r"(?m)^.*# *BEGIN IGNORE(?s:.*?)# *END IGNORE *$\n?|^.*# IGNORE *$\n?"
    r"|^(import otter|grader = otter\.Notebook|grader\.(check|export))\b.*\n?"
)


def is_master(cells: list[Cell]) -> bool:
    return any(_boundary(cell) == ("begin", "question") for cell in _unfenced(cells))


def read_master(cells: list[Cell]) -> tuple[list[Cell], list[str]]:
    """The assignment's cells, and the files that its configuration lists."""
    found, files, opened = list[Cell](), list[str](), list[tuple[str, Cell]]()
    parts: dict[str, list[Cell]] = {}
    for cell in _unfenced(cells):
        side, block = _boundary(cell) or (None, "")
        if side == "":
            files += map(str, _settings(cell, cell.source).get("files") or [])
        elif side == "begin" and len(opened) == (block != "question"):
            opened.append((block, cell))
        elif side == "end" and opened and opened[-1][0] == block:
            start = opened.pop()[1]
            if not opened:
                found, parts = found + _question(start, parts), {}
        elif side:
            raise cell.refusal("this boundary is out of place.")
        elif not _IGNORED_CELL.match(cell.source):
            cell.source = _IGNORED.sub("", cell.source)
            block = opened[-1][0] if opened else ""
            if block in ("", "question"):
                read_marks(cell)
            block = "after" if block == "question" and "solution" in parts else block
            (parts.setdefault(block, []) if block else found).append(cell)
    if opened:
        raise opened[-1][1].refusal(f"there is no END {opened[-1][0].upper()} for it.")
    return found, files


def _unfenced(cells: list[Cell]) -> list[Cell]:
    """Where there are no raw cells, as in Colab, a boundary is a fenced block of Markdown."""
    return [
        replace(cell, cell_type="raw" if n % 2 else cell.cell_type, source=text)
        for cell in cells
        for n, text in enumerate(_FENCED.split(cell.source))
        if text.strip()
    ]


def _boundary(cell: Cell) -> tuple[str, str] | None:
    found = _BOUNDARY.match(cell.source) if cell.cell_type == "raw" else None
    return ((found[1] or "").lower(), (found[2] or "").lower()) if found else None


def _settings(cell: Cell, text: str) -> dict[str, Any]:
    with suppress(yaml.YAMLError):
        if isinstance(settings := yaml.safe_load(text) or {}, dict):
            return settings
    raise cell.refusal("its settings are not YAML of the form `name: value`.")


def _question(start: Cell, parts: dict[str, list[Cell]]) -> list[Cell]:
    settings = _settings(start, start.source)
    name, total = str(settings.get("name", "")), settings.get("points")
    prompt, solution, tests = (parts.get(block, []) for block in ("prompt", "solution", "tests"))
    code = [cell for cell in solution if cell.cell_type == "code"]
    prose = [cell for cell in solution if cell not in code]
    prompt += [cell for cell in prose if "otter_include" in cell.tags]
    for cell in code:
        read_marks(cell)
    answers = [cell for cell in code if cell.role == Role.ANSWER]
    tests = [_test(cell, name) for cell in tests if cell.cell_type == "code"]
    if settings.get("manual"):
        for cell in [] if answers else code:
            cell.source = f"### BEGIN SOLUTION\n{cell.source}\n### END SOLUTION"
        answers, tests = answers or code[:], []
        if prose or not code:
            asked = [cell.source for cell in prompt if cell.cell_type == "markdown"]
            prompt = [cell for cell in prompt if cell.cell_type != "markdown"]
            model = ["=== BEGIN SOLUTION ===", *(c.source for c in prose), "=== END SOLUTION ==="]
            text = "\n\n".join(asked + model)
            code.append(replace((prose or [start])[0], cell_type="markdown", source=text))
            answers.append(code[-1])
    try:
        _share_points(total, tests or answers)
    except (TypeError, ValueError):
        raise start.refusal("its points do not fit those of its tests.") from None
    for cell in answers:
        cell.role = Role.MANUAL if settings.get("manual") else Role.ANSWER
        cell.name, cell.is_tested = name, bool(tests)
    if settings.get("all_or_nothing") and tests:
        source, points = "\n".join(t.source for t in tests), sum(t.points or 0 for t in tests)
        tests = [replace(tests[0], source=source, points=points)]
    return [*parts.get("question", []), *prompt, *code, *parts.get("after", []), *tests]


def _share_points(total: Any, cells: list[Cell]) -> None:
    """As otter does: those without points of their own share what is left of the question's."""
    total = total.get("each", 1) * len(cells) if isinstance(total, dict) else total
    if isinstance(total, list):
        for cell, points in zip(cells, total, strict=True):
            cell.points = float(points)
        return
    stated, others = sum(c.points or 0 for c in cells), [c for c in cells if c.points is None]
    if (left := (0 if stated else 1) if total is None else total - stated) < -1e-9:
        raise ValueError
    for cell in others:
        cell.points = max(left, 0) / len(others)


def _test(cell: Cell, question: str) -> Cell:
    config = _CONFIG.match(_HIDDEN.sub("", cell.source))
    settings = _settings(cell, config[1]) if config else {}
    try:
        test = _asserted(_CONFIG.sub("", _HIDDEN.sub("", cell.source)).strip(), cell)
    except SyntaxError as error:
        raise cell.refusal(f"this test is not Python: {error.msg}.") from None
    test = hidden(test) if settings.get("hidden") or _HIDDEN.match(cell.source) else test
    points, name = settings.get("points"), f"test_{question}"
    return replace(cell, source=test, role=Role.TEST, name=name, points=points)


def _asserted(test: str, cell: Cell) -> str:
    """A test is a function that raises, or code whose saved output is what it must give."""
    last = (tree_of(test).body or [ast.Pass()])[-1]
    outputs = cell.original.get("outputs", [])
    shown = "".join(o["data"].get("text/plain", "") for o in outputs if "execution_count" in o)
    if printed := "".join(o["text"] for o in outputs if o.get("name") == "stdout"):
        body = textwrap.indent(ast.unparse(tree_of(test)), "    ")
        head = "import contextlib, io\nwith contextlib.redirect_stdout(io.StringIO()) as _printed:"
        return f"{head}\n{body}\nassert _printed.getvalue().split() == {printed!r}.split()"
    if isinstance(last, ast.FunctionDef):
        names = ["globals()" if given.arg == "env" else given.arg for given in last.args.args]
        return f"{test}\n\n{last.name}({', '.join(names)})"
    if not isinstance(last, ast.Expr):
        return test
    above, value = test.split("\n")[: span(last)[0] - 1], ast.unparse(last.value)
    shown = re.sub(r"\bnp\.(True|False)_|\bnp\.\w+\(([^(),]*)\)", r"\1\2", shown)
    check = f"assert {value}" if shown == "True" else f"assert repr({value}) == {shown!r}"
    with suppress(ValueError, SyntaxError):
        if shown != "True":
            expected = ast.literal_eval(shown or "None")
            check = f"assert ({value}) " + (f"== {expected!r}" if shown else "in (None, True)")
    return "\n".join([*above, check])
