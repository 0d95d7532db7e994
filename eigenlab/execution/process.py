"""One confined process, as the judge sees it: a channel to it, and a meter on it."""

import socket
import tempfile
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from ..course.settings import Limits
from ..errors import GraderFault
from . import forkserver, pool
from .meter import POLL_SECONDS, Meter
from .wire import Channel

_START_OR_END_SECONDS = 120


class Process:
    def __init__(self, scratch: Path, hidden: Iterable[Path], limits: Limits) -> None:
        """It works in `scratch`, and has another folder as its home and for temporary files."""
        self._home = Path(tempfile.mkdtemp())
        (self._lifeline, its_lifeline), (ours, theirs) = socket.socketpair(), socket.socketpair()
        try:
            with its_lifeline, theirs:
                fds = [its_lifeline.fileno(), theirs.fileno()]
                socket.send_fds(forkserver.control, [pool.KERNEL], fds)
            self._lifeline.settimeout(_START_OR_END_SECONDS)
            supervisor, kernel = map(int, self._lifeline.recv(100).split())
            ours.settimeout(_START_OR_END_SECONDS)
            greeting = Channel(ours, _give_up_after(_START_OR_END_SECONDS))
            secret = [str(path) for path in (*hidden, Path.home(), tempfile.gettempdir())]
            folders = {"scratch": str(scratch), "home": str(self._home), "hidden": secret}
            greeting.send({**folders, "limits": asdict(limits)})
            if fault := greeting.receive().get("fault"):
                raise GraderFault(fault)
        except (OSError, EOFError, ValueError) as broken:
            raise GraderFault(f"a kernel could not be started: {broken!r}") from broken
        self.meter = Meter(supervisor, kernel, limits)
        ours.settimeout(POLL_SECONDS)
        self.channel = Channel(ours, self.meter.poll)

    def close(self) -> None:
        with self._lifeline, self.channel.connection, suppress(OSError):
            self._lifeline.shutdown(socket.SHUT_WR)
            self._lifeline.recv(1)  # returns once every process has ended
        forkserver.remove_scratch(self._home)


def _give_up_after(seconds: float) -> Callable[[], None]:
    deadline = time.monotonic() + seconds

    def check() -> None:
        if time.monotonic() > deadline:
            raise TimeoutError

    return check
