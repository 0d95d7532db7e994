"""`nbgrader autograde` and Formgrader's button, sent down the same path as `eigenlab grade`."""

import fnmatch
import json
from pathlib import Path
from typing import Any

from nbconvert.exporters import NotebookExporter
from nbformat import NotebookNode, from_dict
from nbformat.v4 import new_notebook
from nbgrader.converters import NbGraderException
from nbgrader.preprocessors import NbGraderPreprocessor

from ..course import tables
from ..course.folder import Course
from ..course.released import Released
from ..files import remove
from ..grading.classroom import grade_class, local_runner
from ..results.store import Store
from .converters import refusing_in_one_line

Resources = dict[str, Any]


class HandInExporter(NotebookExporter):
    """Keeps nbgrader from parsing a hand-in itself, and from skipping one that has changed."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._converter: Any = self.parent
        self.released: dict[str, Released] = {}
        self.graded: set[tuple[str, str]] = set()
        with refusing_in_one_line(self.parent) as course:
            self.runner = local_runner(course)
            for name in fnmatch.filter(course.assignments(), course.directory.assignment_id):
                released = self.released[name] = Released.load(course, name)
                if edited := released.edited_since():
                    self.log.warning("%s changed in source/, which counts once released.", edited)
                with course.lock(name):
                    self._clear_stale(course, released)

    def from_filename(self, filename: str, resources: Any = None, **_: Any) -> tuple[str, Any]:  # type: ignore[override]
        if self._converter._sanitizing:
            text, resources = self.from_notebook_node(new_notebook(), resources)
            return text, resources
        return Path(filename).read_text("utf-8"), self._init_resources(resources)

    def _clear_stale(self, course: Course, released: Released) -> None:
        with tables.database(course) as engine:
            store = Store(released, engine)
            results = store.results()
        excluded = course.directory.student_id_exclude.split(",")
        for student in course.students_in("submitted", released.name):
            is_chosen = (
                str(course.path("submitted", released.name, student)) in self._converter.assignments
            )
            if not is_chosen or student in excluded:
                continue
            if not store.is_current(student, results.get(student), released.key_of(student)):
                remove(course.path("autograded", released.name, student))


class GradeHandIn(NbGraderPreprocessor):
    """Grades and stores the whole hand-in at its first notebook, then hands each to nbgrader."""

    def preprocess(self, nb: NotebookNode, resources: Resources) -> tuple[NotebookNode, Resources]:
        exporter = self.parent
        assignment, student, notebook = map(
            resources["nbgrader"].get, ("assignment", "student", "notebook")
        )
        released = exporter.released[assignment]
        if (assignment, student) not in exporter.graded:
            with released.course.lock(assignment, wait=True):
                outcome = grade_class(released, exporter.runner, [student], force=True)
            if outcome.faults:
                raise NbGraderException(f"The grader failed: {outcome.faults[student]}")
            exporter.graded.add((assignment, student))
            self._report(released, student)
        graded = released.course.path("autograded", assignment, student) / f"{notebook}.ipynb"
        return from_dict(json.loads(graded.read_bytes())), resources

    def _report(self, released: Released, student: str) -> None:
        with tables.database(released.course) as engine:
            result = Store(released, engine).results(student)[student]
        for remark in [*result.problems, *result.flags]:
            self.log.warning("%s: %s", student, remark)
        for repair in result.repairs:
            self.log.info("%s: %s", student, repair)
