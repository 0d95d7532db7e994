"""Decide whether an answer is right so far and, if it is not, why.

checks.json holds small examples, with the right outcome on each and the outcomes of common
mistakes. A mistake is named only when the answer behaves like it on every example.
"""

import ast
import difflib
import inspect
import json
import re
import textwrap
import traceback
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from ._causes.inquiry import Attempt, find_cause
from ._cells import nbgrader_step
from ._code import (
    as_written,
    body_of,
    definition_of,
    globals_read_by,
    is_placeholder,
    parsed,
    unused_parameters,
)
from ._files import FOLDER, read_bytes
from .datasets import DataError
from .errors import PlainError
from .findings import describe
from .outcomes import Function, Outcome, agree, observe

CHECKS_FILE = FOLDER / "checks.json"

_GENERAL_CAUSES = {
    "no-return": "The function ends without a return statement, or a branch of it does.",
    "endless": "A loop never ends, or takes far more steps than it needs.",
    "changed": "The function writes into an array that belongs to its caller, as `-=`, `/=` and "
    "assigning to a slice all do. Build a new array, or work on a copy; `Y = X` and `Y = X[:]` "
    "make none.",
    "global": "The function reads one of the notebook's variables where it should use a parameter.",
    "constant": "The function gives the same result whatever it is given. It must compute it.",
}
_SOUND = ("right", "unchecked")
_RETURNS_NONE = (
    "What the function returns is None. That is what print gives, and so does a method that works "
    "in place, such as sort or shuffle."
)


@dataclass
class Diagnosis:
    """`kind` is one of these, or one of the general causes.

    "right"; "unchecked", if the exercise has no examples; "blank"; "placeholder", if its `raise`
    is left among the student's code; "misnamed"; "replaced"; "waiting"; "known", for a mistake
    of the bank's; "inferred", for a cause that was worked out; "unknown".
    """

    kind: str
    finding: str = ""
    cause: str = ""
    fault: str = ""  # for a bug report: the traceback, if the search for a cause itself raised


@cache
def checks() -> dict[str, Any]:
    try:
        checks = json.loads(read_bytes(CHECKS_FILE))
        return {"notebooks": {}, **checks, "exercises": dict(checks["exercises"])}
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise DataError(
            "checks.json is missing or damaged. Copy it from a fresh download of the assignment "
            "into the folder of this notebook."
        ) from error


def exercises() -> dict[str, Any]:
    """The exercises that have examples."""
    return dict(checks()["exercises"])


def _answers() -> dict[str, Any]:
    """All that students define, with examples or without."""
    outlines = checks()["notebooks"].values()
    return {name: {} for name in exercises()} | {
        name: entry for outline in outlines for name, entry in outline["functions"].items()
    }


def diagnose(function: Function, name: str) -> Diagnosis:
    """Try `function` as the answer to the exercise called `name`."""
    return _diagnose(as_written(function), name, explain=True)


def diagnose_in(namespace: Mapping[str, Any], name: str) -> Diagnosis:
    """Try what a notebook's `namespace` holds under `name`, which may be missing or misspelt."""
    return _diagnose_in(namespace, name, explain=True)


def _diagnose_in(namespace: Mapping[str, Any], name: str, explain: bool) -> Diagnosis:
    if name not in _answers():
        raise PlainError(f"{name!r} is not one of the exercises: {', '.join(_answers())}.")
    cells = [cell for cell in namespace.get("In", ()) if re.search(rf"(?m)^def {name}\b", cell)]
    if cells and not parsed(cells[-1]) and nbgrader_step() != "autograde":
        return Diagnosis("syntax", "its cell has a syntax error, so your latest version never ran.")
    if name not in namespace:
        diagnosis = Diagnosis("blank", "not attempted yet, or its cell has not been run.")
    elif not callable(namespace[name]) and name in exercises():
        finding = "this name is no longer a function."
        return Diagnosis("replaced", finding, "A variable took its name. Run its cell again.")
    else:
        state = np.random.get_state()  # the function may draw from NumPy's global generator
        diagnosis = _diagnose(as_written(namespace[name]), name, explain)
        np.random.set_state(state)
    if diagnosis.kind == "blank" and (other := _namesake(namespace, name)):
        finding = f"there is a function called {other}, but the exercise asks for {name}."
        return Diagnosis("misnamed", finding, f"The function is named {other}. Rename it {name}.")
    return diagnosis


def _namesake(namespace: Mapping[str, Any], name: str) -> str:
    """A function of the student's that is spelt nearly so, or that does the exercise's job."""
    given = {n for outline in checks()["notebooks"].values() for n in outline["given"]}
    home = namespace.get("__name__")
    own = {
        other: value
        for other, value in list(namespace.items())
        if inspect.isfunction(value) and home in (None, value.__module__)
        if other not in given and other not in _answers() and not other.startswith("_")
    }
    spellings = {other.lower().replace("_", ""): other for other in own}
    for spelling in difflib.get_close_matches(name.lower().replace("_", ""), spellings, 1, 0.85):
        return spellings[spelling]
    for other, value in own.items() if name in exercises() else ():
        parameters = list(exercises()[name]["examples"][0]["arguments"])
        fits = list(inspect.signature(value).parameters) == parameters
        if fits and all(attempt.is_right for attempt in _attempts(value, name)):
            return other
    return ""


def _attempts(function: Function, name: str) -> list[Attempt]:
    exercise, attempts, seen = exercises()[name], [], Outcome()
    for example in exercise["examples"]:
        seen = seen if seen.trouble == "endless" else observe(function, exercise, example)
        attempts.append(Attempt(example, Outcome.restored(example["expected"]), seen))
    return attempts


def _unfinished(function: Function, name: str) -> Diagnosis | None:
    """What to say of a function that still has its placeholder where it will be reached."""
    definition = definition_of(function)
    body = body_of(definition) if definition else []
    position = next((i for i, part in enumerate(body) if is_placeholder(part)), None)
    if position is None or any("return" in ast.unparse(part) for part in body[:position]):
        return None
    if len(body) <= _answers()[name].get("given_statements", 1):
        return Diagnosis("blank", "not attempted yet.")
    finding = "it stops at the placeholder, `raise NotImplementedError()`."
    if body[position + 1 :]:
        cause = "The placeholder `raise` is still above your code, which never runs. Delete it."
    else:
        cause = "The placeholder `raise` is still there, where the result should be returned."
    return Diagnosis("placeholder", finding, cause)


def _diagnose(function: Function, name: str, explain: bool) -> Diagnosis:
    """Without `explain`, a mistake that the bank does not know is left as "unknown"."""
    if name in _answers() and name not in exercises():
        finding = "this exercise has no examples here. Its visible tests are its check."
        return _unfinished(function, name) or Diagnosis("unchecked", finding)
    exercise, attempts = exercises()[name], _attempts(function, name)
    seen = [attempt.seen for attempt in attempts]
    wrong = next((attempt for attempt in attempts if not attempt.is_right), None)
    if not wrong:
        if changed := [argument for outcome in seen for argument in outcome.changed]:
            finding = f"the result is right, but the call changed its argument {changed[0]}."
            return Diagnosis("changed", finding, _GENERAL_CAUSES["changed"])
        return Diagnosis("right")

    if earlier := _failing_earlier_function(function, name):
        return Diagnosis("waiting", f"waiting for {earlier}, which it calls. Finish that first.")
    if all(outcome.error == "NotImplementedError" for outcome in seen):
        return _unfinished(function, name) or Diagnosis("blank", "not attempted yet.")

    finding = describe(function, exercise, wrong)
    trouble = wrong.seen.trouble
    if trouble == "endless" or (trouble == "no-return" and not wrong.expected.error):
        is_passed_on = trouble == "no-return" and _ends_by_returning(function)
        cause = _RETURNS_NONE if is_passed_on else _GENERAL_CAUSES[trouble]
        return Diagnosis(trouble, finding, cause)
    if variable := _notebook_data_read_by(function, exercise):
        return Diagnosis("global", f"{finding}\n  It reads {variable}.", _GENERAL_CAUSES["global"])
    known = _known_cause(exercise, seen, [attempt.expected for attempt in attempts])
    is_unread = not known and 0 in unused_parameters(function)
    if is_unread and _ignores_its_input(seen, exercise["examples"]):
        return Diagnosis("constant", finding, _GENERAL_CAUSES["constant"])
    if known:
        return Diagnosis("known", finding, known)
    if not explain:
        return Diagnosis("unknown", finding)
    try:
        with np.errstate(all="ignore"):
            cause, notes = find_cause(function, exercise, attempts, sound=exercises())
    except Exception:  # however odd the function, the student still gets the finding
        return Diagnosis("unknown", finding, fault=traceback.format_exc())
    for label, text in notes.items():
        finding += f"\n  {label + ':':10}{textwrap.indent(text, ' ' * 12).lstrip()}"
    return Diagnosis("inferred" if cause else "unknown", finding, cause)


def _ends_by_returning(function: Function) -> bool:
    definition = definition_of(function)
    last = definition.body[-1] if definition else None
    return isinstance(last, ast.Return) and last.value is not None


def _known_cause(exercise: dict[str, Any], seen: list[Outcome], expected: list[Outcome]) -> str:
    # Such an error has the student's own message. Any other must match word for word.
    asked_for = {outcome.error for outcome in expected} - {""}

    def behaves_like(outcomes: list[Outcome], signs: bool) -> bool:
        return all(
            agree(mine, theirs, signs=signs)
            and (mine.detail == theirs.detail or mine.error in asked_for)
            for mine, theirs in zip(seen, outcomes, strict=True)
        )

    # A wrongly arranged set of eigenvectors carries whichever signs its solver chose.
    signs_are_free = exercise["examples"][0]["view"] == "either-sign"
    try_without_signs = signs_are_free and not behaves_like(expected, signs=False)
    for signs in [True, False] if try_without_signs else [True]:
        causes = {
            mistake["cause"]
            for mistake in exercise["mistakes"]
            if behaves_like([Outcome.restored(stored) for stored in mistake["outcomes"]], signs)
        }
        if causes:
            return causes.pop() if len(causes) == 1 else ""
    return ""


def _ignores_its_input(seen: list[Outcome], examples: list[dict[str, Any]]) -> bool:
    first, *others = [
        outcome
        for outcome, example in zip(seen, examples, strict=True)
        if example["view"] in ("values", "either-sign") and "error" not in example["expected"]
    ] or [Outcome()]
    # Zeros, ones and NaN come out of many honest mistakes.
    is_particular = any(
        np.isfinite(part).all() and (np.abs(part) > 1e-3).any() and (np.abs(part - 1) > 1e-3).any()
        for part in first.parts.values()
    )
    return is_particular and bool(others) and all(agree(first, o, 0, 0) for o in others)


def _failing_earlier_function(function: Function, name: str) -> str:
    order = list(_answers())
    used = globals_read_by(function)
    for earlier in order[: order.index(name)] + [n for n in order if n not in exercises()]:
        is_called = earlier != name and callable(used.get(earlier))
        if is_called and _diagnose(used[earlier], earlier, False).kind not in _SOUND:
            return earlier
    return ""


def _notebook_data_read_by(function: Function, exercise: dict[str, Any]) -> str:
    for name, value in globals_read_by(function).items():
        # A small array may be a constant of the student's own.
        is_data = isinstance(value, np.ndarray) and value.size > 30
        if is_data and name not in exercise.get("may_read", ()):
            return name
    return ""
