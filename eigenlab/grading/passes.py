"""Run a hand-in as it was written and then, if that could help, repaired. The better pass counts.

Its notebooks share one folder, as in nbgrader, so a pass takes them in turn.
"""

from collections.abc import Collection, Mapping
from contextlib import closing

from ..kernel.client import Kernel
from ..kernel.scratch import Scratch
from ..notebooks.code import bound_by, runnable, written_files
from ..notebooks.handin import Found
from ..notebooks.master import Master, MasterCell, Role
from ..notebooks.rebuild import Rebuilt, as_written
from .runner import Run, protected_names
from .stand_ins import Models
from .verdicts import Job


def best_runs(
    job: Job,
    found: Mapping[str, Found],
    repaired: Mapping[Master, Rebuilt],
    models: Mapping[Master, Models],
    scratch: Scratch,
) -> dict[Master, Run]:
    def run(
        master: Master, rebuilt: Rebuilt, repairs: bool, without: Collection[MasterCell] = ()
    ) -> Run:
        with closing(Kernel(scratch.shared, job.confinement, job.draws)) as kernel:
            own = [cell.source for cell in rebuilt.cells if cell.is_students]
            kernel.own_files = [*scratch.own_files(), *(n for s in own for n in written_files(s))]
            models[master].answer_for(kernel)
            (one := Run(job, master, rebuilt, kernel, models[master], repairs, without)).run()
        return one

    runs = {m: run(m, as_written(m, found[m.name].cells), repairs=False) for m in repaired}
    to_repair = [m for m, first in runs.items() if _may_gain_by_repairs(first, repaired[m])]
    wanted = [m for m, first in runs.items() if m in to_repair or _lost_to_stand_ins(first)]
    if not wanted or job.is_proof:
        return runs
    scratch.close()
    for master in list(runs)[: list(runs).index(wanted[-1]) + 1]:
        first = runs[master]
        without = () if master in to_repair else _lost_to_stand_ins(first)
        second = run(master, repaired[master], True, without)
        if _merit(second) > _merit(first):
            runs[master] = second
            _list_changes(first, second, "without stand-ins" if without else "with its repairs")
    return runs


def _merit(run: Run) -> tuple[float, int]:
    """The points, and then how many answers for a marker ran to their ends."""
    cells = [cell for cell in run.rebuilt.cells if cell.role == Role.MANUAL]
    drawn = [c for c in cells if c.cell_type == "code" and c not in {*run.raised, *run.stopped}]
    return sum(map(run.points_in, run.master.tests)), len(drawn)


def _may_gain_by_repairs(first: Run, repaired: Rebuilt) -> bool:
    master = first.master
    drawings = [c for c in repaired.cells if c.role == Role.MANUAL and c.cell_type == "code"]
    points, drawn = _merit(first)
    if points >= sum(t.points for t in master.tests) and drawn >= sum(
        cell.is_students for cell in drawings
    ):
        return False
    extras = [c.source for c in repaired.cells if c.role == Role.EXTRA and c.cell_type == "code"]
    overwrites = any(bound_by(source) & protected_names(master) for source in extras)
    written, mended = _code(first.rebuilt), _code(repaired)
    is_changed = written != [(test, runnable(source)) for test, source in mended]
    return is_changed or overwrites or first.had_accident


def _code(rebuilt: Rebuilt) -> list[tuple[MasterCell | None, str]]:
    return [
        (cell.master if cell.role == Role.TEST else None, cell.source)
        for cell in rebuilt.cells
        if cell.cell_type == "code" and (cell.source.strip() or cell.role == Role.TEST)
    ]


def _lost_to_stand_ins(run: Run) -> set[MasterCell]:
    """The cells of the exercises that failed with a model's help, and might pass without it."""
    master, cells = run.master, set()
    for test in (test for test in master.tests if run.points_in(test) < test.points):
        own = {test, *filter(None, [master.answer_tested_by(test)])}
        if own & run.stood_in and not run.outcomes[test].limit:
            cells |= own
    return cells


def _list_changes(first: Run, second: Run, how: str) -> None:
    gains = {t.grade_id: second.points_in(t) - first.points_in(t) for t in first.master.tests}
    if gained := [test for test, gain in gains.items() if gain > 0]:
        second.verdict.repairs.append(f"earned {', '.join(gained)} only {how}")
    if lost := [test for test, gain in gains.items() if gain < 0]:
        second.verdict.flags.append(f"earns {', '.join(lost)} as written, but more {how}")
