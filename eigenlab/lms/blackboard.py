"""Blackboard: files with a username and a time, receipts, and columns that end in an id."""

import re
from typing import TYPE_CHECKING

from ..errors import EigenlabError
from ..intake.people import Person, key, split_name
from ..intake.sheets import Row
from .system import Context, Delivery, Matches, System, time_in_name

if TYPE_CHECKING:
    from ..intake.rosters import Roster

_RECEIPT_START = 500  # the name is on its first line


class Blackboard(System):
    name = "Blackboard"
    file_name = re.compile(
        r"(?P<stem>[^/]+?)_attempt_(?P<time>[0-9]{4}(?:-[0-9]{2}){5})(?:\.txt|[_/](?P<file>.+))"
    )
    sends_uploads_apart = True
    column_suffix = r"\s*(\[.*\])?\s*\|\s*\d+$"
    maximum_in_title = r"Total Pts:\s*(?:up to\s*)?([\d.,]+)"

    def deliveries(self, matches: Matches, context: Context) -> list[Delivery]:
        receipts = {}
        for member, found in matches:
            text = "" if found["file"] else member.read().decode("utf-8-sig", errors="replace")
            line = re.match(r"[^:\n]*: *(.*) \(([^()\n]+)\)\s*$", text[:_RECEIPT_START], re.M)
            if line and found["stem"].casefold().endswith(f"_{line[2].casefold()}"):
                receipts[found["stem"]] = line[1], line[2]
        title = _title({found["stem"] for _, found in matches}, receipts, context)
        deliveries = []
        for member, found in (pair for pair in matches if pair[1]["file"]):
            name, login = receipts.get(found["stem"], ("", found["stem"].removeprefix(title)))
            person = Person([key("login", login)], *split_name(name), wanted_id=login)
            when = "{}-{}-{} {}:{}:{}".format(*found["time"].split("-"))
            deliveries.append(
                Delivery(person, member, found["file"], time_in_name(when, member, context))
            )
        return deliveries

    def owns_header(self, header: Row, below: list[Row]) -> bool:
        return bool(re.search(r"\|\s*\d+", " ".join(header.cells)))

    def maximum(self, roster: "Roster", column: int, row: Row) -> str:
        title = roster.header[column]
        if re.search(r"(Percentage|Letter|Text|Complete)\S*\]", title, re.IGNORECASE):
            raise EigenlabError(
                f"{title!r} does not show a score. Make Score its primary display in Blackboard."
            )
        return super().maximum(roster, column, row)


def _title(stems: set[str], receipts: dict[str, tuple[str, str]], context: Context) -> str:
    """Both the assignment's title and a username may hold underscores. Where does the title end?"""
    for stem, (_, login) in receipts.items():
        return stem[: -len(login)]
    first = min(stems)
    titles = [first[: found.end()] for found in re.finditer("_", first)]
    titles = [title for title in titles if all(stem.startswith(title) for stem in stems)]
    if not titles:
        raise EigenlabError("This Blackboard download mixes the files of several assignments.")

    def fit(title: str) -> tuple[int, bool]:
        known = sum(bool(context.people.called(stem.removeprefix(title))) for stem in stems)
        return known, title[:-1].casefold() == context.assignment.casefold()

    best = [title for title in titles if fit(title) == max(map(fit, titles))]
    if len(best) > 1 and fit(best[0])[0]:
        logins = " or ".join(first.removeprefix(title) for title in best)
        raise EigenlabError(f"{first} could be {logins}. Download it again, with its receipts.")
    return best[-1]
