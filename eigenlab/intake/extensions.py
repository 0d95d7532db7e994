"""The instructor's file of extensions."""

from datetime import datetime, timedelta

from ..course.folder import Course
from ..errors import EigenlabError
from .dates import parse_time
from .people import People

Extension = datetime | timedelta
_STUDENT = ("student", "studentid", "id", "username", "login", "email", "name")
_DUE = ("due", "duedate", "newdue", "newduedate", "deadline", "until", "date")
_DAYS = ("days", "extradays")
_MOST_DAYS = 3650


def read_extensions(
    course: Course, assignment: str, people: People
) -> tuple[dict[str, Extension], list[str]]:
    """Each student's extension, and a warning for each row that names no one yet."""
    path = course.root / course.lateness.extensions
    if not path.is_file():
        return {}, []
    from .sheets import find_column, number_in, read_sheet

    sheet = read_sheet(path)
    rows = [row for row in sheet.rows if row]
    header = next(
        (r for r in rows if None not in (find_column(r, *_STUDENT), find_column(r, *_DUE, *_DAYS))),
        None,
    )
    if rows and header is None:
        raise EigenlabError(f"{path.name} needs a header such as: student,assignment,due,days")
    if header is None:
        return {}, []
    who, which = find_column(header, *_STUDENT), find_column(header, "assignment")
    due, days = find_column(header, *_DUE), find_column(header, *_DAYS)
    assignments = {name.casefold() for name in course.assignments()}

    extensions: dict[str, Extension] = {}
    warnings = []
    for row in rows[rows.index(header) + 1 :]:
        place = f"{path.name}, line {row.line}"
        if row[which] and row[which].casefold() not in assignments:
            raise EigenlabError(f"{place}: {row[which]!r} is not an assignment of this course.")
        if row[which].casefold() not in ("", assignment.casefold()):
            continue
        if bool(row[due]) == bool(row[days]):
            raise EigenlabError(f"{place}: give either a new due date or a number of days.")
        extension: Extension
        if row[days]:
            if (count := number_in(row[days])) is None or count > _MOST_DAYS:
                raise EigenlabError(f"{place}: {row[days]!r} is not a number of days.")
            extension = timedelta(days=count)
        else:
            try:
                extension = parse_time(row[due], course.lateness.zone)
            except ValueError as error:
                raise EigenlabError(f"{place}: {row[due]!r} {error}.") from error
        students = people.called(row[who])
        if len(students) > 1:
            raise EigenlabError(
                f"{place}: {row[who]!r} could be {' or '.join(students)}. Use an id."
            )
        if not students:
            warnings.append(f"{place}: no student is called {row[who]!r} yet.")
        elif extensions.setdefault(students[0], extension) != extension:
            raise EigenlabError(f"{place}: {row[who]!r} already has a different extension.")
    return extensions, warnings and warnings + sheet.doubts
