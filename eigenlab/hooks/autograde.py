"""`nbgrader autograde` and Formgrader's button, which run `Course.grade`."""

from fnmatch import fnmatchcase
from logging import Logger
from typing import Any

from nbconvert.exporters import NotebookExporter

from ..commands.grade import grade
from ..commands.status import status
from ..course.folder import CourseFolder
from ..errors import GraderFault
from .converters import refusing_in_one_line


class HandInExporter(NotebookExporter):
    """nbgrader makes this before it touches a hand-in. It grades, and leaves nbgrader no work."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        converter: Any = self.parent
        chosen, converter.assignments = converter.coursedir, {}
        with refusing_in_one_line(converter) as course:
            excluded = chosen.student_id_exclude.split(",")
            for name in (n for n in course.assignments() if _fits(n, chosen.assignment_id)):
                present = course.students_in("submitted", name)
                students = [s for s in present if _fits(s, chosen.student_id) and s not in excluded]
                if students:
                    self._grade(course, name, students, converter.force, converter.log)

    def _grade(
        self, course: CourseFolder, name: str, students: list[str], force: bool, log: Logger
    ) -> None:
        outcome = grade(course, name, students=students, force=force)
        standings = status(course, name)
        log.info("Graded %d; %d unchanged.", outcome.graded, outcome.unchanged)
        for warning in standings.warnings:
            log.warning("%s", warning)
        for standing in (s for s in standings.students if s.student in students):
            for remark in standing.attention:
                log.warning("%s: %s", standing.student, remark)
            for repair in standing.result.repairs:
                log.info("%s: %s", standing.student, repair)
        if outcome.faults:
            raise GraderFault(f"The grader failed for {', '.join(outcome.faults)}.")


def _fits(name: str, pattern: str) -> bool:
    return name == pattern or fnmatchcase(name, pattern)
