"""One confined process, as the judge sees it: a channel to it, and a meter on it."""

import socket
import tempfile
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil

from ..errors import GraderFault
from ..sandbox.backend import Confinement
from ..sandbox.folders import remove_tree
from ..sandbox.policy import Policy
from . import forkserver, pool
from .disk import Disk
from .meter import POLL_SECONDS, Meter
from .wire import Channel

_START_OR_END_SECONDS = 300


class Process:
    def __init__(
        self,
        scratch: Path,
        confinement: Confinement,
        program: Callable[[Channel], None] | None = None,
    ) -> None:
        """It works in `scratch`, and has another folder as its home and for temporary files.

        No other open Process may have the same `scratch`. It runs a kernel, or else `program`.
        """
        backend, hidden, limits = confinement.backend, confinement.hidden, confinement.limits
        with ExitStack() as closing:
            try:
                home = Path(tempfile.mkdtemp())
                closing.callback(remove_tree, home)
                secret = [*hidden, Path.home(), Path(tempfile.gettempdir())]
                policy = Policy(scratch, home, secret, limits, confinement.readable)
                disk = Disk(policy)
                closing.callback(disk.close)
                ours, theirs = socket.socketpair()
                closing.enter_context(ours)
                with theirs:
                    self._lifeline, supervisor = pool.fork(forkserver.control, pool.KERNEL, theirs)
                closing.callback(self._end)
                self._lifeline.send((backend, policy, program))
                if not self._lifeline.poll(_START_OR_END_SECONDS):
                    raise TimeoutError
                if isinstance(started := self._lifeline.recv(), str):
                    raise GraderFault(f"the sandbox could not be set up: {started}")
                kernel, disk.user = started
                self.meter = Meter(supervisor, kernel, limits, disk)
            except (OSError, EOFError, psutil.Error) as broken:
                raise GraderFault(f"a kernel could not be started: {broken!r}") from broken
            self._closing = closing.pop_all()
        ours.settimeout(POLL_SECONDS)
        self.channel = Channel(ours, self.meter.poll)

    def close(self) -> None:
        """It raises GraderFault if the disk was full meanwhile, since no result can be trusted."""
        self._closing.close()

    def _end(self) -> None:
        with self._lifeline, suppress(OSError):
            self._lifeline.send(None)
            self._lifeline.poll(_START_OR_END_SECONDS)  # it hangs up once every process has ended
