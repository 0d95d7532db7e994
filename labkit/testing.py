"""What the test cells share: calls on copies, and comparisons that also compare shapes."""

import copy
from collections.abc import Container
from typing import Any

import numpy as np

from ._causes import relate
from .outcomes import Function, is_unchanged, numbers


def call(function: Function, *arguments: Any) -> Any:
    """Call `function` on copies, so that it cannot alter the test's own data."""
    return function(*copy.deepcopy(arguments))


def assert_keeps_arguments(
    function: Function, *arguments: Any, may_change: Container[int] = ()
) -> None:
    """Assert that a call leaves its arguments alone, but for the positions in `may_change`."""
    passed = copy.deepcopy(arguments)
    function(*passed)
    for position, (before, after) in enumerate(zip(arguments, passed, strict=True)):
        kept = position in may_change or is_unchanged(before, after)
        assert kept, f"the call changed argument {position + 1}"


def assert_close(actual: Any, expected: Any, rtol: float = 1e-6, atol: float = 1e-8) -> None:
    """Assert the same shape and nearly the same values. NaN is close to nothing.

    An array of one entry will do for a number. A failure's `symptom` is what `relate` says.
    """
    actual, expected = numbers(actual), numbers(expected)
    if expected.ndim == 0 and actual.size == 1:
        actual = actual.reshape(())
    try:
        assert actual.shape == expected.shape, f"shape {actual.shape}, not {expected.shape}"
        np.testing.assert_allclose(actual, expected, rtol=rtol, atol=atol, equal_nan=False)
    except AssertionError as error:
        vars(error)["symptom"] = relate(actual, expected)
        raise


def assert_close_up_to_sign(actual: Any, expected: Any, atol: float = 1e-6) -> None:
    """As `assert_close`, but a vector, or each column of a matrix, may have either sign."""
    actual, expected = numbers(actual), numbers(expected)
    if actual.shape == expected.shape:
        actual = actual * np.where((actual * expected).sum(axis=0) < 0, -1, 1)
    assert_close(actual, expected, rtol=1e-5, atol=atol)
