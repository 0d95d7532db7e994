"""Plain data, such as text, containers and tables: comparing it."""

import sys
from collections.abc import Mapping
from numbers import Number
from typing import Any

import numpy as np


def is_table(value: Any) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(value, pandas.DataFrame | pandas.Series)


def _is_pandas(value: Any) -> bool:
    return type(value).__module__.partition(".")[0] == "pandas"


def is_sparse(value: Any) -> bool:
    sparse = sys.modules.get("scipy.sparse")
    return sparse is not None and bool(sparse.issparse(value))


def numbers(value: Any) -> np.ndarray:
    """Return `value` as floats. Lists will do, and so will complex with no imaginary part."""
    array = np.asarray(value)
    if array.dtype.kind not in "biufc":
        raise TypeError(f"expected numbers, not {type(value).__name__}")
    if array.dtype.kind == "c" and np.any(np.abs(array.imag) > 1e-7 * (1 + np.abs(array).max())):
        raise TypeError("expected real numbers, not complex ones")
    return np.array(array.real, dtype=float)


def as_whole(array: np.ndarray) -> np.ndarray:
    """The array as integers, if that changes no entry."""
    is_whole = (np.abs(array) < 2**53).all() and (array == array.round()).all()
    return array.astype(int) if is_whole else array


def kind_of(value: Any) -> str:
    """What a student would call the value. Values of different kinds are never the same."""
    kinds: list[tuple[Any, str]] = [
        (type(None), "None"),
        (bool | np.bool_, "a boolean"),
        (Number, "a number"),
        (str, "a string"),
        (list | np.ndarray | range, "a list or array"),
        (tuple, "a tuple"),
        (Mapping, "a dictionary"),
        (set | frozenset, "a set"),
    ]
    other = "a sparse matrix" if is_sparse(value) else f"a {type(value).__name__}"
    return next((name for cls, name in kinds if isinstance(value, cls)), other)


def same(one: Any, other: Any, rtol: float = 0, atol: float = 0) -> bool:
    """Whether two values hold the same things. NaN equals NaN, and whole numbers are exact."""

    def all_same(these: Any, those: Any) -> bool:
        pairs = zip(these, those, strict=False)
        return len(these) == len(those) and all(same(a, b, rtol, atol) for a, b in pairs)

    if one is other or isinstance(one, np.random.Generator | np.random.RandomState):
        return True  # a source of randomness is meant to move on
    if isinstance(one, np.ndarray) and isinstance(other, np.ndarray):
        if one.shape != other.shape:
            return False
        if one.dtype.kind in "fc" and other.dtype.kind in "biufc":
            return bool(np.allclose(one, other, rtol, atol, equal_nan=True))
        return bool(np.array_equal(one, other)) or all_same(
            one.ravel().tolist(), other.ravel().tolist()
        )
    one, other = (v.tolist() if isinstance(v, np.ndarray | np.generic) else v for v in (one, other))
    if kind_of(one) != kind_of(other):
        return False
    if isinstance(one, float | complex) or isinstance(other, float | complex):
        return bool(np.isclose(complex(one), complex(other), rtol, atol, equal_nan=True))
    if isinstance(one, list | tuple | range):
        return all_same(one, other)
    if isinstance(one, Mapping):
        return one.keys() == other.keys() and all(same(one[k], other[k], rtol, atol) for k in one)
    if is_sparse(one):
        return one.shape == other.shape and all_same(_entries(one), _entries(other))
    if _is_pandas(one) and hasattr(one, "shape"):
        return all_same(_contents(one), _contents(other))
    if _state(one) is not None and not callable(one):
        return same(_state(one), _state(other), rtol, atol)
    return bool(one == other)


def _contents(value: Any) -> list[Any]:
    """The labels and entries of a frame, a series or an index, with None for what is missing."""
    if not is_table(value):
        return [list(value)]
    if value.ndim == 2:
        return [list(value.index), list(value.columns), [column for _, column in value.items()]]
    if value.dtype in (float, int):
        return [list(value.index), value.to_numpy()]
    return [list(value.index), value.astype(object).where(value.notna(), None).tolist()]


def _entries(matrix: Any) -> list[np.ndarray]:
    rows = matrix.tocsr(copy=True)
    rows.sum_duplicates()
    rows.eliminate_zeros()
    return [rows.indptr, rows.indices, rows.data]


def _state(value: Any) -> Any:
    """The attributes of an object that `==` would compare by identity, or stumble over."""
    if hasattr(value, "__dataclass_fields__"):
        return {name: getattr(value, name) for name in value.__dataclass_fields__}
    if type(value).__eq__ is vars(object)["__eq__"] and not _is_pandas(value):
        return value.__getstate__() or {}
    return None
