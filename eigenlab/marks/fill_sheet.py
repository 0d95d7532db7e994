"""Write an assignment's marks into its column of the instructor's own grade sheet."""

import csv
import io
import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path
from statistics import mode

from ..errors import EigenlabError
from ..files import replacing
from ..intake.rosters import Roster, read_roster
from ..intake.sheets import Sheet
from ..intake.workbooks import changed_workbook, new_workbook
from ..lms import PLAIN
from ..lms.table import Row, heading, named_like, number_in
from .standings import Standing, Standings, Status
from .summary import some


@dataclass
class Filled:
    column: str
    count: int = 0
    notes: list[str] = field(default_factory=list)


def fill_sheet(
    standings: Standings, sheet: Path, output: Path, name: str | None, partial: bool, encoding: str
) -> Filled:
    released = standings.released
    roster = read_roster(sheet, released.name, encoding)
    lms, table, column = roster.lms, roster.table, _find_column(roster, name, released.name)
    if (lms is not PLAIN or roster.sheet.tab) and output.exists() and output.samefile(sheet):
        raise EigenlabError(f"The output may hold less than {sheet} does. Give it another name.")
    filled = Filled(table.header[column])
    rows = _rows_of_students(standings, roster, filled.notes)
    excused = {s for s, row in rows.items() if heading(row[column]) in lms.excused_cells}
    if not partial:
        _refuse_if_unfinished(standings, excused)
    if not released.points:
        raise EigenlabError(f"{released.name} has no points, so its marks cannot be scaled.")
    if lms is PLAIN and not _maximum(roster, column, table.header):
        filled.notes.append(
            f"The marks are out of {released.points:g}. To scale them, "
            f"give the column a heading such as '{released.name} (out of 20)'."
        )

    marks, others = dict[int, Decimal | str](), defaultdict[str, list[Standing]](list)
    for standing in standings.students:
        if not (row := rows.get(standing.student)):
            others["Left alone (has no row in the sheet)"] += [standing] * standing.has_score
        elif standing.student in excused:
            others["Left alone (excused)"].append(standing)
        elif standing.status == Status.EXCUSED and lms.excused_mark:
            marks[row.line] = lms.excused_mark
            others[f"Wrote {lms.excused_mark}"].append(standing)
        elif standing.score is None:
            others[f"Left alone ({standing.status})"].append(standing)
        else:
            maximum = _maximum(roster, column, row) or released.points
            marks[row.line] = standings.scaled(standing.score, maximum)
            filled.count += 1
            if why := lms.skips(table, row, round(standing.score / released.points, 6)):
                others[f"{lms.name} will skip ({why})"].append(standing)
            if standing.attention:
                others["`eigenlab status` has something to look at"].append(standing)
    filled.notes += [f"{what}: {some(who)}" for what, who in others.items() if who]
    filled.notes += filter(None, [lms.advice_on_upload])
    content = _content(roster, column, marks, output.suffix.lower() == ".xlsx")
    with replacing(output) as new:
        new.write_bytes(content)
    return filled


def _content(roster: Roster, column: int, marks: dict[int, Decimal | str], as_book: bool) -> bytes:
    """A plain list stays whole. An upload has only these marks, and what the LMS needs for them."""
    sheet, table, point = roster.sheet, roster.table, _decimal_mark(roster.sheet)
    rows, columns = sheet.rows, list(range(max(len(row.cells) for row in sheet.rows)))
    for row in (row for row in rows if row.line in marks):
        sheet.set(row, column, str(marks[row.line]).replace(".", point))
    if roster.lms is not PLAIN:
        needed, layout = roster.lms.needs(table)
        rows = [table.header, *layout, *(row for row in rows if row.line in marks)]
        columns = sorted({*needed, column})
    elif as_book and sheet.tab:
        return changed_workbook(Path(table.name), sheet.tab, column, marks)
    elif not (as_book or sheet.tab):
        return sheet.content()
    if as_book:
        return new_workbook(
            [marks.get(r.line, r[i]) if i == column else r[i] for i in columns] for r in rows
        )
    writer = csv.writer(text := io.StringIO(), delimiter=sheet.delimiter)
    writer.writerows([row.cells[i] if row[i] else "" for i in columns] for row in rows)
    return (sheet.mark + text.getvalue()).encode(sheet.encoding)


def _rows_of_students(standings: Standings, roster: Roster, notes: list[str]) -> dict[str, Row]:
    candidates = roster.identify(standings.people)
    rows = {
        found[0]: roster.rows[person] for person, found in candidates.items() if len(found) == 1
    }
    notes += [
        f"Left alone: {person.label}, who cannot be told from a namesake. "
        "Collect again with --roster and --match."
        for person, found in candidates.items()
        if found[1:]
    ]
    notes += standings.people.assumptions
    if len(rows) < len(roster.rows) and roster.sheet.doubt:
        notes.append(roster.sheet.doubt)
    if not rows:
        raise EigenlabError(f"No row of {roster.table.name} is a student of this course.")
    return rows


def _refuse_if_unfinished(standings: Standings, excused: set[str]) -> None:
    def waiting(*statuses: str) -> list[Standing]:
        return [s for s in standings.with_status(*statuses) if s.student not in excused]

    left = []
    if unmarked := waiting(Status.NEEDS_MARKING):
        works = {s.work_of: s.marks for s in unmarked}.values()
        cells = Counter(c for marks in works for (_, c), mark in marks.items() if mark.is_open)
        counts = ", ".join(f"{cell} ({count})" for cell, count in cells.items())
        left.append(f"{counts} to mark, for {some(unmarked)}")
    if ungraded := waiting(Status.STALE, Status.FAILED):
        left.append(f"`eigenlab grade` to run for {some(ungraded)}")
    if left:
        raise EigenlabError(
            f"Marking is unfinished: {'; '.join(left)}. --partial writes the marks so far."
        )


def _find_column(roster: Roster, chosen: str | None, assignment: str) -> int:
    if (only := roster.lms.only_column(roster.table)) is not None:
        return only
    header, name = roster.table.header, chosen or assignment
    titles = roster.lms.titles(roster.table)
    found = [i for i in titles if heading(header[i]) == heading(name)] or named_like(name, titles)
    if len(found) == 1:
        return found[0]
    options = ", ".join(repr(header[i]) for i in found or titles) or "none"
    problem = "Several columns are" if found else "No column for marks is"
    raise EigenlabError(
        f"{problem} named like {name!r} in {roster.table.name}. Choose with --column: {options}."
    )


def _maximum(roster: Roster, column: int, row: Row) -> float | None:
    """The column's maximum. Only a plain list may have none; its marks are not scaled."""
    title, text = roster.table.header[column], roster.lms.maximum(roster.table, column, row)
    if not text and roster.lms is PLAIN:
        return None
    if re.fullmatch(r"\d{1,3}[.,]\d{3}", text):
        raise EigenlabError(
            f"The maximum of {title!r} is {text}, which can be read in two ways. Write it plainly."
        )
    if not (maximum := number_in(re.sub(r"[.,\s](?=\d{3}[.,])", "", text))):
        raise EigenlabError(
            f"{roster.table.name} gives no maximum for {title!r}. Give it points in the LMS, "
            "and download the sheet again with all its rows."
        )
    return maximum


def _decimal_mark(sheet: Sheet) -> str:
    """That of the sheet's own numbers, or else the one that goes with its delimiter."""
    cells = (cell.strip() for row in sheet.rows for cell in row.cells)
    marks = [found[1] for cell in cells if (found := re.fullmatch(r"\d+([.,])(?!\d{3}$)\d+", cell))]
    return mode(marks or ["," if sheet.delimiter == ";" else "."])
