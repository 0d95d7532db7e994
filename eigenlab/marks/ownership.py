"""Decide whose each file of a download is, and which work on file that shows to be misplaced."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from ..archives import Member
from ..course.folder import CourseFolder
from ..intake.downloads import Context, Delivery, Download, recognise
from ..intake.enrolment import enrol, place_submitters
from ..intake.facts import Facts
from ..intake.groups import read_groups
from ..intake.people import People, Person, said
from ..intake.rosters import Roster
from ..intake.sheets import heading
from ..lms import system_named
from ..notebooks.receipts import receipt_in
from .moves import Move, folders_of, source_of


@dataclass
class Placing:
    """Changes `people` and `facts`, and writes nothing."""

    course: CourseFolder
    assignment: str
    people: People
    facts: dict[str, Facts]
    system: str = ""
    work: dict[str, list[Delivery]] = field(default_factory=dict)
    unmatched: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    moves: list[Move] = field(default_factory=list)
    _receipts: dict[str, dict[str, Any]] = field(default_factory=dict)
    _anonymous: set[str] = field(default_factory=set)  # before this download

    def place(self, members: list[Member], roster: Roster | None, words: Sequence[str]) -> Download:
        course, people, zone = self.course, self.people, self.course.lateness.zone
        self._anonymous = set(filter(people.is_anonymous, people.students))
        waiting = enrol(people, roster) if roster else []
        listed = [(p, people.owner_of(p.keys[0])) for p in (roster.rows if roster else ())]
        for person, student in listed:
            if roster and student and (told := roster.lms.facts(roster, roster.rows[person], zone)):
                self.facts[student] = told
        groups = read_groups(course, self.assignment, people, self.facts)
        context = Context(self.assignment, zone, people, groups.by_heading())
        download = recognise(members, context)
        self.system = download.system

        submitters = _by_submitter([d for d in download.deliveries if not d.is_for_group])
        owners = {person.keys[0]: people.owner_of(person.keys[0]) for person in submitters}
        self._place_people(submitters, waiting, words)
        groups = read_groups(course, self.assignment, people, self.facts)
        for files in _by_submitter([d for d in download.deliveries if d.is_for_group]).values():
            self._place_group(files, groups.members[files[0].group or ""])
        self.unmatched += [f"{path}: its name does not say whose it is" for path in download.strays]
        for person, student in listed:
            for member in groups.with_partners(student or ""):
                files = self.work.get(member, [])
                is_theirs = member == student or any(file.is_for_group for file in files)
                if roster and files and is_theirs and (text := roster.handed_in(person)):
                    time = roster.time_in(roster.rows[person], text, zone)
                    for file in files:
                        file.time = file.time or time

        self._unmask()
        for assignment in course.assignments() if words else [self.assignment]:
            self.moves += self._misplaced(assignment, owners)
        self.notes += dict.fromkeys([*people.assumptions, *context.notes, *groups.warnings])
        return download

    def _place_people(
        self, submitters: dict[Person, list[Delivery]], waiting: list[Person], words: Sequence[str]
    ) -> None:
        placed, unplaced = place_submitters(self.people, list(submitters), waiting, words)
        for student, persons in placed.items():
            self.work[student] = [file for person in persons for file in submitters[person]]
            for file in self.work[student]:
                if self.people.owner_of(file.person.keys[0]) == student:
                    file.source = file.person.keys[0]
                if file.group is not None:
                    self.facts.setdefault(student, Facts()).group = file.group
        advice = f". If it is a group's, list the members in {self._advice}"
        self.unmatched += [
            f"{file.member.path}: {reason}" + advice * ("no one" in reason)
            for person, reason in unplaced.items()
            for file in submitters[person]
        ]

    @property
    def _advice(self) -> str:
        return system_named(self.system).advice_on_groups

    def _place_group(self, files: list[Delivery], members: list[str]) -> None:
        """One member keeps the group's files: the one who has them already, if any does."""
        group, people = files[0].group or "", self.people
        if not (free := [member for member in members if member not in self.work]):
            problem = (
                "each of its members has other files in this download"
                if members
                else f"no member is known. Give a --roster, and list them in {self._advice}"
            )
            self.unmatched += [f"{f.member.path}: it is {group}'s, but {problem}" for f in files]
            return
        holders = [s for s in self._present if self._receipt(s).get("group") == group]
        keeper = max(free, key=lambda member: (member in holders, member in self._present))
        self.work[keeper] = files
        # Before the group was known, its name may have been taken for a student's.
        holders += [
            student
            for student in self._present
            if heading(people.name_of(student)) == heading(group)
            and not people.is_on_roster(student)
        ]
        for old in (holder for holder in dict.fromkeys(holders) if holder not in members):
            is_groups = _has(_group_of, self._receipt(old).get("group", ""))
            self.moves.append(Move(self.assignment, old, keeper, is_groups, keeps_marks=True))

    def _unmask(self) -> None:
        """A file keeps its number when anonymous marking ends, which shows whose it was."""
        people = self.people
        masked = {self._receipt(s).get("serial"): s for s in self._anonymous}
        for student, files in self.work.items():
            for old in {masked.get(file.serial, student) for file in files if file.serial}:
                for own in list(people.students[old].keys) if old != student else ():
                    people.give(own, student)
                if old != student:
                    self.moves.append(Move(self.assignment, old, student, keeps_marks=True))

    def _misplaced(self, assignment: str, owners: dict[str, str | None]) -> Iterator[Move]:
        """`owners` had each key before this download, which an older receipt does not record."""
        people, had = self.people, {student: key for key, student in owners.items()}
        for old in self.course.students_in("submitted", assignment):

            def source(folder: Path, old: str = old) -> str:
                receipt = receipt_in(folder)
                is_older = "source" not in receipt and receipt.get("system") == self.system
                is_here = assignment == self.assignment
                return had.get(old, "") if is_older and is_here else source_of(folder)

            for key in sorted(set(map(source, folders_of(self.course, assignment, old)))):
                new = people.owner_of(key)
                is_stand_in = old in self._anonymous
                if new and new != old and (is_stand_in or people.owner_of(said(key)) == new):
                    yield Move(assignment, old, new, _has(source, key), is_stand_in)

    @cached_property
    def _present(self) -> list[str]:
        return self.course.students_in("submitted", self.assignment)

    def _receipt(self, student: str) -> dict[str, Any]:
        if student not in self._receipts:
            folder = self.course.path("submitted", self.assignment, student)
            self._receipts[student] = receipt_in(folder)
        return self._receipts[student]


def _has(read: Callable[[Path], object], value: object) -> Callable[[Path], bool]:
    return lambda folder: read(folder) == value


def _group_of(folder: Path) -> str:
    return str(receipt_in(folder).get("group", ""))


def _by_submitter(deliveries: list[Delivery]) -> dict[Person, list[Delivery]]:
    persons: dict[tuple[str, str, str], Person] = {}
    files = defaultdict(list)
    for delivery in deliveries:
        person = delivery.person
        files[persons.setdefault((person.keys[0], person.name, person.wanted_id), person)].append(
            delivery
        )
    return files
