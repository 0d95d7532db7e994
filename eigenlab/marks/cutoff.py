"""Keep in submitted/ the attempt that counts, as cut-offs and extensions change."""

from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import select, update

from ..course import tables
from ..course.database import transaction
from ..course.folder import CourseFolder
from ..intake.attempts import bring_back, stored_attempts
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
    course, assignment, notes = policy.course, policy.assignment, {}
    for student in course.students_in("submitted", assignment):
        if time := policy.attempt_to_restore(student):
            attempts = stored_attempts(course, assignment, student)
            is_held = time < max(attempts)
            bring_back(course, assignment, student, attempts[time], is_held)
            why = "the last before the cut-off" if is_held else "their latest"
            notes[student] = f"{student}: the attempt of {policy.shown(time)} counts, as {why}"
    mark_as_changed(course, assignment, list(notes))
    return list(notes.values())


def mark_as_changed(course: CourseFolder, assignment: str, students: list[str]) -> None:
    """Formgrader sees that a hand-in has changed only if its time differs from the gradebook's."""
    if not students:
        return
    submissions = tables.submissions
    named = select(tables.assignments.c.id).filter_by(name=assignment)
    theirs = submissions.c.assignment_id.in_(named) & submissions.c.student_id.in_(students)
    with transaction(course) as db:
        db.execute(update(submissions).where(theirs).values(timestamp=_NO_HAND_INS_TIME))
