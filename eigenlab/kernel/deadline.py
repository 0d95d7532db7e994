"""Deadlines on a judge's own work, which hold even if that work catches every exception."""

import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from . import forkserver

_last_progress = 0.0


def note_progress() -> None:
    """Waiting for a kernel is not being stuck, since the kernel has limits of its own."""
    global _last_progress
    _last_progress = time.monotonic()


@contextmanager
def deadline(reason: str, cpu_seconds: float, stuck_seconds: float) -> Iterator[None]:
    """Past either limit this process ends, and whoever gave it its task is told the reason."""
    finished = threading.Event()

    def watch() -> None:
        while not finished.wait(0.5):
            if time.monotonic() - _last_progress > stuck_seconds:
                os._exit(1)

    forkserver.if_this_task_ends(reason)
    note_progress()
    threading.Thread(target=watch, daemon=True).start()
    signal.setitimer(signal.ITIMER_PROF, cpu_seconds)  # unhandled, its signal kills
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        finished.set()
        forkserver.if_this_task_ends("")
