"""Write each student's feedback, and a zip for the LMS."""

from argparse import ArgumentParser

from ..api import Course
from ._shared import add_assignment, say, short, warn_of_unfinished


def arguments(parser: ArgumentParser) -> None:
    add_assignment(parser)


def feedback(assignment: str) -> None:
    written = Course().feedback(assignment)
    folder = short(written.standings.released.course.path("feedback", assignment, "<student>"))
    say(f"Wrote feedback for {len(written.pages)} students to {folder}/.", *written.notes)
    warn_of_unfinished(written.standings, "None")
