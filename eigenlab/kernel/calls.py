"""A function call as data: its result or its exception, and its arguments afterwards."""

import builtins
import sys
import traceback
import warnings
from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np

from ..errors import GraderFault
from .outputs import plain
from .requests import CELL_FILE, Raised


class FromOtherProcess(Exception):
    """Marks an exception that the called function raised, as opposed to the caller."""

    _raised = Raised("Exception")


def may_be_raised(kind: Any) -> bool:
    """Not those that could end a test early and so pass it, or pass for the grader's own."""
    return (
        isinstance(kind, type)
        and issubclass(kind, Exception)
        and not issubclass(kind, StopIteration | StopAsyncIteration | BaseExceptionGroup)
        and not kind.__module__.startswith(("unittest", "_pytest", "eigenlab"))
    )


def describe(raised: BaseException | None) -> str:
    try:
        return str(raised)[:2000]
    except Exception:
        return ""


def outcome_of(function: Callable[..., Any], args: Any, kwargs: Any) -> dict[str, Any]:
    try:
        return {"result": function(*args, **kwargs), "args": args}
    except GraderFault:
        raise
    except (Exception, SystemExit, KeyboardInterrupt) as error:
        return raised(error) | {"args": args}


def raised(error: BaseException) -> dict[str, Any]:
    kind = type(error)
    # NumPy has MemoryErrors of its own, and a stand-in's errors pass through two links.
    public = next(base for base in kind.__mro__ if not issubclass(base, FromOtherProcess))
    details = {"kind": public, "values": error.args, "attributes": dict(vars(error))}
    return {"raised": kind.__name__, "text": describe(error), **traced(error), **details}


def traced(error: BaseException) -> dict[str, Any]:
    """What the judge makes a `Raised` from."""
    family = next(base.__name__ for base in type(error).__mro__ if base.__module__ == "builtins")
    steps = [(f.f_code.co_filename, line) for f, line in traceback.walk_tb(error.__traceback__)]
    frames = [f"{file}:{line}" for file, line in steps if file.startswith(CELL_FILE)]
    missing = error.name if isinstance(error, NameError) else ""
    return {"family": family, "missing": missing, "frames": " ".join([*frames[:1], *frames[-20:]])}


def values_of(request: dict[str, Any], outcome: dict[str, Any]) -> list[Any]:
    """All that crossed in a call."""
    return [*request.get("args", ()), *request.get("kwargs", {}).values(), outcome.get("result")]


def result_of(
    outcome: dict[str, Any], args: tuple[Any, ...], kwargs: dict[str, Any] | None = None
) -> Any:
    """Make it as if the call had happened here: change the arguments, then return or raise."""
    passed, after = [*args, *(kwargs or {}).values()], outcome.get("args")
    if type(after) is tuple:
        for original, changed in zip(passed, after, strict=False):
            copy_into(original, changed)
    if printed := plain(outcome.get("printed")):
        sys.stdout.write(printed)
    for category, text in outcome["warned"] if type(outcome.get("warned")) is list else ():
        if may_be_raised(category) and issubclass(category, Warning):
            warnings.warn(plain(text), category, stacklevel=2)
    if "raised" in outcome:
        raise _rebuilt(outcome)
    position = outcome.get("argument")
    return passed[position] if type(position) is int else outcome.get("result")


def _rebuilt(outcome: dict[str, Any]) -> Exception:
    kinds = (outcome.get("kind"), getattr(builtins, plain(outcome.get("family")), None))
    bases: list[Any] = [kind for kind in kinds if may_be_raised(kind) and kind is not Exception][:1]
    name, text = plain(outcome["raised"], 100), plain(outcome.get("text"), 2000)
    members: dict[str, Any] = {"__str__": lambda _: text, "__init__": Exception.__init__}
    members["_raised"] = Raised.of(outcome)
    error: Exception = type(
        name if name.isidentifier() else "Exception", (FromOtherProcess, *bases), members
    )()
    error.args = outcome["values"] if type(outcome.get("values")) is tuple else (text,)
    if type(attributes := outcome.get("attributes")) is dict:
        vars(error).update({n: v for n, v in attributes.items() if not plain(n).startswith("_")})
    return error


def copy_into(original: Any, changed: Any) -> None:
    kind = type(original)
    if kind is not type(changed) or original is changed:
        return
    if issubclass(kind, np.ndarray) and original.flags.writeable:
        if original.size != changed.size:
            raise FromOtherProcess("the call changed the size of an argument")
        if original.shape != changed.shape:
            original.resize(changed.shape, refcheck=False)
        np.copyto(original, changed, casting="unsafe")
    elif kind in (list, bytearray, deque):
        original.clear()
        original.extend(changed)
    elif issubclass(kind, dict | set):
        original.clear()
        original.update(changed)
    elif kind is np.random.Generator:
        original.bit_generator.state = changed.bit_generator.state
    elif kind.__module__.startswith("scipy.sparse"):
        vars(original).update(vars(changed))
    elif kind.__module__.startswith("pandas") and kind.__name__ in ("DataFrame", "Series"):
        original.__init__(changed)
