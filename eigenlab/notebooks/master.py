"""The master copy of a notebook: each cell as written, as graded and as released."""

import re
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import Any

from .code import statements

_NOT_THE_ANSWER = re.compile(
    r"^[^\n]*(BEGIN|END) SOLUTION[^\n]*\n?"
    r"|^\*\*Marking guide.*|^# Marking guide[^\n]*\n(# \d[^\n]*\n)*",
    re.MULTILINE | re.DOTALL,
)


class Role(StrEnum):
    GIVEN = "given"
    ANSWER = "answer"
    TEST = "test"
    MANUAL = "manual"  # an answer that a person marks
    TASK = "task"
    EXTRA = "extra"  # a cell that a student added


@dataclass
class MasterCell:
    id: str
    cell_type: str
    metadata: dict[str, Any]
    model: str  # with the solution
    graded: str  # without the solution, with the hidden tests
    released: str
    hidden: str = ""
    earlier: list[str] = field(default_factory=list)  # as past releases had it
    attachments: dict[str, Any] = field(default_factory=dict)  # those that students get
    model_attachments: dict[str, Any] = field(default_factory=dict)

    @property
    def nbgrader(self) -> dict[str, Any]:
        return dict(self.metadata.get("nbgrader", {}))

    @property
    def grade_id(self) -> str:
        return str(self.nbgrader.get("grade_id", ""))

    @property
    def role(self) -> Role:
        flags = self.nbgrader
        if flags.get("solution"):
            return Role.MANUAL if flags.get("grade") else Role.ANSWER
        if flags.get("grade") and self.cell_type == "code":
            return Role.TEST
        return Role.TASK if flags.get("task") or flags.get("grade") else Role.GIVEN

    @property
    def is_for_student(self) -> bool:
        return self.role in (Role.ANSWER, Role.MANUAL)

    @property
    def is_locked(self) -> bool:
        return self.role in (Role.TEST, Role.TASK) or bool(self.nbgrader.get("locked"))

    @property
    def points(self) -> float:
        return float(self.nbgrader.get("points", 0))

    @property
    def model_answer(self) -> str:
        """The model as a student might have written it: with no delimiters or marking guide."""
        return _NOT_THE_ANSWER.sub("", self.model).strip()

    @property
    def question_title(self) -> str:
        """From the last heading that states points, as in "### Question A (4 points)"."""
        titles = re.findall(r"(?m)^#+ (.+) \([\d.]+ points?\)", self.released)
        return str(titles[-1]) if titles and self.cell_type == "markdown" else ""

    @cached_property
    def released_forms(self) -> set[str]:
        return {squeezed(text) for text in [self.released, *self.earlier]}

    def is_untouched(self, source: str) -> bool:
        return squeezed(source) in self.released_forms


@dataclass
class Exercise:
    """What gets one column of marks: a function with all its tests, or one graded cell."""

    name: str
    notebook: str
    cells: list[MasterCell]
    title: str  # as students know it

    @property
    def points(self) -> float:
        return sum(cell.points for cell in self.cells)

    @property
    def is_manual(self) -> bool:
        return self.cells[0].role != Role.TEST


@dataclass
class Master:
    name: str
    metadata: dict[str, Any]
    cells: list[MasterCell]

    @property
    def has_trusted_tests(self) -> bool:
        return bool(self.metadata.get("eigenlab", {}).get("trusted_tests"))

    @cached_property
    def functions(self) -> dict[str, MasterCell]:
        """Each function that students write, in order, with its answer cell."""
        answers = [c for c in self.cells if c.role == Role.ANSWER and c.cell_type == "code"]
        if self.has_trusted_tests:
            return {cell.grade_id: cell for cell in answers}
        homes: dict[str, list[MasterCell]] = {}
        for cell in self.cells:
            if cell.cell_type == "code":
                for name in sorted({n for s in statements(cell.model) for n in s.functions}):
                    homes.setdefault(name, []).append(cell)
        # A name that the notebook defines twice is meant to change on the way down.
        return {name: c[0] for name, c in homes.items() if len(c) == 1 and c[0] in answers}

    def function_tested_by(self, cell: MasterCell) -> str:
        if not self.has_trusted_tests or cell.role != Role.TEST:
            return ""
        names = [n for n in self.functions if f"{cell.grade_id}_".startswith(f"test_{n}_")]
        return max(names, key=len, default="")

    def tests_of(self, function: str) -> list[MasterCell]:
        return [cell for cell in self.cells if self.function_tested_by(cell) == function]

    def exercises(self) -> list[Exercise]:
        found: dict[str, Exercise] = {}
        for above, cell in zip([None, *self.cells], self.cells, strict=False):
            if cell.role in (Role.TEST, Role.MANUAL, Role.TASK):
                name = self.function_tested_by(cell) or cell.grade_id
                title = (above and cell.role == Role.MANUAL and above.question_title) or name
                found.setdefault(name, Exercise(name, self.name, [], title)).cells.append(cell)
        return list(found.values())

    @classmethod
    def restored(cls, stored: dict[str, Any]) -> "Master":
        cells = [MasterCell(**cell) for cell in stored["cells"]]
        return cls(stored["name"], stored["metadata"], cells)


def squeezed(text: str) -> str:
    """The text without the differences that editors and Colab make to white space."""
    return " ".join(text.split())
