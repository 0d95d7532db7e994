"""A question is a cell that carries points, with the cell in which students answer it."""

import re
from dataclasses import dataclass

from ..course.released import Released
from ..notebooks.master import Master, MasterCell, Role


@dataclass(eq=False)
class Question:
    assignment: str
    master: Master
    graded: MasterCell
    answered_in: MasterCell | None  # a test may have no answer above it
    title: str

    @property
    def name(self) -> tuple[str, str]:
        return self.master.name, self.graded.grade_id

    @property
    def key(self) -> dict[str, str]:
        return key_of(self.assignment, self.name)

    @property
    def points(self) -> float:
        return self.graded.points

    @property
    def is_manual(self) -> bool:
        return self.graded.role != Role.TEST

    @property
    def prompt(self) -> MasterCell | None:
        """The text that sets the question: a task's own, or the nearest above the answer."""
        if self.graded.role == Role.TASK and self.graded.cell_type == "markdown":
            return self.graded
        above = self.master.cells[: self.master.cells.index(self.answered_in or self.graded)]
        texts = [c for c in above if c.cell_type == "markdown" and not c.is_for_student]
        return texts[-1] if texts else None


def key_of(assignment: str, name: tuple[str, str]) -> dict[str, str]:
    return {"assignment": assignment, "notebook": name[0], "cell": name[1]}


def questions_of(released: Released) -> dict[tuple[str, str], Question]:
    titles = {(e.notebook, e.cells[0].id): e.title for e in released.exercises if e.is_manual}
    questions = []
    for master in released.masters:
        latest_answer = None
        for cell in master.cells:
            if cell.role == Role.ANSWER:
                latest_answer = cell
            elif cell.role == Role.TEST:
                tested = master.has_trusted_tests and master.answer_tested_by(cell)
                answer = tested or latest_answer
                questions.append(Question(released.name, master, cell, answer, cell.grade_id))
            elif title := titles.get((master.name, cell.id)):
                questions.append(Question(released.name, master, cell, cell, title))
    return {question.name: question for question in questions}


def without_delimiters(source: str) -> str:
    delimiter = re.compile("(BEGIN|END) (SOLUTION|HIDDEN TESTS|MARK SCHEME)")
    return "\n".join(line for line in source.split("\n") if not delimiter.search(line)).strip()
