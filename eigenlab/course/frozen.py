"""The copy of a release's files, other than its notebooks, with which hand-ins are graded."""

import compileall
import re
from fnmatch import fnmatchcase
from pathlib import Path

from ..errors import EigenlabError
from ..files import copy_files, digest_files, files_under, replacing
from .folder import CourseFolder

_PRIVATE = re.compile(
    r"(^|/)(\.|~\$|#[^/]*#$)|(~|\.(bak|orig|old|rej|swp|swo|tmp|save))(/|$)", re.I
)


def support_files(course: CourseFolder, step: str, assignment: str) -> dict[str, Path]:
    """Those that go to students beside the notebooks, in "source" or "release"."""
    folder, ignored = course.path(step, assignment), [*course.directory.ignore, "*.ipynb"]
    # As nbgrader finds them, but it would read the brackets in a folder's name as a pattern.
    return {
        name: path
        for name, path in files_under(folder, follow_links=True).items()
        if not any(fnmatchcase(part, pattern) for part in name.split("/") for pattern in ignored)
        and not any((folder / parent).is_symlink() for parent in Path(name).parents[:-1])
    }


def without_private(files: dict[str, Path]) -> dict[str, Path]:
    """Dot-files and editors' backups are no part of a release."""
    return {name: path for name, path in files.items() if not _PRIVATE.search(name)}


def frozen_folder(course: CourseFolder, assignment: str, digest: str) -> Path:
    return course.state / "support" / assignment / digest[:16]


def freeze(course: CourseFolder, assignment: str, files: dict[str, Path]) -> str:
    """Returns the files' digest. The copy of an earlier release stays."""
    digest = digest_files(files)
    folder = frozen_folder(course, assignment, digest)
    if not _holds(folder, digest):
        with replacing(folder) as new:
            new.mkdir()
            copy_files(files, new)
            compileall.compile_dir(new, quiet=2, stripdir=str(new))
    return digest


def checked_folder(course: CourseFolder, assignment: str, digest: str) -> Path:
    """A copy that was lost or altered is made again, from the same bytes or not at all."""
    if _holds(folder := frozen_folder(course, assignment, digest), digest):
        return folder
    for step in ("release", "source"):
        found = support_files(course, step, assignment)
        for files in (f for f in (found, without_private(found)) if digest_files(f) == digest):
            freeze(course, assignment, files)
            return folder
    raise EigenlabError(
        f"The files that {assignment} was released with are no longer in the course. Restore "
        f"{course.state.name}/ from a backup, or run `eigenlab release {assignment}`."
    )


def _holds(folder: Path, digest: str) -> bool:
    return folder.is_dir() and digest_files(files_under(folder)) == digest
