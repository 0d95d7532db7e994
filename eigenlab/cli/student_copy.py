"""Copy the releases to student-copy/, keeping any answers."""

from ..api import Course
from ._shared import say


def student_copy() -> None:
    kept = Course().student_copy()
    say("Your working copy is in student-copy/.")
    if kept:
        say(f"Kept, though unlike the release: {', '.join(kept)}. Delete one to get it afresh.")
