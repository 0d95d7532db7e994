"""Generate an assignment's release with nbgrader, leaving the old one whole if that fails."""

import copy
import logging
import re
import tempfile
import zipfile
from pathlib import Path

from nbgrader.api import MissingEntry
from nbgrader.converters import GenerateAssignment, NbGraderException
from nbgrader.coursedir import CourseDirectory

from ..errors import EigenlabError
from ..files import copy_files, files_under, replacing
from . import tables
from .folder import Course
from .furnish import source_masters


def release(course: Course, assignment: str) -> Path:
    """Write release/<assignment>/ and its zip, and return the zip."""
    folder = course.path("release", course.require(assignment))
    with course.lock(assignment), tempfile.TemporaryDirectory() as staging:
        # The rehearsal keeps one notebook's fault from leaving the others changed in the gradebook.
        generate(course, assignment, Path(staging), use_gradebook=False)
        generated = generate(course, assignment, Path(staging), use_gradebook=True)
        with replacing(folder) as new:
            copy_files(files_under(generated), new)
        return write_zip(folder)


def write_zip(folder: Path) -> Path:
    target = folder.with_name(f"{folder.name}.zip")
    with replacing(target) as new, zipfile.ZipFile(new, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, path in files_under(folder).items():
            archive.write(path, f"{folder.name}/{name}")
    return target


def generate(course: Course, assignment: str, into: Path, use_gradebook: bool) -> Path:
    config = copy.deepcopy(course.config)
    config.CourseDirectory.update(release_directory=str(into), assignment_id=assignment)
    config.GenerateAssignment.update(force=True, no_database=not use_gradebook)
    config.SaveCells.enabled = use_gradebook
    directory = CourseDirectory(config=config)
    errors = _Errors()
    log = logging.Logger("release", logging.ERROR)
    log.addHandler(errors)
    try:
        GenerateAssignment(coursedir=directory, config=config, log=log).start()
    except NbGraderException as error:
        if isinstance(error.__cause__, EigenlabError):
            raise error.__cause__ from None
        raise EigenlabError(f"{assignment} was not released: {errors.reason or error}") from error
    return Path(directory.format_path(str(into), ".", assignment))


def refuse_changed_structure(course: Course, assignment: str) -> None:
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
    masters = source_masters(course, assignment)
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


class _Errors(logging.Handler):
    """nbgrader logs the traceback of what went wrong, and raises something vaguer."""

    reason = ""

    def emit(self, record: logging.LogRecord) -> None:
        if raised := re.findall(
            r"^[\w.]+(?:Error|Exception): (.+)", record.getMessage(), re.MULTILINE
        ):
            self.reason = self.reason or raised[0]
