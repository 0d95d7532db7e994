"""Derive the visible checks: what the model and each of the bank's mistakes do on the examples."""

from pathlib import Path
from typing import Any

import numpy as np

from ..course.bank import Bank, load_bank
from ..errors import EigenlabError
from ..grading.judge import use_kit_from
from ..grading.program import model_statements, setup_statements
from ..notebooks.code import joined
from ..notebooks.master import Master


def derive_checks(masters: list[Master], banks: dict[str, Path], support: Path) -> dict[str, Any]:
    use_kit_from(support)
    exercises = {}
    for master in masters:
        models: dict[str, Any] = {}
        exec(
            joined([*setup_statements(master), *model_statements(master, master.functions)]), models
        )
        for name in master.functions:
            bank = load_bank(banks[name]) if name in banks else Bank()
            if not bank.examples:
                file = f"bank/{support.name}/{name}.py"
                raise EigenlabError(f"The check for {name} needs EXAMPLES in {file}.")
            exercises[name] = {"notebook": master.name, **_exercise(name, bank, models)}
    return exercises


def _exercise(name: str, bank: Bank, models: dict[str, Any]) -> dict[str, Any]:
    from labkit.outcomes import observe

    exercise: dict[str, Any] = {"returns": bank.returns, "may_change": bank.may_change}
    examples = [
        {
            **vars(example),
            "arguments": {n: _stored(value) for n, value in example.arguments.items()},
        }
        for example in bank.examples
    ]

    def outcomes(source: str) -> list[Any]:
        names = dict(models)
        exec(source, names)
        return [_rounded(observe(names[name], exercise, example).stored()) for example in examples]

    expected = outcomes("")
    for example, outcome in zip(examples, expected, strict=True):
        if outcome.get("trouble") and outcome.get("error") != "ValueError":
            raise EigenlabError(f"The model {name} fails on {example['about']}: {outcome}")
        outcome.pop("detail", None)
    return {
        **exercise,
        "examples": [{**e, "expected": o} for e, o in zip(examples, expected, strict=True)],
        "mistakes": [
            {"cause": entry.cause, "outcomes": outcomes(entry.source)}
            for entry in bank.entries
            if entry.kind == "known"
        ],
    }


def _stored(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return {"array": value.tolist()}
    if isinstance(value, np.random.Generator):
        seeds: Any = value.bit_generator.seed_seq
        return {"seed": seeds.entropy}
    return value


def _rounded(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _rounded(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_rounded(item) for item in value]
    return float(f"{value:.7g}") if isinstance(value, float) else value
