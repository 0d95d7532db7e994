"""The models that answer for wrong functions. They run in a sandbox of their own."""

from collections.abc import Mapping
from typing import Any

from ..errors import GraderFault
from ..kernel.client import Budget, Kernel
from ..kernel.meter import KernelLost
from ..kernel.requests import Code
from ..kernel.scratch import Scratch
from ..notebooks.code import program_for
from ..notebooks.master import Master, MasterCell, Role
from .verdicts import Job


class Models:
    def __init__(self, job: Job, master: Master) -> None:
        self._master, self._limits = master, job.bundle.limits
        self._scratch = Scratch(job.bundle.support, {}, name=job.bundle.name)
        self._kernel = Kernel(self._scratch.fresh, job.confinement)
        self._is_defined = False
        self.calls = 0

    def answer_for(self, students: Kernel) -> None:
        """A model's time is the student's, and so is a limit that their arguments take it past."""

        def call(name: str, /, *args: Any, **kwargs: Any) -> Any:
            self._define()
            self.calls += 1
            budget = Budget(self._limits.cell_seconds)
            try:
                with self._kernel.cell(budget):
                    return self._kernel.fetch(name)(*args, **kwargs)
            finally:
                students.charge(self._limits.cell_seconds - budget.seconds)

        students.call_model = call

    def close(self) -> None:
        self._kernel.close()
        self._scratch.close()

    def _define(self) -> None:
        if self._is_defined:
            return
        master, budget = self._master, Budget(self._limits.notebook_seconds)
        last = max(map(master.code.index, master.functions.values()))
        cells = [cell.as_solved for cell in master.code[: last + 1] if cell.role != Role.MANUAL]
        try:
            for source in filter(None, program_for(cells, master.functions)):
                with self._kernel.cell(budget):
                    self._kernel.run(Code(source, given=[]))
        except KernelLost as lost:
            raise GraderFault(f"the model answers were stopped, since {lost}") from None
        self._is_defined = True


class StandIns:
    """Which functions have failed so far, and in which cells the models answer for them."""

    def __init__(self, master: Master, chosen: Mapping[MasterCell, list[str]]) -> None:
        """For some cells, a second pass has `chosen` the stand-ins from what the first showed."""
        self.failed: list[str] = []
        self.stopped: dict[str, str] = {}  # why, for those that passed a limit
        self._master, self._chosen = master, chosen
        self._to_come = {name: set(master.tests_of(name)) for name in master.functions}

    def note_result(self, test: MasterCell, has_failed: bool, limit: str) -> None:
        name = self._master.exercise_of(test)
        if self._master.has_trusted_tests and name in self._to_come:
            self._to_come[name].discard(test)
            self.failed += [name] * (has_failed and name not in self.failed)
            if limit:
                self.stopped[name] = limit

    def in_cell(self, cell: MasterCell | None) -> list[str]:
        """While a function has tests to come, they must meet nothing that its model has made."""
        if cell and cell in self._chosen:
            return list({**self.stopped, **dict.fromkeys(self._chosen[cell])})
        tested = self._master.exercise_of(cell) if cell and cell.role == Role.TEST else ""
        return [
            name
            for name in self.failed
            if name in self.stopped or (name != tested if tested else not self._to_come[name])
        ]
