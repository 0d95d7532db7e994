"""Put together what the relations, the exceptions and the trial edits say about one function."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import permutations
from typing import Any

import numpy as np

from .. import _plain
from .._code import unused_parameters
from ..outcomes import Function, Outcome, agree, arguments_of, observe
from .arguments import argument_cause
from .cases import Case, Relation, close, evidence
from .data import data_relation, numeric_relation
from .edits import locate_slip
from .exceptions import explain_exception, explain_nan

_PATIENCE = 0.02  # seconds, for a variant that may never end


@dataclass
class Attempt:
    example: dict[str, Any]
    expected: Outcome
    seen: Outcome

    def accepts(self, outcome: Outcome) -> bool:
        return agree(outcome, self.expected, self.example["rtol"], self.example["atol"])

    @property
    def is_right(self) -> bool:
        return self.accepts(self.seen)

    @property
    def is_telling(self) -> bool:
        """Whether the right result is too particular to be hit by chance."""
        parts = [part for part in self.expected.parts.values() if part.dtype != bool]
        return (
            len(str(list(self.expected.data.values()))) > 12
            or len(self.expected.parts) - len(parts) > 4
            or any(len(np.unique(part)) > 2 or (part != part.round(1)).any() for part in parts)
        )


class Inquiry:
    """`notes` are labelled lines, to go under the finding."""

    def __init__(
        self, function: Function, exercise: dict[str, Any], attempts: list[Attempt]
    ) -> None:
        self._function, self._exercise, self._attempts = function, exercise, attempts
        self._wrong = [attempt for attempt in attempts if not attempt.is_right]
        self._first = self._wrong[0]
        self.notes: dict[str, str] = {}
        self._observed = ""  # a relation, without its guess at the cause

    def find_trap(self) -> None:
        """Where the mistake is known, the student may still believe that they avoided it."""
        with np.errstate(all="ignore"):
            trap, place = locate_slip(self._function, self._share_right, only_traps=True)
        self.notes |= {"Look at": f"{place}\n{trap}"} if trap else {}

    def find_cause(self) -> str:
        """Empty if unsure."""
        with np.errstate(all="ignore"):
            general = next(filter(None, self._general_causes()), "")
            slip, place = locate_slip(self._function, self._share_right)
        if slip:
            self.notes["Look at"] = place
            self.notes.pop("Noticed", None)
            # The edit has been tried, so it takes the place of advice that is only likely.
            if self._first.seen.trouble == "raised" or general.startswith("NaN"):
                return slip
            return f"{self._observed or general} {slip}".strip()
        right = [attempt.example["about"] for attempt in self._attempts if attempt.is_right]
        if not general and len(self._wrong) == 1 and self._attempts[0].is_right and len(right) > 1:
            case = self._first.example["about"]
            return f"It is right on the other examples. The case that it mishandles is {case}."
        if not general and right:
            self.notes["Right on"] = "; ".join(right)
        return general

    def _mends(self, variant: Function, attempt: Attempt) -> bool:
        outcome = observe(variant, self._exercise, attempt.example, _PATIENCE)
        return attempt.accepts(outcome) and set(outcome.changed) <= set(attempt.seen.changed)

    def _share_right(self, variant: Function) -> float:
        if not self._mends(variant, self._first):
            return 0
        passes = [self._mends(variant, attempt) for attempt in self._attempts]
        if all(passes):
            return float(self._can_be_sure())
        # There may be a second fault. This edit must then spoil nothing, and be no fluke.
        spoils = any(a.is_right and not ok for a, ok in zip(self._attempts, passes, strict=True))
        return 0 if spoils or not self._first.is_telling else sum(passes) / len(passes)

    def _can_be_sure(self) -> bool:
        return len(self._attempts) > 2 or any(attempt.is_telling for attempt in self._attempts)

    def _general_causes(self) -> Iterator[str]:
        function, example, seen = self._function, self._first.example, self._first.seen
        if error := self._first.expected.error:
            if "Error" in seen.detail and seen.trouble == "form":
                yield "The error is returned, like any other value. It has to be raised."
            if len(self._wrong) < len(self._attempts):
                other = f"raises {seen.error}" if seen.error else "carries on"
                yield f"On this input the function {other}, where it should raise {error}."
        if seen.trouble == "raised":
            cause, shapes = explain_exception(function, example)
            self.notes |= {"Shapes": shapes} if shapes else {}
            yield cause
            return
        if seen.trouble == "form":
            yield self._form_cause()
            return

        arguments = arguments_of(example)
        for position in unused_parameters(function):
            if position in self._exercise.get("reads", ()):
                yield f"The function never uses {list(arguments)[position]}."
        if any(
            not np.isfinite(p).all() if p.dtype != bool else "NaN" in label and not p
            for label, p in seen.parts.items()
        ):
            cause, line = explain_nan(function, example)
            self.notes |= {"Look at": line} if line else {}
            yield cause
        yield self._swapped_results()
        if self._can_be_sure():
            yield argument_cause(
                function, arguments, lambda f: all(self._mends(f, a) for a in self._attempts)
            )
        yield self._related_data() if seen.data else self._related_numbers()

    def _form_cause(self) -> str:
        detail, labels = self._first.seen.detail, self._exercise["returns"]
        if "complex" in detail:
            return "The result has an imaginary part, where it should be real."
        if "function" in detail or "method" in detail:
            return "A function is returned without being called. A call needs round brackets."
        if "type str" in detail:
            return "The result is text, where it should be the value itself."
        if len(labels) > 1 and ", " not in detail.partition("shape")[0]:
            return f"The function should return {len(labels)} things: {', '.join(labels)}."
        if detail.startswith("an object") or ", an object" in detail:
            return "The function returns another kind of object where numbers are asked for."
        if detail.startswith("a tuple"):
            return "The function returns several things, where one is asked for."
        return ""

    def _swapped_results(self) -> str:
        labels = self._exercise["returns"]
        for order in list(permutations(range(len(labels))))[1:24]:

            def reordered(*given: Any, order: tuple[int, ...] = order) -> Any:
                results = self._function(*given)
                return [results[position] for position in order]

            if self._mends(reordered, self._first):
                return f"The results come in the wrong order. It should be: {', '.join(labels)}."
        return ""

    def _sentence(self, label: str, relation: Relation | None, rest: str = "") -> str:
        if relation is None:
            return ""
        subject = "The result" if label == "the result" else f"`{label}`"
        if not relation.hint:
            self.notes.setdefault("Noticed", f"{rest}{subject} {relation.phrase}.")
            return ""
        self._observed = f"{rest}{subject} {relation.phrase}."
        return f"{self._observed} {relation.hint}"

    def _related_data(self) -> str:
        example = self._first.example
        for label, stored in self._first.expected.data.items():
            got, want = _plain.restored(self._first.seen.data[label]), _plain.restored(stored)
            if not _plain.same(got, want, example["rtol"], example["atol"]):
                if (
                    isinstance(want, bool)
                    and got is (not want)
                    and len(self._wrong) == len(self._attempts) > 2
                ):
                    return "The answer is the opposite of the right one on every example."
                return self._sentence(label, data_relation(got, want))
        return ""

    def _cases(self, label: str, attempts: list[Attempt]) -> list[Case]:
        cases = []
        for attempt in attempts:
            got, want = attempt.seen.parts.get(label), attempt.expected.parts.get(label)
            view = attempt.example["view"]
            if got is None or want is None or view not in ("values", "either-sign"):
                continue
            if view == "either-sign" and label != "eigenvalues":
                got, want = np.abs(got), np.abs(want)
            # Zeros where zeros belong say nothing, and NaN elsewhere is another fault.
            if attempt is self._first or (np.isfinite(got).all() and (got.any() or want.any())):
                cases.append(Case(got, want, arguments_of(attempt.example), attempt.expected.parts))
        return cases

    def _related_numbers(self) -> str:
        example, labels = self._first.example, self._exercise["returns"]
        shown = {
            label: cases[0] for label in labels if (cases := self._cases(label, [self._first]))
        }
        wrong = [
            label
            for label, case in shown.items()
            if not _plain.same(case.got, case.want, example["rtol"], example["atol"])
        ]
        right = " and ".join(f"`{label}`" for label in shown if label not in wrong)
        # Where signs are free, only sizes have been compared.
        rest = f"Nothing is wrong with {right}. " if right and example["view"] == "values" else ""
        for label in wrong[::-1]:
            for attempts in (self._attempts, self._wrong, [self._first]):
                cases = self._cases(label, attempts)
                relation = numeric_relation(cases)
                first = cases[0].want
                is_sure = evidence(cases) > 1 or not close(first, first.round(2))
                is_sure &= attempts is self._attempts or evidence(cases) > 2
                lacks_its_shape = all(c.got.ndim == 0 and c.want.size > 3 for c in cases)
                if relation and relation.hint and not (is_sure or lacks_its_shape):
                    relation = None
                if cause := self._sentence(label, relation, rest):
                    self.notes.pop("Noticed", None)
                    return cause
        if rest and wrong:
            return f"{rest}The fault is in the steps that only `{wrong[0]}` depends on."
        return ""
