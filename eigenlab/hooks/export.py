"""`nbgrader export`, with proper quoting, the course's late policy, and no zero for unread work."""

from collections.abc import Iterator
from pathlib import Path

from nbgrader.api import Gradebook
from nbgrader.plugins import ExportPlugin

from ..course.folder import CourseFolder
from ..course.released import Released
from ..errors import EigenlabError
from ..marks.export import Cell, write_sheet
from ..marks.standings import Status, read_standings

# nbgrader's own columns, and the status.
_HEADER = (
    "assignment duedate timestamp student_id last_name first_name email raw_score "
    "late_submission_penalty score max_score status"
)


class MarksExport(ExportPlugin):
    def export(self, gradebook: Gradebook) -> None:
        try:
            write_sheet(Path(self.to or "grades.csv"), _HEADER.split(), self._rows(gradebook))
        except EigenlabError as error:
            raise SystemExit(str(error)) from error

    def _rows(self, gradebook: Gradebook) -> Iterator[list[Cell]]:
        course = CourseFolder(self.config)
        emails = {student.id: student.email for student in gradebook.students}
        for assignment in gradebook.assignments:
            if not assignment.notebooks or (
                self.assignment and assignment.name not in map(str, self.assignment)
            ):
                continue
            standings = read_standings(Released.load(course, assignment.name))
            for warning in standings.warnings:
                self.log.warning("%s", warning)
            times = {
                submission.student_id: submission.timestamp for submission in assignment.submissions
            }
            for s in standings.students:
                if self.student and s.student not in map(str, self.student):
                    continue
                person = standings.people.students[s.student]
                marks = [None] * 3 if s.score is None else [s.score + s.penalty, s.penalty, s.score]
                time = times.get(s.work_of) if s.status != Status.STALE else None
                yield [
                    *(assignment.name, str(standings.due or ""), str(time or "")),
                    *(s.student, person.last, person.first, emails.get(s.student)),
                    *marks,
                    *(standings.released.points, s.status),
                ]
