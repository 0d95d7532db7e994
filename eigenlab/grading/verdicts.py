"""What a judge is asked, and what it answers."""

from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

from ..course.bundle import Bundle, Plan
from ..kernel.outputs import Output
from ..kernel.specs import OtherKernel
from ..notebooks.master import Master
from ..sandbox import backend_named
from ..sandbox.backend import Confinement


@dataclass(frozen=True)
class Job:
    bundle: Bundle
    handin: Path
    hidden: tuple[Path, ...] = ()  # folders that students' code must not read
    backend: str = ""  # of the sandbox, once the canary has chosen
    draws: bool = True  # whether the notebook is wanted for a marker, or the marks alone
    is_proof: bool = False  # it records given values, and a broken test merely fails
    stirs: bool = False  # every random generator after each cell, to show what depends on them
    diagnoses: tuple[str, ...] = ()  # functions to ask the kit about, even if they pass
    others: dict[str, OtherKernel | None] = field(default_factory=dict)  # by notebook

    @property
    def confinement(self) -> Confinement:
        hidden, limits = (*self.hidden, self.bundle.support), self.bundle.limits
        kernels = [path for other in self.others.values() if other for path in other.files]
        readable = (*map(Path, self.bundle.readable), *kernels)
        return Confinement(backend_named(self.backend), hidden, limits, readable)

    def plan_for(self, master: Master) -> Plan:
        return self.bundle.plans.get(master.name, Plan())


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
    cell: str = ""  # the id of the cell to look at, if that is not the answer's


class State(StrEnum):
    RAN = "ran"
    MISSING = "missing"
    UNREADABLE = "unreadable"


@dataclass
class NotebookVerdict:
    state: State = State.RAN
    text: str = ""  # the executed notebook, for markers alone
    problem: str = ""
    tests: dict[str, TestResult] = field(default_factory=dict)
    mistakes: dict[str, Mistake] = field(default_factory=dict)  # by exercise
    unanswered: set[str] = field(default_factory=set)
    answers: dict[str, str] = field(default_factory=dict)  # a digest, for each graded cell
    documents: str = ""  # a digest of the files beside it, to which an answer may refer
    repairs: list[str] = field(default_factory=list)
    flags: list[str] = field(default_factory=list)
    stand_ins: list[str] = field(default_factory=list)  # the functions for which a model stood in
    # What the student may see of each cell, by its id: their own outputs, and our run's error.
    saved: dict[str, list[Output]] = field(default_factory=dict)
    errors: dict[str, str] = field(default_factory=dict)
    faults: list[str] = field(default_factory=list)  # tracebacks from the search for a cause
    given: dict[str, dict[str, bytes]] = field(default_factory=dict)  # in a proof, by test


Verdict = dict[str, NotebookVerdict]
