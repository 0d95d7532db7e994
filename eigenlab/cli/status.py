"""Show who needs attention, and why."""

from argparse import ArgumentParser

from ..api import Course
from ._shared import add_assignment, say


def arguments(parser: ArgumentParser) -> None:
    add_assignment(parser)
    parser.add_argument(
        "--all", dest="everything", action="store_true", help="list every mark and repair"
    )


def status(assignment: str, everything: bool) -> None:
    from ..marks.summary import summary

    say(*summary(Course().status(assignment), everything))
