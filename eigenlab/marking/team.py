"""Who may mark, and which answer each of them has open."""

import secrets
import time
from typing import Any

from sqlalchemy import Connection, delete, select, update

from ..errors import EigenlabError
from ..notebooks.master import squeezed
from . import tables
from .marks import FORMGRADER
from .questions import Question

INSTRUCTOR = "Instructor"
# An open page renews its claim. Browsers wake a hidden one only once a minute.
CLAIM_SECONDS = 300
_LONGEST_NAME = 60


def tokens(db: Connection, assignment: str) -> dict[str, str]:
    """The secret part of each marker's link, by name."""
    query = select(tables.markers).filter_by(assignment=assignment).order_by("name")
    return {row.name: row.token for row in db.execute(query)}


def marker_with(db: Connection, assignment: str, token: str) -> str | None:
    for name, own in tokens(db, assignment).items():
        if secrets.compare_digest(own.encode(), token.encode(errors="replace")):
            return name
    return None


def invite(db: Connection, assignment: str, name: str) -> str:
    """A marker keeps the same link until it is revoked. Returns the name as it is kept."""
    name = squeezed(name)
    if not 0 < len(name) <= _LONGEST_NAME or not name.isprintable():
        raise EigenlabError(f"A marker needs a name, of up to {_LONGEST_NAME} letters.")
    if name.casefold() in (INSTRUCTOR.casefold(), FORMGRADER.casefold()):
        raise EigenlabError(f"{name} is taken. Give the marker another name.")
    return _known_as(db, assignment, name) or _new_link(db, assignment, name)


def admit_instructor(db: Connection, assignment: str) -> None:
    if INSTRUCTOR not in tokens(db, assignment):
        _new_link(db, assignment, INSTRUCTOR)


def revoke(db: Connection, assignment: str, name: str) -> None:
    """The marks that they gave stay. The instructor gets a new link."""
    if not (known := _known_as(db, assignment, squeezed(name))):
        others = ", ".join(tokens(db, assignment)) or "no one"
        raise EigenlabError(f"{name} has no link for {assignment}. These have: {others}.")
    db.execute(delete(tables.markers).filter_by(assignment=assignment, name=known))
    db.execute(delete(tables.claims).filter_by(assignment=assignment, marker=known))
    tables.record(db, {"assignment": assignment}, INSTRUCTOR, f"revoked the link of {known}")
    admit_instructor(db, assignment)


def held_by_others(db: Connection, question: Question, page: str) -> dict[str, str]:
    """The marker who has each student's answer open, on any page but this one."""
    claim = tables.claims.c
    query = select(claim.student, claim.marker).filter_by(**question.key)
    return dict(db.execute(query.where(claim.page != page, claim.until > time.time())).all())


def claim(db: Connection, question: Question, student: str, marker: str, page: str) -> None:
    values: dict[str, Any] = question.key | {"student": student, "marker": marker}
    key = {"assignment": values.pop("assignment"), "page": page}
    tables.put(db, tables.claims, key, until=time.time() + CLAIM_SECONDS, **values)


def renew(db: Connection, assignment: str, page: str) -> None:
    """A claim that has run out stays out, since someone else may have the answer by now."""
    db.execute(delete(tables.claims).where(tables.claims.c.until < time.time()))
    own = update(tables.claims).filter_by(assignment=assignment, page=page)
    db.execute(own.values(until=time.time() + CLAIM_SECONDS))


def let_go(db: Connection, assignment: str, page: str) -> None:
    db.execute(delete(tables.claims).filter_by(assignment=assignment, page=page))


def _known_as(db: Connection, assignment: str, name: str) -> str:
    return next((n for n in tokens(db, assignment) if n.casefold() == name.casefold()), "")


def _new_link(db: Connection, assignment: str, name: str) -> str:
    key = {"assignment": assignment, "name": name}
    tables.put(db, tables.markers, key, token=secrets.token_hex(16))
    tables.record(db, {"assignment": assignment}, INSTRUCTOR, f"made a link for {name}")
    return name
