"""The process from which judges and kernels are forked.

It reads nothing but one-byte requests with a socket attached, so no test, solution or student's
work is ever in its memory, or in that of a kernel which it forks later.
"""

import gc
import os
import select
import signal
import socket
import sys
import tempfile
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from ..errors import EigenlabError, GraderFault
from ..sandbox.folders import remove_tree
from . import pool
from .libraries import import_libraries

# macOS's system libraries, which NumPy calls, are not safe in a fork of a process that has used
# them. There each kernel and task imports for itself.
_IMPORTS_BEFORE_FORKING = sys.platform == "linux"
_END_SECONDS = 90

# Set in a task's process, which asks for kernels through it.
control: socket.socket
_task: Connection | None = None


def if_this_task_ends(reason: str) -> None:
    """Say beforehand why the task may be killed, since it cannot say so afterwards."""
    if _task:
        _task.send(reason)


def serve(requests_fd: int) -> None:
    global control
    requests = socket.socket(fileno=requests_fd)
    kernel_requests, control = socket.socketpair()
    from .. import sandbox
    from ..sandbox.system import adopt_orphans
    from . import disk, supervisor

    if _IMPORTS_BEFORE_FORKING:
        _import_unless_stopped()
    sandbox.warm_up()
    adopt_orphans()
    try:
        scratch_root = tempfile.tempdir = tempfile.mkdtemp(prefix="eigenlab-")
        Path(scratch_root, disk.ALARM).touch()
    except OSError as error:
        sys.exit(f"eigenlab: no temporary folder could be made: {error}")
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    gc.freeze()

    watched: list[Any] = [sys.stdin, requests, kernel_requests]
    while sys.stdin not in (ready := select.select(watched, [], [])[0]):
        for source in ready:
            kind, fds, _, _ = socket.recv_fds(source, 1, 2)
            if kind == pool.TASK:
                _fork(_run_task, fds, close=[requests, kernel_requests])
            elif kind == pool.KERNEL:
                _fork(supervisor.supervise, fds, close=[requests, kernel_requests, control])

    # Tasks share our process group. Each kernel's supervisor ends it once its task has gone.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    os.killpg(0, signal.SIGTERM)
    waiting = threading.Thread(target=_wait_for_children, daemon=True)
    waiting.start()
    waiting.join(_END_SECONDS)
    remove_tree(Path(scratch_root))
    os._exit(0)


def _wait_for_children() -> None:
    with suppress(ChildProcessError):
        os.wait()  # with SIGCHLD ignored, for all of them


def _import_unless_stopped() -> None:
    finished, notify = os.pipe()

    def leave_if_not_needed() -> None:
        if sys.stdin in select.select([sys.stdin, finished], [], [])[0]:
            os._exit(0)

    watcher = threading.Thread(target=leave_if_not_needed, daemon=True)
    watcher.start()
    import_libraries()
    os.close(notify)
    watcher.join()
    os.close(finished)


def _fork(work: Callable[..., None], fds: list[int], close: list[socket.socket]) -> None:
    child = 0
    with suppress(OSError):
        if (child := os.fork()) == 0:
            try:
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                for connection in close:
                    connection.close()
                work(*fds)
            except (ConnectionError, EOFError):
                pass  # whoever asked has gone
            except Exception:
                traceback.print_exc()
            finally:
                os._exit(0)
    with suppress(OSError, IndexError):  # the one who asked has gone
        os.write(fds[0], child.to_bytes(pool.PID_BYTES))
    for fd in fds:
        os.close(fd)


def _run_task(fd: int) -> None:
    global _task
    connection = _task = Connection(fd)
    try:
        function, arguments = connection.recv()
        connection.send((function(*arguments), None))
    except (EigenlabError, GraderFault) as error:
        connection.send((None, error))
    except Exception as error:
        fault = GraderFault(f"{type(error).__name__}: {error}")
        fault.add_note(traceback.format_exc())  # for a bug report
        connection.send((None, fault))
