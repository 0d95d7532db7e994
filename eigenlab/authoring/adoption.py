"""Take over an assignment as nbgrader released and graded it, with no new release."""

import copy
import json
import tempfile
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

import nbformat
from nbformat import NotebookNode
from nbgrader import api
from sqlalchemy import insert

from ..course import tables
from ..course.database import transaction
from ..course.folder import CourseFolder
from ..course.frozen import freeze, support_files
from ..course.released import Released, save_master
from ..errors import EigenlabError
from ..files import copy_files
from ..marks.store import Adopted, Result
from ..notebooks.master import Master, Role
from .generate import generate, master_of


def adopt(course: CourseFolder, assignment: api.Assignment) -> list[str]:
    """Return what the instructor should know."""
    name, source = assignment.name, course.path("source", assignment.name)
    masters = [_master(course, name, notebook) for notebook in assignment.notebooks]
    # nbgrader grades with the files in source/, whatever was released.
    files = freeze(course, name, support_files(course, "source", name))
    released, waiting = Released(course, name, sorted(masters, key=lambda m: m.name), {}, files), []
    with transaction(course) as db:
        db.execute(insert(tables.releases), {"assignment": name, "files_digest": files})
        for master in masters:
            is_edited = any(c.model != c.graded for c in master.cells if c.role == Role.TEST)
            save_master(db, name, master, None if is_edited else source / f"{master.name}.ipynb")
        for submission in assignment.submissions:
            result, student = _result(released, submission), submission.student_id
            waiting += [student] * (result.key != released.key_of(student))
            row = {"assignment": name, "student": student, "result": asdict(result)}
            db.execute(insert(tables.results), row)
    notes = [f"Took over {name}, with the marks of {len(assignment.submissions)} students."]
    if waiting:
        notes.append(
            f"  nbgrader has not graded the latest work of {', '.join(sorted(waiting))}, who have "
            f"no score until `eigenlab grade {name}`."
        )
    return notes


def _master(course: CourseFolder, assignment: str, stored: api.Notebook) -> Master:
    """The gradebook has the tests that count, release/ what students got, source/ the models."""
    file = f"{stored.name}.ipynb"
    points = {cell.name: cell.max_score for cell in [*stored.grade_cells, *stored.task_cells]}

    def fits(notebook: NotebookNode) -> bool:
        cells = _by_id(notebook).items()
        flags = {name: cell.metadata.nbgrader for name, cell in cells}
        return {n for n in flags if flags[n].get("grade") or flags[n].get("task")} == points.keys()

    released = _read(course.path("release", assignment) / file)
    source = _read(course.path("source", assignment) / file)
    if not (released.cells and fits(released)):
        with tempfile.TemporaryDirectory() as folder, suppress(Exception):  # refused just below
            copy_files(support_files(course, "source", assignment), Path(folder))
            _, text = generate(course, assignment, stored.name, copy.deepcopy(source), Path(folder))
            released = nbformat.reads(text, 4)
    if not (released.cells and fits(released)):
        raise EigenlabError(f"neither release/ nor source/ has {file} with the gradebook's cells")
    released.metadata.kernelspec = json.loads(stored.kernelspec or "{}")
    for name, worth in points.items():
        _by_id(released)[name].metadata.nbgrader.points = worth
    tests = {cell.name: cell.source for cell in stored.source_cells}
    models = _by_id(source)
    graded = _with_sources(released, tests)
    model = _with_sources(graded, {name: cell.source for name, cell in models.items()})
    return master_of(stored.name, model, graded, released, course.config)


def _read(path: Path) -> NotebookNode:
    notebook: NotebookNode = nbformat.read(path, 4) if path.exists() else nbformat.v4.new_notebook()
    return notebook


def _by_id(notebook: NotebookNode) -> dict[str, NotebookNode]:
    named = {cell.metadata.get("nbgrader", {}).get("grade_id"): cell for cell in notebook.cells}
    return {name: cell for name, cell in named.items() if name}


def _with_sources(notebook: NotebookNode, sources: dict[str, str]) -> NotebookNode:
    for name, cell in _by_id(notebook := copy.deepcopy(notebook)).items():
        cell.source = sources.get(name, cell.source)
    return notebook


def _result(released: Released, submission: api.SubmittedAssignment) -> Result:
    course, student = released.course, submission.student_id
    grades = [grade for notebook in submission.notebooks for grade in notebook.grades]
    time = course.directory.get_existing_timestamp(course.path("submitted", released.name, student))
    is_newer = time and submission.timestamp and time > submission.timestamp
    # nbgrader leaves rows with no scores behind when it fails.
    has_scores = any(g.auto_score is not None or g.manual_score is not None for g in grades)
    is_graded = has_scores or course.path("autograded", released.name, student).exists()
    key = released.key_of(student) if is_graded and not is_newer else "not graded"
    due = submission.assignment.duedate and submission.duedate
    kept = Adopted(
        penalty=submission.late_submission_penalty,
        due=due.isoformat() if due else "",
        content="" if is_newer else released.content_of(student),
    )
    return Result(key, sum(grade.auto_score or 0 for grade in grades), adopted=kept)
