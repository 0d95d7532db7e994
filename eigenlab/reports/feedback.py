"""A student's feedback, on one page: the mark, why points were lost, and their own notebooks."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..files import copy_files, remove, replacing
from ..grading.verdicts import NotebookVerdict
from ..marks.standings import Standing, Standings, Status
from ..marks.store import stored_verdict
from ..notebooks.master import Master
from ..notebooks.receipts import SECRET_FILE, TIMESTAMP_FILE
from ..notebooks.safe_html import code_html, code_styles, markdown_html, output_html
from .explanation import Account, Explainer
from .pages import render

HAVE_FEEDBACK = (Status.GRADED, Status.NEEDS_MARKING, Status.UNREADABLE)
_MOST_FIRST = 3
# Editors make these changes unasked, and a student can do nothing about them.
_UNSEEN_REPAIRS = ("restored the metadata", "restored the type")


@dataclass
class Loss:
    """Something to look at first."""

    exercise: str
    points: float
    cause: str = ""
    finding: str = ""
    details: list[str] = field(default_factory=list)
    anchor: str = ""
    notebook: str = ""


class FeedbackWriter:
    def __init__(self, standings: Standings) -> None:
        self._released, self._explainer = standings.released, Explainer(standings)

    def page(self, standing: Standing, master: Master | None = None) -> str:
        """The same for every notebook of the assignment."""
        released, result = self._released, standing.result
        folder = released.course.path("autograded", released.name, standing.work_of)
        notebooks, verdict = {}, stored_verdict(released, standing.work_of)
        for one in released.masters:
            if one.name not in result.absent:
                cells = json.loads((folder / f"{one.name}.ipynb").read_bytes())["cells"]
                notebooks[one.name] = _shown_cells(
                    one, cells, folder, verdict.get(one.name, NotebookVerdict())
                )
        accounts = self._explainer.accounts(standing)
        repairs = [r for r in result.repairs if not any(kind in r for kind in _UNSEEN_REPAIRS)]
        return render(
            "feedback.html.j2",
            released=released,
            standing=standing,
            accounts=accounts,
            first=_look_at_first(accounts, result.absent),
            other_comments=self._explainer.other_comments(standing),
            reading=result.flags + repairs,
            notebooks=notebooks,
            code_styles=code_styles(),
        )


def write_feedback(standings: Standings) -> dict[str, list[Path]]:
    """Write feedback/<student>/<assignment>/, and return each student's pages.

    nbgrader's exchange wants a page named for each notebook, so each name holds the one page.
    """
    released, writer, pages = standings.released, FeedbackWriter(standings), {}
    remove_outdated(standings)
    for standing in standings.with_status(*HAVE_FEEDBACK):
        folder = released.course.path("feedback", released.name, standing.student)
        submitted = released.course.path("submitted", released.name, standing.student)
        page = writer.page(standing)
        with replacing(folder) as new:
            new.mkdir()
            copy_files(exchange_files(submitted), new)
            for master in released.masters:
                (new / f"{master.name}.html").write_text(page, "utf-8")
        pages[standing.student] = [folder / f"{master.name}.html" for master in released.masters]
    return pages


def remove_outdated(standings: Standings) -> None:
    """Remove the pages about work that has since been replaced or taken away."""
    course, assignment = standings.released.course, standings.released.name
    current = {standing.student for standing in standings.with_status(*HAVE_FEEDBACK)}
    for student in set(course.students_in("feedback", assignment)) - current:
        remove(course.path("feedback", assignment, student))


def exchange_files(submitted: Path) -> dict[str, Path]:
    """What `nbgrader release_feedback` needs beside the pages."""
    return {
        name: submitted / name
        for name in (TIMESTAMP_FILE, SECRET_FILE)
        if (submitted / name).is_file()
    }


def _look_at_first(accounts: list[Account], absent: list[str]) -> list[Loss]:
    """The greatest losses. A notebook that was not handed in counts as one."""
    losses = [
        Loss(a.title, a.lost, a.headline, anchor=f"exercise-{n}", notebook=a.exercise.notebook)
        for n, a in enumerate(accounts)
        if a.lost and a.exercise.notebook not in absent
    ]
    for name in absent:
        if lost := sum(a.lost for a in accounts if a.exercise.notebook == name):
            losses.append(Loss(f"{name}.ipynb", lost, "It was not handed in."))
    return sorted(losses, key=lambda loss: -loss.points)[:_MOST_FIRST]


def _shown_cells(
    master: Master, cells: list[dict[str, Any]], folder: Path, verdict: NotebookVerdict
) -> list[dict[str, Any]]:
    """With the outputs that the student saved. Ours could repeat what a hidden test passed in."""
    originals, shown = {cell.id: cell for cell in master.cells}, []
    for cell in cells:
        original, source = originals.get(cell["id"]), "".join(cell["source"])
        if original and (original.is_locked or source == original.graded):
            source = original.released
        is_code = cell["cell_type"] == "code"
        body = (
            code_html(source) if is_code else markdown_html(source, cell.get("attachments"), folder)
        )
        shown.append(
            {
                "id": cell["id"],
                "is_own": original is None or original.is_for_student,
                "body": body,
                "outputs": list(map(output_html, verdict.saved.get(cell["id"], []))),
                "error": verdict.errors.get(cell["id"], ""),
            }
        )
    return shown
