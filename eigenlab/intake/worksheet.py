"""Take in what an LMS's sheet says about each hand-in: its time, group and due date."""

from datetime import UTC, datetime, timedelta

from ..course.folder import CourseFolder
from ..lms.system import Delivery
from ..lms.table import Row
from .attempts import Attempts
from .dates import parse_time
from .due_dates import due_dates, is_another_zone, refuse_other_due
from .groups import Groups
from .lms_records import LmsRecord
from .people import People
from .rosters import Roster


class Worksheet:
    def __init__(self, course: CourseFolder, assignment: str, roster: Roster, people: People):
        self._course, self._assignment, self._table = course, assignment, roster.table
        self._zone, self.shift = course.lateness.zone, timedelta()
        self._rows = {
            student: (row, details)
            for person, row in roster.rows.items()
            if (student := people.owner_of(person))
            and (details := roster.lms.details(roster.table, row))
        }

    @property
    def has_times(self) -> bool:
        return any(details.time for _, details in self._rows.values())

    def update(self, records: dict[str, LmsRecord]) -> list[str]:
        """Return what the instructor should know."""
        dues = {s: self._time(row, details.due) for s, (row, details) in self._rows.items()}
        given = set(filter(None, dues.values()))
        class_due, ours = min(given, default=None), None
        if class_due and (ours := due_dates(self._course).get(self._assignment)):
            if (local := ours.replace(tzinfo=None, second=0)) in given:
                class_due = local
            refuse_other_due(self._table.name, class_due.replace(tzinfo=ours.tzinfo), ours)
        unchecked = next(
            (o.class_due for o in records.values() if o.class_due and not o.is_fetched), None
        )
        if (
            class_due
            and unchecked
            and is_another_zone(shift := class_due - parse_time(unchecked, None))
        ):
            self.shift = shift

        notes, is_old = [], any(map(self._is_behind, self._rows))
        for student, (row, details) in self._rows.items():
            own, due = records.setdefault(student, LmsRecord()), dues[student]
            dates = [self._time(row, details.extension), due if due != class_due else None]
            # Nothing need show that a sheet is an old one, so it takes no extension away.
            kept = self._time(row, own.extension or "") if not self.shift else None
            latest = max(filter(None, [*dates, kept]), key=self._in_zone, default=None)
            own.extension = str(latest) if latest else None
            if latest and latest.replace(tzinfo=None) not in dates:
                notes.append(f"{student}: the extension to {latest} from an earlier sheet stays")
            if not own.is_fetched:
                own.class_due = None if ours else str(class_due) if class_due else own.class_due
            if not is_old:
                own.group_name, own.is_draft = details.group, details.is_draft
        return notes

    def give_times(self, work: dict[str, list[Delivery]], groups: Groups) -> None:
        for student, files in work.items():
            members = groups.with_partners(student) if files[0].is_for_group else [student]
            for row, details in (self._rows[member] for member in members if member in self._rows):
                for file in (file for file in files if details.time and not file.time):
                    file.time, file.time_from = details.time, f"{self._table.name}, line {row.line}"

    def _is_behind(self, student: str) -> bool:
        row, details = self._rows[student]
        stored = Attempts.of(self._course, self._assignment, student)
        if not (time := self._time(row, details.time)) or not (
            latest := stored.time_of(stored.current)
        ):
            return False
        return self._in_zone(time) < latest + self.shift

    def _time(self, row: Row, text: str) -> datetime | None:
        try:
            return parse_time(text, None) if text else None
        except ValueError as error:
            raise self._table.error(row, f"{text!r} {error}.") from error

    def _in_zone(self, moment: datetime) -> datetime:
        return parse_time(moment, self._zone or UTC)
