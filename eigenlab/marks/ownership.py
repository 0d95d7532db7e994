"""Decide whose each file of a download is, and which work on file that shows to be misplaced."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from ..course.folder import CourseFolder
from ..intake.attempts import Attempts
from ..intake.enrolment import place_submitters
from ..intake.groups import read_groups
from ..intake.lms_records import LmsRecord
from ..intake.people import People, said
from ..lms import PLAIN
from ..lms.person import Person
from ..lms.system import Context, Delivery, System
from ..lms.table import heading
from ..notebooks.receipts import receipt_in
from .moves import Move

Recogniser = Callable[[Context], tuple[System, list[Delivery], list[str]]]


@dataclass
class Ownership:
    """Changes `people` and `records`, and writes nothing."""

    course: CourseFolder
    assignment: str
    people: People
    records: dict[str, LmsRecord]
    lms: System = PLAIN
    work: dict[str, list[Delivery]] = field(default_factory=dict)
    unmatched: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    moves: list[Move] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.anonymous = set(filter(self.people.is_anonymous, self.people.students))

    def decide(self, recognise: Recogniser, waiting: list[Person], matches: Sequence[str]) -> bool:
        """Return whether this is a download at all. `waiting` are a roster's unplaced rows."""
        course, name, people = self.course, self.assignment, self.people
        context = Context(
            name,
            {path.name.lower() for path in course.path("source", name).iterdir()},
            read_groups(course, name, people, self.records).by_heading(),
            people.called,
            lambda key: people.students.get(people.owners.get(key, "")),
        )
        self.lms, deliveries, strays = recognise(context)
        submitters = _by_submitter([d for d in deliveries if not d.is_for_group])
        former = {people.owners.get(person.keys[0]): person.keys[0] for person in submitters}
        placed, unplaced = place_submitters(people, list(submitters), waiting, matches)
        for student, person in placed.items():
            self.work[student] = submitters[person]
            for file in self.work[student]:
                file.source = person.keys[0] * (people.owners.get(person.keys[0]) == student)
                if file.group is not None:
                    self.records.setdefault(student, LmsRecord()).group_name = file.group
        advice = f". If it is a group's, list the members in {self.lms.advice_on_groups}"
        for person, why in unplaced.items():
            self._leave_out(submitters[person], why + advice * ("no one" in why))
        self.groups = read_groups(course, name, people, self.records)
        for files in _by_submitter([d for d in deliveries if d.is_for_group]).values():
            self._place_group(files, files[0].group or "")
        self.unmatched += [f"{path}: its name does not say whose it is" for path in strays]
        self._unmask()
        for assignment in course.assignments() if matches else [name]:
            self.moves += self._misplaced(assignment, former if assignment == name else {})
        self.notes += dict.fromkeys([*people.assumptions, *context.notes, *self.groups.warnings])
        return bool(deliveries)

    def _leave_out(self, files: list[Delivery], why: str) -> None:
        self.unmatched += [f"{file.member.path}: {why}" for file in files]

    def _place_group(self, files: list[Delivery], group: str) -> None:
        """One member keeps the group's files: the one who has them already, if any does."""
        people, members, present = self.people, self.groups.named(group), self._receipts
        if not (free := [member for member in members if member not in self.work]):
            unknown = f"no member is known. List them in {self.lms.advice_on_groups}"
            problem = "each of its members has other files here" if members else unknown
            self._leave_out(files, f"it is {group}'s, but {problem}")
            return
        # Before the group was known, its name may have been taken for a student's.
        having = [
            student
            for student, receipt in present.items()
            if receipt.get("group") == group
            or (
                not people.is_on_roster(student)
                and heading(people.name_of(student)) == heading(group)
            )
        ]
        keeper = max(free, key=lambda member: (member in having, member in present))
        self.work[keeper] = files
        for old in (student for student in having if student not in members):
            folders = Attempts.of(self.course, self.assignment, old).folders()
            own = [f for f in folders if receipt_in(f).get("group") == present[old].get("group")]
            self.moves.append(Move(self.assignment, old, keeper, own, keeps_marks=True))

    def _unmask(self) -> None:
        """A file keeps its number when anonymous marking ends, which shows whose it was."""
        masked = {self._receipts.get(s, {}).get("serial"): s for s in self.anonymous}
        for student, files in self.work.items():
            for old in {masked.get(f.serial, student) for f in files if f.serial} - {student}:
                for own in list(self.people.students[old].keys):
                    self.people.give(own, student)
                folders = Attempts.of(self.course, self.assignment, old).folders()
                self.moves.append(Move(self.assignment, old, student, folders, keeps_marks=True))

    def _misplaced(self, assignment: str, former: dict[str | None, str]) -> Iterator[Move]:
        """`former` has each student's key before this download, which the first format lacks."""
        owners, moved = self.people.owners, {move.old for move in self.moves}
        for old in set(self.course.students_in("submitted", assignment)) - moved:
            by_key, is_anonymous = defaultdict(list), old in self.anonymous
            for folder in Attempts.of(self.course, assignment, old).folders():
                receipt = receipt_in(folder)
                guessed = former.get(old, "") if receipt.get("system") == self.lms.name else ""
                by_key[str(receipt.get("source", guessed))].append(folder)
            for key, folders in by_key.items():
                if (new := owners.get(key, old)) != old and (is_anonymous or said(key) in owners):
                    yield Move(assignment, old, new, folders, keeps_marks=is_anonymous)

    @cached_property
    def _receipts(self) -> dict[str, dict[str, Any]]:
        present = self.course.students_in("submitted", self.assignment)
        return {s: receipt_in(self.course.path("submitted", self.assignment, s)) for s in present}


def _by_submitter(deliveries: list[Delivery]) -> dict[Person, list[Delivery]]:
    files = defaultdict(list)
    for file in deliveries:
        files[file.person.keys[0], file.person.name, file.person.wanted_id].append(file)
    return {own[0].person: own for own in files.values()}
