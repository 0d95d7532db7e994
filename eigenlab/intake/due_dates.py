"""The assignments' due dates, and whether an LMS's sheet agrees with them."""

from collections import defaultdict
from datetime import UTC, datetime, timedelta

from sqlalchemy import Connection, select

from ..course import tables
from ..course.database import transaction
from ..course.folder import CourseFolder
from ..course.settings import CONFIG_FILE
from ..errors import EigenlabError
from .dates import parse_time

IN_GRADEBOOK = "the gradebook (Formgrader or `nbgrader db`)"


def due_dates(course: CourseFolder, db: Connection | None = None) -> dict[str, datetime]:
    """Each may be set in the settings, the gradebook or a connected LMS, which must agree."""
    if db is None:
        with transaction(course) as db:
            return due_dates(course, db)
    settings, known = course.lateness, set(course.assignments())
    zone, given = settings.zone or UTC, defaultdict[str, dict[str, datetime]](dict)
    for name in ("due", "by_assignment"):
        if unknown := getattr(settings, name).keys() - known:
            raise EigenlabError(
                f"{CONFIG_FILE}: c.Lateness.{name} names {min(unknown)!r}, which is no assignment."
            )
    for name, value in (item for item in settings.due.items() if item[1] is not None):
        try:
            given[name][CONFIG_FILE] = zoned(parse_time(value, settings.zone), f"{name}'s due date")
        except ValueError as error:
            raise EigenlabError(f"{CONFIG_FILE}: the due date {value!r} {error}.") from error
    for row in db.execute(select(tables.assignments)):
        if row.duedate and row.name in known:
            given[row.name][IN_GRADEBOOK] = row.duedate.replace(tzinfo=UTC)
    records = tables.lms_records.c
    for name, text in db.execute(select(records.assignment, records.class_due).distinct()):
        # A worksheet's date has no zone, and serves only to check the course's.
        if text and name in known and (due := parse_time(text, None)).tzinfo:
            given[name]["the LMS"] = due
    unknown = {name for name in given if IN_GRADEBOOK not in given[name]}
    if unknown and course.config.ExchangeCollect.get("before_duedate"):
        raise EigenlabError(
            "c.ExchangeCollect.before_duedate knows only the gradebook's due dates. Set that of "
            f"{min(unknown)} in Formgrader too."
        )
    return {name: agreed(course, f"{name} is due", given[name]).astimezone(zone) for name in given}


def agreed(course: CourseFolder, what: str, given: dict[str, datetime]) -> datetime:
    """The one moment that these places give, to the minute."""
    if len({moment.timestamp() // 60 for moment in given.values()}) > 1:
        zone = course.lateness.zone or UTC
        told = [f"{due.astimezone(zone):%Y-%m-%d %H:%M %Z} in {at}" for at, due in given.items()]
        raise EigenlabError(f"{what} {', but '.join(told)}. Make them agree, or keep only one.")
    return next(iter(given.values()))


def zoned(moment: datetime, what: str) -> datetime:
    if not moment.tzinfo:
        raise EigenlabError(
            f"{CONFIG_FILE}: the course has no time zone, and {what} names none. "
            'Add a line such as: c.Lateness.time_zone = "Europe/Berlin"'
        )
    return moment


def is_another_zone(shift: timedelta) -> bool:
    return timedelta() < abs(shift) < timedelta(days=1) and not shift % timedelta(minutes=15)


def refuse_other_due(sheet: str, theirs: datetime, ours: datetime) -> None:
    """An earlier date in the sheet does no harm, unless another time zone would explain it."""
    ours = ours.replace(second=0)
    if theirs > ours or is_another_zone(theirs - ours):
        raise EigenlabError(
            f"{sheet} has it due {theirs:%Y-%m-%d %H:%M}, and the course {ours:%Y-%m-%d %H:%M}"
            f". If your profile in the LMS is not in {ours.tzinfo}, change it, and collect with a "
            "new sheet. Otherwise make the two dates agree."
        )
