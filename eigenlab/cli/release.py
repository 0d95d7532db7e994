"""Generate what students get, as a folder and a zip."""

from argparse import ArgumentParser

from ..api import Course
from ._shared import add_assignment, say, short


def arguments(parser: ArgumentParser) -> None:
    add_assignment(parser, optional=True)


def release(assignment: str | None) -> None:
    course = Course()
    for name in [assignment] if assignment else course.assignments():
        made = course.release(name)
        say(f"Released {name}: give students {short(made.archive)}.")
        say(*(f"Warning: {warning}" for warning in made.warnings))
