"""What the test cells share: calls on copies, and comparisons that also compare shapes."""

import copy
from collections.abc import Container
from contextlib import suppress
from typing import Any

import numpy as np

from ._causes.relations import relate
from ._plain import numbers, same
from .outcomes import Function

_last_result: list[Any] = []


def call(function: Function, *arguments: Any) -> Any:
    """Call `function` on copies, so that it cannot alter the test's own data."""
    _last_result[:] = [function(*copy.deepcopy(arguments))]
    return _last_result[0]


def _symptom(actual: np.ndarray, expected: np.ndarray) -> str:
    """None for what a test has worked out from a result, such as its sum: it would be untrue."""
    for result in _last_result:
        parts = result if isinstance(result, tuple) else ()
        for subject, part in [("The result", result), *(("One result", part) for part in parts)]:
            with suppress(TypeError, ValueError):
                if same(numbers(part), actual):
                    return relate(actual, expected).replace("The result", subject)
    return ""


def assert_keeps_arguments(
    function: Function, *arguments: Any, may_change: Container[int] = ()
) -> None:
    """Assert that a call leaves its arguments alone, but for the positions in `may_change`."""
    passed = copy.deepcopy(arguments)
    function(*passed)
    for position, (before, after) in enumerate(zip(arguments, passed, strict=True)):
        kept = position in may_change or same(before, after)
        assert kept, f"the call changed argument {position + 1}"


def assert_close(actual: Any, expected: Any, rtol: float = 1e-6, atol: float = 1e-8) -> None:
    """Assert the same shape and nearly the same values. NaN is close to nothing.

    An array of one entry will do for a number. If `actual` is what `call` last returned, a
    failure's `symptom` is what `relate` says.
    """
    actual, expected = numbers(actual), numbers(expected)
    if expected.ndim == 0 and actual.size == 1:
        actual = actual.reshape(())
    try:
        assert actual.shape == expected.shape, f"shape {actual.shape}, not {expected.shape}"
        np.testing.assert_allclose(actual, expected, rtol=rtol, atol=atol, equal_nan=False)
    except AssertionError as error:
        vars(error)["symptom"] = _symptom(actual, expected)
        raise


def assert_close_up_to_sign(actual: Any, expected: Any, atol: float = 1e-6) -> None:
    """As `assert_close`, but a vector, or each column of a matrix, may have either sign."""
    actual, expected = numbers(actual), numbers(expected)
    if actual.shape == expected.shape:
        actual = actual * np.where((actual * expected).sum(axis=0) < 0, -1, 1)
    assert_close(actual, expected, rtol=1e-5, atol=atol)
