"""What Eigenlab asks of a learning management system, with the answers that most of them give."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, tzinfo
from typing import TYPE_CHECKING

from ..archives import Member
from ..errors import EigenlabError
from ..intake.dates import parse_time
from ..intake.facts import Facts
from ..intake.people import People, Person, split_name, without_accents
from ..intake.sheets import Row, find_column, heading

if TYPE_CHECKING:
    from ..intake.rosters import Roster

LOGIN = ("username", "sisloginid", "login", "loginid", "netid", "user")
ID = ("studentid", "id", "userid", "studentnumber", "idnumber")
EMAIL = ("email", "emailaddress", "mail")
NAME = ("fullname", "name", "studentname", "student")
FIRST, LAST = ("firstname", "first", "givenname"), ("lastname", "last", "surname", "familyname")
# "(out of 20)", "[max. 20]", "/20" or "(20 points)", but not "(20)" or "1/2", which may be labels.
PLAIN_MAXIMUM = (
    r"[(\[（]?\s*(?:(?:\bout of|\bmax(?:imum)?[.:]?|(?<!\d)/)\s*(\d[\d.,]*)"
    r"|(\d[\d.,]*)\s*(?:points|pts\.?|marks))\s*[)\]）]?"
)
_LONGEST_TITLE = 300

Matches = Sequence[tuple[Member, re.Match[str]]]


@dataclass
class Delivery:
    """One file of one attempt."""

    person: Person
    member: Member
    file: str
    time: datetime | None = None
    serial: int = 0  # Canvas has no times, but its attachments are numbered in order
    late: bool = False
    feedback_prefix: str = ""
    group: str | None = None  # empty for none, and None if the download does not say
    is_for_group: bool = False  # `person` is then the group itself
    source: str = ""  # the key by which it was given to a student


@dataclass
class Download:
    system: str
    deliveries: list[Delivery] = field(default_factory=list)
    strays: list[str] = field(default_factory=list)


@dataclass
class Context:
    assignment: str
    zone: tzinfo
    people: People
    groups: dict[str, str] = field(default_factory=dict)  # the known names, by their `heading`
    notes: list[str] = field(default_factory=list)  # what had to be assumed


@dataclass
class Entry:
    """Who a row of a sheet is."""

    first: str
    last: str
    ids: dict[str, str]  # by kind, the surest first
    wanted_id: str = ""


class System:
    name: str
    file_name: re.Pattern[str]
    sends_uploads_apart = False  # so that an attempt need not repeat the files of the one before
    advice_on_times = ""
    advice_on_groups = "groups.csv"
    headings: tuple[str, ...] = ()  # any that only this system's sheets have
    column_suffix = "$"  # what it adds to the title of a column that takes marks
    maximum_in_title = PLAIN_MAXIMUM
    needs_maximum = True
    excused_mark = ""

    # Its download

    def download(self, files: list[Member], context: Context) -> Download | None:
        """None if these are not this system's files."""
        found = [(file, self.file_name.fullmatch(file.path)) for file in files]
        matches = [(file, match) for file, match in found if match]
        if not matches or 2 * len(matches) < sum(map(is_work, files)):
            return None
        strays = [file.path for file, match in found if not match]
        return Download(self.name, self.deliveries(matches, context), strays)

    def deliveries(self, matches: Matches, context: Context) -> list[Delivery]:
        raise NotImplementedError

    # Its sheet

    def owns_rows(self, header: Row, below: list[Row]) -> bool:
        """Whether this is the header of its sheet, going by the rows, in any language."""
        return False

    def owns_header(self, header: Row, below: list[Row]) -> bool:
        return bool(set(self.headings) & set(map(heading, header.cells)))

    def student_rows(self, roster: "Roster", below: list[Row]) -> list[Row]:
        """Note the sheet's layout in `roster`, and leave out the rows that are part of it."""
        return below

    def entry(self, roster: "Roster", row: Row, assignment: str) -> Entry | None:
        login = cell(roster, row, *LOGIN)
        ids = {"login": login, "sis": cell(roster, row, "studentid")}
        return Entry(*names_in(roster, row), ids | {"email": cell(roster, row, *EMAIL)}, login)

    def handed_in(self, roster: "Roster", row: Row) -> str:
        return ""

    def facts(self, roster: "Roster", row: Row, zone: tzinfo) -> Facts | None:
        """None if the sheet says nothing about this assignment's hand-ins."""
        return None

    def check_sheet(self, roster: "Roster", people: People) -> None:
        """Refuse a sheet that cannot be this assignment's."""

    # Its column

    def titles(self, roster: "Roster") -> dict[int, str]:
        """The columns that take marks, with the names that the instructor gave them."""
        suffix = re.compile(self.column_suffix, re.IGNORECASE)
        titles = {i: " ".join(text.split()) for i, text in enumerate(roster.header.cells)}
        return {
            i: suffix.sub("", title)
            for i, title in titles.items()
            if 0 < len(title) <= _LONGEST_TITLE and suffix.search(title)
        }

    def only_column(self, roster: "Roster") -> int | None:
        """The column for marks, in a sheet that is for one assignment."""
        return None

    def maximum(self, roster: "Roster", column: int, row: Row) -> str:
        title = " ".join(roster.header[column].split())
        found = re.search(f"{self.maximum_in_title}|{PLAIN_MAXIMUM}", title, re.IGNORECASE)
        return next(filter(None, found.groups())) if found else ""


def cell(roster: "Roster", row: Row, *names: str) -> str:
    return row[find_column(roster.header, *names)].lstrip("#")


def names_in(roster: "Roster", row: Row) -> tuple[str, str]:
    if last := cell(roster, row, *LAST):
        return cell(roster, row, *FIRST), last
    return split_name(cell(roster, row, *NAME))


def named(keys: list[str], name: str) -> Person:
    person = Person(keys, *split_name(name))
    person.wanted_id = without_accents(person.name).casefold().replace("'", "")
    return person


def time_in_name(text: str, member: Member, context: Context) -> datetime:
    try:
        return parse_time(text, context.zone)
    except ValueError as error:
        raise EigenlabError(f"In the name {member.path}, {text.strip()!r} {error}.") from error


def is_work(member: Member) -> bool:
    return member.path.lower().endswith((".ipynb", ".zip"))


def inside_only_folder(members: list[Member]) -> list[Member]:
    tops = {member.path.partition("/")[0] for member in members}
    if len(tops) > 1 or not all("/" in member.path for member in members):
        return []
    return [replace(member, path=member.path.partition("/")[2]) for member in members]
