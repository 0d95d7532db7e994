"""Blackboard: files with a username and a time, receipts, and columns that end in an id."""

import re

from ..errors import EigenlabError
from .person import person_with, split_name
from .system import WHO, Context, Delivery, Matches, System
from .table import Row, Table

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
        receipts, deliveries = {}, []
        for member, found in matches:
            text = "" if found["file"] else member.read().decode("utf-8-sig", errors="replace")
            line = re.match(r"[^:\n]*: *(.*) \(([^()\n]+)\)\s*$", text[:_RECEIPT_START], re.M)
            if line and found["stem"].casefold().endswith(f"_{line[2].casefold()}"):
                receipts[found["stem"]] = line[1], line[2]
        titles = [stem[: -len(login)] for stem, (_, login) in receipts.items()]
        title = titles[0] if titles else _title({found["stem"] for _, found in matches}, context)
        for member, found in matches:
            name, login = receipts.get(found["stem"], ("", found["stem"].removeprefix(title)))
            time = "{}-{}-{} {}:{}:{}".format(*found["time"].split("-"))
            person = person_with({"login": login}, *split_name(name))
            deliveries.append(Delivery(person, member, found["file"] or "", time))
        return deliveries

    def owns(self, table: Table) -> bool:
        has_id = any(re.search(r"\|\s*\d+\s*$", cell) for cell in table.header.cells)
        return has_id and table.column(*WHO) is not None

    def maximum(self, table: Table, column: int, row: Row) -> str:
        if re.search(r"(?i)(Percentage|Letter|Text|Complete)\S*\]", title := table.header[column]):
            raise EigenlabError(
                f"{title!r} does not show a score. Make Score its primary display in Blackboard."
            )
        return super().maximum(table, column, row)


def _title(stems: set[str], context: Context) -> str:
    """Both the assignment's title and a username may hold underscores. Where does the title end?"""
    first = min(stems)
    titles = [first[: found.end()] for found in re.finditer("_", first)]
    titles = [title for title in titles if all(stem.startswith(title) for stem in stems)]
    if not titles:
        raise EigenlabError("This Blackboard download mixes the files of several assignments.")

    def fit(title: str) -> tuple[int, bool]:
        known = sum(bool(context.is_student(stem.removeprefix(title))) for stem in stems)
        return known, title[:-1].casefold() == context.assignment.casefold()

    best = [title for title in titles if fit(title) == max(map(fit, titles))]
    if len(best) > 1 and fit(best[0])[0]:
        logins = " or ".join(first.removeprefix(title) for title in best)
        raise EigenlabError(f"{first} could be {logins}. Download it again, with its receipts.")
    return best[-1]
