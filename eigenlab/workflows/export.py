"""Write an assignment's marks, or the term's, to a file."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ..course.folder import CourseFolder
from ..course.released import NotReleased, Released
from ..course.settings import CONFIG_FILE, About, read_section
from ..errors import EigenlabError
from ..intake.listings import course_encoding
from ..marks.export import write_marks
from ..marks.fill_sheet import Filled, fill_sheet
from ..marks.standings import Standings, read_standings
from ..marks.totals import Totals, add_up, write_totals


@dataclass
class Exported:
    standings: Standings
    filled: Filled | None = None  # if the marks went into a grade sheet


def export(
    course: CourseFolder,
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


def export_all(course: CourseFolder, output: Path) -> Totals:
    course.refuse_as_output(output)
    term = []
    for name in course.assignments():
        with suppress(NotReleased):
            term.append(read_standings(Released.load(course, name)))
    if not term:
        raise EigenlabError("Nothing has been released yet, so there are no marks.")
    totals = add_up(term, _weights(course))
    write_totals(totals, output)
    return totals


def _weights(course: CourseFolder) -> dict[str, float]:
    weights = read_section(course.config, About).weights
    for name, weight in weights.items():
        if name not in course.assignments():
            problem = f"names {name!r}, which is no assignment"
        elif type(weight) not in (int, float) or not 0 <= weight < float("inf"):
            problem = f"must give {name} a number from 0 up, not {weight!r}"
        else:
            continue
        raise EigenlabError(f"{CONFIG_FILE}: c.Course.weights {problem}.")
    return weights
