"""Messages between a judge and a kernel: data of limited size, and never a kernel's pickle."""

import json
import socket
import struct
from collections.abc import Callable
from typing import Any

from .values import BadMessage, Decoder, Encoder, Lender, check_size

_HEADER = struct.Struct("!QQ")


def packed(message: dict[str, Any], lender: Lender) -> list[memoryview]:
    encoder = Encoder(lender)
    try:
        text = json.dumps(encoder.encode(message)).encode()
    except RecursionError as error:
        raise BadMessage("the value is nested too deeply, or holds itself") from error
    check_size(len(text) + encoder.size)
    return [memoryview(_HEADER.pack(len(text), encoder.size) + text), *encoder.blocks]


def unpacked(read: Callable[[int], bytes | bytearray], lender: Lender) -> dict[str, Any]:
    text_size, blocks_size = _HEADER.unpack(read(_HEADER.size))
    check_size(text_size + blocks_size)
    text, blocks = read(text_size), read(blocks_size)
    try:
        return dict(Decoder(lender, memoryview(blocks)).decode(json.loads(text)))
    except Exception as error:
        raise BadMessage("the message is not plain data") from error


class Channel:
    def __init__(
        self, connection: socket.socket, on_wait: Callable[[], None] = lambda: None
    ) -> None:
        """`on_wait` is called whenever data moves or the socket times out, and may raise."""
        self.connection = connection
        self.lender = Lender()  # it deals with whatever cannot be copied
        self.on_wait = on_wait

    def send(self, message: dict[str, Any]) -> None:
        for block in packed(message, self.lender):
            self._move(self.connection.send, block)

    def receive(self) -> dict[str, Any]:
        return unpacked(self._read, self.lender)

    def _read(self, size: int) -> bytearray:
        block = bytearray(size)
        self._move(self.connection.recv_into, memoryview(block))
        return block

    def _move(self, transfer: Callable[[memoryview], int], rest: memoryview) -> None:
        while rest:
            self.on_wait()
            try:
                moved = transfer(rest)
            except TimeoutError:
                continue
            if not moved:
                raise EOFError
            rest = rest[moved:]
