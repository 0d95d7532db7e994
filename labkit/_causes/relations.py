"""How wrong results are related to the right ones, in fixed phrases that quote neither."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from .._plain import is_table, kind_of, numbers, same

Pair = tuple[np.ndarray, np.ndarray]  # what came back, and what was expected


def _close(one: Any, other: Any) -> bool:
    slack = 1e-7 * np.abs(other).max()
    return np.shape(one) == np.shape(other) and np.allclose(one, other, rtol=1e-5, atol=slack)


def _is_scaled(got: Any, want: Any, axis: int | None = None) -> bool:
    weight = (want * want).sum(axis, keepdims=True)
    factor = (got * want).sum(axis, keepdims=True) / np.where(weight > 0, weight, 1)
    is_kept = np.abs(factor[weight > 0]).min() > 1e-9
    # So few numbers would fit by chance.
    return is_kept and want.size > 2 * weight.size and _close(got, want * factor)


def _is_shifted(got: Any, want: Any, axis: int | None = None) -> bool:
    shift = (got - want).mean(axis, keepdims=True)
    return want.size > 2 * shift.size and _close(got, want + shift)


def _is_reordered(got: Any, want: Any) -> bool:
    return _close(*(lines[np.lexsort(np.atleast_2d(lines.T).round(4))] for lines in (got, want)))


def _starts(whole: Any, part: Any) -> bool:
    return whole.ndim == part.ndim and _close(whole[tuple(map(slice, part.shape))], part)


_RELATIONS: dict[str, Callable[[Any, Any], bool]] = {
    "has the opposite sign": lambda got, want: _close(got, -want),
    "is transposed": lambda got, want: _close(got.T, want),
    "has the right values, in the wrong shape": lambda got, want: _close(got.ravel(), want.ravel()),
    "is in reverse order": lambda got, want: _close(got[::-1], want),
    "is the square of what is expected": lambda got, want: _close(got, want**2),
    "is the square root of what is expected": lambda got, want: _close(got, np.sqrt(want)),
    "has the right entries, in the wrong order": _is_reordered,
    "has the right columns, in the wrong order": lambda got, want: _is_reordered(got.T, want.T),
    "is right but for a factor": _is_scaled,
    "is right but for an amount that is added throughout": _is_shifted,
    "is right but for a factor in each column": lambda got, want: _is_scaled(got, want, 0),
    "is right but for an amount added to each column": lambda got, want: _is_shifted(got, want, 0),
    "starts as it should, but stops short": lambda got, want: _starts(want, got),
    "ends as it should, but lacks its start": lambda got, want: _starts(*map(np.flip, (want, got))),
    "starts as it should, but goes on too long": _starts,
    "holds what is expected as its first column": lambda got, want: _close(got[:, 0], want),
    "is an array that still has to be averaged": lambda got, want: _close(got.mean(), want),
}


def relation_of(pairs: list[Pair]) -> str:
    """The first relation that holds in every pair. It takes three different numbers to show one."""
    sizes = np.abs(np.concatenate([np.ravel(side) for pair in pairs for side in pair]))
    wanted = np.concatenate([np.ravel(want) for _, want in pairs])
    if not np.isfinite(sizes).all() or len(np.unique(sizes.round(7))) < 3 or not wanted.any():
        return ""
    for phrase, holds in _RELATIONS.items() if not all(_close(*pair) for pair in pairs) else ():
        with suppress(ValueError, IndexError, TypeError), np.errstate(all="ignore"):
            if all(got.size and holds(got, want) for got, want in pairs):
                return phrase
    return ""


def data_relation(got: Any, want: Any) -> str:
    if kind_of(got) != kind_of(want):
        return "is not of the type that is asked for"
    if isinstance(want, str) and got.casefold().split() == want.casefold().split():
        return "differs only in its capital letters or its white space"
    if isinstance(want, list | tuple) and sorted(map(repr, got)) == sorted(map(repr, want)):
        return "has the right items, in the wrong order"
    return ""


def relate(actual: Any, expected: Any) -> str:
    """A sentence on how a function's result differs from `expected`; or "", if unsure."""
    # Whatever a student's function returned, describing it must not raise.
    with suppress(Exception):
        if same(actual, expected):
            return ""
        phrase = data_relation(actual, expected)
        with suppress(TypeError, ValueError):
            if not phrase and not is_table(expected):
                phrase = _numeric_symptom(numbers(actual), numbers(expected))
        return f"The result {phrase}." if phrase else ""
    return ""


def _numeric_symptom(got: np.ndarray, want: np.ndarray) -> str:
    if np.isfinite(want).all() and not np.isfinite(got).all():
        return "holds NaN or infinity"
    return relation_of([(got, want)]) or ("has the wrong shape" if got.shape != want.shape else "")
