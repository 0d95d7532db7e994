"""Moodle: folders with a participant's or a group's number, and a worksheet in any language."""

import re
from collections import Counter, defaultdict
from datetime import tzinfo
from typing import TYPE_CHECKING

from ..errors import EigenlabError
from ..files import digest
from ..intake.facts import Facts
from ..intake.people import People, Person, key, kind_of, split_name, value_of, without_accents
from ..intake.sheets import Row, find_column, heading, number_in
from .system import LOGIN, Context, Delivery, Entry, Matches, System, cell, named

if TYPE_CHECKING:
    from ..intake.rosters import Roster

_PARTICIPANT = re.compile(r"([^\W\d]\D{0,40}?)\s?(\d+)")
_STATUS = ("status", "statut", "estado", "stato")
_GROUP = ("group", "gruppe", "groupe", "grupo", "gruppo", "groep")
_NO_GROUP = re.compile(
    r"default group|not a member|more than one group|standardgruppe|par défaut|por defecto|^-$",
    re.IGNORECASE,
)
_DRAFT = ("draft", "entwurf", "brouillon", "borrador", "kladwerk", "草稿", "下書き", "مسودة")
# Of all that the status says, only an extension has a date.
_EXTENSION = re.compile(r"[:：] ?([^\n]{0,40}\d{4}(?:(?! - )[^\n]){0,40})")


class Moodle(System):
    name = "Moodle"
    file_name = re.compile(
        r"(?P<prefix>(?P<name>[^/]*)_(?P<user>[0-9]+)_assignsubmission_file(?:_?/|_))(?P<file>.+)"
    )
    advice_on_times = " Moodle's worksheet has them: pass it as --roster."
    advice_on_groups = "groups.csv, or give Moodle's worksheet as --roster"

    def deliveries(self, matches: Matches, context: Context) -> list[Delivery]:
        folders = {(found["name"], found["user"]) for _, found in matches}
        sharing = Counter(name for name, _ in folders)
        members = _members_folders(matches, context)
        deliveries = []
        for member, found in matches:
            group, name = members.get(found["name"], (None, found["name"]))
            keys = [key(f"moodle-{context.assignment}", found["user"])]
            delivery = Delivery(named(keys, name), member, found["file"], group=group)
            delivery.feedback_prefix = found["prefix"]
            if name == "Participant" or (" " not in name and sharing[name] > 1):
                delivery.person = Person(keys, wanted_id=f"participant-{found['user']}")
            elif not group and heading(name) in context.groups:
                delivery.group, delivery.is_for_group = context.groups[heading(name)], True
            deliveries.append(delivery)
        return deliveries

    def owns_rows(self, header: Row, below: list[Row]) -> bool:
        return bool(_maximum_column(header, below))

    def student_rows(self, roster: "Roster", below: list[Row]) -> list[Row]:
        roster.maximum_column = _maximum_column(roster.header, below)
        return below

    def entry(self, roster: "Roster", row: Row, assignment: str) -> Entry:
        column = _first_filled(roster.header)
        number = found[2] if (found := _PARTICIPANT.fullmatch(row[column])) else ""
        is_blind = roster.maximum_column < column + 4 or (
            heading(roster.header[column + 1]) in _STATUS
        )
        name = "" if is_blind else cell(roster, row, "fullname") or row[column + 1]
        first, last = split_name(name)
        email = next((c.strip() for c in row.cells[: roster.maximum_column] if "@" in c), "")
        login = cell(roster, row, *LOGIN)
        wanted = login or email.partition("@")[0] or without_accents(f"{first} {last}").casefold()
        ids = {f"moodle-{assignment}": number, "login": login, "email": email}
        return Entry(first, last, ids, wanted.strip() or f"participant-{number}")

    def handed_in(self, roster: "Roster", row: Row) -> str:
        """From "Last modified (submission)", whose heading is in the user's language."""
        column = find_column(roster.header, "lastmodifiedsubmission")
        if column is None:
            later = range(roster.maximum_column + 1, len(roster.header.cells))
            column = next((i for i in later if roster.header[i].endswith((")", "）"))), None)
        return row[column] if re.search(r"\d", row[column]) else ""

    def facts(self, roster: "Roster", row: Row, zone: tzinfo) -> Facts:
        group = cell(roster, row, *_GROUP)
        column = find_column(roster.header, *_STATUS)
        status = row[roster.maximum_column - 2 if column is None else column]
        facts = Facts("" if _NO_GROUP.search(group) else group)
        facts.is_draft = status.casefold().startswith(_DRAFT)
        if found := _EXTENSION.search(status):
            facts.extension = roster.time_in(row, found[1], zone)
        return facts

    def check_sheet(self, roster: "Roster", people: People) -> None:
        for person in roster.rows:
            kind = kind_of(person.keys[0])
            for student in filter(None, map(people.owner_of, person.keys[1:])):
                same_kind = {k for k in people.students[student].keys if kind_of(k) == kind}
                if same_kind - {person.keys[0]}:
                    raise EigenlabError(
                        f"{roster.sheet.name} is another assignment's worksheet: {person.label} "
                        f"has the number {value_of(min(same_kind))} in this one."
                    )

    def titles(self, roster: "Roster") -> dict[int, str]:
        return {roster.maximum_column - 1: roster.header[roster.maximum_column - 1]}

    def only_column(self, roster: "Roster") -> int:
        return roster.maximum_column - 1

    def maximum(self, roster: "Roster", column: int, row: Row) -> str:
        return row[roster.maximum_column]


def _members_folders(matches: Matches, context: Context) -> dict[str, tuple[str, str]]:
    """The group and the name, where each member has a copy in a folder "Team 1-Zoë Sample"."""
    files = defaultdict(list)
    for member, found in matches:
        files[found["name"]].append(member)
    known, alike = {}, defaultdict(list)
    for name in (name for name in files if "-" in name):
        splits = [(name[: m.start()].strip(), name[m.end() :]) for m in re.finditer("-", name)]
        if listed := [(g, rest) for g, rest in splits if heading(g) in context.groups]:
            known[name] = context.groups[heading(listed[-1][0])], listed[-1][1].strip()
        elif not context.people.is_a_name(name):
            content = digest(sorted(digest([member.read()]) for member in files[name]))
            for group, rest in splits:
                alike[group, content].append((name, rest.strip()))
    for (group, _), copies in sorted(alike.items(), key=lambda item: len(item[0][0])):
        if len(copies) > 1 and group:
            known |= {name: (group, rest) for name, rest in copies}
    for group in sorted({g for g, _ in known.values() if heading(g) not in context.groups}):
        context.notes.append(f"The folders that start '{group}-' are alike, so are one group's.")
    return known


def _maximum_column(header: Row, below: list[Row]) -> int:
    """If this is a worksheet's header, the column of the maximum grade, which never varies."""
    first = _first_filled(header)
    if not below or _PARTICIPANT.fullmatch(header[first]):
        return 0
    if heading(header[first]) == "identifier" and (column := find_column(header, "maximumgrade")):
        return column
    rows = [row for row in below if row.cells != header.cells]
    words = {found and found[1] for found in (_PARTICIPANT.fullmatch(row[first]) for row in rows)}
    word = words.pop() if len(words) == 1 else None
    if not word or (word.isascii() and len(word) < 6) or sum(map(bool, header.cells)) < 6:
        return 0
    constant = [
        column
        for column in range(first + 2, len(header.cells))
        if len({row[column] for row in rows}) == 1 and number_in(rows[0][column])
    ]
    return constant[-1] if constant else 0


def _first_filled(row: Row) -> int:
    return next(column for column in range(len(row.cells)) if row[column])
