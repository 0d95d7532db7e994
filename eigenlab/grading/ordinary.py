"""Read a notebook from top to bottom, with its tests in the kernel, as nbgrader does."""

import re
from collections.abc import Sequence
from contextlib import suppress

from ..course.settings import Limits
from ..kernel.client import Budget, Kernel, Ran
from ..kernel.meter import KernelLost
from ..kernel.outputs import error
from ..notebooks.code import Statement, bound_by, free_names, joined, runnable, statements
from ..notebooks.master import Master, Role
from ..notebooks.rebuild import Cell, Rebuilt
from .verdicts import NotebookVerdict, TestResult

_STARTS_A_PROCESS = re.compile(
    r"subprocess|os\.(system|popen|write|fork)|__stderr__|multiprocessing"
)


class OrdinaryRun:
    def __init__(
        self,
        master: Master,
        rebuilt: Rebuilt,
        kernel: Kernel,
        limits: Limits,
        verdict: NotebookVerdict,
        protects_data: bool = True,
        repairs: bool = True,
        support_code: str = "",
    ) -> None:
        """With `repairs`, a failing statement of the student's stops only itself, and an extra cell
        cannot replace a function, an import or, with `protects_data`, a given variable."""
        self._master, self._rebuilt, self._kernel, self._verdict = master, rebuilt, kernel, verdict
        self._limits, self._repairs, self._support_code = limits, repairs, support_code
        self._budget = Budget(limits.notebook_seconds)
        # Extra cells have time of their own, so that they cannot use up the tests'.
        self._budget_for_extras = Budget(limits.notebook_seconds / 2)
        self._protected = _given_names(master) | master.functions.keys() if repairs else set()
        self._protected -= set() if protects_data else _given_data(master)
        self._asserts = {name for name in _given_names(master) if name.startswith("assert")}
        self.had_failure = False  # in a cell of the student's

    def run(self) -> None:
        for cell in self._rebuilt.cells:
            if cell.cell_type == "code":
                self._take(cell)

    def _take(self, cell: Cell) -> None:
        budget = self._budget_for_extras if cell.role == Role.EXTRA else self._budget
        self._kernel.reached_statement = 0
        try:
            with self._kernel.cell(budget):
                mends = self._repairs and cell.is_students
                ran = self._run(cell, runnable(cell.source) if mends else cell.source)
            cell.outputs = ran.outputs
            self.had_failure |= cell.is_students and ran.failure is not None
            result = self._result(cell, ran) if cell.role == Role.TEST else TestResult()
        except KernelLost as lost:
            result = self._recover(cell, lost)
        if cell.master and cell.role == Role.TEST:
            self._verdict.tests[cell.master.grade_id] = result

    def _run(self, cell: Cell, source: str) -> Ran:
        if not cell.is_students:
            return self._kernel.run(source)
        guarded = self._asserts | (self._protected if cell.role == Role.EXTRA else set())
        return self._kernel.run(
            source,
            keep_going=self._repairs,
            shield=bound_by(source) & guarded,
            given=cell.master.given_lines if cell.master else [],
        )

    def _recover(self, cell: Cell, lost: KernelLost) -> TestResult:
        stopped = f"This cell was stopped, since {lost}."
        cell.outputs = [error("CellStopped", stopped)]
        if cell.master:
            self._verdict.flags.append(
                f"{cell.master.grade_id or 'a given cell'} was stopped: {lost}"
            )
        else:
            self._verdict.repairs.append(f"stopped an extra cell: {lost}")
        if cell.role != Role.TEST and (
            rest := _salvage(cell.statements, self._kernel.reached_statement)
        ):
            with suppress(KernelLost), self._kernel.cell(self._budget):
                self._run(cell, joined(rest))
        return TestResult(stopped, symptom=stopped)

    def _result(self, test: Cell, ran: Ran) -> TestResult:
        assert test.master
        if ran.value:
            if ran.failure:
                self._verdict.flags.append(
                    f"{test.master.grade_id} failed after it showed a value, which nbgrader counts"
                )
            return TestResult(value=ran.value)
        if ran.failure:
            name = ran.failure["ename"]
            # The message may quote a hidden test, so the student is told only the type.
            text = "\n".join(ran.failure["traceback"])
            return TestResult(text, symptom=name if name.isidentifier() else "")
        if ran.complained or (ran.spilled and self._is_tests_spill(test)):
            written = [o["text"] for o in ran.outputs if o.get("name") == "stderr"]
            return TestResult(f"The test wrote to stderr: {''.join(written).strip()[:1500]}")
        return TestResult()

    def _is_tests_spill(self, test: Cell) -> bool:
        """No stack says whose process wrote to stderr, so go by whose code starts processes."""
        assert test.master
        given = [line for cell in self._master.cells for line in cell.graded.split("\n")]
        lines = [line for cell in self._rebuilt.cells for line in cell.source.split("\n")]

        def starts_one(lines: Sequence[str]) -> bool:
            uses = [line for line in lines if not re.match(r"\s*import \w+$", line)]
            return any(map(_STARTS_A_PROCESS.search, uses))

        if not starts_one([*given, self._support_code]):
            return False
        if starts_one(sorted(set(lines) - set(given))):
            self._verdict.flags.append(
                f"{test.master.grade_id} lost its points for a process's stderr, "
                "which may have been the student's own"
            )
        return True


def extras_change_data(master: Master, rebuilt: Rebuilt) -> bool:
    return _extras_bind(rebuilt, _given_data(master))


def extras_change_names(master: Master, rebuilt: Rebuilt) -> bool:
    return _extras_bind(rebuilt, _given_names(master) | master.functions.keys())


def replaced_helpers(master: Master, rebuilt: Rebuilt) -> list[str]:
    """The given functions and imports that tests use, and the student's code sets anew."""
    tests = [cell for cell in master.cells if cell.role == Role.TEST]
    used = _given_names(master, "import", "definition") - _given_data(master)
    used &= {name for test in tests for name in free_names(test.graded)}
    given = {
        part.source
        for cell in master.cells
        for part in statements(cell.graded)
        if cell.cell_type == "code"
    }
    own = [part for cell in rebuilt.cells if cell.is_students for part in cell.statements]
    return sorted(
        {
            name
            for part in own
            if part.kind not in ("import", "call", "broken") and part.source not in given
            for name in part.binds & used
        }
    )


def _extras_bind(rebuilt: Rebuilt, names: set[str]) -> bool:
    extras = [c for c in rebuilt.cells if c.role == Role.EXTRA and c.cell_type == "code"]
    return any(bound_by(cell.source) & names for cell in extras)


def _given_data(master: Master) -> set[str]:
    declared = _given_names(master, "import") | {
        name
        for cell in master.cells
        if cell.cell_type == "code"
        for name in re.findall(r"(?m)^(?:def|class) (\w+)", cell.graded)
    }
    return _given_names(master) - declared


def _given_names(master: Master, *kinds: str) -> set[str]:
    code = [cell for cell in master.cells if cell.cell_type == "code"]
    answered = {name for cell in code if cell.is_for_student for name in bound_by(cell.model)}
    given = [part for cell in code if not cell.is_for_student for part in statements(cell.graded)]
    return {n for part in given if not kinds or part.kind in kinds for n in part.binds} - answered


def _salvage(parts: Sequence[Statement], fatal: int) -> list[Statement]:
    """What ran before the fatal statement, and whatever after it only declares a name."""
    return [part for index, part in enumerate(parts) if index < fatal or part.only_declares]
