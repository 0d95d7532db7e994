"""Generate an assignment's release with nbgrader, leaving the old one whole if that fails."""

import tempfile
import zipfile
from dataclasses import dataclass, field
from pathlib import Path

from nbgrader.api import MissingEntry

from ..course import tables
from ..course.folder import Course
from ..course.released import support_files
from ..errors import EigenlabError
from ..files import copy_files, files_under, replacing
from ..notebooks.master import Master
from .furnish import furnish
from .generate import generate_notebooks


@dataclass
class Release:
    archive: Path  # the zip for students
    warnings: list[str] = field(default_factory=list)


def make_release(course: Course, assignment: str) -> Release:
    folder = course.path("release", course.require(assignment))
    with course.lock(assignment), tempfile.TemporaryDirectory() as staging:
        refuse_changed_structure(course, assignment)
        furnish(course, assignment)
        generated = generate(course, assignment, Path(staging), use_gradebook=True)
        with replacing(folder) as new:
            copy_files(files_under(generated), new)
        return Release(write_zip(folder))


def release(course: Course, assignment: str) -> Path:
    """Write release/<assignment>/ and its zip, and return the zip."""
    return make_release(course, assignment).archive


def write_zip(folder: Path) -> Path:
    target = folder.with_name(f"{folder.name}.zip")
    with replacing(target) as new, zipfile.ZipFile(new, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, path in files_under(folder).items():
            archive.write(path, f"{folder.name}/{name}")
    return target


def generate(course: Course, assignment: str, into: Path, use_gradebook: bool) -> Path:
    folder, _ = generate_notebooks(course, assignment, into, use_gradebook)
    copy_files(support_files(course, assignment), folder)
    return folder


def refuse_changed_structure(course: Course, assignment: str) -> None:
    masters = masters_of(course, assignment)
    with tables.database(course), course.gradebook() as gradebook:
        try:
            known = gradebook.find_assignment(assignment)
        except MissingEntry:
            return
        if not known.num_submissions:
            return
        before = {f"{notebook.name}.ipynb" for notebook in known.notebooks} | {
            (f"{notebook.name}.ipynb's cell {cell.name}", kind)
            for notebook in known.notebooks
            for kind in ("grade", "solution", "task", "source")
            for cell in getattr(notebook, f"{kind}_cells")
        }
    now = {f"{master.name}.ipynb" for master in masters} | {
        (f"{master.name}.ipynb's cell {cell.grade_id}", kind)
        for master in masters
        for cell in master.cells
        for kind in ("grade", "solution", "task", "source")
        if cell.nbgrader.get(kind) or (kind == "source" and (cell.is_locked or cell.is_for_student))
    }
    if changed := sorted({c if isinstance(c, str) else c[0] for c in before ^ now}):
        raise EigenlabError(
            f"{assignment} has graded hand-ins, so only its text and points may change; "
            f"undo the adding, removing or renaming of {', '.join(changed[:4])}."
        )


def masters_of(course: Course, assignment: str) -> list[Master]:
    """A rehearsal, which keeps one notebook's fault from leaving the gradebook half-changed."""
    with tempfile.TemporaryDirectory() as staging:
        return generate_notebooks(course, assignment, Path(staging), use_gradebook=False)[1]
