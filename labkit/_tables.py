"""pandas objects as plain data. This is imported only when an exercise uses them.

`stored` and `restored` are those of _plain.py, which deal with the entries.
"""

from functools import partial
from typing import Any

import pandas as pd


def contents(value: Any) -> list[Any]:
    """The labels and entries of a frame, a series or an index, with None for what is missing."""
    if isinstance(value, pd.DataFrame):
        columns = [_entries(value.iloc[:, position]) for position in range(value.shape[1])]
        return [list(value.index), list(value.columns), columns]
    if isinstance(value, pd.Series):
        return [list(value.index), _entries(value)]
    return [list(value)]


def _entries(column: Any) -> Any:
    if column.dtype in (float, int):
        return column.to_numpy()
    pairs = zip(column.tolist(), column.isna(), strict=True)
    return [None if is_missing else entry for entry, is_missing in pairs]


def stored_pandas(value: Any, stored: Any) -> dict[str, Any]:
    if isinstance(value, pd.DataFrame):
        columns = [_column(value.iloc[:, at], stored) for at in range(value.shape[1])]
        return {"frame": columns, "index": stored(value.index), "columns": stored(value.columns)}
    if isinstance(value, pd.Series):
        labels = {"index": stored(value.index), "name": stored(value.name)}
        return {"series": _column(value, stored), **labels}
    if isinstance(value, pd.Index):
        levels = [_column(value.get_level_values(at), stored) for at in range(value.nlevels)]
        return {"levels": levels, "names": stored(list(value.names))}
    if isinstance(value, pd.Timestamp | pd.Timedelta | pd.Period):
        return {"scalar": type(value).__name__, "text": str(value)}
    if value is pd.NA or value is pd.NaT:
        return {"missing": "NA" if value is pd.NA else "NaT"}
    raise TypeError(f"an object of type {type(value).__name__}")


def restored_pandas(data: dict[str, Any], restored: Any) -> Any:
    column = partial(_restored_column, restored)
    if "frame" in data:
        columns = dict(enumerate(map(column, data["frame"])))
        index = restored(data["index"])
        frame = pd.DataFrame(columns, index=range(len(index)))
        return frame.set_axis(index).set_axis(restored(data["columns"]), axis=1)
    if "series" in data:
        series = column(data["series"]).set_axis(restored(data["index"]))
        return series.rename(restored(data["name"]))
    if "levels" in data:
        levels, names = list(map(column, data["levels"])), restored(data["names"])
        if len(levels) > 1:
            return pd.MultiIndex.from_arrays(levels, names=names)
        return pd.Index(levels[0], name=names[0])
    if "scalar" in data:
        return getattr(pd, data["scalar"])(data["text"])
    return getattr(pd, data["missing"])


def _column(column: Any, stored: Any) -> dict[str, Any]:
    found = {"entries": stored(column.tolist()), "dtype": str(column.dtype)}
    if isinstance(column.dtype, pd.CategoricalDtype):
        found |= {"categories": stored(column.dtype.categories), "ordered": column.dtype.ordered}
    return found


def _restored_column(restored: Any, data: dict[str, Any]) -> Any:
    dtype = data["dtype"]
    if "categories" in data:
        dtype = pd.CategoricalDtype(restored(data["categories"]), data["ordered"])
    return pd.Series(restored(data["entries"]), dtype=dtype)
