"""nbgrader's commands for feedback, and Formgrader's buttons, with `eigenlab feedback`'s pages."""

from pathlib import Path
from typing import Any

from nbconvert.exporters import Exporter
from nbgrader.exchange.default import ExchangeReleaseFeedback

from ..course.folder import CourseFolder
from ..course.released import Released
from ..errors import EigenlabError
from ..marks.standings import Status, final_standings
from ..notebooks.receipts import SECRET_FILE, TIMESTAMP_FILE
from ..reports.feedback import write_feedback
from .converters import chosen_assignments, is_chosen, refusing_in_one_line


class FeedbackExporter(Exporter):
    """nbgrader makes this before it removes the old pages. It writes the new ones in its place."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        converter: Any = self.parent
        graded, converter.assignments = set(map(Path, converter.assignments)), {}
        with refusing_in_one_line(converter) as course:
            for name in chosen_assignments(converter, course):
                if graded.isdisjoint(
                    course.path("autograded", name, s)
                    for s in course.students_in("autograded", name)
                ):
                    continue
                standings = final_standings(Released.load(course, name))
                chosen = {s.student for s in standings.students if is_chosen(converter, s.student)}
                write_feedback(standings, chosen)
                waiting = standings.with_status(Status.STALE, Status.FAILED)
                if count := sum(standing.student in chosen for standing in waiting):
                    raise EigenlabError(
                        f"{count} hand-ins for {name} must be graded again first, and keep their "
                        f"old pages. Press Autograde, or run `eigenlab grade {name}`."
                    )


class ReleaseFeedback(ExchangeReleaseFeedback):
    """The exchange files a page under a submission's secret. nbgrader stops at one with none."""

    def copy_files(self) -> None:
        chosen, excluded = self.coursedir, self.coursedir.student_id_exclude
        course = CourseFolder(self.config, chosen)
        unreached = {
            student
            for name in chosen_assignments(self, course)
            for student in course.students_in("feedback", name)
            for needed in (SECRET_FILE, TIMESTAMP_FILE)
            if not (course.path("feedback", name, student) / needed).exists()
        }
        if named := sorted(student for student in unreached if is_chosen(self, student)):
            self.log.warning(
                "The exchange reaches only those who submitted through it. Send these students "
                "their pages from feedback/: %s",
                ", ".join(named),
            )
        chosen.student_id_exclude = ",".join([excluded, *unreached])
        try:
            super().copy_files()
        finally:
            chosen.student_id_exclude = excluded
