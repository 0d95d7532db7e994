"""What the test cells share: calls on copies, and comparisons that also compare shapes."""

import copy
import sys
from collections.abc import Container, Iterator, Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from ._causes.relations import relate
from ._code import is_typed_in
from ._plain import as_whole, is_table, numbers, same
from ._views import regardless
from .outcomes import Function

_last_result: list[Any] = []


def call(function: Function, *arguments: Any) -> Any:
    """Call `function` on copies, so that it cannot alter the test's own data."""
    _last_result[:] = [function(*copy.deepcopy(arguments))]
    return _last_result[0]


def after_call(function: Function, *arguments: Any) -> tuple[Any, ...]:
    """Copies of the arguments, as a function that works in place leaves them."""
    function(*(passed := copy.deepcopy(arguments)))
    return passed


def _symptom(actual: np.ndarray, expected: np.ndarray) -> str:
    """None for what a test has worked out from a result, such as its sum: it would be untrue."""
    for result in _last_result:
        parts = result if isinstance(result, tuple) else ()
        for subject, part in [("The result", result), *(("One result", part) for part in parts)]:
            with suppress(TypeError, ValueError):
                if same(numbers(part), numbers(actual)):
                    return relate(actual, expected).replace("The result", subject)
    return ""


def assert_keeps_arguments(
    function: Function, *arguments: Any, may_change: Container[int] = ()
) -> None:
    """Assert that a call leaves its arguments alone, but for the positions in `may_change`."""
    passed = after_call(function, *arguments)
    for position, (before, after) in enumerate(zip(arguments, passed, strict=True)):
        kept = position in may_change or same(before, after)
        assert kept, f"the call changed argument {position + 1}"


def assert_computed(*names: str) -> None:
    """Assert that the notebook's code works these variables out, and has not typed them in."""
    cells = sys._getframe(1).f_globals.get("In", [])[:-1]
    for name in names:
        assert not is_typed_in(name, cells), f"{name} is typed in. Write the code that computes it."


def assert_close(actual: Any, expected: Any, rtol: float = 1e-6, atol: float = 1e-8) -> None:
    """Assert the same shape and nearly the same values. NaN is close to nothing.

    An array of one entry will do for a number. If `actual` is what `call` last returned, a
    failure's `symptom` is what `relate` says.
    """
    is_whole = np.asarray(expected).dtype.kind in "iu"
    actual, expected = numbers(actual), numbers(expected)
    if is_whole:  # so that a message shows labels and counts as such
        actual, expected = as_whole(actual), as_whole(expected)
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


def assert_same(actual: Any, expected: Any, tolerance: float = 1e-3, up_to: str = "") -> None:
    """Compare results of any plain kind. Lists, tuples and arrays will do for one another.

    Fractions may be out by `tolerance` times the largest that is expected. `up_to` may be
    "column signs", "row signs" or "order".
    """
    if isinstance(actual, Iterator | range) or (is_table(actual) and not is_table(expected)):
        actual = actual.to_numpy() if is_table(actual) else list(actual)
    if isinstance(actual, list | tuple) and isinstance(expected, list | tuple | np.ndarray):
        actual = tuple(actual) if isinstance(expected, tuple) else list(actual)
    actual, expected = regardless(actual, up_to), regardless(expected, up_to)
    items = expected if isinstance(expected, list) and expected else [expected]
    kinds = {np.asarray(i).dtype.kind if np.isscalar(i) else "O" for i in items}
    kinds = {expected.dtype.kind} if isinstance(expected, np.ndarray) else kinds
    if kinds <= set("biuf") and np.isfinite(numbers(expected)).all():
        slack = tolerance * np.abs(expected).max(initial=0) + 1e-8 if "f" in kinds else 1e-8
        assert_close(actual, expected, 0, slack)
    elif isinstance(expected, Mapping) and isinstance(actual, Mapping):
        assert actual.keys() == expected.keys(), f"keys {list(actual)}, not {list(expected)}"
        for key in expected:
            assert_same(actual[key], expected[key], tolerance, up_to)
    elif isinstance(expected, list | tuple) and isinstance(actual, list | tuple | np.ndarray):
        assert len(actual) == len(expected), f"length {len(actual)}, not {len(expected)}"
        for part, right in zip(actual, expected, strict=True):
            assert_same(part, right, tolerance)
    else:
        assert same(actual, expected, tolerance, 1e-8), f"{actual!r:.300}, not {expected!r:.300}"


def sketch(value: Any, up_to: str = "") -> tuple[Any, ...]:
    """What a test can hold of a large value: its size, some entries and the sum of its numbers."""
    value = regardless(value, up_to)
    if isinstance(value, Mapping | set):
        value = regardless(list(value.items() if isinstance(value, Mapping) else value), "order")
    if is_table(value):
        columns = [value] if value.ndim == 1 else [column for _, column in value.items()]
        return (list(getattr(value, "columns", [])), *(sketch(c.to_numpy()) for c in columns))
    with suppress(TypeError, ValueError):
        array = numbers(value)
        return array.shape, array.ravel()[:: array.size // 7 + 1], np.nansum(np.abs(array))
    return len(value), list(value[:: len(value) // 4 + 1])
