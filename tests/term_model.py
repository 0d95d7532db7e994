"""The truth about a small term, worked out with none of the grader's code."""

import math
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

DUE = {"hw": datetime(2026, 10, 2, 17), "hw2": datetime(2026, 10, 5, 17)}
DAY = timedelta(days=1)
SLIP_DAYS = 1
# Whether `quadruple` is right, and the written answer. None is a damaged file.
WORKS = [(True, "One."), (False, "One."), (True, "Two."), None]


@dataclass
class Folder:
    """All that is stored under one student's name for one assignment."""

    uploads: dict = field(default_factory=dict)  # the work, by the time on the LMS's clock
    graded: tuple | None = None  # the work and the release
    answer: str | None = None
    ticks: tuple | None = None  # or ("full",)
    is_reopened: bool = False

    @property
    def work(self):
        return self.uploads[max(self.uploads)]


@dataclass
class Term:
    students: list
    zone: str = "Europe/Berlin"
    pair: tuple = ()  # who work together on hw
    test_points: dict = field(default_factory=lambda: dict.fromkeys(DUE, 3))
    first_item: int = 3  # the rubric's other item has the rest of 4 points
    folders: dict = field(default_factory=dict)  # these four are by assignment and student
    granted: dict = field(default_factory=dict)  # dates, from the LMS or a forgotten partner
    extensions: dict = field(default_factory=dict)  # days, or a date in UTC
    adjustments: dict = field(default_factory=dict)

    def group(self, assignment, student):
        return self.pair if assignment == "hw" and student in self.pair else (student,)

    def owner(self, assignment, student):
        """The latest work counts. Of two copies, one that is marked or graded does."""
        have = {
            m: f
            for m in self.group(assignment, student)
            if (f := self.folders.get((assignment, m)))
        }
        if not have:
            return None
        work = max(have.values(), key=lambda folder: max(folder.uploads)).work
        copies = sorted(member for member in have if have[member].work == work)
        return max(copies, key=lambda m: (have[m].ticks is not None, have[m].graded is not None))

    def own_due(self, assignment, student):
        """On the course's clock."""
        dates = [DUE[assignment], *self.granted.get((assignment, student), [])]
        if isinstance(own := self.extensions.get((assignment, student)), int):
            dates.append(DUE[assignment] + own * DAY)
        elif own:
            dates.append(own.astimezone(ZoneInfo(self.zone)).replace(tzinfo=None))
        return max(dates)

    def days_late(self, assignment, student):
        owner, group = self.owner(assignment, student), self.group(assignment, student)
        if not owner or self.adjustments.get((assignment, student)) == "excused":
            return 0
        work = self.folders[assignment, owner].work
        uploads = [self.folders.get((assignment, m), Folder()).uploads for m in group]
        first = min(time for own in uploads for time in own if own[time] == work)
        due = max(self.own_due(assignment, member) for member in group)
        return max(0, math.ceil((first - due) / DAY))

    def standing(self, assignment, student):
        """The status and the score."""
        owner, change = self.owner(assignment, student), self.adjustments.get((assignment, student))
        if change == "excused":
            return "excused", None
        if not owner:
            return ("missing", None) if change is None else ("graded", max(change, 0))
        folder, test = self.folders[assignment, owner], self.test_points[assignment]
        if folder.graded != (folder.work, test):
            return "stale", None
        if folder.work is None:
            return "unreadable", None
        items = {"a": self.first_item, "b": 4 - self.first_item, "full": 4}
        earned = 3 + test * folder.work[0] + sum(items[tick] for tick in folder.ticks or ())
        spent = self.days_late("hw", student) * (assignment == "hw2")
        days = max(0, self.days_late(assignment, student) - max(0, SLIP_DAYS - spent))
        score = max(0, max(0, earned - (7 + test) * days / 10) + (change or 0))
        is_open = folder.ticks is None or folder.is_reopened
        return "needs-marking" if is_open else "graded", round(score, 6)

    def standings(self):
        return {(a, s): self.standing(a, s) for a in DUE for s in self.students}

    def slip_days_left(self, student):
        return max(0, SLIP_DAYS - sum(self.days_late(a, student) for a in DUE))

    def collect(self, assignment, uploads, overrides):
        for student, (time, work) in uploads.items():
            self.folders.setdefault((assignment, student), Folder()).uploads[time] = work
        for student, date in overrides.items():
            self.granted.setdefault((assignment, student), []).append(date)

    def grade(self, assignment):
        for owner in {self.owner(assignment, student) for student in self.students} - {None}:
            folder = self.folders[assignment, owner]
            folder.graded = folder.work, self.test_points[assignment]
            if folder.work:
                folder.is_reopened |= folder.ticks is not None and folder.work[1] != folder.answer
                folder.answer = folder.work[1]

    def forget(self, student):
        """Their partner keeps the work, the marks and the due date."""
        for partner in set(self.group("hw", student)) - {student}:
            self.granted.setdefault(("hw", partner), []).append(self.own_due("hw", student))
            if owner := self.owner("hw", student):
                both = [self.folders.get(("hw", m), Folder()).uploads for m in self.pair]
                self.folders["hw", partner] = self.folders["hw", owner]
                self.folders["hw", partner].uploads = both[0] | both[1]
            self.pair = (partner,)
        self.students.remove(student)
        self.pair = tuple(member for member in self.pair if member != student)
        for each in (self.folders, self.granted, self.extensions, self.adjustments):
            for assignment in DUE:
                each.pop((assignment, student), None)
