"""Pick out the statements that a notebook's graded functions need, and leave the rest for later.

Marks come from these alone, so a scratch cell that loops, crashes or overwrites cannot cost any.
"""

import builtins
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from ..notebooks.code import Statement, free_names, joined, needed, statements
from ..notebooks.master import Master, Role
from ..notebooks.rebuild import Rebuilt


@dataclass(frozen=True)
class Step:
    position: int  # of its cell
    statement: Statement
    is_given: bool
    answers: tuple[str, ...]  # the graded functions that it defines, in their own cell


def given_statements(master: Master) -> list[Statement]:
    code = [cell for cell in master.cells if cell.role == Role.GIVEN and cell.cell_type == "code"]
    return [part for cell in code for part in statements(cell.released)]


def setup_statements(master: Master) -> list[Statement]:
    """The imports of the first code cell, which every later cell takes for granted."""
    first = next(cell for cell in master.cells if cell.cell_type == "code")
    return [part for part in statements(first.released) if part.kind == "import"]


def model_statements(master: Master, names: Iterable[str]) -> list[Statement]:
    answers = [part for cell in master.functions.values() for part in statements(cell.model)]
    return needed([*given_statements(master), *answers], names)


def model_program(master: Master) -> list[str]:
    """The sources that define the model solutions, with all that they rely on."""
    parts = model_statements(master, master.functions)
    if all(part.only_declares for part in parts):
        return [joined([*setup_statements(master), *parts])]
    code = [cell for cell in master.cells if cell.cell_type == "code" and cell.role != Role.MANUAL]
    last = max(map(code.index, master.functions.values()))
    return [cell.model if cell.is_for_student else cell.released for cell in code[: last + 1]]


def stands_alone(steps: list[Step], function: str, graded: Iterable[str]) -> bool:
    """Whether a function rests on declarations alone, and on none of these other functions."""
    used = needed([step.statement for step in steps], [function])
    others = set(graded) - {function}
    return all(part.only_declares and not part.binds & others for part in used)


def steps_for_marks(master: Master, rebuilt: Rebuilt) -> list[Step]:
    graded = master.functions.keys()
    reserved = {name for part in setup_statements(master) for name in part.binds} | set(
        dir(builtins)
    )
    steps = []
    for position, cell in enumerate(rebuilt.cells):
        for part in cell.statements if cell.role != Role.TEST else ():
            answers = tuple(n for n in part.binds & graded if master.functions[n] is cell.master)
            redefines = part.functions & graded and not answers
            # `sum = 0` or `np.seterr(...)` in a scratch cell is no part of any answer.
            is_meant = part.kind in ("import", "definition") or (
                cell.role == Role.ANSWER and part.kind == "alias"
            )
            overwrites = part.binds and part.binds <= reserved and not is_meant
            if part.kind == "prepares" or answers or not (redefines or overwrites):
                steps.append(Step(position, part, cell.role == Role.GIVEN, answers))

    for_tests = {
        n for cell in master.cells if cell.role == Role.TEST for n in free_names(cell.graded)
    }
    given = [step.statement for step in steps if step.is_given]
    wanted = set(needed(given, for_tests - graded))
    reads = {
        n for s in steps if s.answers or s.statement.kind == "prepares" for n in s.statement.reads
    }
    wanted.update(needed([step.statement for step in steps], reads, given_elsewhere=graded))
    # A helper that sets a global variable has to be called.
    setters = {
        n for p in wanted if p.kind == "definition" and p.functions < p.binds for n in p.functions
    }
    wanted.update(
        s.statement for s in steps if s.statement.kind == "call" and s.statement.reads & setters
    )
    return [
        s for s in steps if s.answers or s.statement in wanted or s.statement.kind == "prepares"
    ]


def contested_steps(steps: list[Step], function: str) -> list[Step]:
    """The steps that bind a name on which `function` depends, where the name is bound twice."""
    used = set(needed([step.statement for step in steps], [function]))
    helpers = [step for step in steps if step.statement in used and not step.answers]
    counts = Counter(name for step in helpers for name in step.statement.binds)
    own = {name for step in helpers if not step.is_given for name in step.statement.binds}
    return [s for s in helpers if any(counts[name] > 1 for name in s.statement.binds & own)]


def other_readings(contested: list[Step]) -> list[list[Step]]:
    """What a student who ran cells out of order may have had: the last versions, or the first."""
    last = [step for step in contested if step.statement.only_declares]
    # An import that is merely repeated cannot change anything.
    if len({step.statement.source for step in contested}) < 2:
        return []
    return [reading for reading in (last, contested[::-1]) if reading]
