"""The course that comes with Eigenlab, and new course folders made from it."""

import ast
import re
from pathlib import Path

from ..course.folder import CourseFolder
from ..course.settings import CONFIG_FILE
from ..errors import EigenlabError
from ..files import copy_files, files_under

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries the course inside the package. In a checkout, it is the checkout.
TEMPLATE = _PACKAGE / "template" if (_PACKAGE / "template").is_dir() else _PACKAGE.parent
_FOLDERS = ("source", "bank", "labkit", "data", "rubrics")
_PROOFS = ".eigenlab/proofs"
_FILES = ("nbgrader_config.py", ".gitignore", "autograded/README.md", CONFIG_FILE)


# These belong to one term, or would tie the new course to the old one's folders and marks.
_OF_ONE_TERM = re.compile(
    r"c\.(Lateness\.due|CourseDirectory\.(root|db_url|\w+_directory|directory_structure))\b"
)


def copy_course(origin: Path, target: Path) -> None:
    """Copy a course's teaching material, with no due dates and nothing of any student's."""
    for name in _FOLDERS:
        copy_files(files_under(origin / name, follow_links=True), target / name)
    # These spare an unchanged assignment from proving itself again.
    copy_files(files_under(origin / _PROOFS), target / _PROOFS)
    copy_files({name: TEMPLATE / name for name in _FILES}, target)
    _copy_settings(TEMPLATE, target)


def init(target: Path, origin: Path | None = None) -> None:
    if target.exists() and not target.is_dir():
        raise EigenlabError(f"{target} is a file. Name a new folder.")
    if taken := [name for name in (*_FOLDERS, *_FILES) if (target / name).exists()]:
        raise EigenlabError(f"{target} already has {taken[0]}. Name a new or empty folder.")
    if origin:
        _carry_over(CourseFolder.open(origin), origin.resolve(), target)
    else:
        copy_course(TEMPLATE, target)


def _carry_over(old: CourseFolder, origin: Path, target: Path) -> None:
    if any(target.resolve().is_relative_to(old.root / name) for name in _FOLDERS):
        raise EigenlabError(f"{target} is among the files to be copied. Name a folder elsewhere.")
    copy_course(old.root, target)
    _copy_settings(origin, target)
    new = CourseFolder.open(target)
    for name in old.assignments():  # its layout may not be the usual one
        copy_files(files_under(old.path("source", name), True), target / "source" / name)
    if new.root != target.resolve() or new.gradebook_file != new.root / "gradebook.db":
        _copy_settings(TEMPLATE, target)
        raise EigenlabError(
            f"The settings of {origin} would have {target} use its marks. All else is copied: "
            f"carry {CONFIG_FILE} over by hand."
        )


def _copy_settings(origin: Path, target: Path) -> None:
    lines = (origin / CONFIG_FILE).read_text("utf-8-sig").split("\n")
    for node in reversed(ast.parse("\n".join(lines)).body):
        if found := _OF_ONE_TERM.match(ast.unparse(node)):
            kept = ["c.Lateness.due = {}"] * (found[1] == "Lateness.due")
            lines[node.lineno - 1 : node.end_lineno] = kept
    (target / CONFIG_FILE).write_text("\n".join(lines), "utf-8")
