"""Grade the model answers and the blank notebooks, and learn from that how to run each test."""

import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import msgspec

from ..course.bundle import Bundle, Plan
from ..course.folder import CourseFolder
from ..errors import GraderFault
from ..files import digest, digest_files, files_under, replacing
from ..grading.obstacles import OBSTACLE
from ..grading.remote import other_kernels
from ..grading.scores import credit_in, points_for
from ..grading.verdicts import Job, NotebookVerdict, Verdict
from ..grading.workers import local_runner
from ..notebooks.code import bound_by, free_names
from ..notebooks.master import Master, MasterCell
from ..notebooks.test_parts import why_in_kernel
from ..version import __version__
from .samples import write_notebook

_ELSEWHERE = "the judge works only with Eigenlab's own Python"


@dataclass
class Proof:
    plans: dict[str, Plan]
    made_with: str  # the version and the limits
    problem: str = ""  # why the models do not earn every automatic point
    warnings: list[str] = field(default_factory=list)
    passed_blank: list[tuple[str, str]] = field(default_factory=list)  # notebooks and their tests


def proof_file(course: CourseFolder, bundle: Bundle) -> Path:
    cells = [[(c.metadata, c.model, c.released) for c in m.cells] for m in bundle.masters]
    about = [cells, [(m.name, m.has_trusted_tests) for m in bundle.masters], bundle.students_own]
    about += [[bundle.kernel_for(master) for master in bundle.masters], bundle.readable]
    files = digest_files(files_under(bundle.support))
    key = digest([msgspec.json.encode(about, order="sorted"), files])
    return course.state / "proofs" / bundle.name / key[:16]


def prove(course: CourseFolder, bundle: Bundle) -> Proof:
    """A sound proof is kept, and serves for as long as nothing changes."""
    kept, made_with = _kept(path := proof_file(course, bundle)), f"{__version__} {bundle.limits}"
    if kept and kept.made_with == made_with and not kept.problem:
        return kept
    proof = _Trials(course, bundle).proof(made_with)
    if not proof.problem:
        _keep(path, proof)
    return proof


def with_plans(course: CourseFolder, bundle: Bundle) -> Bundle:
    """For a bundle that is released already, which is graded whatever its proof shows."""
    if not (proof := _kept(path := proof_file(course, bundle))):
        _keep(path, proof := prove(course, bundle))
    return replace(bundle, plans=proof.plans)


def _kept(path: Path) -> Proof | None:
    try:
        return msgspec.msgpack.decode(path.read_bytes(), type=Proof)
    except (OSError, msgspec.DecodeError):
        return None


def _keep(path: Path, proof: Proof) -> None:
    with replacing(path) as new:
        new.write_bytes(msgspec.msgpack.encode(proof))


class _Trials:
    def __init__(self, course: CourseFolder, bundle: Bundle) -> None:
        self._bundle, self._hidden = bundle, tuple(course.private_folders())
        # This is the course's own code, so it may run where there is no sandbox.
        self._runner = local_runner(course, needs_sandbox=False)
        self._tests = [(m, test) for m in bundle.masters for test in m.tests]

    def proof(self, made_with: str) -> Proof:
        plans = {master.name: Plan() for master in self._bundle.masters}
        in_kernel = {m.name: Plan({t.grade_id: "" for t in m.tests}) for m in self._bundle.masters}
        others = other_kernels(self._bundle)
        reasons = {
            (m, t): _ELSEWHERE if others[m.name] else why_in_kernel(m, t)
            for m, t in self._tests
            if t.hidden
        }
        self._move(plans, reasons)
        with ThreadPoolExecutor(2) as threads:
            usual = threads.submit(self._grade, in_kernel, "released")
            while True:
                model = threads.submit(self._grade, plans, "as_solved")
                blank = threads.submit(self._grade, plans, "released", stirs=True)
                try:
                    verdicts = model.result(), blank.result(), usual.result()
                except GraderFault as fault:
                    return Proof(plans, made_with, " ".join(str(fault).split()))
                if not self._move(plans, self._differences(*verdicts)):
                    break
        proof = Proof(plans, made_with)
        for master in self._bundle.masters:
            _conclude(proof, master, *(verdict[master.name] for verdict in verdicts))
        return proof

    def _grade(self, plans: dict[str, Plan], form: str, **options: Any) -> Verdict:
        bundle = replace(self._bundle, plans=plans)
        with tempfile.TemporaryDirectory() as folder:
            for master in bundle.masters:
                answers = {c.grade_id: getattr(c, form) for c in master.cells if c.is_for_student}
                write_notebook(Path(folder), master, answers)
            job = Job(bundle, Path(folder), self._hidden, draws=False, is_proof=True, **options)
            return self._runner.grade(job)

    def _differences(
        self, model: Verdict, blank: Verdict, usual: Verdict
    ) -> dict[tuple[Master, MasterCell], str]:
        found = {}
        for master, test in self._tests:
            results = [v[master.name].tests[test.grade_id] for v in (model, blank, usual)]
            if points_for(test, results[0]) < test.points:
                failure = results[0].failure.removeprefix("At: ")
                why = ", ".join(failure.split("\n")[:2])[:240] or "partial credit"
                why = f"outside it, the model answers fail: {why}"
                found[master, test] = failure.removeprefix(OBSTACLE) if OBSTACLE in failure else why
            elif points_for(test, results[1]) != points_for(test, results[2]):
                found[master, test] = "outside it, a blank hand-in gets another mark"
        return found

    def _move(self, plans: dict[str, Plan], why: dict[tuple[Master, MasterCell], str]) -> bool:
        """Keep these tests in the kernel, with any that share a hidden variable with them."""
        waiting, has_moved = [(*pair, reason) for pair, reason in why.items() if reason], False
        while waiting:
            master, test, reason = waiting.pop(0)
            if test.hidden and test.grade_id not in plans[master.name].in_kernel:
                plans[master.name].in_kernel[test.grade_id], has_moved = reason, True
                for other in master.tests:
                    first, second = sorted([test, other], key=master.tests.index)
                    if shared := _hidden_names(master, first) & free_names(second.graded):
                        reason = f"it shares {min(shared)} with {master.name_of(test)}"
                        waiting.append((master, other, reason))
        return has_moved


def _hidden_names(master: Master, test: MasterCell) -> set[str]:
    return bound_by(test.graded) - {n for c in master.code for n in bound_by(c.as_solved)}


def _conclude(
    proof: Proof,
    master: Master,
    model: NotebookVerdict,
    stirred: NotebookVerdict,
    blank: NotebookVerdict,
) -> None:
    plan, where = proof.plans[master.name], f"in {master.name}.ipynb"
    flags = [flag for flag in model.flags if "is the release" not in flag]
    proof.warnings += [f"{master.name}.ipynb: for the model answers, {flag}" for flag in flags]
    if _ELSEWHERE in plan.in_kernel.values():
        proof.warnings.append(f"{where}, hidden tests run in the student's kernel: {_ELSEWHERE}")
    for test in master.tests:
        name, title, result = test.grade_id, master.name_of(test), model.tests[test.grade_id]
        if (earned := points_for(test, result)) < test.points and not proof.problem:
            reason = result.failure or (
                f"Its last value, {result.value}, is read as partial credit; "
                "end that line with a semicolon if it is not."
            )
            proof.problem = " ".join(
                f"{where}, the model answers earn {earned:g} of {test.points:g} in {title}. "
                f"{reason[:700].rstrip('.')}.{_first_error(master, model.text)}".split()
            )
        if credit_in(result.value, test.points) == test.points:
            plan.gives_credit.append(name)
        result = blank.tests[name]
        credit = credit_in(result.value, test.points) if name in plan.gives_credit else None
        if earned := points_for(test, result) if credit is None else credit:
            proof.warnings.append(f"{where}, a blank hand-in earns {earned:g} in {title}")
            proof.passed_blank.append((master.name, name))
        if (why := plan.in_kernel.get(name)) and why != _ELSEWHERE:
            proof.warnings.append(f"{where}, {title} runs in the student's kernel: {why}")
        for variable, value in model.given.get(name, {}).items():
            if blank.given.get(name, {}).get(variable) == value:
                is_fixed = stirred.given.get(name, {}).get(variable) == value
                key = plan.given.setdefault(name, {})[variable] = digest([value]) * is_fixed
                plan.values |= {key: value} if key else {}


def _first_error(master: Master, graded: str) -> str:
    """A test often fails only because a cell above it did."""
    names = {cell.id: master.name_of(cell) for cell in master.cells}
    for cell in msgspec.json.decode(graded)["cells"]:
        for error in (o for o in cell.get("outputs", []) if o["output_type"] == "error"):
            if cell["id"] in {test.id for test in master.tests}:
                return ""
            where = names.get(cell["id"], "a cell")
            return f" Before that, {where} raised {error['ename']}: {error['evalue'][:300]}."
    return ""
