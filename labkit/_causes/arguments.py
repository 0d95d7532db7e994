"""Find a change to one argument after which the function gives all the right results."""

from collections.abc import Callable, Iterator
from itertools import combinations
from typing import Any

import numpy as np

from ..outcomes import Function

Change = tuple[Callable[[Any], Any], str]

_MATRIX: list[Change] = [
    (
        lambda a: a - a.mean(axis=0),
        "It is right only if the columns of {} already have mean 0, which they need not.",
    ),
    (np.transpose, "It has the rows and the columns of {} the wrong way round."),
]
_VECTOR: list[Change] = [
    (lambda a: a / np.linalg.norm(a), "It is right only if {} has length 1, which it need not."),
    (np.abs, "It is right only if {} has no negative entry, which it may have."),
]
_WHOLE: list[Change] = [
    (lambda a: a + 1, "It behaves as if {} were 1 less. Check where slices and ranges end."),
    (lambda a: a - 1, "It behaves as if {} were 1 more. Check where slices and ranges end."),
]
_REAL: list[Change] = [
    (np.degrees, "It treats {} as degrees, and not as radians."),
    (np.radians, "It turns {} into degrees where it should not, or fails to turn it back."),
    (lambda a: 1 / a, "It divides by {} where it should multiply, or the reverse."),
    (lambda a: a / 2, "It behaves as if {} were twice as large."),
    (lambda a: a * 2, "It behaves as if {} were half as large."),
    (np.negative, "It behaves as if {} had the opposite sign."),
    (lambda a: a * 100, "It treats {} as a percentage, and not as a share."),
    (lambda a: a / 100, "It treats {} as a share, and not as a percentage."),
]
_TEXT: list[Change] = [
    (str.lower, "It is right only if {} has no capital letters."),
    (str.strip, "It is right only if {} has no white space at its ends."),
]
_LIST: list[Change] = [(sorted, "It is right only if {} is already sorted.")]


def _changes_for(value: Any) -> list[Change]:
    if isinstance(value, np.ndarray):
        return {1: _VECTOR, 2: _MATRIX}.get(value.ndim, [])
    return {int: _WHOLE, float: _REAL, str: _TEXT, list: _LIST}.get(type(value), [])


def _variants(function: Function, arguments: dict[str, Any]) -> Iterator[tuple[Function, str]]:
    for position, (name, value) in enumerate(arguments.items()):
        for change, cause in _changes_for(value):

            def changed(*given: Any, at: int = position, change: Any = change) -> Any:
                return function(*given[:at], change(given[at]), *given[at + 1 :])

            yield changed, cause.format(name)
            if change is np.transpose:
                across = (
                    f"It works along the wrong axis of {name}: rows for columns, or the reverse."
                )
                yield (lambda *given, f=changed: np.transpose(f(*given))), across
    for (first, one), (second, other) in combinations(enumerate(arguments), 2):

        def swapped(*given: Any, i: int = first, j: int = second) -> Any:
            return function(*(given[{i: j, j: i}.get(at, at)] for at in range(len(given))))

        yield swapped, f"It has {one} and {other} the wrong way round."


def argument_cause(
    function: Function, arguments: dict[str, Any], is_right: Callable[[Function], bool]
) -> str:
    for variant, cause in _variants(function, arguments):
        # The watch for endless loops looks at the frames of the function's own notebook.
        vars(variant)["_as_written"] = function
        if is_right(variant):
            return cause
    return ""
