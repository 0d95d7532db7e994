"""`nbgrader autograde` and Formgrader's button, which run `Course.grade`."""

from logging import Logger
from typing import Any

from nbconvert.exporters import NotebookExporter

from ..commands.grade import grade
from ..commands.status import status
from ..course.folder import CourseFolder
from ..errors import GraderFault
from .converters import chosen_assignments, is_chosen, refusing_in_one_line


class HandInExporter(NotebookExporter):
    """nbgrader makes this before it touches a hand-in. It grades, and leaves nbgrader no work."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        converter: Any = self.parent
        converter.assignments = {}
        with refusing_in_one_line(converter) as course:
            for name in chosen_assignments(converter, course):
                present = course.students_in("submitted", name)
                if students := [student for student in present if is_chosen(converter, student)]:
                    self._grade(course, name, students, converter.force, converter.log)

    def _grade(
        self, course: CourseFolder, name: str, students: list[str], force: bool, log: Logger
    ) -> None:
        outcome = grade(course, name, students=students, force=force)
        standings = status(course, name)
        log.info("Graded %d; %d unchanged.", outcome.graded, outcome.unchanged)
        for warning in [*filter(None, outcome.moves()), *standings.warnings]:
            log.warning("%s", warning)
        for standing in (s for s in standings.students if s.student in students):
            for remark in standing.attention:
                log.warning("%s: %s", standing.student, remark)
            for repair in standing.result.repairs:
                log.info("%s: %s", standing.student, repair)
        if outcome.faults:
            raise GraderFault(f"The grader failed for {', '.join(outcome.faults)}.")
