"""A kernel's parent, outside the sandbox. It sees that no process outlives the run."""

import os
import select
import signal
import socket
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from multiprocessing.connection import Connection
from typing import Any

import psutil

from ..sandbox.backend import Backend
from ..sandbox.broker import Broker
from ..sandbox.system import adopt_orphans
from .inside import entry

_START_SECONDS, _END_SECONDS = 240, 60
_ADOPTS_ORPHANS = sys.platform == "linux"
_CENSUS_SECONDS = 0.1


def supervise(lifeline_fd: int, channel_fd: int) -> None:
    os.setsid()
    adopt_orphans()
    family = _Family()
    with Connection(lifeline_fd) as lifeline, ExitStack() as afterwards:
        try:
            if not lifeline.poll(_START_SECONDS):
                return
            kind, policy, program = lifeline.recv()
            backend = kind(policy)
            try:
                backend.prepare(afterwards)
                kernel = _start_kernel(backend, channel_fd, program, family)
            except Exception as error:
                lifeline.send(str(error) or repr(error))
                return
            lifeline.send((kernel, backend.user))
            _attend(lifeline, backend, family)
        finally:
            family.end()


def _start_kernel(
    backend: Backend, channel_fd: int, program: Callable[[Any], None] | None, family: "_Family"
) -> int:
    ours, theirs = socket.socketpair()
    if (child := os.fork()) == 0:
        try:
            os.setsid()
            _close_all_but(channel_fd, theirs.fileno())
            entry.start(backend, theirs, socket.socket(fileno=channel_fd), program)
        finally:
            os._exit(0)
    family.first = child
    os.close(channel_fd)
    theirs.close()
    with ours:
        ours.settimeout(_START_SECONDS)
        said, fds, _, _ = socket.recv_fds(ours, 4096, 1)
    if not said.isdigit():
        raise OSError(said.decode(errors="replace") or "the new process died")
    backend.listener = fds[0] if fds else None
    return int(said)


def _attend(lifeline: Connection, backend: Backend, family: "_Family") -> None:
    """Until the judge hangs up or dies. It is the judge that keeps the deadlines."""
    if backend.listener is not None:
        broker, events = Broker(backend.listener, backend.policy, backend.user), select.poll()
        events.register(lifeline, select.POLLIN)
        events.register(backend.listener, select.POLLIN)
        while events.poll() == [(backend.listener, select.POLLIN)]:
            broker.answer()
    while not lifeline.poll(None if _ADOPTS_ORPHANS else _CENSUS_SECONDS):
        family.count()


class _Family:
    """The processes that descend from this one. No other is ever signalled."""

    def __init__(self) -> None:
        self.first: int | None = None
        self._known: set[psutil.Process] = set()

    def count(self) -> None:
        """On macOS an orphan is known only if it was seen while it still had its parent."""
        self._known = {process for process in self._known if process.is_running()}
        for elder in [psutil.Process(), *(() if _ADOPTS_ORPHANS else self._known)]:
            with suppress(psutil.Error):
                self._known.update(elder.children(recursive=True))

    def end(self) -> None:
        if not _ADOPTS_ORPHANS:
            self.count()
        if self.first:
            for kill in (os.killpg, os.kill):
                with suppress(OSError):
                    kill(self.first, signal.SIGKILL)
        started = time.monotonic()
        with suppress(ChildProcessError):  # none is left
            while (waited := time.monotonic() - started) < _END_SECONDS:
                for process in self._known:
                    with suppress(psutil.Error):
                        process.kill()  # psutil checks that the id has not passed to another
                self._known.clear()
                time.sleep(0.002)
                while ended := os.waitpid(-1, os.WNOHANG)[0]:
                    if ended == self.first:
                        self.first = None
                if not self.first or waited > _CENSUS_SECONDS:  # usually the kernel was alone
                    self.count()


def _close_all_but(*kept: int) -> None:
    nowhere = os.open(os.devnull, os.O_RDWR)
    for standard in (0, 1, 2):
        os.dup2(nowhere, standard)
    # Putting /dev/null in a descriptor's place is safe for any object that still holds its number.
    for fd in map(int, os.listdir("/dev/fd")):  # noqa: PTH208
        if fd > 2 and fd not in (*kept, nowhere):
            os.dup2(nowhere, fd, inheritable=False)
