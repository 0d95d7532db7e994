"""Find a student's answer in their graded notebook, and keep the text that a mark was about."""

import json
from contextlib import suppress
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import Any

from sqlalchemy import Engine, select

from ..course.database import KEY_FILE
from ..course.released import Released
from ..course.tables import comments, grades, marked_answers, submissions
from ..errors import EigenlabError
from ..files import digest, files_under
from ..marks.standings import cell_query
from ..notebooks.master import Role, squeezed
from .marks import digests_in, marks_of, result_of
from .questions import Question, questions_of
from .tables import put, writing

Cell = dict[str, Any]


@dataclass
class Answer:
    cells: list[Cell]  # the answer's own, with those that the student added beside it
    is_blank: bool

    @property
    def text(self) -> str:
        return "\n\n".join("".join(cell["source"]) for cell in self.cells)

    @property
    def content(self) -> str:
        """A digest, which is the same for answers that a marker could not tell apart."""
        parts = []
        for cell in self.cells:
            source, is_code = "".join(cell["source"]), cell["cell_type"] == "code"
            outputs = cell.get("outputs", [])
            shown = [o.get("data") or o.get("text") or o.get("evalue") for o in outputs]
            parts += [source.strip() if is_code else squeezed(source)]
            parts += [json.dumps([shown, cell.get("attachments")])]
        return digest(parts)


def graded_cells(released: Released, student: str, notebook: str) -> list[Cell]:
    folder = released.course.path("autograded", released.name, student)
    if not (folder / KEY_FILE).exists():
        raise EigenlabError(
            f"These are nbgrader's marks. Run `eigenlab grade {released.name}` first."
        )
    return list(json.loads((folder / f"{notebook}.ipynb").read_bytes())["cells"])


def own_files(released: Released, student: str) -> dict[str, Path]:
    """What was handed in beside the notebooks, such as an answer in a PDF."""
    graded = released.course.path("autograded", released.name, student)
    handed = files_under(released.course.path("submitted", released.name, student))
    return {
        name: path
        for name, path in handed.items()
        if name not in released.support and (graded / name).is_file()
        if not name.endswith((".ipynb", ".json", "timestamp.txt", "submission_secret.txt"))
    }


def answers_in(cells: list[Cell], questions: list[Question]) -> list[Answer]:
    """To several questions of one notebook."""
    originals = {cell.id: cell for question in questions[:1] for cell in question.master.cells}
    places = {_grade_id(cell): place for place, cell in enumerate(cells)}

    def is_added(cell: Cell) -> bool:
        return cell["id"] not in originals and not _grade_id(cell)

    def is_own(cell: Cell) -> bool:
        return cell["id"] not in originals or originals[cell["id"]].is_for_student

    def answer(question: Question) -> Answer:
        if (place := places.get((home := question.home).grade_id)) is None:
            return Answer([], True)
        if home.role == Role.TASK:  # its work may be anywhere, so no two count as the same
            return Answer(list(takewhile(is_own, cells[place + 1 :])), True)
        above = list(takewhile(is_added, reversed(cells[:place])))[::-1]
        found = [*above, cells[place], *takewhile(is_added, cells[place + 1 :])]
        source = "".join(cells[place]["source"])
        is_blank = not source.strip() or home.is_untouched(source)
        if home is not question.graded:
            found += [cells[places[name]] for name in [question.graded.grade_id] if name in places]
        elif is_blank:  # it may have been written somewhere else
            found = [cell for cell in cells if is_added(cell) or cell is cells[place]]
        return Answer(found, is_blank)

    return list(map(answer, questions))


def remember_answers(released: Released, engine: Engine, student: str) -> None:
    """Before a regrade, keep the answers that were marked or commented on in Formgrader."""
    own = submissions.c.student_id == student
    marked = cell_query(grades, released.name).where(own, grades.c.manual_score.is_not(None))
    remarked = cell_query(comments, released.name).where(own, comments.c.manual_comment != "")
    with engine.connect() as db:
        names = {(row[1], row[2]) for row in db.execute(marked.union(remarked))}
        if not (result := names and result_of(db, released.name, student)):
            return
    key_file = released.course.path("autograded", released.name, student) / KEY_FILE
    with writing(engine) as db, suppress(OSError, ValueError):
        if not result["fault"] and key_file.read_text() != result["key"]:
            return  # after an interrupted run, the folder is newer than the marks
        notebooks = {name: graded_cells(released, student, name) for name, _ in names}
        for (notebook, cell), question in questions_of(released).items():
            is_named = names & {(notebook, cell), (notebook, question.home.grade_id)}
            for mark in marks_of(db, question, [student]).values() if is_named else ():
                key, comment = question.key | {"student": student}, mark.given.comment
                kept = db.scalar(select(marked_answers.c.comment).filter_by(**key))
                if not mark.is_outdated and (mark.by_hand is not None or comment != kept):
                    text = answers_in(notebooks[notebook], [question])[0].text
                    about, files = digests_in(result, question)
                    put(
                        db,
                        marked_answers,
                        key,
                        text=text,
                        digest=about,
                        files=files,
                        comment=comment,
                    )


def _grade_id(cell: Cell) -> str:
    return str(cell["metadata"].get("nbgrader", {}).get("grade_id", ""))
