"""A confined kernel with inside/ beside its notebook. It can be started only by a pool's task."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...course.bundle import Bundle
from ...course.folder import CourseFolder
from ...errors import EigenlabError
from ...files import copy_files, files_under
from ...grading.verdicts import Job
from ...kernel import canary, pool
from ...kernel.client import Budget, Kernel
from ...kernel.meter import KernelLost
from ...kernel.requests import Code
from ...kernel.scratch import Scratch
from ..kit import KIT, add_kit, kit_of
from .exercises import Exercise

# For the names in written values.
IMPORTS = {
    "datetime": "import datetime",
    "Decimal": "from decimal import Decimal",
    "Fraction": "from fractions import Fraction",
    "np": "import numpy as np",
    "pd": "import pandas as pd",
    "sparse": "from scipy import sparse",
}
# As builtins, these outlast %reset and are not among the notebook's names.
_START = f"""
exec("import labkit; {"; ".join(IMPORTS.values())}", vars(__builtin__))
exec("from _trials import cases as _cases, watching as _watching", vars(__builtin__))
_watching.next_cell({{}})
"""


@contextmanager
def job_for(
    course: CourseFolder, bundle: Bundle, files: dict[str, Path], code: list[str]
) -> Iterator[Job]:
    """The bundle, with these files, the kit and inside/ in place of its own."""
    kit = kit_of(course)
    if "_literals.py" not in kit:
        raise EigenlabError(
            f"This needs today's {KIT}/, and the course has an edited copy of an older one. Take "
            "it from a course that `eigenlab init` makes, and carry any edits over."
        )
    hidden = tuple(course.private_folders())
    backend = pool.run(canary.choose, course.sandbox.backend, False, hidden).backend
    with tempfile.TemporaryDirectory() as name:
        copy_files(files, folder := Path(name))
        add_kit(course, code, folder)  # for the data that comes with it
        copy_files(kit, folder / KIT)
        copy_files(files_under(Path(__file__).with_name("inside")), folder / "_trials")
        yield Job(replace(bundle, support=folder), folder, hidden, backend)


class Session:
    def __init__(self, job: Job, kernel: Kernel) -> None:
        self.kernel, self.limits = kernel, job.bundle.limits
        if failure := self.run(_START):
            raise EigenlabError(f"The course's {KIT}/ cannot be imported: {failure}")

    def run(self, source: str) -> str:
        """What went wrong, if anything did."""
        try:
            with self.kernel.cell(Budget(self.limits.cell_seconds)):
                failure = self.kernel.run(Code(source, given=[])).failure
        except KernelLost as lost:
            return f"it was stopped, since {lost}"
        return f"it raised {failure['ename']}: {failure['evalue'][:300]}" if failure else ""

    def ask(self, function: str, *arguments: Any) -> Any:
        """Call a function of inside/cases.py."""
        with self.kernel.cell(Budget(self.limits.cell_seconds)):
            return getattr(self.kernel.fetch("_cases"), function)(*arguments)

    def fork(self, job: str, prelude: list[str], *arguments: Any, seconds: float = 0) -> Any:
        """As `ask`, after these cells, and with no effect on the notebook. None if it died."""
        try:
            limit = seconds or self.limits.cell_seconds * 0.9
            reply, self.seconds = self.ask("forked", job, limit, prelude, *arguments)
        except KernelLost:  # for want of memory
            return None
        return reply

    def record(self, cells: Sequence[str], position: int, exercises: Sequence[Exercise]) -> str:
        """Run one cell, recording the calls to its functions from now on."""
        names = {e.name: e.key for e in exercises if (e.position, e.kind) == (position, "function")}
        self.run(f"_watching.next_cell({names!r})")
        return self.run(cells[position])


@contextmanager
def session(job: Job) -> Iterator[Session]:
    with (
        closing(Scratch(job.bundle.support, {}, name=job.bundle.name)) as scratch,
        closing(Kernel(scratch.shared, job.confinement)) as kernel,
    ):
        yield Session(job, kernel)
