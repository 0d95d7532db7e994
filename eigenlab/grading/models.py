"""The model solutions that stand in. They run in a sandbox of their own, away from the tests."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from ..course.settings import Limits
from ..errors import GraderFault
from ..kernel.client import Budget, Kernel
from ..kernel.meter import KernelLost
from ..kernel.scratch import Scratch
from ..notebooks.master import Master
from .program import model_program


class Models:
    def __init__(
        self, master: Master, support: Path, hidden: Iterable[Path], limits: Limits
    ) -> None:
        self._master, self._limits = master, limits
        self._scratch = Scratch(support, {})
        self._kernel = Kernel(self._scratch.fresh, hidden, limits)
        self._kernel.draws = self._is_defined = False

    def stand_in(self, name: str, kernel: Kernel, barred: bool = False) -> None:
        kernel.stand_in(name, self._caller(name, kernel), barred)

    def close(self) -> None:
        self._kernel.close()
        self._scratch.close()

    def _caller(self, name: str, students: Kernel) -> Callable[..., Any]:
        def call(*args: Any, **kwargs: Any) -> Any:
            budget = Budget(self._limits.cell_seconds)
            try:
                self._define()
                with self._kernel.cell(budget):
                    return self._kernel.result_of(
                        args, do="call", name=name, args=args, kwargs=kwargs
                    )
            except KernelLost as lost:
                raise GraderFault(f"the model {name} was stopped, since {lost}") from None
            finally:
                students.charge(self._limits.cell_seconds - budget.seconds)

        return call

    def _define(self) -> None:
        budget = Budget(self._limits.notebook_seconds)
        for source in () if self._is_defined else model_program(self._master):
            with self._kernel.cell(budget):
                self._kernel.run(source)
        self._is_defined = True
