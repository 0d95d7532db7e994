"""Canvas: a flat zip with user ids and no times, a gradebook sheet, and a sheet of groups."""

import io
import json
import re
import zipfile
from collections import defaultdict
from dataclasses import replace
from functools import lru_cache

from ..archives import Member
from .person import Person, key, letters_of, person_with
from .system import EMAIL, LOGIN, WHO, Context, Delivery, Details, Matches, System, names_in
from .table import Row, Table, heading, number_in

_ANONYMOUS = r"(?P<late>LATE_)?anon_(?P<late_too>LATE_)?(?P<anon>[A-Za-z0-9]{5})_(?P<file>[0-9]+)_"
_IDS = re.compile(r"(?=(?P<all>_(?P<late>LATE_|late_)?(?P<user>[0-9]+)_(?P<file>[0-9]+)_).)")
_LONGEST_GROUP_NUMBER = 2


class Canvas(System):
    name = "Canvas"
    file_name = re.compile(rf"(?:{_ANONYMOUS}|[^/]*?_[0-9]+_[0-9]+_).+")
    is_easily_mistaken = True
    advice_on_groups = "groups.csv, or give Canvas's sheet of the group set as --roster"
    column_suffix = r"\s*\(\d+\)$"
    key_headings = ("sisuserid", "integrationid", "rootaccount", "section")
    excused_mark = "EX"
    excused_cells = ("ex", "excused")  # N/A stands for a mark that has not been posted

    def deliveries(self, matches: Matches, context: Context) -> list[Delivery]:
        namesakes = defaultdict(list)
        for member, found in matches:
            file = _anonymous(member, found, context) if found["anon"] else _signed(member, context)
            name = re.sub(r"-\d+(\.\w+)$", r"\1", file.file)
            is_own = file.file.lower() in context.notebooks
            namesakes[file.person.keys[0], file.file if is_own else name].append(file)
        return [f for (_, n), files in namesakes.items() for f in _unnumbered(files, n, context)]

    def feedback_file(self, handed_in: str, name: str, page: bytes) -> tuple[str, bytes]:
        """Canvas names it after the student's file, so it must open as one of that kind."""
        if handed_in.lower().endswith(".zip"):
            with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
                archive.writestr(name, page)
            return handed_in, content.getvalue()
        if not handed_in.lower().endswith(".ipynb"):
            return name, page
        shown = {
            "output_type": "display_data",
            "data": {"text/html": page.decode()},
            "metadata": {},
        }
        cell: dict[str, object] = {"cell_type": "code", "source": "", "execution_count": None}
        notebook = {
            "cells": [cell | {"outputs": [shown], "metadata": {}}],
            "nbformat": 4,
            "nbformat_minor": 4,
        }
        return handed_in, json.dumps(notebook | {"metadata": {}}).encode()

    def owns(self, table: Table) -> bool:
        has = set(table.headings)
        return bool(
            has & {"sisloginid", "sisuserid", "canvasuserid"}
            or (has >= {"id", "section"} and has & {"student", "lastname"})
            or (len(has.intersection(WHO)) > 1 and _points_row(table))
        )

    def person(self, table: Table, row: Row, assignment: str) -> Person | None:
        ids = {"canvas": ("canvasuserid", "id"), "login": LOGIN, "sis": ("sisuserid", "userid")}
        values = {kind: table.cell(row, *names) for kind, names in (ids | {"email": EMAIL}).items()}
        person = person_with(values, *names_in(table, row), values["login"] or values["canvas"])
        is_layout = row is _points_row(table) or not (person.keys or person.name)
        person.has_public_id = True
        return None if is_layout or person.name == "Test Student" else person

    def details(self, table: Table, row: Row) -> Details | None:
        return Details(table.cell(row, "groupname")) if "groupname" in table.headings else None

    def titles(self, table: Table) -> dict[int, str]:
        """A column that was added by hand has no id, but has its points."""
        points = _points_row(table) or Row(0, [])
        added = {i: title for i, title in enumerate(table.header.cells) if number_in(points[i])}
        return added | super().titles(table)

    def maximum(self, table: Table, column: int, row: Row) -> str:
        return points[column] if (points := _points_row(table)) else ""

    def needs(self, table: Table) -> tuple[list[int], list[Row]]:
        return super().needs(table)[0], list(filter(None, [_points_row(table)]))


@lru_cache(maxsize=1)
def _points_row(table: Table) -> Row | None:
    return next((row for row in table.rows if "pointspossible" in map(heading, row.cells)), None)


def _unnumbered(files: list[Delivery], name: str, context: Context) -> list[Delivery]:
    """Canvas adds -1 to a name that was ever used before. `name` is theirs without a number."""
    *earlier, latest = sorted(files, key=lambda file: file.serial)
    if name.lower() in context.notebooks or name.endswith(".py"):  # no import finds helpers-1.py
        kept = replace(latest, file=name) if name.endswith(".py") else latest
        return [*(replace(file, is_replaced=True) for file in earlier), kept]
    # The number may be the student's own, so data has both names.
    is_data = not (earlier or latest.file == name or name.lower().endswith((".ipynb", ".zip")))
    return [*files, replace(latest, file=name)] if is_data else files


def _anonymous(member: Member, found: re.Match[str], context: Context) -> Delivery:
    anon, end, path = found["anon"], found.end("file") + 1, member.path
    person = Person([f"anon-{context.assignment}:{anon}"], wanted_id=f"anon_{anon}")
    late = bool(found["late"] or found["late_too"])
    return Delivery(person, member, path[end:], "", path[:end], int(found["file"]), late)


def _signed(member: Member, context: Context) -> Delivery:
    """A group's file has the group's name, and the id of one of its members."""
    path, ids = member.path, _ids_in(member.path, context)
    name, end = path[: ids.start()], ids.end("all")
    person = Person([key("canvas", ids["user"])], last=name, has_public_id=True)
    file = Delivery(person, member, path[end:], "", path[:end], int(ids["file"]), bool(ids["late"]))
    owner, group = context.owner_of(person.keys[0]), context.groups.get(heading(name))
    if group and not owner:
        file.group, file.is_for_group = group, True
    elif owner and owner.name and not group and not _is_called(owner, name):
        context.notes.append(
            f"{owner.name}: their id is on a file named for {name!r}. If that is a group, list its "
            f"members in {Canvas.advice_on_groups}."
        )
    return file


def _ids_in(path: str, context: Context) -> re.Match[str]:
    """A group's name may end in a number, and a file's may start with one: team_1_1002_555_2_a."""
    options: list[re.Match[str]] = []
    for found in _IDS.finditer(path.partition("/")[0] + "/"):
        if not options or found.start() <= options[-1].start("file"):
            options.append(found)

    def fit(found: re.Match[str]) -> tuple[bool, ...]:
        name, owner = path[: found.start()], context.owner_of(key("canvas", found["user"]))
        is_named = heading(name) in context.groups or bool(owner and _is_called(owner, name))
        return (
            bool(found["late"]),
            is_named,
            len(found["user"]) > _LONGEST_GROUP_NUMBER,
            bool(owner),
        )

    chosen = max(options, key=fit)
    if options[1:] and not any(fit(chosen)[:2]):
        context.notes.append(
            f"{path}: of its numbers, {chosen['user']} was taken for the user's id."
        )
    return chosen


def _is_called(person: Person, name: str) -> bool:
    return letters_of(person.last + person.first) == letters_of(name)
