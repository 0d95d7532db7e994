"""What is true of a call's arguments. A right answer may rely on whatever every call had."""

from itertools import permutations
from typing import Any

import numpy as np

Facts = dict[tuple[str, ...], bool]


def is_whole(array: np.ndarray) -> bool:
    return bool((array == np.round(array)).all())


def classes_in(array: np.ndarray) -> np.ndarray:
    """The values of a vector of labels; none for any other array."""
    classes = np.unique(array) if array.size == len(array) and is_whole(array) else np.empty(0)
    return classes if len(classes) <= min(array.size / 2, 30) else np.empty(0)


def _is(values: Any, wanted: Any, scale: float = 1) -> bool:
    return bool((np.abs(values - wanted) <= 1e-6 * scale).all())


def _of_array(a: np.ndarray) -> dict[str, Any]:
    scale, spread = np.abs(a).max(), a.std(axis=0)
    facts = {
        "finite": np.isfinite(a).all(),
        "not negative": a.min() >= 0,
        "positive": a.min() > 0,
        "within 1": scale <= 1,
        "varied": np.ptp(a) > 0,
        "columns vary": spread.all(),
        "rows are not zero": a.ndim == 1 or a.any(axis=-1).all(),
        "centred": _is(a.mean(axis=0), 0, scale),
        "standardised": a.size > 4 and _is(spread * (np.abs(spread - 1) + abs(a.mean(axis=0))), 0),
        "unit rows": _is((a * a).sum(axis=-1), 1),
        "unit columns": _is((a * a).sum(axis=0), 1),
        "rows sum to 1": _is(a.sum(axis=-1), 1),
        "columns sum to 1": _is(a.sum(axis=0), 1),
    }
    if a.ndim == 1:
        steps = np.diff(a)
        facts |= {"distinct": len(np.unique(a)) == len(a), "from 0": len(a) > 3 and a[0] == 0}
        facts |= {"rising": (steps >= 0).all(), "falling": (steps <= 0).all()} if len(a) > 2 else {}
        facts["evenly spaced"] = len(a) > 3 and _is(steps, steps[0], scale)
        facts["labels from 0"] = is_whole(a) and a.min() == 0 and len(np.unique(a)) == a.max() + 1
    if a.ndim == 2:
        facts["orthonormal"] = facts["unit columns"] and _is(a.T @ a, np.eye(a.shape[1]))
        facts["ones first"] = _is(a[:, 0], 1)
        facts["labels last"] = is_whole(a[:, -1]) and spread[-1] > 0
        facts["full rank"] = min(a.shape) < 200 and np.linalg.matrix_rank(a) == min(a.shape)
    if a.ndim == 2 and a.shape[0] == a.shape[1]:
        facts |= {"symmetric": _is(a, a.T, scale), "keeps hands": np.linalg.slogdet(a)[0] > 0}
        facts |= {"upper": not np.tril(a, -1).any(), "lower": not np.triu(a, 1).any()}
        facts["no negative eigenvalue"] = np.linalg.eigvalsh(a)[0] > -1e-6 * scale
        facts["one diagonal"] = _is(np.diag(a), a[0, 0], scale)
    return facts


def facts_of(leaves: dict[str, Any]) -> Facts:
    """`leaves` are the numbers and arrays among the arguments, by where they are."""
    facts: dict[tuple[str, ...], Any] = {}
    arrays = {name: value for name, value in leaves.items() if np.ndim(value)}
    counts = {name: value for name, value in leaves.items() if isinstance(value, int)}
    sizes = {f"{name} {axis}": n for name, a in arrays.items() for axis, n in enumerate(a.shape)}
    for (one, a), (other, b) in permutations((sizes | counts).items(), 2):
        facts[one, "<", other], facts[one, "<=", other] = a < b, a <= b
    for name, array in arrays.items():
        facts[name, "finite"] = np.isfinite(array).all()
        known = _of_array(array.astype(float)) if facts[name, "finite"] else {}
        facts |= {(name, fact): holds for fact, holds in known.items()}
        if array.ndim == 1 and is_whole(array):
            values, often = np.unique(array, return_counts=True)
            for other, n in (sizes | counts).items():
                facts[name, "<", other] = values[-1] < n
                facts[name, "<=", other] = values[-1] <= n
            for other, n in counts.items():
                facts[name, "classes", other] = len(values) == n
                facts[name, "enough of each", other] = often.min() >= n
            for other in (other for other, b in arrays.items() if b.ndim == 1 and other != name):
                facts[name, "among", other] = np.isin(values, arrays[other]).all()
        for other, x in ((other, x) for other, x in leaves.items() if isinstance(x, float)):
            facts[name, "sums to at most", other] = array.sum() <= x
            facts[name, "spans", other] = array.min() <= x <= array.max()
    fractions = {name: value for name, value in leaves.items() if isinstance(value, float)}
    facts |= {(name, "within 1"): abs(x) <= 1 for name, x in fractions.items()}
    facts |= {(a, "<=", b): fractions[a] <= fractions[b] for a, b in permutations(fractions, 2)}
    return {fact: bool(holds) for fact, holds in facts.items()}
