"""Plain data as the Python that would make it, in checks.json and in drafted tests."""

import datetime
from collections.abc import Callable, Mapping
from decimal import Decimal
from fractions import Fraction
from importlib import import_module
from typing import Any

import numpy as np

from ._plain import is_sparse, is_table

_BY_REPR = (type(None), bool, int, complex, str, bytes, range, Decimal, Fraction)
_NAMES = {"np": np, "datetime": datetime, "Decimal": Decimal, "Fraction": Fraction}


def _on_one_line(opening: str, items: list[str], closing: str) -> str:
    return opening + ", ".join(items) + closing


def stored(value: Any, digits: int = 17, listed: Callable[..., str] = _on_one_line) -> str:
    """Raises TypeError for what is not plain data."""

    def each(*items: Any) -> list[str]:
        return [stored(item, digits, listed) for item in items]

    def call(function: str, *arguments: Any, **options: Any) -> str:
        named = [f"{name}={each(item)[0]}" for name, item in options.items() if item is not None]
        return listed(f"{function}(", each(*arguments) + named, ")")

    kind = type(value).__name__
    if isinstance(value, np.generic):
        return each(value.item())[0]
    if isinstance(value, float):
        return repr(float(f"{value:.{digits}g}")) if np.isfinite(value) else f'float("{value}")'
    if type(value) in _BY_REPR:
        return repr(value)
    if type(value) in (datetime.date, datetime.datetime):
        return call(f"datetime.{kind}.fromisoformat", value.isoformat())
    if isinstance(value, np.ndarray):
        is_usual = value.size and value.dtype in (float, int, bool)
        dtype = "" if is_usual else f', dtype="{value.dtype}"'
        shape = f".reshape{value.shape}" if value.ndim > 1 and not value.size else ""
        return f"np.array({each(value.tolist())[0]}{dtype}){shape}"
    if isinstance(value, Mapping):
        return listed("{", [": ".join(each(*pair)) for pair in value.items()], "}")
    if isinstance(value, list):
        return listed("[", each(*value), "]")
    if isinstance(value, tuple):
        return f"({each(*value)[0]},)" if len(value) == 1 else listed("(", each(*value), ")")
    if isinstance(value, set | frozenset):
        return listed(f"{kind}([", sorted(each(*value)), "])")
    if isinstance(value, np.random.Generator):
        seeds: Any = value.bit_generator.seed_seq
        return call("np.random.default_rng", seeds.entropy)
    if is_sparse(value):
        return call(f"sparse.{kind}", value.toarray())
    if kind in ("Timestamp", "Timedelta", "Period", "NaTType", "NAType"):
        return f"pd.{value!r}".replace("<NA>", "NA")
    if kind == "Categorical":
        return call("pd.Categorical", value.tolist(), value.categories, value.ordered)
    if kind == "MultiIndex":
        return call("pd.MultiIndex.from_tuples", value.tolist(), names=list(value.names))
    if is_table(value):
        index = None if list(value.index) == list(range(len(value))) else value.index
        if value.ndim == 1:
            return call("pd.Series", _entries(value), index=index, name=value.name)
        columns = [_entries(column) for _, column in value.items()]
        is_plain = value.columns.is_unique and value.columns.names == [None]
        labels = value.columns if is_plain else range(len(columns))
        frame = call("pd.DataFrame", dict(zip(labels, columns, strict=True)), index=index)
        return frame if is_plain else frame + call(".set_axis", value.columns, axis=1)
    if type(value).__module__.startswith("pandas") and kind.endswith("Index"):
        return call("pd.Index", _entries(value), name=value.name)
    if type(value).__module__.startswith("pandas") and kind.endswith("Array"):
        return call("pd.array", value.tolist(), dtype=str(value.dtype))
    raise TypeError(f"an object of type {kind}")


def _entries(column: Any) -> Any:
    """A list, where pandas would find the same type again."""
    is_usual = str(column.dtype) in ("float64", "int64", "bool", "object", "str")
    return column.tolist() if is_usual else column.array


def restored(text: str) -> Any:
    """A fresh copy of what `stored` was given."""
    slow = {"pd": "pandas", "sparse": "scipy.sparse"}
    return eval(text, _NAMES | {n: import_module(m) for n, m in slow.items() if f"{n}." in text})


def arguments_of(example: dict[str, Any]) -> dict[str, Any]:
    return {name: restored(text) for name, text in example["arguments"].items()}
