"""Check that this machine can grade, and show what its sandbox stops."""

import os
import platform
import shutil
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING

from ..course.folder import CourseFolder
from ..course.settings import CONFIG_FILE, Limits, Sandbox
from ..errors import EigenlabError, GraderFault
from ..files import MB, AnyPath
from ..kernel import pool
from ..version import __version__
from ._shared import say

if TYPE_CHECKING:
    from ..kernel.canary import Choice

_LEAST_FREE_MB = 50
_SECONDS = 900


class Health(StrEnum):
    GOOD = "ok"
    WARNING = "note"  # grading works, with something less than it might have
    FAULT = "FAULT"


@dataclass(frozen=True)
class Finding:
    subject: str
    health: Health
    text: str


def main() -> int:
    faults = 0
    for finding in doctor():
        say(f"{finding.health:7}{finding.subject:18}{finding.text}")
        faults += finding.health == Health.FAULT
    say("\nThis machine cannot grade yet." if faults else "\nThis machine can grade.")
    return 1 if faults else 0


def doctor(here: AnyPath = ".") -> Iterator[Finding]:
    """Try all that grading needs. Real work can be graded if no finding is a fault."""
    system = f"{platform.system()} {platform.release()}"
    python = f"Python {platform.python_version()} at {sys.executable}"
    yield Finding("Eigenlab", Health.GOOD, f"{__version__} on {system}, with {python}")
    try:
        pool.require_unix()
        yield _packages()
        yield from _examine(Path(here).resolve())
    except ImportError as error:
        yield Finding("packages", Health.FAULT, f"{error}. Install Eigenlab again.")
    except (EigenlabError, GraderFault, OSError) as error:
        yield Finding("grading", Health.FAULT, str(error))


def _examine(root: Path) -> Iterator[Finding]:
    from ..kernel import canary

    pool.start()
    yield _kernel_spec()
    settings, limits, hidden = Sandbox(), Limits(), []
    if (root / CONFIG_FILE).exists():
        course = CourseFolder(root)
        settings, limits, hidden = course.sandbox, course.limits, course.private_folders()
        yield _disk("course folder", course.root, _LEAST_FREE_MB)
    else:
        yield Finding("course folder", Health.GOOD, "none here, so the default settings are tried")
    yield _disk("temporary folder", Path(tempfile.gettempdir()), limits.disk_mb)
    yield _memory(limits)
    choice = pool.run(canary.choose, settings.backend, False, hidden, seconds=_SECONDS)
    yield from _sandbox(choice, settings)
    if choice.is_safe or not settings.required:
        yield _grade_a_sample(Sandbox(settings.required, choice.backend), limits, hidden)


def _packages() -> Finding:
    from packaging.requirements import Requirement

    faults = []
    for needed in map(Requirement, metadata.requires("eigenlab") or ()):
        if not needed.marker or needed.marker.evaluate({"extra": ""}):
            try:
                if not needed.specifier.contains(found := metadata.version(needed.name), True):
                    faults.append(f"{needed.name} is {found}, not {needed.specifier}")
            except metadata.PackageNotFoundError:
                faults.append(f"{needed.name} is missing")
    if faults:
        return Finding("packages", Health.FAULT, f"{'; '.join(faults)}. Install Eigenlab again.")
    named = ("nbgrader", "ipykernel", "numpy")
    return Finding("packages", Health.GOOD, ", ".join(f"{n} {metadata.version(n)}" for n in named))


def _kernel_spec() -> Finding:
    """Grading always uses this Python. Jupyter, in which assignments are written, may not."""
    from jupyter_client.kernelspec import KernelSpecManager

    remedy = f"Run: {sys.executable} -m ipykernel install --sys-prefix"
    try:
        program = KernelSpecManager().get_kernel_spec("python3").argv[0]
    except (KeyError, ValueError, IndexError, OSError):
        return Finding("kernel spec", Health.WARNING, f"Jupyter has no python3 kernel. {remedy}")
    if Path(program).is_absolute() and Path(program).parent != Path(sys.executable).parent:
        text = f"Jupyter's python3 kernel is {program}, whose packages may not be the grader's."
        return Finding("kernel spec", Health.WARNING, f"{text} {remedy}")
    return Finding("kernel spec", Health.GOOD, "Jupyter's python3 kernel is this Python")


def _disk(subject: str, folder: Path, wanted_mb: float) -> Finding:
    free = shutil.disk_usage(folder).free / MB
    text = f"{folder} has {free:,.0f} MB free"
    if not os.access(folder, os.W_OK):
        return Finding(subject, Health.FAULT, f"you may not write in {folder}")
    if free < _LEAST_FREE_MB:
        return Finding(subject, Health.FAULT, f"{text}. Free some space.")
    if free < wanted_mb:
        return Finding(subject, Health.WARNING, f"{text}, less than c.Limits.disk_mb")
    return Finding(subject, Health.GOOD, text)


def _memory(limits: Limits) -> Finding:
    from ..grading.workers import available_memory, default_jobs

    free = available_memory() / MB
    if free < limits.memory_mb:
        return Finding("memory", Health.WARNING, f"{free:,.0f} MB, less than c.Limits.memory_mb")
    return Finding("memory", Health.GOOD, f"{free:,.0f} MB; {default_jobs(limits)} graded at once")


def _sandbox(choice: "Choice", settings: Sandbox) -> Iterator[Finding]:
    from ..grading.workers import ADVICE

    for trial in choice.trials:
        if trial.failure:
            yield Finding("sandbox", Health.WARNING, f"not {trial.backend}: {trial.failure}")
            continue
        yield Finding("sandbox", Health.GOOD, trial.backend)
        for results, words in (
            (trial.stopped, ("can", "cannot")),
            (trial.allowed, ("cannot", "can")),
        ):
            for action, passed in results.items():
                health = Health.GOOD if passed else Health.WARNING
                yield Finding("", health, f"students' code {words[passed]} {action}")
    if not choice.is_safe and settings.required:
        yield Finding("sandbox", Health.FAULT, f"there is none. {ADVICE}")
    elif not choice.is_safe:
        yield Finding("sandbox", Health.WARNING, "none, so students' code runs with your rights")


def _grade_a_sample(settings: Sandbox, limits: Limits, hidden: list[Path]) -> Finding:
    from ..authoring.samples import write_notebook
    from ..course.bundle import Bundle
    from ..grading.remote import judge_here
    from ..grading.scores import scores_of
    from ..grading.verdicts import Job
    from ..notebooks.master import Master, MasterCell

    def cell(name: str, source: str, **flags: object) -> MasterCell:
        nbgrader = {"grade_id": name, "schema_version": 3, **flags}
        return MasterCell(name, "code", {"nbgrader": nbgrader}, source, source, source)

    test = {"grade": True, "locked": True, "points": 1}
    master = Master(
        "sample",
        {},
        [
            cell("answer", "raise NotImplementedError()", solution=True),
            cell("right", "assert total == 2", **test),
            cell("wrong", "assert total == 3", **test),
        ],
    )
    with tempfile.TemporaryDirectory() as support, tempfile.TemporaryDirectory() as handin:
        write_notebook(
            Path(handin), master, {"answer": "import numpy\ntotal = numpy.ones(2).sum()"}
        )
        job = Job(Bundle("sample", [master], Path(support), limits), Path(handin), tuple(hidden))
        verdict = judge_here(job, settings.backend)[master.name]
    if scores_of(master, verdict) == {"right": 1, "wrong": 0}:
        return Finding("grading", Health.GOOD, "a sample hand-in got the right marks")
    reason = verdict.problem or verdict.tests["right"].failure
    return Finding("grading", Health.FAULT, f"a sample hand-in got the wrong marks. {reason}")
