"""Run the hidden lines of a test here in the judge, on the names of the student's kernel."""

import ast
import io
import sys
import traceback
import warnings
import zlib
from collections.abc import Collection
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..errors import GraderFault
from ..kernel.calls import FromOtherProcess
from ..kernel.client import Kernel
from ..kernel.deadline import deadline
from ..kernel.handles import is_handle
from ..kernel.meter import KernelLost
from ..kernel.requests import Raised
from ..kernel.seeds import seed_process
from ..notebooks.code import is_silenced
from ..notebooks.master import Master, MasterCell
from .evidence import NOTE_SIDE, evidence, noting_sides, relation
from .given_values import recorded
from .obstacles import OBSTACLE, Watch
from .test_names import TestNames
from .verdicts import Job

# No result, however strange, makes a sound test raise one of these.
_TESTS_OWN_FAULTS = (NameError, ImportError, SyntaxError, OSError)
_SPARE_SECONDS = 5
# One for all tests, since a logger keeps the stream that it first met.
_stderr = io.StringIO()


@dataclass
class Outcome:
    """Of a test, or one part of it."""

    failure: str = ""
    value: str = ""
    raised: Raised | None = None  # in the kernel
    relation: str = ""  # between the result and the expected one
    is_hidden: bool = False  # whether it was hidden lines that failed
    limit: str = ""  # the one that stopped it
    printed: str = ""
    flags: list[str] = field(default_factory=list)


class HiddenTests:
    """One notebook's tests, which share their variables as its cells would."""

    def __init__(
        self,
        job: Job,
        master: Master,
        kernel: Kernel,
        edited: Collection[MasterCell],
        globals_read: set[str],  # by the student's functions
    ) -> None:
        self._globals_read = globals_read
        self._job, self._master, self._kernel = job, master, kernel
        self._names = TestNames(job, master, kernel, edited)
        self._watch = Watch(job.bundle, kernel) if job.is_proof else None

    def run(self, test: MasterCell, source: str) -> Outcome:
        limits, sides = self._job.bundle.limits, list[Any]()

        def note_side(side: Any) -> Any:
            sides[:] = [*sides[-1:], side]
            return side

        self._names.move_to(test)
        self._names[NOTE_SIDE] = note_side
        sys.modules["__main__"] = self._names.module  # where unittest and doctest look
        seed_process(zlib.crc32(source.encode()))  # which no student can foresee
        _stderr.truncate(_stderr.seek(0))
        # The student's share of this work, such as calls to a test's function, counts twice.
        seconds = 2 * limits.cell_seconds + _SPARE_SECONDS
        stuck = max(seconds, limits.cell_seconds * limits.wall_clock_factor)
        with (
            deadline(f"{test.grade_id} did not end within its time limit", seconds, stuck),
            warnings.catch_warnings(record=True),
            redirect_stdout(printed := io.StringIO()),
            redirect_stderr(_stderr),
        ):
            try:
                outcome = Outcome(value=self._execute(source, test.grade_id))
            except (GraderFault, KernelLost):
                raise
            except BaseException as raised:  # what pytest.raises raises is no Exception
                outcome = self._failure(raised, test, source, sides)
        outcome.printed, outcome.is_hidden = printed.getvalue(), True
        if (complaint := _stderr.getvalue().strip()) and not outcome.failure:
            outcome.failure = f"The test wrote to stderr: {complaint[:1500]}"
        if self._watch and (obstacle := self._watch.obstacle()):
            outcome.failure = obstacle
        if self._kernel.ask(do="overlooked") is True:
            why = "the student's code changed a value of which the test had only a copy"
            outcome.flags.append(f"{self._master.name_of(test)} may be marked wrongly: {why}")
            outcome.failure = OBSTACLE + why if self._watch else outcome.failure
        elif outcome.failure:
            outcome.flags += self._doubts(test)
        return outcome

    def _execute(self, source: str, name: str) -> str:
        """Returns the text of the last value, where that could be partial credit."""
        tree, names = noting_sides(ast.parse(source)), vars(self._names.module)
        if self._watch:
            self._watch.begin(tree, self._names)
        last = tree.body.pop() if tree.body and isinstance(tree.body[-1], ast.Expr) else None
        exec(compile(tree, name, "exec"), names)
        if not isinstance(last, ast.Expr):
            return ""
        value = eval(compile(ast.Expression(last.value), name, "eval"), names)
        is_number = issubclass(type(value), int | float | np.number | np.bool_)
        return repr(value) if is_number and not is_silenced(source) else ""

    def _failure(
        self, raised: BaseException, test: MasterCell, source: str, sides: list[Any]
    ) -> Outcome:
        link, kind = self._kernel.link, type(raised).__name__
        text = f"{kind}: {str(raised).strip()[:1500]}".removesuffix(": ")
        frames = traceback.extract_tb(raised.__traceback__)
        numbers = [f.lineno for f in frames if f.filename == test.grade_id and f.lineno]
        line = source.splitlines()[numbers[0] - 1].strip() if numbers else ""
        compared = sides[-2:] if text == "AssertionError" and line.startswith("assert") else []
        outcome = Outcome("\n".join([f"At: {line}", text, *evidence(link, compared, line)]))
        if isinstance(raised, FromOtherProcess):
            outcome.raised = raised._raised
        elif isinstance(raised, _TESTS_OWN_FAULTS) or kind == "DataError":
            if self._master.has_trusted_tests and not self._job.is_proof:
                raise GraderFault(f"{test.grade_id} is broken: {text}") from raised
            outcome.flags.append(
                f"{self._master.name_of(test)} raised {kind} itself, and may be broken"
            )
        else:
            outcome.relation = getattr(raised, "symptom", "") or relation(link, compared, line)
            was_handed = link.last_call and is_handle(link.last_call[3].get("result"))
            link.has_refused |= bool(was_handed) and isinstance(raised, TypeError | ValueError)
        return outcome

    def _doubts(self, test: MasterCell) -> list[str]:
        """Why the test might have passed in the student's own kernel."""
        title = self._master.name_of(test)
        boundary = f"{title} may have failed only because it runs outside the kernel"
        reads_ours = bool(self._globals_read & self._names.set_by_tests())
        doubts = [boundary] * (self._kernel.link.has_refused or reads_ours)
        theirs = recorded(self._kernel, self._names.from_models)
        return doubts + [
            f"failed {title} on the given {name}, which the notebook had changed"
            for name, value in self._names.from_models.items()
            if theirs.get(name, value) != value
        ]
