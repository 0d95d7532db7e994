"""Why a student has the points that they have, exercise by exercise, in words meant for them."""

from collections import defaultdict
from dataclasses import dataclass, field

from sqlalchemy import select

from ..course import tables
from ..course.database import transaction
from ..grading.verdicts import Mistake
from ..marking.earned import Earned, items_earned
from ..marking.questions import questions_of
from ..marking.tables import marked_answers
from ..marks.standings import CellName, Standing, Standings, cell_query
from ..notebooks.master import Exercise
from .pages import points_text

# After one of these mistakes, how a test failed says nothing more.
_BEFORE_THE_TEST = ("syntax", "unfinished", "misnamed", "placeholder", "limit")


@dataclass
class Line:
    is_earned: bool
    points: str
    text: str


@dataclass
class Account:
    """One exercise, for one student."""

    exercise: Exercise
    cell: str  # the id of the one to look at
    earned: float | None  # without extra credit; None until it is marked
    extra_credit: float = 0
    labels: list[str] = field(default_factory=list)
    cause: str = ""
    finding: str = ""
    lines: list[Line] = field(default_factory=list)
    comments: list[str] = field(default_factory=list)
    is_provisional: bool = False

    @property
    def lost(self) -> float:
        return 0 if self.earned is None else round(max(self.exercise.points - self.earned, 0), 6)

    @property
    def has_more(self) -> bool:
        return bool(self.cause or self.finding or self.lines or self.comments)

    @property
    def headline(self) -> str:
        missed = [line.text for line in self.lines if not line.is_earned]
        if self.cause or not (missed or self.comments):
            return self.cause
        if self.comments:
            return "See the marker's comment."
        return f"Missed: {missed[0]}." if self.exercise.is_manual else _sentence(missed[0])


class Explainer:
    def __init__(self, standings: Standings) -> None:
        released = self._released = standings.released
        self._questions, self._items = questions_of(released), items_earned(released)
        self._comments: dict[str, dict[CellName, str]] = defaultdict(dict)
        text = tables.comments.c.manual_comment
        kept = marked_answers.c
        about = select(kept.student, kept.notebook, kept.cell, kept.digest, kept.comment)
        with transaction(released.course) as db:
            query = cell_query(tables.comments, released.name, text).where(text != "")
            for student, notebook, cell, comment in db.execute(query):
                self._comments[student][notebook, cell] = comment
            rows = db.execute(about.where(kept.assignment == released.name))
            self._about = {(s, (n, c)): (digest, comment) for s, n, c, digest, comment in rows}

    def accounts(self, standing: Standing) -> list[Account]:
        comments = dict(self._comments.get(standing.work_of, {}))
        return [self._account(standing, e, comments) for e in self._released.exercises]

    def other_comments(self, standing: Standing) -> list[tuple[str, str]]:
        """Those on answers that no exercise is about."""
        homes = {
            (q.name[0], q.answered_in.grade_id) for q in self._questions.values() if q.answered_in
        }
        own = self._comments.get(standing.work_of, {})
        return [(name[1], text) for name, text in own.items() if name not in homes]

    def _account(
        self, standing: Standing, exercise: Exercise, left: dict[CellName, str]
    ) -> Account:
        names = [(exercise.notebook, cell.grade_id) for cell in exercise.cells]
        master, first = self._questions[names[0]].master, exercise.cells[0]
        account = Account(exercise, (master.answer_tested_by(first) or first).id, None)
        for name in names:
            home = self._questions[name].answered_in
            if home and (comment := left.pop((exercise.notebook, home.grade_id), "")):
                account.comments.append(comment)
        if not (standing.has_score and standing.marks):
            return account
        marks = standing.marks_for(exercise)
        for name, mark in zip(names, marks, strict=True):
            was, comment = self._about.get((standing.work_of, name), ("", ""))
            is_old = not mark.by_hand and comment in account.comments
            is_old &= was != standing.result.answers.get("/".join(name), was)
            account.is_provisional |= is_old or (mark.by_hand and mark.is_open)
        if (earned := standing.points_for(exercise)) is None:
            return account

        account.extra_credit = sum(mark.extra_credit for mark in marks)
        account.earned = earned - account.extra_credit
        if any(m.by_hand and m.automatic not in (None, m.given) for m in marks):
            automatic = points_text(sum(mark.automatic or 0 for mark in marks))
            account.labels.append(f"changed by a marker, from the automatic {automatic}")
        items = self._items.get(standing.work_of, {})
        for name in names:
            account.lines += _rubric_lines(items[name]) if name in items else []
        if not account.lost:
            return account
        if exercise.notebook in standing.result.absent:
            account.cause = absence_of(exercise.notebook, standing)
        elif not exercise.is_manual:
            _explain_tests(account, standing)
        elif not marks[0].by_hand:
            account.cause = "No answer was found."
        elif not account.has_more:
            account.cause = "The marker left no comment."
        return account


def absence_of(notebook: str, standing: Standing) -> str:
    is_missing = any(
        f.startswith(f"{notebook}.ipynb was not handed") for f in standing.result.flags
    )
    return f"{notebook}.ipynb {'was not handed in' if is_missing else 'could not be read'}."


def sum_of(standing: Standing, accounts: list[Account], out_of: float) -> list[tuple[str, str]]:
    """The rows below the exercises, which take their points to the mark."""
    rows = [(f"Extra credit for {a.exercise.title}", a.extra_credit) for a in accounts]
    penalty = f"Late penalty: {points_text(standing.late.percent)}% of {points_text(out_of)}"
    if not standing.late.percent:  # nbgrader's plugin gave it
        penalty = "Late penalty"
    if standing.penalty < standing.full_penalty:
        penalty += ", but no more than you earned"
    rows += [(penalty, -standing.penalty), ("Your instructor's adjustment", standing.adjustment)]
    rows.append(("Added back, since an adjustment takes no mark below 0", standing.floor))
    return [(label, _signed(points)) for label, points in rows if round(points, 6)]


def _rubric_lines(earned: Earned) -> list[Line]:
    lines = []
    for number, item in enumerate(earned.rubric.items, 1):
        text = (
            f"part {number} of what the marker looked for" if earned.rubric.withheld else item.text
        )
        if item in earned.missed:
            lines.append(Line(False, f"0 of {points_text(item.points)}", text))
        elif item in earned.ticked:
            kind = "partial credit: " if item.instead_of else "deduction: " * (item.points < 0)
            lines.append(Line(item.points >= 0, _signed(item.points), kind + text))
    if earned.adjustment:
        lines.append(
            Line(earned.adjustment > 0, _signed(earned.adjustment), "the marker's adjustment")
        )
    return lines


def _explain_tests(account: Account, standing: Standing) -> None:
    exercise, marks = account.exercise, standing.marks_for(account.exercise)
    mistake = Mistake(**standing.result.mistake_in(exercise) or {"kind": "unchecked"})
    if mistake.kind == "blank":
        account.cause = "Not attempted."
        return
    account.cell = mistake.cell or account.cell
    for cell, mark in zip(exercise.cells, marks, strict=True):
        if (lost := round(cell.points - mark.points + mark.extra_credit, 6)) > 0:
            symptom = standing.result.symptoms.get(f"{exercise.notebook}/{cell.grade_id}", "")
            if not symptom or mistake.kind in _BEFORE_THE_TEST:
                symptom = "the test failed"
            how = "marked by hand" if mark.by_hand else symptom
            account.lines.append(Line(False, _signed(-lost), cell.with_subject(how)))
    if all(mark.by_hand for mark in marks) or mistake.kind == "unchecked":
        return
    if mistake.kind == "right":
        account.cause = "It passes the notebook's check, but fails on other inputs."
        return
    # A cause may point back at what was seen: "That is what dividing by n - 1 gives."
    seen, _, account.finding = mistake.finding.partition("\n")
    account.cause = f"{_sentence(seen)} {mistake.cause}".strip()


def _sentence(text: str) -> str:
    return text and f"{text[0].upper()}{text[1:].rstrip('.')}."


def _signed(points: float) -> str:
    return ("+" if points > 0 else "") + points_text(points)
