"""Bring a course that an earlier Eigenlab stored up to today's format, in one transaction."""

from sqlalchemy import Connection, delete, insert, select

from . import tables
from .folder import CourseFolder
from .frozen import freeze, support_files

# Raise it for any change that an older Eigenlab would misread. The first had no table to say so.
FORMAT = 3


def upgrade(course: CourseFolder, db: Connection, version: int) -> None:
    """Any new tables are there already."""
    if version < 3:
        _freeze_releases(course, db)
    db.execute(delete(tables.formats))
    db.execute(insert(tables.formats).values(version=FORMAT))


def _freeze_releases(course: CourseFolder, db: Connection) -> None:
    """Earlier formats graded with whatever files were in source/."""
    for name in db.scalars(select(tables.masters.c.assignment).distinct()).all():
        files = support_files(course, "release", name) or support_files(course, "source", name)
        row = {"assignment": name, "files_digest": freeze(course, name, files)}
        db.execute(insert(tables.releases), row)
