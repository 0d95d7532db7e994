"""Read who is in a system's grade sheet, or in a plain list."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from ..errors import EigenlabError
from ..lms import PLAIN, SYSTEMS
from ..lms.person import Person, value_of
from ..lms.system import WHO, System
from ..lms.table import Row, Table
from .people import People
from .sheets import Sheet, read_sheet

_ROUNDED = re.compile(r"\d(?:[.,]\d+)?e\+\d+")


@dataclass
class Roster:
    lms: System
    sheet: Sheet
    table: Table
    rows: dict[Person, Row]

    def __post_init__(self) -> None:
        # Two rows may share an address or a placeholder, which then identifies neither.
        counts = Counter(own for person in self.rows for own in person.keys)
        for person in self.rows:
            person.keys[1:] = [own for own in person.keys[1:] if counts[own] == 1]

    def identify(self, people: People) -> dict[Person, list[str]]:
        """The students whom each row could be. All of a row must fit one, and no other row."""
        found, seen = people.identify(list(self.rows)), dict[str, Row]()
        for person, students in found.items():
            row = self.rows[person]
            if problem := people.conflict(person, students):
                raise self.table.error(row, problem)
            if len(students) == 1 and (other := seen.setdefault(students[0], row)) is not row:
                raise self.table.error(
                    row, f"{person.label} and line {other.line} are both {students[0]}."
                )
        return found


def read_roster(path: Path, assignment: str, encoding: str = "") -> Roster:
    sheet, table = read_sheet(path, encoding, _fit)
    if not _fit(table):
        if any(re.search(r"[;\t|]", row[0]) or any(row.cells[1:]) for row in sheet.rows):
            raise EigenlabError(f"{path} needs a header, with columns such as id, name and email.")
        table = Table(table.name, Row(0, ["student"]), [table.header, *table.rows])
    lms = next((system for system in SYSTEMS if system.owns(table)), PLAIN)
    rows = {person: row for row in table.rows if (person := lms.person(table, row, assignment))}
    if not rows:
        raise EigenlabError(f"{path} lists no students.")
    seen: dict[str, Row] = {}
    for person, row in rows.items():
        if not person.keys:
            raise table.error(row, "this row has no student's id. Give it one, or remove it.")
        if _ROUNDED.fullmatch(main := value_of(person.keys[0])):
            raise table.error(row, f"a spreadsheet has rounded an id to {main}. Download it again.")
        if (other := seen.setdefault(person.keys[0], row)) is not row:
            raise EigenlabError(
                f"{path}: lines {other.line} and {row.line} are both {main!r}. "
                "Give each student one row, with an id of their own."
            )
        person.keys[1:] = [k for k in person.keys[1:] if not _ROUNDED.fullmatch(value_of(k))]
    return Roster(lms, sheet, table, rows)


def _fit(table: Table) -> int:
    """A title such as "Name: Linear Algebra" has fewer known headings than the header below it."""
    return len(set(table.headings) & set(WHO)) + len(WHO) * any(s.owns(table) for s in SYSTEMS)
