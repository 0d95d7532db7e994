"""The checks that students call from a notebook."""

import sys
import textwrap
from typing import Any

from .diagnosis import Diagnosis, diagnose, exercises
from .errors import PlainError

_MARKS = {"right": "✓", "blank": "○", "waiting": "…"}


class NotAttempted(PlainError, NotImplementedError):
    """A cell cannot run until an exercise above it is written."""


def check(name: str) -> None:
    """Try the notebook's function of this name on a few small examples, and say how it did."""
    diagnosis = _diagnose(name, sys._getframe(1).f_globals)
    print(f"{_MARKS.get(diagnosis.kind, '✗')} {name}: {diagnosis.finding or 'right so far.'}")
    if diagnosis.cause:
        cause = f"Likely cause: {diagnosis.cause}"
        print(textwrap.fill(cause, 96, initial_indent="  ", subsequent_indent="  "))
    elif diagnosis.kind == "unknown":
        print("  Work this example through on paper, or open a hint above.")


def needs(*names: str) -> None:
    """Stop the cell if one of these functions is not written yet; warn if one is wrong."""
    notebook = sys._getframe(1).f_globals
    for name in names:
        kind = _diagnose(name, notebook).kind
        if kind in ("blank", "waiting"):
            raise NotAttempted(f"this cell uses {name}. Finish that exercise, then run this again.")
        if kind != "right":
            print(f"Note: {name} does not pass its check yet, so what follows may be wrong.")


def summary(notebook_name: str) -> None:
    """Check every exercise of the notebook again, and say what to hand in."""
    notebook = sys._getframe(1).f_globals
    names = [name for name, entry in exercises().items() if entry["notebook"] == notebook_name]
    words = {"right": "right so far", "blank": "not attempted", "waiting": "waits for another"}
    kinds = [_diagnose(name, notebook).kind for name in names]
    for name, kind in zip(names, kinds, strict=True):
        print(f"{_MARKS.get(kind, '✗')} {name:24}{words.get(kind, 'see its check above')}")
    files = dict.fromkeys(f"{entry['notebook']}.ipynb" for entry in exercises().values())
    print(f"\n{kinds.count('right')} of {len(names)} functions pass their checks.")
    print("Written answers and drawings are marked by a person: see that you have done each.")
    print(f"Save, then hand in {' and '.join(files)}. Nothing else is needed.")


def _diagnose(name: str, notebook: dict[str, Any]) -> Diagnosis:
    if name not in exercises():
        raise PlainError(f"{name!r} is not one of the exercises: {', '.join(exercises())}.")
    if name not in notebook:
        return Diagnosis("blank", "not attempted yet. Run the cell that defines it.")
    if not callable(notebook[name]):
        finding = "this name is no longer a function."
        return Diagnosis("replaced", finding, "A variable took its name. Run its cell again.")
    return diagnose(notebook[name], name)
