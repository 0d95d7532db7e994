"""Keep in submitted/ the attempt that counts, as cut-offs and extensions change."""

from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import Connection, select, update

from ..course import tables
from ..course.database import changing, transaction
from ..course.folder import CourseFolder
from ..intake.attempts import Attempts
from ..intake.people import People
from .lateness import LatePolicy
from .standings import marked_by_hand

_NO_HAND_INS_TIME = datetime(1970, 1, 1)


def work_to_grade(
    course: CourseFolder, assignment: str, students: Sequence[str] | None = None
) -> list[str]:
    """Whose folders hold the work that counts for these students: for a group, only one."""
    present = course.students_in("submitted", assignment)
    with transaction(course) as db:
        people, marked = People.load(db).including(present), marked_by_hand(db, assignment)
    apply_cutoff(policy := LatePolicy(course, assignment, people))
    chosen = present if students is None else students
    return list(dict.fromkeys(policy.hand_ins.work_of(student, marked) for student in chosen))


def apply_cutoff(policy: LatePolicy) -> list[str]:
    """Say whose attempt was exchanged. The caller holds the assignment's lock."""
    course, assignment, notes = policy.course, policy.assignment, []
    present = course.students_in("submitted", assignment)
    if not (times := {s: time for s in present if (time := policy.hand_ins.to_restore(s))}):
        return []
    with changing(course) as change:
        for student, time in times.items():
            attempts = Attempts.of(course, assignment, student).at(change.edit)
            is_held = time < max(folders := attempts.by_time())
            attempts.bring_back(folders[time], is_held)
            why = "the last before the cut-off" if is_held else "their latest"
            notes.append(f"{student}: the attempt of {policy.shown(time)} counts, as {why}")
        mark_as_changed(change.db, assignment, list(times))
    return notes


def mark_as_changed(db: Connection, assignment: str, students: list[str]) -> None:
    """Formgrader sees that a hand-in has changed only if its time differs from the gradebook's."""
    submissions = tables.submissions
    named = select(tables.assignments.c.id).filter_by(name=assignment)
    theirs = submissions.c.assignment_id.in_(named) & submissions.c.student_id.in_(students)
    db.execute(update(submissions).where(theirs).values(timestamp=_NO_HAND_INS_TIME))
