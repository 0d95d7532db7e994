"""What Eigenlab asks of a system's web API, for one course."""

import re
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from datetime import datetime

from ..files import digest
from .person import Person
from .web import Web

EXCUSED = "excused"
LmsMark = float | str | None  # a number, EXCUSED, or no mark
BAD_TOKEN = "does not accept the token. Run `eigenlab connect` with a new one."
NOT_ALLOWED = "Check the address, and that the token is that of a teacher of this course."
# A page is named for its content, so the LMS itself shows whether it has the latest.
PAGE_NAME = re.compile(r"feedback-[0-9a-f]{8}")


def page_name(page: bytes) -> str:
    return f"feedback-{digest([page])[:8]}"


@dataclass
class Assignment:
    id: int  # as in the address of its page
    name: str
    due: datetime | None
    maximum: float
    is_blind: bool
    charges_lateness: bool = False
    marks_whole_groups: bool = False
    takes_no_marks: str = ""  # why, and what to do
    takes_no_pages: str = ""
    ours: str = ""  # the course's assignment with which it is paired


@dataclass
class File:
    name: str
    size: int
    url: str
    version: str  # it differs for every other file, which a signed `url` may not


@dataclass
class Upload:
    time: datetime
    files: list[File]
    serial: int = 0

    @property
    def id(self) -> str:
        return digest([str(self.time), *sorted(file.version for file in self.files)])[:16]


@dataclass
class Entry:
    """One student's part in an assignment."""

    user: int  # never stored or shown: it would undo blind marking
    person: Person
    uploads: list[Upload] = field(default_factory=list)  # the latest comes last
    group: str = ""
    group_id: int = 0
    due: datetime | None = None  # if the list has it: see `own_due`
    is_draft: bool = False
    mark: LmsMark = None
    attempt: int = 0  # the one to which the mark belongs, where each has its own
    fixed_by: str = ""  # what keeps the mark from being changed


@dataclass
class Returned:
    """What a student has been given."""

    page: tuple[str, int] | None  # the name and size of our latest
    is_visible: bool
    takes_no_page: str = ""
    overridden: float | None = None  # the mark that counts in place of the assignment's
    fixed_by: str = ""


class Site(ABC):
    # It fits the address of a course's page, and has the groups `home` and `course`.
    page: re.Pattern[str]
    token_is_header = False
    can_excuse = False
    can_sign_in = False
    how_to_get_token: str

    def __init__(self, address: re.Match[str], token: str) -> None:
        self.address, self.home, self.course = address[0], address["home"], address["course"]
        self._token, self.web = token, Web(self.home, token, self.token_is_header)

    @abstractmethod
    def assignments(self) -> list[Assignment]: ...

    @abstractmethod
    def entries(self, assignment: Assignment) -> list[Entry]: ...

    def own_due(self, assignment: Assignment, entry: Entry) -> datetime | None:
        """With extensions and overrides. None if they cannot be late."""
        return entry.due

    @abstractmethod
    def download(self, file: File) -> bytes: ...

    @abstractmethod
    def returned(self, assignment: Assignment, entry: Entry) -> Returned: ...

    @abstractmethod
    def send_mark(self, assignment: Assignment, entry: Entry, mark: LmsMark) -> None: ...

    @abstractmethod
    def send_page(self, assignment: Assignment, entry: Entry, page: bytes) -> None:
        """Whatever people have written or attached in the LMS stays."""

    def sign_in(self, username: str, password: str) -> str:
        """Get a token, if it `can_sign_in`."""
        raise NotImplementedError


def our_page(files: list[File]) -> tuple[str, int] | None:
    pages = [(found[0], file.size) for file in files if (found := PAGE_NAME.match(file.name))]
    return pages[-1] if pages else None
