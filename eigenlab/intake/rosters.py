"""Read who is in a system's grade sheet, or in a plain list."""

import re
from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime, tzinfo
from pathlib import Path

from ..errors import EigenlabError
from ..lms import NO_SYSTEM, SYSTEMS, system_named
from ..lms.system import EMAIL, FIRST, ID, LAST, LOGIN, NAME, Entry, System
from .dates import parse_time
from .people import People, Person, key, value_of
from .sheets import Row, Sheet, heading, number_in, read_sheet

PLAIN = NO_SYSTEM.name
_ROWS_ABOVE_HEADER = 20
_KNOWN = {*LOGIN, *ID, *EMAIL, *NAME, *FIRST, *LAST, *(h for s in SYSTEMS for h in s.headings)}
_SUMMARIES = ("total", "totals", "average", "classaverage", "mean", "median")


@dataclass
class Roster:
    system: str
    sheet: Sheet
    header: Row
    rows: dict[Person, Row] = field(default_factory=dict)
    points_row: Row | None = None  # where a row gives each column's maximum
    maximum_column: int = 0  # where a column does
    starts_with_ids: bool = False

    @property
    def lms(self) -> System:
        return system_named(self.system)

    def handed_in(self, person: Person) -> str:
        """The time of their hand-in as the sheet spells it, if it has one."""
        return self.lms.handed_in(self, self.rows[person])

    def time_in(self, row: Row, text: str, zone: tzinfo) -> datetime:
        try:
            return parse_time(text, zone)
        except ValueError as error:
            raise EigenlabError(f"{self.sheet.name}, line {row.line}: {text!r} {error}.") from error

    def refuse_other_assignments_worksheet(self, people: People) -> None:
        self.lms.check_sheet(self, people)


def read_roster(path: Path, assignment: str, encoding: str | None = None) -> Roster:
    sheet = read_sheet(path, encoding)
    rows = [row for row in sheet.rows if row]
    if not rows:
        raise EigenlabError(f"{path} is empty.")
    system, header, below = _find_header([row for row in rows if not _is_summary(row)] or rows)
    roster = Roster(system.name, sheet, header)
    for row in system.student_rows(roster, below):
        if row.cells != header.cells and (entry := system.entry(roster, row, assignment)):
            roster.rows[_person(entry, f"{sheet.name}, line {row.line}")] = row
    if not roster.rows:
        raise EigenlabError(f"{path} lists no students.")
    _keep_keys_distinct(roster)
    return roster


def _find_header(rows: list[Row]) -> tuple[System, Row, list[Row]]:
    candidates = [(row, rows[index + 1 :]) for index, row in enumerate(rows[:_ROWS_ABOVE_HEADER])]
    for header, below in candidates:
        if system := next((s for s in SYSTEMS if s.owns_rows(header, below)), None):
            return system, header, below
    # A title such as "Name: Linear Algebra" has fewer known headings than the header below it.
    header, below = max(candidates, key=lambda pair: len(_KNOWN & set(map(heading, pair[0].cells))))
    if not _KNOWN & set(map(heading, header.cells)):
        return NO_SYSTEM, Row(0, [], ""), rows
    return next((s for s in SYSTEMS if s.owns_header(header, below)), NO_SYSTEM), header, below


def _is_summary(row: Row) -> bool:
    """A row of totals that someone added in a spreadsheet."""
    words = [heading(cell) for cell in row.cells if cell.strip() and number_in(cell) is None]
    return len(words) == 1 and words[0] in _SUMMARIES


def _person(entry: Entry, place: str) -> Person:
    main = next(iter(entry.ids.values()))
    if not main:
        raise EigenlabError(
            f"{place}: this row has no student's id. Remove it, or download the sheet again."
        )
    if _is_rounded(main):
        raise EigenlabError(
            f"{place}: a spreadsheet has rounded an id to {main}. Download the sheet again."
        )
    keys = [key(kind, text) for kind, text in entry.ids.items() if text and not _is_rounded(text)]
    return Person(keys, entry.first, entry.last, entry.wanted_id or main)


def _is_rounded(text: str) -> bool:
    return bool(re.fullmatch(r"\d(?:[.,]\d+)?E\+\d+", text, re.IGNORECASE))


def _keep_keys_distinct(roster: Roster) -> None:
    """Two rows may share an address or a placeholder, which then identifies neither."""
    holders: dict[str, Person] = {}
    for person, row in roster.rows.items():
        other = holders.setdefault(person.keys[0], person)
        if other is not person:
            raise EigenlabError(
                f"{roster.sheet.name}: lines {roster.rows[other].line} and {row.line} are both "
                f"{value_of(person.keys[0])!r}. Give each student one row, with an id of their own."
            )
    counts = Counter(own for person in roster.rows for own in person.keys)
    for person in roster.rows:
        person.keys[1:] = [own for own in person.keys[1:] if counts[own] == 1]
