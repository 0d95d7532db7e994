"""Dates as people and learning management systems spell them."""

import re
from contextlib import suppress
from datetime import date, datetime, time, tzinfo
from functools import lru_cache
from pathlib import Path

from ..notebooks.receipts import TIMESTAMP_FILE

_LONGEST = 120
_END_OF_DAY = time(23, 59)
_EXAMPLE = "write it like 2027-02-12 17:00"


def parse_time(value: object, zone: tzinfo | None) -> datetime:
    """Read a moment, in `zone` unless it names one. A bare date means the end of that day.

    Raises ValueError, whose message completes a sentence that starts with the value.
    """
    if isinstance(value, datetime):
        return value if value.tzinfo else value.replace(tzinfo=zone)
    moment = _parsed(" ".join(str(value).split()))
    if not (name := moment.tzname()):
        return moment.replace(tzinfo=zone)
    if not name.isalpha() or name in ("UTC", "GMT", "Z"):
        return moment
    # Letters such as IST stand for several zones, so only the course's own are understood.
    for fold in (0, 1):
        if (local := moment.replace(tzinfo=zone, fold=fold)).tzname() == name:
            return local
    raise ValueError(
        f"is in {name}, which c.Lateness.time_zone is not that day; give an offset such as -08:00"
    )


def handed_in_at(folder: Path, zone: tzinfo | None) -> datetime | None:
    """The time in a hand-in's timestamp file. Raises ValueError if that is not a time."""
    path = folder / TIMESTAMP_FILE
    text = path.read_text("utf-8-sig", "replace").strip() if path.is_file() else ""
    try:
        return parse_time(text, zone) if text else None
    except ValueError as error:
        raise ValueError(f"{path}: {text[:_LONGEST]!r} {error}.") from error


@lru_cache(maxsize=4096)
def _parsed(text: str) -> datetime:
    with suppress(ValueError):
        return datetime.combine(date.fromisoformat(text), _END_OF_DAY)
    with suppress(ValueError):
        if re.match(r"[\d-]{10}[T ]\d\d:", text):
            return datetime.fromisoformat(text.replace(" UTC", "Z"))
    from dateparser.date import DateDataParser  # slow to import

    orders = ["YMD"] if re.match(r"\d{4}\D", text) else ["DMY", "MDY"]
    if re.match(r"\d\d?\.\d\d?\.\d", text):
        orders = ["DMY"]  # nobody puts the month first with dots
    settings = {"STRICT_PARSING": True, "PARSERS": ["absolute-time"], "RETURN_TIME_AS_PERIOD": True}
    parsers = [DateDataParser(settings=settings | {"DATE_ORDER": order}) for order in orders]
    found = [parser.get_date_data(text) for parser in parsers if len(text) <= _LONGEST]
    moments: dict[datetime, str] = {each.date_obj: each.period for each in found if each.date_obj}
    if len(moments) != 1:
        problem = "could have the day or the month first" if moments else "is not a date"
        raise ValueError(f"{problem}; {_EXAMPLE}")
    moment, period = moments.popitem()
    if period == "time" and re.search(r"\d:\d\d|\d ?[ap]\.?m", text, re.IGNORECASE):
        return moment
    # The library drops numbers that it cannot place.
    numbers = [int(number) for number in re.findall(r"\d+", text)]
    if numbers[3:] or set(numbers) - {moment.day, moment.month, moment.year, moment.year % 100}:
        raise ValueError(f"has a time that cannot be read; {_EXAMPLE}")
    return datetime.combine(moment, _END_OF_DAY, moment.tzinfo)
