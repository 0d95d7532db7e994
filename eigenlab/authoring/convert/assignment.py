"""Put the converted notebook together, and say what is left for a person to do."""

from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from labkit._code import is_typed_in

from ...course.folder import CourseFolder
from ...course.released import bundle_of
from ...kernel import pool
from ...notebooks.code import bound_by, free_names, statements
from ...notebooks.master import NOT_IN_GRADING, Role
from ...progress import Progress
from ..staging import GAP
from ..trials.session import job_for
from .cells import Cell, hidden
from .drafts import Draft, drafts_for, imports_for
from .original import neighbours, read_original
from .questions import Question, asserts_apart, questions_in


@dataclass
class Row:
    exercise: str
    points: float
    caught: int = 0  # of the wrong variants that were tried
    tried: int = 0
    to_do: str = ""
    has_gap: bool = False


@dataclass
class Converted:
    cells: list[Cell]
    files: dict[str, Path] = field(default_factory=dict)
    banks: dict[str, str] = field(default_factory=dict)
    rows: list[Row] = field(default_factory=list)


def convert(
    course: CourseFolder, name: str, path: Path, chosen: Collection[str], progress: Progress
) -> Converted:
    cells, listed = read_original(path, chosen)
    files = neighbours(course, path, [*(c.source for c in cells), *(f'"{n}"' for n in listed)])
    cells = asserts_apart(cells)
    skipped = {"skip-execution", NOT_IN_GRADING}
    code = [c for c in cells if c.cell_type == "code" and not skipped.intersection(c.tags)]
    questions = questions_in(cells, code)
    bundle = bundle_of(course, name, [], Path())
    with job_for(course, bundle, files, [cell.source for cell in code]) as job:
        drafts, written = pool.run(drafts_for, job, code, questions, progress)
    # What the notebook writes may hold its answers.
    made = Converted(cells, {n: p for n, p in files.items() if n not in written})
    functions = [n for cell in code for part in statements(cell.source) for n in part.functions]
    unclaimed = set(cells) - {test for q in questions for test in q.own_tests}
    rows: dict[Cell, list[Row]] = {}
    for question, draft in reversed(list(zip(questions, drafts, strict=True))):
        if draft.bank and functions.count(question.exercise.name) == 1:
            made.banks[question.exercise.name] = draft.bank
        rows.setdefault(question.answer, []).insert(0, _add_test(made, code, question, draft))
    for cell in cells:
        if cell.role == Role.MANUAL:
            cell.name = cell.name or f"question_{len(made.rows) + 1}"
            made.rows.append(Row(cell.name, cell.points or 0, to_do="mark it by hand"))
        elif cell.role == Role.TEST and cell.points is None:
            cell.points = float("BEGIN HIDDEN TESTS" in cell.source)
        if cell.role == Role.TEST and cell.points and cell in unclaimed:
            made.rows.append(Row(cell.name or f"cell {cell.number}", cell.points))
        made.rows += rows.get(cell, [])
    imports = imports_for("\n".join(test for draft in drafts for test in draft.tests))
    first = next((n for n, cell in enumerate(cells) if cell.cell_type == "code"), len(cells))
    cells.insert(first, Cell("code", f"{imports}\nimport labkit".lstrip(), name="setup"))
    return made


def _add_test(made: Converted, code: list[Cell], question: Question, draft: Draft) -> Row:
    name, answer, own = question.exercise.name, question.answer, question.own_tests
    title = ", ".join(question.variables) or name
    row = Row(title, question.points, draft.caught, draft.tried)
    has_hidden = any("BEGIN HIDDEN TESTS" in test.source for test in own)
    check = [f'labkit.check("{name}")'] * (name in made.banks)
    computed = [f'"{n}"' for n in question.variables if not is_typed_in(n, [answer.source])]
    if computed and draft.tests and not answer.is_tested:
        check.append(f"labkit.assert_computed({', '.join(computed)})")
    answer.name = answer.name or name
    unnamed = [n for n in question.variables or [name] if n not in question.told]
    if unnamed:
        answer.source = f"# Later cells need {', '.join(unnamed)}.\n{answer.source}"
    to_do = [f"look at {draft.tried - draft.caught} with `audit`"] * (draft.caught < draft.tried)
    to_do += [f"test {', '.join(draft.untested)}"] * bool(draft.untested and draft.tests)
    if answer.is_tested:
        row.points = sum(test.points or 0 for test in own)
        to_do += ["add a hidden test"] * (not has_hidden)
        for test in own[:1]:
            test.source = "\n".join([*check, test.source])
    else:
        row.has_gap = not (draft.tests or has_hidden)
        to_do = [f"write its tests: {draft.gap}"] if row.has_gap else to_do
        gap = f"raise NotImplementedError({f'{GAP} {title}, since {draft.gap}.'!r})"
        test = code[question.last + 1] if code[question.last + 1 :] else answer
        later = [cell.source for cell in code[question.last + 2 :]]
        # What later cells use must be made after a stand-in has had its chance.
        feeds_on = any(bound_by(test.source) & free_names(source) for source in later)
        if test not in own or test.points is not None or feeds_on:
            test = Cell("code", "", Role.TEST)
            made.cells.insert(made.cells.index(code[question.last]) + 1, test)
        unchanged = f" It must leave {' and '.join(draft.keeps)} unchanged." * bool(draft.keeps)
        tests = [gap] if row.has_gap else draft.tests
        parts = [f"# Tests of {title}.{unchanged}", *check, test.source]
        test.source = "\n".join(filter(None, [*parts, hidden("\n".join(tests)) * bool(tests)]))
        test.name, test.points = f"test_{name}", question.points * bool(tests or test in own)
        for other in own:
            other.points = other.points or float("BEGIN HIDDEN TESTS" in other.source)
        row.points = sum(cell.points or 0 for cell in {test, *own})
    row.to_do = "; ".join(to_do)
    return row
