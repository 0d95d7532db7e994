"""Write a class's feedback."""

from dataclasses import dataclass
from pathlib import Path

from ..course.folder import CourseFolder
from ..course.released import Released
from ..marks.standings import Standings, read_standings
from ..reports.feedback import write_feedback
from ..reports.feedback_zip import write_feedback_zip


@dataclass
class Feedback:
    standings: Standings
    pages: dict[str, list[Path]]  # by student
    notes: list[str]  # on the zip for the LMS


def feedback(course: CourseFolder, assignment: str) -> Feedback:
    with course.lock(course.require(assignment)):
        standings = read_standings(Released.load(course, assignment))
        pages = write_feedback(standings)
        return Feedback(standings, pages, write_feedback_zip(standings, pages))
