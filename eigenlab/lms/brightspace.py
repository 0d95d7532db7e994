"""Brightspace: a folder for each upload, with a name and a time, and ids that its sheet lacks."""

import re
from typing import TYPE_CHECKING

from ..intake.people import key
from ..intake.sheets import Row
from .system import (
    EMAIL,
    LOGIN,
    Context,
    Delivery,
    Entry,
    Matches,
    System,
    cell,
    named,
    names_in,
    time_in_name,
)

if TYPE_CHECKING:
    from ..intake.rosters import Roster


class Brightspace(System):
    name = "Brightspace"
    file_name = re.compile(
        r"(?P<prefix>(?P<user>[0-9]+)-[0-9]+ - (?P<name>[^/]+?) - "
        r"(?P<day>(?:(?! - )[^/])*?[0-9]{4}),?\s"
        r"(?P<hour>[0-9]{1,2})[:_]?(?P<minute>[0-9]{2})\s?"
        r"(?P<half>[AaPp]\.?[Mm]\.?)?(?:/| - ))(?P<file>.+)"
    )
    sends_uploads_apart = True
    headings = ("orgdefinedid", "endoflineindicator")
    column_suffix = r"\s*Points Grade\s*(<.*>)?$"
    maximum_in_title = r"Max ?Points:\s*([\d.,]+)"

    def deliveries(self, matches: Matches, context: Context) -> list[Delivery]:
        deliveries = []
        for member, found in matches:
            person = named([key("brightspace", found["user"])], found["name"])
            when = f"{found['day']} {found['hour']}:{found['minute']} {found['half'] or ''}"
            time = time_in_name(when, member, context)
            deliveries.append(
                Delivery(person, member, found["file"], time, feedback_prefix=found["prefix"])
            )
        return deliveries

    def owns_header(self, header: Row, below: list[Row]) -> bool:
        return super().owns_header(header, below) or "maxpoints:" in header.raw.casefold()

    def entry(self, roster: "Roster", row: Row, assignment: str) -> Entry:
        """Its sheet may have either id, or both."""
        login = cell(roster, row, *LOGIN)
        ids = {"login": login, "sis": cell(roster, row, "orgdefinedid", "studentid")}
        ids = {kind: value for kind, value in ids.items() if value} or ids
        return Entry(*names_in(roster, row), ids | {"email": cell(roster, row, *EMAIL)}, login)
