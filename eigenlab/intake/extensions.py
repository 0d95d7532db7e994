"""The instructor's file of extensions."""

from datetime import datetime, timedelta

from ..course.folder import CourseFolder
from .dates import parse_time
from .listings import Listing, read_listing
from .people import People
from .sheets import Row, number_in

Extension = datetime | timedelta
_DUE = ("due", "duedate", "newdue", "newduedate", "deadline", "until", "date")
_DAYS = ("days", "extradays")
_MOST_DAYS = 3650


def extensions_file(course: CourseFolder) -> Listing:
    path = course.root / course.lateness.extensions
    return read_listing(course, path, _DUE + _DAYS, "student,assignment,due,days")


def read_extensions(
    course: CourseFolder,
    assignment: str,
    people: People,
    granted: dict[str, datetime] | None = None,
) -> tuple[dict[str, Extension], list[str]]:
    """Each student's extension, and a warning for each row that names no one yet.

    A row for this assignment overrides one `granted` in the LMS, and that a row for all of them.
    """
    listing = extensions_file(course)
    standing: dict[str, Extension] = {}
    one_off: dict[str, Extension] = {}
    for row in listing.rows_for(course, assignment):
        extension = _extension(course, listing, row)
        known = one_off if listing.assignment(row) else standing
        student = listing.student(row, people)
        if student and known.setdefault(student, extension) != extension:
            raise listing.error(row, f"{listing.who(row)!r} already has a different extension.")
    warnings = listing.warnings and listing.warnings + listing.doubts
    return {**standing, **(granted or {}), **one_off}, warnings


def _extension(course: CourseFolder, listing: Listing, row: Row) -> Extension:
    due, days = listing.cell(row, *_DUE), listing.cell(row, *_DAYS)
    if bool(due) == bool(days):
        raise listing.error(row, "give either a new due date or a number of days.")
    if days:
        if (count := number_in(days)) is None or count > _MOST_DAYS:
            raise listing.error(row, f"{days!r} is not a number of days.")
        return timedelta(days=count)
    try:
        return parse_time(due, course.lateness.zone)
    except ValueError as error:
        raise listing.error(row, f"{due!r} {error}.") from error
