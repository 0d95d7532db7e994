"""Which hand-in counts for a student, who may share it with a group, and when it came."""

from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from pathlib import Path

from ..course.folder import CourseFolder
from ..course.released import handed_in
from ..errors import EigenlabError
from ..files import MB, digest_files, files_under
from ..intake.attempts import HELD_BACK, Attempts
from ..intake.dates import handed_in_at
from ..intake.groups import Groups
from ..notebooks.receipts import RECEIPT_FILE, TIMESTAMP_FILE, receipt_in


@dataclass
class HandIns:
    course: CourseFolder
    assignment: str
    groups: Groups
    is_past_cutoff: Callable[[str, datetime], bool]
    _alike: dict[str, list[list[str]]] = field(default_factory=dict)  # by group

    def copies(self, student: str) -> list[str]:
        """The members who have the hand-in that counts: the latest, unless it was cut off."""
        versions = self.versions(student)
        return max(versions, key=self._recency) if versions[1:] else sum(versions, [])

    def versions(self, student: str) -> list[list[str]]:
        """The members of their group who handed in, with those whose work is the same together."""
        if (group := self.groups.of.get(student)) is None:
            return [[student]]
        if group not in self._alike:
            alike = defaultdict(list)
            members = self.groups.members[group]
            members = [m for m in members if handed_in(self.course, self.assignment, m)]
            for member in members:
                alike[self._content(self.of(member).current) if members[1:] else ()].append(member)
            self._alike[group] = list(alike.values())
        return self._alike[group]

    def work_of(self, student: str, marked: Collection[str]) -> str:
        """Of several copies, one that is `marked` by hand, or graded, stays the one that counts."""
        return max(
            self.copies(student), key=lambda m: (m in marked, m in self._graded), default=student
        )

    def arrived(self, student: str) -> datetime | None:
        """When the work that counts first came, from any member and in any attempt."""
        if not (copies := self.copies(student)):
            return None
        own, restored = self.of(copies[0]), self.to_restore(copies[0])
        try:
            handed_in_at(counted := own.by_time()[restored] if restored else own.current, own.zone)
        except ValueError as error:
            raise EigenlabError(str(error)) from error
        stored = (self.of(member).by_time() for member in self.groups.with_partners(student))
        times = [time for each in stored for time in each if self._is_same(each[time], counted)]
        return min(times, default=None)

    def to_restore(self, student: str) -> datetime | None:
        """The time of the attempt that counts, if it is not the one in submitted/."""
        attempts = self.of(student)
        if not (time := attempts.time_of(attempts.current)):
            return None
        if not (self.is_past_cutoff(student, time) or receipt_in(attempts.current).get(HELD_BACK)):
            return None
        times = attempts.by_time()
        best = max([each for each in times if not self.is_past_cutoff(student, each)] or times)
        return None if best == time else best

    def of(self, student: str) -> Attempts:
        return Attempts.of(self.course, self.assignment, student)

    def _recency(self, copies: list[str]) -> tuple[bool, float, int, bool]:
        stored = [self.of(member) for member in copies]
        times = [time for each in stored for time in each.by_time()]
        in_time = [time for time in times if not self.is_past_cutoff(copies[0], time)]
        return (
            bool(in_time or not times),
            max((time.timestamp() for time in in_time or times), default=0),
            max(receipt_in(each.current).get("serial", 0) for each in stored),
            not self._graded.isdisjoint(copies),
        )

    def _is_same(self, one: Path, other: Path) -> bool:
        """As they were collected, or as they are now."""
        return (
            one == other
            or receipt_in(one).get("digest", 0) == receipt_in(other).get("digest")
            or self._content(one) == self._content(other)
        )

    def _content(self, folder: Path) -> tuple[str, ...]:
        """The same for the same files, whatever they are called."""
        paths = [
            p for n, p in files_under(folder).items() if n not in (TIMESTAMP_FILE, RECEIPT_FILE)
        ]
        try:
            return tuple(
                sorted(digest_files({"": p}, self.course.limits.file_mb * MB) for p in paths)
            )
        except OSError:
            return (str(folder),)

    @cached_property
    def _graded(self) -> set[str]:
        return set(self.course.students_in("autograded", self.assignment))
