"""The course that comes with Eigenlab, and new course folders made from it."""

from pathlib import Path

from ..course.settings import CONFIG_FILE
from ..errors import EigenlabError
from ..files import copy_files, files_under
from ..notebooks.code import statements

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries the course inside the package. In a checkout, it is the checkout.
TEMPLATE = _PACKAGE / "template" if (_PACKAGE / "template").is_dir() else _PACKAGE.parent
_FOLDERS = ("source", "bank", "labkit", "data")
_PROOFS = ".eigenlab/proofs"
_FILES = ("nbgrader_config.py", ".gitignore", "autograded/README.md", CONFIG_FILE)


def copy_course(origin: Path, target: Path) -> None:
    """Copy a course's teaching material, with no due dates and nothing of any student's."""
    for name in _FOLDERS:
        copy_files(files_under(origin / name, follow_links=True), target / name)
    # These spare an unchanged assignment from proving itself again.
    copy_files(files_under(origin / _PROOFS), target / _PROOFS)
    copy_files({name: TEMPLATE / name for name in _FILES}, target)
    # A checkout is also a course, whose due dates would make all of next term's work late.
    settings = (target / CONFIG_FILE).read_text("utf-8")
    for part in statements(settings):
        if part.source.startswith("c.Lateness.due"):
            settings = settings.replace(part.source, "c.Lateness.due = {}")
    (target / CONFIG_FILE).write_text(settings, "utf-8")


def init(target: Path) -> None:
    if target.exists() and not target.is_dir():
        raise EigenlabError(f"{target} is a file. Name a new folder.")
    if taken := [name for name in (*_FOLDERS, *_FILES) if (target / name).exists()]:
        raise EigenlabError(f"{target} already has {taken[0]}. Name a new or empty folder.")
    copy_course(TEMPLATE, target)
