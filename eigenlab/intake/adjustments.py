"""The instructor's file of points to add or take, and of work that is excused."""

import re
from collections import defaultdict
from dataclasses import dataclass

from ..course.folder import CourseFolder
from .listings import Listing, read_listing
from .people import People
from .sheets import Row, heading, number_in

_POINTS = ("points", "adjustment", "marks", "pts")
_REASON = ("reason", "reasons", "why", "comment", "note", "notes")
_EXCUSED = ("ex", "excused", "excuse", "exempt", "exempted")
_MINUS = ("-", "−", "–")


@dataclass(frozen=True)
class Adjustment:
    points: float | None  # None excuses the work
    reason: str


def adjustments_file(course: CourseFolder) -> Listing:
    path = course.root / "adjustments.csv"
    return read_listing(course, path, _POINTS, "student,assignment,points,reason")


def read_adjustments(
    course: CourseFolder, assignment: str, people: People
) -> tuple[dict[str, list[Adjustment]], list[str]]:
    listing = adjustments_file(course)
    found: dict[str, list[Adjustment]] = defaultdict(list)
    for row in listing.rows_for(course, assignment):
        adjustment = Adjustment(_points(listing, row), _reason(listing, row))
        if adjustment.points is not None and not listing.assignment(row):
            raise listing.error(row, "say which assignment these points are for.")
        if student := listing.student(row, people):
            if adjustment in found[student]:
                listing.warn(row, "this repeats an earlier row, and both count.")
            found[student].append(adjustment)
    return dict(found), listing.warnings + listing.doubts


def _points(listing: Listing, row: Row) -> float | None:
    text = listing.cell(row, *_POINTS)
    if heading(text) in _EXCUSED:
        return None
    signed = text.lstrip("'")  # a spreadsheet's way to keep +2 from being a formula
    digits = signed[signed.startswith(("+", *_MINUS)) :].strip()
    number = number_in(f"0{digits}" if digits.startswith((".", ",")) else digits)
    if number is None:
        raise listing.error(row, f"{text!r} is neither a number of points nor 'excused'.")
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", digits):
        raise listing.error(row, f"{text!r} can be read in two ways. Write it plainly.")
    return -number if signed.startswith(_MINUS) else number


def _reason(listing: Listing, row: Row) -> str:
    """A comma typed without quotes splits the reason, or else the number before it."""
    reason = listing.cell(row, *_REASON)
    beyond = [text.strip() for text in row.cells[len(listing.header.cells) :] if text.strip()]
    if beyond and reason.isdecimal():
        raise listing.error(row, "this row has too many cells. Write a decimal point, as in 1.5.")
    return " ".join(", ".join(filter(None, [reason, *beyond])).split())
