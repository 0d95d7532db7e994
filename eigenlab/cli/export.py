"""Write the marks as a CSV file, or into the LMS's grade sheet."""

from argparse import ArgumentParser
from pathlib import Path

from ..api import Course
from ._shared import add_assignment, say, warn_of_unfinished


def arguments(parser: ArgumentParser) -> None:
    add_assignment(parser)
    parser.add_argument("--output", metavar="FILE", type=Path, required=True)
    parser.add_argument("--into", metavar="SHEET", type=Path, help="the grade sheet to fill in")
    parser.add_argument(
        "--column", metavar="NAME", help="default: the one named like the assignment"
    )
    parser.add_argument("--partial", action="store_true", help="write the marks so far")
    parser.add_argument("--encoding", metavar="NAME", help="the sheet's, such as cp1250")


def export(
    assignment: str,
    output: Path,
    into: Path | None,
    column: str | None,
    partial: bool,
    encoding: str | None = None,
) -> None:
    exported = Course().export(
        assignment, output, into=into, column=column, partial=partial, encoding=encoding
    )
    if filled := exported.filled:
        say(f"Wrote {filled.count} marks in the column {filled.column!r} to {output}.")
        say(*(f"  {note}" for note in filled.notes))
    else:
        say(f"Wrote {len(exported.standings.students)} students to {output}.")
        warn_of_unfinished(exported.standings, "No score")
    say(*(f"Warning: {warning}" for warning in exported.standings.warnings))
