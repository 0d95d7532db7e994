"""Grade the hand-ins that are new or have changed."""

import os
from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from ..authoring.proof import with_plans
from ..authoring.samples import remove_samples
from ..course.database import database
from ..course.folder import CourseFolder
from ..course.released import Released
from ..errors import EigenlabError, GraderFault
from ..grading.cluster import cluster_runner
from ..grading.verdicts import Job, Verdict
from ..grading.workers import Runner, local_runner
from ..marking.answers import remember_answers
from ..marks.cutoff import work_to_grade
from ..marks.standings import read_standings
from ..marks.store import Store
from ..marks.summary import summary
from ..progress import Progress
from ._shared import add_assignment, say


@dataclass
class Outcome:
    graded: int = 0
    unchanged: int = 0
    faults: dict[str, str] = field(default_factory=dict)
    moved: dict[str, tuple[float, float]] = field(default_factory=dict)
    # Whole marks that nbgrader gave, and ours, where the two differ.
    unlike_nbgraders: dict[str, tuple[float | None, float | None]] = field(default_factory=dict)

    def moves(self) -> Iterator[str]:
        kinds: dict[str, Mapping[str, tuple[float | None, float | None]]] = {
            "Automatic marks that moved": self.moved,
            "Totals that moved from nbgrader's": self.unlike_nbgraders,
        }
        for title, moved in kinds.items():
            yield from [f"\n{title}:"] * bool(moved)
            for student, scores in sorted(moved.items()):
                old, new = ("no score" if score is None else f"{score:g}" for score in scores)
                yield f"  {student}: {old} -> {new}"
            yield from [""] * bool(moved)


def arguments(parser: ArgumentParser) -> None:
    add_assignment(parser)
    parser.add_argument(
        "--student",
        dest="students",
        metavar="ID",
        action="append",
        help="only this student; may be repeated",
    )
    parser.add_argument(
        "--jobs", metavar="N", type=_count, help="default: as cores and memory allow"
    )
    parser.add_argument("--force", action="store_true", help="grade unchanged hand-ins too")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")


def main(**options: Any) -> int:
    outcome = grade(course := CourseFolder(), **options, progress=True)
    say(f"Graded {outcome.graded}; {outcome.unchanged} unchanged.")
    say(*outcome.moves())
    say(*summary(read_standings(Released.load(course, options["assignment"]))))
    return 1 if outcome.faults else 0


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"{text!r} is not a whole number from 1 up")
    return int(text)


def grade(
    course: CourseFolder,
    assignment: str,
    *,
    students: Sequence[str] | None = None,
    jobs: int | None = None,
    force: bool = False,
    scheduler: str | None = None,
    progress: bool = False,
) -> Outcome:
    """Grade the hand-ins that are new or have changed. `progress` counts them on stderr."""
    with course.lock(course.require(assignment)), ExitStack() as stack:
        released = Released.load(course, assignment)
        present = course.students_in("submitted", assignment)
        chosen = work_to_grade(course, assignment, students)
        for absent in sorted(set(chosen) - set(present)) or ["<student>"] * (not present):
            folder = os.path.relpath(course.path("submitted", assignment, absent), course.root)
            raise EigenlabError(f"There is no hand-in at {folder}/. See `eigenlab collect --help`.")
        if scheduler:
            runner = stack.enter_context(cluster_runner(course, scheduler, jobs))
        else:
            runner = local_runner(course, jobs)
        counter = Progress(f"Grading {assignment}:", silent=not progress)
        adopted = _adopted_scores(released)
        outcome = grade_class(released, runner, chosen, force, counter)
        for s in read_standings(released).students if adopted else ():
            if adopted.get(s.student, s.score) != s.score:
                outcome.unlike_nbgraders[s.student] = adopted[s.student], s.score
        return outcome


def _adopted_scores(released: Released) -> dict[str, float | None]:
    with database(released.course) as engine:
        if not any(result.adopted for result in Store(released, engine).results().values()):
            return {}
    return {s.student: s.score for s in read_standings(released).students if s.result.adopted}


def grade_class(
    released: Released,
    runner: Runner,
    students: Sequence[str],
    force: bool = False,
    progress: Progress | None = None,
) -> Outcome:
    """The caller holds the assignment's lock."""
    course, outcome = released.course, Outcome()
    with database(course) as engine:
        store = Store(released, engine)
        earlier = store.results(students[0] if len(students) == 1 else None)
        keys = {student: key for student in students if (key := released.key_of(student))}
        current = {s for s in keys if not force and store.is_current(s, earlier.get(s), keys[s])}
        store.update_timestamps(sorted(current))
        outcome.unchanged = len(current)
        if not (waiting := [student for student in keys if student not in current]):
            return outcome

        remove_samples(course)
        bundle, hidden = with_plans(course, released.bundle()), tuple(course.private_folders())
        jobs = ((s, Job(bundle, course.path("submitted", bundle.name, s), hidden)) for s in waiting)
        progress = progress or Progress(silent=True)
        with progress.counting(len(waiting)) as advance:
            for student, verdict in _run(runner, jobs):
                if student in earlier:
                    remember_answers(released, engine, student)
                try:
                    result = store.save(student, keys[student], verdict.result())
                except (GraderFault, OSError) as fault:
                    outcome.faults[student] = str(fault)
                    store.save_fault(student, keys[student], str(fault))
                    _log_faults(course, getattr(fault, "__notes__", []))
                else:
                    outcome.graded += 1
                    _log_faults(course, [f for v in verdict.result().values() for f in v.faults])
                    was = earlier.get(student)
                    before = was.automatic if was and not was.problems else None
                    if before is not None and before != result.automatic and not result.problems:
                        outcome.moved[student] = before, result.automatic or 0
                advance()
    return outcome


def _log_faults(course: CourseFolder, tracebacks: list[str]) -> None:
    """For a bug report."""
    if tracebacks:
        with (course.state / "faults.log").open("a", encoding="utf-8") as log:
            print(*tracebacks, sep="\n", file=log)


def _run(
    runner: Runner, queue: Iterator[tuple[str, Job]]
) -> Iterator[tuple[str, "Future[Verdict]"]]:
    """Only a few jobs are under way at a time, so memory does not grow with the class."""
    threads = ThreadPoolExecutor(runner.width)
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
