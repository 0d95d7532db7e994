"""Put into words how an outcome differs from the right one."""

import linecache
import textwrap
from typing import Any

import numpy as np

from . import _plain
from ._causes.inquiry import Attempt
from ._literals import restored
from .outcomes import Function, Outcome


def describe(function: Function, exercise: dict[str, Any], attempt: Attempt) -> str:
    """A headline, then the input, what was expected and what came back."""
    headline, wanted, got = _difference(function, exercise, attempt)
    given = "\n".join(_hanging(f"{n} = ", _shown(value)) for n, value in attempt.arguments.items())
    rows = [("Given:    ", given), ("Expected: ", wanted), ("Got:      ", got)]
    details = "\n".join(_hanging(label, text) for label, text in rows if text)
    return f"on {attempt.example['about']}, {headline}.\n{textwrap.indent(details, '  ')}"


def _difference(function: Function, exercise: dict[str, Any], attempt: Attempt) -> tuple[str, ...]:
    example, expected, seen = attempt.example, attempt.expected, attempt.seen
    wanted = f"a {expected.error}" if expected.error else ", ".join(exercise["returns"])
    if expected.data:
        wanted = _shown(restored(expected.data["the result"]))
    if seen.trouble == "raised":
        wanted = wanted if expected.error or expected.data else ""
        return f"it raised {seen.error}", wanted, _error_and_line(function, seen)
    if seen.trouble == "endless":
        return "it was still running when the check stopped it", "", ""
    if expected.error:
        returned = [*seen.parts.values(), *map(restored, seen.data.values())]
        got = ", ".join(map(_shown, returned)) or seen.detail or "None"
        return f"it should raise {expected.error}, and did not", wanted, got
    if seen.trouble == "no-return":
        return "it returned nothing", wanted.removeprefix("the result"), "None"
    if seen.trouble == "property":
        return seen.detail, "", "".join(map(_shown, map(restored, seen.data.values())))
    if seen.trouble == "form":
        return "it did not return what the docstring lists", wanted, seen.detail

    for label, data in expected.data.items():
        value, found = restored(data), restored(seen.data[label])
        if not _plain.same(found, value, example["rtol"], example["atol"]):
            return f"{label} is wrong", _shown(value), _shown(found)
    for label, shape in expected.shapes.items():
        if seen.shapes[label] != shape:
            return f"{label} has the wrong shape", _shape(shape), _shape(seen.shapes[label])
    for label, right in expected.parts.items():
        part = seen.parts[label]
        if np.allclose(part, right, example["rtol"], example["atol"]):
            continue
        if right.dtype == bool:
            return label, "", ""
        if label in exercise.get("whole", ()):
            right, part = _plain.as_whole(right), _plain.as_whole(part)
        if not np.isfinite(part).all():
            return f"{label} holds NaN or infinity", _shown(right), _shown(part)
        is_direction = "sign" in example["view"] and label != "eigenvalues"
        signs = " (either sign would do)" if is_direction else ""
        return f"{label} has the wrong value{signs}", _shown(right), _shown(part)
    return "the result is wrong", "", ""


def _error_and_line(function: Function, seen: Outcome) -> str:
    code = getattr(function, "__code__", None)
    line = linecache.getline(code.co_filename, seen.line).strip() if code else ""
    return f"{seen.error}: {seen.detail}" + (f"\nin the line: {line}" if line else "")


def _shape(shape: tuple[int, ...]) -> str:
    return f"shape {shape}" if shape else "a single number"


def _shown(value: Any) -> str:
    if isinstance(value, np.random.Generator):
        return "a seeded generator"
    if not isinstance(value, np.ndarray) or value.dtype.kind not in "biuf":
        text = repr(value)
        return text if len(text) <= 600 else f"{text[:600]} …"
    if value.ndim == 0:
        return f"{value:.6g}"
    tiny = np.abs(value[value != 0]).min(initial=1) < 1e-17
    return np.array2string(value, precision=5, suppress_small=not tiny, threshold=60)


def _hanging(label: str, text: str) -> str:
    return label + text.replace("\n", "\n" + " " * len(label))
