"""No system: a folder for each student, and a list that someone typed."""

from typing import TYPE_CHECKING

from ..archives import Member
from ..intake.people import Person, key, split_name, without_accents
from ..intake.sheets import Row, heading
from .system import (
    EMAIL,
    FIRST,
    ID,
    LAST,
    LOGIN,
    NAME,
    PLAIN_MAXIMUM,
    Context,
    Delivery,
    Download,
    Entry,
    System,
    cell,
    inside_only_folder,
    is_work,
    names_in,
)

if TYPE_CHECKING:
    from ..intake.rosters import Roster

FOLDERS = "A folder for each student"


class Plain(System):
    name = "a plain list"
    column_suffix = rf"({PLAIN_MAXIMUM})?$"
    needs_maximum = False
    excused_mark = "excused"

    def download(self, files: list[Member], context: Context) -> Download:
        # Look inside wrapping folders, as far as the level that holds the class.
        inner = files
        while inner:
            folders = {m.path.partition("/")[0] for m in inner if is_work(m) and "/" in m.path}
            if len(folders) > 1 or any(map(context.people.called, folders)):
                files = inner
                break
            inner = inside_only_folder(inner)

        download = Download(FOLDERS)
        for member in files:
            folder, _, file = member.path.partition("/")
            if not file:
                download.strays.append(member.path)
                continue
            person = Person([key("folder", folder)], *split_name(folder.replace("_", " ")), folder)
            delivery = Delivery(person, member, file.removeprefix(f"{context.assignment}/"))
            if heading(folder) in context.groups and not context.people.called(folder):
                delivery.group, delivery.is_for_group = context.groups[heading(folder)], True
            download.deliveries.append(delivery)
        return download

    def student_rows(self, roster: "Roster", below: list[Row]) -> list[Row]:
        """A first column with a heading that we do not know may tell the students apart."""
        values = [row[0] for row in below if row.cells != roster.header.cells]
        roster.starts_with_ids = (
            heading(roster.header[0]) not in (*EMAIL, *NAME, *FIRST, *LAST)
            and len(set(values)) == len(values)
            and all(len(value.split()) == 1 for value in values)
        )
        return below

    def entry(self, roster: "Roster", row: Row, assignment: str) -> Entry:
        if not roster.header.cells:
            return _unlabelled(row)
        first, last = names_in(roster, row)
        login, listed, email = (cell(roster, row, *names) for names in (LOGIN, ID, EMAIL))
        if not (login or listed) and roster.starts_with_ids:
            login = row[0]
        if not (login or first or listed) and cell(roster, row, "student"):
            login, last = cell(roster, row, "student"), ""
        ids = {"login": login, "listed": listed, "email": email}
        return _entry(first, last, ids, listed or login)


def _unlabelled(row: Row) -> Entry:
    """A row of a list with no header: an id, an address or a name, and perhaps more of them."""
    cells = [text.strip() for text in row.cells if text.strip()]
    email = next((text for text in cells if "@" in text), "")
    others = [text for text in cells if "@" not in text]
    login = others.pop(0) if others and " " not in others[0] else ""
    return _entry(*split_name(" ".join(others)), {"listed": login, "email": email}, login)


def _entry(first: str, last: str, ids: dict[str, str], wanted: str) -> Entry:
    name = f"{first} {last}".strip()
    wanted = wanted or ids["email"].partition("@")[0] or without_accents(name).casefold()
    given = {kind: value for kind, value in ids.items() if value}
    return Entry(first, last, given or {"name": name}, wanted)
