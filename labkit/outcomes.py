"""What a function does on one small example, in a form that can be stored and compared."""

import contextlib
import io
import sys
import time
import traceback
import warnings
from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass, field
from itertools import islice
from types import FrameType
from typing import Any

import numpy as np

from ._code import as_written
from ._literals import arguments_of, restored, stored
from ._plain import numbers, same
from ._views import VIEWS, Parts, regardless

Function = Callable[..., Any]


class StillRunning(BaseException):
    """Not an Exception, so that a student's `except Exception` lets it through."""


@dataclass
class Outcome:
    """Either the labelled parts of a result, or the trouble that there was in getting one."""

    parts: Parts = field(default_factory=dict)
    shapes: dict[str, tuple[int, ...]] = field(default_factory=dict)
    changed: list[str] = field(default_factory=list)
    trouble: str = ""  # "raised", "no-return", "form", "endless" or "property"
    error: str = ""
    detail: str = ""
    line: int = 0
    data: dict[str, Any] = field(default_factory=dict)  # in place of parts, if not just numbers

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


def agree(
    one: Outcome, other: Outcome, rtol: float = 1e-5, atol: float = 1e-7, signs: bool = True
) -> bool:
    """Whether two outcomes are the same, to within the tolerances."""
    if (one.trouble, one.error, one.shapes) != (other.trouble, other.error, other.shapes):
        return False
    if one.data or other.data:
        these, those = (list(map(restored, o.data.values())) for o in (one, other))
        return same(these, those, rtol, atol)
    view = (lambda part: part) if signs else np.abs
    return one.parts.keys() == other.parts.keys() and all(
        part.size == 0
        or np.allclose(view(part), view(other.parts[label]), rtol, atol, equal_nan=True)
        for label, part in one.parts.items()
    )


def observe(
    function: Function, exercise: dict[str, Any], example: dict[str, Any], seconds: float = 0.7
) -> Outcome:
    """Call `function` on the example, quietly, and describe what happened."""
    arguments = arguments_of(example)
    try:
        with watched(function, seconds):
            result = function(*arguments.values())
            if example["view"] == "property":
                outcome = _by_property(result, example)
            elif example["view"] == "data":
                outcome = _as_data(result, example, arguments)
            elif example["view"] == "order":
                outcome = _as_data(regardless(result, "order"), example, arguments)
            else:
                outcome = _labelled(result, exercise["returns"], example.get("single", ()))
                if not outcome.trouble:
                    outcome.parts = VIEWS[example["view"]](outcome.parts, function, example)
    except StillRunning:
        return Outcome(trouble="endless")
    except (Exception, SystemExit) as error:
        return _raised(error, function, example.get("expected", {}).get("error", ""))
    outcome.changed = [
        name
        for name, before in arguments_of(example).items()
        if name not in exercise["may_change"] and not same(before, arguments[name])
    ]
    return outcome


def _by_property(result: Any, example: dict[str, Any]) -> Outcome:
    """All results that have the author's property are alike."""
    if result is None:
        return Outcome(trouble="no-return")
    names: dict[str, Any] = {}
    exec(example["holds"]["source"], names)
    found = _as_data(result, {}, {}).data
    try:
        verdict = names[example["holds"]["name"]](result, *arguments_of(example).values())
        if verdict is None or verdict:
            return Outcome()
        fault = ""
    except Exception as error:  # such as from unpacking a result of another form
        fault = str(error) if isinstance(error, AssertionError) else ""
    fault = fault or "the result is not what the docstring describes"
    return Outcome(trouble="property", detail=fault, data=found)


def _as_data(result: Any, example: dict[str, Any], arguments: dict[str, Any]) -> Outcome:
    if result is None and example.get("has_result"):
        return Outcome(trouble="no-return")
    found = {"the result": list(islice(result, 1000)) if isinstance(result, Iterator) else result}
    found |= {f"{name} after the call": arguments[name] for name in example.get("updates", ())}
    try:
        return Outcome(data={label: stored(value) for label, value in found.items()})
    except TypeError as error:
        return Outcome(trouble="form", detail=str(error))


def _labelled(result: Any, labels: list[str], single: Container[str]) -> Outcome:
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
    for label, part in parts.items():
        if label in single and part.size == 1:  # an array of one entry will do for a number
            parts[label] = part.reshape(())
    return Outcome(parts, {label: part.shape for label, part in parts.items()})


def _form_of(value: Any) -> str:
    if isinstance(value, np.ndarray):
        return f"one {value.dtype} array of shape {value.shape}"
    if isinstance(value, tuple | list):
        return f"a {type(value).__name__} of length {len(value)}"
    return f"an object of type {type(value).__name__}"


def _raised(error: BaseException, function: Function, asked_for: str) -> Outcome:
    own, steps = getattr(function, "__code__", None), traceback.walk_tb(error.__traceback__)
    line = [0, *(number for frame, number in steps if frame.f_code is own)][-1]
    # A subclass of the error that was asked for is as good.
    names = [cls.__name__ for cls in type(error).__mro__]
    name = asked_for if asked_for in names else names[0]
    return Outcome(trouble="raised", error=name, detail=str(error)[:300], line=line)


@contextlib.contextmanager
def watched(function: Function, seconds: float = 0.7) -> Iterator[None]:
    """Silence a call of the function, and raise StillRunning in it if it goes on too long."""
    with (
        contextlib.redirect_stdout(io.StringIO()),
        contextlib.redirect_stderr(io.StringIO()),
        warnings.catch_warnings(),
        np.errstate(all="ignore"),
        _stopping_endless_loops(function, seconds),
    ):
        warnings.simplefilter("ignore")
        yield


@contextlib.contextmanager
def _stopping_endless_loops(function: Function, seconds: float) -> Iterator[None]:
    notebook = getattr(as_written(function), "__globals__", None)
    start, steps = time.process_time(), 0

    def trace(frame: FrameType, event: str, _: Any) -> Any:
        nonlocal steps
        is_own = frame.f_trace_opcodes = frame.f_globals is notebook  # for `while True: pass`
        steps += is_own
        # Until many steps are the student's own, the time may have gone on a slow first import.
        if time.process_time() - start > (seconds if steps > 7000 * seconds else 40 * seconds):
            raise StillRunning
        return trace if is_own else None

    previous = sys.gettrace()
    sys.settrace(trace)
    try:
        yield
    finally:
        sys.settrace(previous)
