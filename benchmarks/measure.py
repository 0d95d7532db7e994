"""Time whole commands, and watch their memory."""

import os
import subprocess
import sysconfig
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from eigenlab.files import MB

_SAMPLE_SECONDS = 2.0


@dataclass
class Measured:
    seconds: float
    peak_mb: float  # of all the processes together, counting shared pages once
    main_peak_mb: float


def measure(root: Path, commands: Sequence[Sequence[str]]) -> Measured:
    """Run the commands side by side in `root`, until all have ended."""
    scripts = sysconfig.get_path("scripts")
    environment = {**os.environ, "PATH": f"{scripts}{os.pathsep}{os.environ['PATH']}"}
    peak = main_peak = 0
    with (root / "benchmark.log").open("w") as log:
        started = time.perf_counter()
        running = [
            subprocess.Popen(command, cwd=root, env=environment, stdout=log, stderr=log)
            for command in commands
        ]
        while unfinished := [process for process in running if process.poll() is None]:
            with suppress(psutil.Error):
                mains = [psutil.Process(process.pid) for process in unfinished]
                main_peak = max(main_peak, *(main.memory_info().rss for main in mains))
                family = [p for main in mains for p in [main, *main.children(recursive=True)]]
                peak = max(peak, sum(map(_memory, family)))
            with suppress(subprocess.TimeoutExpired):
                unfinished[0].wait(_SAMPLE_SECONDS)
        seconds = time.perf_counter() - started
    if any(process.returncode for process in running):
        raise SystemExit((root / "benchmark.log").read_text()[-3000:])
    return Measured(seconds, peak / MB, main_peak / MB)


def _memory(process: psutil.Process) -> int:
    with suppress(psutil.Error):
        info = process.memory_full_info()
        return int(getattr(info, "pss", info.rss))
    return 0
