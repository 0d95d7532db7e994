"""Follow the containers that have crossed as copies, where one process would have shared them."""

import pickle
import sys
import zlib
from collections import deque
from collections.abc import Collection
from contextlib import suppress
from typing import Any

import numpy as np

Key = tuple[int, int]  # a request's number, and the value's position in it
_FOLLOWED = 12  # the latest, and only if they are small, since each call looks at them all
_MOST_BYTES = 100_000
_SCALARS = {int, float, str, bool, np.float64, np.int64}
_UNSHARED = 2  # references: its holder's, and that of the call which counts them


def is_container(value: Any) -> bool:
    is_table = type(value).__module__.startswith("pandas") and hasattr(value, "iloc")
    return is_table or issubclass(type(value), list | dict | set | deque | bytearray | np.ndarray)


def containers_in(values: Any) -> list[Any]:
    """Those among some values, or in a tuple among them, as when a function has two results."""
    flat = [item for value in values for item in (value if type(value) is tuple else [value])]
    return [item for item in flat if is_container(item)]


def keyed(number: int, values: list[Any]) -> dict[Key, Any]:
    return {(number, position): value for position, value in enumerate(containers_in(values))}


class Held:
    """In the kernel: the values that the student's code has held on to, and so could change."""

    def __init__(self) -> None:
        self._latest: dict[Key, list[Any]] = {}
        self._followed: dict[Key, tuple[list[Any], tuple[int, int]]] = {}
        self._others: list[tuple[list[Any], tuple[int, int]]] = []

    def before_request(self) -> None:
        """Only now has the last request let go of its values."""
        for key, box in self._latest.items():
            if _is_shared(box):
                content = _content_of(box)
                if content[0] <= _MOST_BYTES:
                    self._followed[key] = box, content
                else:
                    self._set_aside(box, content)
        self._latest = {}
        while len(self._followed) > _FOLLOWED:
            self._set_aside(*self._followed.pop(next(iter(self._followed))))

    def after_request(self, crossed: dict[Key, Any]) -> dict[Key, Any]:
        """Returns those that are followed, each with its value if that has changed."""
        self._latest, changes = {key: [value] for key, value in crossed.items()}, {}
        for key, (box, before) in self._followed.items():
            self._followed[key] = box, (now := _content_of(box))
            changes[key] = box[0] if now != before else None
        return changes

    def has_overlooked(self) -> bool:
        """Whether one that was too old or too large to follow has changed."""
        others, self._others = self._others, []
        return any(_content_of(box) != content for box, content in others)

    def _set_aside(self, box: list[Any], content: tuple[int, int]) -> None:
        """One that was let go unchanged is dropped, or memory would grow with each call."""
        if self._others and not _is_shared((last := self._others[-1])[0]):
            self._others[-1:] = [last] * (_content_of(last[0]) != last[1])
        if not any(other[0] is box[0] for other, _ in self._others[-_FOLLOWED:]):
            self._others.append((box, content))


def _is_shared(items: Collection[Any]) -> bool:
    """Whether anything else refers to a container among these items, or inside one of them."""
    if _SCALARS.issuperset(map(type, items)):
        return False
    for count, item in zip(list(map(sys.getrefcount, items)), items, strict=True):
        if count > _UNSHARED and is_container(item):
            return True
        if type(item) is np.ndarray and item.base is not None:
            if sys.getrefcount(item.base) > _UNSHARED:
                return True
        elif isinstance(item, dict | list | tuple | deque) and _is_shared(
            item.values() if isinstance(item, dict) else item
        ):
            return True
    return False


def _content_of(box: list[Any]) -> tuple[int, int]:
    """Its size and a checksum."""
    with suppress(Exception):
        data = pickle.dumps(box)
        return len(data), zlib.crc32(data)
    return 0, 0
