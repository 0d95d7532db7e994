"""`nbgrader export`, with proper quoting, the course's late policy, and no zero for unread work."""

from collections.abc import Iterator
from pathlib import Path

from nbgrader.api import Assignment, Gradebook
from nbgrader.plugins import ExportPlugin
from traitlets import Type

from ..course.folder import CourseFolder
from ..course.released import Released
from ..errors import EigenlabError
from ..marks.export import Cell, write_sheet
from ..marks.standings import Standings, Status, final_standings

# nbgrader's own columns, and the status.
_HEADER = (
    "assignment duedate timestamp student_id last_name first_name email raw_score "
    "late_submission_penalty score max_score status"
)


class MarksExport(ExportPlugin):
    own_plugin = Type(None, klass=ExportPlugin, allow_none=True).tag(config=True)

    def export(self, gradebook: Gradebook) -> None:
        try:
            if self.own_plugin:
                self._bring_into_line(gradebook)
                self.own_plugin(parent=self.parent).export(gradebook)
            else:
                write_sheet(Path(self.to or "grades.csv"), _HEADER.split(), self._rows(gradebook))
        except EigenlabError as error:
            raise SystemExit(str(error)) from error

    def _bring_into_line(self, gradebook: Gradebook) -> None:
        """A course's own plugin reads the gradebook, where only a penalty can make up a gap."""
        for assignment, standings in self._term(gradebook):
            graded = {submission.student_id: submission for submission in assignment.submissions}
            for s in (s for s in standings.students if s.has_score or s.student in graded):
                if s.score is None or s.student != s.work_of or s.student not in graded:
                    raise EigenlabError(
                        f"The export plugin would get {s.student}'s mark for "
                        f"{assignment.name} wrong: see `eigenlab status`, or use `eigenlab export`."
                    )
                for position, notebook in enumerate(graded[s.student].notebooks):
                    notebook.late_submission_penalty = 0 if position else s.earned - s.score
        gradebook.db.commit()

    def _term(self, gradebook: Gradebook) -> Iterator[tuple[Assignment, Standings]]:
        course = CourseFolder(self.config)
        for assignment in gradebook.assignments:
            if not assignment.notebooks or (
                self.assignment and assignment.name not in map(str, self.assignment)
            ):
                continue
            if assignment.name not in course.assignments():
                self.log.warning("%s is left out, since it is not in source/.", assignment.name)
                continue
            standings = final_standings(Released.load(course, assignment.name))
            for warning in standings.warnings:
                self.log.warning("%s", warning)
            yield assignment, standings

    def _rows(self, gradebook: Gradebook) -> Iterator[list[Cell]]:
        emails = {student.id: student.email for student in gradebook.students}
        for assignment, standings in self._term(gradebook):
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
