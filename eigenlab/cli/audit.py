"""Try the tests on the bank of right answers and mistakes."""

from argparse import ArgumentParser
from collections.abc import Iterable

from ..api import Course
from ..kernel import pool
from ._shared import add_assignment, say


def arguments(parser: ArgumentParser) -> None:
    add_assignment(parser, optional=True)
    parser.add_argument("--function", metavar="NAME", default="", help="only this exercise")
    parser.add_argument("--mutants", action="store_true", help="also try mutants of the models")


def audit(assignment: str | None, function: str, mutants: bool) -> int:
    pool.start()  # it imports its libraries while we import ours
    from ..workflows.audit import LEAST_NAMED, FunctionAudit

    columns = ["right", "rejected", "mistakes", "missed", "named", "misnamed"]
    columns += ["mutants", "survived"] * mutants

    def row(label: str, cells: Iterable[object]) -> None:
        say(f"{label:24}" + "".join(f"{cell:>10}" for cell in cells))

    tallies: list[FunctionAudit] = []
    for tally in Course().audit(assignment, function=function, mutants=mutants):
        if not tallies:
            row("function", columns)
        tallies.append(tally)
        row(tally.function, (getattr(tally, column) for column in columns))
    totals = {column: sum(getattr(tally, column) for tally in tallies) for column in columns}
    row("total", totals.values())

    checked = sum(tally.mistakes for tally in tallies if tally.has_check)
    named = totals["named"] / checked if checked else 1
    say(f"\nRight answers rejected: {totals['rejected']}. Mistakes missed: {totals['missed']}.")
    if checked:
        say(f"The visible checks name the cause of {named:.0%}; {LEAST_NAMED:.0%} is needed.")
    for tally in tallies:
        say(*(f"Note: {tally.function}: {remark}" for remark in tally.remarks))
        say(*(f"FAULT: {tally.function}: {fault}" for fault in tally.faults))
    return 1 if named < LEAST_NAMED or any(tally.faults for tally in tallies) else 0
