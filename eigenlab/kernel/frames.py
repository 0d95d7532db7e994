"""Take pandas' and SciPy's tables apart and build them again, with their indexes and types.

Neither library is imported until one of its values arrives.
"""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

_SPARSE = {
    f"{layout}_{kind}"
    for layout in ("bsr", "coo", "csc", "csr", "dia", "dok", "lil")
    for kind in ("array", "matrix")
}


def taken_apart(value: Any) -> tuple[str, list[Any]] | None:
    """A name in BUILDERS and the arguments for it, if the value is one of these libraries'."""
    kind = type(value)
    if kind.__module__.startswith("scipy.sparse") and kind.__name__ in _SPARSE:
        entries = value.tocoo()
        return "sparse", [kind.__name__, value.shape, entries.data, entries.row, entries.col]
    if not kind.__module__.startswith("pandas"):
        return None
    parts = _pandas_parts(value, sys.modules["pandas"])
    return ("pandas", parts) if parts else None


def _pandas_parts(value: Any, pd: Any) -> list[Any]:
    if isinstance(value, pd.DataFrame):
        columns = [_column(value.iloc[:, number]) for number in range(value.shape[1])]
        return ["frame", columns, value.index, value.columns]
    if isinstance(value, pd.Series):
        return ["series", _column(value), value.index, value.name]
    if isinstance(value, pd.RangeIndex):
        return ["range", value.start, value.stop, value.step, value.name]
    if isinstance(value, pd.MultiIndex):
        codes = [np.asarray(level) for level in value.codes]
        return ["levels", list(value.levels), codes, list(value.names)]
    if isinstance(value, pd.Index):
        is_clock = isinstance(value, pd.DatetimeIndex | pd.TimedeltaIndex)
        return ["index", _column(value), value.name, value.freqstr if is_clock else None]
    if isinstance(value, pd.Categorical):
        return ["categorical", np.asarray(value.codes), value.dtype]
    if isinstance(value, pd.CategoricalDtype):
        return ["categories", value.categories, value.ordered]
    if isinstance(value, pd.api.extensions.ExtensionDtype):
        return ["dtype", str(value)]
    if isinstance(value, pd.api.extensions.ExtensionArray):
        return ["array", list(value), value.dtype]
    if value is pd.NA or value is pd.NaT:
        return ["NA" if value is pd.NA else "NaT"]
    if isinstance(value, pd.Timestamp):
        return ["timestamp", value.to_datetime64(), value.tz]
    if isinstance(value, pd.Timedelta):
        return ["timedelta", value.to_timedelta64()]
    if isinstance(value, pd.Period):
        return ["period", value.ordinal, value.freqstr]
    if isinstance(value, pd.Interval):
        return ["interval", value.left, value.right, value.closed]
    return []


def _column(values: Any) -> Any:
    return values.to_numpy() if isinstance(values.dtype, np.dtype) else values.array


def _pandas(name: str, *parts: Any) -> Any:
    import pandas as pd

    def series(values: Any, index: Any = None, name: Any = None) -> Any:
        return pd.Series(values, index, values.dtype, name)

    def frame(columns: list[Any], index: Any, labels: Any) -> Any:
        built = pd.DataFrame(dict(enumerate(map(series, columns))), pd.RangeIndex(len(index)))
        return built.set_axis(index).set_axis(labels, axis=1)

    def index(values: Any, name: Any, step: str | None) -> Any:
        built = pd.Index(values, values.dtype, name=name, tupleize_cols=False)
        return type(built)(built, freq=step) if step else built

    def timestamp(moment: np.datetime64, zone: Any) -> Any:
        return pd.Timestamp(moment, tz="UTC").tz_convert(zone) if zone else pd.Timestamp(moment)

    builders: dict[str, Callable[..., Any]] = {
        "frame": frame,
        "series": series,
        "index": index,
        "range": lambda *ends: pd.RangeIndex(*ends[:3], name=ends[3]),
        "levels": lambda levels, codes, names: pd.MultiIndex(levels, codes, names=names),
        "categorical": lambda codes, dtype: pd.Categorical.from_codes(codes, dtype=dtype),
        "categories": pd.CategoricalDtype,
        "dtype": pd.api.types.pandas_dtype,
        "array": pd.array,
        "NA": lambda: pd.NA,
        "NaT": lambda: pd.NaT,
        "timestamp": timestamp,
        "timedelta": pd.Timedelta,
        "period": lambda ordinal, step: pd.Period(ordinal=ordinal, freq=step),
        "interval": pd.Interval,
    }
    return builders[name](*parts)


def _sparse(name: str, shape: tuple[int, ...], data: Any, rows: Any, columns: Any) -> Any:
    import scipy.sparse

    if name not in _SPARSE:
        raise ValueError(name)
    # Of the layouts, only this one's constructor checks that every index is in range.
    entries = scipy.sparse.coo_array((data, (rows, columns)[-len(shape) :]), shape)
    return getattr(scipy.sparse, name)(entries)


BUILDERS: dict[str, Callable[..., Any]] = {"pandas": _pandas, "sparse": _sparse}
