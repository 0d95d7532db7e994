"""Work out why a result is wrong, when no known mistake fits it.

Each thing said here has been tried: a relation holds on the examples, or a change to an argument
or to the code makes the function right on them.
"""

from contextlib import suppress
from typing import Any

import numpy as np

from .._plain import is_table, same
from ..outcomes import numbers
from .cases import Case
from .data import data_relation, numeric_relation


def relate(actual: Any, expected: Any) -> str:
    """A sentence on how `actual` differs from `expected`, which quotes no value; or ""."""
    # Whatever a student's function returned, describing it must not raise.
    with suppress(Exception), np.errstate(all="ignore"):
        if same(actual, expected):
            return ""
        try:
            if is_table(expected) or isinstance(expected, bool):
                raise TypeError
            case = Case(numbers(actual), numbers(expected))
        except (TypeError, ValueError):
            relation = data_relation(actual, expected)
        else:
            relation = None if same(case.got, case.want) else numeric_relation([case])
        return f"The result {relation.phrase}." if relation else ""
    return ""
