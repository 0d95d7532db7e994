"""The course's own CSV files, in which each row is about a student and an assignment."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from ..course.folder import CourseFolder
from ..course.settings import About, read_section
from ..errors import EigenlabError
from .people import People
from .sheets import Row, Sheet, find_column, read_sheet

_STUDENT = (
    *("student", "studentid", "id", "username", "login", "loginid", "email", "emailaddress"),
    *("member", "name", "studentname", "fullname"),
)


@dataclass
class Listing:
    name: str
    sheet: Sheet | None = None
    header: Row = field(default_factory=lambda: Row(0, [], ""))
    rows: list[Row] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def cell(self, row: Row, *names: str) -> str:
        return row[find_column(self.header, *names)]

    def who(self, row: Row) -> str:
        return self.cell(row, *_STUDENT)

    def assignment(self, row: Row) -> str:
        """Empty for every assignment."""
        return self.cell(row, "assignment", "assignmentid", "assignmentname")

    def error(self, row: Row, problem: str) -> EigenlabError:
        return EigenlabError(f"{self.name}, line {row.line}: {problem}")

    def warn(self, row: Row, problem: str) -> None:
        self.warnings.append(str(self.error(row, problem)))

    def rows_for(self, course: CourseFolder, assignment: str) -> Iterator[Row]:
        known = {name.casefold() for name in course.assignments()} if self.rows else set()
        for row in self.rows:
            if (which := self.assignment(row)) and which.casefold() not in known:
                raise self.error(row, f"{which!r} is not an assignment of this course.")
            if which.casefold() in ("", assignment.casefold()):
                yield row

    def student(self, row: Row, people: People) -> str | None:
        """None, with a warning, for a name that fits no one: they may yet be collected."""
        students = people.called(who := self.who(row))
        if len(students) > 1:
            raise self.error(row, f"{who!r} could be {' or '.join(students)}. Use an id.")
        if not students:
            self.warn(row, f"no student is called {who!r} yet.")
            return None
        if doubt := people.assumption(who, students[0]):
            self.warn(row, f"{doubt}. An id leaves no doubt.")
        return students[0]

    @property
    def doubts(self) -> list[str]:
        return self.sheet.doubts if self.sheet else []


def course_encoding(course: CourseFolder) -> str | None:
    return read_section(course.config, About).encoding or None


def read_listing(course: CourseFolder, path: Path, needs: tuple[str, ...], example: str) -> Listing:
    """Its header is the first row that has a column for the student and one of `needs`."""
    if not path.is_file():
        return Listing(path.name)
    sheet = read_sheet(path, course_encoding(course))
    rows = [row for row in sheet.rows if row]
    for index, header in enumerate(rows):
        if None not in (find_column(header, *_STUDENT), find_column(header, *needs)):
            below = [row for row in rows[index + 1 :] if row.cells != header.cells]
            return Listing(path.name, sheet, header, below)
    if rows:
        raise EigenlabError(f"{path.name} needs a header such as: {example}")
    return Listing(path.name)
