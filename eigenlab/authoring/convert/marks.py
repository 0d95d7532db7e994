"""Rewrite the marks that people put on solutions as nbgrader's."""

import ast
import re
from collections.abc import Collection

from ...notebooks.master import Role
from ..trials.exercises import span, tree_of
from .cells import Cell

_EDIT = re.compile(r"(?i)#[# <-]*(?:please )?edit +(?:this|the|these) +(function|class|cell|code)")
_LINE = re.compile(
    r"\s*#+ *(?:<[-=–— ]+(?i:solution|edit this line)\b.*|SOLUTION\b( NO PROMPT)?.*)$"
)
_BOUND = re.compile(r"(?i)#+ *(begin|start|end)[ _](?:of )?solution\b( no prompt)?[ #-]*$")
_PROMPT = re.compile(r"""(?ms)^[ \t]*["']{3} *# *BEGIN PROMPT *\n(.*?)^[^\n]*# *END PROMPT *$\n?""")
_WRITTEN = re.compile(
    r"(?ims)^[#>*_ ]*(?:model |sample )?(?:solution|answer)[*_]*(?: *:|\.[*_]| *$)[*_]*(.*)"
)
_BLOCK = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


def answers_apart(cells: list[Cell]) -> list[Cell]:
    """In text, what follows a heading or a bold "Solution" or "Answer" is one to withhold."""
    found = []
    for cell in cells:
        is_plain = cell.cell_type == "markdown" and "BEGIN SOLUTION" not in cell.source
        if is_plain and (mark := _WRITTEN.search(cell.source)) and mark[1].strip():
            cell.source = cell.source[: mark.start()].rstrip()
            answer = f"=== BEGIN SOLUTION ===\n\n{mark[1].strip()}\n\n=== END SOLUTION ==="
            found += [cell] * bool(cell.source)
            cell = Cell("markdown", answer, number=cell.number, original=cell.original)
        found.append(cell)
    return found


def read_marks(cell: Cell, chosen: Collection[str] = ()) -> None:
    """`chosen` are functions and classes whose bodies are solutions, marked or not."""
    if cell.cell_type != "code":
        if "BEGIN SOLUTION" in cell.source:
            if cell.source.count("BEGIN SOLUTION") != cell.source.count("END SOLUTION"):
                raise cell.refusal("a solution has no END SOLUTION.")
            cell.role, cell.cell_type = Role.MANUAL, "markdown"
        return
    if "BEGIN HIDDEN TESTS" in cell.source:
        if cell.source.count("BEGIN HIDDEN TESTS") != cell.source.count("END HIDDEN TESTS"):
            raise cell.refusal("its hidden tests have no END HIDDEN TESTS.")
        cell.role = Role.TEST
    # A prompt may be unfinished code, and nbgrader would run it with the solution.
    source = _PROMPT.sub(lambda m: re.sub(r"(?m)^([ \t]*)(?=[^\s#])", r"\1# ", m[1]), cell.source)
    lines = dict(enumerate(source.split("\n"), start=1))
    is_marked = any(p.search(line) for p in (_EDIT, _LINE, _BOUND) for line in lines.values())
    if not (is_marked or any(re.search(rf"\b{re.escape(name)}\b", source) for name in chosen)):
        return
    try:
        tree = tree_of(source)
    except SyntaxError as error:
        raise cell.refusal(f"line {error.lineno} is not Python: {error.msg}.") from None
    solution, hints = _between_markers(cell, lines), dict[int, str]()
    for number, line in list(lines.items()):
        if (mark := _LINE.search(line)) and number not in solution:
            lines[number] = line[: mark.start()]
            if not lines[number].strip():  # on a line of its own, it heads the rest of its block
                solution |= _rest_of_block(lines, number, _indent(line))
                continue
            holding = (n for n in ast.walk(tree) if isinstance(n, ast.stmt) and number in span(n))
            node = max(holding, key=lambda n: (n.lineno, -n.col_offset))
            solution |= set(_body(cell, node) if isinstance(node, _BLOCK) else span(node))
            if isinstance(node, ast.Assign) and not mark[1]:
                hints[node.lineno] = f"# {ast.unparse(node.targets[0]).strip('()')} = ..."
    blocks = [node for node in tree.body if isinstance(node, _BLOCK)]
    wanted = [node for node in blocks if node.name in chosen]
    for number, line in lines.items():
        if mark := _EDIT.search(line):
            below = [node for node in blocks if span(node)[-1] >= number]
            wanted += below[:1] if mark[1].lower() in ("function", "class") or not solution else []
            solution |= set() if below or solution else _rest_of_block(lines, number + 1, "")
    for node in (node for node in wanted if not solution.intersection(span(node))):
        solution |= set(_body(cell, node))
    # A function's own variables are part of its solution, unless given lines use them.
    given = set(re.findall(r"\w+", " ".join(t for n, t in lines.items() if n not in solution)))
    local = {number for node in blocks for number in span(node)}
    hints = {n: h for n, h in hints.items() if n not in local or given & {*re.findall(r"\w+", h)}}
    if solution:
        if cell.role == Role.TEST:
            raise cell.refusal("it has both a solution and hidden tests. Give each its own cell.")
        cell.source = _with_markers(lines, solution, hints)
        cell.role = Role.MANUAL if cell.role == Role.MANUAL else Role.ANSWER


def _between_markers(cell: Cell, lines: dict[int, str]) -> set[int]:
    """The markers themselves leave `lines`."""
    solution, start = set[int](), 0
    for number, line in list(lines.items()):
        below = "\n".join(text for n, text in lines.items() if n > number)
        if not start and re.fullmatch(r"\s*#+ *SOLUTION *", line) and re.search("END SOL", below):
            line = "# BEGIN SOLUTION"
        if marker := _BOUND.search(line):
            if (marker[1].lower() == "end") != bool(start):
                raise cell.refusal(f"the solution marker in line {number} has no partner.")
            if line[: marker.start()].strip():
                lines[number] = line[: marker.start()].rstrip()
            else:
                del lines[number]
            solution |= set(range(start, number + 1)) if start else set()
            start = 0 if start else number
    if start:
        raise cell.refusal(f"the solution that begins in line {start} has no END SOLUTION.")
    return solution


def _body(cell: Cell, node: _BLOCK) -> range:
    body = node.body[1:] if ast.get_docstring(node) is not None else node.body
    if not body or body[0].lineno == node.lineno:
        raise cell.refusal(f"{node.name} needs a body on lines of its own.")
    first, lines = span(body[0])[0], cell.source.split("\n")
    while lines[first - 2].strip()[:1] in ("", "#"):  # comments there explain the solution
        first -= 1
    return range(first, span(node)[-1] + 1)


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


def _rest_of_block(lines: dict[int, str], first: int, indent: str) -> set[int]:
    outside = (n for n, s in lines.items() if n > first and s.strip() and not s.startswith(indent))
    return set(range(first, next(outside, max(lines) + 1)))


def _with_markers(lines: dict[int, str], solution: set[int], hints: dict[int, str]) -> str:
    """Solution lines that follow one another share their markers, unless the indent falls."""
    written: list[str] = []
    indent, heading = None, 0
    for number, line in [*lines.items(), (0, "end")]:
        is_outdented = line.strip() and indent and len(_indent(line)) < len(indent)
        is_new = is_outdented and (number in hints or number - 1 not in solution)
        if indent is not None and (number not in solution or is_new):
            written.append(f"{indent}### END SOLUTION")
            indent = None
        if indent is None and number in solution and line.strip():
            code = (s for n, s in lines.items() if n >= number and s.strip()[:1] not in ("", "#"))
            indent, heading = _indent(next(code, line)), len(written)
            written.append(f"{indent}### BEGIN SOLUTION")
        if number in hints:
            written.insert(heading, f"{indent}{hints[number]}")
            heading += 1
        written.append(line)
    return "\n".join(written[:-1])
