"""Values as the Python that an instructor would type."""

import inspect
from collections.abc import Iterable
from typing import Any

import numpy as np

from labkit._plain import is_table

from .layout import listed
from .watching import notebook


def literal(value: Any, digits: int = 8) -> str:
    """Raises TypeError for what cannot be written down."""

    def each(items: Iterable[Any]) -> list[str]:
        return [literal(item, digits) for item in items]

    if isinstance(value, np.ndarray) and value.dtype.kind in "biufcUO":
        return f"np.array({literal(value.tolist(), digits)})"
    if isinstance(value, np.generic):
        return literal(value.item(), digits)
    if isinstance(value, float):
        return repr(float(f"{value:.{digits}g}")) if np.isfinite(value) else f'float("{value}")'
    if value is None or type(value) in (bool, int, complex, str, bytes, range):
        return repr(value)
    if isinstance(value, dict):
        pairs = zip(each(value), each(value.values()), strict=True)
        return listed("{", [f"{key}: {item}" for key, item in pairs], "}")
    if isinstance(value, list):
        return listed("[", each(value), "]")
    if isinstance(value, tuple):
        return listed("(", each(value), ",)" if len(value) == 1 else ")").replace(",\n,)", ",\n)")
    if isinstance(value, set | frozenset):
        text = listed("{", sorted(each(value)), "}") if value else "set()"
        return text if isinstance(value, set) else f"frozenset({text})"
    if is_table(value):
        return _table(value, digits)
    if type(value).__name__ in ("Timestamp", "Timedelta"):
        return f"pd.{value!r}"
    if inspect.isroutine(value) and notebook.get(name := value.__name__) is value:
        return name
    raise TypeError(f"it holds a {type(value).__name__}, which a test cannot write down")


def _table(table: Any, digits: int) -> str:
    data = table.to_dict("list") if table.ndim == 2 else table.tolist()
    parts = [literal(data, digits)]
    if (index := table.index.tolist()) != list(range(len(table))):
        parts.append(f"index={literal(index)}")
    return listed(f"pd.{type(table).__name__}(", parts, ")")
