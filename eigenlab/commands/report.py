"""Write a page on how the class did."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from ..course.folder import CourseFolder
from ..course.released import Released
from ..files import AnyPath
from ..marks.standings import read_standings
from ..reports.class_report import write_report
from ._shared import add_assignment, say, short


def arguments(parser: ArgumentParser) -> None:
    add_assignment(parser)
    parser.add_argument(
        "--output", metavar="FILE", type=Path, help="default: reports/ASSIGNMENT.html"
    )


def main(**options: Any) -> None:
    say(f"Wrote {short(report(CourseFolder(), **options))}.")


def report(course: CourseFolder, assignment: str, output: AnyPath | None = None) -> Path:
    """Write a page on how the class did, and return its path."""
    standings = read_standings(Released.load(course, assignment))
    output = Path(output or course.root / "reports" / f"{assignment}.html")
    course.refuse_as_output(output)
    write_report(standings, output)
    return output
