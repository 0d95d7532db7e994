"""`nbgrader generate_feedback` and Formgrader's button, with `eigenlab feedback`'s pages."""

from typing import Any

from nbconvert.exporters import Exporter
from nbgrader.converters import NbGraderException

from ..course.released import Released
from ..files import copy_files, remove
from ..marks.standings import Standing, read_standings
from ..reports.feedback import HAVE_FEEDBACK, FeedbackWriter, exchange_files, remove_outdated
from .converters import refusing_in_one_line


class FeedbackExporter(Exporter):
    file_extension = ".html"

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._classes: dict[str, tuple[Released, dict[str, Standing], FeedbackWriter]] = {}

    def from_filename(self, filename: str, resources: Any = None, **_: Any) -> tuple[str, Any]:  # type: ignore[override]
        assignment, student = map(resources["nbgrader"].get, ("assignment", "student"))
        with refusing_in_one_line(self.parent) as course:
            if assignment not in self._classes:
                standings = read_standings(Released.load(course, assignment))
                remove_outdated(standings)
                current = {s.student: s for s in standings.with_status(*HAVE_FEEDBACK)}
                self._classes[assignment] = standings.released, current, FeedbackWriter(standings)
        released, current, writer = self._classes[assignment]
        if student not in current:
            raise NbGraderException(
                f"{student} has no current marks. Run `eigenlab grade {assignment}`."
            )

        # nbgrader has copied the data, the kit and the student's files here. None is feedback.
        folder = course.path("feedback", assignment, student)
        masters = {master.name for master in released.masters}
        for path in folder.glob("*"):
            if path.suffix != ".html" or path.stem not in masters:
                remove(path)
        copy_files(exchange_files(course.path("submitted", assignment, student)), folder)
        return writer.page(current[student]), self._init_resources(resources)
