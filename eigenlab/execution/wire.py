"""Messages between a judge and a kernel: plain data, never a pickle, and of limited size."""

import json
import socket
import struct
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..files import MB

MESSAGE_LIMIT = 64 * MB
_HEADER = struct.Struct("!QQ")
_DTYPES = {np.dtype(code).str for code in "?bhilqBHILQefdgFDG"}
_LISTS: dict[frozenset[type], str] = {
    frozenset([float]): "floats",
    frozenset([np.float64]): "numpy floats",
}


class BadMessage(Exception):
    """Too large, or not in the form that this module writes."""


@dataclass(frozen=True)
class Named:
    """A function, which travels as its name in the notebook."""

    name: str


@dataclass(frozen=True, eq=False)
class Opaque:
    """What arrives in place of a value that is not plain data. It equals nothing."""

    type_name: str


class Channel:
    def __init__(
        self, connection: socket.socket, on_wait: Callable[[], None] = lambda: None
    ) -> None:
        """`on_wait` is called whenever data moves or the socket times out, and may raise."""
        self.connection = connection
        self._on_wait = on_wait

    def send(self, message: dict[str, Any]) -> None:
        arrays = bytearray()
        try:
            text = json.dumps(_encode(message, arrays)).encode()
        except (RecursionError, ValueError) as error:
            raise BadMessage("the value is nested too deeply, or is too long a number") from error
        _check_size(len(text) + len(arrays))
        for block in (_HEADER.pack(len(text), len(arrays)) + text, arrays):
            self._move(self.connection.send, memoryview(block))

    def receive(self) -> dict[str, Any]:
        text_size, arrays_size = _HEADER.unpack(self._read(_HEADER.size))
        _check_size(text_size + arrays_size)
        text, arrays = self._read(text_size), self._read(arrays_size)
        try:
            return dict(_decode(json.loads(text), [memoryview(arrays)]))
        except Exception as error:
            raise BadMessage("the message is not plain data") from error

    def _read(self, size: int) -> bytearray:
        block = bytearray(size)
        self._move(self.connection.recv_into, memoryview(block))
        return block

    def _move(self, transfer: Callable[[memoryview], int], rest: memoryview) -> None:
        while rest:
            self._on_wait()
            try:
                moved = transfer(rest)
            except TimeoutError:
                continue
            if not moved:
                raise EOFError
            rest = rest[moved:]


def _check_size(size: int) -> None:
    if size > MESSAGE_LIMIT:
        raise BadMessage(f"the value is larger than {MESSAGE_LIMIT // MB} MB")


def _encode(value: Any, arrays: bytearray) -> Any:
    if isinstance(value, np.ndarray | np.generic) or (
        not isinstance(value, type) and hasattr(type(value), "__array__")
    ):
        array = np.asarray(value)
        _check_size(len(arrays) + array.nbytes)
        if array.dtype.str not in _DTYPES:
            return _encode(array.tolist(), arrays)
        arrays += array.ravel().view(np.uint8).data
        return {
            "scalar" if isinstance(value, np.generic) else "array": [array.dtype.str, array.shape]
        }
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, list | tuple | range):
        _check_size(8 * len(value))
        # A matrix may come as lists, and its numbers are too many to take one by one.
        if isinstance(value, list) and (kind := _LISTS.get(frozenset(map(type, value)))):
            return {kind: _encode(np.array(value), arrays)}
        items = [_encode(item, arrays) for item in value]
        return {"tuple": items} if isinstance(value, tuple) else items
    if isinstance(value, dict):
        return {"dict": [_encode([key, item], arrays) for key, item in value.items()]}
    if isinstance(value, set | frozenset):
        return {"set": _encode(list(value), arrays)}
    if isinstance(value, complex):
        return {"complex": [value.real, value.imag]}
    if isinstance(value, np.random.Generator) and type(value.bit_generator) is np.random.PCG64:
        seeds: Any = value.bit_generator.seed_seq
        return {"generator": _encode([seeds.entropy, value.bit_generator.state], arrays)}
    if isinstance(value, Named):
        return {"named": value.name}
    return {"opaque": type(value).__name__}


def _decode(tree: Any, unread: list[memoryview]) -> Any:
    if isinstance(tree, list):
        return [_decode(item, unread) for item in tree]
    if not isinstance(tree, dict):
        return tree
    ((kind, content),) = tree.items()
    if kind in ("array", "scalar"):
        array = _take_array(content[0], content[1], unread)
        return array[()] if kind == "scalar" else array
    content = _decode(content, unread)
    if kind == "generator":
        generator = np.random.default_rng(int(content[0]))
        generator.bit_generator.state = content[1]
        return generator
    if kind == "complex":
        return complex(*content)
    builders: dict[str, Callable[[Any], Any]] = {
        "tuple": tuple,
        "dict": dict,
        "set": set,
        "floats": lambda array: array.ravel().tolist(),
        "numpy floats": lambda array: list(array.ravel()),
        "named": Named,
        "opaque": Opaque,
    }
    return builders[kind](content)


def _take_array(dtype: str, shape: list[int], unread: list[memoryview]) -> np.ndarray:
    if dtype not in _DTYPES or not all(0 <= side <= MESSAGE_LIMIT for side in shape):
        raise ValueError(dtype)
    array = np.ndarray(shape, dtype, buffer=unread[0])
    unread[0] = unread[0][array.nbytes :]
    return array.copy()
