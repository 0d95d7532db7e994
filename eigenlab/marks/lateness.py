"""How late a hand-in is, and what that costs. It is worked out afresh whenever marks are read."""

import math
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import cached_property

from ..course.database import transaction
from ..course.folder import CourseFolder
from ..intake.adjustments import Adjustment, read_adjustments
from ..intake.attempts import HELD_BACK
from ..intake.dates import handed_in_at, parse_time
from ..intake.due_dates import due_dates, refuse_other_due, zoned
from ..intake.extensions import read_extensions
from ..intake.groups import read_groups
from ..intake.lms_records import LmsRecord, load_records
from ..intake.people import People
from ..lms import system_named
from ..notebooks.receipts import receipt_in
from .hand_ins import HandIns
from .late_plugin import late_plugin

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
    seconds: float = 0  # those that the course's late plugin is to charge for


class LatePolicy:
    """An assignment's deadlines, with the groups and adjustments on which they depend."""

    def __init__(self, course: CourseFolder, assignment: str, people: People) -> None:
        self.course, self.assignment, self._people = course, assignment, people
        self._settings, self._zone = course.lateness.of(assignment), course.lateness.zone or UTC
        with transaction(course) as db:
            self._dues, self.records = due_dates(course, db), load_records(db, assignment)
        self.due, self.plugin = self._dues.get(assignment), late_plugin(course, assignment)
        for theirs in {own.class_due for own in self.records.values()}:
            if theirs and self.due and not parse_time(theirs, None).tzinfo:
                sheet = f"The sheet that was collected with {assignment}"
                refuse_other_due(sheet, self._time(theirs), self.due)
        self._extensions, extended = read_extensions(
            course, assignment, people, self.due, self.records
        )
        self.groups = read_groups(course, assignment, people, self.records)
        self.adjustments, adjusted = read_adjustments(course, assignment, people)
        for student in (student for student, own in self.records.items() if own.is_excused):
            if all(each.points is not None for each in self.adjustments.setdefault(student, [])):
                self.adjustments[student].append(Adjustment(None, ""))
        self.warnings = extended.warnings + self.groups.warnings + adjusted.warnings
        self._unmatched = extended.unmatched + adjusted.unmatched
        if self._extensions and not self.due:
            self.warnings.append(f"{assignment} has extensions, but no due date.")
        self.hand_ins = HandIns(course, assignment, self.groups, self._is_past_cutoff)

    def due_for(self, student: str) -> datetime | None:
        """A group has one hand-in, so it has the latest of its members' due dates."""
        if not self.due:
            return None
        return max(self.own_due(m, self.due) for m in self.groups.with_partners(student))

    def lateness_of(self, student: str) -> Late:
        left = budget = int(self.course.lateness.slip_days)
        for policy in self._term:
            left -= (each := policy._lateness(student, left)).slip_days
            if policy is self:
                late = each
        if self.due and (due := self.due_for(student)) and due != self.due:
            whose = "Your" if self.own_due(student, self.due) == due else "Your group's"
            what = "extension moved the due date to" if due > self.due else "due date was"
            late.remarks.insert(0, f"{whose} {what} {self.shown(due)}.")
        if budget and self.due:
            elsewhere = budget - left - late.slip_days
            late.remarks.append(
                f"This used {counted(late.slip_days, 'slip day')}. " * bool(late.slip_days)
                + f"Other assignments used {counted(elsewhere, 'slip day')}. " * bool(elsewhere)
                + f"You have {left} of {counted(budget, 'slip day')} left."
            )
        return late

    def is_as_adopted(self, student: str, due: str) -> bool:
        """Whether nbgrader's penalty stands: the date is the same, and no rule of ours is set."""
        rules, now = self._settings, self.due_for(student)
        rate = rules.percent_per_hour or (rules.percent_per_day and not self.plugin)
        has_rules = rate or rules.slip_days or rules.grace_minutes or rules.cutoff_days is not None
        return not has_rules and now == (parse_time(due, UTC) if due else None)

    @property
    def unmatched(self) -> list[str]:
        """The rows that fit no one, of those on which this assignment's marks depend."""
        return [row for policy in self._term for row in policy._unmatched]

    def _time(self, text: str) -> datetime:
        return zoned(parse_time(text, self.course.lateness.zone), f"the LMS's date {text}")

    def shown(self, moment: datetime) -> str:
        return f"{moment.astimezone(self._zone):%Y-%m-%d %H:%M %Z}"

    def own_due(self, student: str, due: datetime) -> datetime:
        """An extension never shortens, but one of 0 days withdraws any other."""
        if (own := self._extensions.get(student)) == timedelta():
            return due
        record = self.records.get(student, LmsRecord())
        dates = list(map(self._time, filter(None, [record.extension, record.group_due])))
        if own:
            dates += [due, due + own if isinstance(own, timedelta) else own]
        # A connected LMS may give a section an earlier date than the class's.
        return max([self._time(record.own_due) if record.own_due else due, *dates])

    def _lateness(self, student: str, slip_days: int) -> Late:
        due, copies = self.due_for(student), self.hand_ins.copies(student)
        receipt = receipt_in(self.hand_ins.of(copies[0]).current) if copies else {}
        if not (due and (arrived := self.hand_ins.arrived(student))):
            text = "marked late by the LMS, which gave no time" * bool(receipt.get("late"))
            # Where the system does give times, a hand-in without one may be any amount late.
            is_odd = bool(due and system_named(receipt.get("system")).advice_on_times)
            return Late(description=text, needs_attention=is_odd, is_untimed=bool(due or text))
        if not self.course.lateness.zone:
            given = handed_in_at(self.hand_ins.of(copies[0]).current, None)
            zoned(given or arrived, f"the time of {student}'s hand-in")
        is_excused = any(each.points is None for each in self.adjustments.get(student, ()))
        late = Late() if is_excused else self._charge(student, arrived, due, slip_days)
        if receipt.get(HELD_BACK):
            late.remarks.append(
                f"A later attempt missed the cut-off, so that of {self.shown(arrived)} counts."
            )
        return late

    def _charge(self, student: str, exact: datetime, due: datetime, slip_days: int) -> Late:
        rules, arrived = self._settings, _minute(exact)
        if arrived.timestamp() - due.timestamp() <= 60 * rules.grace_minutes:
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
            text = f"{counted(count, unit)} late, and after the cut-off {times}"
            return Late(days, 100, text, True, "Work after the cut-off earns nothing.")
        if self.plugin:
            late = Late(days, 0, f"{counted(count, unit)} late {times}", slip_days=spent)
            late.seconds = (exact.timestamp() - (due + spent * _DAY).timestamp()) * bool(charged)
            return late
        percent = min(charged * rate, rules.cap_percent, 100)
        cap = f", up to {rules.cap_percent:g}%" * (rules.cap_percent < 100)
        rule = f"Each {unit} or part of one costs {rate:g}% of the assignment's points{cap}."
        if spent:
            rule += f" Slip days leave {counted(charged, unit)} to pay for."
        return Late(days, percent, f"{counted(count, unit)} late {times}", False, rule, spent)

    def _is_past_cutoff(self, student: str, arrived: datetime) -> bool:
        rules = self._settings
        if rules.cutoff_days is None or not (due := self.due_for(student)):
            return False
        cutoff = due.astimezone(self._zone) + min(rules.cutoff_days, _LONGEST_CUTOFF_DAYS) * _DAY
        return _minute(arrived).timestamp() - cutoff.timestamp() > 60 * rules.grace_minutes

    @cached_property
    def _term(self) -> list["LatePolicy"]:
        """The assignments that share slip days with this one, in the order of their due dates."""
        if not (self.course.lateness.slip_days and self.due):
            return [self]
        return [
            self if name == self.assignment else LatePolicy(self.course, name, self._people)
            for name in sorted(self._dues, key=lambda name: (self._dues[name], name))
        ]


def _minute(moment: datetime) -> datetime:
    """23:59:30 is still 23:59, as a person reads a clock."""
    return moment.replace(second=0, microsecond=0)


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"
