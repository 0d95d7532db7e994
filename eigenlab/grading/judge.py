"""Grade one hand-in. This runs in a process of its own, which ends with it."""

import itertools
import json
import os
import sys
from contextlib import closing
from pathlib import Path
from typing import Any

from .. import sandbox
from ..archives import folder_members
from ..kernel.deadline import deadline
from ..kernel.scratch import Scratch
from ..notebooks.handin import Found, find_notebooks
from ..notebooks.master import Master
from ..notebooks.rebuild import Cell, Rebuilt, rebuild
from ..notebooks.receipts import TIMESTAMP_FILE
from .answers import digests_of_answers, note_unanswered
from .quick import read_quickly
from .readings import Reading, read_in_order
from .verdicts import Job, NotebookVerdict, State, Verdict

_READING_SECONDS = 300
_JUDGE_MEMORY_MB = 3072


def judge(job: Job) -> Verdict:
    sandbox.use(job.sandbox_backend, job.sandbox_required)
    sandbox.limit_memory(_JUDGE_MEMORY_MB)
    with deadline("the hand-in took too long to read", _READING_SECONDS, 10 * _READING_SECONDS):
        found = find_notebooks(job.handin, job.masters, job.limits.file_mb, job.others)
    beside = {m.path: m for m in folder_members(job.handin) if m.path == TIMESTAMP_FILE}
    beside |= {name: member for f in found.values() for name, member in f.beside.items()}
    beside |= {f"{name}.ipynb": f.file for name, f in found.items() if f.file}
    present = [master for master in job.masters if found[master.name].cells]
    with (
        closing(Scratch(job.support, beside, job.students_own, job.assignment)) as scratch,
        closing(Scratch(job.support, {}, name=job.assignment)) as for_tests,
    ):
        if any(master.has_trusted_tests for master in present):
            use_kit_from(job.support)
            os.chdir(for_tests.fresh())
        in_order = [master for master in present if not master.has_quick_reading]
        readings = read_in_order(job, in_order, found, scratch)
        for master in (master for master in present if master.has_quick_reading):
            readings[master.name] = read_quickly(job, master, found[master.name], scratch)
    return {m.name: _verdict(job, m, found[m.name], readings.get(m.name)) for m in job.masters}


def use_kit_from(folder: Path) -> None:
    """Let tests and model solutions import the assignment's own modules, from a trusted copy."""
    sys.dont_write_bytecode = True
    sys.path.insert(0, str(folder))


def _verdict(job: Job, master: Master, found: Found, reading: Reading | None) -> NotebookVerdict:
    if reading:
        rebuilt, verdict = reading.rebuilt, reading.verdict
        verdict.repairs = [*found.repairs, *rebuilt.repairs, *verdict.repairs]
        verdict.flags = [
            *found.flags,
            *verdict.flags,
            *_doubtful_definitions(master, rebuilt, verdict),
        ]
    else:
        rebuilt, verdict = rebuild(master, []), NotebookVerdict(problem=found.problem)
        verdict.state = State.UNREADABLE if found.problem else State.MISSING
        banner = "could not be read" if found.problem else "was not handed in"
        rebuilt.cells.insert(0, Cell("markdown", f"**This notebook {banner}.** It is shown blank."))
    if not found.problem:
        verdict.answers = digests_of_answers(master, rebuilt)
    note_unanswered(rebuilt, found, job.support, verdict)
    verdict.repairs, verdict.flags = (
        list(dict.fromkeys(r)) for r in (verdict.repairs, verdict.flags)
    )
    verdict.text = _as_notebook(master, rebuilt)
    return verdict


def _doubtful_definitions(master: Master, rebuilt: Rebuilt, verdict: NotebookVerdict) -> list[str]:
    """Flag the functions for which another of the student's definitions might have earned more."""
    has_failure = any(result.failure for result in verdict.tests.values())
    return [
        f"lost points with the last of several definitions of {name}"
        for name in rebuilt.redefined
        if (name in verdict.mistakes if master.has_trusted_tests else has_failure)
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
    return json.dumps(notebook)
