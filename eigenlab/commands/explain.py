"""Show how one student's mark came about, hidden tests included."""

from argparse import ArgumentParser
from dataclasses import dataclass, field
from textwrap import indent
from typing import Any

from ..course.folder import CourseFolder
from ..course.released import Released
from ..errors import EigenlabError
from ..grading.verdicts import NotebookVerdict, TestResult
from ..marking.answers import graded_cells
from ..marking.earned import Earned, items_earned
from ..marking.questions import questions_of
from ..marks.standings import Standing, Standings, read_standings
from ..marks.store import stored_verdict
from ..notebooks.master import Exercise, Role
from ..reports.explanation import Explainer, sum_of
from ._shared import add_assignment, say


@dataclass
class Explained:
    exercise: Exercise
    points: float | None  # None until it is marked
    answer: str  # as it was graded
    failures: dict[str, str] = field(default_factory=dict)  # by test
    remarks: list[str] = field(default_factory=list)


@dataclass
class Explanation:
    standing: Standing
    out_of: float
    exercises: list[Explained] = field(default_factory=list)


def arguments(parser: ArgumentParser) -> None:
    add_assignment(parser)
    parser.add_argument("student", metavar="STUDENT", help="an id, a login, an address or a name")
    parser.add_argument(
        "exercise", metavar="EXERCISE", nargs="?", help="default: all that lost points"
    )


def main(**options: Any) -> None:
    explanation = explain(CourseFolder(), **options)
    standing = explanation.standing
    name = f" ({standing.name})" if standing.name else ""
    say(f"{standing.student}{name}, {options['assignment']}: {standing.status}")
    if standing.score is not None:
        rows = sum_of(standing, [], explanation.out_of)
        terms = [f"{standing.earned:g} earned", *(f"{points} ({why})" for why, points in rows)]
        say(f"  {' '.join(terms)} = {standing.score:g} / {explanation.out_of:g}")
    notes = [standing.late.description, *standing.remarks, *standing.attention]
    notes += standing.result.repairs
    say(*(f"  {note}" for note in dict.fromkeys(notes) if note))
    for each in explanation.exercises:
        points = "not marked yet, out of" if each.points is None else f"{each.points:g} /"
        is_full = each.points == each.exercise.points and not each.remarks
        is_brief = options["exercise"] is None and (is_full or each.points is None)
        say("\n" * (not is_brief) + f"{each.exercise.title}: {points} {each.exercise.points:g}")
        if not is_brief:
            for title, text in {"As it was graded": each.answer, **each.failures}.items():
                say(f"  {title}:", indent(text.expandtabs(4), "    "))
            say(*(indent(remark, "  ") for remark in each.remarks), "")


def explain(
    course: CourseFolder, assignment: str, student: str, exercise: str | None = None
) -> Explanation:
    """All that lies behind a student's mark, or one exercise's. It quotes hidden tests."""
    released = Released.load(course, assignment)
    standings = read_standings(released)
    standing, chosen = _standing_of(standings, student), _exercises(released, exercise)
    explanation = Explanation(standing, released.points)
    if not standing.marks:
        return explanation
    verdict, questions = stored_verdict(released, standing.work_of), questions_of(released)
    items = items_earned(released, standing.work_of)[standing.work_of]
    for account in (a for a in Explainer(standings).accounts(standing) if a.exercise in chosen):
        each, notebook = account.exercise, account.exercise.notebook
        cells = {c["id"]: c for c in graded_cells(released, standing.work_of, notebook)}
        question = questions[notebook, each.cells[0].grade_id]
        answer = question.master.answer_tested_by(question.graded) or question.answered_in
        source = "".join(cells[answer.id]["source"]) if answer else ""
        explained = Explained(each, standing.points_for(each), source)
        _add_tests(explained, standing, cells, verdict.get(notebook, NotebookVerdict()))
        if account.cause:
            explained.remarks.append(f"{account.cause}\n{account.finding}".strip())
        if earned := items.get(question.name):
            explained.remarks += _rubric_lines(earned)
        explained.remarks += [f"The marker's comment: {text}" for text in account.comments]
        explanation.exercises.append(explained)
    return explanation


def _standing_of(standings: Standings, text: str) -> Standing:
    students = standings.people.called(text)
    if len(students) != 1:
        problem = (
            f"could be {' or '.join(students)}" if students else "is no student of this course"
        )
        raise EigenlabError(f"{text!r} {problem}. Give an id, a login or an address.")
    return next(standing for standing in standings.students if standing.student == students[0])


def _exercises(released: Released, text: str | None) -> list[Exercise]:
    def names(exercise: Exercise) -> set[str]:
        own = [exercise.name, exercise.title, *(cell.grade_id for cell in exercise.cells)]
        return {name.casefold() for name in own}

    chosen = [e for e in released.exercises if text is None or text.casefold() in names(e)]
    if text is not None and not chosen:
        known = ", ".join(exercise.name for exercise in released.exercises)
        raise EigenlabError(f"{released.name} has no exercise {text!r}. It has: {known}.")
    return chosen


def _rubric_lines(earned: Earned) -> list[str]:
    return [
        *(f"Earned {item.points:g}: {item.text}" for item in earned.ticked),
        *(f"Missed {item.points:g}: {item.text}" for item in earned.missed),
        *[f"Adjusted by {earned.adjustment:+g}."] * bool(earned.adjustment),
        f"Marked by {earned.marker}.",
    ]


def _add_tests(
    explained: Explained, standing: Standing, cells: dict[str, Any], verdict: NotebookVerdict
) -> None:
    exercise = explained.exercise
    for cell, mark in zip(exercise.cells, standing.marks_for(exercise), strict=True):
        if cell.role == Role.TEST and (mark.automatic or 0) < cell.points:
            # The first format kept a failure in the graded notebook alone.
            shown = [line for o in cells[cell.id]["outputs"] for line in o.get("traceback", [])]
            result = verdict.tests.get(cell.grade_id, TestResult("\n".join(shown)))
            title = f"{cell.grade_id} ({mark.automatic or 0:g} of {cell.points:g})"
            explained.failures[title] = result.failure or f"Partial credit: {result.value}"
        if mark.by_hand:
            how = "overruled" if cell.role == Role.TEST else "marked"
            explained.remarks.append(
                f"{cell.grade_id} was {how} by hand: {mark.given:g}"
                + f", with {mark.extra_credit:g} of extra credit" * bool(mark.extra_credit)
                + ", and waits to be marked again" * mark.is_open
            )
    used = [n for n in verdict.stand_ins if n != exercise.name and n in explained.answer]
    explained.remarks += [f"The model {name} stood in for the student's own." for name in used]
    if exercise.name in verdict.stand_ins:
        explained.remarks.append("The model stood in for this function in later exercises.")
