"""Run nbgrader's own steps on an assignment, keeping each notebook's master on the way."""

import copy
import glob
import logging
import re
from pathlib import Path
from typing import Any

from nbconvert.exporters import NotebookExporter
from nbformat import NotebookNode
from nbgrader.converters import GenerateAssignment, NbGraderException
from nbgrader.coursedir import CourseDirectory
from nbgrader.preprocessors import ClearSolutions, NbGraderPreprocessor, SaveCells

from ..course import tables
from ..course.folder import CourseFolder
from ..course.released import save_master, support_files
from ..errors import EigenlabError
from ..files import copy_files, remove
from ..notebooks.master import Master
from .source import master_of

Resources = dict[str, Any]


def generate_notebooks(
    course: CourseFolder, assignment: str, into: Path, use_gradebook: bool
) -> tuple[Path, list[Master]]:
    """Write the students' notebooks to a folder below `into`, and return it with the masters."""
    if "+" in assignment:
        raise EigenlabError(f"nbgrader allows no + in an assignment's name. Rename {assignment}.")
    config = copy.deepcopy(course.config)
    # nbgrader reads a course's path as a pattern, so it is given a copy with a plain one.
    config.CourseDirectory.update(
        root=str(course.root),
        db_url=course.setting("db_url"),
        directory_structure="{nbgrader_step}/{student_id}/{assignment_id}",
        source_directory=str(into / "source"),
        release_directory=str(into / "release"),
        assignment_id="*",
        notebook_id="*",
    )
    remove(into / "source")
    sources = {path.name: path for path in course.path("source", assignment).glob("*.ipynb")}
    copy_files(sources, into / "source" / assignment)
    config.GenerateAssignment.update(force=True, no_database=not use_gradebook)
    config.SaveCells.enabled = use_gradebook
    log = logging.Logger("release", logging.ERROR)
    log.addHandler(errors := _Errors())
    converter = _Converter(coursedir=CourseDirectory(config=config), config=config, log=log)
    converter.exporter_class, converter.masters = NotebookExporter, []
    converter.preprocessors = with_master_steps(converter.preprocessors)
    converter.course, converter.name = course, assignment
    try:
        converter.start()
    except NbGraderException as error:
        reason = str(errors.reason or error)
        place = "" if reason.startswith(converter.notebook) else f"{converter.notebook}: "
        raise EigenlabError(f"{assignment} was not released: {place}{reason}") from error
    return into / "release" / assignment, converter.masters


def with_master_steps(steps: list[Any]) -> list[Any]:
    def position(step: type) -> int:
        return next(
            i for i, s in enumerate(steps) if s is step or str(s).endswith(f".{step.__name__}")
        )

    steps = [step for step in steps if step not in (KeepCopy, SaveMaster)]
    steps.insert(position(ClearSolutions), KeepCopy)
    steps.insert(position(SaveCells), KeepCopy)
    return [*steps, SaveMaster]


class KeepCopy(NbGraderPreprocessor):
    def preprocess(self, nb: NotebookNode, resources: Resources) -> tuple[NotebookNode, Resources]:
        resources.setdefault("eigenlab_copies", []).append(copy.deepcopy(nb))
        return nb, resources


class SaveMaster(NbGraderPreprocessor):
    def preprocess(self, nb: NotebookNode, resources: Resources) -> tuple[NotebookNode, Resources]:
        model, graded = resources.pop("eigenlab_copies")
        converter = self.parent.parent
        assignment, name = resources["nbgrader"]["assignment"], resources["nbgrader"]["notebook"]
        master = master_of(name, model, graded, nb, self.config, assignment)
        getattr(converter, "masters", []).append(master)
        if not converter.no_database:
            course = CourseFolder(self.config, converter.coursedir)
            source = Path(resources["metadata"]["path"], f"{name}.ipynb")
            with tables.transaction(course) as db:
                save_master(db, assignment, master, source)
        return nb, resources


class _Converter(GenerateAssignment):
    course: CourseFolder
    name: str
    masters: list[Master]
    notebook = ""  # the one in hand

    def convert_single_notebook(self, notebook_filename: str) -> None:
        self.notebook = Path(notebook_filename).name
        super().convert_single_notebook(notebook_filename)

    def init_notebooks(self) -> None:
        folder = self._format_source(self.name, ".")
        self.assignments = {folder: glob.glob(f"{glob.escape(folder)}/*.ipynb")}  # noqa: PTH207

    def init_assignment(self, assignment_id: str, student_id: str) -> None:
        super().init_assignment(assignment_id, student_id)
        # Tests that nbgrader writes from autotests.yml run the notebook, beside its files.
        copy_files(support_files(self.course, self.name), Path(self._format_source(self.name, ".")))


class _Errors(logging.Handler):
    """nbgrader logs the traceback of what went wrong, and raises something vaguer."""

    reason = ""

    def emit(self, record: logging.LogRecord) -> None:
        if raised := re.findall(
            r"^[\w.]+(?:Error|Exception): (.+)", record.getMessage(), re.MULTILINE
        ):
            self.reason = self.reason or raised[-1]
