"""Recognise whose files are whose, from the names that each system gives them."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, tzinfo

from ..archives import Member
from ..errors import EigenlabError
from .dates import parse_time
from .people import People, Person, key, split_name, without_accents

_CANVAS = re.compile(
    r"(?P<prefix>(?:(?:LATE_)?anon_(?:LATE_)?(?P<anon>[A-Za-z0-9]{5})"
    r"|(?P<name>[^/]*?)_(?:LATE_|late_)?(?P<user>[0-9]+))_(?P<attachment>[0-9]+)_)(?P<file>.+)"
)
_MOODLE = re.compile(
    r"(?P<prefix>(?P<name>[^/]*)_(?P<user>[0-9]+)_assignsubmission_file(?:_?/|_))(?P<file>.+)"
)
_BLACKBOARD = re.compile(
    r"(?P<stem>[^/]+?)_attempt_(?P<time>[0-9]{4}(?:-[0-9]{2}){5})(?:\.txt|[_/](?P<file>.+))"
)
_BRIGHTSPACE = re.compile(
    r"(?P<prefix>(?P<user>[0-9]+)-[0-9]+ - (?P<name>[^/]+?) - "
    r"(?P<day>(?:(?! - )[^/])*?[0-9]{4}),?\s"
    r"(?P<hour>[0-9]{1,2})[:_]?(?P<minute>[0-9]{2})\s?"
    r"(?P<half>[AaPp]\.?[Mm]\.?)?(?:/| - ))(?P<file>.+)"
)
PLAIN = "A folder for each student"


@dataclass
class Delivery:
    """One file of one attempt."""

    person: Person
    member: Member
    file: str
    time: datetime | None = None
    serial: int = 0  # Canvas has no times, but its attachments are numbered in order
    late: bool = False
    feedback_prefix: str = ""


@dataclass
class Download:
    system: str
    deliveries: list[Delivery] = field(default_factory=list)
    strays: list[str] = field(default_factory=list)


@dataclass
class Context:
    assignment: str
    zone: tzinfo
    people: People


Matches = Sequence[tuple[Member, re.Match[str]]]


def recognise(members: list[Member], context: Context) -> Download:
    inner = members
    while inner:
        files = [member for member in inner if member.path.lower() != "index.html"]
        for system, (pattern, read) in _SYSTEMS.items():
            matches = [(m, match) for m in files if (match := pattern.fullmatch(m.path))]
            work = [m for m in files if m.path.lower().endswith((".ipynb", ".zip"))]
            if matches and 2 * len(matches) >= len(work):
                strays = [m.path for m in files if not pattern.fullmatch(m.path)]
                return Download(system, read(matches, context), strays)
        inner = _inside_only_folder(inner)
    return _plain(members, context)


def _inside_only_folder(members: list[Member]) -> list[Member]:
    tops = {member.path.partition("/")[0] for member in members}
    if len(tops) > 1 or not all("/" in member.path for member in members):
        return []
    return [replace(member, path=member.path.partition("/")[2]) for member in members]


def _canvas(matches: Matches, context: Context) -> list[Delivery]:
    deliveries = []
    for member, found in matches:
        if anon := found["anon"]:
            person = Person([f"anon-{context.assignment}:{anon}"], wanted_id=f"anon_{anon}")
        else:
            person = Person([key("canvas", found["user"])], last=found["name"])
        late = bool(re.search(r"(^|_)(LATE|late)_(anon_)?[^_]+_[0-9]+_$", found["prefix"]))
        serial = int(found["attachment"])
        deliveries.append(
            Delivery(person, member, found["file"], None, serial, late, found["prefix"])
        )
    return deliveries


def _moodle(matches: Matches, context: Context) -> list[Delivery]:
    sharing = Counter(name for name, _ in {(found["name"], found["user"]) for _, found in matches})
    deliveries = []
    for member, found in matches:
        name, user = found["name"], found["user"]
        is_blind = name == "Participant" or (" " not in name and sharing[name] > 1)
        keys = [key(f"moodle-{context.assignment}", user)]
        person = Person(keys, wanted_id=f"participant-{user}") if is_blind else _named(keys, name)
        deliveries.append(Delivery(person, member, found["file"], feedback_prefix=found["prefix"]))
    return deliveries


def _blackboard(matches: Matches, context: Context) -> list[Delivery]:
    receipts = {}
    for member, found in matches:
        text = "" if found["file"] else member.read().decode("utf-8-sig", errors="replace")
        named = re.match(r"[^:\n]*: *(.*) \(([^()\n]+)\)\s*$", text, re.MULTILINE)
        if named and found["stem"].casefold().endswith(f"_{named[2].casefold()}"):
            receipts[found["stem"]] = named[1], named[2]
    title = _blackboard_title({found["stem"] for _, found in matches}, receipts, context)
    deliveries = []
    for member, found in (pair for pair in matches if pair[1]["file"]):
        name, login = receipts.get(found["stem"], ("", found["stem"].removeprefix(title)))
        person = Person([key("login", login)], *split_name(name), wanted_id=login)
        time = _time("{}-{}-{} {}:{}:{}".format(*found["time"].split("-")), member, context)
        deliveries.append(Delivery(person, member, found["file"], time))
    return deliveries


def _blackboard_title(
    stems: set[str], receipts: dict[str, tuple[str, str]], context: Context
) -> str:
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


def _brightspace(matches: Matches, context: Context) -> list[Delivery]:
    deliveries = []
    for member, found in matches:
        person = _named([key("brightspace", found["user"])], found["name"])
        when = f"{found['day']} {found['hour']}:{found['minute']} {found['half'] or ''}"
        time = _time(when, member, context)
        deliveries.append(
            Delivery(person, member, found["file"], time, feedback_prefix=found["prefix"])
        )
    return deliveries


def _plain(members: list[Member], context: Context) -> Download:
    # Look inside wrapping folders, as far as the level that holds the class.
    inner = members
    while inner:
        work = [m.path for m in inner if m.path.lower().endswith((".ipynb", ".zip"))]
        folders = {path.partition("/")[0] for path in work if "/" in path}
        if len(folders) > 1 or any(map(context.people.called, folders)):
            members = inner
            break
        inner = _inside_only_folder(inner)

    download = Download(PLAIN)
    for member in members:
        folder, _, file = member.path.partition("/")
        if file:
            person = Person([key("folder", folder)], *split_name(folder.replace("_", " ")), folder)
            download.deliveries.append(
                Delivery(person, member, file.removeprefix(f"{context.assignment}/"))
            )
        else:
            download.strays.append(member.path)
    return download


def _named(keys: list[str], name: str) -> Person:
    person = Person(keys, *split_name(name))
    person.wanted_id = without_accents(person.name).casefold().replace("'", "")
    return person


def _time(text: str, member: Member, context: Context) -> datetime:
    try:
        return parse_time(text, context.zone)
    except ValueError as error:
        raise EigenlabError(f"In the name {member.path}, {text.strip()!r} {error}.") from error


_SYSTEMS: dict[str, tuple[re.Pattern[str], Callable[[Matches, Context], list[Delivery]]]] = {
    "Moodle": (_MOODLE, _moodle),
    "Blackboard": (_BLACKBOARD, _blackboard),
    "Brightspace": (_BRIGHTSPACE, _brightspace),
    "Canvas": (_CANVAS, _canvas),
}
