"""Why a test lost points, in words for the student.

Nothing that the student's code said during the tests is repeated, since it could hold their hidden
inputs. Only the built-in kind of an error and its line are taken from that run.
"""

import re
from collections.abc import Callable, Collection
from contextlib import closing, suppress

from ..kernel.calls import FromOtherProcess
from ..kernel.client import Budget, Kernel
from ..kernel.meter import KernelLost
from ..kernel.outputs import plain
from ..kernel.requests import Code, Raised
from ..kernel.scratch import Scratch
from ..notebooks.code import bound_by, program_for, runnable, statements, syntax_error_in
from ..notebooks.master import MasterCell, Role
from ..notebooks.rebuild import Cell
from .runner import Run
from .stand_ins import Models
from .verdicts import Job, Mistake

CHECKS_FILE = "checks.json"
_OVER_A_LIMIT = "The code goes over a limit, or ends its kernel."
_BLANK = Mistake("blank", cause="Not attempted.")


def explain_losses(
    job: Job, run: Run, models: Models, scratch: Scratch, id_of: Callable[[Cell], str]
) -> None:
    master, verdict = run.master, run.verdict
    for cell, raised in run.raised.items():
        if cell.role != Role.TEST and not cell.is_blank:
            verdict.errors[id_of(cell)] = _error_in(run, cell, raised)[0]
    verdict.errors |= {id_of(c): f"a stop, since {why}" for c, why in run.stopped.items()}

    lost = [test for test in master.tests if run.points_in(test) < test.points]
    for test in lost:
        verdict.tests[test.grade_id].symptom = _symptom(run, test)
        if mistake := _first_cause(run, test, id_of):
            verdict.mistakes.setdefault(master.exercise_of(test), mistake)
    asked = [
        name
        for name in master.functions
        if name in job.diagnoses or name in map(master.exercise_of, lost)
        if verdict.mistakes.get(name, _BLANK) is _BLANK
    ]
    if asked and master.has_trusted_tests and (job.bundle.support / CHECKS_FILE).exists():
        for name, found in _diagnoses(job, run, models, scratch, asked).items():
            if name not in verdict.mistakes or found.kind == "misnamed":
                verdict.mistakes[name] = found


def _symptom(run: Run, test: MasterCell) -> str:
    outcome = run.outcomes.get(test)
    if not outcome:
        return "the test is not in the notebook"
    if outcome.limit:
        return f"the test was stopped, since {outcome.limit}"
    if not outcome.failure:
        return "the test gave partial credit"
    if run.is_in_other_kernel:  # which tells neither the line nor, in R, the kind of error
        return "the test failed" + ", perhaps in its hidden part" * bool(test.hidden)
    failed = "a hidden test failed" if outcome.is_hidden else "the visible test failed"
    if not outcome.is_hidden and (line := re.match(r"At: (.*)", outcome.failure)):
        failed += f" at `{line[1]}`" * (line[1] in test.given_lines)
    if raised := outcome.raised:
        own = [place for place in _places(run, raised) if place[0].is_students]
        if own:
            return f"{failed}: your code raised {raised.family} in the line `{own[-1][2]}`"
        if raised.family != "AssertionError":
            return f"{failed}, with {raised.family}"
    relation = outcome.relation.rstrip(".")
    return f"{failed}: {relation[0].lower()}{relation[1:]}" if relation else failed


def _first_cause(run: Run, test: MasterCell, id_of: Callable[[Cell], str]) -> Mistake | None:
    """Follow a missing name, or a stub's error, back to the cell in which it began."""
    outcome, home = run.outcomes.get(test), run.master.answer_tested_by(test)
    if outcome and outcome.limit:
        finding = f"it was stopped, since {outcome.limit}"
        return Mistake("limit", finding, _OVER_A_LIMIT)
    written = {name for c in run.rebuilt.cells if c.is_students for name in bound_by(c.source)}
    answer = next((cell for cell in run.rebuilt.cells if home and cell.master is home), None)
    if home and (not answer or answer.is_blank) and not written & bound_by(home.model):
        return _BLANK
    cell, raised, seen = None, outcome and outcome.raised, set()
    while raised and (culprit := _culprit(run, raised)) and culprit not in seen:
        seen.add(cell := culprit)
        raised = run.raised.get(cell) if raised.family == "NameError" else None
    if not cell:
        return None
    needed = [name for name, home in run.master.answers.items() if home is cell.master]
    where = f"the cell for {needed[-1]}" if needed else "an earlier cell"
    where, link = "your answer" if cell is answer else where, id_of(cell)
    if cell.is_blank and cell.master and cell.master.is_for_student:
        finding = f"it needs {needed[-1] if needed else 'an earlier answer'}, which is not written"
        return Mistake("waiting", finding, "An earlier exercise was not attempted.", link)
    if cell in run.stopped:
        finding = f"{where} was stopped, since {run.stopped[cell]}"
        return Mistake("limit", finding, _OVER_A_LIMIT, link)
    if not (raised := run.raised.get(cell)):
        return None
    what, line = _error_in(run, cell, raised)
    if "syntax error" in what:
        return Mistake("syntax", f"{where} has {what}\n{line}", "Python cannot read it.", link)
    cause = "The cell did not run to its end."
    return Mistake("unfinished", f"{where} raised {what}\n{line}", cause, link)


def _culprit(run: Run, raised: Raised) -> Cell | None:
    if raised.family == "NameError":
        for cell in run.rebuilt.cells:
            meant = bound_by(cell.master.as_solved) if cell.master else set()
            has_failed = cell in run.raised or cell in run.stopped
            if has_failed and raised.missing in meant | bound_by(cell.source):
                return cell
    places = _places(run, raised) if raised.family == "NotImplementedError" else []
    return places[-1][0] if places and places[-1][0].is_blank else None


def _error_in(run: Run, cell: Cell, raised: Raised) -> tuple[str, str]:
    """What went wrong in a cell and where, with that line."""
    if run.master.language != "python":
        return "an error", ""
    if cell.is_students and (error := syntax_error_in(cell.source)):
        line = (error.text or "").strip()[:200]
        number = (error.lineno or 1) + len(cell.source) - len(cell.source.lstrip("\n"))
        return f"a syntax error in line {number}: {error.msg}", line
    here = [(number, line) for home, number, line in _places(run, raised) if home is cell]
    return (f"{raised.family} in line {here[0][0]}", here[0][1]) if here else (raised.family, "")


def _places(run: Run, raised: Raised) -> list[tuple[Cell, int, str]]:
    """The cell, line number and line of each frame that is in what the student can see."""
    places = []
    for number, line in raised.frames:
        for cell, source in run.pieces[number : number + 1]:
            text = "".join(source.lstrip("\n").split("\n")[line - 1 : line])
            shown = cell.master.released if cell.master and not cell.is_students else cell.source
            if text.strip() and text in (lines := shown.split("\n")):
                is_there = lines[line - 1 : line] == [text]
                places.append((cell, line if is_there else lines.index(text) + 1, text.strip()))
    return places


def _diagnoses(
    job: Job, run: Run, models: Models, scratch: Scratch, names: Collection[str]
) -> dict[str, Mistake]:
    """What the notebook's check says, in a kernel and a folder that have met no hidden test."""
    cells = [c for c in run.rebuilt.cells if c.cell_type == "code" and c.role != Role.MANUAL]
    cells = [c for c in cells if c not in run.stopped and not (c.master and c.master.is_skipped)]
    sources = [c.master.released if c.master and not c.is_students else c.source for c in cells]
    # A function that is missing may be there under another name.
    own = {n for c in cells if c.is_students for p in statements(c.source) for n in p.functions}
    wanted = {*names, *(own if _BLANK in run.verdict.mistakes.values() else ())}
    found, budget = {}, Budget(job.bundle.limits.notebook_seconds / 2)
    with closing(Kernel(scratch.fresh, job.confinement)) as kernel:
        models.answer_for(kernel)
        for source in filter(None, program_for(sources, wanted)):
            with suppress(KernelLost), kernel.cell(budget):
                stopped = list(run.stand_ins.stopped)
                kernel.run(Code(runnable(source), keep_going=True, stand_ins=stopped))
        for name in names:
            with suppress(KernelLost, FromOtherProcess, TypeError, ValueError), kernel.cell(budget):
                kernel.run(Code("", stand_ins=[n for n in run.stand_ins.failed if n != name]))
                kind, finding, cause, *faults = kernel.ask(do="diagnose", name=name)
                found[name] = Mistake(plain(kind, 20), plain(finding, 3000), plain(cause, 400))
                run.verdict.faults += [plain(text, 10_000) for text in faults if plain(text)]
    return found
