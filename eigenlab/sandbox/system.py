"""What a process can give up for itself: resources and privileges."""

import ctypes
import os
import resource
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import psutil

from ..course.settings import Limits
from ..files import MB

_SPARE_TASKS = 512 + 4 * (os.cpu_count() or 1)
_PR_SET_PDEATHSIG, _PR_SET_DUMPABLE, _PR_SET_CHILD_SUBREAPER, _PR_SET_NO_NEW_PRIVS = 1, 4, 36, 38
_CAPABILITIES_V3, _CAP_DAC_OVERRIDE = 0x20080522, 1 << 1
_libc = ctypes.CDLL(None, use_errno=True)


def libc(function: str, *arguments: Any) -> int:
    """Call the C library, for what this Python's `os` may lack."""
    words = [ctypes.c_long(given) if isinstance(given, int) else given for given in arguments]
    if (result := getattr(_libc, function)(*words)) == -1:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return int(result)


def adopt_orphans() -> None:
    """Become the parent of any descendant whose own parent dies, so that none can slip away."""
    _prctl(_PR_SET_CHILD_SUBREAPER, 1)


def die_with_parent() -> None:
    _prctl(_PR_SET_PDEATHSIG, 9)


def drop_privileges(may_read_all: bool = False) -> None:
    """With `may_read_all`, root keeps the right to read libraries that another user installed."""
    if sys.platform != "linux":
        return
    header = (ctypes.c_uint32 * 2)(_CAPABILITIES_V3, 0)
    libc("capget", header, held := (ctypes.c_uint32 * 6)())
    kept = held[1] & _CAP_DAC_OVERRIDE if may_read_all else 0
    libc("capset", header, (ctypes.c_uint32 * 6)(kept, kept))
    libc("prctl", _PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    _prctl(_PR_SET_DUMPABLE, 1)  # a change of user had closed /proc/self, and the meter's view


@contextmanager
def looking_as(user: int | None) -> Iterator[None]:
    """Root in a container may inspect another user's processes only as that user."""
    if user is None:
        yield
        return
    group, before = libc("setfsgid", user), libc("setfsuid", user)
    try:
        yield
    finally:
        libc("setfsuid", before)
        libc("setfsgid", group)


def limit_memory(megabytes: float) -> None:
    """Let this process grow by so much, after which allocations raise MemoryError."""
    if sys.platform == "linux":  # macOS ignores this limit, which leaves it to the meter
        _lower(resource.RLIMIT_DATA, psutil.Process().memory_info().data + megabytes * MB)


def limit_resources(limits: Limits) -> None:
    limit_memory(limits.memory_mb)
    _lower(resource.RLIMIT_FSIZE, (limits.disk_mb + 1) * MB)  # far enough for the meter to see
    _lower(resource.RLIMIT_CORE, 0)
    if sys.platform == "linux":
        running_now = int(Path("/proc/loadavg").read_text().split()[3].split("/")[1])
    else:
        running_now = len(psutil.pids())
    _lower(resource.RLIMIT_NPROC, running_now + _SPARE_TASKS)


def _lower(which: int, wanted: float) -> None:
    _, hard = resource.getrlimit(which)
    limit = int(wanted if hard == resource.RLIM_INFINITY else min(wanted, hard))
    resource.setrlimit(which, (limit, limit))


def _prctl(option: int, value: int) -> None:
    if sys.platform == "linux":
        _libc.prctl(option, ctypes.c_ulong(value), *[ctypes.c_ulong(0)] * 3)
