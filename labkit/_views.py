"""A view reduces a result to what all right answers have in common."""

from collections.abc import Callable
from numbers import Real
from typing import Any

import numpy as np

from ._literals import arguments_of
from ._plain import is_table, numbers, same

Parts = dict[str, np.ndarray]


def regardless(value: Any, up_to: str) -> Any:
    """One form for all the results that differ only in what `up_to` names, if it names anything."""
    if up_to and isinstance(value, tuple):
        return tuple(regardless(part, up_to) for part in value)
    if up_to == "order" and is_table(value):
        return value.sort_index()
    if up_to == "order" and isinstance(value, list | np.ndarray):
        return sorted(value, key=_rank)
    if up_to.endswith("signs") and isinstance(value, list | np.ndarray) and np.ndim(value):
        columns = numbers(value).T if up_to == "row signs" else numbers(value)
        # Unlike the largest entry, this sum does not tie in vectors such as (1, -1).
        leaning = np.tensordot(np.cos(np.arange(len(columns)) + 0.5), columns, 1)
        columns = columns * np.where(leaning < 0, -1, 1)
        return columns.T if up_to == "row signs" else columns
    return value


def _rank(item: Any) -> Any:
    if isinstance(item, list | tuple | np.ndarray | set | frozenset):
        ranks = [_rank(part) for part in item]
        return 0, sorted(ranks) if isinstance(item, set | frozenset) else ranks
    return (1, float(f"{item:.7g}")) if isinstance(item, Real) else (2, str(item))


def _either_sign(parts: Parts, *_: Any) -> Parts:
    """Flip each direction so that its largest entry is positive, and its scores with it."""
    leader = parts.get("eigenvectors", next(iter(parts.values())))
    if leader.ndim == 0 or leader.size == 0:
        return parts
    largest = np.take_along_axis(leader, np.abs(leader).argmax(axis=0)[None], axis=0)
    signs = np.where(largest < 0, -1, 1)
    return {
        label: part * signs if part.ndim and part.shape[1:] == leader.shape[1:] else part
        for label, part in parts.items()
    }


def _tied(parts: Parts, _: Any, example: dict[str, Any]) -> Parts:
    """Where eigenvalues are equal, any orthonormal basis of their space is right.

    The first argument is the matrix itself or, if there are scores as well, the centred data.
    """
    given = next(iter(arguments_of(example).values()))
    values, vectors = parts["eigenvalues"], parts["eigenvectors"]
    scores = [part for label, part in parts.items() if not label.startswith("eigen")]
    matrix = np.cov(given.T, bias=True) if scores else given
    if values.ndim != 1 or vectors.shape != (len(matrix), len(values)):
        return {}
    facts = {
        "the eigenvectors should have length 1 and be at right angles": np.allclose(
            vectors.T @ vectors, np.eye(len(values)), atol=1e-5
        ),
        "each eigenvector should belong to its eigenvalue": np.allclose(
            matrix @ vectors, vectors * values, atol=1e-5
        ),
        "the scores should belong to the eigenvectors": all(
            same(part, given @ vectors, atol=1e-5) for part in scores
        ),
    }
    return {"eigenvalues": values, **{fact: np.array(holds) for fact, holds in facts.items()}}


def _finite_non_negative(parts: Parts, *_: Any) -> Parts:
    facts = {}
    for label, part in parts.items():
        facts[f"{label} should hold no NaN or infinity"] = np.array(np.isfinite(part).all())
        facts[f"{label} should have no negative entry"] = np.array(not (part < 0).any())
    return facts


def _shuffled(parts: Parts, function: Any, example: dict[str, Any]) -> Parts:
    (result,) = parts.values()
    X, same_rng = arguments_of(example).values()
    if result.shape != X.shape:
        return {}
    again = numbers(function(X.copy(), same_rng))
    reseeded = numbers(function(X.copy(), np.random.default_rng(2024)))
    orders = {tuple(column.argsort()) for column in result.T}
    facts = {
        "every entry should stay in its column": all(map(set.issubset, map(set, result.T), X.T)),
        "a column should keep all its entries": np.array_equal(np.sort(result, 0), np.sort(X, 0)),
        "every column should change order": (result != X).any(axis=0).all(),
        "each column should get an order of its own": len(orders) == X.shape[1],
        "entries should move between rows": not np.array_equal(np.sort(result, 1), np.sort(X, 1)),
        "the same seed should give the same result": np.array_equal(result, again),
        "another seed should give another result": not np.array_equal(result, reseeded),
        "neighbours should be separated": any(len(set(np.diff(o) % len(X))) > 1 for o in orders),
    }
    return {fact: np.array(holds) for fact, holds in facts.items()}


VIEWS: dict[str, Callable[..., Parts]] = {
    "values": lambda parts, *_: parts,
    "either-sign": _either_sign,
    "column signs": lambda parts, *_: {n: regardless(p, "column signs") for n, p in parts.items()},
    "row signs": lambda parts, *_: {n: regardless(p, "row signs") for n, p in parts.items()},
    "finite-non-negative": _finite_non_negative,
    "shuffled": _shuffled,
    "tied": _tied,
}
