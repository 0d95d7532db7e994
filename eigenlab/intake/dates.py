"""Dates as people and learning management systems spell them."""

import re
from contextlib import suppress
from datetime import date, datetime, time, tzinfo
from functools import lru_cache

_LONGEST = 120
_END_OF_DAY = time(23, 59, 59)
_EXAMPLE = "write it like 2027-02-12 17:00"
# A time with no colon: 17, 1700, 17h, 17h30, 17.30 or 17 Uhr.
_SHORT_TIME = re.compile(
    r"(?P<day>[^:]+?)(?:,? (?:at |um |à |@ ?)?|(?<=\d)[T,])(?P<hour>\d\d?)"
    r"(?: ?[hH.]? ?(?P<minute>\d\d))?(?P<unit> ?(?i:h|hrs?|hours|uhr))?"
    r"(?P<zone> ?(?:Z|[A-Z]{3,4}|[+-]\d\d:?\d\d))?"
)


def parse_time(value: object, zone: tzinfo) -> datetime:
    """Read a moment, in `zone` unless it names one. A bare date means the end of that day.

    Raises ValueError, whose message completes a sentence that starts with the value.
    """
    if isinstance(value, datetime):
        moment = value
    elif isinstance(value, date):
        moment = datetime.combine(value, _END_OF_DAY)
    else:
        moment = _parsed(" ".join(str(value).split()))
    return moment if moment.tzinfo else moment.replace(tzinfo=zone)


@lru_cache(maxsize=4096)
def _parsed(text: str) -> datetime:
    if len(text) > _LONGEST:
        raise ValueError(f"is not a date; {_EXAMPLE}")
    with suppress(ValueError):
        return datetime.combine(date.fromisoformat(text), _END_OF_DAY)
    text = _with_colon(text)
    with suppress(ValueError):
        if re.match(r"[\d-]+[T ]\d", text):
            return datetime.fromisoformat(text)
    from dateparser.date import DateDataParser

    orders = ["YMD"] if re.match(r"\d{4}\D", text) else ["DMY", "MDY"]
    if re.match(r"\d\d?\.\d\d?\.\d", text):
        orders = ["DMY"]  # nobody puts the month first with dots
    settings = {"STRICT_PARSING": True, "PARSERS": ["absolute-time"], "RETURN_TIME_AS_PERIOD": True}
    readings = [
        DateDataParser(settings={**settings, "DATE_ORDER": order}).get_date_data(text)
        for order in orders
    ]
    moments: dict[datetime, str] = {r.date_obj: r.period for r in readings if r.date_obj}
    if not moments:
        raise ValueError(f"is not a date; {_EXAMPLE}")
    if len(moments) > 1:
        raise ValueError(f"could have the day or the month first; {_EXAMPLE}")
    moment, period = moments.popitem()
    if period == "time":
        return moment
    numbers = [int(number) for number in re.findall(r"\d+", text)]
    parts = {moment.day, moment.month, moment.year, moment.year % 100}
    if len(numbers) > 3 or not parts.issuperset(numbers):
        raise ValueError(f"has a time that cannot be read; {_EXAMPLE}")
    return datetime.combine(moment, _END_OF_DAY, moment.tzinfo)


def _with_colon(text: str) -> str:
    if not (found := _SHORT_TIME.fullmatch(text)):
        return text
    day, hour = found["day"], found["hour"]
    count = len(re.findall(r"\d+", day))
    has_month_name = count == 2 and re.search(r"\d{4}", day) and re.search(r"[^\W\d]{3}", day)
    if not (count == 3 or has_month_name or re.fullmatch(r"\d{8}", day)):
        return text  # the last number is part of the date
    if not (found["minute"] or found["unit"] or hour.startswith("0")) and int(hour) < 12:
        raise ValueError(f"could be in the morning or the evening; {_EXAMPLE}")
    return f"{day} {hour:0>2}:{found['minute'] or '00'}{found['zone'] or ''}"
