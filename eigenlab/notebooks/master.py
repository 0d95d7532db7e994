"""The master copy of a notebook: each cell as written, as graded and as released."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import Any

import msgspec

from ..files import digest
from .code import Statement, free_names, needed, statements

_NOT_THE_ANSWER = re.compile(
    r"^[^\n]*(BEGIN|END) SOLUTION[^\n]*\n?"
    r"|^\*\*Marking guide.*|^# Marking guide[^\n]*\n(# \d[^\n]*\n)*",
    re.MULTILINE | re.DOTALL,
)
_CHECKED = re.compile(r"\bcheck\([\"'](\w+)[\"']\)")
_HEADING = re.compile(r"(?mi)^(#+) +(.+?)( [(\[][\d.]+ (?:points?|pts?|marks?)[)\]])?[ #]*$")
_FENCED = re.compile(r"(?ms)^```.*?^```")
NOT_IN_GRADING = "not-in-grading"


class Role(StrEnum):
    GIVEN = "given"
    ANSWER = "answer"
    TEST = "test"
    MANUAL = "manual"  # an answer that a person marks
    TASK = "task"
    EXTRA = "extra"  # a cell that a student added


@dataclass(eq=False)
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
    def has_own_name(self) -> bool:
        return not re.fullmatch(r"(cell-[0-9a-f]+)?", self.grade_id)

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
    def is_skipped(self) -> bool:
        tags = {"skip-execution", NOT_IN_GRADING}.intersection(self.metadata.get("tags", ()))
        return bool(tags) and self.role != Role.TEST

    @property
    def as_solved(self) -> str:
        """As a student who had the model answers would have it."""
        return self.model if self.is_for_student else self.released

    @property
    def points(self) -> float:
        return float(self.nbgrader.get("points", 0))

    @property
    def model_answer(self) -> str:
        """The model as a student might have written it: with no delimiters or marking guide."""
        return _NOT_THE_ANSWER.sub("", self.model).strip()

    @property
    def given_lines(self) -> list[str]:
        return [line.strip() for line in self.released.split("\n")]

    @cached_property
    def released_forms(self) -> set[str]:
        return {squeezed(text) for text in [self.released, *self.earlier]}

    def with_subject(self, symptom: str) -> str:
        """With what a test is about, from the comment or the string that opens it."""
        opening = re.match(r"""\s*(?:#+|"{3}|'{3})\s*([^\n"]+)""", self.released)
        subject = opening[1].removeprefix("Tested after you hand in: ") if opening else ""
        return ": ".join(filter(None, [subject.rstrip(" .'"), symptom]))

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


@dataclass(eq=False)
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
    def code(self) -> list[MasterCell]:
        """The cells that run when a hand-in is graded."""
        return [cell for cell in self.cells if cell.cell_type == "code" and not cell.is_skipped]

    @cached_property
    def tests(self) -> list[MasterCell]:
        return [cell for cell in self.cells if cell.role == Role.TEST]

    @cached_property
    def answers(self) -> dict[str, MasterCell]:
        """Each name that an answer cell sets, other than by importing, with the last such cell."""
        return {name: cell for name, (cell, _) in _answers_in(self.code).items()}

    @cached_property
    def functions(self) -> dict[str, MasterCell]:
        """Each function that students are asked for, in order, with its answer cell."""
        homes: dict[str, list[MasterCell]] = {}
        for cell in self.code:
            for name in sorted({n for s in statements(cell.model) for n in s.functions}):
                homes.setdefault(name, []).append(cell)
        # A model's own helper is not asked for, and a name defined twice is meant to change.
        asked = set(re.findall(r"\w+", " ".join(cell.graded for cell in self.code)))
        return {
            name: cells[0]
            for name, cells in homes.items()
            if len(cells) == 1 and cells[0].role == Role.ANSWER and name in asked
        }

    def answer_tested_by(self, test: MasterCell) -> MasterCell | None:
        return self._tested.get(test.grade_id, ("", None))[1]

    def function_tested_by(self, test: MasterCell) -> str:
        """The function or class that a test is about, if it is about one."""
        return self._tested.get(test.grade_id, ("", None))[0]

    def exercise_of(self, cell: MasterCell) -> str:
        """With trusted tests, all the tests of one answer make one exercise."""
        answer = self.answer_tested_by(cell) if self.has_trusted_tests else None
        return (self.function_tested_by(cell) or answer.grade_id) if answer else cell.grade_id

    @cached_property
    def _tested(self) -> dict[str, tuple[str, MasterCell]]:
        return {test.grade_id: found for test in self.tests if (found := self._lowest_answer(test))}

    def _lowest_answer(self, test: MasterCell) -> tuple[str, MasterCell] | None:
        """Of those that the test checks by name; or else that it uses, itself or through others."""
        above = self.code[: self.code.index(test)]
        answers = _answers_in(above)
        read = set(_CHECKED.findall(test.graded)) & answers.keys() or free_names(test.graded)
        if not read & answers.keys():
            others = [p for c in above if c.role != Role.ANSWER for p in statements(c.released)]
            read |= {name for part in needed(others, read) for name in part.reads}
        if not (used := [name for name in answers if name in read]):
            return None
        name = max(reversed(used), key=lambda name: above.index(answers[name][0]))
        cell, part = answers[name]
        return name * (name in part.defines | part.functions), cell

    def tests_of(self, exercise: str) -> list[MasterCell]:
        return [test for test in self.tests if self.exercise_of(test) == exercise]

    def exercises(self) -> list[Exercise]:
        found: dict[str, Exercise] = {}
        for cell in self.cells:
            if cell.role in (Role.TEST, Role.MANUAL, Role.TASK):
                if (name := self.exercise_of(cell)) not in found:
                    found[name] = Exercise(name, self.name, [], self._title(cell, len(found) + 1))
                found[name].cells.append(cell)
        titles = [exercise.title for exercise in found.values()]
        for position, exercise in enumerate(found.values()):
            if titles.count(exercise.title) > 1:
                number = titles[: position + 1].count(exercise.title)
                exercise.title += f", {'part' if exercise.is_manual else 'test'} {number}"
        return list(found.values())

    def _title(self, cell: MasterCell, number: int) -> str:
        """What a student knows it by: the function, or the heading above it."""
        function = self.function_tested_by(cell)
        above = self.cells[
            : self.cells.index((function and self.answer_tested_by(cell)) or cell) + 1
        ]
        prose = "\n".join(c.released for c in above if c.cell_type == "markdown")
        headings = _HEADING.findall(_FENCED.sub("", prose))
        # The first is the notebook's own title, unless it states points.
        level, heading, points = headings[-1] if headings else ("", "", "")
        is_title = len(headings) == 1 and level == "#" and not points
        heading = "" if is_title else re.sub(r"[`*]|<[^>]*>", "", heading).strip()
        if function:
            is_named = re.search(rf"\b{function}\b", heading)
            return function if not points else heading if is_named else f"{heading} ({function})"
        return heading or (cell.grade_id if cell.has_own_name else f"Question {number}")

    def name_of(self, cell: MasterCell) -> str:
        """For a message: its id, if a person chose that."""
        if cell.has_own_name:
            return cell.grade_id
        titles = [e.title for e in self.exercises() if cell in e.cells]
        titles += [f"the cell for {name}" for name, home in self.answers.items() if home is cell]
        return titles[0] if titles else f"cell {self.cells.index(cell) + 1}"

    @classmethod
    def restored(cls, stored: dict[str, Any]) -> "Master":
        return msgspec.convert(stored, cls)


def _answers_in(cells: Iterable[MasterCell]) -> dict[str, tuple[MasterCell, Statement]]:
    return {
        name: (cell, part)
        for cell in cells
        if cell.role == Role.ANSWER
        for part in statements(cell.model)
        if part.kind not in ("import", "call")
        for name in sorted(part.binds)
    }


def squeezed(text: str) -> str:
    """The text without the differences that editors and Colab make to white space."""
    return " ".join(text.split())


def text_digest(text: str) -> str:
    return digest([squeezed(text)])[:12]
