"""Ask the trial edits, the exception and the relations, in that order, about one function."""

from collections.abc import Container
from dataclasses import dataclass
from itertools import permutations
from typing import Any

import numpy as np

from .._code import unused_parameters
from .._literals import arguments_of, restored
from .._plain import same
from ..outcomes import Function, Outcome, agree, observe
from .edits import locate_slip
from .exceptions import explain_exception
from .relations import data_relation, relation_of

_PATIENCE = 0.02  # seconds, for a variant that may never end


@dataclass
class Attempt:
    example: dict[str, Any]
    expected: Outcome
    seen: Outcome

    def accepts(self, outcome: Outcome) -> bool:
        return agree(outcome, self.expected, self.example["rtol"], self.example["atol"])

    @property
    def arguments(self) -> dict[str, Any]:
        return arguments_of(self.example)

    @property
    def is_right(self) -> bool:
        return self.accepts(self.seen)

    @property
    def is_telling(self) -> bool:
        """Whether the right result is too particular to be hit by chance."""
        parts = [part for part in self.expected.parts.values() if part.dtype != bool]
        return (
            len("".join(self.expected.data.values())) > 10
            or len(self.expected.parts) - len(parts) > 4
            or any(len(np.unique(part)) > 2 or (part != part.round(1)).any() for part in parts)
        )


def find_cause(
    function: Function, exercise: dict[str, Any], attempts: list[Attempt], sound: Container[str]
) -> tuple[str, dict[str, str]]:
    """The cause, which is empty if unsure, and labelled lines to go under the finding."""
    attempts = sorted(attempts, key=lambda attempt: attempt.is_right)
    first, labels = attempts[0], exercise["returns"]

    def is_mended(variant: Function) -> bool:
        for attempt in attempts:
            outcome = observe(variant, exercise, attempt.example, _PATIENCE)
            if not attempt.accepts(outcome) or set(outcome.changed) - set(attempt.seen.changed):
                return False
        return True

    for order in list(permutations(range(len(labels))))[1:24] if not first.seen.trouble else ():
        if is_mended(lambda *given, o=order: [function(*given)[position] for position in o]):
            return f"The results come in the wrong order. It should be: {', '.join(labels)}.", {}
    if len(attempts) > 2 or any(attempt.is_telling for attempt in attempts):
        slip, place = locate_slip(function, is_mended, sound)
        if slip:
            return slip, {"Look at": place}
    if first.expected.error and attempts[-1].is_right:
        other = f"raises {first.seen.error}" if first.seen.error else "carries on"
        return f"Here the function {other}, where it should raise {first.expected.error}.", {}
    if first.seen.trouble == "raised":
        cause, shapes = explain_exception(function, first.example)
        return cause, {"Shapes": shapes} if shapes else {}
    if first.seen.trouble == "form" and len(labels) > 1:
        return f"The function should return {len(labels)} things: {', '.join(labels)}.", {}
    for position in set(unused_parameters(function)) & set(exercise.get("reads", ())):
        return f"The function never uses {list(first.arguments)[position]}.", {}
    right = "; ".join(attempt.example["about"] for attempt in attempts if attempt.is_right)
    wrong = [attempt for attempt in attempts if not attempt.is_right]
    return "" if first.seen.trouble else _related(wrong), {"Right on": right} if right else {}


def _related(wrong: list[Attempt]) -> str:
    first = wrong[0]
    tolerances = first.example["rtol"], first.example["atol"]
    for label, stored in first.expected.data.items():
        got, want = restored(first.seen.data[label]), restored(stored)
        if not same(got, want, *tolerances) and (phrase := data_relation(got, want)):
            return f"{label[0].upper()}{label[1:]} {phrase}."
    for label, want in first.expected.parts.items():
        got = first.seen.parts.get(label)
        # Where signs are free, the parts have been flipped, so only sizes can be compared.
        is_flipped = "sign" in first.example["view"] and label != "eigenvalues"
        if got is None or want.dtype == bool or same(got, want, *tolerances):
            continue
        subject = "The result" if label == "the result" else f"`{label}`"
        if not got.size or (not got.ndim and want.size > 1):
            return f"{subject} is {'one number' if got.size else 'empty'}, not the array asked for."
        for name in first.arguments if got.size > 2 else ():
            if all(same(a.seen.parts.get(label), a.arguments[name]) for a in wrong):
                return f"{subject} is just {name}, as it was given."
        sides = [(a.seen.parts.get(label), a.expected.parts.get(label)) for a in wrong]
        pairs = [(one, other) for one, other in sides if one is not None and other is not None]
        if phrase := relation_of([(abs(a), abs(b)) for a, b in pairs] if is_flipped else pairs):
            return f"{subject} {phrase}{', signs apart' * is_flipped}."
    return ""
