"""The checks that students call from a notebook."""

import functools
import linecache
import sys
import textwrap
from typing import Any

from ._cells import RunningCell, nbgrader_step, tidying
from ._code import as_written
from ._results import what_to_run_first
from ._summary import MARKS, print_summary
from .diagnosis import _SOUND, _diagnose_in, exercises
from .errors import CheckFailed, NotAttempted, listed
from .outcomes import Function, observe

_UNWRITTEN = ("blank", "placeholder", "misnamed", "waiting", "syntax")


def check(name: str) -> None:
    """Try the notebook's function of this name on a few small examples, and say how it did."""
    # A grader asks for the cause itself, and only where points are lost.
    explain = nbgrader_step() != "autograde"
    diagnosis = _diagnose_in(sys._getframe(1).f_globals, name, explain)
    report = f"{MARKS.get(diagnosis.kind, '✗')} {name}: {diagnosis.finding or 'right so far.'}"
    if diagnosis.cause:
        report += "\n" + textwrap.indent(
            textwrap.fill(f"Likely cause: {diagnosis.cause}", 94), "  "
        )
    elif diagnosis.kind == "unknown":
        report += "\n  Work this example through on paper, or open a hint above."
    if nbgrader_step() == "validate" and diagnosis.kind not in _SOUND:
        raise CheckFailed(report)
    print(report)


def needs(*names: str) -> None:
    """Say which of the student's functions the rest of this cell uses.

    If one is not written yet, or raises, or has changed since it made a result that the cell uses,
    the cell says so and stops, and Run All goes on. Until the cell ends, their results come as
    real NumPy arrays and numbers, whatever form they had.
    """
    caller = sys._getframe(1)
    notebook, text = caller.f_globals, "".join(linecache.getlines(caller.f_code.co_filename))
    cell = RunningCell.current or RunningCell(notebook, names, text)
    cell.names += names
    kinds = {name: _diagnose_in(notebook, name, explain=False).kind for name in names}
    doubted = [name for name, kind in kinds.items() if kind not in _SOUND]
    awaited = [
        name
        for name in doubted
        if kinds[name] in _UNWRITTEN
        or (not nbgrader_step() and _gives_nothing(notebook[name], name))
    ]
    if awaited:
        those = "that exercise" if len(awaited) == 1 else "those exercises"
        raise NotAttempted(
            f"this cell waits for {listed(awaited)}. Finish and run {those}, then run it again."
        )
    if outdated := what_to_run_first(notebook, text):
        raise NotAttempted(outdated)
    for name in doubted:
        print(f"Note: {name} does not pass its check yet, so what follows may be wrong.")
    cell.doubted += doubted
    for name in kinds.keys() & exercises().keys():
        notebook[name] = tidying(as_written(notebook[name]), exercises()[name])


def runs_your_function(given: Function) -> Function:
    """For a given function that is handed a student's: tidy its results as `needs` does."""

    def tidied(argument: Any) -> Any:
        exercise = exercises().get(getattr(argument, "__name__", ""))
        return tidying(as_written(argument), exercise) if exercise else argument

    @functools.wraps(given)
    def run(*arguments: Any, **options: Any) -> Any:
        return given(*map(tidied, arguments), **options)

    return run


def _gives_nothing(function: Any, name: str) -> bool:
    """Whether the function fails even to give a result on its first, ordinary example."""
    exercise = exercises()[name]
    example = exercise["examples"][0]
    trouble = observe(as_written(function), exercise, example).trouble
    return bool(trouble) and trouble != example["expected"].get("trouble")


def summary(notebook_name: str = "") -> None:
    """Check every exercise of the notebook again, and say whether it is ready to hand in."""
    print_summary(sys._getframe(1).f_globals, notebook_name)
