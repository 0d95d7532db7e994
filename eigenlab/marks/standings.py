"""Work out where each student stands now, from the gradebook and the course's files."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from decimal import ROUND_HALF_UP, Decimal
from functools import cache
from typing import Any

from sqlalchemy import Connection, select

from ..course import tables
from ..course.database import database
from ..course.released import Released
from ..course.tables import INSTRUCTOR, threads
from ..errors import EigenlabError
from ..intake.people import People
from ..version import __version__
from .lateness import LatePolicy
from .remarks import adjust, describe_hand_in
from .standing import CellName as CellName
from .standing import Mark as Mark
from .standing import Standing as Standing
from .standing import Status as Status
from .store import Store


@dataclass
class Standings:
    released: Released
    people: People
    students: list[Standing]
    warnings: list[str]
    due: datetime | None
    policy: LatePolicy

    def with_status(self, *statuses: str) -> list[Standing]:
        return [standing for standing in self.students if standing.status in statuses]

    def scaled(self, score: float, maximum: float) -> Decimal:
        scaled = score / self.released.points * maximum
        return Decimal(f"{scaled:.8f}").quantize(Decimal("0.01"), ROUND_HALF_UP)


def read_standings(released: Released) -> Standings:
    course = released.course
    with database(course) as engine:
        store = Store(released, engine)
        results = store.results()
        with engine.connect() as db:
            people, marks = People.load(db), _marks(db, released.name)
            marked = marked_by_hand(db, released.name)
            asked = select(threads.c.student, threads.c.cell).filter_by(waits_for=INSTRUCTOR)
            questions = db.execute(asked.filter_by(assignment=released.name)).all()
    people.including([*course.students_in("submitted", released.name), *results])
    policy = LatePolicy(course, released.name, people)
    key_of = cache(released.key_of)

    students = {}
    for student in sorted(people.taking(released.name)):
        owner = policy.hand_ins.work_of(student, marked)
        standing = Standing(student, people.name_of(student), Status.MISSING, work_of=owner)
        students[student], result = standing, results.get(owner)
        key = key_of(owner)
        if result and result.adopted and result.key == key and not result.fault:
            standing.result, standing.marks = result, marks[owner]
            _assess(standing, released, policy)
        elif not key:
            if result:
                standing.attention.append(
                    "the hand-in has gone from submitted/ since it was graded"
                )
        elif result and result.fault and result.key == key:
            standing.status = Status.FAILED
            standing.attention.append(f"the grader failed: {result.fault}")
        elif result and store.is_current(owner, result, key):
            standing.result, standing.marks = result, marks[owner]
            _assess(standing, released, policy)
        else:
            standing.status = Status.STALE
        if key and policy.hand_ins.to_restore(owner):
            standing = Standing(student, standing.name, Status.STALE, work_of=owner)
            students[student] = standing
        describe_hand_in(standing, policy, marked, bool(key))
        adjust(standing, released, policy.adjustments.get(student, []))
    for student, cell in (row for row in questions if row.student in students):
        students[student].attention.append(
            f"a marker has a question about {cell}: see `eigenlab mark {released.name}`"
        )
    everyone = list(students.values())
    return Standings(
        released, people, everyone, _warnings(released, policy, everyone), policy.due, policy
    )


def final_standings(released: Released) -> Standings:
    """For marks that go out, which a misspelt extension or adjustment would leave wrong."""
    standings = read_standings(released)
    if rows := standings.policy.unmatched:
        raise EigenlabError(
            f"{rows[0]} No marks go out until the name is corrected, the row is removed, or the "
            "student is enrolled, as by `collect --roster`."
        )
    return standings


def _warnings(released: Released, policy: LatePolicy, students: list[Standing]) -> list[str]:
    warnings = list(policy.warnings)
    if over := [s for s in students if (s.score or 0) > round(released.points, 6)]:
        scores = ", ".join(f"{s.student} ({s.score:g})" for s in over)
        warnings.append(f"Over the maximum of {released.points:g} for {released.name}: {scores}.")
    flagged = ", ".join(s.student for s in students if s.late.is_untimed and s.late.description)
    if untimed := sum(s.late.is_untimed for s in students):
        warnings.append(
            f"{untimed} hand-ins for {released.name} have no time, so no penalty was applied."
            + f" The LMS marked these late: {flagged}." * bool(flagged)
        )
    ours = [s.result for s in students if s.marks and not s.result.adopted]
    if older := sum(result.version != __version__ for result in ours):
        warnings.append(
            f"Another version of Eigenlab gave the automatic marks of {older} students. They "
            f"stand; `eigenlab grade {released.name} --force` gives them afresh."
        )
    if edited := released.edited_since():
        warnings.append(
            f"{', '.join(edited)} changed in source/ after the last release. Grading ignores that "
            f"until you run `eigenlab release {released.name}`."
        )
    return warnings


def _assess(standing: Standing, released: Released, policy: LatePolicy) -> None:
    result, marks = standing.result, standing.marks
    standing.attention += result.problems + result.flags
    if result.problems:
        standing.status = Status.UNREADABLE
        return
    standing.status = (
        Status.NEEDS_MARKING if any(m.is_open for m in marks.values()) else Status.GRADED
    )
    for exercise in released.exercises:
        for cell, mark in zip(exercise.cells, standing.marks_for(exercise), strict=True):
            given, *_ = result.out_of.get(f"{exercise.notebook}/{cell.grade_id}", [None])
            was_reweighted = mark.by_hand and mark.is_open and given == mark.given
            if mark.by_hand and mark.is_open and not was_reweighted:
                why = "the answer changed" + ", or nbgrader ran again," * bool(result.adopted)
                standing.attention.append(f"{why} after {cell.grade_id} was marked")
            if was_reweighted or (mark.given or 0) > cell.points:
                standing.attention.append(
                    f"{cell.grade_id} was marked {mark.given:g}, but is now out of {cell.points:g}"
                )
    standing.late = policy.lateness_of(standing.student)
    standing.remarks += standing.late.remarks
    standing.full_penalty = released.points * standing.late.percent / 100
    if result.adopted and policy.is_as_adopted(standing.student, result.adopted.due):
        standing.full_penalty = result.adopted.penalty
        if standing.full_penalty and not standing.late.description:
            standing.late.description = "late, as nbgrader found"
    elif policy.plugin and (seconds := standing.late.seconds):
        for name in (master.name for master in released.masters):
            score = sum(mark.points for cell, mark in marks.items() if cell[0] == name)
            standing.full_penalty += policy.plugin.penalty(standing.student, name, score, seconds)
    if standing.late.needs_attention:
        standing.attention.append(standing.late.description or "it has no time, so may be late")


def marked_by_hand(db: Connection, assignment: str) -> set[str]:
    query = cell_query(tables.grades, assignment).where(tables.grades.c.manual_score.is_not(None))
    return set(db.scalars(query.with_only_columns(tables.submissions.c.student_id).distinct()))


def cell_query(table: Any, assignment: str, *columns: Any) -> Any:
    """Select the student, notebook and cell of each grade or comment, and then `columns`."""
    cells, notebooks, assignments = tables.cells, tables.notebooks, tables.assignments
    handed, submissions = tables.submitted_notebooks, tables.submissions
    return (
        select(submissions.c.student_id, notebooks.c.name, cells.c.name, *columns)
        .select_from(table)
        .join(cells, table.c.cell_id == cells.c.id)
        .join(notebooks, cells.c.notebook_id == notebooks.c.id)
        .join(assignments, notebooks.c.assignment_id == assignments.c.id)
        .join(handed, table.c.notebook_id == handed.c.id)
        .join(submissions, handed.c.assignment_id == submissions.c.id)
        .where(assignments.c.name == assignment)
    )


def _marks(db: Connection, assignment: str) -> dict[str, dict[CellName, Mark]]:
    grade = tables.grades.c
    columns = grade.auto_score, grade.manual_score, grade.extra_credit, grade.needs_manual_grade
    marks: dict[str, dict[CellName, Mark]] = defaultdict(dict)
    for student, notebook, cell, automatic, given, extra, is_open in db.execute(
        cell_query(tables.grades, assignment, *columns)
    ):
        base = automatic if given is None else given
        extra = 0.0 if base is None else extra or 0.0  # as nbgrader adds them up
        marks[student][notebook, cell] = Mark(
            (base or 0.0) + extra, is_open, given, automatic, extra
        )
    return marks
