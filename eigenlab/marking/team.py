"""Who may mark, and which answer each of them has open."""

import secrets
import time
from threading import Lock

from sqlalchemy import Connection, delete, select

from ..course.tables import INSTRUCTOR as INSTRUCTOR
from ..course.tables import markers
from ..errors import EigenlabError
from ..notebooks.master import squeezed
from .marks import FORMGRADER
from .questions import Question
from .tables import put, record

# An open page renews its claim. Browsers wake a hidden one only once a minute.
CLAIM_SECONDS = 300
_LONGEST_NAME = 60


class Claims:
    """The answer that each open page shows. One process serves an assignment, so memory will do."""

    def __init__(self) -> None:
        self.lock = Lock()  # held from choosing an answer to taking it
        self._pages: dict[str, tuple[float, object, str, str]] = {}

    def of_others(self, question: Question, page: str) -> dict[str, str]:
        """The marker who has each student's answer open, on any page but this one."""
        return {
            student: marker
            for other, (until, name, student, marker) in self._pages.copy().items()
            if student and other != page and name == question.name and until > time.time()
        }

    def take(self, question: Question | None, student: str, marker: str, page: str) -> None:
        self._pages[page] = time.time() + CLAIM_SECONDS, question and question.name, student, marker

    def renew(self, question: Question, student: str, marker: str, page: str) -> None:
        """The page's own word may be late, so it counts only after a restart."""
        with self.lock:
            claim = self._pages.get(page, (0, question.name, student, marker))
            self._pages[page] = time.time() + CLAIM_SECONDS, *claim[1:]


def tokens(db: Connection, assignment: str) -> dict[str, str]:
    """The secret part of each marker's link, by name."""
    query = select(markers).filter_by(assignment=assignment).order_by("name")
    return {row.name: row.token for row in db.execute(query)}


def marker_with(db: Connection, assignment: str, token: str) -> str | None:
    for name, own in tokens(db, assignment).items():
        if secrets.compare_digest(own.encode(), token.encode(errors="replace")):
            return name
    return None


def invite(db: Connection, assignment: str, name: str) -> None:
    """A marker keeps the same link until it is revoked."""
    name = squeezed(name)
    if not 0 < len(name) <= _LONGEST_NAME or not name.isprintable():
        raise EigenlabError(f"A marker needs a name, of up to {_LONGEST_NAME} letters.")
    if name.casefold() in (INSTRUCTOR.casefold(), FORMGRADER.casefold()):
        raise EigenlabError(f"{name} is taken. Give the marker another name.")
    give_link(db, assignment, name)


def revoke(db: Connection, assignment: str, name: str) -> None:
    """The marks that they gave stay. The instructor gets a new link."""
    if not (known := _known_as(db, assignment, squeezed(name))):
        others = ", ".join(tokens(db, assignment)) or "no one"
        raise EigenlabError(f"{name} has no link for {assignment}. These have: {others}.")
    db.execute(delete(markers).filter_by(assignment=assignment, name=known))
    record(db, {"assignment": assignment}, INSTRUCTOR, f"revoked the link of {known}")
    give_link(db, assignment, INSTRUCTOR)


def _known_as(db: Connection, assignment: str, name: str) -> str:
    return next((n for n in tokens(db, assignment) if n.casefold() == name.casefold()), "")


def give_link(db: Connection, assignment: str, name: str) -> None:
    if not _known_as(db, assignment, name):
        key = {"assignment": assignment, "name": name}
        put(db, markers, key, token=secrets.token_hex(16))
        record(db, {"assignment": assignment}, INSTRUCTOR, f"made a link for {name}")
