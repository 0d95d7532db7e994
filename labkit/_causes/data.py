"""How text, containers and tables are related to the right ones."""

import re
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from .._plain import is_table, kind_of, same
from .cases import Case, Relation
from .shapes import shape_relation
from .values import value_relation

_ENDS = "Check where each slice or range starts and ends."
_FILTER = "Check the condition that decides what is kept."
_TEXT: list[tuple[Callable[[str], Any], str, str]] = [
    (str.strip, "differs only in the white space at its ends", "Look for a spare separator."),
    (str.casefold, "differs only in its capital letters", "Check what should happen to case."),
    (lambda text: "".join(text.split()), "differs only in its white space", "Check the spaces."),
    (
        lambda text: re.findall(r"[^\W_]", text),
        "differs only in its punctuation",
        "Check the separators, and what is kept besides letters and digits.",
    ),
]


def numeric_relation(cases: list[Case]) -> Relation | None:
    if all(case.got.shape == case.want.shape for case in cases):
        return value_relation(cases) if all(case.want.size for case in cases) else None
    return shape_relation(cases)


def _alike(one: Any, other: Any) -> bool:
    return same(one, other, 1e-5, 1e-8)


def _within(place: str, inner: Relation | None) -> Relation | None:
    return inner and Relation(f"has {place} that {inner.phrase}", inner.hint)


def data_relation(got: Any, want: Any) -> Relation | None:
    if kind_of(got) != kind_of(want):
        hint = "Check the type that the docstring asks for."
        return Relation(f"is {kind_of(got)}, where {kind_of(want)} is expected", hint)
    if isinstance(want, bool | np.bool_):
        return Relation("is the opposite of what is expected")
    if (
        isinstance(want, int | float)
        and isinstance(got, int | float)
        and max(abs(got), abs(want)) < 1e15
    ):
        found = value_relation([Case(np.array(float(got)), np.array(float(want)))])
        return found and Relation(found.phrase)  # one number may fit by chance
    if isinstance(want, str):
        for reduce, phrase, hint in _TEXT:
            if reduce(got) == reduce(want):
                return Relation(phrase, hint)
        if len(want.split()) > 1 and (found := _sequences(got.split(), want.split(), "words")):
            return found
        return _sequences(list(got), list(want), "characters")
    if isinstance(want, Mapping):
        return _mappings(got, want)
    if isinstance(want, set | frozenset):
        return _members(got, want, "members")
    if is_table(want):
        return _tables(got, want)
    if isinstance(want, list | tuple | range | np.ndarray):
        got, want = (v.tolist() if isinstance(v, np.ndarray) else v for v in (got, want))
        if isinstance(want, list | tuple | range) and isinstance(got, list | tuple | range):
            return _sequences(list(got), list(want), "items") or _items(got, want, "an item")
    return None


def _sequences(got: list[Any], want: list[Any], items: str) -> Relation | None:
    if not got:
        return Relation("is empty")
    if len(want) > 1 and _alike(got[::-1], want):
        return Relation(f"has its {items} in reverse order", "Check the direction of the order.")
    these, those = list(map(repr, got)), list(map(repr, want))
    if sorted(these) == sorted(those):
        return Relation(f"has the right {items}, in the wrong order", "Check how they are sorted.")
    if set(these) == set(those):
        fault = "repeats some of its" if len(got) > len(want) else "lacks repeats of some"
        return Relation(f"{fault} {items}", "Check what should happen to duplicates.")
    for end, rest in [("last", slice(None, -1)), ("first", slice(1, None))]:
        if these == those[rest]:
            return Relation(f"lacks the {end} of its {items}", _ENDS)
        if want and these[rest] == those:
            return Relation(f"is right but for the {end} of its {items}, which is spare", _ENDS)
    for few, many, phrase in [(these, those, "lacks some of its"), (those, these, "has spare")]:
        remaining = iter(many)
        if len(few) < len(many) and all(item in remaining for item in few):
            return Relation(f"{phrase} {items}", _FILTER if items != "characters" else "")
    return None


def _items(got: Any, want: Any, one: str) -> Relation | None:
    if len(got) != len(want):
        return Relation(f"is too {'long' if len(got) > len(want) else 'short'}")
    if len(want) > 1 and all(kind_of(v) == "a number" and abs(v) < 1e15 for v in [*got, *want]):
        found = value_relation([Case(np.array(got, float), np.array(want, float))])
        return found and Relation(f"has numbers, and their list {found.phrase}", found.hint)
    wrong = next(((a, b) for a, b in zip(got, want, strict=True) if not _alike(a, b)), None)
    return wrong and _within(one, data_relation(*wrong))


def _members(got: Any, want: Any, members: str) -> Relation | None:
    got, want = set(got), set(want)
    if got == want:
        return None
    if {str(m).casefold() for m in got} == {str(m).casefold() for m in want}:
        is_type = set(map(str, got)) == set(map(str, want))
        detail = "type" if is_type else "capital letters"
        return Relation(f"has {members} that differ only in their {detail}", f"Check the {detail}.")
    if got < want:
        return Relation(f"lacks some of its {members}", _FILTER if got else "")
    return (
        Relation(f"has spare {members}", _FILTER)
        if got > want
        else Relation(f"has the wrong {members}")
    )


def _mappings(got: Mapping[Any, Any], want: Mapping[Any, Any]) -> Relation | None:
    if got and {repr(p[::-1]) for p in got.items()} == {repr(p) for p in want.items()}:
        return Relation("has its keys and values the wrong way round", "Check which is which.")
    return _members(got, want, "keys") or _items(
        [got[k] for k in want], [*want.values()], "a value"
    )


def _tables(got: Any, want: Any) -> Relation | None:
    if want.ndim == 2:
        if found := _members(got.columns, want.columns, "columns"):
            return found
        if list(got.columns) != list(want.columns):
            return Relation("has the right columns, in the wrong order", "Check their order.")
    rows, right_rows = got.to_numpy(object).tolist(), want.to_numpy(object).tolist()
    if _alike(rows, right_rows):
        hint = "Check whether the index should be kept or reset."
        return Relation("has the right values, but the wrong index", hint)
    if found := _sequences(rows, right_rows, "rows"):
        return found
    if want.ndim == 1 or len(got) != len(want):
        return _items(rows, right_rows, "an entry")
    for position in range(want.shape[1]):
        column, right = got.iloc[:, position].tolist(), want.iloc[:, position].tolist()
        if not _alike(column, right):
            return _within("a column", _items(column, right, "an entry"))
    return None
