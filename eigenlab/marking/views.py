"""What the page is told, as plain data."""

import statistics
from collections import defaultdict
from dataclasses import asdict
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, select

from ..errors import EigenlabError
from ..files import files_under
from . import display, tables, team
from .answers import Answer, Cell, answer_in, graded_cells
from .marks import Marked, answer_digest, marks_of
from .pile import Pile
from .questions import Question
from .rubrics import Rubric, rubric_of

Data = dict[str, Any]
_EXCERPT = 90
_MOST_LOGGED = 30


def overview(db: Connection, pile: Pile, marker: str) -> Data:
    released = pile.released
    links = team.tokens(db, released.name) if marker == team.INSTRUCTOR else {}
    return {
        "questions": [_progress(db, pile, question) for question in pile.questions.values()],
        "students": len(pile.students),
        "ungraded": pile.ungraded,
        "links": [link for link in links.items() if link[0] != team.INSTRUCTOR],
        "log": history(db, pile, {"assignment": released.name}, _MOST_LOGGED),
    }


def question(db: Connection, pile: Pile, question: Question) -> Data:
    model, guide = display.model_html(question)
    return _heading(question) | {
        "prompt": display.prompt_html(question),
        "model": model,
        "guide": guide,
        "rubric": rubric(db, question),
    }


def rubric(db: Connection, question: Question) -> Data:
    found = rubric_of(db, question)
    has_new_guide = found.guide not in ("", Rubric.from_guide(question).guide)
    return asdict(found) | {"version": found.version, "has_new_guide": has_new_guide}


def listing(db: Connection, pile: Pile, question: Question, names: bool) -> list[Data]:
    marks = marks_of(db, question)
    return [
        {
            "code": pile.codes[student],
            "name": _name(pile, student) if names else "",
            "excerpt": gist.text[:_EXCERPT],
            "points": mark.points,
            "ticks": mark.given.ticks,
            "is_open": mark.is_open,
            "is_outdated": mark.is_outdated,
            "is_flagged": bool(mark.given.flag),
            "marker": mark.marker if mark.by_hand is not None else "",
        }
        for student, gist in pile.stack(question).gists.items()
        if (mark := marks.get(student))
    ]


def answer(
    db: Connection, pile: Pile, question: Question, student: str, page: str, names: bool
) -> Data:
    # The mark is read first: if `grade` comes between the two, saving then meets a clash.
    data = mark(db, pile, question, student, page)
    found = read_answer(pile, question, student)[1]
    earlier = db.scalar(
        select(tables.marked_answers.c.text).filter_by(**question.key, student=student)
    )
    has_changed = earlier is not None and earlier.split() != found.text.split()
    standing = pile.students.get(student)
    notes = standing.result.flags if standing else ["This hand-in waits to be graded again."]
    if standing and not question.is_manual:
        exercise = next(e for e in pile.released.exercises if question.graded in e.cells)
        notes = [*notes, *filter(None, [standing.result.mistake_in(exercise).get("cause")])]
    shown = (lambda text: text) if names else (lambda text: pile.unnamed(student, text))
    return data | {
        "name": _name(pile, student) if names else "",
        "html": display.answer_html(found.cells, question.master, _folder(pile, student)),
        "difference": display.difference_html(earlier or "", found.text) if has_changed else "",
        "notes": list(map(shown, notes)),
        "files": list(map(shown, own_files(pile, student))),
    }


def mark(db: Connection, pile: Pile, question: Question, student: str, page: str) -> Data:
    """All about an answer that saving can change."""
    twins = pile.stack(question).twins_of(student)
    about, marks = answer_digest(db, question, student), marks_of(db, question, [student, *twins])
    if not (own := marks.pop(student, None)):
        raise EigenlabError("This answer is not in the gradebook.")
    held = team.held_by_others(db, question, page)
    return {
        "code": pile.codes[student],
        "seen": own.version(about),
        "given": asdict(own.given),
        **{name: getattr(own, name) for name in ("by_hand", "automatic", "extra_credit", "time")},
        **{name: getattr(own, name) for name in ("is_open", "is_outdated", "marker")},
        "can_comment": bool(own.comment_row),
        "replaced": own.replaced and dict(own.replaced._mapping) | {"student": ""},
        "held_by": held.get(student, ""),
        "twins": [_twin(pile, question, twin, own) for twin in marks.values()],
        "rubric": rubric(db, question),
    }


def notebook(pile: Pile, question: Question, student: str) -> str:
    cells, found = read_answer(pile, question, student)
    return display.notebook_html(cells, found.cells, question.master, _folder(pile, student))


def history(
    db: Connection, pile: Pile, about: dict[str, str], most: int | None = None
) -> list[Data]:
    query = select(tables.log).filter_by(**about).order_by(tables.log.c.id.desc()).limit(most)
    titles = {name: question.title for name, question in pile.questions.items()}
    return [
        {
            **{name: getattr(row, name) for name in ("marker", "time", "what", "notebook", "cell")},
            "title": titles.get((row.notebook, row.cell), ""),
            "code": pile.codes.get(row.student, ""),
            "comment": (row.after or {}).get("given", {}).get("comment", ""),
        }
        for row in db.execute(query)
    ]


def read_answer(pile: Pile, question: Question, student: str) -> tuple[list[Cell], Answer]:
    try:
        cells = graded_cells(pile.released, student, question.master.name)
    except (OSError, ValueError):
        raise EigenlabError("This graded notebook cannot be read just now.") from None
    return cells, answer_in(cells, question)


def own_files(pile: Pile, student: str) -> dict[str, Path]:
    """What was handed in beside the notebooks, such as an answer in a PDF."""
    released, folder = pile.released, _folder(pile, student)
    handed = files_under(released.course.path("submitted", released.name, student))
    return {
        name: path
        for name, path in handed.items()
        if name not in released.support and (folder / name).is_file()
        if not name.endswith((".ipynb", ".json", "timestamp.txt", "submission_secret.txt"))
    }


def _folder(pile: Pile, student: str) -> Path:
    return pile.released.course.path("autograded", pile.released.name, student)


def _name(pile: Pile, student: str) -> str:
    name = pile.students[student].name if student in pile.students else ""
    return f"{name} ({student})" if name else student


def _heading(question: Question) -> Data:
    return question.key | {
        name: getattr(question, name) for name in ("title", "points", "is_manual")
    }


def _twin(pile: Pile, question: Question, twin: Marked, own: Marked) -> Data:
    # Its digest is the pile's, so that an answer which has changed since is not marked unseen.
    about = pile.students[twin.student].result.answers.get("/".join(question.name), "")
    decisions = [(m.given.ticks, m.given.adjustment, m.given.comment) for m in (twin, own)]
    return {
        "code": pile.codes[twin.student],
        "seen": twin.version(about),
        "is_open": twin.is_open,
        "agrees": decisions[0] == decisions[1] and not twin.is_open,
        "flag": twin.given.flag,
        "comment": twin.given.comment,
    }


def _progress(db: Connection, pile: Pile, question: Question) -> Data:
    present = {student for (student, _), gists in pile.gists.items() if question.name in gists}
    marks = [mark for student, mark in marks_of(db, question).items() if student in present]
    by_marker = defaultdict(list)
    for one in marks:
        if one.by_hand is not None:
            by_marker[one.marker].append(one.by_hand)
    points = [one.points for one in marks if one.points is not None]
    return _heading(question) | {
        "count": len(marks),
        "open": sum(one.is_open for one in marks),
        "flagged": sum(bool(one.given.flag) for one in marks),
        "mean": statistics.fmean(points) if points else None,
        "markers": [[name, len(p), statistics.fmean(p)] for name, p in sorted(by_marker.items())],
        "withheld": rubric_of(db, question).withheld,
    }
