"""Decide whether an answer is right so far and, if it is not, why.

checks.json holds small examples, with the right outcome on each and the outcomes of common
mistakes. A mistake is named only when the answer behaves like it on every example.
"""

import dis
import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import CodeType
from typing import Any

import numpy as np

from .datasets import DataError
from .findings import describe
from .outcomes import Function, Outcome, observe

CHECKS_FILE = Path(__file__).resolve().parent.parent / "checks.json"

_GENERAL_CAUSES = {
    "no-return": "The function ends without a return statement, or a branch of it does.",
    "endless": "A loop never ends, or takes far more steps than it needs.",
    "changed": "The function writes into an array that belongs to its caller, as `-=`, `/=` and "
    "assigning to a slice all do. Build a new array, or work on a copy.",
    "global": "The function reads one of the notebook's variables where it should use a parameter.",
    "constant": "The function gives the same result whatever it is given. It must compute it.",
}


@dataclass
class Diagnosis:
    """`kind` is "right", "blank", "waiting", "known", "unknown" or one of the general causes."""

    kind: str
    finding: str = ""
    cause: str = ""


@cache
def exercises() -> dict[str, Any]:
    try:
        return dict(json.loads(CHECKS_FILE.read_bytes())["exercises"])
    except (OSError, ValueError, KeyError) as error:
        raise DataError(
            "checks.json is missing or damaged. Copy it from a fresh download of the assignment "
            "into the folder of this notebook."
        ) from error


def diagnose(function: Function, name: str) -> Diagnosis:
    """Try `function` as the answer to the exercise called `name`."""
    exercise = exercises()[name]
    examples = exercise["examples"]
    expected = [Outcome.restored(example["expected"]) for example in examples]
    seen = []
    for example in examples:
        seen.append(observe(function, exercise, example))
        if seen[-1].trouble == "endless":
            seen += [seen[-1]] * (len(examples) - len(seen))
            break

    wrong = [
        (example, right, outcome)
        for example, right, outcome in zip(examples, expected, seen, strict=True)
        if not _agree(outcome, right, example["rtol"], example["atol"])
    ]
    if not wrong:
        if changed := [argument for outcome in seen for argument in outcome.changed]:
            finding = f"the result is right, but the call changed its argument {changed[0]}."
            return Diagnosis("changed", finding, _GENERAL_CAUSES["changed"])
        return Diagnosis("right")

    if earlier := _failing_earlier_function(function, name):
        return Diagnosis("waiting", f"waiting for {earlier}, which it calls. Finish that first.")
    if all(outcome.error == "NotImplementedError" for outcome in seen):
        return Diagnosis("blank", "not attempted yet.")

    finding = describe(function, exercise, *wrong[0])
    if (trouble := wrong[0][2].trouble) in _GENERAL_CAUSES:
        return Diagnosis(trouble, finding, _GENERAL_CAUSES[trouble])
    if variable := _notebook_data_read_by(function):
        return Diagnosis("global", f"{finding}\n  It reads {variable}.", _GENERAL_CAUSES["global"])
    if cause := _known_cause(exercise, seen, expected):
        return Diagnosis("known", finding, cause)
    if _ignores_its_input(seen, examples):
        return Diagnosis("constant", finding, _GENERAL_CAUSES["constant"])
    return Diagnosis("unknown", finding)


def _agree(
    one: Outcome, other: Outcome, rtol: float = 1e-5, atol: float = 1e-7, signs: bool = True
) -> bool:
    if (one.trouble, one.error, one.shapes) != (other.trouble, other.error, other.shapes):
        return False
    view = (lambda part: part) if signs else np.abs
    return one.parts.keys() == other.parts.keys() and all(
        part.size == 0
        or np.allclose(view(part), view(other.parts[label]), rtol, atol, equal_nan=True)
        for label, part in one.parts.items()
    )


def _known_cause(exercise: dict[str, Any], seen: list[Outcome], expected: list[Outcome]) -> str:
    # Such an error has the student's own message. Any other must match word for word.
    asked_for = {outcome.error for outcome in expected} - {""}

    def behaves_like(outcomes: list[Outcome], signs: bool) -> bool:
        return all(
            _agree(mine, theirs, signs=signs)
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
    return is_particular and bool(others) and all(_agree(first, o, 0, 0) for o in others)


def _globals_read_by(function: Function) -> dict[str, Any]:
    """The notebook's names that the function uses, directly or through helpers."""
    notebook = getattr(function, "__globals__", {})
    found: dict[str, Any] = {}

    def names(code: CodeType) -> Iterator[str]:
        yield from (op.argval for op in dis.get_instructions(code) if op.opname == "LOAD_GLOBAL")
        for constant in code.co_consts:
            if isinstance(constant, CodeType):
                yield from names(constant)

    pending = [function] if notebook else []
    while pending:
        for name in names(pending.pop().__code__):
            if name in notebook and name not in found:
                found[name] = notebook[name]
                if getattr(found[name], "__globals__", None) is notebook:
                    pending.append(found[name])
    return found


def _failing_earlier_function(function: Function, name: str) -> str:
    order = list(exercises())
    used = _globals_read_by(function)
    for earlier in order[: order.index(name)]:
        if callable(used.get(earlier)) and diagnose(used[earlier], earlier).kind != "right":
            return earlier
    return ""


def _notebook_data_read_by(function: Function) -> str:
    for name, value in _globals_read_by(function).items():
        # A small array may be a constant of the student's own.
        if isinstance(value, np.ndarray) and value.size > 30:
            return name
    return ""
