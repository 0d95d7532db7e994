"""Dates as people and learning management systems spell them."""

import re
from contextlib import suppress
from datetime import date, datetime, time, tzinfo
from functools import lru_cache


def parse_time(value: object, zone: tzinfo) -> datetime:
    """Read a moment, in `zone` unless it names one. A bare date means the end of that day.

    Raises ValueError, whose message completes a sentence that starts with the value.
    """
    if isinstance(value, datetime):
        moment = value
    elif isinstance(value, date):
        moment = datetime.combine(value, time.max.replace(microsecond=0))
    else:
        text = " ".join(str(value).split())
        moment = _parsed(text)
        if not re.search(
            r"\d[:hT]\d\d|\d ?[ap]\.?m\b|\s\d\d?\.\d\d$|noon|midnight", text, re.IGNORECASE
        ):
            moment = moment.replace(hour=23, minute=59, second=59)
    return moment if moment.tzinfo else moment.replace(tzinfo=zone)


@lru_cache(maxsize=4096)
def _parsed(text: str) -> datetime:
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    import dateparser

    orders = ["YMD"] if re.match(r"\d{4}\D", text) else ["DMY", "MDY"]
    if re.match(r"\d\d?\.\d\d?\.\d", text):
        orders = ["DMY"]  # nobody puts the month first with dots
    settings = {"STRICT_PARSING": True, "PARSERS": ["absolute-time"]}
    readings = {
        dateparser.parse(text, settings={**settings, "DATE_ORDER": order}) for order in orders
    }
    moments: list[datetime] = [reading for reading in readings if reading]
    if not moments:
        raise ValueError("is not a date; write it like 2027-02-12 17:00")
    if len(moments) > 1:
        raise ValueError("could have the day or the month first; write it like 2027-02-12 17:00")
    return moments[0]
