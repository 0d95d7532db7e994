"""Grade the notebooks that are read in order: as written and then, if that lost points, repaired.

They share one folder, as in nbgrader, so a reading takes them all.
"""

from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass

from ..kernel.client import Kernel
from ..kernel.scratch import Scratch
from ..notebooks.code import written_files
from ..notebooks.handin import Found
from ..notebooks.master import Master, Role
from ..notebooks.rebuild import Cell, Rebuilt, as_written, rebuild
from .models import Models
from .ordinary import OrdinaryRun, extras_change_data, extras_change_names, replaced_helpers
from .scores import points_for
from .verdicts import Job, NotebookVerdict, TestResult
from .whole import WholeRun

_ABSENT = TestResult("The test was not in the notebook.")


@dataclass
class Reading:
    rebuilt: Rebuilt
    verdict: NotebookVerdict
    had_failure: bool = False  # in a cell of the student's


def read_in_order(
    job: Job, masters: list[Master], found: Mapping[str, Found], scratch: Scratch
) -> dict[str, Reading]:
    def read(repairs: bool, protects_data: bool = True) -> dict[str, Reading]:
        scratch.close()
        return {
            m.name: _read(job, m, found[m.name], scratch, repairs, protects_data) for m in masters
        }

    best = read(repairs=False)
    differs, may_gain = {}, False
    for master in masters:
        first, repaired = best[master.name], rebuild(master, found[master.name].cells)
        differs[master.name] = _code(first.rebuilt) != _code(repaired)
        has_accident = first.had_failure or extras_change_names(master, repaired)
        may_gain |= has_accident and _lost(master, first.verdict)
        first.verdict.flags += [
            f"sets its own {name}, which the tests use"
            for name in replaced_helpers(master, repaired)
        ]
        first.rebuilt = _with_outputs(repaired, first.rebuilt)
    if may_gain or any(differs.values()):
        for master, later in zip(masters, read(repairs=True).values(), strict=True):
            _add(master, best[master.name], later, differs[master.name])
        # An extra cell that changes a given variable may be an accident, or part of an answer.
        if any(
            _lost(m, best[m.name].verdict) and extras_change_data(m, best[m.name].rebuilt)
            for m in masters
        ):
            for master, later in zip(
                masters, read(True, protects_data=False).values(), strict=True
            ):
                _add(master, best[master.name], later, False)
    return best


def _read(
    job: Job, master: Master, found: Found, scratch: Scratch, repairs: bool, protects_data: bool
) -> Reading:
    rebuilt = rebuild(master, found.cells) if repairs else as_written(master, found.cells, True)
    verdict = NotebookVerdict()
    with (
        closing(Kernel(scratch.shared, job.hidden, job.limits)) as kernel,
        closing(Models(master, job.support, job.hidden, job.limits)) as models,
    ):
        written = [
            name
            for cell in rebuilt.cells
            if cell.is_students
            for name in written_files(cell.source)
        ]
        kernel.draws, kernel.own_files = job.draws, [*scratch.own_files(), *written]
        common = master, rebuilt, kernel, job.limits, verdict, protects_data, repairs
        if master.has_trusted_tests:
            run: OrdinaryRun = WholeRun(*common, models=models, students_own=job.students_own)
        else:
            modules = [path.read_text("utf-8", "replace") for path in job.support.glob("*.py")]
            run = OrdinaryRun(*common, support_code="\n".join(modules))
        run.run()
    for test in (cell for cell in master.cells if cell.role == Role.TEST):
        verdict.tests.setdefault(test.grade_id, _ABSENT)
    return Reading(rebuilt, verdict, run.had_failure)


def _add(master: Master, best: Reading, later: Reading, is_shown: bool) -> None:
    """Take from a later reading each test that it did better in. It can take nothing away."""
    gained = []
    for test in (cell for cell in master.cells if cell.role == Role.TEST):
        old, new = (reading.verdict.tests[test.grade_id] for reading in (best, later))
        if points_for(test, new) > points_for(test, old):
            gained.append(test.grade_id)
        elif points_for(test, new) < points_for(test, old):
            later.rebuilt.cell_for(test).outputs = best.rebuilt.cell_for(test).outputs
            if is_shown:
                best.verdict.flags.append(
                    f"earns {test.grade_id} only as it was written, and not with its repairs"
                )
            continue
        best.verdict.tests[test.grade_id] = new if gained or old is _ABSENT else old
    if gained:
        best.verdict.repairs.append(
            f"earned {', '.join(gained)} only with its repairs: with its cells put right, failing "
            "lines passed over, and names that extra cells overwrote put back"
        )
    if gained or is_shown:
        best.rebuilt = later.rebuilt
        best.verdict.flags += later.verdict.flags
        best.verdict.stand_ins = later.verdict.stand_ins
        best.verdict.mistakes = {
            name: mistake
            for name, mistake in (best.verdict.mistakes | later.verdict.mistakes).items()
            if any(best.verdict.tests[test.grade_id].failure for test in master.tests_of(name))
        }


def _lost(master: Master, verdict: NotebookVerdict) -> bool:
    tests = [cell for cell in master.cells if cell.role == Role.TEST]
    return any(points_for(test, verdict.tests[test.grade_id]) < test.points for test in tests)


def _code(rebuilt: Rebuilt) -> list[tuple[str, str]]:
    cells = _code_cells(rebuilt)
    return [
        (c.master.grade_id if c.master and c.role == Role.TEST else "", c.source) for c in cells
    ]


def _code_cells(rebuilt: Rebuilt) -> list[Cell]:
    return [cell for cell in rebuilt.cells if cell.cell_type == "code" and cell.source.strip()]


def _with_outputs(repaired: Rebuilt, ran: Rebuilt) -> Rebuilt:
    outputs: dict[tuple[str, str], list[Cell]] = {}
    for code, cell in zip(_code(ran), _code_cells(ran), strict=True):
        outputs.setdefault(code, []).append(cell)
    for code, cell in zip(_code(repaired), _code_cells(repaired), strict=True):
        if outputs.get(code):
            cell.outputs = outputs[code].pop(0).outputs
    return repaired
