"""The rubric items that students earned and missed, for feedback, the report and `explain`."""

from collections import defaultdict
from dataclasses import dataclass

from ..course.database import transaction
from ..course.released import Released
from ..marks.standings import CellName
from .guides import Item
from .marks import FORMGRADER, marks_of
from .questions import questions_of
from .rubrics import Rubric, stored_rubric


@dataclass
class Earned:
    rubric: Rubric
    ticked: list[Item]
    missed: list[Item]  # partial credit and deductions are never missed
    adjustment: float
    marker: str


def items_earned(
    released: Released, student: str | None = None
) -> dict[str, dict[CellName, Earned]]:
    """By student and question. A bare number, as Formgrader gives, says nothing of the items."""
    found: dict[str, dict[CellName, Earned]] = defaultdict(dict)
    with transaction(released.course) as db:
        for name, question in questions_of(released).items():
            if not (rubric := stored_rubric(db, question.key)) or not rubric.items:
                continue
            for mark in marks_of(db, question, None if student is None else [student]).values():
                ticks, adjustment = mark.given.ticks, mark.given.adjustment
                if ticks or (adjustment == 0 and mark.marker != FORMGRADER):
                    ticked = [item for item in rubric.items if item.id in ticks]
                    missed = [item for item in rubric.wanted if item not in ticked]
                    earned = Earned(rubric, ticked, missed, adjustment or 0, mark.marker)
                    found[mark.student][name] = earned
    return found
