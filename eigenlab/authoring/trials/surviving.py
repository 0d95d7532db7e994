"""For the audit: the changes to a notebook's models that its own tests let through."""

from contextlib import suppress

from ...grading.verdicts import Job
from ...notebooks.code import read_by
from ...notebooks.given import cells_behind
from ...notebooks.master import Master, MasterCell, Role
from .exercises import Exercise, exercises_in
from .session import session
from .variants import Trial, Variants

_SECONDS_EACH = 30


def exercises_of(master: Master) -> list[Exercise]:
    found = []
    for position, cell in enumerate(master.code):
        with suppress(SyntaxError):  # such as %%writefile with other text
            found += exercises_in(position, cell.model) if cell.role == Role.ANSWER else []
    return found


def tests_using(master: Master, home: MasterCell) -> list[MasterCell]:
    return [
        test
        for test in master.tests
        if master.answer_tested_by(test) is home
        or home in cells_behind(master, test, read_by(test.graded))
    ]


def surviving(job: Job, master: Master, exercises: list[Exercise]) -> list[Variants | None]:
    """A quick sieve, with each answer's own tests. The grader has the last word on survivors."""
    cells, found = [c.graded if c.role == Role.TEST else c.model for c in master.code], []
    with session(job) as first:
        for position in range(len(cells)):
            first.record(cells, position, exercises)
        inputs = {e.key: first.ask("inputs_for", e.key, cells[e.position]) for e in exercises}
    with session(job) as second:
        for position, home in enumerate(master.code[: exercises[-1].position + 1]):
            for exercise in (e for e in exercises if e.position == position):
                own = [test for test in master.tests if master.answer_tested_by(test) is home]
                places = [master.code.index(test) for test in own or tests_using(master, home)]
                between = range(position + 1, max(places, default=0))
                trial = Trial(second, exercise, [cells[n] * (n not in places) for n in between])
                cases = trial.cases(inputs[exercise.key], home.released)
                tests = {place - position - 1: cells[place] for place in places}
                cases = (
                    [] if isinstance(cases, str) else sorted(cases, key=lambda c: len(c["test"]))
                )
                found.append(trial.variants(tests, cases, _SECONDS_EACH))
            second.run(cells[position])
    return found
