"""What a function does on one small example, in a form that can be stored and compared."""

import contextlib
import copy
import io
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from types import FrameType
from typing import Any

import numpy as np

Function = Callable[..., Any]
Parts = dict[str, np.ndarray]


class StillRunning(BaseException):
    """Not an Exception, so that a student's `except Exception` lets it through."""


@dataclass
class Outcome:
    """Either the labelled parts of a result, or the trouble that there was in getting one."""

    parts: Parts = field(default_factory=dict)
    shapes: dict[str, tuple[int, ...]] = field(default_factory=dict)
    changed: list[str] = field(default_factory=list)
    trouble: str = ""  # "raised", "no-return", "form" or "endless"
    error: str = ""
    detail: str = ""
    line: int = 0

    def stored(self) -> dict[str, Any]:
        parts = {label: part.tolist() for label, part in self.parts.items()}
        fields = {**vars(self), "parts": parts, "changed": [], "line": 0}
        return {name: value for name, value in fields.items() if value}

    @classmethod
    def restored(cls, stored: dict[str, Any]) -> "Outcome":
        outcome = cls(**stored)
        outcome.parts = {label: np.array(part) for label, part in outcome.parts.items()}
        outcome.shapes = {label: tuple(shape) for label, shape in outcome.shapes.items()}
        return outcome


def numbers(value: Any) -> np.ndarray:
    """Return `value` as floats. Lists will do, and so will complex with no imaginary part."""
    array = np.asarray(value)
    if array.dtype.kind not in "biufc":
        raise TypeError(f"expected numbers, not {type(value).__name__}")
    if array.dtype.kind == "c" and np.any(np.abs(array.imag) > 1e-7 * (1 + np.abs(array).max())):
        raise TypeError("expected real numbers, not complex ones")
    return np.array(array.real, dtype=float)


def is_unchanged(before: Any, after: Any) -> bool:
    """Whether an argument came through a call as it went in. A generator is meant to move on."""
    return isinstance(before, np.random.Generator) or np.array_equal(before, after)


def arguments_of(example: dict[str, Any]) -> dict[str, Any]:
    """Build fresh arguments from a stored example."""

    def build(stored: Any) -> Any:
        if not isinstance(stored, dict):
            return copy.copy(stored)
        if "seed" in stored:
            return np.random.default_rng(stored["seed"])
        return np.array(stored["array"])

    return {name: build(stored) for name, stored in example["arguments"].items()}


def observe(function: Function, exercise: dict[str, Any], example: dict[str, Any]) -> Outcome:
    """Call `function` on the example, quietly, and describe what happened."""
    arguments = arguments_of(example)
    try:
        with _quietly(), _stopping_endless_loops(function):
            outcome = _labelled(function(*arguments.values()), exercise["returns"])
            if not outcome.trouble:
                outcome.parts = _VIEWS[example["view"]](outcome.parts, function, example)
    except StillRunning:
        return Outcome(trouble="endless")
    except (Exception, SystemExit) as error:
        return _raised(error, function)
    outcome.changed = [
        name
        for name, before in arguments_of(example).items()
        if name not in exercise["may_change"] and not is_unchanged(before, arguments[name])
    ]
    return outcome


def _labelled(result: Any, labels: list[str]) -> Outcome:
    if result is None:
        return Outcome(trouble="no-return")
    if len(labels) == 1:
        result = [result]
    elif not isinstance(result, tuple | list) or len(result) != len(labels):
        return Outcome(trouble="form", detail=_form_of(result))
    try:
        parts = {label: numbers(part) for label, part in zip(labels, result, strict=True)}
    except (TypeError, ValueError):
        return Outcome(trouble="form", detail=", ".join(map(_form_of, result)))
    return Outcome(parts, {label: part.shape for label, part in parts.items()})


def _form_of(value: Any) -> str:
    if isinstance(value, np.ndarray):
        return f"one {value.dtype} array of shape {value.shape}"
    if isinstance(value, tuple | list):
        return f"a {type(value).__name__} of length {len(value)}"
    return f"an object of type {type(value).__name__}"


def _raised(error: BaseException, function: Function) -> Outcome:
    line, entry = 0, error.__traceback__
    while entry:
        if entry.tb_frame.f_code is getattr(function, "__code__", None):
            line = entry.tb_lineno
        entry = entry.tb_next
    # A subclass of ValueError is as good as a ValueError.
    name = "ValueError" if isinstance(error, ValueError) else type(error).__name__
    return Outcome(trouble="raised", error=name, detail=str(error)[:300], line=line)


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    with (
        contextlib.redirect_stdout(io.StringIO()),
        contextlib.redirect_stderr(io.StringIO()),
        warnings.catch_warnings(),
        np.errstate(all="ignore"),
    ):
        warnings.simplefilter("ignore")
        yield


@contextlib.contextmanager
def _stopping_endless_loops(function: Function) -> Iterator[None]:
    notebook = getattr(function, "__globals__", None)
    deadline = time.process_time() + 0.7
    steps = 0

    def trace(frame: FrameType, event: str, _: Any) -> Any:
        nonlocal steps
        if frame.f_globals is not notebook:
            return None
        frame.f_trace_opcodes = True  # `while True: pass` never starts a new line
        steps += 1
        # Counting steps as well keeps a slow first import from looking like a loop.
        if steps % 5000 == 0 and time.process_time() > deadline:
            raise StillRunning
        return trace

    previous = sys.gettrace()
    sys.settrace(trace)
    try:
        yield
    finally:
        sys.settrace(previous)


# A view reduces a result to what all right answers have in common.


def _values(parts: Parts, *_: Any) -> Parts:
    return parts


def _either_sign(parts: Parts, *_: Any) -> Parts:
    """Flip each direction so that its largest entry is positive, and its scores with it."""
    leader = parts.get("eigenvectors", next(iter(parts.values())))
    if leader.ndim == 0 or leader.size == 0:
        return parts
    largest = np.take_along_axis(leader, np.abs(leader).argmax(axis=0)[None], axis=0)
    signs = np.where(largest < 0, -1, 1)
    return {
        label: part * signs if part.ndim and part.shape[1:] == leader.shape[1:] else part
        for label, part in parts.items()
    }


def _finite_non_negative(parts: Parts, *_: Any) -> Parts:
    facts = {}
    for label, part in parts.items():
        facts[f"{label} should hold no NaN or infinity"] = np.array(np.isfinite(part).all())
        facts[f"{label} should have no negative entry"] = np.array(not (part < 0).any())
    return facts


def _shuffled(parts: Parts, function: Function, example: dict[str, Any]) -> Parts:
    (result,) = parts.values()
    X, same_rng = arguments_of(example).values()
    if result.shape != X.shape:
        return {}
    again = numbers(function(X.copy(), same_rng))
    reseeded = numbers(function(X.copy(), np.random.default_rng(2024)))
    orders = {tuple(column.argsort()) for column in result.T}
    facts = {
        "every entry should stay in its column": all(map(set.issubset, map(set, result.T), X.T)),
        "a column should keep all its entries": np.array_equal(np.sort(result, 0), np.sort(X, 0)),
        "every column should change order": (result != X).any(axis=0).all(),
        "each column should get an order of its own": len(orders) == X.shape[1],
        "entries should move between rows": not np.array_equal(np.sort(result, 1), np.sort(X, 1)),
        "the same seed should give the same result": np.array_equal(result, again),
        "another seed should give another result": not np.array_equal(result, reseeded),
        "neighbours should be separated": any(len(set(np.diff(o) % len(X))) > 1 for o in orders),
    }
    return {fact: np.array(holds) for fact, holds in facts.items()}


_VIEWS: dict[str, Callable[..., Parts]] = {
    "values": _values,
    "either-sign": _either_sign,
    "finite-non-negative": _finite_non_negative,
    "shuffled": _shuffled,
}
