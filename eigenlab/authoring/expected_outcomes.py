"""Derive the visible checks: what the model and each of the bank's mistakes do on the examples."""

import builtins
import contextlib
import io
import tempfile
from pathlib import Path
from typing import Any

from ..course.bank import Bank, Example, load_bank
from ..errors import EigenlabError
from ..files import copy_files, files_under
from ..grading.judge import use_modules_from
from ..notebooks.code import bound_by, free_names, program_for, read_by, statements
from ..notebooks.master import Master, Role


def derive_checks(masters: list[Master], banks: dict[str, Path], support: Path) -> dict[str, Any]:
    """The models run in a copy of the assignment's folder, which they are free to write to."""
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        copy_files(files_under(support), Path(folder))
        use_modules_from(Path(folder))
        exercises = {}
        for master in masters:
            loaded = {name: load_bank(banks[name]) for name in master.functions if name in banks}
            checked = {name: bank for name, bank in loaded.items() if bank.examples}
            known = [e.source for b in checked.values() for e in b.entries if e.kind == "known"]
            models = models_of(master, {*checked, *(n for text in known for n in read_by(text))})
            for name, bank in checked.items():
                exercises[name] = {"notebook": master.name, **_exercise(name, bank, models)}
        return exercises


def models_of(master: Master, wanted: set[str]) -> dict[str, Any]:
    """These names as the models leave them, in this process."""
    names: dict[str, Any] = {"__name__": "__main__"}
    cells = [cell.model for cell in master.code if cell.role in (Role.GIVEN, Role.ANSWER)]
    for part in (part for cell in program_for(cells, wanted) for part in statements(cell)):
        try:
            with contextlib.redirect_stdout(io.StringIO()):
                exec(part.source, names)
        except Exception as error:  # such as a magic, or a check that is not derived yet
            for name in part.functions & wanted & master.functions.keys():
                raise EigenlabError(f"The model {name} cannot be defined: {error!r}") from None
    return names


def _exercise(name: str, bank: Bank, models: dict[str, Any]) -> dict[str, Any]:
    from labkit._examples import prepared
    from labkit.outcomes import observe

    exercise: dict[str, Any] = {"returns": bank.returns, "may_change": bank.may_change}
    try:
        exercise = prepared(models[name], exercise, [_stored(e, bank) for e in bank.examples])
    except ValueError as error:
        raise EigenlabError(f"The model {name} {error}") from None
    for example in exercise["examples"]:
        example["expected"] = _rounded(example["expected"])

    def outcomes(source: str) -> list[Any]:
        names = dict(models)
        exec(source, names)
        return [_rounded(observe(names[name], exercise, e).stored()) for e in exercise["examples"]]

    known = [entry for entry in bank.entries if entry.kind == "known"]
    return exercise | {
        "mistakes": [{"cause": entry.cause, "outcomes": outcomes(entry.source)} for entry in known]
    }


def _stored(example: Example, bank: Bank) -> dict[str, Any]:
    fields = {name: value for name, value in vars(example).items() if name != "holds"}
    if example.holds is None:
        return fields
    name = getattr(example.holds, "__name__", "")
    source = bank.sources.get(name, "")
    if not source or free_names(source) - {*bound_by(source), *dir(builtins)}:
        raise ValueError(
            f"cannot be checked on {example.about}: `holds` must be a `def` of the bank file that "
            "uses only its arguments and the file's imports."
        )
    return fields | {"view": "property", "holds": {"name": name, "source": source}}


def _rounded(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _rounded(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_rounded(item) for item in value]
    return float(f"{value:.7g}") if isinstance(value, float) else value
