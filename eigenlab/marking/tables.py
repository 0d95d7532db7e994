"""Write to marking's tables, which course/tables.py describes."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from threading import RLock
from typing import Any

from sqlalchemy import Connection, Engine, Table, delete, insert, update

from ..course.tables import formats, marking_log
from ..course.tables import marked_answers as marked_answers

_one_writer = RLock()


@contextmanager
def writing(engine: Engine) -> Iterator[Connection]:
    """A transaction in which nothing that is read can change before it is written."""
    # Threads queue here, since SQLite's own waiting is a series of ever longer sleeps.
    with _one_writer, engine.begin() as db:
        db.execute(update(formats).values(version=formats.c.version))
        yield db


def put(db: Connection, table: Table, key: dict[str, str], **values: Any) -> None:
    db.execute(delete(table).filter_by(**key))
    db.execute(insert(table), key | values)


def record(db: Connection, about: dict[str, str], marker: str, what: str, **more: Any) -> None:
    db.execute(insert(marking_log), about | {"marker": marker, "time": now(), "what": what} | more)


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
