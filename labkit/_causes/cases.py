"""The terms in which a wrong result is compared with the right one."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np


@dataclass
class Case:
    got: np.ndarray
    want: np.ndarray
    arguments: dict[str, Any] = field(default_factory=dict)
    results: dict[str, np.ndarray] = field(default_factory=dict)  # all that was expected


class Relation(NamedTuple):
    """`phrase` follows "The result", and quotes no value. With no `hint`, it names no cause."""

    phrase: str
    hint: str = ""


def close(one: Any, other: Any, rtol: float = 1e-4) -> bool:
    if np.shape(one) != np.shape(other) or not np.size(one) or not np.isfinite(other).all():
        return False
    slack = 1e-6 * np.abs(other).max() + 1e-9
    return bool((np.abs(one - other) <= slack + rtol * np.abs(other)).all())


def always(cases: list[Case], holds: Callable[[Case], Any]) -> bool:
    """A test that makes no sense for one of the cases does not hold."""
    with suppress(ValueError, IndexError, TypeError, KeyError, ArithmeticError):
        return all(holds(case) for case in cases)
    return False


def evidence(cases: list[Case]) -> int:
    """How many different numbers a relation has to account for."""
    sizes = np.concatenate([np.abs(case.want).ravel()[:2000] for case in cases])
    return len(np.unique(sizes[sizes > 1e-9].round(7)))
