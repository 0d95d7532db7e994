"""The instructor's sheet of extensions."""

import re
from datetime import datetime, timedelta

from ..course.folder import CourseFolder
from ..lms.table import Row, number_in
from .course_sheets import CourseSheet
from .dates import parse_time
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
    course: CourseFolder, assignment: str, people: People
) -> tuple[dict[str, Extension], list[str]]:
    """A row for this assignment overrides a row for all of them."""
    sheet, standing, one_off = (
        extensions_sheet(course),
        dict[str, Extension](),
        dict[str, Extension](),
    )
    for row in sheet.rows_for(assignment):
        extension, student = _extension(course, sheet, row), sheet.student(row, people)
        known = one_off if sheet.cell(row, "assignment") else standing
        if student and known.setdefault(student, extension) != extension:
            raise sheet.table.error(row, f"{student} already has a different extension.")
    return standing | one_off, sheet.warnings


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
        return parse_time(due, course.lateness.zone)
    except ValueError as error:
        raise sheet.table.error(row, f"{due!r} {error}.") from error
