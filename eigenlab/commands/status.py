"""Show who needs attention, and why."""

from argparse import ArgumentParser

from ..course.folder import CourseFolder
from ..course.released import Released
from ..marks.standings import Standings, read_standings
from ..marks.summary import summary
from ._shared import add_assignment, say


def arguments(parser: ArgumentParser) -> None:
    add_assignment(parser)
    parser.add_argument(
        "--all", dest="everything", action="store_true", help="list every mark and repair"
    )


def main(assignment: str, everything: bool) -> None:
    say(*summary(status(CourseFolder(), assignment), everything))


def status(course: CourseFolder, assignment: str) -> Standings:
    """Each student's status and marks, and what needs a person."""
    return read_standings(Released.load(course, assignment))
