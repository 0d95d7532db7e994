"""Brightspace: a folder for each upload, with a name and a time, and ids that its sheet lacks."""

import re

from .person import person_with, split_name
from .system import Context, Delivery, Matches, System
from .table import Table


class Brightspace(System):
    name = "Brightspace"
    file_name = re.compile(
        r"(?P<prefix>(?P<user>[0-9]+)-[0-9]+ - (?P<name>[^/]+?) - "
        r"(?P<day>(?:(?! - )[^/])*?[0-9]{4}),?\s"
        r"(?P<hour>[0-9]{1,2})[:_]?(?P<minute>[0-9]{2})\s?"
        r"(?P<half>[AaPp]\.?[Mm]\.?)?(?:/| - ))(?P<file>.+)"
    )
    sends_uploads_apart = True
    key_headings = ("orgdefinedid", "endoflineindicator")
    column_suffix = r"\s*Points Grade\s*(<.*>)?$"
    maximum_in_title = r"Max ?Points:\s*([\d.,]+)"

    def deliveries(self, matches: Matches, context: Context) -> list[Delivery]:
        deliveries = []
        for member, found in matches:
            person = person_with({"brightspace": found["user"]}, *split_name(found["name"]))
            time = f"{found['day']} {found['hour']}:{found['minute']} {found['half'] or ''}"
            deliveries.append(Delivery(person, member, found["file"], time, found["prefix"]))
        return deliveries

    def owns(self, table: Table) -> bool:
        return any(
            name in self.key_headings or "numericmaxpoints" in name for name in table.headings
        )
