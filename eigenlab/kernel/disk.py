"""How much a run has written, and whether the disk that all runs share has filled."""

import os
import stat
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from ..errors import GraderFault
from ..files import MB
from ..sandbox.folders import strays, walk
from ..sandbox.policy import Policy
from ..sandbox.system import looking_as

# The fork server makes this file, and a run that finds the disk full touches it to tell the others.
ALARM = "disk-was-full"
_BLOCK = 4096
_LEAST_FREE = MB
_LEAST_PAUSE = 0.25

# A folder outlives its kernels, and all of them together get one allowance.
_size_as_given: dict[Path, int] = {}


class Disk:
    def __init__(self, policy: Policy) -> None:
        self.user: int | None = None
        self._policy, self._alarm = policy, Path(tempfile.gettempdir(), ALARM)
        self._rung = self._alarm.stat().st_mtime_ns
        if policy.scratch not in _size_as_given:
            _size_as_given[policy.scratch] = sum(map(_size, _below(policy.scratch)))
        self._allowed = _size_as_given[policy.scratch] + policy.limits.disk_mb * MB
        self._left, self._free = policy.limits.disk_mb * MB, self._free_now()
        self._next_count = time.monotonic() + _LEAST_PAUSE
        self._cell_began = time.time()

    def begin(self) -> None:
        self._cell_began = time.time()

    def is_over(self, pids: Iterable[int]) -> bool:
        """Quick, unless it is time to count again or the disk has lost enough for it to be so."""
        free, started = self._free_now(), time.monotonic()
        if started > self._next_count or self._free - free > self._left:
            self._left, self._free = self._count_down(pids), free
            ended = time.monotonic()
            self._next_count = ended + max(_LEAST_PAUSE, 10 * (ended - started))
        if free < _LEAST_FREE and self._left >= 0:
            raise self._full()
        return self._left < 0

    def close(self) -> None:
        """Call it once the run has ended. It raises if a full disk may have changed the result."""
        if self._left < 0:
            self._remove_last_cells_files()
        elif self._free_now() < _LEAST_FREE or self._alarm.stat().st_mtime_ns != self._rung:
            raise self._full()

    def _free_now(self) -> int:
        disk = os.statvfs(self._alarm)
        free = disk.f_bavail * disk.f_frsize if disk.f_blocks else sys.maxsize
        if disk.f_files and not disk.f_favail:
            free = 0
        if free < _LEAST_FREE:
            self._alarm.touch()
        return free

    def _full(self) -> GraderFault:
        return GraderFault(
            f"the disk of {self._alarm.parents[1]} was full. Free some space, set TMPDIR to "
            "another disk, or lower c.Limits.disk_mb"
        )

    def _count_down(self, pids: Iterable[int]) -> float:
        left, seen = self._allowed, set()
        for status in self._files(pids):
            left -= _BLOCK if (status.st_dev, status.st_ino) in seen else _size(status)
            seen.add((status.st_dev, status.st_ino))
            if left < 0:
                break
        return left

    def _files(self, pids: Iterable[int]) -> Iterator[os.stat_result]:
        for folder in self._policy.writable:
            yield from _below(folder)
        for path in strays(self.user) if self.user else ():
            with suppress(OSError):
                yield path.lstat()
            yield from _below(path)
        with looking_as(self.user):
            nameless = [
                status for pid in pids for status in _open_files(pid) if not status.st_nlink
            ]
        yield from nameless

    def _remove_last_cells_files(self) -> None:
        """Otherwise every later cell would be over the limit too."""
        # A file's times come from a clock that may lag by a tick.
        since = self._cell_began - 0.011
        for folder, name, status in walk(self._policy.scratch):
            with suppress(OSError):
                if stat.S_ISDIR(status.st_mode) and status.st_mtime >= since:
                    os.rmdir(name, dir_fd=folder)
                elif status.st_mtime >= since:
                    os.unlink(name, dir_fd=folder)


def _below(folder: Path) -> Iterator[os.stat_result]:
    return (status for _, _, status in walk(folder))


def _open_files(pid: int) -> Iterator[os.stat_result]:
    with suppress(OSError):  # it has ended, or this is macOS
        for link in Path(f"/proc/{pid}/fd").iterdir():
            with suppress(OSError):
                if stat.S_ISREG((status := link.stat()).st_mode):
                    yield status


def _size(status: os.stat_result) -> int:
    return max(status.st_blocks * 512, _BLOCK)
