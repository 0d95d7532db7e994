"""Show all that is held on one student, and remove it."""

import html
import json
import os
import re
import zipfile
from argparse import ArgumentParser
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from sqlalchemy import select

from ..course import tables
from ..course.database import database, transaction
from ..course.folder import CourseFolder
from ..errors import EigenlabError
from ..files import MB, files_under, remove, replacing
from ..intake.adjustments import adjustments_file
from ..intake.attempts import archive_current, archive_of
from ..intake.extensions import extensions_file
from ..intake.facts import load_facts
from ..intake.groups import groups_file, read_groups
from ..intake.listings import Listing, read_listing
from ..intake.people import People, Person, kind_of, value_of
from ..intake.sheets import MOST_MB, Sheet
from ..marks.lateness import LatePolicy
from ..marks.moves import DROPPED_FOLDER, folders_of, move_folder
from ..marks.records import count_rows, delete_rows, hand_over, our_tables, rows_on
from ..marks.standings import marked_by_hand
from ..notebooks.receipts import RECEIPT_FILE, receipt_in
from ._shared import say

_STEPS = ("submitted", "autograded", "feedback")
Step = tuple[str, Callable[[], object]]  # what is held, and how to remove it


@dataclass
class Held:
    student: str
    name: str
    items: list[str] = field(default_factory=list)
    elsewhere: list[str] = field(default_factory=list)  # the instructor's own sheets and downloads


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("student", metavar="STUDENT", help="an id, a login, an address or a name")
    parser.add_argument("--yes", action="store_true", help="do not ask first")


def main(student: str, yes: bool) -> int:
    course = CourseFolder()
    held = forget(course, student)
    who = f"{held.student} ({held.name})" if held.name else held.student
    say(f"Held on {who}:", *(f"  {item}" for item in held.items))
    if held.elsewhere:
        say("Your own files, which may also hold them and are not changed:")
        say(*(f"  {name}" for name in held.elsewhere))
    if not (yes or _is_confirmed()):
        say("\nNothing was removed. Answer yes, or give --yes.")
        return 1
    forget(course, held.student, confirm=True)
    say(f"Removed {held.student}. A roster or download that has them would bring them back.")
    return 0


def _is_confirmed() -> bool:
    with suppress(EOFError, OSError):
        return input("Remove all this, for good? [y/N] ").strip().casefold() in ("y", "yes")
    return False


def forget(course: CourseFolder, student: str, *, confirm: bool = False) -> Held:
    """List all that is held on a student and, with `confirm`, remove it for good."""
    with ExitStack() as stack:
        for name in [".collect", *course.assignments()] if confirm else ():
            stack.enter_context(course.lock(name))
        people = _everyone(course)
        if len(students := people.called(student)) != 1:
            problem = f"could be {' or '.join(students)}" if students else "is not in this course"
            raise EigenlabError(f"{student!r} {problem}. Give an id, a login or an address.")
        search = _Search(course, people, students[0])
        # The gradebook goes last, so that an interrupted run can still find the rest.
        steps = [*search.shared_work(), *search.zips(), *search.reports(), *search.listings()]
        steps += [*search.folders(), *search.gradebook()]
        held = Held(students[0], people.name_of(students[0]), [what for what, _ in steps])
        held.elsewhere = search.instructors_files()
        for _, carry_out in steps if confirm else ():
            carry_out()
        return held


def _everyone(course: CourseFolder) -> People:
    """With those of whom only traces are left, as after `nbgrader db student remove`."""
    with transaction(course) as db:
        people = People.load(db)
        for row in db.execute(select(tables.identities)):
            people.link(row.student, Person([row.key]))
        for table in our_tables(db):
            people.including(filter(None, db.scalars(select(table.c.student).distinct())))
    for step in _STEPS:
        for assignment in course.assignments():
            people.including(course.students_in(step, assignment))
    return people.including(path.name for path in course.root.glob("attempts/*/"))


class _Search:
    def __init__(self, course: CourseFolder, people: People, student: str) -> None:
        self._course, self._people, self._student = course, people, student
        person = people.students[student]
        emails = [value_of(own) for own in person.keys if kind_of(own) == "email"]
        words = {student, person.name, html.escape(person.name).replace("&#x27;", "&#39;"), *emails}
        either = "|".join(re.escape(word) for word in words if word)
        self._mention = re.compile(rf"(?<![\w-])({either})(?![\w-])", re.IGNORECASE)
        with transaction(course) as db:
            known = db.scalars(select(tables.assignments.c.name))
            self._assignments = sorted({*course.assignments(), *known})

    def shared_work(self) -> Iterator[Step]:
        """A group's hand-in and marks are the other members' too, so one of them takes it over."""
        course, student = self._course, self._student
        for name in course.assignments():
            with transaction(course) as db:
                groups = read_groups(course, name, self._people, load_facts(db, name))
                marked = marked_by_hand(db, name)
            if partners := [m for m in groups.with_partners(student) if m != student]:
                hand_ins = LatePolicy(course, name, self._people).hand_ins
                if hand_ins.work_of(student, marked) == student and folders_of(
                    course, name, student
                ):
                    heir = max(partners, key=lambda m: m in hand_ins.shared_by(student).copies)
                    what = f"{name}: the group's hand-in, which passes with its marks to {heir}"
                    yield what, partial(self._bequeath, name, heir)

    def zips(self) -> Iterator[Step]:
        for name in self._assignments:
            path = self._course.step_folder("feedback") / f"{name}.zip"
            pages = self._course.path("feedback", name, self._student).glob("*.html")
            own = {page.read_bytes() for page in pages}
            prefixes = tuple(
                prefix
                for folder in folders_of(self._course, name, self._student)
                for prefix in receipt_in(folder).get("feedback", {}).values()
            )
            with suppress(FileNotFoundError), zipfile.ZipFile(path) as archive:
                if theirs := {
                    entry
                    for entry in archive.namelist()
                    if entry.startswith(prefixes) or archive.read(entry) in own
                }:
                    yield f"their page in {self._short(path)}", partial(_drop_entries, path, theirs)

    def reports(self) -> Iterator[Step]:
        for path in files_under(self._course.root / "reports").values():
            if self._is_mentioned(path):
                what = f"{self._short(path)}, which names them, and can be written again"
                yield what, path.unlink

    def listings(self) -> Iterator[Step]:
        course = self._course
        paths = [course.root / course.lateness.extensions]
        paths += [course.root / "groups.csv", course.root / "adjustments.csv"]
        listings = [extensions_file(course), groups_file(course), adjustments_file(course)]
        for path in sorted(course.root.glob(f"{DROPPED_FOLDER}/*.csv")):
            paths.append(path)
            listings.append(read_listing(course, path, ("mark",), "student,notebook,cell,mark"))
        for path, listing in zip(paths, listings, strict=True):
            if listing.sheet and (lines := self._lines_in(listing)):
                what = f"{self._short(path)}, line {', '.join(map(str, lines))}"
                yield what, partial(_cut, path, listing.sheet, lines)

    def folders(self) -> Iterator[Step]:
        course, student = self._course, self._student
        found = []
        for step in _STEPS:
            for folder in (course.path(step, name, student) for name in self._assignments):
                # A folder of their own may also hold an assignment that has since been removed.
                is_own = folder.parent.name == student and folder.parent != course.step_folder(step)
                found.append(folder.parent if is_own else folder)
        for folder in dict.fromkeys([*found, course.root / "attempts" / student]):
            if folder.exists():
                yield f"{self._short(folder)}/", partial(remove, folder)

    def gradebook(self) -> Iterator[Step]:
        with transaction(self._course) as db:
            counts = count_rows(db, rows_on(db, self._student))
        keys = self._people.students[self._student].keys
        what = "in the gradebook: " + (", ".join(f"{t} ({n})" for t, n in counts.items()) or "none")
        yield what + f"; known as {', '.join(keys)}" * bool(keys), self._delete_rows

    def instructors_files(self) -> list[str]:
        ours = {"groups.csv", "adjustments.csv", self._course.lateness.extensions}
        return sorted(
            path.name
            for path in self._course.root.iterdir()
            if path.is_file() and path.name not in ours
            if path.suffix in (".zip", ".xls", ".xlsx")
            or (path.suffix in (".csv", ".tsv", ".txt", ".html") and self._is_mentioned(path))
        )

    def _lines_in(self, listing: Listing) -> list[int]:
        lines = []
        for row in listing.rows:
            students = self._people.called(who := listing.who(row))
            if self._student in students and len(students) > 1:
                raise listing.error(row, f"{who!r} could be {' or '.join(students)}. Use an id.")
            lines += [row.line] * (self._student in students)
        return lines

    def _bequeath(self, assignment: str, heir: str) -> None:
        course, student = self._course, self._student
        with transaction(course) as db:
            hand_over(db, assignment, student, heir)
        own = course.path("submitted", assignment, heir)
        receipt = receipt_in(own)  # the other would name the student, and send feedback to them
        if own.exists():
            archive_current(own, archive_of(course, assignment, heir))
        for step in ("submitted", "autograded"):
            move_folder(course.path(step, assignment, student), course.path(step, assignment, heir))
        if not receipt_in(own).get("group"):
            (own / RECEIPT_FILE).write_text(json.dumps(receipt))

    def _delete_rows(self) -> None:
        with database(self._course) as engine:
            with engine.begin() as db:
                delete_rows(db, rows_on(db, self._student))
            if self._course.gradebook_file:  # deleted rows stay in the file until it is rebuilt
                with engine.connect().execution_options(isolation_level="AUTOCOMMIT") as db:
                    db.exec_driver_sql("VACUUM")
                    db.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")

    def _is_mentioned(self, path: Path) -> bool:
        with path.open(encoding="utf-8", errors="replace") as file:
            return bool(self._mention.search(file.read(MOST_MB * MB).replace("\0", "")))

    def _short(self, path: Path) -> str:
        return os.path.relpath(path, self._course.root)


def _drop_entries(path: Path, entries: set[str]) -> None:
    with (
        replacing(path) as new,
        zipfile.ZipFile(path) as old,
        zipfile.ZipFile(new, "w", zipfile.ZIP_DEFLATED) as archive,
    ):
        for entry in (entry for entry in old.namelist() if entry not in entries):
            archive.writestr(entry, old.read(entry))


def _cut(path: Path, sheet: Sheet, lines: list[int]) -> None:
    sheet.rows = [row for row in sheet.rows if row.line not in lines]
    with replacing(path) as new:
        new.write_bytes(sheet.content())
