"""Write a class's feedback."""

from dataclasses import dataclass
from pathlib import Path

from ..course.folder import Course
from ..course.released import Released
from ..results.feedback import write_feedback
from ..results.feedback_zip import write_feedback_zip
from ..results.standings import Standings, read_standings


@dataclass
class Feedback:
    standings: Standings
    pages: dict[str, list[Path]]  # by student
    notes: list[str]  # on the zip for the LMS


def feedback(course: Course, assignment: str) -> Feedback:
    with course.lock(course.require(assignment)):
        standings = read_standings(Released.load(course, assignment))
        pages = write_feedback(standings)
        return Feedback(standings, pages, write_feedback_zip(standings, pages))
