"""Read marks, and what a marker sees of them. The points and the comment are nbgrader's rows."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from sqlalchemy import Connection, Table, bindparam, select

from ..course.tables import cells, comments, decisions, grades, notebooks, results, submissions
from ..files import digest
from ..marks.standings import cell_query
from .questions import Question
from .rubrics import Given, Rubric

FORMGRADER = "Formgrader"


@dataclass(frozen=True)
class Seen:
    """Digests of all that a marker had before them. A write names them."""

    answer: str
    files: str  # those handed in beside the notebook
    rubric: str
    mark: str


@dataclass(slots=True)
class Marked:
    """Where one student's answer to one question stands."""

    student: str
    given: Given
    by_hand: float | None
    automatic: float | None
    extra_credit: float
    is_open: bool
    marker: str
    replaced: Any  # the decision behind a mark that Formgrader has since changed
    grade_row: str
    comment_row: str | None

    @property
    def points(self) -> float | None:
        return self.automatic if self.by_hand is None else self.by_hand

    @property
    def is_outdated(self) -> bool:
        return self.is_open and self.by_hand is not None

    @property
    def version(self) -> str:
        return digest([repr((self.given, self.automatic, self.extra_credit))])[:16]


def marks_of(
    db: Connection, question: Question, students: Sequence[str] | None = None
) -> dict[str, Marked]:
    query = select(decisions).filter_by(**question.key)
    if students is not None:
        query = query.where(decisions.c.student.in_(students))
    decided = {row.student: row for row in db.execute(query).all()}
    home = question.key | {"cell": question.home.grade_id}
    rows = _rows(db, comments, home, "id manual_comment", students)
    remarks = {student: (row, text or "") for student, row, text in rows}

    columns = "id manual_score auto_score extra_credit needs_manual_grade"
    found = {}
    for student, row, by_hand, automatic, extra, is_open in _rows(
        db, grades, question.key, columns, students
    ):
        own, (comment_row, text) = decided.get(student), remarks.get(student, (None, ""))
        if own and _is_same(own.points, by_hand):
            given = Given(tuple(own.ticks), own.adjustment, text, bool(own.is_full))
            marker, replaced = own.marker, None
        else:
            given, marker = Given((), by_hand, text), FORMGRADER * (by_hand is not None)
            replaced = own if own and own.points is not None else None
        scores = by_hand, automatic, extra or 0
        found[student] = Marked(
            student, given, *scores, is_open, marker, replaced, row, comment_row
        )
    return found


def open_answers(db: Connection, question: Question) -> set[str]:
    """The students whose answer needs a mark."""
    rows = _rows(db, grades, question.key, "needs_manual_grade", None)
    return {student for student, is_open in rows if is_open}


def seen_of(db: Connection, question: Question, rubric: Rubric, mark: Marked) -> Seen:
    """What a marker would see of this answer now."""
    digests = digests_in(result_of(db, question.assignment, mark.student), question)
    return Seen(*digests, rubric.version(question), mark.version)


def result_of(db: Connection, assignment: str, student: str) -> dict[str, Any]:
    query = select(results.c.result).filter_by(assignment=assignment, student=student)
    return db.scalar(query) or {}


def digests_in(result: Mapping[str, Any], question: Question) -> tuple[str, str]:
    """Of the answer, and of the files beside it, from a stored result."""
    answers, files = result.get("answers", {}), result.get("documents", {})
    return answers.get("/".join(question.name), ""), files.get(question.master.name, "")


def _is_same(one: float | None, other: float | None) -> bool:
    return one is other if one is None or other is None else math.isclose(one, other, abs_tol=1e-6)


def _rows(
    db: Connection, table: Table, key: dict[str, str], columns: str, students: Sequence[str] | None
) -> Sequence[Any]:
    query = _query(table, key["assignment"], columns, students is None)
    return db.execute(query, key | {"students": students}).all()


@cache
def _query(table: Table, assignment: str, columns: str, is_everyone: bool) -> Any:
    """Building these joins takes longer than running them."""
    student = submissions.c.student_id
    query = cell_query(table, assignment).with_only_columns(student, *table.c[*columns.split()])
    query = query.where(
        notebooks.c.name == bindparam("notebook"), cells.c.name == bindparam("cell")
    )
    return query if is_everyone else query.where(student.in_(bindparam("students")))
