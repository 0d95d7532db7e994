"""What Eigenlab asks of a learning management system, with the answers that most of them give."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field

from ..archives import Member
from .person import Person, person_with, split_name
from .site import Site
from .table import Row, Table

LOGIN = ("username", "sisloginid", "login", "loginid", "netid", "user")
ID = ("studentid", "id", "userid", "studentnumber", "studentno", "idnumber", "sid")
EMAIL = ("email", "emailaddress", "mail")
NAME = ("fullname", "name", "studentname", "student")
FIRST, LAST = ("firstname", "first", "givenname"), ("lastname", "last", "surname", "familyname")
WHO = (*LOGIN, *ID, *EMAIL, *NAME, *FIRST, *LAST)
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
    time: str = ""  # as the system spells it
    feedback_prefix: str = ""
    serial: int = 0  # where uploads have no times, but are numbered in order
    late: bool = False
    is_replaced: bool = False  # by a later file of the same download
    group: str | None = None  # empty for none, and None if the download does not say
    is_for_group: bool = False  # `person` is then the group itself
    source: str = ""  # the key by which it was given to a student
    time_from: str = ""  # the sheet and line, if the time did not come with the file
    upload: str = ""  # its upload's id, if it was fetched


@dataclass
class Context:
    """What the course knows that helps to read a download's names."""

    assignment: str
    notebooks: Collection[str]  # its files' names, in lower case
    groups: dict[str, str]  # the known names, by their `heading`
    is_student: Callable[[str], object]  # given an id, a login or a name
    owner_of: Callable[[str], Person | None]  # given a key
    notes: list[str] = field(default_factory=list)


@dataclass
class Details:
    """What a row says about the hand-in. Times are as the sheet spells them."""

    group: str = ""
    time: str = ""
    due: str = ""
    extension: str = ""
    is_draft: bool = False


class System:
    name: str
    file_name: re.Pattern[str]
    site: type[Site] | None = None  # its web API
    is_easily_mistaken = False  # so its files and sheets are tried last
    sends_uploads_apart = False  # so that an attempt need not repeat the files of the one before
    advice_on_times = advice_on_upload = ""
    advice_on_groups = "groups.csv"
    column_suffix = "$"  # what it adds to the title of a column that takes marks
    maximum_in_title = PLAIN_MAXIMUM
    key_headings: tuple[str, ...] = ()  # besides those of WHO, which an upload must keep
    excused_mark = ""
    excused_cells: tuple[str, ...] = ("ex", "excused", "exempt", "exempted", "na")

    # Its download

    def download(self, files: list[Member], context: Context) -> list[Delivery]:
        """None of them, if these are not this system's files."""
        matches = [(f, found) for f in files if (found := self.file_name.fullmatch(f.path))]
        is_own = matches and 2 * len(matches) >= sum(map(is_work, files))
        return self.deliveries(matches, context) if is_own else []

    def deliveries(self, matches: Matches, context: Context) -> list[Delivery]:
        raise NotImplementedError

    def as_named_by_students(self, files: list[Delivery], context: Context) -> list[Delivery]:
        return files

    def feedback_file(self, handed_in: str, name: str, page: bytes) -> tuple[str, bytes]:
        """What goes back to the student who handed in a file of this name."""
        return name, page

    # Its sheet

    def owns(self, table: Table) -> bool:
        return False

    def person(self, table: Table, row: Row, assignment: str) -> Person | None:
        """None for a row that is not a student's."""
        ids = {"login": LOGIN, "sis": ("studentid", *self.key_headings[:1]), "email": EMAIL}
        values = {kind: table.cell(row, *names) for kind, names in ids.items()}
        return person_with(values, *names_in(table, row))

    def details(self, table: Table, row: Row) -> Details | None:
        """None if the sheet says nothing about this assignment's hand-ins."""
        return None

    # Its upload

    def titles(self, table: Table) -> dict[int, str]:
        """The columns that take marks, with the names that the instructor gave them."""
        suffix = re.compile(self.column_suffix, re.IGNORECASE)
        titles = {i: " ".join(text.split()) for i, text in enumerate(table.header.cells)}
        return {
            i: suffix.sub("", title)
            for i, title in titles.items()
            if 0 < len(title) <= _LONGEST_TITLE and suffix.search(title)
        }

    def only_column(self, table: Table) -> int | None:
        """The column for marks, in a sheet that is for one assignment."""
        return None

    def maximum(self, table: Table, column: int, row: Row) -> str:
        title = " ".join(table.header[column].split())
        found = re.search(f"{self.maximum_in_title}|{PLAIN_MAXIMUM}", title, re.IGNORECASE)
        return next(filter(None, found.groups())) if found else ""

    def needs(self, table: Table) -> tuple[list[int], list[Row]]:
        """The columns and rows of an upload, besides the marks. Others could undo newer marks."""
        return [i for i, name in enumerate(table.headings) if name in WHO + self.key_headings], []

    def skips(self, table: Table, row: Row, share: float) -> str:
        """Why it will not take this share of the maximum as the row's mark."""
        return ""


def names_in(table: Table, row: Row) -> tuple[str, str]:
    if last := table.cell(row, *LAST):
        return table.cell(row, *FIRST), last
    return split_name(table.cell(row, *NAME))


def is_work(member: Member) -> bool:
    return member.path.lower().endswith((".ipynb", ".zip"))
