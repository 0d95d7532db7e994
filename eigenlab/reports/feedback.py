"""A student's feedback, on one page: the mark, why points were lost, and their own notebooks."""

from collections.abc import Container
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..files import copy_files, remove, replacing, write_files
from ..grading.verdicts import NotebookVerdict
from ..marking.answers import graded_cells
from ..marks.standings import Standing, Standings, Status
from ..marks.store import stored_verdict
from ..notebooks.master import Master
from ..notebooks.receipts import SECRET_FILE, TIMESTAMP_FILE
from ..notebooks.safe_html import code_html, code_styles, markdown_html, output_html
from .explanation import Account, Explainer, absence_of, sum_of
from .pages import render

HAVE_FEEDBACK = (Status.GRADED, Status.NEEDS_MARKING, Status.UNREADABLE, Status.EXCUSED)
_MOST_FIRST = 3
# Editors make these changes unasked, and a student can do nothing about them.
_UNSEEN_REPAIRS = ("restored the metadata", "restored the type")


@dataclass
class Loss:
    """Something to look at first."""

    exercise: str
    points: float
    cause: str
    anchor: str = ""
    notebook: str = ""


class FeedbackWriter:
    def __init__(self, standings: Standings) -> None:
        self._released, self._explainer = standings.released, Explainer(standings)

    def page(self, standing: Standing) -> str:
        """The same for every notebook of the assignment."""
        released, result = self._released, standing.result
        folder = released.course.path("autograded", released.name, standing.work_of)
        notebooks, verdict = {}, stored_verdict(released, standing.work_of)
        for one in released.masters:
            if standing.marks and one.name not in result.absent:
                cells = graded_cells(released, standing.work_of, one.name)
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
            first=_look_at_first(accounts, standing),
            sums=sum_of(standing, accounts, released.points),
            other_comments=self._explainer.other_comments(standing),
            notices=result.flags + repairs,
            notebooks=notebooks,
            code_styles=code_styles(),
        )


def write_feedback(
    standings: Standings, students: Container[str] | None = None
) -> dict[str, list[Path]]:
    """Write feedback/<student>/<assignment>/, and return each student's pages.

    Those who wait to be graded again keep the pages that they have.
    """
    course, assignment = standings.released.course, standings.released.name
    writer, pages = FeedbackWriter(standings), {}
    known = standings.with_status(*HAVE_FEEDBACK, Status.STALE, Status.FAILED)
    for student in set(course.students_in("feedback", assignment)) - {s.student for s in known}:
        remove(course.path("feedback", assignment, student))
    for standing in standings.with_status(*HAVE_FEEDBACK):
        if students is not None and standing.student not in students:
            continue
        folder = course.path("feedback", assignment, standing.student)
        submitted = course.path("submitted", assignment, standing.student)
        names = [master.name for master in standings.released.masters]
        pages[standing.student] = [folder / f"{name}.html" for name in names]
        for_exchange = {
            n: submitted / n for n in (TIMESTAMP_FILE, SECRET_FILE) if (submitted / n).is_file()
        }
        if SECRET_FILE in for_exchange:  # it looks for a page under each of the student's names
            names += [path.stem for path in submitted.glob("*.ipynb")]
        page = writer.page(standing).encode()
        with replacing(folder) as new:
            write_files(new, ((f"{name}.html", page) for name in names))
            copy_files(for_exchange, new)
    return pages


def _look_at_first(accounts: list[Account], standing: Standing) -> list[Loss]:
    """The greatest losses. A notebook that is absent counts as one."""
    absent = standing.result.absent
    losses = [
        Loss(a.exercise.title, a.lost, a.headline, f"exercise-{n}", a.exercise.notebook)
        for n, a in enumerate(accounts)
        if a.lost and a.exercise.notebook not in absent
    ]
    for name in absent:
        if lost := sum(a.lost for a in accounts if a.exercise.notebook == name):
            losses.append(Loss(f"{name}.ipynb", lost, absence_of(name, standing)))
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
