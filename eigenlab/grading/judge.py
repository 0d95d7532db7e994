"""Grade one hand-in. This runs in a process of its own, which ends with it."""

import itertools
import json
import sys
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

from ..course.master import Master, squeezed
from ..errors import GraderFault
from ..files import digest
from ..intake.handin import Found, find_notebooks
from ..intake.rebuild import Cell, Rebuilt, rebuild
from . import sandbox
from .kernel import Kernel
from .ordinary import OrdinaryRun
from .scratch import Scratch
from .trusted import TrustedRun
from .verdicts import Job, NotebookVerdict, Verdict

_JUDGE_MEMORY_MB = 3072


def judge(job: Job) -> Verdict:
    if job.sandbox_required and not sandbox.is_available():
        raise GraderFault("the machine that was to run it has no sandbox")
    sandbox.limit_memory(_JUDGE_MEMORY_MB)
    use_kit_from(job.support)
    found = find_notebooks(job.handin, job.masters, job.limits.file_mb)
    beside = {name: member for f in found.values() for name, member in f.beside.items()}
    with closing(Scratch(job.support, beside, job.students_own)) as scratch:
        return {
            master.name: _judge_notebook(
                job,
                master,
                found[master.name],
                scratch.fresh if master.has_trusted_tests else scratch.shared,
            )
            for master in job.masters
        }


def use_kit_from(folder: Path) -> None:
    """Let tests and model solutions import the assignment's own modules, from a trusted copy."""
    sys.dont_write_bytecode = True
    sys.path.insert(0, str(folder))


def _judge_notebook(
    job: Job, master: Master, found: Found, scratch: Callable[[], Path]
) -> NotebookVerdict:
    rebuilt = rebuild(master, found.cells)
    verdict = NotebookVerdict(problem=found.problem, repairs=found.repairs, flags=found.flags)
    if found.cells:
        verdict.repairs += rebuilt.repairs
        with closing(Kernel(scratch, job.hidden, job.limits)) as kernel:
            run = TrustedRun if master.has_trusted_tests else OrdinaryRun
            run(master, rebuilt, kernel, job.limits, verdict).run()
    else:
        verdict.state = "unreadable" if found.problem else "missing"
        banner = "could not be read" if found.problem else "was not handed in"
        rebuilt.cells.insert(0, Cell("markdown", f"**This notebook {banner}.** It is shown blank."))
    if not found.problem:
        verdict.answers = _digests_of_answers(master, rebuilt)
    verdict.unanswered = {
        cell.master.grade_id
        for cell in rebuilt.cells
        if cell.master
        and cell.master.is_for_student
        and (not found.cells or rebuilt.is_unanswered(cell))
    }
    verdict.text = _as_notebook(master, rebuilt)
    return verdict


def _digests_of_answers(master: Master, rebuilt: Rebuilt) -> dict[str, str]:
    """For each graded cell, a digest of the work that a person's mark on it would be about."""
    own_work = [cell for cell in rebuilt.cells if not cell.master or cell.master.is_for_student]
    digests, latest_answer = {}, own_work
    for cell in rebuilt.cells:
        if cell.role == "answer":
            latest_answer = [cell]
        elif cell.master and cell.role in ("manual", "test", "task"):
            work = {"manual": [cell], "test": latest_answer, "task": own_work}[cell.role]
            if function := master.function_tested_by(cell.master):
                work = [rebuilt.cell_for(master.functions[function])]
            digests[cell.master.grade_id] = digest(
                f"{squeezed(c.source)}{c.attachments}" for c in work if not c.is_blank
            )[:16]
    return digests


def _as_notebook(master: Master, rebuilt: Rebuilt) -> str:
    cells: list[dict[str, Any]] = []
    counts = itertools.count(1)
    for position, cell in enumerate(rebuilt.cells):
        stored: dict[str, Any] = {
            "cell_type": cell.cell_type,
            "id": cell.master.id if cell.master else f"student-cell-{position}",
            "metadata": cell.master.metadata if cell.master else {},
            "source": cell.source,
        }
        if cell.cell_type == "code":
            stored |= {"execution_count": next(counts), "outputs": cell.outputs}
        elif cell.attachments:
            stored["attachments"] = cell.attachments
        cells.append(stored)
    notebook = {"cells": cells, "metadata": master.metadata, "nbformat": 4, "nbformat_minor": 5}
    return json.dumps(notebook, indent=1)
