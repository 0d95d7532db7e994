"""Try an exercise's tests on small changes to its model, in a session that has reached its cell."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from ...notebooks.code import program_for, read_by
from .exercises import Exercise
from .session import Session

Case = dict[str, Any]  # as inside/cases.py makes it


@dataclass
class Survivor:
    label: str  # "old -> new"
    source: str
    diff: str  # the line before and after
    case: Case | None  # on which it differs from the model


@dataclass
class Variants:
    tried: int = 0
    survivors: list[Survivor] = field(default_factory=list)


class Trial:
    def __init__(self, session: Session, exercise: Exercise, following: Sequence[str]) -> None:
        """`following` are the cells between the answer and its last test, with "" for a test."""
        self._session, self._exercise, self._following = session, exercise, following
        self._seconds = 0.0  # that a variant may take

    def cases(self, inputs: Any, told: str = "") -> list[Case] | str:
        """Fair tests of the model on these inputs; or why there are none."""
        if isinstance(inputs, str):
            return inputs
        prelude = self._program(self._exercise.source, [])
        found = self._session.fork("cases_for", prelude, self._exercise.name, inputs, told)
        return found or "the model does not end on small inputs"

    def passes(self, source: str, tests: dict[int, str]) -> bool:
        """The tests are by their places among the following cells, or after them."""
        cells = self._program(source, list(tests.values())) + [""] * len(tests)
        steps = [(tests.get(n, cell), n in tests) for n, cell in enumerate(cells, start=-1)]
        return bool(self._session.fork("first_failure", [], steps, seconds=self._seconds) == -1)

    def variants(self, tests: dict[int, str], cases: list[Case], seconds: float) -> Variants | None:
        """As many as can be tried in about that time; None if the model itself does not pass."""
        self._seconds, exercise = 0, self._exercise
        if not self.passes(exercise.source, tests):
            return None
        most = max(int(seconds / (cost := self._session.seconds)), 3)
        mutants = self._session.ask("mutants_of", exercise.source, exercise.lines)
        mutants = mutants[:: len(mutants) // (most + 1) + 1]
        found, self._seconds = Variants(len(mutants)), 0.5 + 4 * cost
        for label, source, diff in mutants:
            if self.passes(source, tests):
                steps = [(case["test"], True) for case in cases]
                at = self._session.fork(
                    "first_failure", self._program(source, []), steps, seconds=5
                )
                differing = cases[at] if at is not None and at >= 0 else None
                found.survivors.append(Survivor(label, source, diff, differing))
        return found

    def _program(self, source: str, tests: list[str]) -> list[str]:
        names = {self._exercise.name, *(name for test in tests for name in read_by(test))}
        return program_for([source, *self._following], names)
