"""Measure a kernel and its descendants from outside, and say when they pass a limit."""

import os
import sys
import time
from contextlib import suppress

import psutil

from ..course.settings import Limits
from ..files import MB
from ..sandbox.system import looking_as
from .disk import Disk

POLL_SECONDS, _CENSUS_SECONDS = 0.25, 1
MOST_PROCESSES = max(64, 16 + 2 * (os.cpu_count() or 1))  # a Pool() starts one for each core
_WANTS_TO_RUN = (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP)


class KernelLost(BaseException):
    """A cell passed a limit or ended its kernel. No test's `except Exception` may swallow this."""


class KernelDied(KernelLost):
    def __init__(self) -> None:
        super().__init__("it ended its kernel")


def out_of_memory(limits: Limits) -> KernelLost:
    return KernelLost(f"it needed more than the limit of {limits.memory_mb:g} MB of memory")


class Meter:
    def __init__(
        self, supervisor: int, kernel: int, limits: Limits, disk: Disk | None = None
    ) -> None:
        self._supervisor, self._kernel = psutil.Process(supervisor), psutil.Process(kernel)
        self._limits, self._disk = limits, disk
        self._processes = [self._kernel]
        self._memory_at_start = self._kernel.memory_info().rss
        self._allowed = self._cpu_at_start = self._polled_cpu = self._idle = 0.0
        self._last_poll, self._last_cpu, self._last_census = time.monotonic(), 0.0, 0.0
        self.spent_elsewhere = 0.0  # by the model, when it stands in

    def begin(self, seconds: float) -> None:
        self._allowed, self._cpu_at_start = seconds, self._cpu()
        self._idle = self.spent_elsewhere = 0.0
        self._last_poll = time.monotonic()
        if self._disk:
            self._disk.begin()

    def used(self) -> float:
        """CPU seconds since `begin`, or the idle time scaled down to match, whichever is more."""
        cpu = self._cpu() - self._cpu_at_start + self.spent_elsewhere
        return max(cpu, self._idle / self._limits.wall_clock_factor)

    def poll(self) -> None:
        if self._disk and self._disk.is_over(process.pid for process in self._processes):
            raise KernelLost(f"it wrote more than the limit of {self._limits.disk_mb:g} MB to disk")
        elapsed = time.monotonic() - self._last_poll
        if elapsed < POLL_SECONDS:
            return
        self._last_poll += elapsed
        try:
            if (state := self._kernel.status()) == psutil.STATUS_ZOMBIE:
                raise KernelDied()
            # That reads every process on the machine, so it is done less often for a busy kernel.
            if state not in _WANTS_TO_RUN or self._last_poll > self._last_census + _CENSUS_SECONDS:
                self._processes = self._supervisor.children(recursive=True)
                self._last_census = self._last_poll
        except psutil.Error:
            raise KernelDied() from None
        if len(self._processes) > MOST_PROCESSES:
            raise KernelLost(f"it started more than {MOST_PROCESSES} processes")
        memory, is_running = self._sample()
        is_running |= state in _WANTS_TO_RUN
        if sys.platform == "darwin":  # where psutil calls a process running unless it is stopped
            is_running, self._polled_cpu = self._cpu() > self._polled_cpu + 0.002, self._cpu()
        # Waiting for a core is not idleness, and neither is a pause of the whole machine.
        if not is_running:
            self._idle += min(elapsed, 2 * POLL_SECONDS)
        if memory - self._memory_at_start > (self._limits.memory_mb + 200) * MB:
            raise out_of_memory(self._limits)
        if self.used() > self._allowed:
            raise KernelLost(f"it ran past the time limit of {self._allowed:.3g} s")

    def _sample(self) -> tuple[int, bool]:
        memory, is_running = 0, False
        for process in self._processes:
            with suppress(psutil.Error):
                is_running |= process.status() in _WANTS_TO_RUN
                memory += self._memory_of(process)
        return memory, is_running

    def _memory_of(self, process: psutil.Process) -> int:
        """Forked children share pages, which must be counted once."""
        if len(self._processes) > 1:
            unknown = suppress(psutil.AccessDenied, AttributeError)  # macOS does not say
            with unknown, looking_as(self._disk.user if self._disk else None):
                return int(process.memory_full_info().pss)
        resident = int(process.memory_info().rss)
        return resident if process == self._kernel else max(resident - self._memory_at_start, 0)

    def _cpu(self) -> float:
        total = 0.0
        for process in self._processes:
            with suppress(psutil.Error):
                total += sum(process.cpu_times()[:4])
        self._last_cpu = max(self._last_cpu, total)
        return self._last_cpu
