"""A working copy of the releases, for trying the course as a student."""

from ..authoring.kit import CHECKS_FILE, KIT
from ..course.folder import CourseFolder
from ..files import copy_files, files_under
from .release import release

FOLDER = "student-copy"


def update_student_copy(course: CourseFolder) -> list[str]:
    """Add what is missing and refresh the kit. Returns the other files that differ, untouched."""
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
