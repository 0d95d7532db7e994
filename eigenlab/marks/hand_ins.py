"""Which hand-in counts for a student, who may share it with a group."""

from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property

from ..course.folder import CourseFolder
from ..course.released import handed_in
from ..files import MB, digest_files
from ..intake.groups import Groups
from ..notebooks.receipts import handed_in_at, receipt_in


@dataclass
class Shared:
    copies: list[str]  # the members who have the hand-in that counts
    others: list[str] = field(default_factory=list)  # those who have a different one


class HandIns:
    def __init__(
        self,
        course: CourseFolder,
        assignment: str,
        groups: Groups,
        is_past_cutoff: Callable[[str, datetime], bool],
    ) -> None:
        self._course, self._assignment, self._groups = course, assignment, groups
        self._is_past_cutoff = is_past_cutoff
        self._shared: dict[str, Shared] = {}

    def shared_by(self, student: str) -> Shared:
        """The latest of a group's hand-ins counts, unless it missed the cut-off."""
        if (group := self._groups.of.get(student)) is None:
            return Shared([student])
        if group not in self._shared:
            alike: dict[tuple[str, ...], list[str]] = {}
            holders = self._holders(student)
            for member in holders:
                alike.setdefault(self._content(member) if holders[1:] else (), []).append(member)
            copies = max(alike.values(), key=self._recency, default=[])
            self._shared[group] = Shared(copies, [m for m in holders if m not in copies])
        return self._shared[group]

    def work_of(self, student: str, marked: Collection[str]) -> str:
        """Of several copies, one that is `marked` by hand, or graded, stays the one that counts."""
        copies = self.shared_by(student).copies
        return max(copies, key=lambda m: (m in marked, m in self._graded), default=student)

    def timed_by(self, student: str) -> str:
        """The member whose hand-in's time counts. No file is read where the times all agree."""
        members = self._holders(student) if student in self._groups.of else [student]
        if len(set(map(self._time, members))) > 1:
            members = self.shared_by(student).copies
        return self._first(members) if members else student

    def _first(self, members: list[str]) -> str:
        times = {member: time for member in members if (time := self._time(member))}
        return min(times, key=times.__getitem__, default=members[0])

    def _recency(self, copies: list[str]) -> tuple[bool, float, int, bool]:
        time = self._time(first := self._first(copies))
        serial = receipt_in(self._course.path("submitted", self._assignment, first)).get("serial")
        return (
            not (time and self._is_past_cutoff(first, time)),
            time.timestamp() if time else 0,
            serial if isinstance(serial, int) else 0,
            any(member in self._graded for member in copies),
        )

    def _holders(self, student: str) -> list[str]:
        members = self._groups.with_partners(student)
        return [m for m in members if handed_in(self._course, self._assignment, m)]

    def _time(self, student: str) -> datetime | None:
        with suppress(ValueError):
            return handed_in_at(self._course.path("submitted", self._assignment, student))
        return None

    def _content(self, student: str) -> tuple[str, ...]:
        """The same for the same files, whatever they are called."""
        limit = self._course.limits.file_mb * MB
        paths = handed_in(self._course, self._assignment, student).values()
        try:
            return tuple(sorted(digest_files({"": path}, limit) for path in paths))
        except OSError:
            return (student,)

    @cached_property
    def _graded(self) -> set[str]:
        return set(self._course.students_in("autograded", self._assignment))
