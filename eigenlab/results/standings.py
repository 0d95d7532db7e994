"""Where each student stands now: a status, marks, and anything that needs a person."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import Connection, select

from ..course import tables
from ..course.released import Released
from ..intake.people import People
from ..notebooks.master import Exercise
from ..version import __version__
from .lateness import Late, LatePolicy
from .store import Result, Store


class Status(StrEnum):
    GRADED = "graded"
    NEEDS_MARKING = "needs-marking"
    UNREADABLE = "unreadable"
    FAILED = "failed"
    STALE = "stale"
    MISSING = "missing"
    EXCUSED = "excused"


STATUSES = tuple(Status)
CellName = tuple[str, str]  # the notebook and the grade_id


@dataclass(slots=True)
class Mark:
    points: float
    is_open: bool
    given: float | None  # by hand
    automatic: float | None = None
    extra_credit: float = 0

    @property
    def by_hand(self) -> bool:
        return self.given is not None


@dataclass
class Standing:
    student: str
    name: str
    status: Status
    result: Result = field(default_factory=Result)
    marks: dict[CellName, Mark] = field(default_factory=dict)
    late: Late = field(default_factory=Late)
    penalty: float = 0
    attention: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)  # sentences for the student
    adjustment: float = 0
    work_of: str = ""  # whose hand-in was graded: in a group, another member's

    def __post_init__(self) -> None:
        self.work_of = self.work_of or self.student

    @property
    def has_score(self) -> bool:
        return self.status in (Status.GRADED, Status.NEEDS_MARKING)

    @property
    def score(self) -> float | None:
        earned = sum(mark.points for mark in self.marks.values())
        return round(earned - self.penalty, 6) if self.has_score else None

    def marks_for(self, exercise: Exercise) -> list[Mark]:
        return [self.marks[exercise.notebook, cell.grade_id] for cell in exercise.cells]

    def points_for(self, exercise: Exercise) -> float | None:
        """None if the student has no score, or this exercise still waits for its first mark."""
        if not self.has_score or any(m.is_open and not m.by_hand for m in self.marks_for(exercise)):
            return None
        return sum(mark.points for mark in self.marks_for(exercise))


@dataclass
class Standings:
    released: Released
    people: People
    students: list[Standing]
    warnings: list[str]
    due: datetime | None

    def with_status(self, *statuses: str) -> list[Standing]:
        return [standing for standing in self.students if standing.status in statuses]


def read_standings(released: Released) -> Standings:
    course = released.course
    with tables.database(course) as engine:
        store = Store(released, engine)
        results = store.results()
        with engine.connect() as db:
            people, marks = People.load(db), _marks(db, released.name)
    people.including([*course.students_in("submitted", released.name), *results])
    policy = LatePolicy(course, released.name, people)

    students = []
    for student in sorted(people.students):
        standing = Standing(student, people.name_of(student), Status.MISSING)
        students.append(standing)
        result = results.get(student)
        if not (key := released.key_of(student)):
            if result:
                standing.attention.append(
                    "the hand-in has gone from submitted/ since it was graded"
                )
        elif result and result.fault and result.key == key:
            standing.status = Status.FAILED
            standing.attention.append(f"the grader failed: {result.fault}")
        elif result and store.is_current(student, result, key):
            standing.result, standing.marks = result, marks[student]
            _assess(standing, released, policy)
        else:
            standing.status = Status.STALE

    warnings = list(policy.warnings)
    if older := sum(s.has_score and s.result.version != __version__ for s in students):
        warnings.append(
            f"Another version of Eigenlab gave the automatic marks of {older} students. They "
            f"stand; `eigenlab grade {released.name} --force` gives them afresh."
        )
    if edited := released.edited_since():
        warnings.append(
            f"{', '.join(edited)} changed in source/ after the last release. Grading ignores that "
            f"until you run `eigenlab release {released.name}`."
        )
    return Standings(released, people, students, warnings, policy.due)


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
                standing.attention.append(f"the answer changed after {cell.grade_id} was marked")
            if was_reweighted or (mark.given or 0) > cell.points:
                standing.attention.append(
                    f"{cell.grade_id} was marked {mark.given:g}, but is now out of {cell.points:g}"
                )
    standing.late = policy.lateness_of(standing.student)
    earned = sum(mark.points for mark in marks.values())
    standing.penalty = min(max(earned, 0), released.points * standing.late.percent / 100)
    if standing.late.needs_attention:
        standing.attention.append(standing.late.description)


def cell_query(table: Any, assignment: str, *columns: Any) -> Any:
    """Select the student, notebook and cell of each grade or comment, and then `columns`."""
    table = getattr(table, "__table__", table)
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
