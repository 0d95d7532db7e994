"""Canvas: a flat zip with user ids and no times, a gradebook sheet, and a sheet of groups."""

import re
from datetime import tzinfo
from typing import TYPE_CHECKING

from ..archives import Member
from ..intake.facts import Facts
from ..intake.people import Person, key, letters_of
from ..intake.sheets import Row, find_column, heading
from .system import EMAIL, LOGIN, Context, Delivery, Entry, Matches, System, cell, names_in

if TYPE_CHECKING:
    from ..intake.rosters import Roster

_ANONYMOUS = r"(?P<late>LATE_)?anon_(?P<late_too>LATE_)?(?P<anon>[A-Za-z0-9]{5})_(?P<file>[0-9]+)_"
_IDS = re.compile(r"(?=(?P<all>_(?P<late>LATE_|late_)?(?P<user>[0-9]+)_(?P<file>[0-9]+)_).)")
_LONGEST_GROUP_NUMBER = 2


class Canvas(System):
    name = "Canvas"
    file_name = re.compile(rf"(?:{_ANONYMOUS}|[^/]*?_[0-9]+_[0-9]+_).+")
    advice_on_groups = "groups.csv, or give Canvas's sheet of the group set as --roster"
    headings = ("canvasuserid",)
    column_suffix = r"\s*\(\d+\)$"
    excused_mark = "EX"

    def deliveries(self, matches: Matches, context: Context) -> list[Delivery]:
        return [
            _anonymous(member, found, context) if found["anon"] else _signed(member, context)
            for member, found in matches
        ]

    def owns_header(self, header: Row, below: list[Row]) -> bool:
        headings = set(map(heading, header.cells))
        is_gradebook = "id" in headings and bool(
            headings & {"sisloginid", "sisuserid"}
            or ("section" in headings and headings & {"student", "lastname"})
            or any(map(_is_points_row, below[:3]))
        )
        return is_gradebook or super().owns_header(header, below)

    def student_rows(self, roster: "Roster", below: list[Row]) -> list[Row]:
        roster.points_row = next(filter(_is_points_row, reversed(below)), None)
        return [row for row in below if not _is_points_row(row)]

    def entry(self, roster: "Roster", row: Row, assignment: str) -> Entry | None:
        first, last = names_in(roster, row)
        user, login = cell(roster, row, "canvasuserid", "id"), cell(roster, row, *LOGIN)
        if (first, last) == ("Test", "Student") or not (user or last):
            return None
        ids = {"canvas": user, "login": login, "sis": cell(roster, row, "sisuserid", "userid")}
        return Entry(first, last, ids | {"email": cell(roster, row, *EMAIL)}, login)

    def facts(self, roster: "Roster", row: Row, zone: tzinfo) -> Facts | None:
        column = find_column(roster.header, "groupname")
        return None if column is None else Facts(row[column])

    def maximum(self, roster: "Roster", column: int, row: Row) -> str:
        return roster.points_row[column] if roster.points_row else ""


def _is_points_row(row: Row) -> bool:
    return "pointspossible" in map(heading, row.cells)


def _anonymous(member: Member, found: re.Match[str], context: Context) -> Delivery:
    anon, end = found["anon"], found.end("file") + 1
    person = Person([f"anon-{context.assignment}:{anon}"], wanted_id=f"anon_{anon}")
    late = bool(found["late"] or found["late_too"])
    path = member.path
    return Delivery(person, member, path[end:], None, int(found["file"]), late, path[:end])


def _signed(member: Member, context: Context) -> Delivery:
    """A group's file has the group's name, and the id of one of its members."""
    path, ids = member.path, _ids_in(member.path, context)
    name, end = path[: ids.start()], ids.end("all")
    person = Person([key("canvas", ids["user"])], last=name)
    delivery = Delivery(
        person, member, path[end:], None, int(ids["file"]), bool(ids["late"]), path[:end]
    )
    student, group = context.people.owner_of(person.keys[0]), context.groups.get(heading(name))
    if group and not student:
        delivery.group, delivery.is_for_group = group, True
    elif student and not group and not _is_own_name(name, student, context):
        context.notes.append(
            f"{student}: their id is on a file named for {name!r}. If that is a group, list its "
            f"members in {Canvas.advice_on_groups}."
        )
    return delivery


def _ids_in(path: str, context: Context) -> re.Match[str]:
    """A group's name may end in a number, and a file's may start with one: team_1_1002_555_2_a."""
    readings: list[re.Match[str]] = []
    for found in _IDS.finditer(path.partition("/")[0] + "/"):
        if readings and found.start() > readings[-1].start("file"):
            break
        if found["late"]:
            return found
        readings.append(found)
    if len(readings) == 1:
        return readings[0]

    def owner(found: re.Match[str]) -> str:
        return context.people.owner_of(key("canvas", found["user"])) or ""

    for found in reversed(readings):
        name = path[: found.start()]
        if heading(name) in context.groups:
            return found
        if context.people.name_of(owner(found)) and _is_own_name(name, owner(found), context):
            return found
    likely = [r for r in readings if len(r["user"]) > _LONGEST_GROUP_NUMBER] or readings[-1:]
    chosen = next(filter(owner, reversed(likely)), likely[0])
    context.notes.append(f"{path}: of its numbers, {chosen['user']} was taken for the user's id.")
    return chosen


def _is_own_name(name: str, student: str, context: Context) -> bool:
    person = context.people.students[student]
    return letters_of(person.last + person.first) in ("", letters_of(name))
