"""Try the tests on small changes to the models, and on the bank's right answers and mistakes."""

import json
import tempfile
import textwrap
from argparse import ArgumentParser
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, compress
from pathlib import Path
from typing import Any

from ..authoring.bank_trials import try_answer, try_entry
from ..authoring.proof import prove
from ..authoring.staging import GAP, stage
from ..authoring.trials.exercises import Exercise
from ..authoring.trials.session import job_for
from ..authoring.trials.surviving import exercises_of, surviving, tests_using
from ..authoring.trials.variants import Survivor, Variants
from ..course.bank import Bank, Entry, bank_files, load_bank
from ..course.bundle import Bundle
from ..course.folder import CourseFolder
from ..errors import EigenlabError
from ..files import files_under
from ..grading.causes import CHECKS_FILE
from ..grading.remote import other_kernels
from ..grading.scores import points_for
from ..grading.verdicts import Mistake, NotebookVerdict
from ..grading.workers import Runner, local_runner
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
    parser.add_argument(
        "--mutants", action="store_true", help="change the models that have a bank too"
    )


def main(**options: Any) -> int:
    columns = [
        "right",
        "rejected",
        "mistakes",
        "missed",
        "named",
        "misnamed",
        "mutants",
        "survived",
    ]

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
    """Try the tests of source/ as it stands, and give each exercise's tally as it is ready.

    The models of exercises that have no answers in the bank are mutated; with `mutants`, all are.
    """
    runner, is_empty = local_runner(course, needs_sandbox=False), True
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(runner.width) as threads:
        try:
            started = []
            for name in map(course.require, [assignment] if assignment else course.assignments()):
                bundle = stage(course, name, Path(scratch, name)).bundle
                bundle = replace(bundle, plans=(proof := prove(course, bundle)).plans)
                for master in bundle.masters:
                    audited = _Notebook(
                        course, runner, threads, bundle, master, function, bool(proof.problem)
                    )
                    started.append(audited.tallies(mutants))
            for tally in chain(*started):
                is_empty = False
                yield tally
        finally:
            threads.shutdown(wait=False, cancel_futures=True)
    if is_empty:
        raise EigenlabError(f"There is no exercise {function or 'in Python'} to audit.")


@dataclass
class _Notebook:
    course: CourseFolder
    runner: Runner
    threads: ThreadPoolExecutor
    bundle: Bundle
    master: Master
    only: str
    is_unproved: bool

    def tallies(self, mutates_all: bool) -> Iterator[FunctionAudit]:
        bundle, master = self.bundle, self.master
        is_ours = not other_kernels(bundle)[master.name]
        exercises = [e for e in exercises_of(master) if is_ours and self.only in ("", e.name)]
        files, banks = bank_files(self.course.root, bundle.name), dict[Exercise, Bank]()
        trials = {}
        for exercise in (e for e in exercises if e.name in master.functions):
            tests = master.tests_of(name := exercise.name)
            if master.has_trusted_tests and tests and not any(GAP in t.model for t in tests):
                banks[exercise] = bank = load_bank(files[name]) if name in files else Bank()
                trial = partial(try_entry, self.runner, bundle, master, name)
                # A sound proof has graded the models already.
                entries = [Entry("the model", "right", "", "")] * self.is_unproved + bank.entries
                trials[exercise] = zip(entries, self.threads.map(trial, entries), strict=True)
        unbanked = [e for e in exercises if not banks.get(e, Bank()).entries]
        variants = self._variants(exercises if mutates_all else unbanked)
        for exercise in exercises:
            title = exercise.name or master.name_of(master.code[exercise.position])
            tally = FunctionAudit(title, has_check=_has_check(bundle.support, title))
            for entry, verdict in trials.get(exercise, ()):
                _count(tally, entry, verdict)
            is_thin = tally.right < _LEAST_RIGHT_ANSWERS or tally.mistakes < _LEAST_MISTAKES
            if is_thin and exercise not in unbanked:
                tally.remarks.append("its bank is thin: aim for 3 right answers and 4 mistakes")
            if exercise in variants:
                equivalent = banks.get(exercise, Bank()).equivalent
                self._count_mutants(tally, exercise, variants[exercise], equivalent)
            yield tally

    def _variants(self, exercises: list[Exercise]) -> dict[Exercise, Variants | None]:
        if not exercises:
            return {}
        with job_for(self.course, self.bundle, files_under(self.bundle.support), []) as job:
            found = pool.run(surviving, job, self.master, exercises)
        return dict(zip(exercises, found, strict=True))

    def _count_mutants(
        self, tally: FunctionAudit, exercise: Exercise, found: Variants | None, right: list[str]
    ) -> None:
        home = self.master.code[exercise.position]
        if not (tests := tests_using(self.master, home)) or not found:
            why = "the model does not pass its tests alone" if tests else "no test uses it"
            tally.remarks.append(f"no mutant was tried, since {why}")
            return

        def earns_all(survivor: Survivor) -> bool:
            verdict = try_answer(
                self.runner, self.bundle, self.master, home, survivor.source, tests
            )
            return all(points_for(t, verdict.tests[t.grade_id]) >= t.points for t in tests)

        tally.mutants, doubted = found.tried, [s for s in found.survivors if s.label not in right]
        for survivor in compress(doubted, self.threads.map(earns_all, doubted)):
            tally.survived += 1
            shown = f"this change earns full marks:\n{textwrap.indent(survivor.diff, '    ')}"
            if case := survivor.case:
                call = " ".join(f"{exercise.name}({', '.join(case['arguments'].values())})".split())
                tally.faults.append(f"{shown}\n  It differs from the model on {call}")
            else:
                tally.remarks.append(f"{shown}\n  No input was found on which that matters.")


def _has_check(support: Path, function: str) -> bool:
    path = support / CHECKS_FILE
    return path.exists() and function in json.loads(path.read_bytes())["exercises"]


def _count(tally: FunctionAudit, entry: Entry, verdict: NotebookVerdict) -> None:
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
