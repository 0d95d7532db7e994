"""What a judge is asked, and what it answers."""

from dataclasses import dataclass, field
from pathlib import Path

from ..course.master import Master
from ..course.settings import Limits


@dataclass(frozen=True)
class Job:
    masters: list[Master]
    support: Path  # the assignment's files other than notebooks
    handin: Path
    limits: Limits
    hidden: tuple[Path, ...]
    sandbox_required: bool
    students_own: tuple[str, ...] = ()  # support files of which the student's version is used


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


@dataclass
class NotebookVerdict:
    state: str = "ran"  # or "missing" or "unreadable"
    text: str = ""  # the executed notebook
    problem: str = ""
    tests: dict[str, TestResult] = field(default_factory=dict)
    mistakes: dict[str, Mistake] = field(default_factory=dict)
    unanswered: set[str] = field(default_factory=set)
    answers: dict[str, str] = field(default_factory=dict)  # a digest, for each graded cell
    repairs: list[str] = field(default_factory=list)
    flags: list[str] = field(default_factory=list)


Verdict = dict[str, NotebookVerdict]
