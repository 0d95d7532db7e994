"""The course that comes with Eigenlab, and copying a course's teaching material."""

import ast
import re
from pathlib import Path

from ..files import copy_files, files_under
from .settings import CONFIG_FILE

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries the course inside the package. In a checkout, it is the checkout.
TEMPLATE = _PACKAGE / "template" if (_PACKAGE / "template").is_dir() else _PACKAGE.parent
FOLDERS = ("source", "bank", "labkit", "data", "rubrics")
_PROOFS = ".eigenlab/proofs"
FILES = ("nbgrader_config.py", ".gitignore", "autograded/README.md", CONFIG_FILE)


# These belong to one term, or would tie the new course to the old one's folders and marks.
_OF_ONE_TERM = re.compile(
    r"c\.(Lateness\.due|CourseDirectory\.(root|db_url|\w+_directory|directory_structure))\b"
)


def copy_course(origin: Path, target: Path) -> None:
    """Copy a course's teaching material, with no due dates and nothing of any student's."""
    for name in FOLDERS:
        copy_files(files_under(origin / name, follow_links=True), target / name)
    # These spare an unchanged assignment from proving itself again.
    copy_files(files_under(origin / _PROOFS), target / _PROOFS)
    copy_files({name: TEMPLATE / name for name in FILES}, target)
    copy_settings(TEMPLATE, target)


def copy_settings(origin: Path, target: Path) -> None:
    lines = (origin / CONFIG_FILE).read_text("utf-8-sig").split("\n")
    for node in reversed(ast.parse("\n".join(lines)).body):
        if found := _OF_ONE_TERM.match(ast.unparse(node)):
            kept = ["c.Lateness.due = {}"] * (found[1] == "Lateness.due")
            lines[node.lineno - 1 : node.end_lineno] = kept
    (target / CONFIG_FILE).write_text("\n".join(lines), "utf-8")
