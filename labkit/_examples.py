"""Turn a model answer and its examples into an entry of checks.json. The release calls this."""

import contextlib
import inspect
from typing import Any

import numpy as np

from ._code import globals_read_by, unused_parameters
from ._literals import arguments_of, stored
from ._plain import same
from ._views import VIEWS
from .outcomes import Function, observe, watched

# Above this, a tolerance would let a whole number be out by one.
_LARGEST_INEXACT = 10_000


def prepared(model: Function, exercise: dict[str, Any], examples: list[Any]) -> dict[str, Any]:
    """Raises ValueError, with a sentence for the instructor, if an example cannot be used."""
    exercise = {**exercise, "may_change": list(exercise["may_change"]), "examples": [], "whole": []}
    for given in examples:
        try:
            arguments = {name: stored(value) for name, value in given["arguments"].items()}
            inspect.signature(model).bind(*arguments)
        except TypeError as error:
            raise ValueError(f"cannot be given {given['about']}: {error}") from None
        example = {**given, "arguments": arguments}
        if example["view"] not in [*VIEWS, "data", "order", "property"]:
            raise ValueError(f"has no view called {example['view']!r}")
        # An error is the outcome that is expected, and `observe` records it below.
        with contextlib.suppress(Exception):
            _describe_result(model, exercise, example)
        expected = observe(model, exercise, example, seconds=10)
        may_raise = example["view"] != "property" and expected.error not in _NEVER_MEANT
        if expected.trouble and not (expected.trouble == "raised" and may_raise):
            reason = expected.detail or expected.trouble
            raise ValueError(f"fails on {example['about']}, or cannot be compared: {reason}")
        expected.detail = ""
        exercise["examples"].append({**example, "expected": expected.stored()})
    needed = range(len(examples[0]["arguments"]))
    optional = [p.default is not p.empty for p in inspect.signature(model).parameters.values()]
    skipped = {*unused_parameters(model), *np.flatnonzero(optional)}
    exercise["reads"] = [position for position in needed if position not in skipped]
    exercise["may_read"] = [
        n for n, v in globals_read_by(model).items() if isinstance(v, np.ndarray)
    ]
    return exercise


_NEVER_MEANT = ("NameError", "UnboundLocalError", "ImportError", "ModuleNotFoundError")


def _describe_result(model: Function, exercise: dict[str, Any], example: dict[str, Any]) -> None:
    """Choose between comparing numbers and comparing data, by what the model does."""
    arguments, labels = arguments_of(example), exercise["returns"]
    with watched(model, seconds=10):
        result = model(*arguments.values())
    updates = [
        name for name, before in arguments_of(example).items() if not same(before, arguments[name])
    ]
    parts = dict(zip(labels, [result] if len(labels) == 1 else result, strict=True))
    if example["view"] == "values" and not all(map(_is_numeric, parts.values())):
        example |= {"view": "data", "has_result": result is not None}
        example["updates"] = updates if result is None else []
    elif example["view"] not in ("order", "property"):
        example["single"] = [label for label, part in parts.items() if np.ndim(part) == 0]
        whole = [label for label, part in parts.items() if np.asarray(part).dtype.kind in "iu"]
        exercise["whole"] = sorted({*exercise["whole"], *whole})
    exercise["may_change"] += [name for name in updates if name not in exercise["may_change"]]


def _is_numeric(value: Any) -> bool:
    if isinstance(value, np.ndarray | np.generic):
        is_huge = value.dtype.kind in "iu" and np.abs(value).max(initial=0) > _LARGEST_INEXACT
        return value.dtype.kind in "iuf" and not is_huge and bool(np.isfinite(value).all())
    return type(value) in (int, float) and _is_numeric(np.asarray(value))
