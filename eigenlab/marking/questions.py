"""A question is a cell that carries points, with the cell in which students answer it."""

import re
from dataclasses import dataclass, field

from ..course.released import Released
from ..notebooks.master import Exercise, Master, MasterCell, Role


@dataclass(eq=False)
class Question:
    assignment: str
    master: Master
    graded: MasterCell
    answered_in: MasterCell | None  # a test may have no answer above it
    exercise: Exercise
    tests_beside: list["Question"] = field(default_factory=list)  # the others of its answer

    @property
    def name(self) -> tuple[str, str]:
        return self.master.name, self.graded.grade_id

    @property
    def key(self) -> dict[str, str]:
        return key_of(self.assignment, self.name)

    @property
    def home(self) -> MasterCell:
        return self.answered_in or self.graded

    @property
    def title(self) -> str:
        title, cells = self.exercise.title, self.exercise.cells
        return f"{title}, test {cells.index(self.graded) + 1}" if len(cells) > 1 else title

    @property
    def points(self) -> float:
        return self.graded.points

    @property
    def is_manual(self) -> bool:
        return self.graded.role != Role.TEST

    def allows(self, points: float | None) -> bool:
        return points is None or 0 <= points <= round(self.points, 4)

    @property
    def prompt(self) -> MasterCell | None:
        """The text that sets the question: a task's own, or the nearest above the answer."""
        if self.graded.role == Role.TASK and self.graded.cell_type == "markdown":
            return self.graded
        above = self.master.cells[: self.master.cells.index(self.home)]
        texts = [c for c in above if c.cell_type == "markdown" and not c.is_for_student]
        return texts[-1] if texts else None


def key_of(assignment: str, name: tuple[str, str]) -> dict[str, str]:
    return {"assignment": assignment, "notebook": name[0], "cell": name[1]}


def questions_of(released: Released) -> dict[tuple[str, str], Question]:
    exercises = {(e.notebook, cell.id): e for e in released.exercises for cell in e.cells}
    questions = []
    for master in released.masters:
        latest_answer = None
        for cell in master.cells:
            if cell.role == Role.ANSWER:
                latest_answer = cell
            elif exercise := exercises.get((master.name, cell.id)):
                answer: MasterCell | None = cell
                if cell.role == Role.TEST:
                    tested = master.has_trusted_tests and master.answer_tested_by(cell)
                    answer = tested or latest_answer
                questions.append(Question(released.name, master, cell, answer, exercise))
    for one in questions:
        one.tests_beside = [q for q in questions if q.home is one.home and q is not one]
    return {question.name: question for question in questions}


def without_delimiters(source: str) -> str:
    delimiter = re.compile("(BEGIN|END) (SOLUTION|HIDDEN TESTS|MARK SCHEME)")
    return "\n".join(line for line in source.split("\n") if not delimiter.search(line)).strip()
