"""Write an assignment's marks to a file."""

from dataclasses import dataclass
from pathlib import Path

from ..course.folder import Course
from ..course.released import Released
from ..errors import EigenlabError
from ..intake.listings import course_encoding
from ..results.export import write_marks
from ..results.fill_sheet import Filled, fill_sheet
from ..results.standings import Standings, read_standings


@dataclass
class Exported:
    standings: Standings
    filled: Filled | None = None  # if the marks went into a grade sheet


def export(
    course: Course,
    assignment: str,
    output: Path,
    into: Path | None = None,
    column: str | None = None,
    partial: bool = False,
    encoding: str | None = None,
) -> Exported:
    if column and not into:
        raise EigenlabError("--column names a column of the sheet given with --into.")
    course.refuse_as_output(output)
    standings = read_standings(Released.load(course, assignment))
    if into:
        encoding = encoding or course_encoding(course)
        return Exported(standings, fill_sheet(standings, into, output, column, partial, encoding))
    write_marks(standings, output)
    return Exported(standings)
