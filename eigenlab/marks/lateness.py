"""How late a hand-in is, and what that costs. It is worked out afresh whenever marks are read."""

import math
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cached_property
from pathlib import Path

from ..course.database import transaction
from ..course.folder import CourseFolder
from ..course.settings import CONFIG_FILE
from ..errors import EigenlabError
from ..intake.adjustments import read_adjustments
from ..intake.attempts import is_held_back, stored_attempts
from ..intake.dates import parse_time
from ..intake.extensions import read_extensions
from ..intake.facts import load_facts
from ..intake.groups import read_groups
from ..intake.people import People
from ..notebooks.receipts import TIMESTAMP_FILE, handed_in_at, receipt_in
from .hand_ins import HandIns

_DAY, _HOUR = timedelta(days=1), timedelta(hours=1)
_LONGEST_CUTOFF_DAYS = 36_500


@dataclass
class Late:
    days: int = 0
    percent: float = 0
    description: str = ""
    needs_attention: bool = False
    rate: str = ""  # the rule that gave `percent`, as a sentence
    slip_days: int = 0  # those that it spent
    remarks: list[str] = field(default_factory=list)
    is_untimed: bool = False


class LatePolicy:
    """An assignment's deadlines, with the groups and adjustments on which they depend."""

    def __init__(self, course: CourseFolder, assignment: str, people: People) -> None:
        self.course, self.assignment, self._people = course, assignment, people
        self._settings, self._zone = course.lateness.of(assignment), course.lateness.zone
        self._dues = _due_dates(course)
        self.due = self._dues.get(assignment)
        with transaction(course) as db:
            self.facts = load_facts(db, assignment)
        granted = {s: own.extension for s, own in self.facts.items() if own.extension}
        self._extensions, self.warnings = read_extensions(course, assignment, people, granted)
        if self._extensions and not self.due:
            self.warnings.append(f"{assignment} has extensions, but no due date in {CONFIG_FILE}.")
        self.groups = read_groups(course, assignment, people, self.facts)
        self.adjustments, warnings = read_adjustments(course, assignment, people)
        self.warnings += self.groups.warnings + warnings
        self.hand_ins = HandIns(course, assignment, self.groups, self._is_past_cutoff)

    def due_for(self, student: str) -> datetime | None:
        """A group has one hand-in, so it has the latest of its members' due dates."""
        if not (due := self.due):
            return None
        own = [self._extensions.get(member) for member in self.groups.with_partners(student)]
        return max(due + each if isinstance(each, timedelta) else each or due for each in own)

    def lateness_of(self, student: str) -> Late:
        left = budget = int(self.course.lateness.slip_days)
        for earlier in self._earlier:
            left -= earlier._lateness(student, left).slip_days
        late, due = self._lateness(student, left), self.due_for(student)
        if due and due != self.due:
            whose = "Your" if student in self._extensions else "Your group's"
            late.remarks.insert(0, f"{whose} extension moved the due date to {self.shown(due)}.")
        if budget and due:
            spent = f"This used {_counted(late.slip_days, 'slip day')}. " * bool(late.slip_days)
            left -= late.slip_days
            late.remarks.append(f"{spent}You have {left} of {_counted(budget, 'slip day')} left.")
        return late

    def attempt_to_restore(self, student: str) -> datetime | None:
        """The time of the attempt that counts, if it is not the one in submitted/."""
        with suppress(ValueError):
            folder = self._folder(student)
            arrived = handed_in_at(folder)
            if arrived and (self._is_past_cutoff(student, arrived) or is_held_back(folder)):
                times = stored_attempts(self.course, self.assignment, student)
                in_time = [time for time in times if not self._is_past_cutoff(student, time)]
                return None if (best := max(in_time or times)) == arrived else best
        return None

    def shown(self, moment: datetime) -> str:
        return f"{moment.astimezone(self._zone):%Y-%m-%d %H:%M %Z}"

    def _lateness(self, student: str, slip_days: int) -> Late:
        holder = self.hand_ins.timed_by(student)
        folder, due = self._folder(holder), self.due_for(student)
        try:
            arrived = self.attempt_to_restore(holder) or handed_in_at(folder)
        except ValueError:
            return Late(description=f"{TIMESTAMP_FILE} does not hold a time", needs_attention=True)
        if not arrived:
            text = "marked late by the LMS, which gave no time"
            return Late(description=text * bool(receipt_in(folder).get("late")), is_untimed=True)
        is_excused = any(each.points is None for each in self.adjustments.get(student, ()))
        late = Late() if not due or is_excused else self._charge(student, arrived, due, slip_days)
        if is_held_back(folder):
            late.remarks.append(
                f"A later attempt missed the cut-off, so that of {self.shown(arrived)} counts."
            )
        return late

    def _charge(self, student: str, arrived: datetime, due: datetime, slip_days: int) -> Late:
        rules = self._settings
        if arrived - due <= timedelta(minutes=rules.grace_minutes):
            return Late()
        # Days follow the wall clock, so that a change to summer time moves no one into a new day.
        due = due.astimezone(self._zone)
        days = max(1, math.ceil((arrived.astimezone(self._zone) - due) / _DAY))
        unit, rate, count = "day", rules.percent_per_day, days
        spent = min(days, slip_days, int(rules.slip_days))
        charged = days - spent
        if rules.percent_per_hour:
            unit, rate = "hour", rules.percent_per_hour
            count, charged = (
                max(0, math.ceil((arrived.timestamp() - start.timestamp()) / _HOUR.seconds))
                for start in (due, due + spent * _DAY)
            )
        times = f"(handed in {self.shown(arrived)}, due {self.shown(due)})"
        if self._is_past_cutoff(student, arrived):
            text = f"{_counted(count, unit)} late, and after the cut-off {times}"
            return Late(days, 100, text, True, "Work after the cut-off earns nothing.")
        percent = min(charged * rate, rules.cap_percent, 100)
        cap = f", up to {rules.cap_percent:g}%" * (rules.cap_percent < 100)
        rule = f"Each {unit} or part of one costs {rate:g}% of the assignment's points{cap}."
        return Late(days, percent, f"{_counted(count, unit)} late {times}", False, rule, spent)

    def _is_past_cutoff(self, student: str, arrived: datetime) -> bool:
        rules = self._settings
        if rules.cutoff_days is None or not (due := self.due_for(student)):
            return False
        cutoff = due.astimezone(self._zone) + min(rules.cutoff_days, _LONGEST_CUTOFF_DAYS) * _DAY
        return arrived - cutoff > timedelta(minutes=rules.grace_minutes)

    def _folder(self, student: str) -> Path:
        return self.course.path("submitted", self.assignment, student)

    @cached_property
    def _earlier(self) -> list["LatePolicy"]:
        """The assignments that have first call on slip days."""
        if not (self.course.lateness.slip_days and self.due):
            return []
        order = sorted(self._dues, key=lambda name: (self._dues[name], name))
        return [
            LatePolicy(self.course, n, self._people) for n in order[: order.index(self.assignment)]
        ]


def _due_dates(course: CourseFolder) -> dict[str, datetime]:
    settings, known, dues = course.lateness, set(course.assignments()), {}
    for name in ("due", "by_assignment"):
        if unknown := getattr(settings, name).keys() - known:
            raise EigenlabError(
                f"{CONFIG_FILE}: c.Lateness.{name} names {min(unknown)!r}, which is no assignment."
            )
    if settings.slip_days % 1:
        raise EigenlabError(f"{CONFIG_FILE}: c.Lateness.slip_days must be a whole number.")
    for assignment, value in settings.due.items():
        try:
            if value is not None:
                dues[assignment] = parse_time(value, settings.zone)
        except ValueError as error:
            raise EigenlabError(f"{CONFIG_FILE}: the due date {value!r} {error}.") from error
    return dues


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"
