"""Why a student has the points that they have, exercise by exercise, in words meant for them."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

from sqlalchemy import select

from ..course import tables
from ..course.database import transaction
from ..marking.earned import Earned, items_earned
from ..marking.questions import questions_of
from ..marking.tables import marked_answers
from ..marks.standings import CellName, Standing, Standings, cell_query
from ..notebooks.master import Exercise, MasterCell
from .pages import points_text

# The names of exceptions that say no more than that the test failed.
_EMPTY_SYMPTOMS = ("AssertionError", "TestFailed", "")


@dataclass
class Line:
    is_earned: bool
    points: str
    text: str


@dataclass
class Account:
    """One exercise, for one student."""

    exercise: Exercise
    title: str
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
        return f"{'Missed' if self.exercise.is_manual else 'It fails on'}: {missed[0]}."


class Explainer:
    def __init__(self, standings: Standings) -> None:
        released = self._released = standings.released
        self._questions, self._items = questions_of(released), items_earned(released)
        self.titles = exercise_titles(standings)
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
        account = Account(exercise, self.titles[exercise.name], None)
        names = [(exercise.notebook, cell.grade_id) for cell in exercise.cells]
        for name in names:
            home = self._questions[name].answered_in
            if home and (comment := left.pop((exercise.notebook, home.grade_id), "")):
                account.comments.append(comment)
        if not standing.has_score:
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
            account.cause = f"{exercise.notebook}.ipynb was not handed in."
        elif not exercise.is_manual:
            _explain_tests(account, standing)
        elif not marks[0].by_hand:
            account.cause = "No answer was found."
        elif not account.has_more:
            account.cause = "The marker left no comment."
        return account


def exercise_titles(standings: Standings) -> dict[str, str]:
    """As students know them: a function goes by the heading above it, as in "Exercise 2"."""
    released = standings.released
    questions, titles = questions_of(released), {}
    for exercise in released.exercises:
        question = questions[exercise.notebook, exercise.cells[0].grade_id]
        text = question.prompt.released if question.prompt else ""
        headings = re.findall(r"(?m)^#+ (.+) \([\d.]+ points?\)", text)
        title = exercise.title
        if headings and not exercise.is_manual:
            heading = headings[-1].replace("`", "")
            title = (
                heading if re.search(rf"\b{re.escape(title)}$", heading) else f"{heading} ({title})"
            )
        titles[exercise.name] = title
    return titles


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
    exercise = account.exercise
    mistake, marks = standing.result.mistake_in(exercise), standing.marks_for(exercise)
    account.cause, finding = mistake.get("cause", ""), mistake.get("finding", "")
    if mistake.get("kind") == "blank":
        account.cause = account.cause or "Not attempted."
        return
    # A cause may point back at what was seen: "That is what dividing by n - 1 gives."
    seen, _, account.finding = finding.partition("\n")
    seen = f"{seen[0].upper()}{seen[1:].rstrip('.')}." if seen else ""
    account.cause = f"{seen} {account.cause}".strip()
    symptoms = []
    for cell, mark in zip(exercise.cells, marks, strict=True):
        if (lost := round(cell.points - mark.points + mark.extra_credit, 6)) > 0:
            symptom = standing.result.symptoms.get(f"{exercise.notebook}/{cell.grade_id}", "")
            never_ran = mistake.get("kind") in ("misnamed", "placeholder", "undefined")
            how = "" if mark.by_hand or never_ran else _in_words(symptom)
            symptoms += [how] * bool(how)
            how = "marked by hand" if mark.by_hand else how
            subject = _subject(cell, exercise)
            account.lines.append(
                Line(False, _signed(-lost), f"{subject}: {how}" if how else subject)
            )
    if mistake.get("kind") == "unchecked":
        account.cause = account.finding = ""
    if mistake.get("kind") == "right" and not all(mark.by_hand for mark in marks):
        what = f": {symptoms[0]}" if symptoms else ""
        account.cause = f"It passes the notebook's check, but fails on other inputs{what}."
        account.finding = ""


def _in_words(symptom: str) -> str:
    if symptom in _EMPTY_SYMPTOMS:
        return "the result was not the expected one" if symptom else ""
    if symptom.isidentifier():
        return f"it raised {symptom}"
    is_sentence = symptom[1:2].islower() and symptom.partition(" ")[0].istitle()
    return (symptom[0].lower() + symptom[1:] if is_sentence else symptom).rstrip(".")


def _subject(test: MasterCell, exercise: Exercise) -> str:
    """What a test is about, from the comment that opens its visible part."""
    comments = [line.lstrip("# ") for line in test.released.split("\n") if line.startswith("#")]
    if comments:
        return comments[0].removeprefix("Tested after you hand in: ").rstrip(".")
    return f"the test {test.grade_id}" if test.grade_id == exercise.name else "ordinary inputs"


def _signed(points: float) -> str:
    return ("+" if points > 0 else "") + points_text(points)
