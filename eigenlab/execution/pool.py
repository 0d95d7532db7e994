"""Run a trusted function in a fresh process, forked from one that has imported the libraries."""

import atexit
import os
import site
import socket
import subprocess
import sys
import sysconfig
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any, TypeVar

import platformdirs

from ..errors import EigenlabError, GraderFault
from ..files import MB

Result = TypeVar("Result")
TASK, KERNEL = b"t", b"k"

# All that students' code sees of an environment, besides its own folder.
KERNEL_ENVIRONMENT = {
    "PATH": f"{sysconfig.get_path('scripts')}:/usr/bin:/bin",
    "LANG": "C.UTF-8",
    "PYTHONHASHSEED": "0",
    "NBGRADER_EXECUTION": "autograde",
    "PIP_NO_INDEX": "1",
    # A student to a core is faster than several threads to a student.
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "VECLIB_MAXIMUM_THREADS": "1",
    # The sandbox has no shared memory for joblib's processes, so `n_jobs` must mean one.
    "JOBLIB_MULTIPROCESSING": "0",
    # Otherwise glibc gives back each of NumPy's 6 MB temporaries, and faults it in again.
    "MALLOC_MMAP_THRESHOLD_": str(32 * MB),
    "MALLOC_TRIM_THRESHOLD_": str(256 * MB),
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


def start() -> socket.socket:
    """Start the fork server if it is not running, without waiting for it."""
    global _server
    if not hasattr(os, "fork"):
        raise EigenlabError("Grading needs Linux or macOS. On Windows, run it inside WSL 2.")
    with _lock:
        if _server is None or _server[0].poll() is not None:
            ours, theirs = socket.socketpair()
            with theirs:
                launch = (
                    f"from eigenlab.execution.forkserver import serve; serve({theirs.fileno()})"
                )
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
            process.communicate()
            control.close()


def run(function: Callable[..., Result], *arguments: Any, seconds: float = 24 * 3600) -> Result:
    """A task has its own, finer deadlines. `seconds` is the last resort."""
    ours, theirs = socket.socketpair()
    deadline, if_it_ends = time.monotonic() + seconds, ""
    try:
        with Connection(ours.detach()) as connection:
            with theirs:
                socket.send_fds(start(), [TASK], [theirs.fileno()])
            connection.send((function, arguments))
            while True:
                if not connection.poll(max(deadline - time.monotonic(), 0)):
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
