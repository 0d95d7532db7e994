"""What a judge is asked, and what it answers."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any

from ..course.bundle import Bundle
from ..course.settings import Limits, Sandbox
from ..notebooks.master import Master


@dataclass(frozen=True)
class Job:
    masters: list[Master]
    support: Path  # the assignment's files other than notebooks
    handin: Path
    limits: Limits
    hidden: tuple[Path, ...]
    sandbox_required: bool
    students_own: tuple[str, ...] = ()  # support files of which the student's version is used
    sandbox_backend: str = "auto"
    assignment: str = "assignment"
    earlier: "Verdict | None" = None  # on this hand-in; what still holds of it is not done again
    others: dict[str, list[str]] = field(default_factory=dict)  # as in Bundle
    draws: bool = True  # whether the notebook is wanted for a marker, or the marks alone

    @classmethod
    def of(
        cls, bundle: Bundle, handin: Path, sandbox: Sandbox, hidden: Iterable[Path] = ()
    ) -> "Job":
        """`hidden` is what students' code must not read, even if it lies among the libraries."""
        return cls(
            bundle.masters,
            bundle.support,
            handin,
            bundle.limits,
            (*hidden, bundle.support),
            sandbox.required,
            bundle.students_own,
            sandbox.backend,
            bundle.name,
            others=bundle.others,
        )


@dataclass
class TestResult:
    __test__ = False

    failure: str = ""  # for the marker, since it may quote a hidden test
    value: str = ""  # the text of the last expression, which nbgrader reads as partial credit
    symptom: str = ""  # for the student


@dataclass
class Mistake:
    kind: str
    finding: str = ""
    cause: str = ""


class State(StrEnum):
    RAN = "ran"
    MISSING = "missing"
    UNREADABLE = "unreadable"


@dataclass
class NotebookVerdict:
    state: State = State.RAN
    text: str = ""  # the executed notebook
    problem: str = ""
    tests: dict[str, TestResult] = field(default_factory=dict)
    mistakes: dict[str, Mistake] = field(default_factory=dict)
    unanswered: set[str] = field(default_factory=set)
    answers: dict[str, str] = field(default_factory=dict)  # a digest, for each graded cell
    repairs: list[str] = field(default_factory=list)
    flags: list[str] = field(default_factory=list)
    stand_ins: list[str] = field(default_factory=list)  # the functions for which a model stood in
    # Digests of what it was reached on: the master without its hidden tests, and each of those.
    basis: str = ""
    hidden: dict[str, str] = field(default_factory=dict)

    @classmethod
    def restored(cls, stored: dict[str, Any]) -> "NotebookVerdict":
        verdict = cls(**stored)
        verdict.state, verdict.unanswered = State(verdict.state), set(verdict.unanswered)
        verdict.tests = {name: TestResult(**test) for name, test in stored["tests"].items()}
        verdict.mistakes = {name: Mistake(**found) for name, found in stored["mistakes"].items()}
        return verdict


Verdict = dict[str, NotebookVerdict]
