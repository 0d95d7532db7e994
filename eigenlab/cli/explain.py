"""Show how one student's mark came about, hidden tests included."""

from argparse import ArgumentParser
from textwrap import indent
from typing import TYPE_CHECKING

from ..api import Course
from ._shared import add_assignment, say

if TYPE_CHECKING:
    from ..workflows.explain import Explained


def arguments(parser: ArgumentParser) -> None:
    add_assignment(parser)
    parser.add_argument("student", metavar="STUDENT", help="an id, a login, an address or a name")
    parser.add_argument(
        "exercise", metavar="EXERCISE", nargs="?", help="default: all that lost points"
    )


def explain(assignment: str, student: str, exercise: str | None) -> None:
    explanation = Course().explain(assignment, student, exercise)
    standing = explanation.standing
    name = f" ({standing.name})" if standing.name else ""
    say(f"{standing.student}{name}, {assignment}: {standing.status}")
    if standing.score is not None:
        earned = sum(mark.points for mark in standing.marks.values())
        terms = [f"{earned:g} earned", *[f"- {standing.penalty:g} late"] * bool(standing.penalty)]
        terms += [f"{standing.adjustment:+g} adjusted"] * bool(standing.adjustment)
        say(f"  {' '.join(terms)} = {standing.score:g} / {explanation.out_of:g}")
    if standing.penalty:
        say(
            f"  The penalty is {standing.late.percent:g}% of {explanation.out_of:g}, "
            "and never more than was earned."
        )
    notes = [
        standing.late.description,
        *standing.remarks,
        *standing.attention,
        *standing.result.repairs,
    ]
    say(*(f"  {note}" for note in dict.fromkeys(notes) if note))
    for each in explanation.exercises:
        points = "not marked yet, out of" if each.points is None else f"{each.points:g} /"
        is_full = each.points == each.exercise.points and not each.remarks
        is_brief = exercise is None and (is_full or each.points is None)
        say("\n" * (not is_brief) + f"{each.exercise.name}: {points} {each.exercise.points:g}")
        if not is_brief:
            _in_full(each)


def _in_full(explained: "Explained") -> None:
    blocks = {"As it was graded": explained.answer, **explained.failures}
    for title, text in blocks.items():
        say(f"  {title}:", indent(text.expandtabs(4), "    "))
    say(*(indent(remark, "  ") for remark in explained.remarks), "")
