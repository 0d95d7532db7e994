"""Write an assignment's marks into its column of the instructor's own grade sheet."""

import re
from collections import Counter
from dataclasses import dataclass, field
from decimal import ROUND_HALF_UP, Decimal
from pathlib import Path

from ..errors import EigenlabError
from ..files import replacing
from ..intake.rosters import Roster, read_roster
from ..intake.sheets import Row, heading, number_in
from .standings import Standing, Standings, Status
from .summary import some

_EXCUSED = ("ex", "excused", "exempt", "exempted", "na")


@dataclass
class Filled:
    column: str
    count: int = 0
    notes: list[str] = field(default_factory=list)


def fill_sheet(
    standings: Standings,
    sheet: Path,
    output: Path,
    column_name: str | None = None,
    partial: bool = False,
    encoding: str | None = None,
) -> Filled:
    released = standings.released
    roster = read_roster(sheet, released.name, encoding)
    column = _find_column(roster, column_name or released.name, is_chosen=bool(column_name))
    filled = Filled(roster.header[column])
    rows = _rows_of_students(standings, roster, filled.notes)
    excused = [
        s
        for s in standings.students
        if s.student in rows and heading(rows[s.student][column]) in _EXCUSED
    ]
    if not partial:
        _refuse_if_unfinished(standings, {standing.student for standing in excused})
    if not released.points:
        raise EigenlabError(f"{released.name} has no points, so its marks cannot be scaled.")

    if not roster.lms.needs_maximum and not _maximum(roster, column, roster.header):
        filled.notes.append(
            f"The marks are out of {released.points:g}. To scale them, "
            f"give the column a heading such as '{released.name} (out of 20)'."
        )

    decimal_mark = _decimal_mark(roster, column)
    left_alone: dict[str, list[Standing]] = {"excused": list(excused)}
    for standing in standings.students:
        row = rows.get(standing.student)
        if row and heading(row[column]) in _EXCUSED:
            continue
        if row and standing.status == Status.EXCUSED and roster.lms.excused_mark:
            roster.sheet.set(row, column, roster.lms.excused_mark)
            filled.notes.append(f"Wrote {roster.lms.excused_mark} for {standing.student}.")
        elif row and standing.score is not None:
            scaled = (
                standing.score
                * (_maximum(roster, column, row) or released.points)
                / released.points
            )
            rounded = Decimal(f"{scaled:.8f}").quantize(Decimal("0.01"), ROUND_HALF_UP)
            roster.sheet.set(row, column, str(rounded).replace(".", decimal_mark))
            filled.count += 1
        elif row or standing.has_score:
            reason = standing.status if row else "graded, but has no row in the sheet"
            left_alone.setdefault(reason, []).append(standing)
    if flagged := [s for s in standings.students if s.attention and s.has_score]:
        filled.notes.append(f"`eigenlab status` has something to look at for {some(flagged)}")
    filled.notes += [f"Left alone ({why}): {some(who)}" for why, who in left_alone.items() if who]
    with replacing(output) as new:
        new.write_bytes(roster.sheet.content())
    return filled


def _rows_of_students(standings: Standings, roster: Roster, notes: list[str]) -> dict[str, Row]:
    people = standings.people
    roster.refuse_other_assignments_worksheet(people)
    candidates = people.identify(list(roster.rows))
    claims = Counter(students[0] for students in candidates.values() if len(students) == 1)
    rows = {}
    for person, students in candidates.items():
        if len(students) == 1 and claims[students[0]] == 1:
            rows[students[0]] = roster.rows[person]
        elif students:
            notes.append(
                f"Left alone: {person.label}, who cannot be told from a namesake. "
                "Collect again with --roster and --match."
            )
    notes += people.assumptions
    if len(rows) < len(roster.rows):
        notes += roster.sheet.doubts
    if not rows:
        raise EigenlabError(f"No row of {roster.sheet.name} is a student of this course.")
    return rows


def _refuse_if_unfinished(standings: Standings, excused: set[str]) -> None:
    def waiting(*statuses: str) -> list[Standing]:
        return [s for s in standings.with_status(*statuses) if s.student not in excused]

    left = []
    if unmarked := waiting(Status.NEEDS_MARKING):
        works = {s.work_of: s.marks for s in unmarked}.values()
        cells = Counter(c for marks in works for (_, c), mark in marks.items() if mark.is_open)
        listing = ", ".join(f"{cell} ({count})" for cell, count in cells.items())
        left.append(f"{listing} to mark, for {some(unmarked)}")
    if ungraded := waiting(Status.STALE, Status.FAILED):
        left.append(f"`eigenlab grade` to run for {some(ungraded)}")
    if left:
        raise EigenlabError(
            f"Marking is unfinished: {'; '.join(left)}. --partial writes the marks so far."
        )


def _find_column(roster: Roster, name: str, is_chosen: bool) -> int:
    header = roster.header.cells
    if not is_chosen and (only := roster.lms.only_column(roster)) is not None:
        return only
    titles = roster.lms.titles(roster)
    word = re.compile(rf"(?<![^\W_]){re.escape(name)}(?![^\W_])", re.IGNORECASE)
    found = (
        [i for i in titles if heading(header[i]) == heading(name)]
        or [i for i, title in titles.items() if heading(title) == heading(name)]
        or [i for i, title in titles.items() if word.search(title)]
    )
    if len(found) == 1:
        return found[0]
    options = ", ".join(repr(header[i]) for i in found or titles) or "none"
    problem = "Several columns are" if found else "No column for marks is"
    raise EigenlabError(
        f"{problem} named like {name!r} in {roster.sheet.name}. Choose with --column: {options}."
    )


def _maximum(roster: Roster, column: int, row: Row) -> float | None:
    """The column's maximum. Only a plain list may have none; its marks are not scaled."""
    title, text = roster.header[column], roster.lms.maximum(roster, column, row)
    if not (text or roster.lms.needs_maximum):
        return None
    if re.fullmatch(r"\d{1,3}[.,]\d{3}", text):
        raise EigenlabError(
            f"The maximum of {title!r} is {text}, which can be read in two ways. Write it plainly."
        )
    if not (maximum := number_in(re.sub(r"[.,\s](?=\d{3}[.,])", "", text))):
        raise EigenlabError(
            f"{roster.sheet.name} gives no maximum for {title!r}. Give it points in the LMS, "
            "and download the sheet again with all its rows."
        )
    return maximum


def _decimal_mark(roster: Roster, column: int) -> str:
    """That of the column itself, else of the sheet, else the one that goes with the delimiter."""
    own = [row[i] for row in roster.sheet.rows for i in {column, roster.maximum_column or column}]
    for cells in (own, [cell.strip() for row in roster.sheet.rows for cell in row.cells]):
        marks = Counter(
            found[1] for cell in cells if (found := re.fullmatch(r"\d+([.,])(?!\d{3}$)\d+", cell))
        )
        if marks:
            return marks.most_common(1)[0][0]
    return "," if roster.sheet.delimiter == ";" else "."
