"""Grade one hand-in. This runs in a process of its own, which ends with it."""

import itertools
import json
import os
import sys
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from ..archives import folder_members
from ..files import MB
from ..kernel.deadline import deadline
from ..kernel.outputs import OUTPUT_ALLOWANCE, Outputs
from ..kernel.scratch import Scratch
from ..notebooks.handin import Found, find_notebooks
from ..notebooks.master import Master
from ..notebooks.rebuild import Cell, Rebuilt, rebuild
from ..notebooks.receipts import TIMESTAMP_FILE
from ..sandbox.system import limit_memory
from .answers import digests_of_answers, note_unanswered
from .causes import explain_losses
from .doubts import doubts_about
from .passes import best_runs
from .stand_ins import Models
from .verdicts import Job, NotebookVerdict, State, Verdict

_READING_SECONDS = 300
_JUDGE_MEMORY_MB = 3072


def judge(job: Job) -> Verdict:
    limit_memory(_JUDGE_MEMORY_MB)
    bundle = job.bundle
    with deadline("the hand-in took too long to read", _READING_SECONDS, 10 * _READING_SECONDS):
        found = find_notebooks(job.handin, bundle.masters, bundle.limits.file_mb, bundle.others)
    beside = {m.path: m for m in folder_members(job.handin) if m.path == TIMESTAMP_FILE}
    beside |= {name: member for f in found.values() for name, member in f.beside.items()}
    beside |= {f"{name}.ipynb": f.file for name, f in found.items() if f.file}
    shown = {master: rebuild(master, found[master.name].cells) for master in bundle.masters}
    present = {master: shown[master] for master in shown if found[master.name].cells}
    verdicts = {m: _absent(found[m.name], shown[m]) for m in shown if m not in present}
    with ExitStack() as stack:
        scratch = Scratch(bundle.support, beside, bundle.students_own, bundle.name)
        for_tests = Scratch(bundle.support, {}, name=bundle.name)
        models = {master: Models(job, master) for master in present}
        for close in (scratch.close, for_tests.close, *(each.close for each in models.values())):
            stack.callback(close)
        use_modules_from(bundle.support)
        os.chdir(for_tests.fresh())
        for master, run in best_runs(job, found, present, models, scratch).items():
            verdict = verdicts[master] = run.verdict
            if not job.is_proof:
                explain_losses(job, run, models[master], scratch, partial(_id_in, shown[master]))
            verdict.flags += doubts_about(run, shown[master])
            outputs = [(shown[master].version_of(cell), cell.outputs) for cell in run.rebuilt.cells]
            for cell in shown[master].cells:
                cell.outputs = [output for home, made in outputs if home is cell for output in made]
    return {m.name: _finished(job, m, found[m.name], shown[m], verdicts[m]) for m in shown}


def use_modules_from(folder: Path) -> None:
    """Let tests and model solutions import the assignment's own modules, from a trusted copy."""
    sys.dont_write_bytecode = True
    sys.path.insert(0, str(folder))


def _absent(found: Found, rebuilt: Rebuilt) -> NotebookVerdict:
    banner = "could not be read" if found.problem else "was not handed in"
    rebuilt.cells.insert(0, Cell("markdown", f"**This notebook {banner}.** It is shown blank."))
    rebuilt.repairs = []
    state = State.UNREADABLE if found.problem else State.MISSING
    return NotebookVerdict(state, problem=found.problem)


def _finished(
    job: Job, master: Master, found: Found, rebuilt: Rebuilt, verdict: NotebookVerdict
) -> NotebookVerdict:
    if not found.problem:
        verdict.answers = digests_of_answers(master, rebuilt)
    note_unanswered(rebuilt, found, job.bundle.support, verdict)
    verdict.repairs = list(dict.fromkeys([*found.repairs, *rebuilt.repairs, *verdict.repairs]))
    verdict.flags = list(dict.fromkeys([*found.flags, *verdict.flags]))
    limit = job.bundle.limits.output_mb * MB
    left = OUTPUT_ALLOWANCE * limit
    for cell in rebuilt.cells:
        saved = Outputs(min(limit, left))
        for output in (output for handed in cell.handed for output in handed.outputs):
            saved.add(output)
        if outputs := saved.finished():
            verdict.saved[_id_in(rebuilt, cell)], left = outputs, left - saved.size
    verdict.text = _as_notebook(master, rebuilt)
    return verdict


def _id_in(rebuilt: Rebuilt, cell: Cell) -> str:
    cell = rebuilt.version_of(cell)
    position = rebuilt.cells.index(cell) if cell in rebuilt.cells else "gone"
    return cell.master.id if cell.master else f"student-cell-{position}"


def _as_notebook(master: Master, rebuilt: Rebuilt) -> str:
    cells: list[dict[str, Any]] = []
    counts = itertools.count(1)
    for cell in rebuilt.cells:
        stored: dict[str, Any] = {
            "cell_type": cell.cell_type,
            "id": _id_in(rebuilt, cell),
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
