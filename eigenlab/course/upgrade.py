"""Bring a course that an earlier Eigenlab stored up to today's format, in one transaction."""

from sqlalchemy import Connection, delete, insert, inspect, select, text, update

from . import tables
from .folder import CourseFolder
from .frozen import freeze, support_files

# Raise it for any change that an older Eigenlab would misread. The first had no table to say so.
FORMAT = 3


def upgrade(course: CourseFolder, db: Connection, version: int) -> None:
    """Any new tables are there already."""
    if version < 3:
        _freeze_releases(course, db)
        _add_due_columns(db)
    db.execute(delete(tables.formats))
    db.execute(insert(tables.formats).values(version=FORMAT))
    if version < 3:  # after a write, since only then does SQLite's driver open the transaction
        _upgrade_marking(db)


def _upgrade_marking(db: Connection) -> None:
    """Format 2 kept a marker's question beside the mark, and did not note which files were seen."""
    if "flag" not in {column["name"] for column in inspect(db).get_columns("eigenlab_working")}:
        return
    key = "assignment", "notebook", "cell", "student"
    log = tables.marking_log
    asking = select(log).where(log.c.what.contains("asked the instructor")).order_by(log.c.id)
    latest = {tuple(row[k] for k in key): row for row in db.execute(asking).mappings()}
    db.execute(update(log).values(can_undo=False))  # they do not name all that was seen
    for row in db.execute(text("SELECT * FROM eigenlab_working WHERE flag != ''")).mappings().all():
        asked = latest.get(tuple(row[k] for k in key), row)
        message = {"marker": asked["marker"], "time": asked["time"], "text": row["flag"]}
        thread = {"messages": [message], "waits_for": tables.INSTRUCTOR}
        db.execute(insert(tables.threads), {k: row[k] for k in key} | thread)
    for statement in [
        "ALTER TABLE eigenlab_working DROP COLUMN flag",
        "ALTER TABLE eigenlab_working ADD COLUMN is_full BOOLEAN",
        "ALTER TABLE eigenlab_marked_answer ADD COLUMN files VARCHAR(64)",
        "DROP TABLE eigenlab_claim",
    ]:
        db.execute(text(statement))


def _freeze_releases(course: CourseFolder, db: Connection) -> None:
    """Earlier formats graded with whatever files were in source/."""
    for name in db.scalars(select(tables.masters.c.assignment).distinct()).all():
        files = support_files(course, "release", name) or support_files(course, "source", name)
        row = {"assignment": name, "files_digest": freeze(course, name, files)}
        db.execute(insert(tables.releases), row)


def _add_due_columns(db: Connection) -> None:
    table = tables.lms_records.name
    present = {column["name"] for column in inspect(db).get_columns(table)}
    for name in sorted({"class_due", "group_due"} - present):
        db.exec_driver_sql(f"ALTER TABLE {table} ADD COLUMN {name} VARCHAR(40)")
