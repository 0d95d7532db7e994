"""Turn a source notebook into a master, and refuse one that could not be graded fairly."""

import copy
import json
import re
from dataclasses import asdict
from pathlib import Path
from urllib.parse import unquote

import nbformat
from nbformat import NotebookNode
from nbgrader.preprocessors import ClearHiddenTests, ClearSolutions
from traitlets.config import Config

from ..errors import EigenlabError
from ..notebooks.code import statements
from ..notebooks.master import Master, MasterCell, Role
from ..notebooks.trusted import parts_of


def master_of(
    name: str,
    model: NotebookNode,
    graded: NotebookNode,
    released: NotebookNode,
    config: Config,
    assignment: str = "",
) -> Master:
    """Join one notebook's three forms: as written, with its solutions cleared, and as released."""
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
    master = Master.restored(json.loads(json.dumps(asdict(Master(name, released.metadata, cells)))))
    if assignment in config.get("Course", {}).get("trusted_tests", ()):
        master.metadata["eigenlab"] = {"trusted_tests": True}
    if master.has_trusted_tests:
        _check_conventions(master)
    return master


def read_master(path: Path, config: Config) -> Master:
    """A master straight from source/, for uses that must not wait for a release."""
    try:
        model = nbformat.read(path, as_version=4)
        graded, _ = ClearSolutions(config=config).preprocess(copy.deepcopy(model), {})
        released, _ = ClearHiddenTests(config=config).preprocess(copy.deepcopy(graded), {})
    except (ValueError, RuntimeError, AttributeError, nbformat.ValidationError) as error:
        reason = str(error).splitlines()[0]
        raise EigenlabError(f"source/{path.parent.name}/{path.name}: {reason}") from error
    return master_of(path.stem, model, graded, released, config, path.parent.name)


def _withhold_attachments(written: NotebookNode, released: NotebookNode) -> None:
    """nbgrader clears a solution's text, and leaves its pictures, even ones no longer shown."""
    if released.source != written.source and "attachments" in released:
        shown = unquote(released.source)
        released.attachments = {
            name: data
            for name, data in released.attachments.items()
            if re.search(rf"attachment:{re.escape(unquote(name))}(?![\w.-])", shown)
        }


def _check_conventions(master: Master) -> None:
    def refuse(problem: str) -> None:
        raise EigenlabError(f"{master.name}.ipynb: {problem}.")

    for cell in master.cells:
        if cell.role == Role.ANSWER and cell.cell_type == "code":
            if broken := [part for part in statements(cell.model) if part.kind == "broken"]:
                refuse(f"the model answer for {cell.grade_id} does not parse: {broken[0].source}")
        elif cell.role == Role.TEST:
            try:
                compile(parts_of(master, cell).in_judge, cell.grade_id, "exec")
            except SyntaxError as error:
                refuse(
                    f"{cell.grade_id} cannot be a trusted test, which is plain Python with no cell "
                    f"magic, hidden magic or await ({error.msg}: {(error.text or '').strip()})"
                )
