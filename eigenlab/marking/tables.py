"""What marking keeps beside nbgrader's grades and comments, which hold the marks themselves."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from threading import RLock
from typing import Any

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    Connection,
    Engine,
    Index,
    Integer,
    String,
    Table,
    Text,
    delete,
    insert,
    update,
)

from ..course.tables import decisions as decisions
from ..course.tables import formats, schema

_one_writer = RLock()


def _keyed(name: str, keys: str, *columns: Column[Any]) -> Table:
    primary = (Column(key, String(128), primary_key=True) for key in keys.split())
    return Table(f"eigenlab_{name}", schema, *primary, *columns)


rubrics = _keyed(
    "rubric",
    "assignment notebook cell",
    Column("rubric", JSON, nullable=False),
    Column("filed", JSON),  # what its file held when last seen, which tells who changed what
)

# The answer that a mark or a comment was about.
marked_answers = _keyed(
    "marked_answer",
    "assignment notebook cell student",
    Column("text", Text, nullable=False),
    Column("digest", String(64), nullable=False),
    Column("files", String(64)),  # a digest of those handed in beside it
    Column("comment", Text, nullable=False),
)

markers = _keyed("marker", "assignment name", Column("token", String(64), nullable=False))

log = Table(
    "eigenlab_marking_log",
    schema,
    Column("id", Integer, primary_key=True),
    *(Column(name, String(128)) for name in ("assignment", "notebook", "cell", "student")),
    Column("marker", String(128), nullable=False),
    Column("time", String(32), nullable=False),
    Column("what", Text, nullable=False),
    Column("before", JSON),
    Column("after", JSON),
    Column("step", String(32)),  # shared by the changes that are undone together
    Column("can_undo", Boolean, nullable=False, default=False),
    Index("eigenlab_log_by_answer", "student", "cell"),
    Index("eigenlab_log_by_step", "step"),
)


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
    db.execute(insert(log), about | {"marker": marker, "time": now(), "what": what} | more)


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
