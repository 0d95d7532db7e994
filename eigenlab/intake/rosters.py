"""Read who is in a grade sheet from Canvas, Moodle, Blackboard or Brightspace, or a plain list."""

import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from ..errors import EigenlabError
from .people import People, Person, key, kind_of, split_name, value_of, without_accents
from .sheets import Row, Sheet, find_column, heading, number_in, read_sheet

PLAIN = "a plain list"
_ROWS_ABOVE_HEADER = 20
_LOGIN = ("username", "sisloginid", "login", "loginid", "netid", "user")
_ID = ("studentid", "id", "userid", "studentnumber", "idnumber")
_EMAIL = ("email", "emailaddress", "mail")
_NAME = ("fullname", "name", "studentname", "student")
_FIRST, _LAST = ("firstname", "first", "givenname"), ("lastname", "last", "surname", "familyname")
_SUMMARIES = ("total", "totals", "average", "classaverage", "mean", "median")
_PARTICIPANT = re.compile(r"([^\W\d]\D*?)\s*(\d+)")


@dataclass
class Roster:
    system: str
    sheet: Sheet
    header: Row
    rows: dict[Person, Row] = field(default_factory=dict)
    points_row: Row | None = None  # Canvas
    maximum_column: int = 0  # Moodle
    starts_with_ids: bool = False  # a plain list

    def handed_in(self, person: Person) -> str:
        """Moodle's "Last modified (submission)", whose heading is in the user's language."""
        if self.system != "Moodle":
            return ""
        column = find_column(self.header, "lastmodifiedsubmission")
        if column is None:
            bracketed = [
                i for i, cell in enumerate(self.header.cells) if re.search(r"[(（].+[)）]", cell)
            ]
            column = next((i for i in bracketed if i > self.maximum_column), None)
        text = self.rows[person][column]
        return text if re.search(r"\d", text) else ""

    def refuse_other_assignments_worksheet(self, people: People) -> None:
        for person in self.rows if self.system == "Moodle" else ():
            for student in filter(None, map(people.owner_of, person.keys[1:])):
                same_kind = {
                    k
                    for k in people.students[student].keys
                    if kind_of(k) == kind_of(person.keys[0])
                }
                if same_kind - {person.keys[0]}:
                    raise EigenlabError(
                        f"{self.sheet.name} is another assignment's worksheet: {person.label} has "
                        f"the number {value_of(min(same_kind))} in this one."
                    )


def read_roster(path: Path, assignment: str) -> Roster:
    sheet = read_sheet(path)
    rows = [row for row in sheet.rows if row]
    if not rows:
        raise EigenlabError(f"{path} is empty.")
    roster, below = _find_header(sheet, [row for row in rows if not _is_summary(row)] or rows)
    below = [row for row in below if row.cells != roster.header.cells]
    roster.starts_with_ids = _starts_with_ids(roster.header, below)
    for row in below:
        if roster.system == "Canvas" and _is_points_row(row):
            roster.points_row = row
        elif person := _person(roster, row, assignment):
            roster.rows[person] = row
    if not roster.rows:
        raise EigenlabError(f"{path} lists no students.")
    _keep_keys_distinct(roster)
    return roster


def _find_header(sheet: Sheet, rows: list[Row]) -> tuple[Roster, list[Row]]:
    candidates = [(row, rows[index + 1 :]) for index, row in enumerate(rows[:_ROWS_ABOVE_HEADER])]
    for header, below in candidates:
        if maximum_column := _moodle_maximum(header, below):
            return Roster("Moodle", sheet, header, maximum_column=maximum_column), below
    # A title such as "Name: Linear Algebra" has fewer known headings than the header below it.
    known = {*_LOGIN, *_ID, *_EMAIL, *_NAME, *_FIRST, *_LAST, "orgdefinedid"}
    header, below = max(candidates, key=lambda pair: len(known & set(map(heading, pair[0].cells))))
    headings, text = set(map(heading, header.cells)), " ".join(header.cells)
    if not known & headings:
        return Roster(PLAIN, sheet, Row(0, [], "")), rows
    if headings & {"endoflineindicator", "orgdefinedid"} or "maxpoints:" in text.casefold():
        system = "Brightspace"
    elif re.search(r"\|\s*\d+", text):
        system = "Blackboard"
    elif "id" in headings and (
        headings & {"sisloginid", "sisuserid"}
        or ("section" in headings and headings & {"student", "lastname"})
        or any(map(_is_points_row, below[:3]))
    ):
        system = "Canvas"
    else:
        system = PLAIN
    return Roster(system, sheet, header), below


def _moodle_maximum(header: Row, below: list[Row]) -> int:
    """If this is a worksheet's header, the column of the maximum grade, which never varies."""
    first = _first_filled(header)
    if not below or _PARTICIPANT.fullmatch(header[first]):
        return 0
    if heading(header[first]) == "identifier" and (named := find_column(header, "maximumgrade")):
        return named
    words = {found and found[1] for found in (_PARTICIPANT.fullmatch(row[first]) for row in below)}
    word = words.pop() if len(words) == 1 else None
    if not word or (word.isascii() and len(word) < 6) or sum(map(bool, header.cells)) < 6:
        return 0
    constant = [
        column
        for column in range(first + 2, len(header.cells))
        if len({row[column] for row in below}) == 1 and number_in(below[0][column])
    ]
    return constant[-1] if constant else 0


def _is_points_row(row: Row) -> bool:
    return "pointspossible" in map(heading, row.cells)


def _is_summary(row: Row) -> bool:
    """A row of totals that someone added in a spreadsheet."""
    words = [heading(cell) for cell in row.cells if cell.strip() and number_in(cell) is None]
    return len(words) == 1 and words[0] in _SUMMARIES


def _starts_with_ids(header: Row, below: list[Row]) -> bool:
    """Whether a first column with a heading that we do not know tells the students apart."""
    values = [row[0] for row in below]
    return (
        heading(header[0]) not in (*_EMAIL, *_NAME, *_FIRST, *_LAST)
        and len(set(values)) == len(values)
        and all(len(value.split()) == 1 for value in values)
    )


def _first_filled(row: Row) -> int:
    return next(column for column in range(len(row.cells)) if row[column])


def _person(roster: Roster, row: Row, assignment: str) -> Person | None:
    def cell(*names: str) -> str:
        return row[find_column(roster.header, *names)].lstrip("#")

    first, last = (cell(*_FIRST), cell(*_LAST)) if cell(*_LAST) else split_name(cell(*_NAME))
    login, email = cell(*_LOGIN), cell(*_EMAIL)
    if roster.system == "Canvas":
        if (first, last) == ("Test", "Student") or not (cell("id") or last):
            return None
        ids = {"canvas": cell("id"), "login": login, "sis": cell("sisuserid")}
    elif roster.system == "Moodle":
        column = _first_filled(roster.header)
        participant = _PARTICIPANT.fullmatch(row[column])
        is_blind = roster.maximum_column < column + 4
        first, last = ("", "") if is_blind else split_name(cell("fullname") or row[column + 1])
        email = next((c.strip() for c in row.cells[: roster.maximum_column] if "@" in c), "")
        ids = {f"moodle-{assignment}": participant[2] if participant else "", "login": login}
        login = login or email.partition("@")[0]
    elif roster.system == PLAIN:
        if not roster.header.cells:
            return _unlabelled(row)
        if not (login or cell(*_ID)) and roster.starts_with_ids:
            login = row[0]
        if not (login or first or cell(*_ID)) and cell("student"):
            login, last = cell("student"), ""
        ids = {"login": login, "listed": cell(*_ID)}
        ids = {kind: value for kind, value in ids.items() if value}
        login = cell(*_ID) or login or email.partition("@")[0]
        if not (ids or email):
            ids = {"name": f"{first} {last}".strip()}
    else:
        ids = {"login": login, "sis": cell("orgdefinedid", "studentid")}
        if roster.system == "Brightspace":
            ids = {kind: value for kind, value in ids.items() if value} or ids

    place = f"{roster.sheet.name}, line {row.line}"
    ids["email"] = email
    main = next(iter(ids.values()))
    if not main:
        raise EigenlabError(
            f"{place}: this row has no student's id. Remove it, or download the sheet again."
        )
    if _is_rounded(main):
        raise EigenlabError(
            f"{place}: a spreadsheet has rounded an id to {main}. Download the sheet again."
        )
    keys = [key(kind, value) for kind, value in ids.items() if value and not _is_rounded(value)]
    fallback = f"participant-{main}" if roster.system == "Moodle" else main
    by_name = (
        without_accents(f"{first} {last}").casefold()
        if "name" in ids or roster.system == "Moodle"
        else ""
    )
    return Person(keys, first, last, login or by_name.strip() or fallback)


def _unlabelled(row: Row) -> Person:
    """A row of a list with no header: an id, an address or a name, and perhaps more of them."""
    cells = [cell.strip() for cell in row.cells if cell.strip()]
    emails = [cell for cell in cells if "@" in cell]
    others = [cell for cell in cells if "@" not in cell]
    login = others.pop(0) if others and " " not in others[0] else ""
    name = " ".join(others)
    keys = [key("listed", login)] * bool(login) + [key("email", email) for email in emails]
    wanted = login or "".join(emails[:1]).partition("@")[0] or without_accents(name).casefold()
    return Person(keys or [key("name", name)], *split_name(name), wanted)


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
