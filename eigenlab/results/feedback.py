"""A student's feedback: the marks, why points were lost, and their own notebook."""

import json
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from markupsafe import Markup

from ..course import tables
from ..files import copy_files, replacing
from ..notebooks.master import Exercise, Master, MasterCell, squeezed
from ..notebooks.receipts import SECRET_FILE, TIMESTAMP_FILE
from .pages import render
from .safe_html import code_html, code_styles, markdown_html, output_html, text_html
from .standings import Standing, Standings, Status, cell_query

HAVE_FEEDBACK = (Status.GRADED, Status.NEEDS_MARKING, Status.UNREADABLE)
_SHORTEST_SECRET = 8


@dataclass
class Loss:
    exercise: str
    points: float
    cause: str = ""
    finding: str = ""
    details: list[str] = field(default_factory=list)


class FeedbackWriter:
    def __init__(self, standings: Standings) -> None:
        self._released = standings.released
        self._comments = _comments(standings)

    def page(self, standing: Standing, master: Master) -> str:
        released = self._released
        folder = released.course.path("autograded", released.name, standing.student)
        cells = []
        if master.name not in standing.result.absent:
            cells = json.loads((folder / f"{master.name}.ipynb").read_bytes())["cells"]
        comments = self._comments[standing.student]
        titles = {exercise.name: exercise.title for exercise in released.exercises}
        commented = {cell for cell, _ in comments}
        losses = [_loss(standing, e, e.name in commented) for e in released.exercises]
        return render(
            "feedback.html.j2",
            released=released,
            standing=standing,
            notebook=master.name,
            losses=[loss for loss in losses if loss],
            comments=[(titles.get(cell, cell), markdown_html(text)) for cell, text in comments],
            cells=_shown_cells(master, cells, folder),
            code_styles=code_styles(),
        )


def write_feedback(standings: Standings) -> dict[str, list[Path]]:
    """Write feedback/<student>/<assignment>/, and return each student's pages."""
    released, writer, pages = standings.released, FeedbackWriter(standings), {}
    for standing in standings.with_status(*HAVE_FEEDBACK):
        folder = released.course.path("feedback", released.name, standing.student)
        with replacing(folder) as new:
            new.mkdir()
            copy_files(
                exchange_files(released.course.path("submitted", released.name, standing.student)),
                new,
            )
            for master in released.masters:
                (new / f"{master.name}.html").write_text(writer.page(standing, master), "utf-8")
        pages[standing.student] = [folder / f"{master.name}.html" for master in released.masters]
    return pages


def exchange_files(submitted: Path) -> dict[str, Path]:
    """What `nbgrader release_feedback` needs beside the pages."""
    return {
        name: submitted / name
        for name in (TIMESTAMP_FILE, SECRET_FILE)
        if (submitted / name).is_file()
    }


def _loss(standing: Standing, exercise: Exercise, has_comment: bool) -> Loss | None:
    earned = standing.points_for(exercise)
    if earned is None or earned >= exercise.points:
        return None
    loss = Loss(exercise.title, exercise.points - earned)
    marks = standing.marks_for(exercise)
    if exercise.notebook in standing.result.absent:
        loss.cause = f"{exercise.notebook}.ipynb was not handed in."
    elif exercise.is_manual and has_comment:
        loss.cause = "See the marker's comments."
    elif exercise.is_manual:
        loss.cause = "The marker left no comment." if marks[0].by_hand else "No answer was found."
    else:
        mistake = standing.result.mistake_in(exercise)
        loss.cause, loss.finding = mistake.get("cause", ""), mistake.get("finding", "")
        if mistake.get("kind") == "blank":
            loss.cause, loss.finding = "Not attempted.", ""
        elif mistake.get("kind") == "right":
            loss.cause = "It passes the notebook's check, but not all the further tests."
        for cell, mark in zip(exercise.cells, marks, strict=True):
            if mark.points < cell.points and mistake.get("kind") != "blank":
                symptom = standing.result.symptoms.get(f"{exercise.notebook}/{cell.grade_id}")
                how = "marked by hand" if mark.by_hand else symptom
                lost = f"−{cell.points - mark.points:g}: {_subject(cell, exercise)}"
                loss.details.append(f"{lost} ({how})" if how else lost)
    return loss


def _subject(test: MasterCell, exercise: Exercise) -> str:
    """What a test is about, from the comment that opens its visible part."""
    comments = [line.lstrip("# ") for line in test.released.split("\n") if line.startswith("#")]
    if comments:
        return comments[0].removeprefix("Tested after you hand in: ").rstrip(".")
    return f"the test {test.grade_id}" if test.grade_id == exercise.name else "ordinary inputs"


def _shown_cells(master: Master, cells: list[dict[str, Any]], folder: Path) -> list[dict[str, Any]]:
    originals = {cell.id: cell for cell in master.cells}
    public = {squeezed(line) for cell in master.cells for line in cell.released.split("\n")}
    hidden = {squeezed(line) for cell in master.cells for line in cell.hidden.split("\n")}
    # Only where tests share the student's kernel could an output quote one.
    secrets = (
        []
        if master.has_trusted_tests
        else [s for s in hidden - public if len(s) >= _SHORTEST_SECRET]
    )

    shown = []
    for cell in cells:
        original, source = originals.get(cell["id"]), "".join(cell["source"])
        outputs = cell.get("outputs", [])
        if original and original.is_locked:
            source = original.released
        if original and original.hidden:
            outputs = [
                o for o in outputs if master.has_trusted_tests and o["output_type"] != "error"
            ]
        is_code = cell["cell_type"] == "code"
        shown.append(
            {
                "is_own": original is None or original.is_for_student,
                "body": code_html(source)
                if is_code
                else markdown_html(source, cell.get("attachments"), folder),
                "outputs": [_shown_output(output, secrets) for output in outputs],
            }
        )
    return shown


def _shown_output(output: dict[str, Any], secrets: list[str]) -> Markup:
    if output["output_type"] == "error":
        output = {"output_type": "stream", "text": f"{output['ename']}: {output['evalue']}"}
    if secrets:
        text = squeezed(
            " ".join(map("".join, [output.get("text", ""), *output.get("data", {}).values()]))
        )
        if any(secret in text or repr(secret)[1:-1] in text for secret in secrets):
            return text_html("[This output is left out, because it quotes a hidden test.]")
    return output_html(output)


def _comments(standings: Standings) -> dict[str, list[tuple[str, str]]]:
    """The markers' comments for each student, in the order of the notebooks."""
    released = standings.released
    query = cell_query(tables.comments, released.name, tables.comments.c.manual_comment)
    with tables.transaction(released.course) as db:
        rows = db.execute(query.where(tables.comments.c.manual_comment != "")).all()
    order = {(m.name, cell.grade_id): i for m in released.masters for i, cell in enumerate(m.cells)}
    comments = defaultdict(list)
    for student, _, cell, text in sorted(
        rows, key=lambda row: (row[1], order.get((row[1], row[2]), 0))
    ):
        comments[student].append((cell, text))
    return comments
