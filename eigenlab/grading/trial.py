"""Grade one answer to one exercise, exactly as a hand-in's would be."""

from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from ..course.settings import Limits
from ..execution.kernel import Kernel
from ..execution.scratch import Scratch
from ..notebooks.master import Master
from ..notebooks.notebook import HandedCell
from ..notebooks.rebuild import rebuild
from .judge import use_kit_from
from .trusted import TrustedRun
from .verdicts import Mistake, NotebookVerdict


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
    answers = {name: cell.model for name, cell in master.functions.items()}
    answers[trial.function] = trial.source
    rebuilt = rebuild(
        master, [HandedCell("code", source, name) for name, source in answers.items()]
    )
    verdict = NotebookVerdict()
    with (
        closing(Scratch(trial.support, {})) as scratch,
        closing(Kernel(scratch.fresh, [], trial.limits)) as kernel,
    ):
        run = TrustedRun(master, rebuilt, kernel, trial.limits, verdict)
        run.settle_marks([trial.function], trial.stop_at_failure)
        diagnosis = verdict.mistakes.get(trial.function) or run.diagnose(trial.function)
    return TrialResult(
        [name for name, result in verdict.tests.items() if not result.failure],
        {name: result.failure for name, result in verdict.tests.items() if result.failure},
        diagnosis,
    )
