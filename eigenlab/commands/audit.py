"""Try the tests on the bank of right answers and mistakes."""

import json
import tempfile
from argparse import ArgumentParser
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from ..authoring.bank_trials import try_entry
from ..authoring.mutants import mutants as mutants_of
from ..authoring.proof import prove
from ..authoring.staging import stage
from ..course.bank import Bank, Entry, bank_files, load_bank
from ..course.bundle import Bundle
from ..course.folder import CourseFolder
from ..errors import EigenlabError
from ..grading.causes import CHECKS_FILE
from ..grading.verdicts import Mistake, NotebookVerdict
from ..grading.workers import local_runner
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
    runner = local_runner(course, needs_sandbox=False)
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(runner.width) as threads:
        try:
            started = []
            for bundle, master, function, bank in _exercises(course, assignments, only, scratch):
                model = master.functions[function].model
                entries = [Entry("the model", "right", "", ""), *bank.entries]
                if mutants:
                    entries += [Entry(n, "mutant", "", s) for n, s in mutants_of(model).items()]
                trial = partial(try_entry, runner, bundle, master, function)
                futures = [threads.submit(trial, entry) for entry in entries]
                tally = FunctionAudit(function, has_check=_has_check(bundle.support, function))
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
    course: CourseFolder, assignments: Sequence[str], only: str, scratch: str
) -> Iterator[tuple[Bundle, Master, str, Bank]]:
    """From source/ as it stands, which need not be released."""
    for assignment in map(course.require, assignments):
        bundle = stage(course, assignment, Path(scratch, assignment)).bundle
        trusted = [master for master in bundle.masters if master.has_trusted_tests]
        wanted = [(m, n) for m in trusted for n in m.functions if only in ("", n) and m.tests_of(n)]
        bundle = replace(bundle, plans=prove(course, bundle).plans) if wanted else bundle
        banks = bank_files(course.root, assignment)
        for master, name in wanted:
            yield bundle, master, name, load_bank(banks[name]) if name in banks else Bank()


def _count(tally: FunctionAudit, bank: Bank, entry: Entry, verdict: NotebookVerdict) -> None:
    diagnosis = verdict.mistakes.get(tally.function, Mistake("unknown"))
    failures = {test: result.failure for test, result in verdict.tests.items() if result.failure}
    passed = [test for test in verdict.tests if test not in failures]
    if entry.kind == "right":
        tally.right += 1
        reasons = [f"{test}: {failure}" for test, failure in failures.items()]
        if reasons or (tally.has_check and diagnosis.kind != "right"):
            tally.rejected += 1
            reason = reasons[0] if reasons else f"the visible check: {diagnosis.finding}"
            tally.faults.append(f"{entry.label} is right, but is rejected by {reason}")
    elif entry.kind == "mutant":
        tally.mutants += 1
        if not failures and entry.label not in bank.equivalent:
            tally.survived += 1
            tally.faults.append(f"this mutant passes every test: {entry.label}")
        elif failures and diagnosis.kind == "right":
            tally.remarks.append(f"this mutant passes the visible check: {entry.label}")
    else:
        tally.mistakes += 1
        if not entry.loses_points:
            if diagnosis.kind == "right" and not failures:
                tally.missed += 1
                tally.faults.append(f"{entry.label} is wrong, but passes the visible check")
        elif not failures or (entry.kind == "constant" and passed):
            tally.missed += 1
            tally.faults.append(f"{entry.label} is wrong, but passes {', '.join(passed)}")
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
