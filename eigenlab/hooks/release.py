"""Steps added to `nbgrader generate_assignment`, which keep the master for grading."""

import copy
import fnmatch
from pathlib import Path
from typing import Any

from nbconvert.exporters import NotebookExporter
from nbformat import NotebookNode
from nbgrader.preprocessors import ClearSolutions, NbGraderPreprocessor, SaveCells

from ..course import tables
from ..course.folder import Course
from ..course.furnish import furnish
from ..course.release import refuse_changed_structure
from ..course.released import save_master
from ..course.source import master_of
from .converters import refusing_in_one_line

Resources = dict[str, Any]


def with_master_steps(steps: list[Any]) -> list[Any]:
    def position(step: type) -> int:
        return next(
            i for i, s in enumerate(steps) if s is step or str(s).endswith(f".{step.__name__}")
        )

    steps = list(steps)
    steps.insert(position(ClearSolutions), KeepCopy)
    steps.insert(position(SaveCells), KeepCopy)
    return [*steps, SaveMaster]


class ReleaseExporter(NotebookExporter):
    """nbgrader makes this before it removes the old release, which is the time to refuse."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        converter: Any = self.parent
        with refusing_in_one_line(converter) as course:
            for assignment in fnmatch.filter(
                course.assignments(), converter.coursedir.assignment_id
            ):
                refuse_changed_structure(course, assignment)
                furnish(course, assignment)


class KeepCopy(NbGraderPreprocessor):
    def preprocess(self, nb: NotebookNode, resources: Resources) -> tuple[NotebookNode, Resources]:
        resources.setdefault("eigenlab_copies", []).append(copy.deepcopy(nb))
        return nb, resources


class SaveMaster(NbGraderPreprocessor):
    def preprocess(self, nb: NotebookNode, resources: Resources) -> tuple[NotebookNode, Resources]:
        model, graded = resources.pop("eigenlab_copies")
        converter = self.parent.parent
        assignment, name = resources["nbgrader"]["assignment"], resources["nbgrader"]["notebook"]
        master = master_of(name, model, graded, nb, self.config)
        if not converter.no_database:
            course = Course(self.config, converter.coursedir)
            source = Path(resources["metadata"]["path"], f"{name}.ipynb")
            with tables.transaction(course) as db:
                save_master(db, assignment, master, source)
        return nb, resources
