"""The points that a verdict comes to."""

import math
import re

from ..errors import GraderFault
from ..notebooks.master import Master, MasterCell, Role
from .verdicts import NotebookVerdict, State, TestResult


def scores_of(master: Master, verdict: NotebookVerdict) -> dict[str, float | None]:
    """Each graded cell's automatic score, which is None where a person must decide."""

    def score(cell: MasterCell) -> float | None:
        if verdict.state != State.RAN:
            return 0 if verdict.state == State.MISSING else None
        if cell.role == Role.TEST:
            return points_for(cell, verdict.tests[cell.grade_id])
        return 0 if cell.grade_id in verdict.unanswered else None

    return {
        cell.grade_id: score(cell) for exercise in master.exercises() for cell in exercise.cells
    }


def points_for(test: MasterCell, result: TestResult) -> float:
    """As in nbgrader, a last value that reads as a number from 0 up is partial credit."""
    if result.failure:
        return 0
    try:
        credit = float(result.value)
    except ValueError:
        return test.points
    if credit > test.points:
        raise GraderFault(f"{test.grade_id} gave {result.value} of {test.points:g} points")
    return credit if credit >= 0 else test.points


def credit_in(value: str, points: float) -> float | None:
    """The points in a last value, even one such as `np.float64(0.0)` or `False`."""
    text = re.sub(r"^(?:np\.\w+|array|tensor)\((.*)\)$|^np\.(True|False)_$", r"\1\2", value)
    try:
        number = points * (text == "True") if text in ("True", "False") else float(text)
    except ValueError:
        return None
    return 0 if math.isnan(number) else max(round(number, 9), 0)
