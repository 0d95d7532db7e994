"""The gradebook: Eigenlab's own tables, which share its transactions, and a view of nbgrader's.

Any module may add a table to `schema`, named eigenlab_*. A column that holds a student's id is
called `student`. A change that an older Eigenlab would misread raises FORMAT.
"""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from filelock import FileLock
from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    Connection,
    DateTime,
    Engine,
    Float,
    Integer,
    MetaData,
    String,
    Table,
    Text,
    create_engine,
    delete,
    insert,
    inspect,
    select,
)
from sqlalchemy.exc import DatabaseError

from ..errors import EigenlabError
from .folder import CourseFolder

FORMAT = 2  # the first had no table to say so
KEY_FILE = ".graded"
_WAIT_SECONDS = 60

schema = MetaData()

formats = Table("eigenlab_format", schema, Column("version", Integer, primary_key=True))

masters = Table(
    "eigenlab_master",
    schema,
    Column("assignment", String(128), primary_key=True),
    Column("notebook", String(128), primary_key=True),
    Column("source_digest", String(64), nullable=False),
    Column("master", JSON, nullable=False),
)

results = Table(
    "eigenlab_result",
    schema,
    Column("assignment", String(128), primary_key=True),
    Column("student", String(128), primary_key=True),
    Column("result", JSON, nullable=False),
)

# What the LMS calls each student, such as "canvas:1001" or "login:jdoe".
identities = Table(
    "eigenlab_identity",
    schema,
    Column("key", String(300), primary_key=True),
    Column("student", String(128), nullable=False),
)

# How a mark was reached. It holds for as long as `points` is the gradebook's manual score.
workings = Table(
    "eigenlab_working",
    schema,
    *(
        Column(name, String(128), primary_key=True)
        for name in ("assignment", "notebook", "cell", "student")
    ),
    Column("ticks", JSON, nullable=False),
    Column("adjustment", Float),
    Column("points", Float),
    Column("flag", Text, nullable=False),
    Column("marker", String(128), nullable=False),
    Column("time", String(32), nullable=False),
)


def _nbgraders(name: str, text: str, **typed: Any) -> Table:
    """Importing nbgrader takes over a second, so its tables are described again here."""
    key = Column("id", String, primary_key=True, default=lambda: uuid.uuid4().hex)
    columns = dict.fromkeys(text.split(), String) | typed
    return Table(name, MetaData(), key, *(Column(n, kind) for n, kind in columns.items()))


students = _nbgraders("student", "first_name last_name email")
assignments = _nbgraders("assignment", "name")
notebooks = _nbgraders("notebook", "name assignment_id")
cells = _nbgraders("base_cell", "name notebook_id type")
submissions = _nbgraders("submitted_assignment", "assignment_id student_id", timestamp=DateTime)
submitted_notebooks = _nbgraders("submitted_notebook", "assignment_id notebook_id", flagged=Boolean)
comments = _nbgraders("comment", "notebook_id cell_id auto_comment manual_comment")
grades = _nbgraders(
    "grade",
    "notebook_id cell_id",
    auto_score=Float,
    manual_score=Float,
    extra_credit=Float,
    needs_manual_grade=Boolean,
)


@contextmanager
def database(course: CourseFolder) -> Iterator[Engine]:
    url = course.setting("db_url")
    # A marker may be saving a mark, so wait for SQLite's lock longer than its usual 5 s.
    patience = {"timeout": _WAIT_SECONDS} if url.startswith("sqlite") else {}
    engine = create_engine(url, connect_args=patience)
    try:
        _prepare(course, engine)
        yield engine
    except DatabaseError as error:
        raise EigenlabError(f"The gradebook cannot be used: {error.orig}.") from error
    finally:
        engine.dispose()


@contextmanager
def transaction(course: CourseFolder) -> Iterator[Connection]:
    with database(course) as engine, engine.begin() as connection:
        yield connection


def _prepare(course: CourseFolder, engine: Engine) -> None:
    file = course.gradebook_file
    present = set(inspect(engine).get_table_names()) if not file or file.exists() else set()
    if masters.name not in present:
        _refuse_if_lost(course)
    version = 1
    if formats.name in present:
        with engine.connect() as db:
            version = db.scalar(select(formats.c.version)) or version
    if version > FORMAT:
        raise EigenlabError(
            f"The gradebook is in format {version}, from a newer Eigenlab; this one reads up to "
            f"{FORMAT}. Upgrade Eigenlab."
        )
    if version == FORMAT and present >= schema.tables.keys():
        return
    course.state.mkdir(exist_ok=True)
    with FileLock(course.state / ".tables.lock", timeout=_WAIT_SECONDS):
        if students.name not in present:
            _create_nbgraders(course, engine)
        schema.create_all(engine)
        with engine.begin() as db:
            db.execute(delete(formats))
            db.execute(insert(formats).values(version=FORMAT))


def _create_nbgraders(course: CourseFolder, engine: Engine) -> None:
    """As nbgrader would, but it takes seconds to ask another process for the version."""
    from alembic.runtime.migration import MigrationContext
    from alembic.script import ScriptDirectory
    from nbgrader.api import Base
    from nbgrader.dbutil import ALEMBIC_DIR

    with engine.begin() as db:
        Base.metadata.create_all(db)
        MigrationContext.configure(db).stamp(ScriptDirectory(ALEMBIC_DIR), "head")
    course.gradebook().close()


def _refuse_if_lost(course: CourseFolder) -> None:
    for assignment in course.assignments():
        for student in course.students_in("autograded", assignment):
            was_graded = (course.path("autograded", assignment, student) / KEY_FILE).exists()
            if was_graded and course.path("submitted", assignment, student).exists():
                name = course.gradebook_file.name if course.gradebook_file else "The gradebook"
                raise EigenlabError(
                    f"{name} is missing, or is a new and empty one, though {assignment} has been "
                    "graded. Restore it from a backup: it holds the marks given by hand. To start "
                    f"again without them, move {course.step_folder('autograded').name}/ away."
                )
