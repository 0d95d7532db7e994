"""Read a notebook with trusted tests from top to bottom, as the student's own run would go."""

from collections.abc import Collection
from contextlib import suppress
from typing import Any

from ..kernel.meter import KernelLost
from ..kernel.outputs import error
from ..notebooks.code import free_names, needed
from ..notebooks.master import Role
from ..notebooks.rebuild import Cell
from ..notebooks.trusted import parts_of
from .hidden_tests import Examiner, naming_faults
from .models import Models
from .ordinary import OrdinaryRun
from .trusted import NOT_IN_GRADING, diagnosis_of
from .verdicts import TestResult


class WholeRun(OrdinaryRun):
    def __init__(
        self,
        *args: Any,
        models: Models,
        students_own: Collection[str] = (),
        only: Collection[str] | None = None,
        failed: Collection[str] = (),
        **options: Any,
    ) -> None:
        """`only` names the exercises to test, where the others have their marks already.

        Of those others, the model stands in for the `failed`.
        """
        super().__init__(*args, **options)
        self._models, self._only = models, only
        self._examiner = Examiner(self._master, self._kernel, self._limits, students_own)
        self._failed = list(failed)  # the functions that have a stand-in
        for name in failed:
            models.stand_in(name, self._kernel)

    def run(self) -> None:
        cells = [cell for cell in self._rebuilt.cells if cell.cell_type == "code"]
        wanted = [cell for cell in cells if cell.role == Role.TEST and self._is_wanted(cell)]
        for cell in cells:
            if self._only is not None and self._is_settled():
                return
            if cell in wanted:
                self._test(cell)
            elif cell.role == Role.TEST:
                self._take(Cell("code", cell.master.released if cell.master else "", None))
            elif not (cell.master and NOT_IN_GRADING in cell.master.metadata.get("tags", [])):
                self._take(cell)
        # A function may have been finished below its tests, or its tests deleted.
        for name in self._only or ():
            tests = self._master.tests_of(name)
            if not all(self._has_passed(test.grade_id) for test in tests):
                results = {t.grade_id: self._examine(Cell("code", "", t), False) for t in tests}
                if self._passes(results) > self._passes(self._verdict.tests, results):
                    self._verdict.tests |= results

    def _test(self, cell: Cell) -> None:
        assert cell.master
        name = self._master.function_tested_by(cell.master)
        result = self._examine(cell, with_stand_ins=False)
        if result.failure and (callees := self._failed_callees(cell)):
            again = self._examine(cell, with_stand_ins=True)
            if not again.failure:
                result = again
                self._verdict.stand_ins += set(callees) - set(self._verdict.stand_ins)
        self._verdict.tests[cell.master.grade_id] = result
        cell.outputs += [error("TestFailed", result.failure)] * bool(result.failure)
        if result.failure and name in self._master.functions and name not in self._failed:
            if self._only is None:
                self._verdict.mistakes[name] = diagnosis_of(name, self._kernel, self._budget)
            self._failed.append(name)
            self._models.stand_in(name, self._kernel)

    def _examine(self, cell: Cell, with_stand_ins: bool) -> TestResult:
        assert cell.master
        try:
            with self._kernel.cell(self._budget), naming_faults(cell.master):
                source = parts_of(self._master, cell.master).in_kernel
                visible = self._kernel.run(source, restore=with_stand_ins)
                cell.outputs = [o for o in visible.outputs if o["output_type"] != "error"]
                if failure := visible.failure:
                    symptom = f"{failure['ename']}: {failure['evalue']}"
                    return TestResult(symptom, symptom=symptom)
                result = self._examiner.run(cell.master, cell.outputs)
                with suppress(KernelLost):
                    self._kernel.run("")  # which closes the figures that the test made
                return result
        except KernelLost as lost:
            return self._recover(cell, lost)

    def _failed_callees(self, test: Cell) -> list[str]:
        """The wrong functions behind a test's answer. Any that it names itself, it is testing."""
        assert test.master
        read = free_names(test.master.graded)
        tested = self._master.function_tested_by(test.master)
        parts = [p for c in self._rebuilt.cells if c.role != Role.TEST for p in c.statements]
        used = {name for part in needed(parts, read) for name in part.reads}
        if {tested, *read} & set(self._failed):
            return []
        return [name for name in self._failed if name in used]

    def _is_wanted(self, test: Cell) -> bool:
        assert test.master
        return self._only is None or self._master.function_tested_by(test.master) in self._only

    def _is_settled(self) -> bool:
        tests = [test for name in self._only or () for test in self._master.tests_of(name)]
        return all(self._has_passed(test.grade_id) for test in tests)

    def _has_passed(self, test: str) -> bool:
        return test in self._verdict.tests and not self._verdict.tests[test].failure

    @staticmethod
    def _passes(results: dict[str, TestResult], among: Collection[str] | None = None) -> int:
        return sum(not r.failure for test, r in results.items() if among is None or test in among)
