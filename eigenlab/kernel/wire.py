"""Messages between a judge and a kernel: data of limited size, and never a kernel's pickle."""

import json
import socket
import struct
from collections.abc import Callable
from typing import Any

from .values import MESSAGE_LIMIT, BadMessage, Decoder, Encoder, Lender, check_size

__all__ = ["MESSAGE_LIMIT", "BadMessage", "Channel"]
_HEADER = struct.Struct("!QQ")


class Channel:
    def __init__(
        self, connection: socket.socket, on_wait: Callable[[], None] = lambda: None
    ) -> None:
        """`on_wait` is called whenever data moves or the socket times out, and may raise."""
        self.connection = connection
        self.lender = Lender()  # it deals with whatever cannot be copied
        self.on_wait = on_wait

    def send(self, message: dict[str, Any]) -> None:
        encoder = Encoder(self.lender)
        try:
            text = json.dumps(encoder.encode(message)).encode()
        except RecursionError as error:
            raise BadMessage("the value is nested too deeply, or holds itself") from error
        check_size(len(text) + encoder.size)
        for block in (memoryview(_HEADER.pack(len(text), encoder.size) + text), *encoder.blocks):
            self._move(self.connection.send, block)

    def receive(self) -> dict[str, Any]:
        text_size, blocks_size = _HEADER.unpack(self._read(_HEADER.size))
        check_size(text_size + blocks_size)
        text, blocks = self._read(text_size), self._read(blocks_size)
        try:
            return dict(Decoder(self.lender, memoryview(blocks)).decode(json.loads(text)))
        except Exception as error:
            raise BadMessage("the message is not plain data") from error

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
