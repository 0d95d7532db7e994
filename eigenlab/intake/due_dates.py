"""The assignments' due dates, and whether an LMS's sheet agrees with them."""

from datetime import datetime, timedelta

from ..course.folder import CourseFolder
from ..course.settings import CONFIG_FILE
from ..errors import EigenlabError
from .dates import parse_time


def due_dates(course: CourseFolder) -> dict[str, datetime]:
    settings, known, dues = course.lateness, set(course.assignments()), {}
    for name in ("due", "by_assignment"):
        if unknown := getattr(settings, name).keys() - known:
            raise EigenlabError(
                f"{CONFIG_FILE}: c.Lateness.{name} names {min(unknown)!r}, which is no assignment."
            )
    for assignment, value in (item for item in settings.due.items() if item[1] is not None):
        if not settings.zone:
            raise EigenlabError(
                f"{CONFIG_FILE}: {assignment} has a due date, but the course has no time zone. "
                'Add a line such as: c.Lateness.time_zone = "Europe/Berlin"'
            )
        try:
            dues[assignment] = parse_time(value, settings.zone).astimezone(settings.zone)
        except ValueError as error:
            raise EigenlabError(f"{CONFIG_FILE}: the due date {value!r} {error}.") from error
    return dues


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
