"""Pick out the statements that a notebook's graded functions need, and leave the rest for later.

Marks come from these alone, so a scratch cell that loops, crashes or overwrites cannot cost any.
"""

import builtins
from collections.abc import Iterable
from dataclasses import dataclass

from ..course.master import Master
from ..intake.code import Statement, free_names, needed, statements
from ..intake.rebuild import Rebuilt


@dataclass(frozen=True)
class Step:
    position: int  # of its cell
    statement: Statement
    is_given: bool
    answers: tuple[str, ...]  # the graded functions that it defines, in their own cell


def given_statements(master: Master) -> list[Statement]:
    code = [cell for cell in master.cells if cell.role == "given" and cell.cell_type == "code"]
    return [part for cell in code for part in statements(cell.released)]


def setup_statements(master: Master) -> list[Statement]:
    """The imports of the first code cell, which every later cell takes for granted."""
    first = next(cell for cell in master.cells if cell.cell_type == "code")
    return [part for part in statements(first.released) if part.kind == "import"]


def model_statements(master: Master, names: Iterable[str]) -> list[Statement]:
    answers = [part for cell in master.functions.values() for part in statements(cell.model)]
    return needed([*given_statements(master), *answers], names)


def steps_for_marks(master: Master, rebuilt: Rebuilt) -> list[Step]:
    graded = master.functions.keys()
    reserved = {name for part in setup_statements(master) for name in part.binds} | set(
        dir(builtins)
    )
    steps = []
    for position, cell in enumerate(rebuilt.cells):
        for part in cell.statements if cell.role != "test" else ():
            answers = tuple(n for n in part.binds & graded if master.functions[n] is cell.master)
            redefines = part.functions & graded and not answers
            # `sum = 0` or `np.seterr(...)` in a scratch cell is no part of any answer.
            overwrites = part.binds <= reserved and part.kind not in ("import", "definition")
            if part.kind == "prepares" or answers or not (redefines or overwrites):
                steps.append(Step(position, part, cell.role == "given", answers))

    for_tests = {n for cell in master.cells if cell.role == "test" for n in free_names(cell.graded)}
    given = [step.statement for step in steps if step.is_given]
    wanted = set(needed(given, for_tests - graded))
    reads = {
        n for s in steps if s.answers or s.statement.kind == "prepares" for n in s.statement.reads
    }
    wanted.update(needed([step.statement for step in steps], reads, given_elsewhere=graded))
    return [
        s for s in steps if s.answers or s.statement in wanted or s.statement.kind == "prepares"
    ]
