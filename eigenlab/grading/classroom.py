"""Grade a class: find who is out of date, run them side by side, and store each as it finishes."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import psutil

from ..course import tables
from ..course.demo import remove_samples
from ..course.folder import Course
from ..course.released import Released
from ..course.settings import Limits
from ..errors import EigenlabError, GraderFault
from ..files import MB
from ..results.store import Store
from . import pool, sandbox
from .judge import judge
from .progress import Progress
from .verdicts import Job, Verdict

_MEMORY_BESIDE_STUDENT_MB = 300


@dataclass
class Runner:
    """Where jobs run, and how many to keep going at once."""

    grade: Callable[[Job], Verdict]
    width: int


@dataclass
class Outcome:
    graded: int = 0
    unchanged: int = 0
    faults: dict[str, str] = field(default_factory=dict)
    moved: dict[str, tuple[float, float]] = field(default_factory=dict)


def local_runner(course: Course, jobs: int | None = None) -> Runner:
    if course.sandbox.required and not sandbox.is_available():
        raise no_sandbox("This system")
    return Runner(lambda job: pool.run(judge, job), jobs or default_jobs(course.limits))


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


def grade_class(
    released: Released,
    runner: Runner,
    students: Sequence[str],
    force: bool = False,
    progress: Progress | None = None,
) -> Outcome:
    """The caller holds the assignment's lock."""
    course, outcome = released.course, Outcome()
    _refuse_other_languages(released)
    with tables.database(course) as engine:
        store = Store(released, engine)
        earlier = store.results(students[0] if len(students) == 1 else None)
        keys = {student: key for student in students if (key := released.key_of(student))}
        current = {s for s in keys if not force and store.is_current(s, earlier.get(s), keys[s])}
        store.update_timestamps(sorted(current))
        outcome.unchanged = len(current)
        if not (waiting := [student for student in keys if student not in current]):
            return outcome

        remove_samples(course)
        support = released.snapshot_support()
        progress = progress or Progress(silent=True)
        with progress.counting(len(waiting)) as advance:
            for student, verdict in _run(runner, {s: _job(released, s, support) for s in waiting}):
                try:
                    result = store.save(student, keys[student], verdict.result(), support)
                except (GraderFault, OSError) as fault:
                    outcome.faults[student] = str(fault)
                    store.save_fault(student, keys[student], str(fault))
                else:
                    outcome.graded += 1
                    before = earlier[student].automatic if student in earlier else None
                    if before is not None and before != result.automatic:
                        outcome.moved[student] = before, result.automatic or 0
                advance()
    return outcome


def _job(released: Released, student: str, support: Path) -> Job:
    course = released.course
    steps = ("source", "submitted", "autograded", "feedback", "solution")
    return Job(
        released.masters,
        support,
        course.path("submitted", released.name, student),
        course.limits,
        (course.root, *map(course.step_folder, steps)),
        course.sandbox.required,
        released.students_own,
    )


def _run(runner: Runner, jobs: dict[str, Job]) -> Iterator[tuple[str, "Future[Verdict]"]]:
    """Only a few jobs are under way at a time, so memory does not grow with the class."""
    threads, queue = ThreadPoolExecutor(runner.width), iter(jobs.items())
    running: dict[Future[Verdict], str] = {}
    try:
        while True:
            for student, job in islice(queue, 2 * runner.width - len(running)):
                running[threads.submit(runner.grade, job)] = student
            if not running:
                return
            for finished in wait(running, return_when=FIRST_COMPLETED).done:
                yield running.pop(finished), finished
    finally:
        threads.shutdown(wait=False, cancel_futures=True)


def _refuse_other_languages(released: Released) -> None:
    for master in released.masters:
        language = master.metadata.get("kernelspec", {}).get("language", "python")
        if language.lower() != "python":
            raise EigenlabError(
                f"{master.name}.ipynb is in {language}; Eigenlab grades only Python."
            )
