"""The master copy of a notebook: each cell as written, as graded and as released."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import Any

from ..files import digest
from .code import free_names, needed, statements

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
    earlier_ids: list[str] = field(default_factory=list)  # its grade_ids in past releases
    came_later: bool = False  # than the first release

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

    @property
    def given_lines(self) -> list[str]:
        return [line.strip() for line in self.released.split("\n")]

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
    retired: list[str] = field(default_factory=list)  # grade_ids and text digests of dropped cells

    @property
    def language(self) -> str:
        return str(self.metadata.get("kernelspec", {}).get("language", "python")).lower()

    @property
    def has_trusted_tests(self) -> bool:
        return bool(self.metadata.get("eigenlab", {}).get("trusted_tests"))

    @cached_property
    def text_digests(self) -> set[str]:
        return {text_digest(form) for cell in self.cells for form in cell.released_forms}

    @cached_property
    def has_quick_reading(self) -> bool:
        """Whether each answer cell is named for its function, and each test for one above it."""
        above: list[str] = []
        for cell in self.cells if self.has_trusted_tests else ():
            if cell.role == Role.ANSWER and cell.cell_type == "code":
                if not any(cell.grade_id in part.functions for part in statements(cell.model)):
                    return False
                above.append(cell.grade_id)
            elif cell.role == Role.TEST and not _named_for(cell, above):
                return False
        return bool(above)

    @cached_property
    def answers(self) -> dict[str, MasterCell]:
        """Each name that an answer cell sets, other than by importing, with the last such cell."""
        return {
            name: cell
            for cell in self.cells
            if cell.role == Role.ANSWER and cell.cell_type == "code"
            for part in statements(cell.model)
            if part.kind not in ("import", "call")
            for name in sorted(part.binds)
        }

    @cached_property
    def functions(self) -> dict[str, MasterCell]:
        """Each function that students write, in order, with its answer cell."""
        answers = [c for c in self.cells if c.role == Role.ANSWER and c.cell_type == "code"]
        if self.has_quick_reading:
            return {cell.grade_id: cell for cell in answers}
        homes: dict[str, list[MasterCell]] = {}
        for cell in self.cells:
            if cell.cell_type == "code":
                for name in sorted({n for s in statements(cell.model) for n in s.functions}):
                    homes.setdefault(name, []).append(cell)
        # A name that the notebook defines twice is meant to change on the way down.
        return {name: c[0] for name, c in homes.items() if len(c) == 1 and c[0] in answers}

    def function_tested_by(self, cell: MasterCell) -> str:
        """With trusted tests, a test's exercise: a function, a class, or an answer cell's id."""
        return self._tested.get(cell.grade_id, ("", None))[0]

    def answer_tested_by(self, cell: MasterCell) -> MasterCell | None:
        return self._tested.get(cell.grade_id, ("", None))[1]

    @cached_property
    def _tested(self) -> dict[str, tuple[str, MasterCell]]:
        tests = [cell for cell in self.cells if cell.role == Role.TEST and self.has_trusted_tests]
        if self.has_quick_reading:
            names = {test.grade_id: _named_for(test, self.functions) for test in tests}
            return {test: (name, self.functions[name]) for test, name in names.items()}
        return {test.grade_id: found for test in tests if (found := self._inferred(test))}

    def _inferred(self, test: MasterCell) -> tuple[str, MasterCell] | None:
        """The answer that a test is named for, or else the lowest that it uses."""
        above = [cell for cell in self.cells[: self.cells.index(test)] if cell.cell_type == "code"]
        answers = {
            name: (cell, part)
            for cell in above
            if cell.role == Role.ANSWER
            for part in statements(cell.model)
            if part.kind not in ("import", "call")
            for name in sorted(part.binds)
        }
        read = free_names(test.graded)
        if not read & answers.keys():
            others = [p for c in above if c.role != Role.ANSWER for p in statements(c.graded)]
            read |= {name for part in needed(others, read) for name in part.reads}
        used = sorted(
            read & answers.keys(),
            key=lambda n: (above.index(answers[n][0]), list(answers).index(n)),
        )
        if not (name := _named_for(test, answers) or "".join(used[-1:])):
            return None
        cell, part = answers[name]
        return name if part.kind == "definition" else cell.grade_id, cell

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
        return cls(stored["name"], stored["metadata"], cells, stored.get("retired", []))


def _named_for(test: MasterCell, names: Iterable[str]) -> str:
    fitting = [name for name in names if f"{test.grade_id}_".startswith(f"test_{name}_")]
    return max(fitting, key=len, default="")


def squeezed(text: str) -> str:
    """The text without the differences that editors and Colab make to white space."""
    return " ".join(text.split())


def text_digest(text: str) -> str:
    return digest([squeezed(text)])[:12]
