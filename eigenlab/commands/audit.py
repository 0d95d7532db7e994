"""Try the tests on the bank of right answers and mistakes."""

import json
import tempfile
from argparse import ArgumentParser
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..authoring.kit import CHECKS_FILE, furnish, source_masters
from ..authoring.mutants import mutants as mutants_of
from ..course.bank import Bank, Entry, bank_files, load_bank
from ..course.folder import CourseFolder
from ..errors import EigenlabError
from ..files import copy_files, files_under
from ..grading.trial import Trial, TrialResult, try_answer
from ..grading.workers import default_jobs
from ..kernel import pool
from ..notebooks.master import Master
from ._shared import add_assignment, say

LEAST_NAMED = 0.9
_LEAST_RIGHT_ANSWERS, _LEAST_MISTAKES = 3, 4
_UNNAMED = ("unknown", "right", "inferred")


@dataclass
class FunctionAudit:
    function: str
    has_check: bool = True
    right: int = 0
    rejected: int = 0
    mistakes: int = 0
    missed: int = 0
    named: int = 0
    misnamed: int = 0
    mutants: int = 0
    survived: int = 0
    faults: list[str] = field(default_factory=list)  # these fail the audit
    remarks: list[str] = field(default_factory=list)


def arguments(parser: ArgumentParser) -> None:
    add_assignment(parser, optional=True)
    parser.add_argument("--function", metavar="NAME", default="", help="only this exercise")
    parser.add_argument("--mutants", action="store_true", help="also try mutants of the models")


def main(**options: Any) -> int:
    columns = ["right", "rejected", "mistakes", "missed", "named", "misnamed"]
    columns += ["mutants", "survived"] * options["mutants"]

    def row(label: str, cells: Iterable[object]) -> None:
        say(f"{label:24}" + "".join(f"{cell:>10}" for cell in cells))

    tallies: list[FunctionAudit] = []
    for tally in audit(CourseFolder(), **options):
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


def audit(
    course: CourseFolder,
    assignment: str | None = None,
    *,
    function: str = "",
    mutants: bool = False,
) -> Iterator[FunctionAudit]:
    """Try the tests on the bank's answers, and give each exercise's tally as it is ready."""
    assignments, only = [assignment] if assignment else course.assignments(), function
    with (
        tempfile.TemporaryDirectory() as scratch,
        ThreadPoolExecutor(default_jobs(course.limits)) as threads,
    ):
        try:
            # A new checks.json in source/ would make the class's marks stale.
            for assignment in map(course.require, assignments):
                files = files_under(course.path("source", assignment), follow_links=True)
                copy_files(files, Path(scratch, assignment))
                furnish(course, assignment, Path(scratch, assignment))
            started = []
            for assignment, master, function, bank in _exercises(course, assignments, only):
                model = master.functions[function].model
                entries = [Entry("the model", "right", "", model), *bank.entries]
                if mutants:
                    entries += [Entry(n, "mutant", "", s) for n, s in mutants_of(model).items()]
                support = Path(scratch, assignment)
                trials = [
                    Trial(master, function, e.source, support, course.limits, e.kind != "constant")
                    for e in entries
                ]
                futures = [threads.submit(pool.run, try_answer, trial) for trial in trials]
                tally = FunctionAudit(function, has_check=_has_check(support, function))
                started.append((tally, bank, entries, futures))
            if not started:
                raise EigenlabError(
                    f"There is no exercise {only or 'with trusted tests'} to audit."
                )
            for tally, bank, entries, futures in started:
                for entry, future in zip(entries, futures, strict=True):
                    _count(tally, bank, entry, future.result())
                if tally.right <= _LEAST_RIGHT_ANSWERS or tally.mistakes < _LEAST_MISTAKES:
                    tally.remarks.append("its bank is thin: aim for 3 right answers and 4 mistakes")
                yield tally
        finally:
            threads.shutdown(wait=False, cancel_futures=True)


def _has_check(support: Path, function: str) -> bool:
    path = support / CHECKS_FILE
    return path.exists() and function in json.loads(path.read_bytes())["exercises"]


def _exercises(
    course: CourseFolder, assignments: Sequence[str], only: str
) -> Iterator[tuple[str, Master, str, Bank]]:
    for assignment in assignments:
        banks = bank_files(course.root, assignment)
        for master in source_masters(course, assignment):
            for name in master.functions if master.has_trusted_tests else ():
                if only in ("", name):
                    yield (
                        assignment,
                        master,
                        name,
                        load_bank(banks[name]) if name in banks else Bank(),
                    )


def _count(tally: FunctionAudit, bank: Bank, entry: Entry, result: TrialResult) -> None:
    diagnosis = result.diagnosis
    if entry.kind == "right":
        tally.right += 1
        reasons = [f"{test}: {failure}" for test, failure in result.failures.items()]
        if reasons or (tally.has_check and diagnosis.kind != "right"):
            tally.rejected += 1
            reason = reasons[0] if reasons else f"the visible check: {diagnosis.finding}"
            tally.faults.append(f"{entry.label} is right, but is rejected by {reason}")
    elif entry.kind == "mutant":
        tally.mutants += 1
        if not result.failures and entry.label not in bank.equivalent:
            tally.survived += 1
            tally.faults.append(f"this mutant passes every test: {entry.label}")
        elif result.failures and diagnosis.kind == "right":
            tally.remarks.append(f"this mutant passes the visible check: {entry.label}")
    else:
        tally.mistakes += 1
        if not entry.loses_points:
            if diagnosis.kind == "right" and not result.failures:
                tally.missed += 1
                tally.faults.append(f"{entry.label} is wrong, but passes the visible check")
        elif not result.failures or (entry.kind == "constant" and result.passed):
            tally.missed += 1
            tally.faults.append(f"{entry.label} is wrong, but passes {', '.join(result.passed)}")
        if not tally.has_check:
            return
        if diagnosis.kind == entry.kind and entry.cause in ("", diagnosis.cause):
            tally.named += 1
        elif diagnosis.kind in _UNNAMED:
            seen = "passes" if diagnosis.kind == "right" else "does not get its own cause from"
            tally.remarks.append(f"{entry.label} {seen} the visible check")
        else:
            tally.misnamed += 1
            tally.faults.append(f"{entry.label} is given a wrong cause: {diagnosis.cause}")
