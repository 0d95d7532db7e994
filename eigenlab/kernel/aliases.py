"""Follow the containers that have crossed as copies, where one process would have shared them."""

import pickle
import zlib
from collections import deque
from contextlib import suppress
from typing import Any

import numpy as np

from .calls import copy_into

_FOLLOWED = 12  # the latest, and only if they are small, since each call looks at them all
_MOST_BYTES = 100_000


def is_container(value: Any) -> bool:
    is_table = type(value).__module__.startswith("pandas") and hasattr(value, "iloc")
    return is_table or issubclass(type(value), list | dict | set | deque | bytearray | np.ndarray)


def containers_in(values: Any) -> list[Any]:
    """Those among some values, or in a tuple among them, as when a function has two results."""
    flat = [item for value in values for item in (value if type(value) is tuple else [value])]
    return [item for item in flat if is_container(item)]


def content_of(container: Any) -> tuple[int, int]:
    """Its size and a checksum."""
    with suppress(Exception):
        data = pickle.dumps(container)
        return len(data), zlib.crc32(data)
    return 0, 0


class Recent:
    """Each side keeps the values of the latest calls, by the call's number and their position."""

    def __init__(self) -> None:
        self._kept: dict[tuple[int, int], tuple[Any, tuple[int, int]]] = {}

    def keep(self, call: int, values: list[Any]) -> None:
        for position, value in enumerate(values):
            is_large = getattr(value, "nbytes", 0) > _MOST_BYTES if is_container(value) else True
            if not is_large and 0 < (content := content_of(value))[0] <= _MOST_BYTES:
                self._kept[call, position] = value, content
        self._kept = dict(list(self._kept.items())[-_FOLLOWED:])

    def changes(self) -> dict[tuple[int, int], Any]:
        """In the kernel: those that the student's code has held on to, and changed since."""
        now = {key: (value, content_of(value)) for key, (value, _) in self._kept.items()}
        changed = {key: value for key, (value, new) in now.items() if new != self._kept[key][1]}
        self._kept = now
        return changed

    def apply(self, changes: Any) -> None:
        for key in changes.keys() & self._kept.keys() if type(changes) is dict else ():
            copy_into(self._kept[key][0], changes[key])
