"""The instructor's sheet of points to add or take, and of work that is excused."""

import re
from collections import defaultdict
from dataclasses import dataclass

from ..course.folder import CourseFolder
from ..lms.table import Row, heading, number_in
from .course_sheets import CourseSheet
from .people import People

_COLUMNS = {
    "points": ("points", "adjustment", "marks", "pts"),
    "reason": ("reason", "reasons", "why", "comment", "note", "notes"),
}
_EXCUSED = ("ex", "excused", "excuse", "exempt", "exempted")
# An apostrophe is a spreadsheet's way to keep +2 from being a formula.
_POINTS = re.compile(r"'?(?:(?P<set>(?i:set))|(?P<minus>[-−–])|\+)?\s*(?P<number>.*)", re.DOTALL)


@dataclass(frozen=True)
class Adjustment:
    points: float | None  # None excuses the work
    reason: str
    is_whole_mark: bool = False


def adjustments_sheet(course: CourseFolder) -> CourseSheet:
    return CourseSheet(course, "adjustments.csv", _COLUMNS)


def read_adjustments(
    course: CourseFolder, assignment: str, people: People
) -> tuple[dict[str, list[Adjustment]], CourseSheet]:
    sheet, found = adjustments_sheet(course), defaultdict[str, list[Adjustment]](list)
    for row in sheet.rows_for(assignment):
        adjustment = _adjustment(sheet, row)
        if student := sheet.student(row, people):
            if adjustment.is_whole_mark and any(each.is_whole_mark for each in found[student]):
                raise sheet.table.error(row, f"{student}'s mark has been set already.")
            if adjustment in found[student]:
                sheet.warn(row, "this repeats an earlier row, and both count.")
            found[student].append(adjustment)
    return dict(found), sheet


def _adjustment(sheet: CourseSheet, row: Row) -> Adjustment:
    text, reason = sheet.cell(row, "points"), " ".join(sheet.cell(row, "reason").split())
    if heading(text) in _EXCUSED:
        return Adjustment(None, reason)
    if not (parts := _POINTS.match(text)) or (number := number_in(parts["number"])) is None:
        raise sheet.table.error(row, f"{text!r} is neither a number of points nor 'excused'.")
    if reason.isdecimal():
        raise sheet.table.error(row, f"a comma has split {text},{reason}. Write a decimal point.")
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", parts["number"]):
        raise sheet.table.error(row, f"{text!r} can be read in two ways. Write it plainly.")
    if not sheet.cell(row, "assignment"):
        raise sheet.table.error(row, "say which assignment these points are for.")
    return Adjustment(-number if parts["minus"] else number, reason, bool(parts["set"]))
