"""An assignment as it was last released, which is what hand-ins are graded against."""

import json
from collections import Counter
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path

from sqlalchemy import Connection, delete, insert, select

from ..errors import EigenlabError
from ..files import MB, digest, digest_files, files_under
from ..notebooks.master import Exercise, Master
from ..notebooks.receipts import RECEIPT_FILE, TIMESTAMP_FILE
from ..notebooks.revisions import carry_over
from . import tables
from .bundle import Bundle
from .database import transaction
from .folder import CourseFolder
from .frozen import checked_folder, frozen_folder, support_files, without_private
from .settings import Limits, execute_options


class NotReleased(EigenlabError):
    """The assignment is only in source/."""


@dataclass
class Released:
    course: CourseFolder
    name: str
    masters: list[Master]
    source_digests: dict[str, str]
    files_digest: str

    @classmethod
    def load(cls, course: CourseFolder, name: str) -> "Released":
        course.require(name)
        with transaction(course) as db:
            known = select(tables.notebooks.c.name).where(
                tables.notebooks.c.assignment_id == tables.assignments.c.id,
                tables.assignments.c.name == name,
            )
            notebooks = sorted(db.scalars(known))
            query = select(tables.masters).where(tables.masters.c.assignment == name)
            rows = {row.notebook: row for row in db.execute(query)}
            files = db.scalar(select(tables.releases.c.files_digest).filter_by(assignment=name))
        if notebooks and not files:
            raise EigenlabError(f"Only nbgrader has released {name}. Run `eigenlab init .`")
        if not (notebooks and files) or not rows.keys() >= set(notebooks):
            raise NotReleased(f"{name} has not been released yet. Run `eigenlab release {name}`.")
        masters = [Master.restored(rows[notebook].master) for notebook in notebooks]
        return cls(course, name, masters, {n: rows[n].source_digest for n in notebooks}, files)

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

    def edited_since(self) -> list[str]:
        """The notebooks and other files in source/ that differ from what was released."""
        paths = self.course.path("source", self.name).glob("[!.]*.ipynb")
        now = {path.name: source_digest(path) for path in paths}
        then = {f"{name}.ipynb": text for name, text in self.source_digests.items()}
        files = without_private(support_files(self.course, "source", self.name))
        if digest_files(files) != self.files_digest:
            frozen = files_under(frozen_folder(self.course, self.name, self.files_digest))
            now |= {name: digest_files({name: path}) for name, path in files.items()}
            then |= {
                name: digest_files({name: path}) for name, path in without_private(frozen).items()
            }
        return sorted(name for name in now | then if now.get(name) != then.get(name))

    def key_of(self, student: str) -> str:
        """A digest of all that a student's automatic marks depend on; empty with no hand-in."""
        return digest([self._key, content]) if (content := self.content_of(student)) else ""

    def content_of(self, student: str) -> str:
        files = handed_in(self.course, self.name, student)
        try:
            return digest_files(files, self.course.limits.file_mb * MB) if files else ""
        except OSError as error:
            return str(error)  # the judge meets the same error, and reports it

    @cached_property
    def support(self) -> dict[str, Path]:
        return files_under(checked_folder(self.course, self.name, self.files_digest))

    def bundle(self) -> Bundle:
        with transaction(self.course) as db:
            rows = db.execute(
                select(tables.masters).where(tables.masters.c.assignment != self.name)
            )
            others = {
                f"{row.notebook}.ipynb of the assignment {row.assignment}": sorted(
                    Master.restored(row.master).text_digests
                )
                for row in rows
            }
        support = checked_folder(self.course, self.name, self.files_digest)
        return replace(bundle_of(self.course, self.name, self.masters, support), others=others)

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
        bundle = bundle_of(self.course, self.name, self.masters, Path())
        kernels = sorted(set(map(bundle.kernel_for, self.masters)) - {"", "python3"})
        return ["1.0.0", limits, bundle.students_own, self.files_digest, *kernels, *bundle.readable]


def bundle_of(course: CourseFolder, name: str, masters: list[Master], support: Path) -> Bundle:
    """With the course's settings as they are now."""
    bundle = Bundle(name, masters, support, course.limits, course.students_own(name))
    kernel_name = execute_options(course.config).get("kernel_name", "")
    return replace(bundle, readable=tuple(course.sandbox.readable), kernel_name=kernel_name)


def handed_in(course: CourseFolder, assignment: str, student: str) -> dict[str, Path]:
    files = files_under(course.path("submitted", assignment, student))
    return {
        name: path for name, path in files.items() if name not in (TIMESTAMP_FILE, RECEIPT_FILE)
    }


def source_digest(path: Path) -> str:
    """A digest of a source notebook that running and saving it does not change."""
    try:
        cells = json.loads(path.read_bytes())["cells"]
        parts = [("".join(cell["source"]), cell["metadata"].get("nbgrader")) for cell in cells]
    except (OSError, ValueError, KeyError, TypeError):
        return ""
    return digest([json.dumps(parts, sort_keys=True)])


def save_master(db: Connection, assignment: str, master: Master, source: Path | None) -> None:
    """With no `source`, the notebook there counts as edited since."""
    this = (tables.masters.c.assignment == assignment) & (tables.masters.c.notebook == master.name)
    if stored := db.scalar(select(tables.masters.c.master).where(this)):
        carry_over(Master.restored(stored), master)
    db.execute(delete(tables.masters).where(this))
    row = {
        "notebook": master.name,
        "source_digest": source_digest(source) if source else "",
        "master": asdict(master),
    }
    db.execute(insert(tables.masters).values(assignment=assignment, **row))
