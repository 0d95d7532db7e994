"""How a result of the right shape is related to the right one."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from .cases import Case, Relation, always, close, evidence
from .factors import named_factor, unnamed_factor_or_offset

_SORT = "Check the direction of each sort or reversal, and the axis that it acts on."
_ORDER = "Check how they are sorted or picked out."
_ROWS = "Rows and columns have changed places."

# What the right result would have to go through to become the wrong one.
_CHANGES: list[tuple[Callable[[Any], Any], str, str]] = [
    (np.negative, "has the opposite sign", "Check the signs, and the order of each subtraction."),
    (np.transpose, "is the transpose of what is expected", _ROWS),
    (lambda w: w[::-1] if w.ndim == 1 else None, "is in reverse order", _SORT),
    (lambda w: w[:, ::-1], "has its columns in reverse order", _SORT),
    (lambda w: w[::-1], "has its rows in reverse order", _SORT),
    (np.flip, "has both its rows and its columns in reverse order", _SORT),
    (
        lambda w: w.T.reshape(w.shape),
        "has its entries dealt out in the wrong order",
        "Reshaping is not the same as transposing.",
    ),
    (np.abs, "has lost its minus signs", "Look for an absolute value, or the root of a square."),
    (lambda w: np.maximum(w, 0), "has 0 for each negative entry", "Something clips it at 0."),
    (
        np.square,
        "is the square of what is expected",
        "Look for a square too many or a root too few.",
    ),
    (
        lambda w: np.sqrt(np.abs(w)),
        "is the square root of what is expected",
        "Look for a root too many or a square too few.",
    ),
    (lambda w: 1 / w, "is 1 over what is expected", "A fraction is upside down."),
    (lambda w: 1 - w, "is 1 minus what is expected", "It measures from the other end."),
    (np.exp, "is the exponential of what is expected", "A logarithm may be missing."),
    (np.log, "is the logarithm of what is expected", "That logarithm does not belong."),
    (np.cumsum, "is the running total of what is expected", "Each entry should stand alone."),
    (
        lambda w: np.diff(w, prepend=0),
        "holds the steps between the expected entries",
        "Each entry should include those before it.",
    ),
    (lambda w: w - w.mean(axis=0), "is what is expected, centred", "It should keep its mean."),
    (
        lambda w: w - np.eye(*w.shape) if w.ndim == 2 else None,
        "is what is expected, less the identity matrix",
        "A term on the diagonal is missing.",
    ),
    (np.trunc, "has lost its fractions", "Look for `//`, `int`, or an array of whole numbers."),
]


def _in_order(lines: np.ndarray) -> np.ndarray:
    return np.asarray(lines[np.lexsort(lines.round(4).T)])


def _changed(cases: list[Case]) -> Relation | None:
    for change, phrase, hint in _CHANGES:

        def fits(case: Case, change: Any = change) -> bool:
            return (changed := change(case.want)) is not None and close(case.got, changed)

        if any(case.got.any() for case in cases) and always(cases, fits):
            return Relation(phrase, hint)
    return None


def _reordered(cases: list[Case]) -> Relation | None:
    views: list[tuple[str, Callable[[Any], Any]]] = [
        ("columns", lambda a: _in_order(a.T) if a.ndim == 2 else np.nan),
        ("rows", lambda a: _in_order(a) if a.ndim == 2 else np.nan),
        ("entries", lambda a: np.sort(a, axis=None)),
    ]
    for lines, view in views:
        if all(close(view(case.got), view(case.want)) for case in cases):
            return Relation(f"has the right {lines}, in the wrong order", _ORDER)
    shifted = "Check where each range, slice or index starts and ends."
    # With evenly spaced entries, a shift looks the same as an offset.
    if evidence(cases) > 2 and any(
        c.want.size > 2 and np.ptp(c.got - c.want) > 1e-6 for c in cases
    ):
        long = [case for case in cases if case.want.size > 2]
        if always(long, lambda c: close(c.got[1:], c.want[:-1]) or close(c.got[:-1], c.want[1:])):
            return Relation("has its entries one place out", shifted)
    return None


def _nearly(cases: list[Case]) -> Relation | None:
    for digits in range(5):
        if all(np.array_equal(c.got, c.want.round(digits)) and c.got.any() for c in cases):
            return Relation("is rounded", "Return it with all its digits.")
    return None


def _partly(cases: list[Case]) -> Relation | None:
    """Right in some places and wrong in others, where the places follow a pattern."""
    wrong = [~np.isclose(case.got, case.want, 1e-4, 1e-6) for case in cases]
    if not all(mask.size > 1 for mask in wrong) or all(mask.all() for mask in wrong):
        return None
    if not any((case.want[~mask] != 0).any() for case, mask in zip(cases, wrong, strict=True)):
        return None
    special = "That case needs treating on its own."
    places: list[tuple[str, Callable[[Case], Any], str]] = [
        ("where it should be zero", lambda c: np.abs(c.want) < 1e-9, special),
        *((f"where {n} is zero", partial(_zeros_of, n), special) for n in cases[0].arguments),
        ("on the diagonal", _diagonal, "Check the diagonal."),
        ("in its first entry or row", lambda c: _row(c, 0), "Check where it starts."),
        ("in its last entry or row", lambda c: _row(c, -1), "Check where it ends."),
        ("where it holds zeros", lambda c: c.got == 0, "Some entries are never filled in."),
        (
            "off the diagonal",
            lambda c: ~_diagonal(c),
            "Check the terms that mix one row or column with another.",
        ),
    ]
    for place, region, hint in places:
        if always(cases, partial(_is_wrong_only_in, region)):
            return Relation(f"is right except {place}", hint)
    return Relation("is right in some entries and wrong in others")


def _is_wrong_only_in(region: Callable[[Case], Any], case: Case) -> bool:
    wrong, inside = ~np.isclose(case.got, case.want, 1e-4, 1e-6), region(case)
    return inside.shape == wrong.shape and not (wrong & ~inside).any()


def _zeros_of(name: str, case: Case) -> Any:
    return np.asarray(case.arguments[name]) == 0


def _diagonal(case: Case) -> Any:
    return np.eye(len(case.want)) == 1


def _row(case: Case, index: int) -> np.ndarray:
    mask = np.zeros(case.want.shape, dtype=bool)
    mask[index] = len(mask) > 2  # of two rows, either is at an end
    return mask


def _not_finite(cases: list[Case]) -> Relation | None:
    if all(np.isfinite(case.got).all() for case in cases):
        return None
    if not all(np.isfinite(case.want).all() for case in cases):
        return Relation("differs from what is expected")
    mended = [np.where(np.isfinite(case.got), case.got, case.want) for case in cases]
    rest_is_right = all(close(got, case.want) for got, case in zip(mended, cases, strict=True))
    if rest_is_right and any(np.isfinite(case.got).any() for case in cases):
        return Relation("is right except where it holds NaN or infinity")
    return Relation("holds NaN or infinity")


def _copied(cases: list[Case]) -> Relation | None:
    for name in cases[0].arguments:
        if all(_is_copy(case.got, case.arguments.get(name)) for case in cases):
            hint = "What the function works out is not what it returns, or it works nothing out."
            return Relation(f"is just {name}, as it was given", hint)
    return None


def _is_copy(got: np.ndarray, argument: Any) -> bool:
    return isinstance(argument, np.ndarray) and got.size > 2 and np.array_equal(got, argument)


def value_relation(cases: list[Case]) -> Relation | None:
    """The simplest relation that holds in every case."""
    finders = [_not_finite, _copied, _changed, _nearly, _reordered, named_factor]
    if found := next(filter(None, (find(cases) for find in finders)), None):
        return found
    if all(close(case.got, case.want, rtol=5e-3) for case in cases):
        return Relation("is close, but not close enough")
    if all(np.abs(case.got).max() < 1e-9 for case in cases):
        return Relation("is zero throughout")
    return unnamed_factor_or_offset(cases) or _partly(cases)
