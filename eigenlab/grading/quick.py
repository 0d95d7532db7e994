"""Grade a notebook that has the quick reading, doing again only what an earlier verdict lacks."""

import json
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace

from ..files import digest
from ..kernel.client import Kernel
from ..kernel.outputs import note
from ..kernel.scratch import Scratch
from ..notebooks.code import bound_by, free_names
from ..notebooks.handin import Found
from ..notebooks.master import Master, Role
from ..notebooks.rebuild import Rebuilt, as_written, rebuild
from .models import Models
from .program import stands_alone, steps_for_marks
from .readings import Reading
from .scores import points_for
from .trusted import STOPPED_FOR_MARKER, TrustedRun
from .verdicts import Job, NotebookVerdict
from .whole import WholeRun

# The check's findings that say nothing certain about the function itself.
_UNEXPLAINED = ("unknown", "right", "waiting", "global", "undefined", "unchecked", "misnamed")


def read_quickly(job: Job, master: Master, found: Found, scratch: Scratch) -> Reading:
    earlier = (job.earlier or {}).get(master.name)
    if earlier and earlier.basis != _basis(master):
        earlier = None
    with closing(Models(master, job.support, job.hidden, job.limits)) as models:

        @contextmanager
        def reading() -> Iterator[tuple[TrustedRun, Reading]]:
            read = Reading(rebuild(master, found.cells), NotebookVerdict())
            with closing(Kernel(scratch.fresh, job.hidden, job.limits)) as kernel:
                yield (
                    TrustedRun(master, read.rebuilt, kernel, job.limits, read.verdict, models),
                    read,
                )

        if earlier and (changed := _recheckable(master, found, earlier)) is not None:
            with reading() as (run, read):
                if changed:
                    run.settle_marks(dict.fromkeys(changed.values()), only=changed)
            if all(earlier.tests[test] == read.verdict.tests[test] for test in changed):
                _copy_outputs(earlier, read.rebuilt, with_tests=True)
                return Reading(read.rebuilt, _stamped(master, replace(earlier)))

        with reading() as (run, read):
            run.settle_marks(master.functions)
            if doubtful := _doubtful(master, read):
                _read_whole(job, master, found, scratch, models, read, doubtful)
            if earlier and _passes(earlier) == _passes(read.verdict):
                _copy_outputs(earlier, read.rebuilt, with_tests=False)
                read.verdict.repairs += [r for r in earlier.repairs if STOPPED_FOR_MARKER in r]
            elif job.draws:
                run.run_for_marker()
    _stamped(master, read.verdict)
    return read


def _doubtful(master: Master, read: Reading) -> list[str]:
    """The functions that lost points, but for those that no other reading could see differently."""
    verdict, steps = read.verdict, steps_for_marks(master, read.rebuilt)
    own = [cell for cell in read.rebuilt.cells if cell.is_students and cell.role != Role.MANUAL]
    only_declares = all(part.only_declares for cell in own for part in cell.statements)
    is_plain = only_declares and not read.rebuilt.repairs
    lost = [
        name
        for name in master.functions
        if any(points_for(t, verdict.tests[t.grade_id]) < t.points for t in master.tests_of(name))
    ]
    return [
        name
        for name in lost
        if not (is_plain and stands_alone(steps, name, lost))
        or name not in verdict.mistakes
        or verdict.mistakes[name].kind in _UNEXPLAINED
    ]


def _read_whole(
    job: Job,
    master: Master,
    found: Found,
    scratch: Scratch,
    models: Models,
    read: Reading,
    functions: list[str],
) -> None:
    whole, quick = NotebookVerdict(), read.verdict
    with (
        closing(scratch.another()) as folder,
        closing(Kernel(folder.shared, job.hidden, job.limits)) as kernel,
    ):
        kernel.draws = False
        cells = as_written(master, found.cells, restores_given=False)
        common = master, cells, kernel, job.limits, whole
        failed = [name for name in quick.stand_ins if name not in functions]
        WholeRun(*common, repairs=False, models=models, only=functions, failed=failed).run()
    for name in functions:
        tests = master.tests_of(name)
        before, after = (
            sum(points_for(t, v.tests[t.grade_id]) for t in tests if t.grade_id in v.tests)
            for v in (quick, whole)
        )
        if after > before:
            quick.flags.append(
                f"{name} earns {after:g} when the whole notebook runs in order, which counts, "
                f"and {before:g} from its definition and what that names"
            )
            for test in (test for test in tests if test.grade_id in whole.tests):
                result = quick.tests[test.grade_id] = whole.tests[test.grade_id]
                if not result.failure:
                    passed = note("This passes when the whole notebook runs in order.")
                    read.rebuilt.cell_for(test).outputs = [passed]
            if not any(quick.tests[test.grade_id].failure for test in tests):
                quick.mistakes.pop(name, None)


def _recheckable(master: Master, found: Found, earlier: NotebookVerdict) -> dict[str, str] | None:
    """The corrected tests, with their functions, if passing again can be seen from them alone."""
    tests = [cell for cell in master.cells if cell.role == Role.TEST]
    changed = [test for test in tests if earlier.hidden[test.grade_id] != digest([test.hidden])]
    steps = steps_for_marks(master, rebuild(master, found.cells))
    in_notebook = {n for c in master.cells if c.cell_type == "code" for n in bound_by(c.released)}
    shared = {n for test in tests for n in bound_by(test.hidden)} - in_notebook
    shared |= {n for test in tests for n in bound_by(test.released)}
    if changed and any((free_names(test.graded) & shared) for test in tests):
        return None
    for test in changed:
        name = master.function_tested_by(test)
        if earlier.tests[test.grade_id].failure or not stands_alone(steps, name, earlier.stand_ins):
            return None
    return {test.grade_id: master.function_tested_by(test) for test in changed}


def _copy_outputs(earlier: NotebookVerdict, rebuilt: Rebuilt, with_tests: bool) -> None:
    for cell, stored in zip(rebuilt.cells, json.loads(earlier.text)["cells"], strict=True):
        if with_tests or cell.role != Role.TEST:
            cell.outputs = stored.get("outputs", [])


def _passes(verdict: NotebookVerdict) -> list[object]:
    return [verdict.stand_ins, {test: not result.failure for test, result in verdict.tests.items()}]


def _stamped(master: Master, verdict: NotebookVerdict) -> NotebookVerdict:
    verdict.basis = _basis(master)
    verdict.hidden = {c.grade_id: digest([c.hidden]) for c in master.cells if c.role == Role.TEST}
    return verdict


def _basis(master: Master) -> str:
    cells = [
        (c.id, c.grade_id, c.role, c.metadata.get("tags"), c.released, c.earlier)
        + (("",) if c.role == Role.TEST else (c.model,))
        for c in master.cells
    ]
    return digest([json.dumps(cells)])
