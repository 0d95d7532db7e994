"""A kernel's parent, outside the sandbox. It sees that no process outlives the run."""

import os
import signal
import socket
from contextlib import suppress

import psutil

from . import sandbox
from .inside.entry import serve_judge


def supervise(lifeline_fd: int, channel_fd: int) -> None:
    os.setsid()
    sandbox.adopt_orphans()
    kernel = os.fork()
    if kernel == 0:
        try:
            os.setsid()
            sandbox.die_with_parent()
            _close_all_but(channel_fd)
            serve_judge(socket.socket(fileno=channel_fd))
        finally:
            os._exit(0)

    os.close(channel_fd)
    with socket.socket(fileno=lifeline_fd) as lifeline:
        with suppress(OSError):
            lifeline.sendall(b"%d %d" % (os.getpid(), kernel))
            lifeline.recv(1)  # returns when the judge hangs up, or dies
        with suppress(OSError):
            os.killpg(kernel, signal.SIGKILL)
        os.kill(kernel, signal.SIGKILL)
        os.waitpid(kernel, 0)
        _end_descendants()


def _close_all_but(kept: int) -> None:
    nowhere = os.open(os.devnull, os.O_RDWR)
    for standard in (0, 1, 2):
        os.dup2(nowhere, standard)
    # Putting /dev/null in a descriptor's place is safe for any object that still holds its number.
    for fd in map(int, os.listdir("/dev/fd")):  # noqa: PTH208
        if fd > 2 and fd not in (kept, nowhere):
            os.dup2(nowhere, fd, inheritable=False)


def _end_descendants() -> None:
    with suppress(ChildProcessError):  # none is left
        while True:
            if os.waitpid(-1, os.WNOHANG) == (0, 0):
                for process in psutil.Process().children(recursive=True):
                    with suppress(psutil.Error):
                        process.kill()
