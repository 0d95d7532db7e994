"""Before a release goes out, grade its model answers and its blank notebooks."""

import json
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace
from pathlib import Path

from ..course.bundle import Bundle
from ..course.released import Released
from ..errors import EigenlabError, GraderFault
from ..files import digest, digest_files, replacing
from ..grading.scores import points_for
from ..grading.verdicts import Job, Verdict
from ..grading.workers import local_runner
from ..notebooks.master import Master, Role
from ..version import __version__

PROOFS = "proofs"


def prove(released: Released) -> list[str]:
    """Refuse unless the models earn every automatic point. Returns any warnings."""
    course = released.course
    cells = [
        (m.metadata, [(c.metadata, c.model, c.released) for c in m.cells]) for m in released.masters
    ]
    about = [cells, asdict(course.limits), released.students_own, __version__]
    key = digest([json.dumps(about, sort_keys=True), digest_files(released.support)])
    record = course.state / PROOFS / f"{released.name}.json"
    if record.exists() and key in (kept := json.loads(record.read_bytes())):
        return list(kept[key])

    # This is the course's own code, so it may run where there is no sandbox.
    settings, course.sandbox = course.sandbox, replace(course.sandbox, required=False)
    try:
        runner = local_runner(course)
    finally:
        course.sandbox = settings
    sandbox = replace(settings, required=False, backend=runner.backend)
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(2) as threads:
        bundle = released.bundle(Path(scratch, "support"))
        model, blank = (
            threads.submit(
                runner.grade,
                replace(Job.of(bundle, folder, sandbox, course.private_folders()), draws=False),
            )
            for folder in (
                _hand_in(bundle, Path(scratch, form), form) for form in ("model", "released")
            )
        )
        try:
            _refuse_lost_points(released.masters, model.result())
        except GraderFault as fault:
            reason = " ".join(str(fault).split())
            raise EigenlabError(f"{released.name} was not released: {reason}") from None
        warnings = [
            f"{name}.ipynb: for the model answers, {flag}"
            for name, v in model.result().items()
            for flag in v.flags
            if "is the release" not in flag
        ]
        try:
            warnings += _earned_by_blank(released.masters, blank.result())
        except GraderFault as fault:
            warnings.append(f"a blank hand-in could not be graded: {fault}")
    with replacing(record) as new:
        new.write_text(json.dumps({key: warnings}))
    return warnings


def _hand_in(bundle: Bundle, folder: Path, form: str) -> Path:
    folder.mkdir()
    for master in bundle.masters:
        cells = [
            {
                "id": cell.id,
                "cell_type": cell.cell_type,
                "metadata": cell.metadata,
                "source": getattr(cell, form) if not cell.is_locked else cell.released,
            }
            for cell in master.cells
        ]
        (folder / f"{master.name}.ipynb").write_text(json.dumps({"cells": cells}))
    return folder


def _refuse_lost_points(masters: list[Master], verdict: Verdict) -> None:
    for master in masters:
        notebook = verdict[master.name]
        if notebook.problem:
            raise GraderFault(notebook.problem)
        for test in (cell for cell in master.cells if cell.role == Role.TEST and notebook.tests):
            result = notebook.tests[test.grade_id]
            if (earned := points_for(test, result)) < test.points:
                reason = result.failure or (
                    f"Its last value, {result.value}, is read as partial credit; "
                    "end that line with a semicolon if it is not."
                )
                raise GraderFault(
                    f"in {master.name}.ipynb, the model answers earn {earned:g} of {test.points:g} "
                    f"in {test.grade_id}. {reason[:700]}{_first_error(master, notebook.text)}"
                )


def _first_error(master: Master, graded: str) -> str:
    """A test often fails only because a cell above it did."""
    names = {cell.id: cell.grade_id or f"cell {n}" for n, cell in enumerate(master.cells, start=1)}
    tests = {cell.id for cell in master.cells if cell.role == Role.TEST}
    for cell in json.loads(graded)["cells"]:
        for error in (o for o in cell.get("outputs", []) if o["output_type"] == "error"):
            if cell["id"] in tests:
                return ""
            where = names.get(cell["id"], "a cell")
            return f" Before that, {where} raised {error['ename']}: {error['evalue'][:300]}"
    return ""


def _earned_by_blank(masters: list[Master], verdict: Verdict) -> list[str]:
    return [
        f"in {master.name}.ipynb, a blank hand-in earns {earned:g} in {test.grade_id}"
        for master in masters
        for test in master.cells
        if (result := verdict[master.name].tests.get(test.grade_id))
        and test.role == Role.TEST
        and (earned := points_for(test, result))
    ]
