"""Formgrader's marking page: students' content made harmless, and the marking guide beside it."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from jinja2 import pass_context
from jinja2.runtime import Context
from markupsafe import escape
from nbconvert.preprocessors import Preprocessor
from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell, new_output

from ..course.folder import CourseFolder
from ..course.released import Released
from ..errors import EigenlabError
from ..notebooks.master import MasterCell, Role
from ..notebooks.safe_html import markdown_html, output_html

Resources = dict[str, Any]
_BEFORE_PENALTIES = (
    "*Formgrader shows points before lateness, adjustments and groups. "
    "`eigenlab status` has the marks that count, and says why they differ.*"
)


@pass_context
def cell_html(context: Context, source: str) -> str:
    folder = context["resources"].get("metadata", {}).get("path")
    attachments = context.get("cell", {}).get("attachments")
    return str(markdown_html(source, attachments, Path(folder) if folder else None))


class PrepareForMarking(Preprocessor):
    def preprocess(self, nb: NotebookNode, resources: Resources) -> tuple[NotebookNode, Resources]:
        guides, cells = self._guides(resources), [new_markdown_cell(_BEFORE_PENALTIES)]
        for cell in nb.cells:
            if cell.cell_type == "code":
                cell.outputs = [
                    new_output("display_data", {"text/html": str(output_html(output))})
                    for output in cell.outputs
                ]
            if cell.cell_type != "raw":
                cells.append(cell)
            if guide := guides.get(cell.metadata.get("nbgrader", {}).get("grade_id")):
                cells.append(guide)
        nb.cells = cells
        # Formgrader's template writes these into the page as they are.
        for name in ("student", "first_name", "last_name"):
            if resources.get(name):
                resources[name] = str(escape(resources[name]))
        resources["notebook_path"] = ""  # its link would open the student's code, unconfined
        return nb, resources

    def _guides(self, resources: Resources) -> dict[str, NotebookNode]:
        with suppress(EigenlabError):  # released without Eigenlab, so there is no master
            released = Released.load(CourseFolder(self.config), resources.get("assignment_id", ""))
            return {
                cell.grade_id: _guide(cell)
                for master in released.masters
                for cell in master.cells
                if master.name == resources["notebook_id"] and cell.role == Role.MANUAL
            }
        return {}


def _guide(cell: MasterCell) -> NotebookNode:
    text = re.sub(r"(?m)^.*(BEGIN|END) SOLUTION.*\n?", "", cell.model).strip()
    # Each line of a guide stands on its own.
    text = (
        f"```python\n{text}\n```"
        if cell.cell_type == "code"
        else re.sub(r"\n(?=\d+:)", "  \n", text)
    )
    lines = [
        "**Model answer and marking guide** (students never see the model answer)",
        "",
        *text.split("\n"),
    ]
    guide: NotebookNode = new_markdown_cell("\n".join(f"> {line}" for line in lines))
    guide["attachments"] = cell.attachments | cell.model_attachments
    return guide
