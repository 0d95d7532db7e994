"""Change files and the gradebook together, so that a kill leaves all of the change or none.

The new files are staged, and listed in a journal. The change has happened once the gradebook's
transaction, which holds the journal's token, commits. Whoever next opens it finishes the work.
"""

import json
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock
from sqlalchemy import Connection, Engine, delete, insert, select

from ..files import remove, replacing
from . import tables
from .folder import CourseFolder

_STAGE, _JOURNAL, _LOCK = "change", "change/journal.json", ".change.lock"


class Change:
    """No path that it is given may lie inside another."""

    def __init__(self, db: Connection, stage: Path) -> None:
        self.db, self._stage, self.staged = db, stage, dict[Path, Path]()
        self.erases = False  # deleted rows stay in a database's file until it is rebuilt

    def view(self, path: Path) -> Path:
        """Where to read `path` as it will be."""
        return self.staged.get(path, path)

    def edit(self, path: Path) -> Path:
        """A copy to change freely, which will take its place."""
        if path not in self.staged:
            _copy(path, self.clear(path))
        return self.staged[path]

    def clear(self, path: Path) -> Path:
        """Remove it, unless something is put at the place returned."""
        remove(self.staged.setdefault(path, self._stage / str(len(self.staged))))
        return self.staged[path]

    def move(self, path: Path, target: Path) -> None:
        """Move it as it was before this change."""
        _copy(path, self.clear(target))
        self.clear(path)


@contextmanager
def journalled(course: CourseFolder, engine: Engine) -> Iterator[Change]:
    stage, token = course.state / _STAGE, uuid.uuid4().hex
    with FileLock(course.state / _LOCK):
        _finish(course, engine)
        stage.mkdir()
        try:
            with engine.begin() as db:
                yield (change := Change(db, stage))
                # A course may be moved before the change is finished.
                paths = {
                    str(p.relative_to(course.root) if p.is_relative_to(course.root) else p): s.name
                    for p, s in change.staged.items()
                }
                with replacing(course.state / _JOURNAL) as new:
                    new.write_text(json.dumps([token, change.erases, paths]))
                db.execute(delete(tables.changes))
                db.execute(insert(tables.changes).values(token=token))
        finally:
            _finish(course, engine)


def finish_any_change(course: CourseFolder, engine: Engine) -> None:
    if (course.state / _JOURNAL).exists():
        with FileLock(course.state / _LOCK):
            _finish(course, engine)


def _finish(course: CourseFolder, engine: Engine) -> None:
    """It can be begun again at any point, since the staged files go last."""
    if (journal := course.state / _JOURNAL).exists():
        token, erases, paths = json.loads(journal.read_bytes())
        with engine.connect().execution_options(isolation_level="AUTOCOMMIT") as db:
            if db.scalar(select(tables.changes.c.token)) == token:
                for name, staged in paths.items():
                    _put(course.state / _STAGE / staged, course.root / name)
                if erases and course.gradebook_file:
                    db.exec_driver_sql("VACUUM")
                    db.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")
        journal.unlink()
    remove(course.state / _STAGE)


def _put(staged: Path, path: Path) -> None:
    if staged.is_file() or any(staged.glob("*")):
        with replacing(path) as new:
            _copy(staged, new)
    else:
        remove(path)
        with suppress(OSError):  # unless it holds more
            path.parent.rmdir()


def _copy(path: Path, target: Path) -> None:
    if path.is_dir():
        shutil.copytree(path, target, symlinks=True)
    elif path.exists():
        shutil.copy2(path, target)
