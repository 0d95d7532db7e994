"""Run a trusted function in a fresh process, forked from one that has imported the libraries."""

import atexit
import os
import signal
import site
import socket
import subprocess
import sys
import sysconfig
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from typing import Any, TypeVar

import platformdirs

from ..errors import EigenlabError, GraderFault
from ..files import MB

Result = TypeVar("Result")
TASK, KERNEL = b"t", b"k"
PID_BYTES = 4
_START_SECONDS, _STOP_SECONDS = 900, 120

# All that students' code sees of an environment, besides its own folder.
KERNEL_ENVIRONMENT = {
    "PATH": f"{sysconfig.get_path('scripts')}:/usr/bin:/bin",
    "USER": "student",
    "LANG": "C.UTF-8",
    "PYTHONHASHSEED": "0",
    "NBGRADER_EXECUTION": "autograde",
    "PIP_NO_INDEX": "1",
    # A student to a core is faster than several threads to a student.
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "VECLIB_MAXIMUM_THREADS": "1",
    "LOKY_MAX_CPU_COUNT": "2",  # what n_jobs=-1 means, whatever the size of the machine
    "JOBLIB_MULTIPROCESSING": str(int(sys.platform == "linux")),
    # Otherwise glibc gives back each of NumPy's 6 MB temporaries, and faults it in again.
    "MALLOC_MMAP_THRESHOLD_": str(32 * MB),
    "MALLOC_TRIM_THRESHOLD_": str(256 * MB),
    "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",  # and keeps them in huge pages, where it can
}
_NEEDED_TO_START = (
    "HOME",
    "PYTHONPATH",
    "LD_LIBRARY_PATH",
    "TMPDIR",
    "OPENBLAS_CORETYPE",
    "OPENBLAS_L2_SIZE",
)

_lock = threading.Lock()
_server: tuple["subprocess.Popen[bytes]", socket.socket] | None = None


def require_unix() -> None:
    if sys.platform == "win32" or not hasattr(os, "fork"):
        raise EigenlabError("This needs Linux or macOS. On Windows, run it inside WSL 2.")


def start() -> socket.socket:
    """Start the fork server if it is not running, without waiting for it."""
    global _server
    require_unix()
    with _lock:
        if _server is None or _server[0].poll() is not None:
            ours, theirs = socket.socketpair()
            with theirs:
                launch = f"from eigenlab.kernel.forkserver import serve; serve({theirs.fileno()})"
                process = subprocess.Popen(
                    [sys.executable, "-P", "-c", launch],
                    stdin=subprocess.PIPE,  # it ends when this closes, however we die
                    stdout=subprocess.DEVNULL,
                    pass_fds=[theirs.fileno()],
                    env=_server_environment(),
                    cwd="/",
                    start_new_session=True,
                )
            _server = process, ours
        return _server[1]


@atexit.register
def stop() -> None:
    """End the server, and everything that it is running."""
    global _server
    with _lock:
        if _server is not None:
            process, control = _server
            _server = None
            try:
                process.communicate(timeout=_STOP_SECONDS)
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, signal.SIGKILL)
            control.close()


def fork(server: socket.socket, kind: bytes, *passed: socket.socket) -> tuple[Connection, int]:
    """Have the server fork a task or a supervisor. Returns a connection to it, and its id."""
    ours, theirs = socket.socketpair()
    # macOS may drop a socket that is closed while on its way, so it stays open until the answer.
    with ours, theirs:
        socket.send_fds(server, [kind], [end.fileno() for end in (theirs, *passed)])
        if ours not in wait([ours, server], _START_SECONDS):
            raise EOFError("the fork server has gone")
        if not (pid := int.from_bytes(ours.recv(PID_BYTES))):
            raise OSError("the system would start no more processes")
        return Connection(ours.detach()), pid


def run(function: Callable[..., Result], *arguments: Any, seconds: float = 24 * 3600) -> Result:
    """A task has its own, finer deadlines. `seconds` is the last resort."""
    if_it_ends = ""
    try:
        connection, task = fork(start(), TASK)
        deadline = time.monotonic() + seconds
        with connection:
            connection.send((function, arguments))
            while True:
                if not connection.poll(max(deadline - time.monotonic(), 0)):
                    os.kill(task, signal.SIGKILL)  # it is alive, or the connection would have ended
                    raise GraderFault(f"the grading process gave no answer in {seconds:g} s")
                if not isinstance(reply := connection.recv(), str):
                    break
                if_it_ends = reply
            result: Result
            result, error = reply
    except (EOFError, OSError) as broken:
        raise GraderFault(if_it_ends or "the grading process ended unexpectedly") from broken
    if error:
        raise error
    return result


def _server_environment() -> dict[str, str]:
    cache = platformdirs.user_cache_path("eigenlab")
    with suppress(OSError):  # both libraries manage without it
        cache.mkdir(parents=True, exist_ok=True)
    return {
        **{name: os.environ[name] for name in _NEEDED_TO_START if name in os.environ},
        **KERNEL_ENVIRONMENT,
        "PYTHONUSERBASE": site.getuserbase(),
        "MPLCONFIGDIR": str(cache / "matplotlib"),
        "IPYTHONDIR": str(cache / "ipython"),
    }
