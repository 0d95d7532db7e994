"""Generate what students get, as a folder and a zip."""

from argparse import ArgumentParser

from ..api import Course
from ..kernel import pool
from ._shared import add_assignment, say, short


def arguments(parser: ArgumentParser) -> None:
    add_assignment(parser, optional=True)
    parser.add_argument(
        "--rescale", action="store_true", help="scale marks by hand to their questions' new points"
    )
    parser.add_argument(
        "--drop-marks", action="store_true", help="remove questions that have been marked"
    )


def release(assignment: str | None, rescale: bool = False, drop_marks: bool = False) -> None:
    pool.start()  # it imports its libraries while we import ours
    course = Course()
    for name in [assignment] if assignment else course.assignments():
        made = course.release(name, rescale=rescale, drop_marks=drop_marks)
        say(f"Released {name}: give students {short(made.archive)}.")
        say(*(f"Warning: {warning}" for warning in made.warnings))
