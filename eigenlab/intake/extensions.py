"""Extensions: those in the instructor's sheet, and those in nbgrader's gradebook."""

import re
from datetime import UTC, datetime, timedelta

from sqlalchemy import select

from ..course import tables
from ..course.database import transaction
from ..course.folder import CourseFolder
from ..lms.table import Row, number_in
from .course_sheets import CourseSheet
from .dates import parse_time
from .due_dates import IN_GRADEBOOK, agreed, zoned
from .lms_records import LmsRecord
from .people import People

Extension = datetime | timedelta
_COLUMNS = {
    "due": ("due", "duedate", "newdue", "newduedate", "deadline", "until", "date"),
    "days": ("days", "extradays"),
}
_MOST_DAYS = 3650


def extensions_sheet(course: CourseFolder) -> CourseSheet:
    return CourseSheet(course, course.lateness.extensions, _COLUMNS)


def read_extensions(
    course: CourseFolder,
    assignment: str,
    people: People,
    due: datetime | None,
    records: dict[str, LmsRecord],
) -> tuple[dict[str, Extension], CourseSheet]:
    """One for this assignment, in the sheet or the gradebook, overrides a row for all of them."""
    sheet = extensions_sheet(course)
    standing, one_off = dict[str, Extension](), dict[str, Extension]()
    for row in sheet.rows_for(assignment):
        extension, student = _extension(course, sheet, row), sheet.student(row, people)
        known = one_off if sheet.cell(row, "assignment") else standing
        if student and known.setdefault(student, extension) != extension:
            raise sheet.table.error(row, f"{student} already has a different extension.")
    query = select(tables.submissions).join(tables.assignments).filter_by(name=assignment)
    with transaction(course) as db:
        granted = {own.student_id: own.extension for own in db.execute(query) if own.extension}
    for student, more in granted.items() if due else ():
        assert due
        given = {IN_GRADEBOOK: due.astimezone(UTC) + more}
        if (own := one_off.get(student)) is not None:
            given[sheet.path.name] = due + own if isinstance(own, timedelta) else own
        one_off[student] = agreed(course, f"For {student}, {assignment} is due", given)
    for student, own in one_off.items():
        theirs = records.get(student, LmsRecord())
        if due and own and theirs.own_due not in (None, theirs.class_due):
            place = IN_GRADEBOOK if student in granted else sheet.path.name
            given = {place: due + own if isinstance(own, timedelta) else own}
            given["the LMS"] = parse_time(theirs.own_due, None)
            agreed(course, f"For {student}, {assignment} is due", given)
    return standing | one_off, sheet


def _extension(course: CourseFolder, sheet: CourseSheet, row: Row) -> Extension:
    due, days = sheet.cell(row, "due"), sheet.cell(row, "days")
    if bool(due) == bool(days):
        raise sheet.table.error(row, "give either a new due date or a number of days.")
    if days:
        if (
            count := number_in(re.sub(r"(?i)^\+| *d(ays?)?$", "", days))
        ) is None or count > _MOST_DAYS:
            raise sheet.table.error(row, f"{days!r} is not a number of days.")
        return timedelta(days=count)
    try:
        return zoned(parse_time(due, course.lateness.zone), f"{due!r} in {sheet.path.name}")
    except ValueError as error:
        raise sheet.table.error(row, f"{due!r} {error}.") from error
