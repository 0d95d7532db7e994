"""Show all that is held on one student, and remove it."""

from argparse import ArgumentParser
from contextlib import suppress

from ..api import Course
from ._shared import say


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("student", metavar="STUDENT", help="an id, a login, an address or a name")
    parser.add_argument("--yes", action="store_true", help="do not ask first")


def forget(student: str, yes: bool) -> int:
    course = Course()
    held = course.forget(student)
    who = f"{held.student} ({held.name})" if held.name else held.student
    say(f"Held on {who}:", *(f"  {item}" for item in held.items))
    if held.elsewhere:
        say("Your own files, which may also hold them and are not changed:")
        say(*(f"  {name}" for name in held.elsewhere))
    if not (yes or _is_confirmed()):
        say("\nNothing was removed. Answer yes, or give --yes.")
        return 1
    course.forget(held.student, confirm=True)
    say(f"Removed {held.student}. A roster or download that has them would bring them back.")
    return 0


def _is_confirmed() -> bool:
    with suppress(EOFError, OSError):
        return input("Remove all this, for good? [y/N] ").strip().casefold() in ("y", "yes")
    return False
