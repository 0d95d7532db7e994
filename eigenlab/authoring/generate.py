"""Take a source notebook through nbgrader's own steps, keeping each of its forms."""

import copy
import json
import re
from dataclasses import asdict
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import nbformat
from nbformat import NotebookNode
from nbgrader.converters import GenerateAssignment
from nbgrader.preprocessors import ClearHiddenTests, ClearSolutions, SaveCells
from traitlets.config import Config
from traitlets.utils.importstring import import_item

from ..course.config import SILENT, inside
from ..course.folder import CourseFolder
from ..notebooks.master import Master, MasterCell


def generate(
    course: CourseFolder, assignment: str, name: str, notebook: NotebookNode, beside: Path
) -> tuple[Master, str]:
    """The master, and the students' notebook. Tests from autotests.yml are run in `beside`."""
    config, log = copy.deepcopy(course.config), SILENT
    about = {"assignment": assignment, "notebook": name, "student": "."}
    resources: dict[str, Any] = {"nbgrader": about, "metadata": {"path": str(beside)}}
    model = graded = notebook
    for step in GenerateAssignment(config=config, log=log).preprocessors:
        step = import_item(step) if isinstance(step, str) else step
        if issubclass(step, SaveCells):  # the gradebook is written later, in one transaction
            graded = copy.deepcopy(notebook)
            continue
        if issubclass(step, ClearSolutions):
            model = copy.deepcopy(notebook)
        with inside(course.root):  # from which a header's path starts
            notebook, resources = step(config=config, log=log)(notebook, resources)
        for position, cell in enumerate(notebook.cells if notebook.nbformat_minor >= 5 else ()):
            cell.setdefault("id", f"cell-{position}")  # a header may be older than ids
    master = master_of(name, model, graded, notebook, config)
    if assignment in course.about.trusted_tests:
        master.metadata["eigenlab"] = {"trusted_tests": True}
    return master, nbformat.writes(notebook) + "\n"


def master_of(
    name: str, model: NotebookNode, graded: NotebookNode, released: NotebookNode, config: Config
) -> Master:
    marks = ClearHiddenTests(config=config)
    region = re.compile(
        rf"{re.escape(marks.begin_test_delimeter)}[^\n]*\n(.*?)^[^\n]*{re.escape(marks.end_test_delimeter)}",
        re.DOTALL | re.MULTILINE,
    )
    for written, shown in zip(model.cells, released.cells, strict=True):
        _withhold_attachments(written, shown)
    has_ids = model.nbformat_minor >= 5
    cells = [
        MasterCell(
            id=cell.id if has_ids else f"cell-{position}",
            cell_type=cell.cell_type,
            metadata=cell.metadata,
            model=written.source,
            graded=cell.source,
            released=shown.source,
            hidden="".join(region.findall(cell.source)),
            attachments=shown.get("attachments", {}),
            model_attachments=written.get("attachments", {}),
        )
        for position, (written, cell, shown) in enumerate(
            zip(model.cells, graded.cells, released.cells, strict=True)
        )
    ]
    # Plain dictionaries, or unpickling a NotebookNode would make every judge import nbformat.
    return Master.restored(json.loads(json.dumps(asdict(Master(name, released.metadata, cells)))))


def _withhold_attachments(written: NotebookNode, released: NotebookNode) -> None:
    """nbgrader clears a solution's text, and leaves its pictures, even ones no longer shown."""
    if released.source != written.source and "attachments" in released:
        shown = unquote(released.source)
        released.attachments = {
            name: data
            for name, data in released.attachments.items()
            if re.search(rf"attachment:{re.escape(unquote(name))}(?![\w.-])", shown)
        }
