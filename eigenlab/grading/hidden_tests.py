"""Run the hidden part of a test cell here, calling the student's functions in their kernel."""

import builtins
import traceback
import warnings
from typing import Any

from ..errors import GraderFault
from ..execution.calls import FromOtherProcess
from ..execution.kernel import Kernel
from ..notebooks.code import bound_by, free_names
from ..notebooks.master import Master, MasterCell
from .program import given_statements
from .verdicts import TestResult

# No result, however strange, makes a sound test raise one of these.
_TESTS_OWN_FAULTS = (NameError, ImportError, SyntaxError, OSError)


def run_hidden_test(master: Master, test: MasterCell, kernel: Kernel) -> TestResult:
    try:
        with warnings.catch_warnings(action="ignore"):
            exec(compile(test.hidden, test.grade_id, "exec"), _names_for(master, test, kernel))
    except FromOtherProcess as raised:
        # The message may quote the test's data, so the student is told only the type.
        kind = type(raised).__name__
        return TestResult(f"{_line_of(raised, test)}\n{kind}: {raised}", symptom=kind)
    except Exception as raised:
        text = f"{type(raised).__name__}: {str(raised).strip()[:1500]}"
        if isinstance(raised, _TESTS_OWN_FAULTS) or type(raised).__name__ == "DataError":
            raise GraderFault(f"{test.grade_id} is broken: {text}") from raised
        return TestResult(f"{_line_of(raised, test)}\n{text}")
    return TestResult()


def check_own_data() -> None:
    """The kit could not read its files. If ours cannot either, the student is not to blame."""
    import labkit

    try:
        labkit.load_mnist(1)
        labkit.diagnosis.exercises()
    except labkit.DataError as raised:
        raise GraderFault(f"the assignment's own files are damaged: {raised}") from raised


def _names_for(master: Master, test: MasterCell, kernel: Kernel) -> dict[str, Any]:
    """Imported names are imported here. Any other is the notebook's, as data or as a proxy."""
    wanted = free_names(test.hidden) - set(dir(builtins))
    names: dict[str, Any] = {}
    for part in given_statements(master):
        if part.kind == "import" and part.binds & wanted:
            exec(part.source, names)
    code = [cell.released for cell in master.cells if cell.cell_type == "code"]
    for name in wanted - names.keys():
        if not any(name in bound_by(source) for source in code):
            raise NameError(f"nothing in the notebook defines {name}")
        names[name] = kernel.fetch(name)
    return names


def _line_of(raised: Exception, test: MasterCell) -> str:
    frames = traceback.extract_tb(raised.__traceback__)
    numbers = [frame.lineno for frame in frames if frame.filename == test.grade_id and frame.lineno]
    return f"At: {test.hidden.splitlines()[numbers[0] - 1].strip()}" if numbers else ""
