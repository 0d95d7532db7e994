"""Start a course, with PCA and NMF or with last term's, or move one in from nbgrader."""

import shutil
from argparse import ArgumentParser
from collections.abc import Iterator
from pathlib import Path

from sqlalchemy import select

from ..authoring.adoption import adopt
from ..course import tables
from ..course.database import transaction
from ..course.folder import CourseFolder
from ..course.settings import CONFIG_FILE
from ..course.template import COPIES, FILES, FOLDERS, TEMPLATE, copy_course, join_settings
from ..course.upgrade import name_utc, zoneless_times
from ..errors import EigenlabError
from ..files import AnyPath, copy_files, files_under
from . import Course
from ._shared import say


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", type=Path, help="new, or an nbgrader course")
    parser.add_argument(
        "--from",
        dest="origin",
        metavar="COURSE",
        type=Path,
        help="take its notebooks, bank, rubrics and settings, and nothing of any student's",
    )


def main(folder: Path, origin: Path | None) -> None:
    if _is_a_course(folder) and not origin:
        for line in _move_in(folder.resolve()):
            say(line)
        return
    init(folder, origin=origin)
    say(f"Made a course in {folder}. It holds the solutions, so keep it private.")
    if origin:
        say("It has no due dates, and keeps its own folders and gradebook: see grader_config.py.")
    say("Next: go there, and run `eigenlab release`.")


def init(root: AnyPath, *, origin: AnyPath | None = None) -> Course:
    """Start a course, with PCA and NMF or the teaching in `origin`; or adopt nbgrader's there."""
    target = Path(root)
    if target.exists() and not target.is_dir():
        raise EigenlabError(f"{target} is a file. Name a new folder.")
    if _is_a_course(target) and not origin:
        list(_move_in(target.resolve()))
    elif taken := [name for name in (*FOLDERS, *FILES) if (target / name).exists()]:
        raise EigenlabError(f"{target} already has {taken[0]}. Name a new or empty folder.")
    elif origin:
        _carry_over(CourseFolder(origin), Path(origin).resolve(), target)
    else:
        copy_course(TEMPLATE, target, TEMPLATE)
    return Course(target)


def _carry_over(old: CourseFolder, origin: Path, target: Path) -> None:
    if any(target.resolve().is_relative_to(old.root / name) for name in FOLDERS):
        raise EigenlabError(f"{target} is among the files to be copied. Name a folder elsewhere.")
    for name in old.assignments():  # its layout may not be the usual one
        copy_files(files_under(old.path("source", name), True), target / "source" / name)
    copy_course(old.root, target, settings=origin if (origin / CONFIG_FILE).exists() else old.root)


def _is_a_course(folder: Path) -> bool:
    return any(any(folder.glob(sign)) for sign in ("nbgrader_config.*", "gradebook.db", "source/*"))


def _move_in(here: Path) -> Iterator[str]:
    """It can be run again, and then does only what is left."""
    is_new = not (here / CONFIG_FILE).exists()
    course, notes = join_settings(here)
    yield from notes
    book, times = course.gradebook_file, zoneless_times(course) if is_new else {}
    for path in [*times, *([book] if book and book.exists() and is_new else [])]:
        name = path.relative_to(course.root) if path.is_relative_to(course.root) else path.name
        if not (kept := here / COPIES / name).exists():
            kept.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(path, kept)
    if is_new:
        yield f"Kept a copy of all that changes in {COPIES}/" + (
            "." if book else ", but for the gradebook on its server, which only gains tables."
        )
    if times:
        name_utc(times)
        yield f"Added UTC, as nbgrader reads it, to {len(times)} timestamp.txt with no zone."
    with transaction(course) as db:
        known = set(db.scalars(select(tables.releases.c.assignment)))
    (course.state / ".gitignore").write_text("*\n")
    problems = []
    with course.gradebook() as gradebook:
        waiting = [a for a in gradebook.assignments if a.notebooks and a.name not in known]
        for assignment in waiting:
            if assignment.name not in course.assignments():
                yield f"Left out {assignment.name}, until source/ has its notebooks or their stubs."
                continue
            try:
                with course.lock(assignment.name):
                    yield from adopt(course, assignment)
                known.add(assignment.name)
            except (EigenlabError, ValueError) as error:
                problems.append(f"{assignment.name} was not taken over: {str(error).rstrip('.')}.")
    if problems:
        raise EigenlabError(f"{' '.join(problems)} Restore that, or use `eigenlab release`.")
    if not (notes or waiting):
        raise EigenlabError(f"{here} already has {CONFIG_FILE}, and nothing is left to move in.")
    if unreleased := [name for name in course.assignments() if name not in known]:
        yield f"Not yet released: {', '.join(unreleased)}. Use `eigenlab release`."
    yield "nbgrader's marks stand until `eigenlab grade`, which lists any that move."
