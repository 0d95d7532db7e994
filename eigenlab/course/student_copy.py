"""A working copy of the releases, for trying the course as a student."""

import shutil

from ..files import files_under
from .folder import Course
from .furnish import CHECKS_FILE, KIT
from .release import release

FOLDER = "student-copy"


def update_student_copy(course: Course) -> list[str]:
    """Add what is missing and refresh the kit. Returns the other files that differ, untouched."""
    kept = []
    for assignment in course.assignments():
        released = course.path("release", assignment)
        if not released.with_name(f"{assignment}.zip").exists():
            release(course, assignment)
        for name, path in files_under(released).items():
            target = course.root / FOLDER / assignment / name
            if name == CHECKS_FILE or name.startswith(f"{KIT}/") or not target.exists():
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path, target)
            elif target.read_bytes() != path.read_bytes():
                kept.append(f"{assignment}/{name}")
    return kept
