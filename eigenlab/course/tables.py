"""Eigenlab's own tables, which live in nbgrader's gradebook and share its transactions."""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import JSON, Column, Connection, Engine, MetaData, String, Table, create_engine
from sqlalchemy.exc import DatabaseError

from ..errors import EigenlabError
from .folder import Course

_schema = MetaData()

masters = Table(
    "eigenlab_master",
    _schema,
    Column("assignment", String(128), primary_key=True),
    Column("notebook", String(128), primary_key=True),
    Column("source_digest", String(64), nullable=False),
    Column("master", JSON, nullable=False),
)

results = Table(
    "eigenlab_result",
    _schema,
    Column("assignment", String(128), primary_key=True),
    Column("student", String(128), primary_key=True),
    Column("result", JSON, nullable=False),
)

# What the LMS calls each student, such as "canvas:1001" or "login:jdoe".
identities = Table(
    "eigenlab_identity",
    _schema,
    Column("key", String(300), primary_key=True),
    Column("student", String(128), nullable=False),
)


@contextmanager
def database(course: Course) -> Iterator[Engine]:
    url = course.directory.db_url
    # Formgrader may be saving a mark, so wait for SQLite's lock longer than its usual 5 s.
    engine = create_engine(url, connect_args={"timeout": 60} if url.startswith("sqlite") else {})
    try:
        course.gradebook().close()
        _schema.create_all(engine)
        yield engine
    except DatabaseError as error:
        raise EigenlabError(f"The gradebook cannot be used: {error.orig}.") from error
    finally:
        engine.dispose()


@contextmanager
def transaction(course: Course) -> Iterator[Connection]:
    with database(course) as engine, engine.begin() as connection:
        yield connection
