"""How a result of the wrong shape is related to the right one."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from .cases import Case, Relation, always, close
from .values import value_relation

Test = Callable[[Case], Any]

_ENDS = "Check where each slice, range or loop starts and ends, and what it keeps."
_LAYOUTS: list[tuple[Callable[[Case], Any], str, str]] = [
    (
        lambda c: c.got.reshape(c.want.shape) if c.got.ndim > c.want.ndim else None,
        "has an axis too many",
        "Look for a spare pair of brackets, a kept axis, or pieces stacked and not joined.",
    ),
    (
        lambda c: c.got.reshape(c.want.shape) if c.got.ndim < c.want.ndim else None,
        "has an axis too few",
        "Something flattens it, or picks out an entry where a slice would keep the axis.",
    ),
    (lambda c: c.got.T, "is transposed", "Rows and columns have changed places."),
]


def _cuts() -> Iterator[tuple[Test, str, str]]:
    """Results that are a piece of the right one, or hold it as a piece."""
    for axis, lines in [(0, "entries or rows"), (1, "columns")]:
        for end, other in [("first", "last"), ("last", "first")]:

            def piece(whole: Any, part: Any, axis: int = axis, end: str = end) -> bool:
                length, count = whole.shape[axis], part.shape[axis]
                kept = range(count) if end == "first" else range(length - count, length)
                taken = whole.take(kept, axis)
                return (
                    count <= length
                    and taken.shape == part.shape
                    and (not count or close(taken, part))
                )

            yield (
                lambda c, piece=piece: piece(c.want, c.got),  # type: ignore[misc]
                f"is right as far as it goes, but lacks one or more of its {other} {lines}",
                _ENDS,
            )
            yield (
                lambda c, piece=piece: piece(c.got, c.want),  # type: ignore[misc]
                f"has what is expected as its {end} {lines}, and more besides",
                "It has to be cut down to what the docstring asks for.",
            )


def _reductions() -> Iterator[tuple[Test, str, str]]:
    yield (
        lambda c: c.got.ndim == 0 and c.want.size > 1 and close(c.got + 0 * c.want, c.want),
        "is one number, where a whole array of that number is expected",
        "Every case must give the shape that the docstring states.",
    )
    for name, reduce in [("mean", np.mean), ("sum", np.sum)]:
        yield (
            lambda c, f=reduce: c.got.ndim and close(f(c.got), c.want),  # type: ignore[misc]
            "is an array, where one number is expected",
            "Its entries have yet to be combined, over every axis.",
        )
        yield (
            lambda c, f=reduce: close(c.got, f(c.want)),  # type: ignore[misc]
            f"is the {name} of what is expected",
            "The entries should be kept apart. A sum or a mean may need an axis.",
        )
    yield (
        lambda c: any(close(c.got.mean(axis), c.want) for axis in range(c.got.ndim)),
        "has an axis too many, over which its mean is right",
        "A mean is taken along one axis, where it should be over more.",
    )
    for end, index in [("first", 0), ("last", -1)]:
        yield (
            lambda c, i=index: close(c.got.squeeze(), c.want[i]),  # type: ignore[misc]
            f"is only the {end} entry or row of what is expected",
            "If there is a loop, check that every turn of it adds to the result before it returns.",
        )
        yield (
            lambda c, i=index: close(c.got[..., i], c.want),  # type: ignore[misc]
            f"has what is expected as its {end} column or entry, and more besides",
            "Only that one is asked for.",
        )
    yield (
        lambda c: close(c.got, np.diag(c.want)) or close(np.diag(c.got), c.want),
        "has a matrix and its diagonal mixed up",
        "Check the shape in the docstring.",
    )


def _sizes(case: Case) -> dict[str, int]:
    sizes: dict[str, int] = {}
    for name, value in case.arguments.items():
        if isinstance(value, np.ndarray) and value.ndim == 2:
            sizes |= {f"row of {name}": value.shape[0], f"column of {name}": value.shape[1]}
        elif isinstance(value, list) or (isinstance(value, np.ndarray) and value.ndim == 1):
            sizes[f"entry of {name}"] = len(value)
    return sizes


def _wrong_axis(cases: list[Case]) -> Relation | None:
    """Name the wrong length by the argument that it comes from."""
    if len({(case.got.ndim, case.want.ndim) for case in cases}) > 1:
        return None
    if cases[0].got.ndim != cases[0].want.ndim:
        return None
    for axis, line in enumerate(
        {1: ["an entry"], 2: ["a row", "a column"]}.get(cases[0].got.ndim, [])
    ):
        gaps = {case.got.shape[axis] - case.want.shape[axis] for case in cases}
        for name in _sizes(cases[0]) if gaps != {0} and len(cases) > 1 else ():
            if all(case.got.shape[axis] == _sizes(case).get(name) for case in cases):
                hint = "Follow the shapes through your code: which axis does each step keep?"
                return Relation(f"has {line} for each {name}, which it should not", hint)
        if gaps in ({1}, {-1}):
            return Relation(f"has {line} too {'many' if gaps == {1} else 'few'}", _ENDS)
    return None


def shape_relation(cases: list[Case]) -> Relation:
    second_best = None
    for arrange, phrase, hint in _LAYOUTS:
        if always(cases, lambda c: np.shape(arrange(c)) == c.want.shape != ()):  # noqa: B023
            arranged = [replace(case, got=arrange(case)) for case in cases]
            if all(close(case.got, case.want) for case in arranged):
                return Relation(f"has the right values, but {phrase}", hint)
            if (further := value_relation(arranged)) and further.hint:
                second_best = Relation(f"{phrase} and, besides, {further.phrase}", further.hint)
    for holds, phrase, hint in [*_cuts(), *_reductions()]:
        if always(cases, holds):
            return Relation(phrase, hint)
    if found := second_best or _wrong_axis(cases):
        return found
    got, want = cases[0].got, cases[0].want
    if got.ndim != want.ndim:
        names = ["one number", "a vector", "a matrix", "an array of more than two axes"]
        return Relation(
            f"is {names[min(got.ndim, 3)]}, where {names[min(want.ndim, 3)]} is expected"
        )
    return Relation("has the wrong shape")
