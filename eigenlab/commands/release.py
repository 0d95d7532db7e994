"""Generate what students get, as a folder and a zip."""

import re
import tempfile
import zipfile
from argparse import ArgumentParser
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, delete, insert, select

from ..authoring.kit import copy_to_source
from ..authoring.proof import proof_file, prove
from ..authoring.restructure import Changes, marks_to_drop, restructure
from ..authoring.reweighting import revise_marks
from ..authoring.staging import handout, refuse_solved_modules, stage
from ..authoring.stale_text import stale_text
from ..course import tables
from ..course.bank import bank_files
from ..course.bundle import Bundle
from ..course.database import transaction
from ..course.folder import CourseFolder
from ..course.frozen import freeze, frozen_folder
from ..course.released import save_master
from ..errors import EigenlabError
from ..files import files_under, remove, replacing
from ..marks.export import write_sheet
from ..marks.moves import DROPPED_FOLDER
from ..marks.records import BY_HAND
from ..notebooks.master import Master
from ._shared import add_assignment, say, short


@dataclass
class Release:
    archive: Path  # the zip for students
    warnings: list[str] = field(default_factory=list)


def arguments(parser: ArgumentParser) -> None:
    add_assignment(parser, optional=True)
    parser.add_argument(
        "--rescale", action="store_true", help="scale marks by hand to their questions' new points"
    )
    parser.add_argument(
        "--drop-marks", action="store_true", help="remove questions that have been marked"
    )
    parser.add_argument(
        "--unproved", action="store_true", help="go ahead though the models in source/ fail"
    )


def main(assignment: str | None, **options: Any) -> None:
    course = CourseFolder()
    for name in [assignment] if assignment else course.assignments():
        made = release(course, name, **options)
        say(f"Released {name}: give students {short(made.archive)}.")
        say(*(f"Warning: {warning}" for warning in made.warnings))


def release(
    course: CourseFolder,
    assignment: str,
    *,
    rescale: bool = False,
    drop_marks: bool = False,
    unproved: bool = False,
) -> Release:
    """Generate what students get, once the model answers have earned every automatic point.

    Marks by hand on a question whose points have changed go back to be marked or, with
    `rescale`, are scaled. Removing a question that has such marks needs `drop_marks`.
    With `unproved`, the models need not pass. Nothing secret is ever released.
    """
    folder = course.path("release", course.require(assignment))
    with course.lock(assignment), tempfile.TemporaryDirectory() as scratch:
        staged = stage(course, assignment, Path(scratch))
        bundle, masters, given = staged.bundle, staged.bundle.masters, handout(course, staged)
        with transaction(course) as db:
            earlier = _stored_masters(db, assignment)
            changes = Changes.between(earlier or masters, masters)  # nbgrader's rows go by name
            if not drop_marks:
                _refuse_to_drop(db, assignment, changes)
        warnings = _stale_text(course, bundle, earlier)
        if (proof := prove(course, bundle)).problem and not unproved:
            advice = (
                "To let notebooks read a shared folder, name it in c.Sandbox.readable."
                if re.search("PermissionError|Permission denied|FileNotFoundError", proof.problem)
                else "If the models are kept elsewhere, or students edit a module, "
                "--unproved goes ahead."
            )
            raise EigenlabError(f"{assignment} was not released: {proof.problem} {advice}")
        refuse_solved_modules(course, bundle, proof.passed_blank)
        warnings += given.notes
        warnings += [f"it is unproved: {proof.problem}"] if proof.problem else proof.warnings
        files_digest = freeze(course, assignment, files_under(bundle.support))
        with transaction(course) as db:
            warnings += _change_gradebook(course, db, assignment, changes, masters, rescale)
            db.execute(delete(tables.releases).filter_by(assignment=assignment))
            db.execute(
                insert(tables.releases), {"assignment": assignment, "files_digest": files_digest}
            )
        given.write(folder)
        copy_to_source(course, assignment, bundle.support)
        for current in (
            frozen_folder(course, assignment, files_digest),
            proof_file(course, bundle),
        ):
            for outdated in set(current.parent.glob("*")) - {current}:
                remove(outdated)
        return Release(write_zip(folder), warnings)


def write_zip(folder: Path) -> Path:
    target = folder.with_name(f"{folder.name}.zip")
    with replacing(target) as new, zipfile.ZipFile(new, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, path in files_under(folder).items():
            archive.write(path, f"{folder.name}/{name}")
    return target


def _stored_masters(db: Connection, assignment: str) -> list[Master]:
    rows = db.scalars(select(tables.masters.c.master).filter_by(assignment=assignment))
    return [Master.restored(row) for row in rows]


def _refuse_to_drop(db: Connection, assignment: str, changes: Changes) -> None:
    if rows := marks_to_drop(db, assignment, changes):
        cells = ", ".join(dict.fromkeys(row[2] for row in rows))
        raise EigenlabError(
            f"{assignment} was not released: removing {cells} would drop {len(rows)} marks or "
            f"comments given by hand. --drop-marks goes ahead, and keeps a copy "
            f"in {DROPPED_FOLDER}/."
        )


def _change_gradebook(
    course: CourseFolder,
    db: Connection,
    assignment: str,
    changes: Changes,
    masters: list[Master],
    rescale: bool,
) -> list[str]:
    notes = []
    if rows := marks_to_drop(db, assignment, changes):
        copy = Path(DROPPED_FOLDER, f"{assignment}-{datetime.now():%Y-%m-%d-%H%M%S}.csv")
        write_sheet(course.root / copy, BY_HAND, rows)
        notes.append(f"{len(rows)} marks or comments given by hand were dropped; {copy} has them.")
    restructure(db, course.directory.course_id, assignment, changes, masters)
    if count := revise_marks(course, db, assignment, changes, rescale):
        what = (
            "are rescaled, but for any that were out of 0"
            if rescale
            else (f"go back to be marked. `eigenlab release {assignment} --rescale` scales them")
        )
        notes.append(f"{count} marks given by hand were out of other points, and {what}.")
    for master in masters:
        save_master(
            db, assignment, master, course.path("source", assignment) / f"{master.name}.ipynb"
        )
    return notes


def _stale_text(course: CourseFolder, bundle: Bundle, earlier: list[Master]) -> list[str]:
    assignment, masters, support = bundle.name, bundle.masters, files_under(bundle.support)
    pages = {n: p.read_text("utf-8", "replace") for n, p in support.items() if n == "README.md"}
    sources = [course.path("source", name) for name in course.assignments()]
    notebooks = {path.stem for source in sources for path in source.glob("*.ipynb")}
    past = {*bank_files(course.root, assignment), *(n for m in earlier for n in m.functions)}
    return stale_text(masters, pages, notebooks, past)
