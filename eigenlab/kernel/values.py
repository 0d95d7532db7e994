"""The values that can be copied between processes, as JSON beside blocks of bytes.

Only these exact types are copied, so a value arrives as what it was. The rest are lent.
"""

import datetime as dt
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
from numpy.lib.format import descr_to_dtype, dtype_to_descr

from ..files import MB
from . import frames

MESSAGE_LIMIT = 64 * MB
_LONGEST_PLAIN_INTEGER = 10**100
_NUMBER_LISTS: dict[frozenset[type], str] = {
    frozenset([float]): "floats",
    frozenset([np.float64]): "numpy floats",
}


class BadMessage(Exception):
    """Too large, or not in the form that this module writes."""


@dataclass(frozen=True, eq=False)
class Opaque:
    """What arrives in place of a value that is neither copied nor lent. It equals nothing."""

    type_name: str


class Lender:
    """Lends nothing. `Link` is the one that does."""

    def lend(self, value: Any) -> list[Any]:
        return [type(value).__name__]

    def borrow(self, *description: Any) -> Any:
        return Opaque(*description)


def _attributes(names: str) -> Callable[[Any], list[Any]]:
    return lambda value: [getattr(value, name) for name in names.split()]


def _generator(entropy: int, state: dict[str, Any]) -> np.random.Generator:
    generator = np.random.default_rng(int(entropy))
    generator.bit_generator.state = state
    return generator


def _objects(shape: tuple[int, ...], items: list[Any]) -> np.ndarray:
    return np.fromiter(items, object, len(items)).reshape(shape)


_CLOCK = "hour minute second microsecond tzinfo"
# How to take each type apart, and how to build it from those parts.
_FORMS: dict[type, tuple[Callable[[Any], list[Any]], Callable[..., Any]]] = {
    **{kind: (list, lambda *items, k=kind: k(items)) for kind in (tuple, set, frozenset)},
    **{
        kind: (lambda d: [*map(list, d.items())], lambda *pairs, k=kind: k(dict(pairs)))
        for kind in (dict, OrderedDict, Counter)
    },
    **{
        kind: (_attributes(names), kind)
        for kind, names in {
            complex: "real imag",
            range: "start stop step",
            slice: "start stop step",
            Fraction: "numerator denominator",
            dt.date: "year month day",
            dt.time: _CLOCK,
            dt.datetime: f"year month day {_CLOCK}",
            dt.timedelta: "days seconds microseconds",
            ZoneInfo: "key",
        }.items()
    },
    **{
        kind: (lambda data: [np.frombuffer(data, "u1")], lambda a, k=kind: k(a.tobytes()))
        for kind in (bytes, bytearray)
    },
    int: (lambda number: [hex(number)], lambda text: int(text, 16)),
    Decimal: (lambda number: [str(number)], Decimal),
    dt.timezone: (lambda zone: [zone.utcoffset(None)], dt.timezone),
    type(...): (lambda _: [], lambda: ...),
    deque: (lambda queue: [list(queue), queue.maxlen], deque),
    defaultdict: (lambda d: [d.default_factory, dict(d)], defaultdict),
    np.ndarray: (lambda array: [array.shape, list(array.flat)], _objects),
    np.matrix: (lambda matrix: [np.asarray(matrix)], lambda array: array.view(np.matrix)),
    np.ma.MaskedArray: (lambda array: [array.data, array.mask], np.ma.MaskedArray),
    np.random.Generator: (
        lambda rng: [rng.bit_generator.seed_seq.entropy, rng.bit_generator.state],
        _generator,
    ),
}
_BUILDERS: dict[str, Callable[..., Any]] = {
    **{kind.__name__: build for kind, (_, build) in _FORMS.items()},
    "floats": lambda array: array.ravel().tolist(),
    "numpy floats": lambda array: list(array.ravel()),
    "dtype": np.dtype,
    **frames.BUILDERS,
}


def check_size(size: int) -> None:
    if size > MESSAGE_LIMIT:
        raise BadMessage(f"the value is larger than {MESSAGE_LIMIT // MB} MB")


class Encoder:
    def __init__(self, lender: Lender) -> None:
        self._lender = lender
        self.blocks: list[memoryview] = []
        self.size = 0

    def encode(self, value: Any) -> Any:
        kind = type(value)
        if value is None or kind in (bool, float, str):
            return value
        if kind is int and abs(value) < _LONGEST_PLAIN_INTEGER:
            return value
        if kind in (list, tuple, set):
            check_size(8 * len(value))
        if kind is list:
            # A matrix may come as lists, and its numbers are too many to take one by one.
            if name := _NUMBER_LISTS.get(frozenset(map(type, value))):
                return {name: [self.encode(np.array(value))]}
            return [self.encode(item) for item in value]
        is_scalar = issubclass(kind, np.generic) and kind.__module__ == "numpy"
        if (kind is np.ndarray or is_scalar) and not value.dtype.hasobject:
            array = np.asarray(value)
            self.size += array.nbytes
            check_size(self.size)
            self.blocks.append(array.ravel().view(np.uint8).data)
            form = [self.encode(dtype_to_descr(array.dtype)), array.shape]
            return {"scalar" if is_scalar else "array": form}
        name, parts = self._taken_apart(value)
        return {name: [self.encode(part) for part in parts]}

    def _taken_apart(self, value: Any) -> tuple[str, list[Any]]:
        kind = type(value)
        if kind in _FORMS and (kind is not np.random.Generator or _is_usual(value)):
            return kind.__name__, _FORMS[kind][0](value)
        if issubclass(kind, np.dtype) and value.kind != "T":
            return "dtype", [dtype_to_descr(value)]
        return frames.taken_apart(value) or ("lent", self._lender.lend(value))


class Decoder:
    def __init__(self, lender: Lender, blocks: memoryview) -> None:
        self._lender, self._unread = lender, blocks

    def decode(self, tree: Any) -> Any:
        if isinstance(tree, list):
            return [self.decode(item) for item in tree]
        if not isinstance(tree, dict):
            return tree
        ((name, content),) = tree.items()
        parts = self.decode(list(content))
        if name in ("array", "scalar"):
            array = self._take_array(*parts)
            return array[()] if name == "scalar" else array
        return self._lender.borrow(*parts) if name == "lent" else _BUILDERS[name](*parts)

    def _take_array(self, description: Any, shape: list[int]) -> np.ndarray:
        dtype = descr_to_dtype(description)
        if dtype.hasobject or not all(0 <= side <= MESSAGE_LIMIT for side in shape):
            raise ValueError(description)
        array = np.ndarray(shape, dtype, buffer=self._unread)
        self._unread = self._unread[array.nbytes :]
        return array.copy()


def _is_usual(generator: np.random.Generator) -> bool:
    entropy = getattr(generator.bit_generator.seed_seq, "entropy", None)
    return type(generator.bit_generator) is np.random.PCG64 and isinstance(entropy, int)
