"""Start a course folder with the PCA and NMF assignments or with last term's."""

from argparse import ArgumentParser
from pathlib import Path

from ..course.folder import CourseFolder
from ..course.settings import CONFIG_FILE
from ..course.template import FILES, FOLDERS, TEMPLATE, copy_course, copy_settings
from ..errors import EigenlabError
from ..files import AnyPath, copy_files, files_under
from . import Course
from ._shared import say


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", type=Path)
    parser.add_argument(
        "--from",
        dest="origin",
        metavar="COURSE",
        type=Path,
        help="take its notebooks, bank, rubrics and settings, and nothing of any student's",
    )


def main(folder: Path, origin: Path | None) -> None:
    init(folder, origin=origin)
    say(f"Made a course in {folder}. It holds the solutions, so keep it private.")
    if origin:
        say("It has no due dates, and keeps its own folders and gradebook: see grader_config.py.")
    say("Next: go there, and run `eigenlab release`.")


def init(root: AnyPath, *, origin: AnyPath | None = None) -> Course:
    """Start a course in a new folder, with PCA and NMF, or with the teaching in `origin`."""
    target = Path(root)
    if target.exists() and not target.is_dir():
        raise EigenlabError(f"{target} is a file. Name a new folder.")
    if taken := [name for name in (*FOLDERS, *FILES) if (target / name).exists()]:
        raise EigenlabError(f"{target} already has {taken[0]}. Name a new or empty folder.")
    if origin:
        _carry_over(CourseFolder(origin), Path(origin).resolve(), target)
    else:
        copy_course(TEMPLATE, target)
    return Course(target)


def _carry_over(old: CourseFolder, origin: Path, target: Path) -> None:
    if any(target.resolve().is_relative_to(old.root / name) for name in FOLDERS):
        raise EigenlabError(f"{target} is among the files to be copied. Name a folder elsewhere.")
    copy_course(old.root, target)
    copy_settings(origin, target)
    new = CourseFolder(target)
    for name in old.assignments():  # its layout may not be the usual one
        copy_files(files_under(old.path("source", name), True), target / "source" / name)
    if new.root != target.resolve() or new.gradebook_file != new.root / "gradebook.db":
        copy_settings(TEMPLATE, target)
        raise EigenlabError(
            f"The settings of {origin} would have {target} use its marks. All else is copied: "
            f"carry {CONFIG_FILE} over by hand."
        )
