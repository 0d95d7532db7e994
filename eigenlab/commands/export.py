"""Write the marks as a CSV file or workbook, or into the LMS's grade sheet."""

from argparse import ArgumentParser
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..course.folder import CourseFolder
from ..course.released import NotReleased, Released
from ..errors import EigenlabError
from ..files import AnyPath
from ..marks.export import write_marks
from ..marks.fill_sheet import Filled, fill_sheet
from ..marks.standings import Standings, final_standings
from ..marks.summary import some
from ..marks.totals import Totals, add_up, write_totals
from ._shared import say, warn_of_unfinished


@dataclass
class Exported:
    standings: Standings
    filled: Filled | None = None  # if the marks went into a grade sheet


def arguments(parser: ArgumentParser) -> None:
    which = parser.add_mutually_exclusive_group(required=True)
    which.add_argument("assignment", metavar="ASSIGNMENT", nargs="?")
    which.add_argument(
        "--all", dest="whole_term", action="store_true", help="every assignment, and a total"
    )
    parser.add_argument("--output", metavar="FILE", type=Path, required=True)
    parser.add_argument("--into", metavar="SHEET", type=Path, help="the grade sheet to fill in")
    parser.add_argument(
        "--column", metavar="NAME", help="default: the one named like the assignment"
    )
    parser.add_argument("--partial", action="store_true", help="write the marks so far")
    parser.add_argument("--encoding", metavar="NAME", help="the sheet's, such as cp1250")


def main(whole_term: bool, **options: Any) -> None:
    output = options["output"]
    if whole_term and (options["into"] or options["column"]):
        raise EigenlabError("--into and --column are for one assignment, not for --all.")
    if whole_term:
        _show_all(output)
        return
    exported = export(CourseFolder(), **options)
    if filled := exported.filled:
        say(f"Wrote {filled.count} marks in the column {filled.column!r} to {output}.")
        say(*(f"  {note}" for note in filled.notes))
    else:
        say(f"Wrote {len(exported.standings.students)} students to {output}.")
        warn_of_unfinished(exported.standings, "No score")
    if differ := [s for s in exported.standings.students if s.penalty or s.adjustment]:
        say(f"Formgrader shows {some(differ)} before late penalties and adjustments.")
    say(*(f"Warning: {warning}" for warning in exported.standings.warnings))


def _show_all(output: Path) -> None:
    totals = export_all(CourseFolder(), output)
    weights = ", ".join(f"{name} {weight:g}" for name, weight in totals.weights.items())
    say(f"Wrote {len(totals.students)} students to {output}. The weights are: {weights}.")
    say(*(f"Warning: {warning}" for warning in totals.warnings))


def export(
    course: CourseFolder,
    assignment: str,
    output: AnyPath,
    *,
    into: AnyPath | None = None,
    column: str | None = None,
    partial: bool = False,
    encoding: str | None = None,
) -> Exported:
    """Write the marks as a sheet of their own, or for the grade sheet `into`."""
    if column and not into:
        raise EigenlabError("--column names a column of the sheet given with --into.")
    course.refuse_as_output(output := Path(output))
    standings = final_standings(Released.load(course, assignment))
    if into:
        encoding = encoding or course.encoding
        filled = fill_sheet(standings, Path(into), output, column, partial, encoding)
        return Exported(standings, filled)
    write_marks(standings, output)
    return Exported(standings)


def export_all(course: CourseFolder, output: AnyPath) -> Totals:
    """Write a sheet with a row a student, a column an assignment and a weighted total."""
    course.refuse_as_output(output := Path(output))
    term = []
    for name in course.assignments():
        with suppress(NotReleased):
            term.append(final_standings(Released.load(course, name)))
    if not term:
        raise EigenlabError("Nothing has been released yet, so there are no marks.")
    weights = course.about.weights
    if unknown := weights.keys() - course.assignments():
        raise EigenlabError(f"c.Course.weights names {min(unknown)!r}, which is no assignment.")
    totals = add_up(term, weights)
    write_totals(totals, output)
    return totals
