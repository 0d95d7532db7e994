"""Write each student's feedback, and a zip for the LMS."""

from argparse import ArgumentParser
from dataclasses import dataclass
from pathlib import Path

from ..course.folder import CourseFolder
from ..course.released import Released
from ..marks.standings import Standings, final_standings
from ..reports.feedback import write_feedback
from ..reports.feedback_zip import write_feedback_zip
from ._shared import add_assignment, say, short, warn_of_unfinished


@dataclass
class Feedback:
    standings: Standings
    pages: dict[str, list[Path]]  # by student
    notes: list[str]  # on the zip for the LMS


def arguments(parser: ArgumentParser) -> None:
    add_assignment(parser)


def main(assignment: str) -> None:
    written = feedback(course := CourseFolder(), assignment)
    folder = short(course.path("feedback", assignment, "<student>"))
    say(f"Wrote feedback for {len(written.pages)} students to {folder}/.", *written.notes)
    warn_of_unfinished(written.standings, "None")


def feedback(course: CourseFolder, assignment: str) -> Feedback:
    """Write each student's feedback, and a zip for the LMS."""
    with course.lock(course.require(assignment)):
        standings = final_standings(Released.load(course, assignment))
        pages = write_feedback(standings)
        return Feedback(standings, pages, write_feedback_zip(standings, pages))
