"""A function call as data: its result or its exception, and its arguments afterwards."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .inside.shell import describe
from .outputs import plain

# Not StopIteration or SystemExit, which could make a test end early and so pass.
_EXCEPTIONS: dict[str, type[Exception]] = {
    kind.__name__: kind
    for kind in (
        ValueError,
        TypeError,
        KeyError,
        IndexError,
        LookupError,
        ZeroDivisionError,
        ArithmeticError,
        AssertionError,
        AttributeError,
        NameError,
        MemoryError,
        NotImplementedError,
        RuntimeError,
        OSError,
    )
}


class FromOtherProcess(Exception):
    """Marks an exception that the called function raised, as opposed to the caller."""


def outcome_of(function: Callable[..., Any], args: Any, kwargs: Any) -> dict[str, Any]:
    try:
        return {"result": function(*args, **kwargs), "args": args}
    except (Exception, SystemExit, KeyboardInterrupt) as error:
        return raised(error) | {"args": args}


def raised(error: BaseException) -> dict[str, Any]:
    family = next((k.__name__ for k in type(error).__mro__ if k.__name__ in _EXCEPTIONS), "")
    return {"raised": type(error).__name__, "family": family, "text": describe(error)}


def result_of(outcome: dict[str, Any], args: tuple[Any, ...]) -> Any:
    """Make it as if the call had happened here: change the arguments, then return or raise."""
    after = outcome.get("args")
    if isinstance(after, tuple):
        for original, changed in zip(args, after, strict=False):
            _copy_into(original, changed)
    if "raised" in outcome:
        family = _EXCEPTIONS.get(plain(outcome.get("family")))
        name = plain(outcome["raised"], 100)
        bases = (FromOtherProcess, family) if family else (FromOtherProcess,)
        raise type(name if name.isidentifier() else "Exception", bases, {})(
            plain(outcome.get("text"), 2000)
        )
    return outcome.get("result")


def _copy_into(original: Any, changed: Any) -> None:
    if type(original) is not type(changed):
        return
    if isinstance(original, np.ndarray) and original.flags.writeable:
        if original.size != changed.size:
            raise FromOtherProcess("the call changed the size of an argument")
        if original.shape != changed.shape:
            original.resize(changed.shape, refcheck=False)
        np.copyto(original, changed, casting="unsafe")
    elif isinstance(original, list):
        original[:] = changed
    elif isinstance(original, dict | set):
        original.clear()
        original.update(changed)
    elif isinstance(original, np.random.Generator):
        original.bit_generator.state = changed.bit_generator.state
