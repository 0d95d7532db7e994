"""Run a test cell here in the judge, on the names of the student's kernel."""

import ast
import builtins
import io
import re
import sys
import traceback
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from types import ModuleType
from typing import Any

from ..course.settings import Limits
from ..errors import GraderFault
from ..files import MB
from ..kernel.calls import FromOtherProcess
from ..kernel.client import Kernel
from ..kernel.deadline import deadline
from ..kernel.meter import KernelLost
from ..kernel.outputs import Output, Outputs, plain
from ..notebooks.code import Statement, bound_by, free_names, statements, written_files
from ..notebooks.master import Master, MasterCell, Role
from ..notebooks.trusted import judges, parts_of
from .evidence import NOTE_SIDE, evidence, noting_sides, relation
from .verdicts import TestResult

# No result, however strange, makes a sound test raise one of these.
_TESTS_OWN_FAULTS = (NameError, ImportError, SyntaxError, OSError)
_SPARE_SECONDS = 5


class Examiner:
    """One notebook's tests, which share their variables as its cells would."""

    def __init__(
        self, master: Master, kernel: Kernel, limits: Limits, students_own: Iterable[str] = ()
    ) -> None:
        self._master, self._kernel, self._limits = master, kernel, limits
        self._module = ModuleType("__main__")
        self._names = vars(self._module)
        self._names["__builtins__"] = _Builtins(self._look_up, self._import)
        self._code = [cell for cell in master.cells if cell.cell_type == "code"]
        own = [*students_own, *(name for cell in self._code for name in written_files(cell.model))]
        self._students_modules = {re.split(r"[./]", name)[0] for name in own}
        self._set_up_here = {
            name: part.source
            for cell in self._code
            for part in statements(cell.model if cell.is_for_student else cell.released)
            if part.kind == "import"
            or (part.kind == "definition" and not cell.is_for_student and judges(part))
            for name in (part.binds if part.kind == "import" else _defined_by(part))
            if name not in master.answers
        }
        self._last_position = 0
        self._bound: dict[str, set[str]] = {}

    def run(self, test: MasterCell, shown: list[Output] | None = None) -> TestResult:
        """What a test with no hidden part prints is added to `shown`."""
        source, sides = parts_of(self._master, test).in_judge, list[Any]()
        self._forget_what_the_notebook_has_set_since(test)

        def note_side(side: Any) -> Any:
            sides[:] = [*sides[-1:], side]
            return side

        self._names[NOTE_SIDE] = note_side
        # The student's share of this work, such as calls to a test's function, counts twice.
        seconds = 2 * self._limits.cell_seconds + _SPARE_SECONDS
        stuck = max(seconds, self._limits.cell_seconds * self._limits.wall_clock_factor)
        sys.modules["__main__"] = self._module  # where unittest and doctest look
        with (
            deadline(f"{test.grade_id} did not end within its time limit", seconds, stuck),
            warnings.catch_warnings(record=True),
            redirect_stdout(printed := io.StringIO()),
            redirect_stderr(complaints := io.StringIO()),
        ):
            try:
                result = TestResult(value=self._execute(source, test.grade_id))
            except (GraderFault, KernelLost):
                raise
            except BaseException as raised:  # what pytest.raises raises is no Exception
                result = self._failure(raised, test, source, sides)
        self._pass_on_visible_names(test)
        if shown is not None and not test.hidden:
            outputs = Outputs(self._limits.output_mb * MB)
            outputs.write("stdout", printed.getvalue())
            shown += outputs.finished()
        if (complaint := complaints.getvalue().strip()) and not result.failure:
            return TestResult(f"The test wrote to stderr: {complaint[:1500]}")
        return result

    def _execute(self, source: str, name: str) -> str:
        """Returns the text of the last value, where that could be partial credit."""
        tree = noting_sides(ast.parse(source))
        last = tree.body.pop() if tree.body and isinstance(tree.body[-1], ast.Expr) else None
        exec(compile(tree, name, "exec"), self._names)
        if not isinstance(last, ast.Expr):
            return ""
        value = eval(compile(ast.Expression(last.value), name, "eval"), self._names)
        is_silenced = re.search(r";\s*(#.*)?$", source.splitlines()[(last.end_lineno or 1) - 1])
        return repr(value) if type(value) in (int, float) and not is_silenced else ""

    def _failure(
        self, raised: BaseException, test: MasterCell, source: str, sides: list[Any]
    ) -> TestResult:
        kind = type(raised).__name__
        text = f"{kind}: {str(raised).strip()[:1500]}".removesuffix(": ")
        # An earlier test may have failed before it set a variable that this one reads.
        is_unset = isinstance(raised, NameError) and any(
            raised.name in bound_by(cell.graded) for cell in self._code if cell is not test
        )
        is_students = isinstance(raised, FromOtherProcess)
        if (isinstance(raised, _TESTS_OWN_FAULTS) or kind == "DataError") and not (
            is_students or is_unset
        ):
            raise GraderFault(text) from raised
        frames = traceback.extract_tb(raised.__traceback__)
        numbers = [f.lineno for f in frames if f.filename == test.grade_id and f.lineno]
        line = source.splitlines()[numbers[0] - 1].strip() if numbers else ""
        compared = sides[-2:] if text == "AssertionError" and line.startswith("assert") else []
        lines = [f"At: {line}", text, *evidence(self._kernel, compared, line)]
        # The message may quote the test's data, so the student is told only what is safe.
        symptom = (
            kind if is_students else getattr(raised, "symptom", "") or relation(compared, line)
        )
        return TestResult("\n".join(lines), symptom=plain(symptom, 300))

    def _look_up(self, name: str) -> Any:
        """Imports and the helpers that judge are set up here. Any other name is the notebook's."""
        if name in self._set_up_here:
            exec(self._set_up_here[name], self._names)
            return self._names[name]
        if any(name in self._bound_in_kernel(cell) for cell in self._code):
            value = self._kernel.fetch(name)
            # A counter may change with each call, but a list must stay the same list.
            if type(value) not in (bool, int, float, str):
                self._names[name] = value
            return value
        if hasattr(builtins, name):
            return getattr(builtins, name)
        for part in (part for cell in self._code for part in statements(cell.released)):
            if re.match(r"from \S+ import \*", part.source):
                exec(part.source, found := {"__builtins__": self._names["__builtins__"]})
                if name in found:
                    return found[name]
        raise KeyError(name)

    def _import(
        self, name: str, _: Any = None, __: Any = None, wanted: Any = (), level: int = 0
    ) -> Any:
        """The student's modules are in their kernel, and so are their figures."""
        is_pyplot = name == "matplotlib.pyplot" or (
            name == "matplotlib" and "pyplot" in (wanted or ())
        )
        if is_pyplot or name.partition(".")[0] in self._students_modules:
            return self._kernel.fetch("__import__")(name, None, None, wanted)
        return __import__(name, None, None, wanted, level)

    def _bound_in_kernel(self, cell: MasterCell) -> set[str]:
        if cell.id not in self._bound:
            is_test = cell.role == Role.TEST
            source = parts_of(self._master, cell).in_kernel if is_test else cell.model
            self._bound[cell.id] = bound_by(source)
        return self._bound[cell.id]

    def _forget_what_the_notebook_has_set_since(self, test: MasterCell) -> None:
        position = self._code.index(test)
        is_in_order = self._last_position < position and not self._master.has_quick_reading
        since = self._code[self._last_position : position + 1] if is_in_order else self._code
        set_by_tests = {n for c in self._code if c.role == Role.TEST for n in bound_by(c.graded)}
        stale = {name for cell in since for name in self._bound_in_kernel(cell)}
        for name in [name for name in self._names if not name.startswith("__")]:
            if name in stale or name not in set_by_tests:
                del self._names[name]
        self._last_position = position

    def _pass_on_visible_names(self, test: MasterCell) -> None:
        """The student's later cells may use what the visible part of a test has set."""
        visible = bound_by(test.released) - bound_by(test.hidden) - self._bound_in_kernel(test)
        later = self._code[self._code.index(test) + 1 :]
        read = {n for cell in later if cell.role != Role.TEST for n in free_names(cell.model)}
        if values := {name: self._names[name] for name in visible & read & self._names.keys()}:
            with suppress(FromOtherProcess):
                self._kernel.result_of((), do="assign", values=values)


class _Builtins(dict[str, Any]):
    """Python looks here last for a name, so a test fetches just those that it comes to use."""

    def __init__(self, look_up: Callable[[str], Any], importer: Callable[..., Any]) -> None:
        super().__init__(__import__=importer, __build_class__=builtins.__build_class__)
        self._look_up = look_up

    def __missing__(self, name: str) -> Any:
        return self._look_up(name)


@contextmanager
def naming_faults(test: MasterCell) -> Iterator[None]:
    try:
        yield
    except GraderFault as fault:
        raise GraderFault(f"{test.grade_id} is broken: {fault}") from None


def _defined_by(definition: Statement) -> list[str]:
    return re.findall(r"(?m)^(?:def|class) (\w+)", definition.source)


def run_hidden_test(master: Master, test: MasterCell, kernel: Kernel) -> TestResult:
    with naming_faults(test):
        return Examiner(master, kernel, Limits()).run(test)


def check_own_data() -> None:
    """The kit could not read its files. If ours cannot either, the student is not to blame."""
    import labkit

    try:
        labkit.load_mnist(1)
        labkit.diagnosis.exercises()
    except labkit.DataError as raised:
        raise GraderFault(f"the assignment's own files are damaged: {raised}") from raised
