"""Fetch from a connected LMS what its download and its sheet would hold, as far as that is new."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from dataclasses import replace
from datetime import UTC, datetime

from ..archives import Member, file_member
from ..course.folder import CourseFolder
from ..errors import EigenlabError
from ..files import digest, is_clutter, replacing
from ..lms.person import Person
from ..lms.site import EXCUSED, Entry, File, Upload
from ..lms.system import Context, Delivery, System
from ..lms.table import Row, Table, heading
from ..lms.web import Refused
from ..notebooks.receipts import receipt_in
from ..progress import Progress
from .attempts import Attempts
from .connection import Connection
from .downloads import refuse_if_too_much
from .lms_records import LmsRecord
from .people import People
from .rosters import Roster
from .sheets import Sheet

# In .eigenlab/. Files wait there until they are stored, so that a second run goes on from them.
FETCHED_FOLDER = "fetched"
REMOVED = "the hand-in has been removed there, and counts here until you remove it from submitted/"


class Listing:
    """An assignment's students, as the LMS has them now."""

    def __init__(self, course: CourseFolder, assignment: str, progress: bool) -> None:
        connection = Connection.of(course)
        self.course, self.lms, self.site = course, connection.lms, connection.site
        self.assignment, self._progress = connection.paired(course, assignment), progress
        self.entries = self.site.entries(self.assignment)
        # Where each section has a date of its own, the class has none.
        dates = filter(None, (entry.due for entry in self.entries))
        self.due = self.assignment.due or min(dates, default=None)
        rows = {entry.person: Row(line, []) for line, entry in enumerate(self.entries, 1)}
        if not rows:
            raise EigenlabError(f"{self.lms.name} shows you no students for {assignment}.")
        names = Counter(name for name, _ in {(heading(e.group), e.group_id) for e in self.entries})
        for entry in self.entries:
            entry.person.is_certain = True
            if entry.group and names[heading(entry.group)] > 1:
                entry.group += f" ({entry.group_id})"
        table = Table(f"{self.lms.name}'s list of students", Row(0, []), list(rows.values()))
        self.roster = Roster(self.lms, Sheet([]), table, rows)

    def counting(self, label: str, total: int) -> AbstractContextManager[Callable[[], object]]:
        return Progress(label, silent=not self._progress).counting(total)

    def record_of(self, entry: Entry) -> LmsRecord:
        due = self.site.own_due(self.assignment, entry)
        if self.due and not due and entry.uploads:  # they cannot be late
            due = max(self.due, entry.uploads[-1].time)
        record = LmsRecord(entry.group, is_draft=entry.is_draft, is_excused=entry.mark == EXCUSED)
        return replace(record, own_due=_text(due))

    def stored_uploads(self, students: Iterable[str]) -> dict[str, str]:
        """By an upload's id, which of these students has it."""
        stored = {s: Attempts.of(self.course, self.assignment.ours, s) for s in students}
        folders = {s: own.folders() for s, own in stored.items() if own.current.exists()}
        return {receipt_in(f).get("upload", ""): s for s, own in folders.items() for f in own}


class Fetch(Listing):
    def __init__(self, course: CourseFolder, assignment: str, progress: bool) -> None:
        super().__init__(course, assignment, progress)
        self.folder = course.state / FETCHED_FOLDER / assignment
        self.unchanged, self.problems, self.notes = list[str](), list[str](), list[str]()
        self._uploads: list[list[Delivery]] = []

    def update(self, people: People, records: dict[str, LmsRecord]) -> None:
        """What the LMS says now replaces all that it, or its sheet, said before."""
        fresh = {}
        with self.counting("Reading due dates:", len(self.entries)) as advance:
            for entry in self.entries:
                fresh[people.owner_of(entry.person)] = self.record_of(entry)
                advance()
        for student in filter(None, {*records, *fresh}):
            kept = records.get(student, LmsRecord()).group_due
            record = fresh.get(student, LmsRecord())
            records[student] = replace(record, class_due=_text(self.due), group_due=kept)

    def download(self, people: People, everything: bool) -> None:
        sharing, new = defaultdict[object, list[Entry]](list), []
        for entry in self.entries:
            sharing[entry.group or entry.user].append(entry)
        for members in sharing.values():
            stored = self.stored_uploads(filter(None, (people.owner_of(m.person) for m in members)))
            distinct = {upload.id: upload for member in members for upload in member.uploads}
            uploads = sorted(distinct.values(), key=lambda upload: upload.time)
            wanted = [upload for upload in uploads if everything or upload.id not in stored]
            new += [(members[0], upload, upload is not uploads[-1]) for upload in wanted]
            self.unchanged += [stored[uploads[-1].id]] if uploads and not wanted else []
            if any(stored) and not uploads:
                self.notes += [f"{student}: {REMOVED}" for student in set(stored.values())]
        sizes = [file.size for _, upload, _ in new for file in upload.files]
        refuse_if_too_much(self.course, self.lms.name, sizes)
        with self.counting("Fetching hand-ins:", len(new)) as advance:
            for entry, upload, is_replaced in new:
                try:
                    self._uploads.append(self._deliveries(entry, upload, is_replaced))
                except Refused as error:
                    self.problems.append(f"{entry.group or entry.person.label}: {error}")
                advance()

    def recognise(self, context: Context) -> tuple[System, list[Delivery], list[str]]:
        named = (self.lms.as_named_by_students(files, context) for files in self._uploads)
        return self.lms, [file for files in named for file in files], []

    def _deliveries(self, entry: Entry, upload: Upload, is_replaced: bool) -> list[Delivery]:
        members = [self._member(file) for file in upload.files if not is_clutter(file.name)]
        self.problems += [f"{m.path[:100]}…: it {m.danger}" for m in members if m.danger]
        person = Person([f"group:{entry.group}"]) if entry.group else entry.person
        return [
            Delivery(
                person,
                member,
                member.path,
                str(upload.time),
                serial=upload.serial,
                is_replaced=is_replaced,
                group=entry.group,
                is_for_group=bool(entry.group),
                upload=upload.id,
            )
            for member in members
            if not member.danger
        ]

    def _member(self, file: File) -> Member:
        path = self.folder / digest([self.site.home, file.version])
        if not path.exists():
            if len(content := self.site.download(file)) != file.size:
                raise Refused(f"{file.name} did not come whole. Collect again.")
            with replacing(path) as new:
                new.write_bytes(content)
        return file_member(file.name, path)


def _text(moment: datetime | None) -> str | None:
    return str(moment.astimezone(UTC)) if moment else None
