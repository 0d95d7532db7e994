"""Run a hand-in as it was written and then, if that could help, repaired. The better pass counts.

Its notebooks share one folder, as in nbgrader, so a pass takes them in turn.
"""

from collections.abc import Mapping
from contextlib import closing

from ..kernel.client import Kernel
from ..kernel.scratch import Scratch
from ..notebooks.code import bound_by, read_by, runnable, written_files
from ..notebooks.handin import Found
from ..notebooks.master import Master, MasterCell, Role
from ..notebooks.rebuild import Rebuilt, as_written
from .runner import Run, protected_names
from .stand_ins import Models
from .verdicts import Job

StandInsByCell = dict[MasterCell, list[str]]
_REPAIRED = (
    "with its repairs: its cells put right, failing lines passed over, and names that extra cells "
    "overwrote put back"
)


def best_runs(
    job: Job,
    found: Mapping[str, Found],
    repaired: Mapping[Master, Rebuilt],
    models: Mapping[Master, Models],
    scratch: Scratch,
) -> dict[Master, Run]:
    def run(master: Master, rebuilt: Rebuilt, repairs: bool, chosen: StandInsByCell) -> Run:
        other = job.others.get(master.name)
        with closing(Kernel(scratch.shared, job.confinement, job.draws, other)) as kernel:
            own = [cell.source for cell in rebuilt.cells if cell.is_students]
            kernel.own_files = [*scratch.own_files(), *(n for s in own for n in written_files(s))]
            models[master].answer_for(kernel)
            (one := Run(job, master, rebuilt, kernel, models[master], repairs, chosen)).run()
        return one

    runs = {m: run(m, as_written(m, found[m.name].cells), False, {}) for m in repaired}
    to_repair = [m for m, first in runs.items() if _may_gain_by_repairs(first, repaired[m])]
    wanted = [m for m, first in runs.items() if m in to_repair or _other_stand_ins(first)]
    if not wanted or job.is_proof:
        return runs
    scratch.close()
    for master in list(runs)[: list(runs).index(wanted[-1]) + 1]:
        first = runs[master]
        chosen = {} if master in to_repair else _other_stand_ins(first)
        second = run(master, repaired[master], True, chosen)
        if _merit(second) > _merit(first):
            runs[master] = second
            _list_changes(first, second, "with other stand-ins" if chosen else _REPAIRED)
    return runs


def _merit(run: Run) -> tuple[float, int]:
    """The points, and then how much a marker gets to see."""
    shown = [o for cell in run.rebuilt.cells if cell.role == Role.MANUAL for o in cell.outputs]
    return sum(map(run.points_in, run.master.tests)), sum("ename" not in o for o in shown)


def _may_gain_by_repairs(first: Run, repaired: Rebuilt) -> bool:
    master = first.master
    ran = {c.master for c in first.rebuilt.cells if c not in first.raised}
    drawings = {c for c in repaired.cells if c.role == Role.MANUAL and c.cell_type == "code"}
    has_lost = any(first.points_in(test) < test.points for test in master.tests)
    if not has_lost and not any(c.is_students and c.master not in ran for c in drawings):
        return False
    extras = [c.source for c in repaired.cells if c.role == Role.EXTRA and c.cell_type == "code"]
    overwrites = any(bound_by(source) & protected_names(master) for source in extras)
    written, mended = _code(first.rebuilt), _code(repaired)
    if first.is_in_other_kernel:
        return written != mended
    is_changed = written != [(test, runnable(source)) for test, source in mended]
    return is_changed or overwrites or first.had_accident


def _code(rebuilt: Rebuilt) -> list[tuple[MasterCell | None, str]]:
    return [
        (cell.master if cell.role == Role.TEST else None, cell.source)
        for cell in rebuilt.cells
        if cell.cell_type == "code" and (cell.source.strip() or cell.role == Role.TEST)
    ]


def _other_stand_ins(run: Run) -> StandInsByCell:
    """An exercise that failed with a model's help may pass without it. One that used a wrong
    function from further up, before that had failed its test, may pass with it."""
    master, chosen = run.master, StandInsByCell()
    for test in (test for test in master.tests if run.points_in(test) < test.points):
        answer = master.answer_tested_by(test)
        own = {test, answer or test}
        if test not in run.outcomes or run.outcomes[test].limit:
            continue
        if own & run.stood_in:
            chosen |= {cell: [] for cell in own}
        elif answer:
            read = {n for c in run.rebuilt.cells if c.master is answer for n in read_by(c.source)}
            above = master.code[: master.code.index(answer)]
            used = [n for n in run.stand_ins.failed if n in read and master.functions[n] in above]
            is_late = any(master.code.index(master.tests_of(n)[-1]) > len(above) for n in used)
            chosen |= dict.fromkeys(own, used) if is_late else {}
    return chosen


def _list_changes(first: Run, second: Run, how: str) -> None:
    name_of = first.master.name_of
    gains = {t: second.points_in(t) - first.points_in(t) for t in first.master.tests}
    if gained := [name_of(test) for test, gain in gains.items() if gain > 0]:
        second.verdict.repairs.append(f"earned {', '.join(gained)} only {how}")
    if lost := [name_of(test) for test, gain in gains.items() if gain < 0]:
        second.verdict.flags.append(f"earns {', '.join(lost)} as written, but more {how}")
