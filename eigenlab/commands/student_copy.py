"""Copy the releases to student-copy/, keeping any answers."""

from ..authoring.kit import KIT
from ..course.folder import CourseFolder
from ..files import copy_files, files_under
from ..grading.causes import CHECKS_FILE
from ._shared import say
from .release import release

FOLDER = "student-copy"


def main() -> None:
    kept = student_copy(CourseFolder())
    say("Your working copy is in student-copy/.")
    if kept:
        say(f"Kept, though unlike the release: {', '.join(kept)}. Delete one to get it afresh.")


def student_copy(course: CourseFolder) -> list[str]:
    """Copy the releases to student-copy/. Returns the files that differ, and were kept."""
    kept = []
    for assignment in course.assignments():
        released = course.path("release", assignment)
        if not released.with_name(f"{assignment}.zip").exists():
            release(course, assignment)
        folder = course.root / FOLDER / assignment
        for name, path in files_under(released).items():
            target = folder / name
            if name == CHECKS_FILE or name.startswith(f"{KIT}/") or not target.exists():
                copy_files({name: path}, folder)
            elif target.read_bytes() != path.read_bytes():
                kept.append(f"{assignment}/{name}")
    return kept
