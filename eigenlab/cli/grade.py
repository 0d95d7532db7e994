"""Grade the hand-ins that are new or have changed."""

from argparse import ArgumentParser, ArgumentTypeError

from ..api import Course
from ..kernel import pool
from ._shared import add_assignment, say


def arguments(parser: ArgumentParser) -> None:
    add_assignment(parser)
    parser.add_argument(
        "--student", metavar="ID", action="append", help="only this student; may be repeated"
    )
    parser.add_argument(
        "--jobs", metavar="N", type=_count, help="default: as cores and memory allow"
    )
    parser.add_argument("--force", action="store_true", help="grade unchanged hand-ins too")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")


def grade(
    assignment: str, student: list[str] | None, jobs: int | None, force: bool, scheduler: str | None
) -> int:
    if not scheduler:
        pool.start()  # it imports its libraries while we import ours
    from ..marks.summary import summary

    course = Course()
    outcome = course.grade(
        assignment, students=student, jobs=jobs, force=force, scheduler=scheduler, progress=True
    )
    say(f"Graded {outcome.graded}; {outcome.unchanged} unchanged.")
    if moved := sorted(outcome.moved.items()):
        say("\nAutomatic marks that moved:")
        say(*(f"  {name}: {old:g} -> {new:g}" for name, (old, new) in moved), "")
    say(*summary(course.status(assignment)))
    return 1 if outcome.faults else 0


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"{text!r} is not a whole number from 1 up")
    return int(text)
