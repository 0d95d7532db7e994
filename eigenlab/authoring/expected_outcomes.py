"""Derive the visible checks: what the model and each of the bank's mistakes do on the examples.

A course keeps the kit that it was made with. One without `labkit._examples` compares numbers only.
"""

import ast
import contextlib
import importlib.util
import io
import tempfile
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from ..course.bank import Bank, load_bank
from ..errors import EigenlabError
from ..files import copy_files, files_under
from ..grading.judge import use_kit_from
from ..grading.program import model_statements, setup_statements
from ..notebooks.code import joined, statements
from ..notebooks.master import Master


def derive_checks(masters: list[Master], banks: dict[str, Path], support: Path) -> dict[str, Any]:
    """The models run in a copy of the assignment's folder, which they are free to write to."""
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        copy_files(files_under(support, follow_links=True), Path(folder))
        use_kit_from(Path(folder))
        exercises = {}
        for master in masters:
            loaded = {name: load_bank(banks[name]) for name in master.functions if name in banks}
            checked = {name: bank for name, bank in loaded.items() if bank.examples}
            _refuse_what_an_older_kit_cannot_check(master, checked, support.name)
            models = _models(master, list(checked)) if checked else {}
            for name, bank in checked.items():
                exercises[name] = {"notebook": master.name, **_exercise(name, bank, models)}
        return exercises


def _has_older_kit() -> bool:
    return importlib.util.find_spec("labkit._examples") is None


def _refuse_what_an_older_kit_cannot_check(
    master: Master, checked: dict[str, Bank], assignment: str
) -> None:
    calls = [
        node
        for cell in master.cells
        if cell.cell_type == "code"
        for part in statements(cell.released)
        for node in ast.walk(ast.parse(part.source))
        if isinstance(node, ast.Call) and ast.unparse(node.func).endswith(("check", "needs"))
    ]
    named = {arg.value for call in calls for arg in call.args if isinstance(arg, ast.Constant)}
    for name in master.functions:
        if name in named and name not in checked and _has_older_kit():
            raise EigenlabError(
                f"With this course's labkit/, the check for {name} needs EXAMPLES in "
                f"bank/{assignment}/{name}.py. The labkit/ of a new course does without."
            )


def _models(master: Master, wanted: list[str]) -> dict[str, Any]:
    """The model answers, among all that the notebook sets up for them."""
    parts = model_statements(master, master.functions)
    if all(part.kind in ("import", "definition") for part in parts):
        names: dict[str, Any] = {"__name__": "__main__"}
        with contextlib.suppress(ImportError):
            exec(joined([*setup_statements(master), *parts]), names)
            read = [names[n] for part in parts for n in part.reads & names.keys()]
            own = {n for n in master.functions if callable(names.get(n))}
            # Models that use only NumPy and each other have nothing that a cell could set up.
            if all(_is_numpy(value) or getattr(value, "__name__", "") in own for value in read):
                return names

    names = {"__name__": "__main__"}
    last_error = ""
    for cell in master.cells:
        is_skipped = "not-in-grading" in cell.metadata.get("tags", [])
        if cell.cell_type == "code" and cell.role in ("given", "answer") and not is_skipped:
            for part in statements(cell.model):
                try:
                    with contextlib.redirect_stdout(io.StringIO()):
                        exec(part.source, names)
                except Exception as error:  # such as a magic, or a check that is not derived yet
                    last_error = f"{error!r}" if part.binds & set(wanted) else last_error
    if missing := [name for name in wanted if name not in names]:
        raise EigenlabError(f"The model {missing[0]} cannot be defined: {last_error}")
    return names


def _is_numpy(value: Any) -> bool:
    return isinstance(value, ModuleType) and value.__name__ == "numpy"


def _exercise(name: str, bank: Bank, models: dict[str, Any]) -> dict[str, Any]:
    from labkit.outcomes import observe

    exercise: dict[str, Any] = {"returns": bank.returns, "may_change": bank.may_change}
    examples = [vars(example) for example in bank.examples]
    try:
        if _has_older_kit():
            exercise = _prepared_for_an_older_kit(models[name], exercise, examples)
        else:
            from labkit._examples import prepared

            exercise = prepared(models[name], exercise, examples)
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


def _prepared_for_an_older_kit(
    model: Any, exercise: dict[str, Any], examples: list[dict[str, Any]]
) -> dict[str, Any]:
    from labkit.outcomes import observe

    prepared = []
    for given in examples:
        example = {**given, "arguments": {n: _stored(v) for n, v in given["arguments"].items()}}
        outcome = observe(model, exercise, example).stored()
        if outcome.get("trouble") and outcome.get("error") != "ValueError":
            raise ValueError(f"fails on {example['about']}: {outcome}")
        outcome.pop("detail", None)
        prepared.append({**example, "expected": outcome})
    return {**exercise, "examples": prepared}


def _stored(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return {"array": value.tolist()}
    if isinstance(value, np.random.Generator):
        seeds: Any = value.bit_generator.seed_seq
        return {"seed": seeds.entropy}
    return value


def _rounded(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: item if key == "data" else _rounded(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_rounded(item) for item in value]
    return float(f"{value:.7g}") if isinstance(value, float) else value
