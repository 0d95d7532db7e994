"""Grade one hand-in. This runs in a process of its own, which ends with it."""

import itertools
import json
import sys
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from ..execution import sandbox
from ..execution.kernel import Kernel
from ..execution.scratch import Scratch
from ..notebooks.handin import Found, find_notebooks
from ..notebooks.master import Master
from ..notebooks.rebuild import Cell, Rebuilt, rebuild
from .answers import digests_of_answers, note_unanswered
from .ordinary import OrdinaryRun, extras_change_data
from .trusted import TrustedRun
from .verdicts import Job, NotebookVerdict, State, Verdict

_JUDGE_MEMORY_MB = 3072


def judge(job: Job) -> Verdict:
    sandbox.use(job.sandbox_backend, job.sandbox_required)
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
    def run(way: Callable[..., TrustedRun | OrdinaryRun]) -> tuple[Rebuilt, NotebookVerdict]:
        rebuilt = rebuild(master, found.cells)
        verdict = NotebookVerdict(repairs=found.repairs + rebuilt.repairs, flags=[*found.flags])
        with closing(Kernel(scratch, job.hidden, job.limits)) as kernel:
            way(master, rebuilt, kernel, job.limits, verdict).run()
        return rebuilt, verdict

    if found.cells:
        rebuilt, verdict = run(TrustedRun if master.has_trusted_tests else OrdinaryRun)
        # An extra cell that changes a given variable may be an accident, or part of an answer.
        if (
            not master.has_trusted_tests
            and _lost(master, verdict)
            and extras_change_data(master, rebuilt)
        ):
            as_written = run(partial(OrdinaryRun, protects_data=False))
            if _lost(master, as_written[1]) < _lost(master, verdict):
                rebuilt, verdict = as_written
        verdict.flags += _doubtful_definitions(master, rebuilt, verdict)
    else:
        rebuilt, verdict = rebuild(master, []), NotebookVerdict(problem=found.problem)
        verdict.state = State.UNREADABLE if found.problem else State.MISSING
        banner = "could not be read" if found.problem else "was not handed in"
        rebuilt.cells.insert(0, Cell("markdown", f"**This notebook {banner}.** It is shown blank."))
    if not found.problem:
        verdict.answers = digests_of_answers(master, rebuilt)
    note_unanswered(rebuilt, found, job.support, verdict)
    verdict.text = _as_notebook(master, rebuilt)
    return verdict


def _lost(master: Master, verdict: NotebookVerdict) -> float:
    failed = {grade_id for grade_id, result in verdict.tests.items() if result.failure}
    return sum(cell.points for cell in master.cells if cell.grade_id in failed)


def _doubtful_definitions(master: Master, rebuilt: Rebuilt, verdict: NotebookVerdict) -> list[str]:
    """Flag the functions for which another of the student's definitions might have earned more."""
    return [
        f"lost points with the last of several definitions of {name}"
        for name in rebuilt.redefined
        if (name in verdict.mistakes if master.has_trusted_tests else _lost(master, verdict))
    ]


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
