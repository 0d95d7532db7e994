"""Where hand-ins are judged, and how many at once."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from ..course.folder import Course
from ..course.settings import Limits
from ..errors import EigenlabError
from ..execution import pool, sandbox
from ..files import MB
from ..grading.judge import judge
from ..grading.verdicts import Job, Verdict

_MEMORY_BESIDE_STUDENT_MB = 300


@dataclass
class Runner:
    """Where jobs run, and how many to keep going at once."""

    grade: Callable[[Job], Verdict]
    width: int
    backend: str = "auto"  # of the sandbox


def local_runner(course: Course, jobs: int | None = None) -> Runner:
    if course.sandbox.required and not sandbox.is_available():
        raise no_sandbox("This system")
    width = jobs or default_jobs(course.limits)
    return Runner(lambda job: pool.run(judge, job), width, course.sandbox.backend)


def no_sandbox(where: str) -> EigenlabError:
    return EigenlabError(
        f"{where} has no sandbox for students' code, which needs Linux 6.7 or later with Landlock. "
        "To grade without one, set c.Sandbox.required = False in grader_config.py."
    )


def default_jobs(limits: Limits) -> int:
    """One for each core, if there is memory for all of them to reach their limit."""
    from joblib import cpu_count  # it knows of affinity and of containers' quotas

    memory = psutil.virtual_memory().available
    with suppress(OSError, ValueError):
        memory = min(memory, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return int(
        max(1, min(cpu_count(), memory / MB // (limits.memory_mb + _MEMORY_BESIDE_STUDENT_MB)))
    )
