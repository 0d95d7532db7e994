"""More samples, with answers that are worth marking, which all share one run of their code."""

import copy
import json
import random
import tempfile
import tomllib
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any

from ..course.released import Released
from ..grading.answers import digests_of_answers
from ..grading.verdicts import Job, Verdict
from ..grading.workers import Runner
from ..notebooks.master import Master, MasterCell, Role
from ..notebooks.notebook import read_cells
from ..notebooks.rebuild import rebuild
from .samples import SAMPLES, filled_in, hand_in, model_answers

CLASSMATES = tuple(f"sample-{number:02}" for number in range(1, 16))
_ANSWERS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
_NEXT = "the next drawing"
_PARTING = f'\nplt.show()\ndisplay({{"text/plain": "{_NEXT}"}}, raw=True)\n'
_ENDINGS = ("", "", "", " The plot agrees with this.", " That is what the numbers above show.")


def hand_in_classmates(released: Released) -> None:
    """Only the assignments that come with Eigenlab have any."""
    cells = [cell for master in released.masters for cell in master.cells]
    if not any(cell.role == Role.MANUAL and cell.grade_id in _ANSWERS["written"] for cell in cells):
        return
    for number, student in enumerate(CLASSMATES):
        for master in released.masters:
            hand_in(released, student, master, _answers(master, number))


def sharing_one_run(released: Released, runner: Runner) -> Runner:
    """The all-right sample's run makes every drawing, and each classmate takes their own from it.

    That sample must be graded first.
    """
    path, shared = released.course.path, list[Verdict]()
    first = path("submitted", released.name, SAMPLES[0])
    classmates = {path("submitted", released.name, student) for student in CLASSMATES}

    def grade(job: Job) -> Verdict:
        if job.handin == first and any(folder.exists() for folder in classmates):
            with tempfile.TemporaryDirectory() as folder:
                for master in job.masters:
                    drawn = {c.grade_id: _PARTING.join(_drawings(c)) for c in _drawn_cells(master)}
                    notebook = filled_in(released, master, model_answers(master) | drawn)
                    Path(folder, f"{master.name}.ipynb").write_text(notebook)
                limits = replace(job.limits, output_mb=4 * job.limits.output_mb)
                shared.append(runner.grade(replace(job, handin=Path(folder), limits=limits)))
        is_sharing = shared and job.handin in {first, *classmates}
        return (is_sharing and _own_part(shared[0], job)) or runner.grade(job)

    return replace(runner, grade=grade)


def _answers(master: Master, number: int) -> dict[str, str]:
    answers = model_answers(master)
    for cell in master.cells:
        chance = random.Random(f"{cell.grade_id} {number}")
        if cell.role == Role.MANUAL and (written := _ANSWERS["written"].get(cell.grade_id)):
            choices = [*written, *written, *written, cell.released]
            random.Random(cell.grade_id).shuffle(choices)
            text = choices[number % len(choices)]
            answers[cell.grade_id] = text + chance.choice(_ENDINGS) * (text != cell.released)
        elif cell in _drawn_cells(master):
            answers[cell.grade_id] = chance.choice(_drawings(cell))
    return answers


def _drawn_cells(master: Master) -> list[MasterCell]:
    return [c for c in master.cells if c.role == Role.MANUAL and c.grade_id in _ANSWERS["drawn"]]


def _drawings(cell: MasterCell) -> list[str]:
    model = cell.model_answer
    changed = (model.replace(old, new) for old, new in _ANSWERS["drawn"][cell.grade_id])
    return list(dict.fromkeys([model, *changed]))


def _own_part(shared: Verdict, job: Job) -> Verdict | None:
    """None if the drawings did not all run, as may be when a course has changed them."""
    verdict = copy.deepcopy(shared)
    for master in job.masters:
        own, notebook = verdict[master.name], json.loads(verdict[master.name].text)
        rebuilt = rebuild(master, read_cells((job.handin / f"{master.name}.ipynb").read_bytes()))
        stored: dict[str, Any] = {cell["id"]: cell for cell in notebook["cells"]}
        for cell in (cell for cell in master.cells if cell.role == Role.MANUAL):
            answer = rebuilt.cell_for(cell)
            stored[cell.id]["source"] = answer.source
            own.unanswered |= {cell.grade_id} if answer.is_blank else set()
            if cell in _drawn_cells(master):
                parts = groupby(stored[cell.id]["outputs"], lambda output: _NEXT in str(output))
                figures = [list(outputs) for is_parting, outputs in parts if not is_parting]
                drawings = _drawings(cell)
                if len(figures) != len(drawings) or answer.source not in drawings:
                    return None
                stored[cell.id]["outputs"] = figures[drawings.index(answer.source)]
        own.text, own.answers = json.dumps(notebook, indent=1), digests_of_answers(master, rebuilt)
    return verdict
