"""Grade one answer from the bank, as a hand-in that has the model for every other exercise."""

import tempfile
from dataclasses import replace
from pathlib import Path

from ..course.bank import Entry
from ..course.bundle import Bundle
from ..grading.verdicts import Job, NotebookVerdict
from ..grading.workers import Runner
from ..notebooks.code import program_for, read_by
from ..notebooks.master import Master, MasterCell, Role
from .samples import write_notebook


def try_entry(
    runner: Runner, bundle: Bundle, master: Master, function: str, entry: Entry
) -> NotebookVerdict:
    """A mistake that fails its first test needs no more, unless it is a typed-in result."""
    home, tests = master.functions[function], master.tests_of(function)
    answer = f"{home.model}\n\n{entry.source}"
    for chosen in [tests[:1]] * (entry.kind not in ("right", "constant")) + [tests]:
        verdict = try_answer(runner, bundle, master, home, answer, chosen, (function,))
        if chosen == tests or any(result.failure for result in verdict.tests.values()):
            break
    return verdict


def try_answer(
    runner: Runner,
    bundle: Bundle,
    master: Master,
    home: MasterCell,
    answer: str,
    tests: list[MasterCell],
    diagnoses: tuple[str, ...] = (),
) -> NotebookVerdict:
    alone = _with_only(master, home, tests, answer)
    with tempfile.TemporaryDirectory() as folder:
        write_notebook(Path(folder), alone, {home.grade_id: answer})
        job = Job(replace(bundle, masters=[alone]), Path(folder), draws=False, diagnoses=diagnoses)
        return runner.grade(job)[master.name]


def _with_only(master: Master, home: MasterCell, tests: list[MasterCell], answer: str) -> Master:
    """The notebook with these tests alone, and as much of the other cells as they need, given."""
    kept = {home, *tests}
    last = max(map(master.code.index, kept))
    cells = [cell for cell in master.code[: last + 1] if cell.role != Role.MANUAL]
    others = [cell for cell in cells if cell not in kept]
    read = {name for text in (answer, *(test.graded for test in tests)) for name in read_by(text)}
    needs = dict(zip(others, program_for([cell.as_solved for cell in others], read), strict=True))
    return replace(
        master,
        cells=[
            cell if cell in kept else MasterCell(cell.id, "code", {}, *(needs[cell],) * 3)
            for cell in cells
            if cell in kept or needs[cell]
        ],
    )
