"""Plain data, such as text, containers and tables: storing it as JSON, and comparing it."""

import datetime
import sys
from collections.abc import Mapping
from decimal import Decimal
from fractions import Fraction
from numbers import Number
from typing import Any

import numpy as np

_AS_TEXT: dict[type, Any] = {
    complex: complex,
    Decimal: Decimal,
    Fraction: Fraction,
    datetime.date: datetime.date.fromisoformat,
    datetime.datetime: datetime.datetime.fromisoformat,
}


def is_table(value: Any) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(value, pandas.DataFrame | pandas.Series)


def _is_pandas(value: Any) -> bool:
    return type(value).__module__.partition(".")[0] == "pandas"


def _is_sparse(value: Any) -> bool:
    sparse = sys.modules.get("scipy.sparse")
    return sparse is not None and bool(sparse.issparse(value))


def stored(value: Any) -> Any:
    """`value` as JSON, in which a dictionary's first key says what it stands for."""
    if isinstance(value, np.ndarray):
        usual = value.size and value.dtype in (float, int, bool)
        form = {} if usual else {"dtype": str(value.dtype), "shape": value.shape}
        return {"array": stored((value if usual else value.ravel()).tolist()), **form}
    if isinstance(value, np.generic):
        return stored(value.item())
    if value is None or isinstance(value, int | float | str):
        return value
    if isinstance(value, list):
        return [stored(item) for item in value]
    if isinstance(value, Mapping):
        return {"dict": [[stored(key), stored(item)] for key, item in value.items()]}
    if isinstance(value, tuple | bytes):
        return {"tuple" if isinstance(value, tuple) else "bytes": stored(list(value))}
    if isinstance(value, set | frozenset):
        return {type(value).__name__: sorted(map(stored, value), key=repr)}
    if isinstance(value, range):
        return {"range": [value.start, value.stop, value.step]}
    if type(value) in _AS_TEXT:
        return {"text": str(value), "type": type(value).__name__}
    if isinstance(value, np.random.Generator):
        seeds: Any = value.bit_generator.seed_seq
        return {"seed": seeds.entropy}
    if _is_sparse(value):
        return {"sparse": stored(value.toarray()), "type": type(value).__name__}
    if _is_pandas(value):
        from ._tables import stored_pandas

        return {"pandas": stored_pandas(value, stored)}
    raise TypeError(f"an object of type {type(value).__name__}")


def restored(data: Any) -> Any:
    """A fresh copy of what `stored` was given."""
    if isinstance(data, list):
        return [restored(item) for item in data]
    if not isinstance(data, dict):
        return data
    kind, content = next(iter(data.items()))
    if kind == "array":
        array = np.array(restored(content), dtype=data.get("dtype"))
        return array.reshape(data.get("shape", array.shape))
    if kind == "text":
        return next(read for cls, read in _AS_TEXT.items() if cls.__name__ == data["type"])(content)
    if kind == "sparse":
        from scipy import sparse

        return getattr(sparse, data["type"])(restored(content))
    if kind == "pandas":
        from ._tables import restored_pandas

        return restored_pandas(content, restored)
    builders: dict[str, Any] = {"seed": np.random.default_rng, "range": lambda ends: range(*ends)}
    builders |= {cls.__name__: cls for cls in (dict, tuple, bytes, set, frozenset)}
    return builders[kind](restored(content))


def arguments_of(example: dict[str, Any]) -> dict[str, Any]:
    """Build fresh arguments from a stored example."""
    return {name: restored(data) for name, data in example["arguments"].items()}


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
    other = "a sparse matrix" if _is_sparse(value) else f"a {type(value).__name__}"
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
    if _is_sparse(one):
        return one.shape == other.shape and all_same(_entries(one), _entries(other))
    if _is_pandas(one) and hasattr(one, "shape"):
        from ._tables import contents

        return all_same(contents(one), contents(other))
    if _state(one) is not None and not callable(one):
        return same(_state(one), _state(other), rtol, atol)
    return bool(one == other)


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
