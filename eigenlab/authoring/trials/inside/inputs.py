"""Small inputs like those of the recorded calls: cut down, varied, and with the same facts."""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from labkit._literals import stored
from labkit._plain import is_table

from . import watching
from .facts import classes_in, facts_of, is_whole
from .layout import listed

_SMALL = 6  # a size up to this may mean something, as 3 does in space, and is kept
TINY = 1e-12
_WANTED, _TRIES, _LONGEST = 30, 400, 1800
_UNEVEN = re.compile(r"(?i)uneven|irregular|non-?uniform|not [\w ]{0,15}(even|equal|uniform)")
_rounded = np.vectorize(lambda x: float(f"{x:.3g}"), otypes=[float])


def literal(value: Any, digits: int = 8) -> str:
    """A function of the notebook's goes by its name."""
    if callable(value) and watching.notebook.get(name := getattr(value, "__name__", "")) is value:
        return name
    try:
        return stored(value, digits, listed)
    except TypeError as error:
        raise TypeError(f"a test cannot write down {error}") from None


def mapped(value: Any, change: Callable[[str, Any], Any], place: str = "") -> Any:
    """Change each part of a value. A list of numbers is one part, and goes by as an array."""
    if isinstance(value, dict) and (len(value) <= _SMALL or not place):
        return {key: mapped(item, change, f"{place}{key} ") for key, item in value.items()}
    if isinstance(value, list | tuple) and value:
        items = [x for row in value for x in (row if isinstance(row, list) else [row])]
        if all(isinstance(item, int | float | np.number) for item in items):
            with suppress(ValueError):  # rows of different lengths
                return type(value)(change(place, np.array(value)).tolist())
        if isinstance(value, tuple) or isinstance(value[0], np.ndarray) and len(value) <= _SMALL:
            return type(value)(mapped(item, change, f"{place}{n} ") for n, item in enumerate(value))
    return change(place, value.item() if isinstance(value, np.generic) else value)


def _parts(call: dict[str, Any]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    mapped(call, found.setdefault)
    return found


def _is_numeric(value: Any) -> bool:
    is_array = isinstance(value, np.ndarray) and value.ndim and value.size
    return bool(value.dtype.kind in "biuf" if is_array else type(value) in (int, float))


def _facts(call: dict[str, Any]) -> dict[tuple[str, ...], bool]:
    parts = _parts(call).items()
    return facts_of({n: v for n, v in parts if _is_numeric(v) and not watching.GUARD.match(n)})


def _shape(value: Any) -> tuple[int, ...]:
    if is_table(value) or isinstance(value, list | set | dict):
        return (len(value),)
    return value.shape if isinstance(value, np.ndarray) else ()


class _Variation:
    """Axes of one length are cut alike, in all the arguments."""

    def __init__(self, calls: list[dict[str, Any]], needs: set[Any], rng: Any, turn: int) -> None:
        self._calls, parts = calls, calls[turn // 2 % len(calls)]
        self._parts, self._needs, self._rng, self._made = parts, needs, rng, dict[str, Any]()
        self._redraws = turn % 2 == 1
        self._kept: dict[int, np.ndarray] = {}
        self._is_alone = len(parts) == 1
        size = 2
        for length in (lengths := sorted({n for part in parts.values() for n in _shape(part)})):
            # The model may need a length as it is, such as that of a global variable.
            if length <= _SMALL or (length < 70 and turn > _TRIES / 8 and rng.random() < 0.4):
                self._kept[length], size = np.arange(length), max(size, length)
            else:
                size = max(size + int(rng.integers(1, 3)), 5 * (length == lengths[-1]))
                self._kept[length] = self._chosen(length, min(size, length))
                size = len(self._kept[length])

    def _chosen(self, length: int, size: int) -> np.ndarray:
        weights = np.ones(length)
        for array in (a for a in self._parts.values() if _is_numeric(a) and length in _shape(a)):
            if len(array) == length and len(classes := classes_in(array)):
                count = len(self._kept.get(len(classes), classes[:3]))
                weights *= array.ravel() <= classes[count - 1]
                size = max(size, 3 * count + int(self._rng.integers(3)))
            elif array.ndim == 2 and array.shape[1] == length:  # most columns may be nearly blank
                weights *= (
                    0.01 + np.nan_to_num(array[:200] > array[:200].min(axis=0)).mean(axis=0) ** 2
                )
        size = min(size, int(np.count_nonzero(weights)))
        chosen = np.sort(self._rng.choice(length, size, replace=False, p=weights / weights.sum()))
        for end in (0, -1):  # which may hold a constant, or the labels
            chosen[end] = end % length if weights[end] and self._rng.random() < 0.4 else chosen[end]
        return np.asarray(chosen)

    def __call__(self, place: str, value: Any) -> Any:
        rng = self._rng
        if isinstance(value, np.ndarray) and value.size and value.ndim:
            cut = value[np.ix_(*(self._kept[n] for n in value.shape))]
            self._made[place] = self._array(place, value, cut) if _is_numeric(value) else cut
            return self._made[place]
        if type(value) is int:
            return self._count(value)
        if type(value) is float and abs(value) > 1e-3:
            for other, made in self._made.items() if rng.random() < 0.25 else ():
                if (other, "spans", place) in self._needs:  # beyond it, the model may raise
                    return float(_rounded(made.max() + np.ptp(made) / 100))
            return float(_rounded(value * rng.choice([1, *rng.uniform(0.5, 1.5, 3)])))
        if type(value) is str and value and (" " in value.strip() or self._is_alone):
            pieces, gap = (value.split(" "), " ") if " " in value.strip() else (list(value), "")
            start = rng.integers(len(pieces) // 2 + 1)
            return gap.join(pieces[start:][: rng.integers(2, 14)])
        if not any(_shape(value)):
            return value
        rows = self._kept[len(value)]
        if len(rows) == len(value) > 2 and len(self._kept) == 1:
            rows = np.delete(rows, self._made.setdefault("", rng.integers(len(rows))))
        if is_table(value):
            is_numbered = value.index.equals(type(value.index)(range(len(value))))
            return value.iloc[rows].reset_index(drop=True) if is_numbered else value.iloc[rows]
        items = list(value.items() if isinstance(value, dict) else value)
        return (dict if isinstance(value, dict) else type(value))(items[row] for row in rows)

    def _count(self, value: int) -> int:
        if value in self._kept or value < 2:
            return len(self._kept[value]) if value in self._kept and value > 2 else value
        above = [len(kept) for length, kept in self._kept.items() if length > value]
        if above or self._kept:
            return int(self._rng.integers(2, max(min(above, default=min(value + 3, 12)), 3)))
        return int(self._rng.integers(max(value // 2, 2), value + 4))

    def _array(self, place: str, whole: np.ndarray, cut: np.ndarray) -> np.ndarray:
        rng, needs = self._rng, {fact[1] for fact in self._needs if fact[0] == place}
        for other, made in self._made.items():
            if (place, "among", other) in self._needs and len(np.unique(made)) >= len(cut):
                return np.asarray(rng.choice(np.unique(made), len(cut), replace=False))
        is_small = whole.size <= _SMALL**2
        seen = [call[place] for call in self._calls if is_small and _is_numeric(call.get(place))]
        columns = whole[:, self._kept[whole.shape[1]]] if whole.ndim == 2 else whole.ravel()
        columns = np.concatenate(list(map(np.ravel, seen))) if is_small else columns
        if whole.dtype.kind != "f":
            ends = [n for n in self._kept if n / 4 <= whole.max() <= n and n > _SMALL]
            if whole.ndim == 1 and ends and not len(classes_in(whole)):  # positions along an axis
                cut = (cut / ends[0] * len(self._kept[ends[0]])).astype(whole.dtype)
            elif cut.size == whole.size and whole.dtype != bool:
                cut = rng.integers(columns.min(), int(columns.max()) + 1, cut.shape)
        elif "symmetric" in needs:
            if self._redraws and "no negative eigenvalue" in needs:
                root = rng.normal(size=(len(cut), len(cut) + 2)).round(1)
                return np.asarray(root @ root.T * _rounded(np.abs(cut).max() / len(cut)))
            order = rng.permutation(len(cut))
            return np.asarray(cut[np.ix_(order, order)])
        elif self._redraws or cut.size == whole.size:
            drawn = rng.uniform(*np.nan_to_num([columns.min(0), columns.max(0)]), cut.shape)
            are_whole = (columns == columns.round()).all(axis=0)
            drawn = np.where(are_whole, drawn.round(), drawn)
            is_discrete = (
                are_whole & (np.ptp(columns, axis=0) < 30) & (not is_small)
            )  # as labels are
            is_zero = (cut == 0) & bool(needs & {"upper", "lower"})
            cut = np.where(is_discrete | is_zero | np.isnan(cut), cut, drawn)
        return _restored(cut if is_whole(cut) else _rounded(cut), needs)


def _restored(array: np.ndarray, needs: set[str]) -> np.ndarray:
    """The array, with those of the facts that chance would not bring about."""
    if needs & {"rising", "falling"}:
        array = np.sort(array)[:: 1 if "rising" in needs else -1]
    if "evenly spaced" in needs:
        array = array[0] + (array[1] - array[0]) * np.arange(len(array))
    if "centred" in needs:
        array = array - array.mean(axis=0)
    if "standardised" in needs:  # but for constant columns
        spread = array.std(axis=0)
        array = np.where(spread > 1e-9, (array - array.mean(axis=0)) / spread.clip(1e-9), array)
    if "orthonormal" in needs:
        return np.asarray(np.linalg.qr(array)[0])
    for lines, axis in (("rows", -1), ("columns", 0)):
        if f"unit {lines}" in needs or f"{lines} sum to 1" in needs:
            norm = 2 if f"unit {lines}" in needs else 1
            array = array / np.linalg.norm(array, norm, axis, keepdims=True)
    return array


def _written(call: dict[str, Any]) -> dict[str, str]:
    """A guard is made tiny, so that it does not matter where an answer puts it."""
    if any(isinstance(part, np.random.Generator) for part in _parts(call).values()):
        raise TypeError("a test cannot write down what a generator draws")
    guards = [n for n, v in call.items() if watching.GUARD.match(n) and isinstance(v, float)]
    tiny = {name: TINY for name in guards if call[name] <= 0.01}
    return {name: literal(value) for name, value in (call | tiny).items()}


def inputs_for(key: str, told: str) -> list[tuple[dict[str, str], str]] | str:
    """Arguments, each set "seen", "varied" or "beyond" the range of its data; or why none."""
    calls, rng, found = watching.calls[key], np.random.default_rng(0), dict[str, Any]()
    facts, parts = [_facts(call) for call in calls], [_parts(call) for call in calls]
    needs = {fact for some in facts for fact in some if all(f.get(fact, True) for f in facts)}
    needs -= {fact for fact in needs if fact[1] == "evenly spaced" and _UNEVEN.search(told)}
    problem = "no small input is like the notebook's" if calls else "the notebook never calls it"
    for turn in range(-len(calls), _TRIES if calls else 0):
        number, kind = turn // 2 % len(calls) if turn >= 0 else turn, "seen"
        call = calls[number]
        try:
            if turn >= 0:
                call = mapped(call, _Variation(parts, needs, rng, turn))
                lacks = {f[1] for f, holds in _facts(call).items() if f in needs and not holds}
                kind = "beyond" if lacks == {"spans"} else "" if lacks else "varied"
            is_small = all(np.prod(getattr(p, "shape", 1)) < 400 for p in _parts(call).values())
            longest = _LONGEST / 3 if kind == "seen" else _LONGEST
            if kind and is_small and len(str(written := _written(call))) < longest:
                found.setdefault(str(written), (written, kind))
        except Exception as error:  # a variation of an odd argument may make no sense
            problem = str(error) if "write down" in str(error) else problem
        if len(found) >= _WANTED and turn > _TRIES / 5:
            break
    return list(found.values()) or problem
