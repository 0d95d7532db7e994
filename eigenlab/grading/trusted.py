"""The quick reading: run only what the graded functions need, with the tests here in the judge.

All the marks are settled first. The remaining cells then run, in the time left, for the marker.
"""

import builtins
import sys
from collections.abc import Container, Iterable
from contextlib import suppress
from pathlib import Path

from ..course.settings import Limits
from ..errors import GraderFault
from ..kernel.calls import FromOtherProcess
from ..kernel.client import Budget, Kernel
from ..kernel.meter import KernelDied, KernelLost
from ..kernel.outputs import Output, error, note, plain
from ..notebooks.code import bound_by, joined, runnable
from ..notebooks.master import Master, MasterCell, Role
from ..notebooks.rebuild import Cell, Rebuilt
from ..notebooks.trusted import parts_of
from .hidden_tests import Examiner, check_own_data, naming_faults
from .models import Models
from .program import Step, contested_steps, other_readings, setup_statements, steps_for_marks
from .scores import points_for
from .verdicts import Mistake, NotebookVerdict, TestResult

Results = dict[Cell, tuple[TestResult, list[Output]]]

NOT_IN_GRADING = "not-in-grading"
STOPPED_FOR_MARKER = "stopped a cell that earns no automatic points"


class TrustedRun:
    def __init__(
        self,
        master: Master,
        rebuilt: Rebuilt,
        kernel: Kernel,
        limits: Limits,
        verdict: NotebookVerdict,
        models: Models | None = None,
    ) -> None:
        self._models = models or Models(master, Path(sys.path[0]), [], limits)
        self._examiner = Examiner(master, kernel, limits)
        self._master, self._rebuilt, self._kernel, self._verdict = master, rebuilt, kernel, verdict
        self._budget = Budget(limits.notebook_seconds)
        self._setup = joined(setup_statements(master))
        self._steps = steps_for_marks(master, rebuilt)
        self._imported = bound_by(self._setup)
        own = (step.statement for step in self._steps if not step.is_given)
        self._namesakes = [part for part in own if part.functions & self._imported]
        used = {step.statement for step in self._steps}
        taken = {name for part in used for name in part.binds | part.reads} | set(dir(builtins))
        self._unused_functions = [
            Step(position, part, False, ())
            for position, cell in enumerate(rebuilt.cells)
            for part in (cell.statements if cell.is_students else ())
            if part.kind == "definition" and not part.binds & (taken | self._imported)
        ]
        self._fatal: set[Step] = set()  # those that ended a kernel
        self._undefined: dict[str, str] = {}
        self._over_limit: dict[str, str] = {}

    def run(self) -> None:
        self.settle_marks(self._master.functions)
        self.run_for_marker()

    def run_for_marker(self) -> None:
        for cell in self._rebuilt.cells:
            if cell.cell_type == "code" and cell.role != Role.TEST:
                self._run_for_marker(cell)

    def settle_marks(
        self,
        functions: Iterable[str],
        stop_at_failure: bool = False,
        only: Container[str] | None = None,
    ) -> None:
        """`only` picks among the functions' tests."""
        self._set_up()
        # Once through to define everything, since a function may use one from further down. Then
        # again in step with the tests, so that each sees its helpers as the student's check did.
        self._define([step for step in self._steps if step.statement.kind != "prepares"])
        done = 0
        for name in functions:
            tests = [
                self._rebuilt.cell_for(cell)
                for cell in self._master.tests_of(name)
                if only is None or cell.grade_id in only
            ]
            if not tests:
                continue
            position = self._rebuilt.cells.index(tests[0])
            self._define([step for step in self._steps if done <= step.position < position])
            done = max(done, position)
            results = self._test(name, tests, stop_at_failure)
            if _has_failure(results):
                self._verdict.mistakes[name] = self.diagnose(name)
                results = self._best_reading(name, results, position)
            self._record(name, results, position)

    def _best_reading(self, name: str, best: Results, position: int) -> Results:
        """A scratch cell may have spoilt a helper, or a later cell may have mended it."""
        contested = contested_steps(self._steps, name)
        for reading in other_readings(contested):
            if name in self._over_limit or not _has_failure(best):
                break
            self._define(reading)
            results = self._test(name, list(best))
            if _points(results) > _points(best):
                best = results
                self._verdict.mistakes[name] = self.diagnose(name)
                self._verdict.repairs.append(
                    f"{name} uses a name that is set more than once: the best version counts"
                )
            self._define([step for step in contested if step.position < position])
        return best

    def _record(self, name: str, results: Results, position: int) -> None:
        for test, (result, outputs) in results.items():
            assert test.master is not None
            self._verdict.tests[test.master.grade_id] = result
            test.outputs = outputs + [error("TestFailed", result.failure)] * bool(result.failure)
        if not _has_failure(results):
            self._verdict.mistakes.pop(name, None)
            return
        test.outputs.append(note(f"Below, the course's own {name} stands in for this one."))
        self._verdict.stand_ins.append(name)
        self._models.stand_in(name, self._kernel, barred=name in self._over_limit)
        # Other names for the function, such as `cov = covariance_matrix`, must follow it.
        self._define(
            [
                step
                for step in self._steps
                if step.position < position
                and name in step.statement.reads
                and not (step.answers or step.statement.functions)
            ]
        )

    def _set_up(self) -> None:
        try:
            with self._kernel.cell(self._budget):
                # A type hint may name a library that is not installed here.
                self._kernel.run("from __future__ import annotations")
                failure = self._kernel.run(self._setup, keep=self._imported).failure
        except KernelLost as lost:
            raise GraderFault(f"the notebook's own imports failed: {lost}") from None
        if failure:
            raise GraderFault(f"the notebook's own imports failed: {failure['evalue']}")

    def _define(self, steps: list[Step]) -> None:
        for step in (step for step in steps if step not in self._fatal):
            try:
                with self._kernel.cell(self._budget):
                    failure = self._kernel.run(
                        step.statement.source,
                        restore=True,
                        keep=step.statement.functions if step.is_given else (),
                        keep_functions=step.answers,
                    ).failure
                reason = f"{failure['ename']}: {failure['evalue']}" if failure else ""
            except KernelLost as lost:
                self._fatal.add(step)
                reason = str(lost)
            self._undefined |= dict.fromkeys(set(step.answers) & step.statement.functions, reason)

    def _test(self, name: str, tests: list[Cell], stop_at_failure: bool = False) -> Results:
        results: Results = {}
        for test in tests:
            if not (stop_at_failure and _has_failure(results)):
                test.outputs = []
                results[test] = self._result(name, test), test.outputs
        return results

    def _result(self, name: str, test: Cell) -> TestResult:
        assert test.master is not None
        result = TestResult(f"Not run, since earlier {self._over_limit.get(name)}.")
        # A kernel can also be ended from outside, so one death gets a second try.
        for last_try in (False, True) if name not in self._over_limit else ():
            try:
                with self._kernel.cell(self._budget), naming_faults(test.master):
                    result = self._try(test, test.master)
                break
            except KernelLost as lost:
                if last_try or not isinstance(lost, KernelDied):
                    result = TestResult(f"Stopped, since {lost}.")
                    self._over_limit[name] = str(lost)
                    self._verdict.flags.append(f"{name} was stopped: {lost}")
                    break
        return result

    def _try(self, test: Cell, original: MasterCell) -> TestResult:
        # If a student's helper is called `check`, the visible part needs ours, and they theirs.
        if self._namesakes:
            self._kernel.run(self._setup, keep=self._imported)
        source = parts_of(self._master, original).in_kernel
        visible = self._kernel.run(source, restore=True, keep=bound_by(source))
        for part in self._namesakes:
            self._kernel.run(part.source, keep=part.functions)
        test.outputs = [output for output in visible.outputs if output["output_type"] != "error"]
        if visible.failure:
            symptom = f"{visible.failure['ename']}: {visible.failure['evalue']}"
            if visible.failure["ename"] == "DataError":
                check_own_data()
            return TestResult(symptom, symptom=symptom)
        return self._examiner.run(original, test.outputs)

    def diagnose(self, name: str) -> Mistake:
        """What the visible check makes of the function; its kind is "right" if it sees no fault."""
        if name in self._over_limit:
            finding = f"It was stopped, since {self._over_limit[name]}."
            return Mistake("limit", finding, "The function passes a limit, or ends its kernel.")
        if reason := self._undefined.get(name):
            return Mistake("undefined", reason, "The function's definition does not run.")
        self._define(self._unused_functions)  # one of which may be this, misnamed
        self._unused_functions = []
        return diagnosis_of(name, self._kernel, self._budget)

    def _run_for_marker(self, cell: Cell) -> None:
        if cell.master and NOT_IN_GRADING in cell.master.metadata.get("tags", []):
            return
        try:
            with self._kernel.cell(self._budget):
                cell.outputs = self._kernel.run(
                    runnable(cell.source),
                    restore=cell.role in (Role.GIVEN, Role.MANUAL),
                    keep_going=cell.role in (Role.ANSWER, Role.EXTRA) or not cell.is_blank,
                    keep=bound_by(cell.source) if cell.role == Role.GIVEN else (),
                ).outputs
        except (KernelLost, GraderFault) as lost:  # the latter from a stand-in
            self._kernel.close()
            cell.outputs = [error("CellStopped", f"This cell was stopped, since {lost}.")]
            self._verdict.repairs.append(f"{STOPPED_FOR_MARKER}: {lost}")


def diagnosis_of(name: str, kernel: Kernel, budget: Budget) -> Mistake:
    with suppress(KernelLost, FromOtherProcess, TypeError, ValueError), kernel.cell(budget):
        kind, finding, cause = kernel.result_of((), do="diagnose", name=name)
        return Mistake(plain(kind, 20), plain(finding, 3000), plain(cause, 400))
    return Mistake("unknown")


def _has_failure(results: Results) -> bool:
    return any(result.failure for result, _ in results.values())


def _points(results: Results) -> float:
    return sum(
        points_for(test.master, result) for test, (result, _) in results.items() if test.master
    )
