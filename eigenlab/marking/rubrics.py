"""A question's rubric, and the points that its ticked items come to."""

import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import msgspec
from sqlalchemy import Connection, insert, select, update

from ..course.tables import rubrics
from ..errors import EigenlabError
from ..files import digest
from ..notebooks.master import squeezed
from .guides import Item, guide_items, new_id
from .questions import Question

MOST_ITEMS = 50
_LONGEST_ITEM = 1000


@dataclass(frozen=True)
class Given:
    """What a marker decides. With no tick and no adjustment, there is no mark by hand."""

    ticks: tuple[str, ...] = ()
    adjustment: float | None = None
    comment: str = ""
    is_full: bool = False  # full points, whatever becomes of the rubric


@dataclass(frozen=True)
class Rubric:
    items: tuple[Item, ...]
    out_of: float
    withheld: bool = False  # whether feedback leaves out the items' wording
    guide: str = ""  # a digest of the marking guide that it started from

    @classmethod
    def from_guide(cls, question: Question) -> "Rubric":
        items = tuple(guide_items(question.graded))
        return cls(items, question.points, guide=items_digest(items))

    @property
    def wanted(self) -> list[Item]:
        """All but partial credit and deductions."""
        return [item for item in self.items if item.points > 0 and not item.instead_of]

    def version(self, question: Question) -> str:
        return f"{items_digest(self.items)}/{question.points:g}"

    def completed(self, given: Given, points: float) -> Given:
        """As it is stored: the ticks are in order, and full points have those of this rubric."""
        if given.is_full:
            rest = round(points - sum(item.points for item in self.wanted), 4)
            ticks = tuple(item.id for item in self.wanted)
            given = replace(given, ticks=ticks, adjustment=rest or (None if ticks else 0))
        adjustment = None if given.adjustment is None else float(given.adjustment)
        return replace(given, ticks=tuple(sorted(given.ticks)), adjustment=adjustment)

    def total(self, given: Given) -> float | None:
        """None if nothing has been decided."""
        if not given.ticks and given.adjustment is None:
            return None
        earned = sum(item.points for item in self.items if item.id in given.ticks)
        return round(earned + (given.adjustment or 0), 4) + 0.0  # which turns -0.0 into 0.0

    def refuse_impossible(self, ticks: Sequence[str]) -> None:
        ticked = [item for item in self.items if item.id in ticks]
        if len(ticked) != len(ticks):
            raise EigenlabError("A ticked item is no longer in the rubric.")
        if len({item.instead_of or item.id for item in ticked}) != len(ticked):
            raise EigenlabError("An item and its partial credit cannot both be ticked.")

    def scaled_to(self, points: float) -> "Rubric":
        factor = points / self.out_of if self.out_of else 1
        items = tuple(replace(item, points=round(item.points * factor, 6)) for item in self.items)
        return replace(self, items=items, out_of=points)


def rubric_of(db: Connection, question: Question) -> Rubric:
    """Until it is first used or changed, a rubric follows the marking guide."""
    return stored_rubric(db, question.key) or Rubric.from_guide(question)


def stored_rubric(db: Connection, key: dict[str, str]) -> Rubric | None:
    stored = db.scalar(select(rubrics.c.rubric).filter_by(**key))
    return msgspec.convert(stored, Rubric) if stored else None


def store_rubric(db: Connection, key: dict[str, str], rubric: Rubric) -> None:
    values = {"rubric": asdict(rubric)}
    if not db.execute(update(rubrics).filter_by(**key).values(values)).rowcount:
        db.execute(insert(rubrics), key | values)


def read_items(typed: Any, out_of: float) -> tuple[Item, ...]:
    """Items as a person gave them, on the page or in a file. A new one has no id yet."""
    if not isinstance(typed, list) or not all(isinstance(entry, dict) for entry in typed):
        raise EigenlabError("The items are not a list of points and text.")
    if len(typed) > MOST_ITEMS:
        raise EigenlabError(f"A rubric has at most {MOST_ITEMS} items.")
    items: list[Item] = []
    known = [Item(str(entry["id"]), 0, "") for entry in typed if entry.get("id")]
    for number, entry in enumerate(typed, 1):
        if unknown := entry.keys() - {"id", "points", "text", "instead_of"}:
            raise EigenlabError(f"Item {number} has {min(unknown)!r}, which means nothing here.")
        text, points = squeezed(str(entry.get("text", ""))), read_points(entry.get("points"))
        if not 0 < len(text) <= _LONGEST_ITEM:
            raise EigenlabError(f"Item {number} needs wording, of up to {_LONGEST_ITEM} letters.")
        if points is None or abs(points) > out_of:
            raise EigenlabError(f"Item {number} needs points, from −{out_of:g} to {out_of:g}.")
        own = str(entry.get("id") or new_id(text, known + items))
        if any(item.id == own for item in items):
            raise EigenlabError(f"Item {number} has the id of another. A new item needs none.")
        parent = next((i.id for i in items if i.id == entry.get("instead_of")), "")
        items.append(Item(own, points, text, parent))
    return tuple(items)


def read_points(typed: Any) -> float | None:
    """A number as people type it, with a decimal point or comma. None if nothing is typed."""
    text = "" if typed is None else str(typed).strip().replace("−", "-")
    if not text:
        return None
    if not re.fullmatch(r"[-+]? ?(\d{1,9}([.,]\d{0,20})?|[.,]\d{1,20})", text):
        raise EigenlabError(f"“{text[:20]}” is not a number of points, such as 2, 1.5 or −0,5.")
    return float(text.replace(",", ".").replace(" ", "")) + 0.0


def items_digest(items: Sequence[Item]) -> str:
    return digest(f"{item.id} {item.points:g} {item.text}" for item in items)[:12]
