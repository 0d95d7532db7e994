"""Read and give marks. The points and the comment are nbgrader's own rows."""

import math
import uuid
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cache
from typing import Any

from sqlalchemy import Connection, Table, bindparam, delete, select, update

from ..course.tables import cells, comments, grades, notebooks, results, submissions
from ..errors import EigenlabError
from ..files import digest
from ..marks.standings import cell_query
from . import tables
from .questions import Question
from .rubrics import Rubric, store_rubric, stored_rubric

FORMGRADER = "Formgrader"
LONGEST_COMMENT = 20_000


class Clash(EigenlabError):
    """What was about to be replaced is not what the marker saw."""


@dataclass(frozen=True)
class Given:
    """What a marker decides. With no tick and no adjustment, there is no mark by hand."""

    ticks: tuple[str, ...] = ()
    adjustment: float | None = None
    comment: str = ""
    flag: str = ""  # a question for the instructor

    @classmethod
    def restored(cls, stored: dict[str, Any]) -> "Given":
        return replace(cls(**stored), ticks=tuple(stored["ticks"]))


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
    time: str
    replaced: Any  # the working of a mark that Formgrader has since changed
    grade_row: str
    comment_row: str | None

    @property
    def points(self) -> float | None:
        return self.automatic if self.by_hand is None else self.by_hand

    @property
    def is_outdated(self) -> bool:
        return self.is_open and self.by_hand is not None

    def version(self, answer: str) -> str:
        """It changes with the answer's digest and the decision, but not with an item's points."""
        return f"{answer}:{digest([repr(self.given)])[:16]}"


@dataclass
class Change:
    student: str
    seen: str  # the version that the marker had before them
    given: Given
    answer_text: str
    confirms: bool = False  # that a mark still holds, though the answer has changed


def marks_of(
    db: Connection, question: Question, students: Sequence[str] | None = None
) -> dict[str, Marked]:
    query = select(tables.workings).filter_by(**question.key)
    if students is not None:
        query = query.where(tables.workings.c.student.in_(students))
    workings = {row.student: row for row in db.execute(query).all()}
    home = (question.answered_in or question.graded).grade_id
    rows = _rows(db, comments, question.key | {"cell": home}, "id manual_comment", students)
    remarks = {student: (row, text or "") for student, row, text in rows}

    columns = "id manual_score auto_score extra_credit needs_manual_grade"
    found = {}
    for student, row, by_hand, automatic, extra, is_open in _rows(
        db, grades, question.key, columns, students
    ):
        working, (comment_row, text) = workings.get(student), remarks.get(student, (None, ""))
        if working and is_same(working.points, by_hand):
            given = Given(tuple(working.ticks), working.adjustment, text, working.flag)
            origin: tuple[str, str, Any] = working.marker, working.time, None
        else:
            given = Given((), by_hand, text, working.flag if working else "")
            replaced = working if working and working.points is not None else None
            origin = FORMGRADER if by_hand is not None else "", "", replaced
        scores = by_hand, automatic, extra or 0
        found[student] = Marked(student, given, *scores, is_open, *origin, row, comment_row)
    return found


def waiting(db: Connection, question: Question) -> set[str]:
    """The students whose answer needs a mark, and is not with the instructor."""
    rows = _rows(db, grades, question.key, "needs_manual_grade", None)
    flagged = select(tables.workings.c.student).filter_by(**question.key)
    flagged = flagged.where(tables.workings.c.flag != "")
    return {student for student, is_open in rows if is_open} - set(db.scalars(flagged))


def answer_digest(db: Connection, question: Question, student: str) -> str:
    query = select(results.c.result).filter_by(assignment=question.assignment, student=student)
    return str((db.scalar(query) or {}).get("answers", {}).get("/".join(question.name), ""))


def give(db: Connection, question: Question, marker: str, changes: Sequence[Change]) -> None:
    """Make all the changes or none. `db` comes from `tables.writing`."""
    if not (rubric := stored_rubric(db, question.key)):
        rubric = Rubric.from_guide(question)
        if rubric.items:
            store_rubric(db, question.key, rubric)
    step, marks = uuid.uuid4().hex, marks_of(db, question, [c.student for c in changes])
    for change in changes:
        given = replace(change.given, ticks=tuple(sorted(change.given.ticks)))
        old, answer = _unchanged(db, question, marks, change.student, change.seen)
        is_decision = (given.ticks, given.adjustment) != (old.given.ticks, old.given.adjustment)
        is_decision |= change.confirms and old.is_outdated
        if given == old.given and not is_decision:
            continue
        key = question.key | {"student": change.student}
        about = db.execute(select(tables.marked_answers).filter_by(**key)).mappings().first()
        before: dict[str, Any] = {
            "given": asdict(old.given),
            "marker": old.marker,
            "points": old.by_hand,
        }
        before |= {"is_outdated": old.is_outdated, "about": dict(about or {})}
        # A comment or a question alone neither takes over a mark nor vouches for it.
        is_outdated = old.is_outdated and not is_decision
        owner = marker if is_decision or old.by_hand is None else old.marker
        new = _write(db, question, rubric, old, given, owner, is_outdated)
        if not is_outdated:
            values = {"text": change.answer_text, "digest": answer, "comment": given.comment}
            tables.put(db, tables.marked_answers, key, **values)
        after = {"given": asdict(given), "version": new.version(answer)}
        entry = {"before": before, "after": after, "step": step, "can_undo": True}
        tables.record(db, key, marker, _described(old, new, rubric, is_decision), **entry)


def undo(
    db: Connection, assignment: str, questions: dict[tuple[str, str], Question], marker: str
) -> tuple[Question, str]:
    """Take back this marker's latest change, and return the answer that it was made on."""
    log = tables.log
    if not (step := _latest_step(db, assignment, marker)):
        raise EigenlabError("There is nothing of yours to undo.")
    entries = db.execute(select(log).filter_by(step=step).order_by(log.c.id)).all()
    if not (question := questions.get((entries[0].notebook, entries[0].cell))):
        raise EigenlabError("Your last change was to a question that has since been removed.")
    rubric = stored_rubric(db, question.key) or Rubric.from_guide(question)
    marks = marks_of(db, question, [entry.student for entry in entries])
    for entry in entries:
        before, key = entry.before, question.key | {"student": entry.student}
        old, _ = _unchanged(db, question, marks, entry.student, entry.after["version"])
        given = Given.restored(before["given"])
        new = _write(db, question, rubric, old, given, before["marker"], before["is_outdated"])
        db.execute(delete(tables.marked_answers).filter_by(**key))
        if before["about"]:
            tables.put(db, tables.marked_answers, key, **before["about"] | key)
        tables.record(db, key, marker, f"undid a change: {_described(old, new, rubric, False)}")
    db.execute(update(log).filter_by(step=step).values(can_undo=False))
    return question, entries[0].student


def forget_latest(db: Connection, assignment: str, marker: str) -> None:
    """So that a change which cannot be undone does not stand in the way of those before it."""
    if step := _latest_step(db, assignment, marker):
        db.execute(update(tables.log).filter_by(step=step).values(can_undo=False))


def is_same(one: float | None, other: float | None) -> bool:
    if one is None or other is None:
        return one is other
    return math.isclose(one, other, abs_tol=1e-6)


def _latest_step(db: Connection, assignment: str, marker: str) -> str:
    log = tables.log
    mine = select(log.c.step).filter_by(assignment=assignment, marker=marker, can_undo=True)
    return str(db.scalar(mine.order_by(log.c.id.desc()).limit(1)) or "")


def _unchanged(
    db: Connection, question: Question, marks: dict[str, Marked], student: str, seen: str
) -> tuple[Marked, str]:
    if student not in marks:
        raise EigenlabError("This answer is no longer in the gradebook.")
    old, answer = marks[student], answer_digest(db, question, student)
    if seen.partition(":")[0] != answer:
        raise Clash("The student has handed in a different answer meanwhile.")
    if seen != old.version(answer):
        raise Clash("This mark has been changed meanwhile.")
    return old, answer


def _write(
    db: Connection,
    question: Question,
    rubric: Rubric,
    old: Marked,
    given: Given,
    marker: str,
    is_outdated: bool,
) -> Marked:
    rubric.refuse_impossible(given.ticks)
    points = rubric.total(given.ticks, given.adjustment)
    if points is not None and not 0 <= points <= round(question.points, 4):
        raise EigenlabError(f"That makes {points:g}, and a mark is from 0 to {question.points:g}.")
    if max(len(given.comment), len(given.flag)) > LONGEST_COMMENT:
        raise EigenlabError(f"A comment has at most {LONGEST_COMMENT:,} letters.")
    if given.comment and not old.comment_row:
        raise EigenlabError("This cell has no answer above it, so nbgrader keeps no comment on it.")
    is_open = is_outdated or (points is None and old.automatic is None)
    grade = update(grades).filter_by(id=old.grade_row)
    db.execute(grade.values(manual_score=points, needs_manual_grade=is_open))
    if given.comment != old.given.comment:
        comment = update(comments).filter_by(id=old.comment_row)
        db.execute(comment.values(manual_comment=given.comment or None))
    values = {"ticks": given.ticks, "adjustment": given.adjustment, "flag": given.flag}
    key = question.key | {"student": old.student}
    tables.put(db, tables.workings, key, points=points, marker=marker, time=tables.now(), **values)
    return replace(old, given=given, by_hand=points)


def _described(old: Marked, new: Marked, rubric: Rubric, is_decision: bool) -> str:
    parts = []
    if is_decision or not is_same(old.by_hand, new.by_hand):
        numbers = [str(n) for n, item in enumerate(rubric.items, 1) if item.id in new.given.ticks]
        items = f" (item{'s' * (len(numbers) > 1)} {', '.join(numbers)})" if numbers else ""
        was = "" if old.by_hand is None else f", was {old.by_hand:g}"
        was += " from Formgrader" * (old.marker == FORMGRADER)
        parts.append(("no mark" if new.by_hand is None else f"gave {new.by_hand:g}") + items + was)
    if old.given.comment != new.given.comment:
        parts.append("wrote a comment" if new.given.comment else "removed the comment")
    if old.given.flag != new.given.flag:
        parts.append("asked the instructor" if new.given.flag else "settled the question")
    return "; ".join(parts) or "the same points"


def _rows(
    db: Connection,
    table: Table,
    about: dict[str, str],
    columns: str,
    students: Sequence[str] | None,
) -> Sequence[Any]:
    values = about | {"students": students}
    return db.execute(_query(table, about["assignment"], columns, students is None), values).all()


@cache
def _query(table: Table, assignment: str, columns: str, is_whole_class: bool) -> Any:
    """Building these joins takes longer than running them."""
    query = cell_query(table, assignment).with_only_columns(
        submissions.c.student_id, *(table.c[name] for name in columns.split())
    )
    query = query.where(
        notebooks.c.name == bindparam("notebook"), cells.c.name == bindparam("cell")
    )
    if is_whole_class:
        return query
    return query.where(submissions.c.student_id.in_(bindparam("students", expanding=True)))
