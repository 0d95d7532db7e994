"""What `needs` does for the rest of its cell: it tidies results, and lets Run All go on."""

import functools
import os
import sys
import traceback
from contextlib import suppress
from typing import Any

import numpy as np

from ._code import as_written, cell_of
from ._plain import as_whole, numbers
from ._results import record
from .errors import NotAttempted, listed
from .outcomes import Function


def nbgrader_step() -> str:
    """Either autograde or validate, or nothing when the student runs the notebook."""
    return os.environ.get("NBGRADER_EXECUTION", "")


def ipython() -> Any:
    return sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None


def tidying(function: Function, exercise: dict[str, Any]) -> Function:
    """The function, with its lists as arrays, its complex numbers real and its counts whole."""
    labels, examples = exercise["returns"], exercise["examples"]
    if any(example["view"] in ("data", "order", "property") for example in examples):
        return function

    def tidy(value: Any, label: str) -> Any:
        is_tidy = type(value) is np.ndarray and value.dtype == float
        array = value if is_tidy else numbers(value)
        array = as_whole(array) if label in exercise.get("whole", ()) else array
        is_single = all(label in e.get("single", ()) for e in examples if "single" in e)
        return array.reshape(())[()] if is_single and array.size == 1 else array

    @functools.wraps(function)
    def tidied(*arguments: Any, **options: Any) -> Any:
        result = function(*arguments, **options)
        with suppress(TypeError, ValueError):
            if len(labels) == 1:
                return tidy(result, labels[0])
            return tuple(tidy(part, label) for part, label in zip(result, labels, strict=True))
        return result

    vars(tidied)["_as_written"] = function
    return tidied


class RunningCell:
    """Undoes its changes to the notebook, and to IPython, when the cell ends."""

    current: "RunningCell | None" = None

    def __init__(self, notebook: dict[str, Any], names: tuple[str, ...], text: str) -> None:
        self.names, self.doubted = list(names), list[str]()
        self._notebook, self._text, self._waited = notebook, text, False
        self._shell = shell = ipython()
        if shell is None:
            return
        RunningCell.current = self
        self._handlers = shell.custom_exceptions, shell.CustomTB
        shell.events.register("post_run_cell", self._end)
        # For a grader, and among model answers and hidden tests, an error must stay an error.
        texts = [text, *(cell_of(as_written(notebook.get(name))) for name in names)]
        is_instructors = any("BEGIN SOLUTION" in t or "BEGIN HIDDEN TESTS" in t for t in texts)
        if not nbgrader_step() and not is_instructors:
            shell.set_custom_exc((Exception,), self._show)

    def _show(self, shell: Any, *error: Any, tb_offset: int | None = None) -> None:
        if line := self._calm_line(error[1]):
            self._waited = True
            print(f"○ {line}")
        else:
            shell.showtraceback(error, tb_offset=tb_offset)

    def _calm_line(self, error: Exception) -> str:
        if isinstance(error, NotAttempted):
            return str(error)[0].upper() + str(error)[1:]
        steps = traceback.extract_tb(error.__traceback__)
        what = f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0][:160]}"
        if inside := [step for step in steps if step.name in self.names]:
            where = f", in the line `{inside[-1].line}`" if inside[-1].line else ""
            return f"This cell waits for {inside[-1].name}, which here raised {what}{where}"
        if isinstance(error, NotImplementedError) and steps[-1].name.startswith("<"):
            return "This cell waits for your code, in place of `raise NotImplementedError()`."
        if self.doubted:
            return f"This cell waits for {listed(self.doubted)} to be right. It met {what}"
        return ""

    def _end(self, result: Any) -> None:
        shell = self._shell
        shell.events.unregister("post_run_cell", self._end)
        shell.custom_exceptions, shell.CustomTB = self._handlers
        RunningCell.current = None
        for name in self.names:
            if name in self._notebook:
                self._notebook[name] = as_written(self._notebook[name])
        if result is not None and not nbgrader_step():
            record(self._notebook, self._text, result.execution_count, self.names, result.success)
            if self._waited:
                result.error_in_exec = None  # so the kernel reports success, and Run All goes on
