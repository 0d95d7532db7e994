"""One pass through one notebook, from top to bottom. docs/grading.md says how it goes."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ..files import MB
from ..kernel.client import Budget, Kernel, Ran
from ..kernel.meter import KernelDied, KernelLost
from ..kernel.outputs import Outputs, error
from ..kernel.requests import Code, Raised
from ..notebooks.code import bound_by, joined, read_by, runnable
from ..notebooks.given import given_helpers, given_names
from ..notebooks.given import given_values_read_by as values_read_by
from ..notebooks.master import Master, MasterCell, Role
from ..notebooks.rebuild import Cell, Rebuilt
from ..notebooks.test_parts import parts_of
from .given_values import recorded
from .hidden_tests import HiddenTests, Outcome
from .scores import credit_in, points_for
from .stand_ins import Models, StandIns
from .verdicts import Job, NotebookVerdict, TestResult

_STARTS_A_PROCESS = re.compile(r"subprocess|os\.(system|popen|write)|__stderr__")


class Run:
    def __init__(
        self,
        job: Job,
        master: Master,
        rebuilt: Rebuilt,
        kernel: Kernel,
        models: Models,
        repairs: bool,
        stand_ins: Mapping[MasterCell, list[str]],
    ) -> None:
        """With `repairs`, a failing statement of the student's stops only itself, and an extra cell
        cannot replace a given name or a graded function."""
        self.master, self.rebuilt, self.verdict = master, rebuilt, NotebookVerdict()
        self.outcomes: dict[MasterCell, Outcome] = {}
        self.raised: dict[Cell, Raised] = {}
        self.stopped: dict[Cell, str] = {}
        self.pieces: list[tuple[Cell, str]] = []  # all the code that has run, by Code.number
        self.stood_in: set[MasterCell | None] = set()  # the cells in which a model answered
        self.had_accident = False  # which a second pass could mend
        self.stand_ins = StandIns(master, stand_ins)
        self.is_in_other_kernel = kernel.other is not None
        self._job, self._kernel, self._models = job, kernel, models
        self._repairs = repairs and not kernel.other
        self._plan, seconds = job.plan_for(master), job.bundle.limits.notebook_seconds
        # Cells that earn no automatic points have time of their own, and cannot use up the tests'.
        self._budget, self._spare_budget = Budget(seconds), Budget(seconds / 2)
        self._edited = {
            cell.master
            for cell in rebuilt.cells
            if cell.master and cell.role == Role.GIVEN and cell.is_students
            if not (cell.master.is_locked or master.has_trusted_tests)
        }
        own = [part for cell in rebuilt.cells if cell.is_students for part in cell.statements]
        read = {name for part in own if part.defines for name in part.reads}
        self._hidden_tests = HiddenTests(job, master, kernel, self._edited, read)

    def run(self) -> None:
        if self._repairs and self.master.has_trusted_tests:
            # A type hint may name a library that is not installed here.
            with self._kernel.cell(self._budget):
                self._kernel.run(Code("from __future__ import annotations"))
        for cell in self.rebuilt.cells:
            if cell.cell_type == "code" and not (cell.master and cell.master.is_skipped):
                calls = self._models.calls
                self._take(cell)
                self.stood_in |= {cell.master} if self._models.calls > calls else set()
        for test in self.master.tests:
            self.verdict.tests.setdefault(test.grade_id, TestResult("The test was not there."))
        self.verdict.stand_ins = self.stand_ins.failed

    def points_in(self, test: MasterCell) -> float:
        return points_for(test, self.verdict.tests[test.grade_id])

    def _take(self, cell: Cell) -> None:
        test = cell.master if cell.role == Role.TEST else None
        if test and (limit := self.stand_ins.stopped.get(self.master.exercise_of(test))):
            self._record(test, Outcome(f"Not run, since earlier {limit}.", limit=limit))
            cell.outputs = [error("TestFailed", self.outcomes[test].failure)]
            return
        budget = self._spare_budget if cell.role in (Role.EXTRA, Role.MANUAL) else self._budget
        try:
            with self._kernel.cell(budget):
                self._record(test, self._test(cell, test)) if test else self._run_cell(cell)
                if self._job.stirs and not self._kernel.other:
                    self._kernel.ask(do="stir")
        except KernelLost as lost:
            self._recover(cell, lost)
            if test:
                self.had_accident |= isinstance(lost, KernelDied)  # it can be ended from outside
                self._record(test, Outcome(f"Stopped, since {lost}.", limit=str(lost)))

    def _run_cell(self, cell: Cell) -> None:
        if cell.master and not cell.is_students:
            self._run_given(cell, cell.master)
            return
        source = runnable(cell.source) if self._repairs else cell.source
        if self._run(cell, source, keep_going=self._repairs).failure:
            unfinished = cell.statements[self._kernel.link.reached_statement :]
            self.had_accident |= len(unfinished) > 1 or any(part.defines for part in unfinished)

    def _run_given(self, cell: Cell, original: MasterCell) -> Ran:
        hidden = original.graded if original.hidden else ""
        return self._run(cell, original.released, hidden=hidden)

    def _test(self, cell: Cell, test: MasterCell) -> Outcome:
        if self._kernel.other:
            return self._outcome(test, self._run_given(cell, test))
        parts = parts_of(test) if test.grade_id not in self._plan.in_kernel else None
        if not (test.hidden and parts):
            outcome = self._outcome(test, self._run_given(cell, test))
        else:
            outcome = self._outcome(test, self._run(cell, parts.above, is_unfinished=True))
            if not outcome.failure:
                outcome = self._hidden_tests.run(test, parts.hidden)
                shown = Outputs(self._job.bundle.limits.output_mb * MB)
                shown.write("stdout", outcome.printed)
                cell.outputs += shown.finished()
                cell.outputs += [error("TestFailed", outcome.failure)] * bool(outcome.failure)
            # Even with nothing left to run, this ends the cell, and so shows its figures.
            below = parts.below if bound_by(parts.below) or read_by(parts.below) else ""
            last = self._outcome(test, self._run(cell, "" if outcome.failure else below))
            outcome = last if below and not outcome.failure else outcome
        if self._job.is_proof:
            names = values_read_by(self.master, test)
            self.verdict.given[test.grade_id] = recorded(self._kernel, names)
        return outcome

    def _run(self, cell: Cell, source: str, **options: Any) -> Ran:
        master, original = self.master, cell.master
        code = Code(source, len(self.pieces), stand_ins=self.stand_ins.in_cell(original), **options)
        text = code.hidden or source
        self.pieces.append((cell, text))
        if original and (not cell.is_students or original in self._edited):
            code.keep = sorted(bound_by(text) & given_names(master).keys())
        if cell.is_students:
            code.given = original.given_lines if original else []
            if self._repairs and cell.role == Role.EXTRA:
                code.protect = sorted(bound_by(source) & protected_names(master))
        elif original:
            code.restore = sorted(self._given_in(original, read_by(text), bool(code.hidden)))
        if cell.role == Role.TEST:
            code.answers = sorted(read_by(text) & master.answers.keys())
        ran = self._kernel.run(code)
        cell.outputs += ran.outputs
        if ran.raised:
            self.raised.setdefault(cell, ran.raised)
        return ran

    def _given_in(self, cell: MasterCell, read: set[str], is_hidden: bool) -> set[str]:
        """The names that the instructor's code must find as they were given."""
        helpers = given_helpers(self.master)
        given = {name for name in helpers if name.startswith("assert")}
        if self.master.has_trusted_tests:
            given |= read & helpers
        if is_hidden or self.master.has_trusted_tests:
            given |= read & self._plan.given.get(cell.grade_id, {}).keys()
        return given

    def _outcome(self, test: MasterCell, ran: Ran) -> Outcome:
        if ran.value and not ran.failure:
            return Outcome(value=ran.value)
        if ran.failure and ran.raised:
            lines = self.pieces[-1][1].lstrip("\n").split("\n")
            own = [n for piece, n in ran.raised.frames if piece == len(self.pieces) - 1]
            line = "".join(lines[own[0] - 1 : own[0]]).strip() if own else ""
            said = f"{ran.failure['ename']}: {ran.failure['evalue']}"
            failure = "\n".join([f"At: {line}"] * bool(line) + [said])
            is_hidden = bool(test.hidden) and line not in test.given_lines
            return Outcome(failure, raised=ran.raised, is_hidden=is_hidden)
        if ran.complained or (ran.child_wrote and _STARTS_A_PROCESS.search(test.graded)):
            written = "".join(o["text"] for o in ran.outputs if o.get("name") == "stderr")
            is_hidden = self.pieces[-1][1] == test.graded != test.released
            failure = f"The test wrote to stderr: {written.strip()[:1500]}"
            # Another kernel does not show whether that was the test or a harmless warning.
            doubt = f"lost {self.master.name_of(test)} only by writing to stderr"
            return Outcome(failure, is_hidden=is_hidden, flags=[doubt] * self.is_in_other_kernel)
        return Outcome()

    def _record(self, test: MasterCell, outcome: Outcome) -> None:
        credit = credit_in(outcome.value, test.points)
        if test.grade_id in self._plan.gives_credit and credit is not None:
            outcome = replace(outcome, value=str(credit))
        self.outcomes[test] = outcome
        self.verdict.tests[test.grade_id] = TestResult(outcome.failure, outcome.value)
        self.verdict.flags += outcome.flags
        self.stand_ins.note_result(test, self.points_in(test) < test.points, outcome.limit)

    def _recover(self, cell: Cell, lost: KernelLost) -> None:
        self.stopped[cell] = str(lost)
        cell.outputs = [error("CellStopped", f"This cell was stopped, since {lost}.")]
        if cell.master:
            self.verdict.flags.append(f"{self.master.name_of(cell.master)} was stopped: {lost}")
        else:
            self.verdict.repairs.append(f"stopped an extra cell: {lost}")
        # Keep what ran before the fatal statement, and whatever after it only declares a name.
        fatal = self._kernel.link.reached_statement
        rest = [part for n, part in enumerate(cell.statements) if n < fatal or part.only_declares]
        is_tests = cell.role == Role.TEST or (cell.master and cell.master.hidden)
        if rest and not (is_tests or self._kernel.other):
            with suppress(KernelLost), self._kernel.cell(self._budget):
                self._run(cell, joined(rest), keep_going=True)


def protected_names(master: Master) -> set[str]:
    return {*given_names(master), *master.functions}
