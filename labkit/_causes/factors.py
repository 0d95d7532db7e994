"""Results that are off by a factor or an offset, and what that equals."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from .cases import Case, Relation, always, close, evidence

Quantities = Iterator[tuple[str, Any, str]]  # a name, its value, and a hint

_COUNT = "Check what you divide by, and whether a sum should be a mean or a mean a sum."
_SAMPLE = "That is the difference between dividing by n and by n − 1."
_LOGARITHM = "That is the difference between logarithms to different bases."
_CONSTANTS = [
    ("2", 2, "Look for a factor of 2, or of one half."),
    ("100", 100, "That is the difference between a share and a percentage."),
    ("180/π", 180 / np.pi, "That is the difference between degrees and radians."),
    ("ln 2", np.log(2), _LOGARITHM),
    ("ln 10", np.log(10), _LOGARITHM),
    *(
        (name, value, "Look for a constant that is missing, or that does not belong.")
        for name, value in [("√2", 2**0.5), ("π", np.pi), ("2π", 2 * np.pi), ("255", 255)]
    ),
]
_POWERS: list[tuple[str, Callable[[np.ndarray], Any], str]] = [
    ("what is expected,", lambda want: want, ""),
    ("the square of what is expected,", np.square, "Something is squared once too often."),
    (
        "the square root of what is expected,",
        lambda want: np.sqrt(np.abs(want)),
        "A square is missing, or a root does not belong.",
    ),
]


def _counts(name: str, array: np.ndarray) -> Quantities:
    axes = {1: ["entries"], 2: ["rows", "columns"]}.get(array.ndim, [])
    for unit, n in zip(axes, array.shape, strict=False):
        count = f"the number of {unit} of {name}"
        yield count, n, _COUNT
        if n > 1:
            yield f"n/(n − 1), where n is {count}", n / (n - 1), _SAMPLE
            yield f"√(n/(n − 1)), where n is {count}", np.sqrt(n / (n - 1)), _SAMPLE
            yield f"one less than {count}", n - 1, _COUNT
        yield f"the square root of {count}", np.sqrt(n), _COUNT
        yield f"the square of {count}", n**2, _COUNT
    if array.ndim == 2:
        yield f"the number of entries of {name}", array.size, _COUNT
        yield f"the square root of the number of entries of {name}", array.size**0.5, _COUNT
        yield f"the ratio of rows to columns in {name}", np.divide(*array.shape), _COUNT


def _quantities(case: Case) -> Quantities:
    yield from _CONSTANTS
    for name, value in case.arguments.items():
        scaling = f"Check how {name} enters the formula, and how many times."
        if isinstance(value, int | float) and abs(value) > 1e-9:
            yield name, value, scaling
            yield f"the square of {name}", value**2, scaling
            yield f"the square root of {name}", np.sqrt(abs(value)), scaling
        elif isinstance(value, np.ndarray | list) and _is_numeric(value):
            array = np.asarray(value, dtype=float)
            yield from _counts(name, array)
            if array.ndim == 1:
                length = f"Check whether, and how many times, you divide by the length of {name}."
                yield f"the length of {name}", np.linalg.norm(array), length
                yield f"the squared length of {name}", array @ array, length
            if array.ndim == 2:
                lengths = "The singular vectors have length 1; the singular values hold the size."
                for which, data in [(name, array), (f"centred {name}", array - array.mean(0))]:
                    yield f"the top singular value of {which}", np.linalg.norm(data, 2), lengths
            yield f"the sum of {name}", array.sum(), "Check what you divide by."
            yield f"the largest entry of {name}", array.max(), "Check what you divide by."
    if not case.arguments:
        yield from _counts("the result", case.want)
    if case.want.size > 1:
        rescaled = "It has been scaled by something that does not belong."
        yield "its own sum", case.want.sum(), rescaled
        yield "its own length", np.linalg.norm(case.want), rescaled
        yield "its own standard deviation", case.want.std(), rescaled
        yield "its own largest entry", np.abs(case.want).max(), rescaled


def _is_numeric(value: Any) -> bool:
    flat = value if isinstance(value, np.ndarray) else np.array(value, dtype=object)
    return flat.size > 0 and all(
        isinstance(x, int | float | np.number) and x == x for x in flat.flat
    )


def named_factor(cases: list[Case]) -> Relation | None:
    tables = [{name: (value, hint) for name, value, hint in _quantities(case)} for case in cases]
    for base, power, power_hint in _POWERS:
        matches: dict[str, str] = {}
        for name, (_, hint) in tables[0].items():
            values = [table.get(name, (np.nan,))[0] for table in tables]
            if np.allclose(values, 1) or np.allclose(values, 0):
                continue
            for verb, exponent in [("multiplied", 1), ("divided", -1)]:
                pairs = zip(cases, np.float_power(values, exponent), strict=True)
                if all(close(case.got, power(case.want) * factor) for case, factor in pairs):
                    matches.setdefault(hint, f"{verb} by {name}")
        if len(matches) == 1:
            ((hint, phrase),) = matches.items()
            return Relation(f"is {base} {phrase}", power_hint or hint)
        if matches:
            either = " or, which is the same here, ".join(list(matches.values())[:2])
            return Relation(f"is {base} {either}", power_hint or "Check how it is scaled.")
    return None


def _factor(got: np.ndarray, want: np.ndarray, axis: int | None = None) -> Any:
    """The factors that best turn `want` into `got`, along an axis or overall."""
    weight = (want * want).sum(axis, keepdims=True)
    return (got * want).sum(axis, keepdims=True) / np.where(weight > 0, weight, 1)


def _offset(got: np.ndarray, want: np.ndarray, axis: int | None = None) -> Any:
    return (got - want).mean(axis, keepdims=True)


def unnamed_factor_or_offset(cases: list[Case]) -> Relation | None:
    for amount, phrase in [(1, "1 more"), (-1, "1 less")]:
        if all(close(case.got, case.want + amount) for case in cases):
            hint = "Look for a 1 that is added or taken away, and check where counting starts."
            is_count = all((case.want == case.want.round()).all() for case in cases)
            other = "Look at each 1 in the formula, and at the brackets around it."
            return Relation(f"is {phrase} than expected", hint if is_count else other)
    got, want = (np.concatenate([vars(c)[side].ravel() for c in cases]) for side in ("got", "want"))
    # Numbers on their own can only be compared across the examples.
    groups = cases if max(evidence([case]) for case in cases) > 2 else [Case(got, want)]
    if evidence(groups) < 3 or np.abs(got).max() < 1e-9:
        return None
    if always(groups, lambda c: close(c.got, c.want * _factor(c.got, c.want))):
        hint = "The pattern is right and the scale is not. Check what you multiply or divide by."
        return Relation("is what is expected, times one factor throughout", hint)
    if always(groups, lambda c: close(c.got, c.want + _offset(c.got, c.want))):
        hint = "Check what is added or subtracted, such as a mean or a minimum."
        return Relation("is what is expected, plus one amount throughout", hint)
    return _line_by_line(cases) or _straight_line(groups)


def _line_by_line(cases: list[Case]) -> Relation | None:
    for axis, line in enumerate(["column", "row"]):
        if not any(case.want.ndim == 2 and case.want.shape[axis] > 2 for case in cases):
            continue

        def is_scaled(c: Case, axis: int = axis) -> bool:
            factors = _factor(c.got, c.want, axis)
            return close(c.got, c.want * factors) and close(c.want * (factors != 0), c.want)

        if always(cases, is_scaled):
            if always(cases, lambda c: close(np.abs(c.got), np.abs(c.want))):
                return Relation(f"has the wrong sign in some {line}s", "Check the signs there.")
            hint = f"Check what each {line} is multiplied or divided by."
            if all(np.allclose((case.want**2).sum(axis), 1) for case in cases):
                return Relation(
                    f"has {line}s that are not of length 1", "Their directions are right."
                )
            return Relation(f"is right but for {_line_factor(cases, axis)} in each {line}", hint)
        if all(
            c.got.ndim == 2 and close(c.got, c.want + _offset(c.got, c.want, axis)) for c in cases
        ):
            hint = f"Check what is subtracted from each {line}, or added to it, and the brackets."
            return Relation(f"is right but for an amount that is added to each {line}", hint)
    return None


def _line_factor(cases: list[Case], axis: int) -> str:
    """What the factors of the rows or columns are in proportion to."""
    for label in cases[0].results:
        for name, exponent in [("", 1), ("the square roots of ", 0.5)]:
            for direction in (exponent, -exponent):

                def fits(c: Case, label: str = label, power: float = direction) -> bool:
                    ratio = _factor(c.got, c.want, axis).ravel() / c.results[label] ** power
                    return c.results[label].ndim == 1 and close(ratio, 0 * ratio + ratio[0])

                if always(cases, fits):
                    return f"a factor (in step with {name}{label})"
    return "a factor"


def _straight_line(cases: list[Case]) -> Relation | None:
    def fits(case: Case) -> bool:
        got, want = case.got - case.got.mean(), case.want - case.want.mean()
        return close(got, want * _factor(got, want))

    if evidence(cases) > 3 and any(np.ptp(case.got) for case in cases) and always(cases, fits):
        hint = "Check both what is added or subtracted, and what you multiply or divide by."
        return Relation("is what is expected, stretched and then shifted", hint)
    return None
