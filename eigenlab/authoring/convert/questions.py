"""Decide, from the text alone, what each answer cell is tested by and where its tests go."""

import ast
import re
from dataclasses import dataclass, field

from ...notebooks.code import Statement, bound_by, needed, read_by, statements
from ...notebooks.master import Role
from ..kit import DRAWS
from ..trials.exercises import Exercise, exercises_in, span, tree_of
from .cells import Cell

_RANDOM = re.compile(r"(?i).*random.*|.*rng|rvs|randn?|shuffle|permut\w+|sample|choice|.*seed")
_POINTS = re.compile(r"(?i)[(\[]\s*(\d+(?:\.\d+)?) *(?:points?|pts?|marks?)\s*[)\]]")
_SOLUTION = re.compile(r"(?ms)^[^\n]*BEGIN SOLUTION.*?END SOLUTION[^\n]*$")


@dataclass(eq=False)
class Question:
    exercise: Exercise
    answer: Cell
    last: int  # the position of the cell that its test follows
    told: str  # what students read of it
    variables: list[str] = field(default_factory=list)
    is_random: bool = False
    own_tests: list[Cell] = field(default_factory=list)
    points: float = 1


def asserts_apart(cells: list[Cell]) -> list[Cell]:
    """Asserts that end an answer get a cell of their own, in which students cannot edit them."""
    found = []
    for cell in cells:
        found.append(cell)
        if cell.role == Role.ANSWER:
            lines, body = cell.source.split("\n"), tree_of(cell.source).body
            end = max(n for n, line in enumerate(lines, start=1) if "END SOLUTION" in line)
            if below := [node for node in body if node.lineno > end and _is_assertion(node)]:
                first = span(below[0])[0] - 1
                cell.source = "\n".join(lines[:first]).rstrip()
                found.append(Cell("code", "\n".join(lines[first:]), number=cell.number))
    return found


def _is_assertion(node: ast.stmt) -> bool:
    is_call = isinstance(node, ast.Expr) and re.match(r"[\w.]*\bassert", ast.unparse(node))
    is_loop = isinstance(node, ast.For | ast.With) and any(map(_is_assertion, node.body))
    return bool(isinstance(node, ast.Assert) or is_call or is_loop)


def questions_in(cells: list[Cell], code: list[Cell]) -> list[Question]:
    """A cell with nothing to test becomes one to mark by hand, and one with asserts a test."""
    found: list[Question] = []
    for position, cell in enumerate(code):
        if cell.role == Role.ANSWER:
            told = "\n".join(c.source for c in _prose_above(cells, cell)) + shown(cell.source)
            asked = [_question(e, code, told) for e in exercises_in(position, cell.source)]
            found += (own := list(filter(None, asked)))
            cell.role = Role.ANSWER if own or cell.is_tested else Role.MANUAL
            for question in own:
                question.points = round(_points(cells, cell, len(own)) / len(own), 2)
        elif cell.role == Role.TEST or (cell.role == Role.GIVEN and _has_assertion(cell)):
            above = [p for c in code[:position] if c.role != Role.ANSWER for p in _parts(c)]
            read = read_by(cell.source)
            near = [q for q in found if read & {q.exercise.name, *q.variables}]
            read |= {name for part in needed(above, read) for name in part.reads}
            for question in (near or [q for q in found if read & bound_by(q.exercise.code)])[-1:]:
                question.own_tests.append(cell)
                cell.role = Role.TEST
    for cell in (cell for cell in cells if cell.role == Role.MANUAL):
        cell.points = _points(cells, cell)
    return found


def shown(source: str) -> str:
    return _SOLUTION.sub("", source)


def _parts(cell: Cell) -> tuple[Statement, ...]:
    return statements(cell.source)


def _has_assertion(cell: Cell) -> bool:
    return any(_is_assertion(n) for part in _parts(cell) for n in tree_of(part.source).body)


def _prose_above(cells: list[Cell], answer: Cell) -> list[Cell]:
    above = cells[: cells.index(answer)]
    start = max(
        (n for n, c in enumerate(above) if c.role in (Role.ANSWER, Role.MANUAL)), default=-1
    )
    return [cell for cell in above[start + 1 :] if cell.cell_type == "markdown"]


def _points(cells: list[Cell], answer: Cell, default: int = 1) -> float:
    stated = _POINTS.findall("\n".join(cell.source for cell in _prose_above(cells, answer)))
    return float((stated or [default])[-1]) if answer.points is None else answer.points


def _question(exercise: Exercise, code: list[Cell], told: str) -> Question | None:
    position, name = exercise.position, exercise.name
    answer, above = code[position], [p for cell in code[: position + 1] for p in _parts(cell)]
    question = Question(exercise, answer, position, told)
    rest = [n for n in tree_of(answer.source).body if n.lineno > exercise.lines[-1]]
    given = [p for n in rest if (t := ast.unparse(n)) and "BEGIN" not in t for p in statements(t)]
    later = [part for cell in code[position + 1 :] for part in _parts(cell)]
    if exercise.kind == "lines":
        used = [] if DRAWS.search(exercise.code) else given
        set_here = bound_by(exercise.code) - {
            n for p in above if p.kind == "import" for n in p.binds
        }
        set_here -= {
            n for p in statements(exercise.code) if DRAWS.search(p.source) for n in p.binds
        }
        question.variables = [n for n in sorted(set_here) if _is_used(n, used + later)]
        if not (question.variables or DRAWS.search(exercise.code)):
            question.variables = sorted(set_here.intersection(re.findall(r"\w+", told)))
        answers = {p for cell in code if cell.role != Role.GIVEN for p in _parts(cell)}
        question.is_random = any(_draws(p) for p in needed(above, set_here) if p in answers)
        exercise.name = (question.variables or [name])[0]
        return question if question.variables else None
    is_helper = name not in shown(answer.source) and not _is_used(name, later)
    is_helper &= any(name in part.reads - part.assigns for part in _parts(answer))
    only_draws = DRAWS.search(exercise.code) and not re.search(
        r"\breturn (?!fig|ax|None|plt)", exercise.code
    )
    # It may use what is defined further down, before it is first called.
    for step, cell in enumerate(code[position + 1 :], start=position + 1):
        parts = [part for c in code[: question.last + 1] for part in _parts(c)]
        read = {n for part in needed(parts, [name]) for n in part.reads}
        if (read - {n for part in parts for n in part.binds}) & bound_by(cell.source):
            question.last = step
    parts = [part for cell in code[: question.last + 1] for part in _parts(cell)]
    question.is_random = any(map(_draws, needed(parts, [name])))
    return None if is_helper or only_draws else question


def _is_used(name: str, parts: list[Statement]) -> bool:
    """Before it is set again. A loop that has it as its variable does not use it."""
    for part in parts:
        if name in part.reads and not (name in part.assigns and part.source.startswith("for ")):
            return True
        if name in part.assigns:
            return False
    return False


def _draws(part: Statement) -> bool:
    """Whether it shows a sign of drawing at random. A seed makes no other way of drawing wrong."""
    fields = ("attr", "module", "arg", "id")
    words = {(f, getattr(n, f, "") or "") for n in ast.walk(tree_of(part.source)) for f in fields}
    own = ("sample", "choice")  # as variables, these say nothing
    return any(_RANDOM.fullmatch(w) for f, w in words if f == "attr" or w not in own)
