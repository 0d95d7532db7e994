"""An assignment as it was last released, which is what hand-ins are graded against."""

import compileall
import json
from collections import Counter
from dataclasses import asdict, dataclass, replace
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path

from sqlalchemy import Connection, delete, insert, select

from ..errors import EigenlabError
from ..files import MB, copy_files, digest, digest_files, files_under, remove, replacing
from ..notebooks.master import Exercise, Master
from ..notebooks.receipts import RECEIPT_FILE, TIMESTAMP_FILE
from ..notebooks.revisions import carry_over
from ..version import __version__
from . import tables
from .bundle import Bundle
from .folder import CourseFolder
from .settings import Limits


class NotReleased(EigenlabError):
    """The assignment is only in source/."""


@dataclass
class Released:
    course: CourseFolder
    name: str
    masters: list[Master]
    source_digests: dict[str, str]

    @classmethod
    def load(cls, course: CourseFolder, name: str) -> "Released":
        course.require(name)
        with tables.transaction(course) as db:
            known = select(tables.notebooks.c.name).where(
                tables.notebooks.c.assignment_id == tables.assignments.c.id,
                tables.assignments.c.name == name,
            )
            notebooks = sorted(db.scalars(known))
            query = select(tables.masters).where(tables.masters.c.assignment == name)
            rows = {row.notebook: row for row in db.execute(query)}
        if not notebooks or not rows.keys() >= set(notebooks):
            raise NotReleased(f"{name} has not been released yet. Run `eigenlab release {name}`.")
        masters = [Master.restored(rows[notebook].master) for notebook in notebooks]
        return cls(course, name, masters, {n: rows[n].source_digest for n in notebooks})

    @cached_property
    def exercises(self) -> list[Exercise]:
        exercises = [exercise for master in self.masters for exercise in master.exercises()]
        counts = Counter(exercise.name for exercise in exercises)
        return [
            replace(e, name=f"{e.notebook}/{e.name}") if counts[e.name] > 1 else e
            for e in exercises
        ]

    @property
    def points(self) -> float:
        return sum(exercise.points for exercise in self.exercises)

    @property
    def students_own(self) -> tuple[str, ...]:
        excluded = self.course.config.get("Autograde", {}).get("exclude_overwriting", {})
        return tuple(excluded.get(self.name, ()))

    def edited_since(self) -> list[str]:
        """The source notebooks that differ from what was released."""
        paths = self.course.path("source", self.name).glob("*.ipynb")
        now = {path.stem: source_digest(path) for path in paths}
        names = now.keys() | self.source_digests.keys()
        return sorted(f"{n}.ipynb" for n in names if now.get(n) != self.source_digests.get(n))

    def key_of(self, student: str) -> str:
        """A digest of all that a student's automatic marks depend on; empty with no hand-in."""
        content = self._content_of(student)
        return content and digest([self._key, content])

    def basis_of(self, student: str) -> str:
        """The same but for the notebooks, and with the version that would grade them."""
        return digest([self._content_of(student), json.dumps(self._settings), __version__])

    def _content_of(self, student: str) -> str:
        files = handed_in(self.course, self.name, student)
        try:
            return digest_files(files, self.course.limits.file_mb * MB) if files else ""
        except OSError as error:
            return str(error)  # the judge meets the same error, and reports it

    @cached_property
    def support(self) -> dict[str, Path]:
        return support_files(self.course, self.name)

    def bundle(self, folder: Path | None = None) -> Bundle:
        """The support files are copied to `folder`, or else to one that the course keeps."""
        if folder:
            folder.mkdir()
            copy_files(self.support, folder)
        with tables.transaction(self.course) as db:
            rows = db.execute(
                select(tables.masters).where(tables.masters.c.assignment != self.name)
            )
            others = {
                f"{row.notebook}.ipynb of the assignment {row.assignment}": sorted(
                    Master.restored(row.master).text_digests
                )
                for row in rows
            }
        support, limits = folder or self.snapshot_support(), self.course.limits
        return Bundle(self.name, self.masters, support, limits, self.students_own, others)

    def snapshot_support(self) -> Path:
        """A copy of the support files that cannot change in the middle of a run."""
        folder = self.course.state / "support" / self.name / self._support_digest[:16]
        if not folder.exists() or digest_files(files_under(folder)) != self._support_digest:
            remove(folder.parent)
            with replacing(folder) as new:
                new.mkdir()
                copy_files(self.support, new)
                compileall.compile_dir(new, quiet=2, stripdir=str(new))
        return folder

    @cached_property
    def _support_digest(self) -> str:
        return digest_files(self.support)

    @cached_property
    def _key(self) -> str:
        cells = [(m.name, [(c.metadata, c.model, c.graded) for c in m.cells]) for m in self.masters]
        metadata = [master.has_trusted_tests for master in self.masters]
        return digest([json.dumps([cells, metadata, self._settings], sort_keys=True)])

    @cached_property
    def _settings(self) -> list[object]:
        # The marks that the first release gave must stay current, so its key is kept as it was.
        *limits, disk_mb = map(float, asdict(self.course.limits).values())
        limits += [disk_mb] * (disk_mb != Limits.disk_mb)
        return ["1.0.0", limits, self.students_own, self._support_digest]


def handed_in(course: CourseFolder, assignment: str, student: str) -> dict[str, Path]:
    files = files_under(course.path("submitted", assignment, student))
    return {
        name: path for name, path in files.items() if name not in (TIMESTAMP_FILE, RECEIPT_FILE)
    }


def support_files(course: CourseFolder, assignment: str) -> dict[str, Path]:
    source = course.path("source", assignment)
    ignored = [*course.setting("ignore"), "*.ipynb"]
    # As nbgrader finds them, but it would read the brackets in a folder's name as a pattern.
    return {
        name: path
        for name, path in files_under(source, follow_links=True).items()
        if not any(fnmatchcase(part, pattern) for part in name.split("/") for pattern in ignored)
        and not any((source / parent).is_symlink() for parent in Path(name).parents[:-1])
    }


def source_digest(path: Path) -> str:
    """A digest of a source notebook that running and saving it does not change."""
    try:
        cells = json.loads(path.read_bytes())["cells"]
        parts = [("".join(cell["source"]), cell["metadata"].get("nbgrader")) for cell in cells]
    except (OSError, ValueError, KeyError, TypeError):
        return ""
    return digest([json.dumps(parts, sort_keys=True)])


def save_master(db: Connection, assignment: str, master: Master, source: Path) -> None:
    this = (tables.masters.c.assignment == assignment) & (tables.masters.c.notebook == master.name)
    if stored := db.scalar(select(tables.masters.c.master).where(this)):
        carry_over(Master.restored(stored), master)
    db.execute(delete(tables.masters).where(this))
    row = {
        "notebook": master.name,
        "source_digest": source_digest(source),
        "master": asdict(master),
    }
    db.execute(insert(tables.masters).values(assignment=assignment, **row))
