"""How late a hand-in is, and what that costs. It is worked out afresh whenever marks are read."""

import math
from dataclasses import dataclass
from datetime import datetime, timedelta

from ..course.folder import Course
from ..course.settings import CONFIG_FILE
from ..errors import EigenlabError
from ..intake.dates import parse_time
from ..intake.extensions import read_extensions
from ..intake.people import People
from ..notebooks.receipts import TIMESTAMP_FILE, handed_in_at, receipt_in


@dataclass
class Late:
    days: int = 0
    percent: float = 0
    description: str = ""
    needs_attention: bool = False


class LatePolicy:
    def __init__(self, course: Course, assignment: str, people: People) -> None:
        self._course, self._assignment, self._settings = course, assignment, course.lateness
        self._zone = self._settings.zone
        self.due = self._due_date()
        self._extensions, self.warnings = read_extensions(course, assignment, people)
        if self._extensions and not self.due:
            self.warnings.append(f"{assignment} has extensions, but no due date in {CONFIG_FILE}.")

    def lateness_of(self, student: str) -> Late:
        folder = self._course.path("submitted", self._assignment, student)
        try:
            arrived = handed_in_at(folder)
        except ValueError:
            return Late(description=f"{TIMESTAMP_FILE} does not hold a time", needs_attention=True)
        extension = self._extensions.get(student)
        if not arrived:
            if not receipt_in(folder).get("late"):
                return Late()
            excuse = ", and there is an extension" if extension else ""
            text = f"marked late by the LMS, which gave no time{excuse}; no penalty is applied"
            return Late(description=text, needs_attention=True)
        if not self.due:
            return Late()

        due = self.due + extension if isinstance(extension, timedelta) else extension or self.due
        if arrived - due <= timedelta(minutes=self._settings.grace_minutes):
            return Late()
        # Days follow the wall clock, so that a change to summer time moves no one into a new day.
        by_the_clock = arrived.astimezone(self._zone) - due.astimezone(self._zone)
        days = max(1, math.ceil(by_the_clock / timedelta(days=1)))
        percent = min(days * self._settings.percent_per_day, self._settings.cap_percent, 100)
        times = [f"{moment.astimezone(self._zone):%Y-%m-%d %H:%M %Z}" for moment in (arrived, due)]
        text = f"{days} day{'s' * (days > 1)} late (handed in {times[0]}, due {times[1]})"
        return Late(days, percent, text)

    def _due_date(self) -> datetime | None:
        if unknown := self._settings.due.keys() - set(self._course.assignments()):
            raise EigenlabError(
                f"{CONFIG_FILE}: c.Lateness.due names {min(unknown)!r}, which is no assignment."
            )
        if (value := self._settings.due.get(self._assignment)) is None:
            return None
        try:
            return parse_time(value, self._zone)
        except ValueError as error:
            raise EigenlabError(f"{CONFIG_FILE}: the due date {value!r} {error}.") from error
