"""Open the gradebook, making or upgrading it first if need be."""

from collections.abc import Iterator
from contextlib import contextmanager

from filelock import FileLock
from sqlalchemy import Connection, Engine, create_engine, inspect, select
from sqlalchemy.exc import DatabaseError

from ..errors import EigenlabError
from . import tables
from .folder import CourseFolder
from .journal import Change, finish_any_change, journalled
from .upgrade import FORMAT, upgrade

KEY_FILE = ".graded"
_WAIT_SECONDS = 60


@contextmanager
def database(course: CourseFolder) -> Iterator[Engine]:
    # A marker may be saving a mark, so wait for SQLite's lock longer than its usual 5 s.
    patience = {"timeout": _WAIT_SECONDS} if course.gradebook_file else {}
    engine = create_engine(course.directory.db_url, connect_args=patience)
    try:
        _prepare(course, engine)
        finish_any_change(course, engine)
        yield engine
    except DatabaseError as error:
        raise EigenlabError(f"The gradebook cannot be used: {error.orig}.") from error
    finally:
        engine.dispose()


@contextmanager
def transaction(course: CourseFolder) -> Iterator[Connection]:
    with database(course) as engine, engine.begin() as connection:
        yield connection


@contextmanager
def changing(course: CourseFolder) -> Iterator[Change]:
    """A transaction that changes files too."""
    with database(course) as engine, journalled(course, engine) as change:
        yield change


def _prepare(course: CourseFolder, engine: Engine) -> None:
    file = course.gradebook_file
    present = set(inspect(engine).get_table_names()) if not file or file.exists() else set()
    if tables.masters.name not in present:
        _refuse_if_lost(course)
        _refuse_if_old(engine, present)
    version = _version(engine) if tables.formats.name in present else 1
    if version > FORMAT:
        raise EigenlabError(
            f"The gradebook is in format {version}, from a newer Eigenlab; this one reads up to "
            f"{FORMAT}. Upgrade Eigenlab."
        )
    if version == FORMAT and present >= tables.schema.tables.keys():
        return
    course.state.mkdir(exist_ok=True)
    with FileLock(course.state / ".tables.lock", timeout=_WAIT_SECONDS):
        if tables.students.name not in present:
            _create_nbgraders(course, engine)
        tables.schema.create_all(engine)
        version = _version(engine)  # another command may have come first
        with engine.begin() as db:
            upgrade(course, db, version)


def _version(engine: Engine) -> int:
    with engine.connect() as db:
        return db.scalar(select(tables.formats.c.version)) or 1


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


def _refuse_if_old(engine: Engine, present: set[str]) -> None:
    for table in (tables.assignments, tables.students, tables.notebooks, tables.grades):
        columns = inspect(engine).get_columns(table.name) if table.name in present else []
        if columns and set(table.c.keys()) - {column["name"] for column in columns}:
            raise EigenlabError(
                "The gradebook is from an older nbgrader. Run `nbgrader db upgrade`, and try again."
            )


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
