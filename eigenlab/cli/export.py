"""Write the marks as a CSV file, or into the LMS's grade sheet."""

from argparse import ArgumentParser
from pathlib import Path

from ..api import Course
from ..errors import EigenlabError
from ._shared import say, warn_of_unfinished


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


def export(
    assignment: str,
    output: Path,
    into: Path | None,
    column: str | None,
    partial: bool,
    encoding: str | None = None,
    whole_term: bool = False,
) -> None:
    if whole_term and (into or column):
        raise EigenlabError("--into and --column are for one assignment, not for --all.")
    if whole_term:
        _export_all(output)
        return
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


def _export_all(output: Path) -> None:
    totals = Course().export_all(output)
    weights = ", ".join(f"{name} {weight:g}" for name, weight in totals.weights.items())
    say(f"Wrote {len(totals.students)} students to {output}. The weights are: {weights}.")
    say(*(f"Warning: {warning}" for warning in totals.warnings))
