"""Write a page on how the class did."""

from argparse import ArgumentParser
from pathlib import Path

from ..api import Course
from ._shared import add_assignment, say, short


def arguments(parser: ArgumentParser) -> None:
    add_assignment(parser)
    parser.add_argument(
        "--output", metavar="FILE", type=Path, help="default: reports/ASSIGNMENT.html"
    )


def report(assignment: str, output: Path | None) -> None:
    say(f"Wrote {short(Course().report(assignment, output))}.")
