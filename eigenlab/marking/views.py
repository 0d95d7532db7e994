"""What the page is told, as plain data."""

import statistics
from collections import Counter, defaultdict
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, select

from ..course.released import Released
from ..course.tables import marked_answers, marking_log, threads
from ..errors import EigenlabError
from . import display, team
from .answers import Answer, Cell, answers_in, graded_cells, own_files
from .marks import Marked, Seen, marks_of, open_answers, seen_of
from .questions import Question
from .rubrics import Rubric, rubric_of
from .snapshot import Snapshot
from .threads import thread_of, waiting_for

Data = dict[str, Any]
_EXCERPT = 90
_MOST_LOGGED = 30
_OF_A_MARK = ("given", "by_hand", "automatic", "extra_credit", "is_open", "is_outdated", "marker")


@dataclass
class QuestionView:
    db: Connection
    snapshot: Snapshot
    question: Question
    marker: str
    held: dict[str, str]  # by student, the other markers who have an answer open
    shows_names: bool

    @cached_property
    def turns(self) -> dict[str, str]:
        return waiting_for(self.db, self.question)

    def left(self) -> set[str]:
        return open_answers(self.db, self.question) & {*self.snapshot.answers_to(self.question)}

    def heading(self) -> Data:
        model, guide = display.model_html(self.question)
        texts = {"prompt": display.prompt_html(self.question), "model": model, "guide": guide}
        rubric = self.rubric(rubric_of(self.db, self.question))
        return _named(self.question) | texts | {"rubric": rubric}

    def rubric(self, rubric: Rubric) -> Data:
        has_new_guide = rubric.guide not in ("", Rubric.from_guide(self.question).guide)
        version = rubric.version(self.question)
        return asdict(rubric) | {"version": version, "has_new_guide": has_new_guide}

    def rows(self) -> Data:
        marks = marks_of(self.db, self.question)
        answers = [
            _fields(mark, "points", "is_open", "is_outdated")
            | {"excerpt": excerpt.text[:_EXCERPT], "ticks": mark.given.ticks}
            | {"marker": mark.marker if mark.by_hand is not None else ""}
            | self._whose(student)
            for student, excerpt in self.snapshot.answers_to(self.question).items()
            if (mark := marks.get(student))
        ]
        own = _inbox(self.db, self.snapshot, self.marker)
        return {"answers": answers, "ungraded": self.snapshot.ungraded, "inbox": own}

    def answer(self, student: str) -> Data:
        # The mark is read first: if `grade` comes between the two, saving then meets a clash.
        data, found = self.mark(student), self.read(student)[1]
        query = select(marked_answers).filter_by(**self.question.key, student=student)
        if earlier := self.db.execute(query).first():
            data["has_new_files"] = (earlier.files or data["seen"].files) != data["seen"].files
            if earlier.text.split() != found.text.split():
                data["difference"] = display.difference_html(earlier.text, found.text)
        standing, released = self.snapshot.students.get(student), self.snapshot.released
        notes = standing.result.flags if standing else ["This hand-in waits to be graded again."]
        data["has_new_points"] = standing and "/".join(self.question.name) in standing.result.out_of
        if standing and (cause := standing.result.mistake_in(self.question.exercise).get("cause")):
            notes = [*notes, cause]
        for name, texts in [("notes", notes), ("files", list(own_files(released, student)))]:
            data[name] = [
                t if self.shows_names else self.snapshot.unnamed(student, t) for t in texts
            ]
        folder = _folder(released, student)
        return data | {"html": display.answer_html(found.cells, self.question.master, folder)}

    def mark(self, student: str) -> Data:
        """All about an answer that a marker can change."""
        db, question = self.db, self.question
        answers, rubric = self.snapshot.answers_to(question), rubric_of(db, question)
        marks = marks_of(db, question, [student, *self.snapshot.identical_to(question, student)])
        if not (own := marks.pop(student, None)):
            raise EigenlabError("This answer is not in the gradebook.")
        seen = seen_of(db, question, rubric, own)
        # They are identical as the snapshot has them, so a write to one since regraded is refused.
        identical = [
            self._shown(other, Seen(*answers[name].digests, seen.rubric, other.version))
            for name, other in marks.items()
            if answers[student].digests == (seen.answer, seen.files)
        ]
        return self._shown(own, seen) | {
            "can_comment": bool(own.comment_row),
            "replaced": own.replaced and own.replaced._asdict() | {"student": ""},
            "held_by": self.held.get(student, ""),
            "identical": identical,
            "rubric": self.rubric(rubric),
            "inbox": _inbox(db, self.snapshot, self.marker),
            "thread": thread_of(db, question, student),
        }

    def notebook(self, student: str) -> str:
        (cells, found), folder = self.read(student), _folder(self.snapshot.released, student)
        return display.notebook_html(cells, found.cells, self.question.master, folder)

    def read(self, student: str) -> tuple[list[Cell], Answer]:
        try:
            cells = graded_cells(self.snapshot.released, student, self.question.master.name)
        except (OSError, ValueError):
            raise EigenlabError("This graded notebook cannot be read just now.") from None
        return cells, answers_in(cells, [self.question])[0]

    def _shown(self, mark: Marked, seen: Seen) -> Data:
        return _fields(mark, *_OF_A_MARK) | self._whose(mark.student) | {"seen": seen}

    def _whose(self, student: str) -> Data:
        standing = self.snapshot.students.get(student)
        name = f"{standing.name} ({student})" if standing and standing.name else student
        code, turn = self.snapshot.codes[student], self.turns.get(student, "")
        return {"code": code, "name": name if self.shows_names else "", "waits_for": turn}


def overview(db: Connection, snapshot: Snapshot, marker: str) -> Data:
    assignment = snapshot.released.name
    links = team.tokens(db, assignment) if marker == team.INSTRUCTOR else {}
    return {
        "questions": [_progress(db, snapshot, asked) for asked in snapshot.questions.values()],
        "students": len(snapshot.students),
        "ungraded": snapshot.ungraded,
        "links": [link for link in links.items() if link[0] != team.INSTRUCTOR],
        "inbox": _inbox(db, snapshot, marker),
        "log": history(db, snapshot, {"assignment": assignment}, _MOST_LOGGED),
    }


def history(
    db: Connection, snapshot: Snapshot, about: dict[str, str], most: int | None = None
) -> list[Data]:
    query = select(marking_log).filter_by(**about).order_by(marking_log.c.id.desc()).limit(most)
    titles = {name: question.title for name, question in snapshot.questions.items()}
    return [
        _fields(row, "marker", "time", "what", "notebook", "cell")
        | {"title": titles.get((row.notebook, row.cell)), "code": snapshot.codes.get(row.student)}
        | {
            "text": row.after
            and (row.after.get("said") or row.after.get("given", {}).get("comment"))
        }
        for row in db.execute(query).all()
    ]


def _inbox(db: Connection, snapshot: Snapshot, marker: str) -> list[Data]:
    """The threads, on any question, in which it is this marker's turn."""
    query = select(threads).filter_by(assignment=snapshot.released.name, waits_for=marker)
    return [
        _fields(row, "notebook", "cell") | {"code": snapshot.codes[row.student]}
        for row in db.execute(query).all()
        if (row.notebook, row.cell) in snapshot.excerpts.get(row.student, {})
    ]


def _folder(released: Released, student: str) -> Path:
    return released.course.path("autograded", released.name, student)


def _fields(source: object, *names: str) -> Data:
    return {name: getattr(source, name) for name in names}


def _named(question: Question) -> Data:
    return question.key | _fields(question, "title", "points", "is_manual")


def _progress(db: Connection, snapshot: Snapshot, question: Question) -> Data:
    present = {student for student, own in snapshot.excerpts.items() if question.name in own}
    marks = [mark for student, mark in marks_of(db, question).items() if student in present]
    by_marker, turns = defaultdict(list), waiting_for(db, question)
    for one in marks:
        if one.by_hand is not None:
            by_marker[one.marker].append(one.by_hand)
    points = [one.points for one in marks if one.points is not None]
    return _named(question) | {
        "count": len(marks),
        "open": sum(one.is_open for one in marks),
        "free": sum(one.is_open and turns.get(one.student) != team.INSTRUCTOR for one in marks),
        "turns": Counter(turns[student] for student in present & turns.keys()),
        "mean": statistics.fmean(points) if points else None,
        "markers": [[name, len(p), statistics.fmean(p)] for name, p in sorted(by_marker.items())],
        "withheld": rubric_of(db, question).withheld,
    }
