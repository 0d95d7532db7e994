"""Moodle: folders with a participant's or a group's number, and a worksheet in any language."""

import re
from collections import Counter
from functools import lru_cache

from .person import Person, person_with, split_name
from .system import LOGIN, Context, Delivery, Details, Matches, System
from .table import Row, Table, heading, number_in

_PARTICIPANT = re.compile(r"([^\W\d]\D{0,40}?)\s?(\d+)")
_STATUS = ("status", "statut", "estado", "stato")
_GROUP = ("group", "gruppe", "groupe", "grupo", "gruppo", "groep")
_NO_GROUP = re.compile(r"not a member|more than one group|^-$", re.IGNORECASE)
_DRAFT = ("draft", "entwurf", "brouillon", "borrador", "kladwerk", "草稿", "下書き", "مسودة")
# Of all that the status says, only an extension has a date.
_EXTENSION = re.compile(r"[:：] ?([^\n]{0,40}\d{4}(?:(?! - )[^\n]){0,40})")
_ENGLISH = {
    "name": ("fullname",),
    "status": ("status",),
    "due": ("duedate",),
    "grade": ("grade",),
    "maximum": ("maximumgrade", "scale"),
    "open": ("gradecanbechanged",),
    "time": ("lastmodifiedsubmission",),
    "marked": ("lastmodifiedgrade",),
}


class Moodle(System):
    name = "Moodle"
    # The default group's folder has no number.
    file_name = re.compile(
        r"(?P<prefix>(?P<name>[^/]*?)(?:_(?P<user>[0-9]+))?_assignsubmission_file(?:_?/|_))"
        r"(?P<file>.+)"
    )
    advice_on_times = " Moodle's worksheet has them: pass it as --roster."
    advice_on_groups = "groups.csv, or give Moodle's worksheet as --roster"
    advice_on_upload = (
        "Moodle also skips each row that changed after this worksheet was downloaded, and "
        "uploading feedback changes them all. Use a fresh worksheet, and upload the marks first."
    )

    def deliveries(self, matches: Matches, context: Context) -> list[Delivery]:
        sharing = Counter(name for name, _ in {found.group("name", "user") for _, found in matches})
        deliveries = []
        for member, found in matches:
            name, group = found["name"], context.groups.get(heading(found["name"]))
            is_for_group = bool(group)
            # Each member may have a copy, in a folder such as "Team 1-Zoë Sample".
            for dash in () if group or context.is_student(name) else re.finditer("-", name):
                if known := context.groups.get(heading(found["name"][: dash.start()])):
                    name, group = found["name"][dash.end() :], known
            ids = {f"moodle-{context.assignment}": found["user"] or found["name"]}
            person = person_with(ids, *split_name(name))
            if name == "Participant" or (" " not in name and sharing[name] > 1):
                person = person_with(ids, wanted=f"participant-{found['user']}")
            deliveries.append(file := Delivery(person, member, found["file"], "", found["prefix"]))
            file.group, file.is_for_group = group, is_for_group
        return deliveries

    def owns(self, table: Table) -> bool:
        return bool(_columns(table))

    def person(self, table: Table, row: Row, assignment: str) -> Person:
        if not (found := _PARTICIPANT.fullmatch(_cell(table, row, "id"))):
            return Person([])
        before = row.cells[: _columns(table).get("grade")]
        email = table.cell(row, "emailaddress") or next((c for c in before if "@" in c), "")
        ids = {f"moodle-{assignment}": found[2], "login": table.cell(row, *LOGIN), "email": email}
        person = person_with(ids, *split_name(_cell(table, row, "name")))
        person.wanted_id = person.wanted_id or f"participant-{found[2]}"
        return person

    def details(self, table: Table, row: Row) -> Details:
        group, status = table.cell(row, *_GROUP), _cell(table, row, "status")
        time, due = (_cell(table, row, name).strip("-") for name in ("time", "due"))
        extension = found[1] if (found := _EXTENSION.search(status)) else ""
        is_draft = status.casefold().startswith(_DRAFT)
        return Details("" if _NO_GROUP.search(group) else group, time, due, extension, is_draft)

    def only_column(self, table: Table) -> int | None:
        return _columns(table).get("grade")

    def titles(self, table: Table) -> dict[int, str]:
        return {} if (only := self.only_column(table)) is None else {only: table.header[only]}

    def maximum(self, table: Table, column: int, row: Row) -> str:
        if "\n" in (text := _cell(table, row, "maximum")) or "scale" in table.headings:
            raise table.error(
                row, "this is graded on a scale. Make its grade type Point in Moodle."
            )
        return text

    def needs(self, table: Table) -> tuple[list[int], list[Row]]:
        if "marked" not in (columns := _columns(table)):
            raise table.error(table.header, "Moodle needs the column 'Last modified (grade)'.")
        return [columns[n] for n in ("id", "name", "maximum", "marked") if n in columns], []

    def skips(self, table: Table, row: Row, share: float) -> str:
        if heading(_cell(table, row, "open")) in ("no", "nein", "non", "nee", "não"):
            return "locked"
        return "over the maximum" if share > 1 else "below 0" if share < 0 else ""


def _cell(table: Table, row: Row, name: str) -> str:
    return row[_columns(table).get(name)]


@lru_cache(maxsize=1)
def _columns(table: Table) -> dict[str, int]:
    """Empty unless this is a worksheet. In English, its columns may be in any order."""
    if "identifier" not in table.headings:
        return _columns_in_order(table)
    found = {name: table.column(*headings) for name, headings in _ENGLISH.items()}
    columns = {name: column for name, column in found.items() if column is not None}
    is_own = any(_PARTICIPANT.fullmatch(table.cell(row, "identifier")) for row in table.rows)
    is_own &= bool(columns.keys() & {"maximum", "time", "marked"})
    return columns | {"id": table.headings.index("identifier")} if is_own else {}


def _columns_in_order(table: Table) -> dict[str, int]:
    """Rows start "Participant 7" in any language, and the two times' headings end in brackets."""
    header, rows = table.header, table.rows
    first = next(column for column in range(len(header.cells)) if header[column])
    times = [i for i in range(first, len(header.cells)) if header[i].endswith((")", "）"))][-2:]
    found = (_PARTICIPANT.fullmatch(row[first]) for row in rows)
    if len(times) < 2 or len(words := {each and each[1] for each in found}) != 1 or None in words:
        return {}
    values = {i: {row[i] for row in rows} for i in range(first + 2, times[0])}
    fixed = [i for i, (v, *more) in values.items() if not more and (number_in(v) or "\n" in v)]
    if not fixed:
        return {}
    grade, status = fixed[-1] - 1, table.column(*_STATUS)
    dashed = (i for i in range(first + 1, grade) if any(" - " in row[i] for row in rows))
    columns = {"id": first, "grade": grade, "maximum": grade + 1, "open": times[0] - 1}
    columns |= {"time": times[0], "marked": times[1], "status": status or next(dashed, grade - 1)}
    optional = {"name": first + 1} if columns["status"] > first + 1 else {}
    # Between the status and the grade come when it opens, is due and is cut off, or none of them.
    return columns | optional | ({"due": grade - 2} if grade - columns["status"] > 3 else {})
