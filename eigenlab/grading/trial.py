"""Grade one answer to one exercise, exactly as a hand-in's would be."""

import os
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from ..course.settings import Limits
from ..kernel.client import Budget, Kernel
from ..kernel.scratch import Scratch
from ..notebooks.master import Master, Role
from ..notebooks.notebook import HandedCell
from ..notebooks.rebuild import rebuild
from .judge import use_kit_from
from .models import Models
from .trusted import TrustedRun, diagnosis_of
from .verdicts import Mistake, NotebookVerdict
from .whole import WholeRun


@dataclass
class Trial:
    master: Master
    function: str
    source: str
    support: Path
    limits: Limits
    stop_at_failure: bool


@dataclass
class TrialResult:
    passed: list[str]
    failures: dict[str, str]
    diagnosis: Mistake


def try_answer(trial: Trial) -> TrialResult:
    """Every other exercise gets its model answer."""
    use_kit_from(trial.support)
    master = trial.master
    answers = {c.grade_id: c.model for c in master.cells if c.role == Role.ANSWER}
    home = master.functions[trial.function].grade_id
    others = "" if master.has_quick_reading else f"{answers[home]}\n\n"
    answers[home] = others + trial.source
    rebuilt = rebuild(
        master, [HandedCell("code", source, name) for name, source in answers.items()]
    )
    verdict = NotebookVerdict()
    with (
        closing(Scratch(trial.support, {})) as scratch,
        closing(Scratch(trial.support, {})) as for_tests,
        closing(Kernel(scratch.fresh, [], trial.limits)) as kernel,
        closing(Models(master, trial.support, [], trial.limits)) as models,
    ):
        os.chdir(for_tests.fresh())
        kernel.draws, common = False, (master, rebuilt, kernel, trial.limits, verdict)
        if master.has_quick_reading:
            TrustedRun(*common, models).settle_marks([trial.function], trial.stop_at_failure)
        else:
            WholeRun(*common, models=models, only=[trial.function]).run()
        diagnosis = verdict.mistakes.get(trial.function) or diagnosis_of(
            trial.function, kernel, Budget(trial.limits.cell_seconds)
        )
    return TrialResult(
        [name for name, result in verdict.tests.items() if not result.failure],
        {name: result.failure for name, result in verdict.tests.items() if result.failure},
        diagnosis,
    )
