"""Where hand-ins are judged, and how many at once."""

import logging
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import psutil

from ..course.folder import CourseFolder, token_folder
from ..course.settings import Limits
from ..errors import EigenlabError
from ..files import MB
from ..kernel import canary, pool
from .remote import judge_here
from .verdicts import Job, Verdict

_MEMORY_BESIDE_STUDENT_MB = 300
ADVICE = (
    "Install bubblewrap and libseccomp, or grade in Docker, as docs/sandbox.md shows. To grade "
    "without a sandbox, set c.Sandbox.required = False in grader_config.py."
)
_log = logging.getLogger("eigenlab")


@dataclass
class Runner:
    """Where jobs run, and how many to keep going at once."""

    grade: Callable[[Job], Verdict]
    width: int


def local_runner(
    course: CourseFolder, jobs: int | None = None, needs_sandbox: bool = True
) -> Runner:
    """The canary runs before the first job, so that a run with nothing to grade stays quick."""
    settings, lock = course.sandbox, threading.Lock()
    _check_readable(course)
    lacking = {backend.name: backend.missing() for backend in canary.candidates(settings.backend)}
    if needs_sandbox and settings.required and all(lacking.values()):
        raise no_sandbox("This system", "; ".join(map(": ".join, lacking.items())))

    @cache
    def choice() -> canary.Choice:
        tried = pool.run(canary.choose, settings.backend, False, course.private_folders())
        if needs_sandbox and not (tried.is_safe or settings.required):
            warn_of_no_sandbox("This system", tried.reasons)
        return tried

    def grade(job: Job) -> Verdict:
        with lock:
            tried = choice()
        if needs_sandbox and settings.required and not tried.is_safe:
            raise no_sandbox("This system", tried.reasons)
        return judge_here(job, tried.backend)

    return Runner(grade, jobs or default_jobs(course.limits))


def _check_readable(course: CourseFolder) -> None:
    secret = [folder for folder in course.private_folders() if folder != course.root]
    secret += [course.state, course.root / "attempts", course.root / "bank", token_folder()]
    for name in course.sandbox.readable:
        folder, setting = Path(name).resolve(), f"c.Sandbox.readable has {name!r}, which"
        if not (Path(name).is_absolute() and folder.is_dir()):
            raise EigenlabError(f"{setting} is not the whole path of a folder.")
        for own in (path.resolve() for path in secret):
            if folder.is_relative_to(own) or own.is_relative_to(folder):
                raise EigenlabError(f"{setting} would let students' code read in {own}.")


def no_sandbox(where: str, reasons: str = "") -> EigenlabError:
    return EigenlabError(
        f"{where} has no sandbox for students' code{f' ({reasons})' if reasons else ''}. {ADVICE}"
    )


def warn_of_no_sandbox(where: str, reasons: str) -> None:
    _log.warning("%s has no sandbox (%s), so students' code runs with your rights.", where, reasons)


def default_jobs(limits: Limits) -> int:
    """One for each core, if there is memory for all of them to reach their limit."""
    from joblib import cpu_count  # it knows of affinity and of containers' quotas

    each = (limits.memory_mb + _MEMORY_BESIDE_STUDENT_MB) * MB
    return int(max(1, min(cpu_count(), available_memory() // each)))


def available_memory() -> int:
    memory = int(psutil.virtual_memory().available)
    with suppress(OSError, ValueError):
        memory = min(memory, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return memory
