"""Grade an ordinary nbgrader notebook: from top to bottom, with its tests in the kernel."""

from collections.abc import Sequence
from contextlib import suppress

from ..course.settings import Limits
from ..execution.kernel import Budget, Kernel, Ran
from ..execution.meter import KernelLost
from ..execution.outputs import error
from ..notebooks.code import Statement, bound_by, joined, runnable, statements
from ..notebooks.master import Master, Role
from ..notebooks.rebuild import Cell, Rebuilt
from .verdicts import NotebookVerdict, TestResult


class OrdinaryRun:
    def __init__(
        self,
        master: Master,
        rebuilt: Rebuilt,
        kernel: Kernel,
        limits: Limits,
        verdict: NotebookVerdict,
        protects_data: bool = True,
    ) -> None:
        """An extra cell cannot replace a given function or, with `protects_data`, a variable."""
        self._master, self._rebuilt, self._kernel, self._verdict = master, rebuilt, kernel, verdict
        self._budget = Budget(limits.notebook_seconds)
        # Extra cells have time of their own, so that they cannot use up the tests'.
        self._budget_for_extras = Budget(limits.notebook_seconds / 2)
        self._protected = _given_names(master) - (set() if protects_data else _given_data(master))
        self._imported = _given_names(master, "import")

    def run(self) -> None:
        for cell in self._rebuilt.cells:
            if cell.cell_type != "code":
                continue
            budget = self._budget_for_extras if cell.role == Role.EXTRA else self._budget
            self._kernel.reached_statement = 0
            try:
                with self._kernel.cell(budget):
                    ran = self._run(
                        cell, cell.source if cell.role == Role.TEST else runnable(cell.source)
                    )
                cell.outputs = ran.outputs
                result = _result(ran)
            except KernelLost as lost:
                result = self._recover(cell, lost)
            if cell.master and cell.role == Role.TEST:
                self._verdict.tests[cell.master.grade_id] = result

    def _run(self, cell: Cell, source: str) -> Ran:
        keep = bound_by(source) & self._protected
        if cell.role == Role.EXTRA:
            keep = set()
        elif cell.role in (Role.ANSWER, Role.MANUAL):
            keep -= self._imported
        return self._kernel.run(
            source,
            restore=cell.role != Role.EXTRA,
            keep_going=cell.role != Role.TEST,
            keep=keep,
            keep_functions=[
                name
                for name in bound_by(source) & self._master.functions.keys()
                if cell.role != Role.EXTRA
            ],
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


def extras_change_data(master: Master, rebuilt: Rebuilt) -> bool:
    extras = [c for c in rebuilt.cells if c.role == Role.EXTRA and c.cell_type == "code"]
    data = _given_data(master)
    return any(bound_by(cell.source) & data for cell in extras)


def _given_data(master: Master) -> set[str]:
    return _given_names(master) - _given_names(master, "import", "definition")


def _given_names(master: Master, *kinds: str) -> set[str]:
    code = [cell for cell in master.cells if cell.cell_type == "code"]
    answered = {name for cell in code if cell.is_for_student for name in bound_by(cell.model)}
    given = [part for cell in code if not cell.is_for_student for part in statements(cell.graded)]
    return {n for part in given if not kinds or part.kind in kinds for n in part.binds} - answered


def _salvage(parts: Sequence[Statement], fatal: int) -> list[Statement]:
    """What ran before the fatal statement, and whatever after it only declares a name."""
    return [part for index, part in enumerate(parts) if index < fatal or part.only_declares]


def _result(ran: Ran) -> TestResult:
    if ran.failure:
        name = ran.failure["ename"]
        # The message may quote a hidden test, so the student is told only the type.
        return TestResult(
            f"{name}: {ran.failure['evalue']}", symptom=name if name.isidentifier() else ""
        )
    if ran.complained:
        return TestResult("The test wrote to stderr.")
    return TestResult(value=ran.value)
