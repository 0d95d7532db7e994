"""Bring a course that an earlier Eigenlab stored up to today's format, in one transaction."""

import re
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from dateutil.parser import parse
from sqlalchemy import Connection, delete, insert, inspect, select, text, update

from ..files import replacing
from ..notebooks.receipts import TIMESTAMP_FILE
from . import tables
from .folder import CourseFolder
from .frozen import freeze, support_files

# Raise it for any change that an older Eigenlab would misread. The first had no table to say so.
FORMAT = 3
_QUESTION = "assignment", "notebook", "cell"


def upgrade(course: CourseFolder, db: Connection, version: int) -> None:
    """Any new tables are there already."""
    if version < 3:
        _freeze_releases(course, db)
        _add_due_columns(db)
        if db.scalar(select(tables.notebooks.c.id)):  # or else the gradebook is a new one
            name_utc(zoneless_times(course))
    db.execute(delete(tables.formats))
    db.execute(insert(tables.formats).values(version=FORMAT))
    if version < 3:  # after a write, since only then does SQLite's driver open the transaction
        _upgrade_marking(db)


def _upgrade_marking(db: Connection) -> None:
    """Format 2 kept a marker's question beside the mark, and did not note which files were seen."""
    if "flag" not in {column["name"] for column in inspect(db).get_columns("eigenlab_working")}:
        return
    key = *_QUESTION, "student"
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
    _note_full_points(db)


def _note_full_points(db: Connection) -> None:
    """`f` used to tick every item and add the rest. A mark like that now stays full."""
    for row in db.execute(select(tables.rubrics)).all():
        items, key = row.rubric["items"], {k: getattr(row, k) for k in _QUESTION}
        wanted = {i["id"] for i in items if i["points"] > 0 and not i.get("instead_of")}
        full = select(tables.decisions).filter_by(**key, points=row.rubric["out_of"])
        for mark in db.execute(full).all():
            if wanted and set(mark.ticks) == wanted:
                own = update(tables.decisions).filter_by(**key, student=mark.student)
                db.execute(own.values(is_full=True))


def zoneless_times(course: CourseFolder) -> dict[Path, datetime]:
    """nbgrader and earlier formats read these in UTC. Now they would be in the course's zone."""
    paths, found = list(course.root.glob(f"attempts/*/*/*/{TIMESTAMP_FILE}")), {}
    for name in course.assignments():
        students = course.students_in("submitted", name)
        paths += [course.path("submitted", name, s) / TIMESTAMP_FILE for s in students]
    for path in paths:
        with suppress(OSError, ValueError, OverflowError):  # reading the marks refuses it
            given = path.read_text("utf-8-sig").strip()
            if re.search(r"(?i)(\d|[ap]m)$", given) and not (time := parse(given)).tzinfo:
                found[path] = time
    return found


def name_utc(times: dict[Path, datetime]) -> None:
    for path, time in times.items():
        with replacing(path) as new:
            new.write_text(f"{time} UTC")


def _freeze_releases(course: CourseFolder, db: Connection) -> None:
    """Earlier formats graded with whatever files were in source/."""
    for name in db.scalars(select(tables.masters.c.assignment).distinct()).all():
        files = support_files(course, "release", name) or support_files(course, "source", name)
        row = {"assignment": name, "files_digest": freeze(course, name, files)}
        db.execute(insert(tables.releases), row)


def _add_due_columns(db: Connection) -> None:
    table = tables.lms_records.name
    present = {column["name"] for column in inspect(db).get_columns(table)}
    for column in (column for column in tables.lms_records.c if column.name not in present):
        kind = column.type.compile(db.dialect)
        db.exec_driver_sql(f"ALTER TABLE {table} ADD COLUMN {column.name} {kind}")
