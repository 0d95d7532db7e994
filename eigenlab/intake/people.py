"""The course's students, and the names by which learning management systems know them."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from sqlalchemy import Connection, delete, insert, select, update

from ..course import tables

ON_ROSTER = "roster"
_LONGEST_ID = 80


@dataclass(eq=False)
class Person:
    """Someone in a download or a sheet. Keys read "kind:value", and the surest comes first."""

    keys: list[str]
    first: str = ""
    last: str = ""
    wanted_id: str = ""

    @property
    def name(self) -> str:
        return f"{self.first} {self.last}".strip()

    @property
    def label(self) -> str:
        identifier = value_of(self.keys[0])
        return (
            identifier
            if self.name.casefold() in ("", identifier)
            else f"{self.name} ({identifier})"
        )


def key(kind: str, value: str) -> str:
    value = unicodedata.normalize("NFC", value).strip().casefold()
    # A spreadsheet drops a number's leading zeros, and may give it decimals or separators.
    if number := re.fullmatch(r"0*(\d+|\d{1,3}(?:[,. ]\d{3})+)(?:[.,]0{1,2})?", value):
        value = re.sub(r"\D", "", number[1])
    return f"{kind}:{value}"


def kind_of(key: str) -> str:
    return key.partition(":")[0]


def value_of(key: str) -> str:
    return key.partition(":")[2]


def said(key: str) -> str:
    """The key which records that the instructor said whose `key` is."""
    return f"{kind_of(key)}-said:{value_of(key)}"


def _is_for_one_assignment(key: str) -> bool:
    return "-" in kind_of(key)


def split_name(name: str) -> tuple[str, str]:
    """First and last names, from "Doe, Jane" or "Jane Doe"."""
    last, comma, first = name.rpartition(",")
    if not comma or re.fullmatch(r"\s*(jr|sr|ii|iii|iv)\.?\s*", first, re.IGNORECASE):
        first, _, last = name.strip().rpartition(" ")
    return first.strip(), last.strip()


@dataclass
class People:
    students: dict[str, Person] = field(default_factory=dict)
    _owners: dict[str, str] = field(default_factory=dict)
    _by_name: dict[tuple[int, str], set[str]] = field(default_factory=lambda: defaultdict(set))
    _by_alias: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    _changed: set[str] = field(default_factory=set)
    assumptions: list[str] = field(default_factory=list)  # to be told to the instructor

    @classmethod
    def load(cls, db: Connection) -> "People":
        people, keys = cls(), defaultdict(list)
        for row in db.execute(select(tables.identities).order_by(tables.identities.c.key)):
            keys[row.student].append(row.key)
        for row in db.execute(select(tables.students)):
            own = keys[row.id] + ([key("email", row.email)] if row.email else [])
            people.link(row.id, Person(own, row.first_name or "", row.last_name or ""))
        people._changed.clear()
        return people

    def save(self, db: Connection) -> None:
        students = tables.students
        known = set(db.scalars(select(students.c.id)))
        for student in sorted(self._changed):
            person = self.students[student]
            values = {"first_name": person.first or None, "last_name": person.last or None}
            if emails := [value_of(k) for k in person.keys if kind_of(k) == "email"]:
                values["email"] = emails[-1]
            if student in known:
                db.execute(update(students).filter_by(id=student).values(values))
            else:
                db.execute(insert(students).values(id=student, **values))
            db.execute(delete(tables.identities).where(tables.identities.c.key.in_(person.keys)))
            if person.keys:
                db.execute(
                    insert(tables.identities), [{"key": k, "student": student} for k in person.keys]
                )

    def including(self, students: Iterable[str]) -> "People":
        """Also know those who have a folder in submitted/, but no entry in the gradebook yet."""
        for student in set(students) - self.students.keys():
            self.link(student, Person([]))
        return self

    def name_of(self, student: str) -> str:
        return self.students[student].name if student in self.students else ""

    def is_on_roster(self, student: str) -> bool:
        return any(kind_of(own) == ON_ROSTER for own in self.students[student].keys)

    def is_anonymous(self, student: str) -> bool:
        """Whether this is only a number that one assignment's anonymous marking gave out."""
        person = self.students[student]
        keys = [own for own in person.keys if kind_of(own) != ON_ROSTER]
        return bool(keys) and not person.name and all(map(_is_for_one_assignment, keys))

    def taking(self, assignment: str) -> list[str]:
        """Everyone but the anonymous ids of other assignments."""
        return [
            student
            for student, person in self.students.items()
            if not self.is_anonymous(student)
            or any(kind_of(own).partition("-")[2] == assignment for own in person.keys)
        ]

    def is_a_name(self, name: str) -> bool:
        return bool(self._by_name.get((1, letters_of(name))))

    def owner_of(self, wanted: str) -> str | None:
        return self._owners.get(wanted)

    def link(self, student: str, person: Person, rename: bool = False) -> None:
        """Record that `person` is this student. Keys that belong to another stay theirs."""
        known = self.students.setdefault(student, Person([]))
        if person.name and (rename or not known.name):
            known.first, known.last = person.first, person.last
        for new in person.keys:
            if self._owners.setdefault(new, student) == student and new not in known.keys:
                known.keys.append(new)
        for alias in [key("", student), *(k for k in known.keys if not k.startswith("moodle"))]:
            self._by_alias[value_of(alias)].add(student)
        for spelling in _spellings(known):
            self._by_name[spelling].add(student)
        self._changed.add(student)

    def unlink(self, wrong: str) -> None:
        student = self._owners.pop(wrong)
        self.students[student].keys.remove(wrong)
        self._by_alias[value_of(wrong)].discard(student)

    def give(self, key: str, student: str) -> None:
        """Make the key this student's, whoever had it."""
        if self._owners.get(key, student) != student:
            self.unlink(key)
        self.link(student, Person([key]))

    def add(self, person: Person) -> str:
        base = _as_id(person.wanted_id) or _as_id(value_of(person.keys[0])) or "student"
        student, number = base, 1
        # Some file systems ignore letter case.
        while student.casefold() in map(
            str.casefold, self._by_alias.get(value_of(key("", student)), ())
        ):
            number += 1
            student = f"{base}-{number}"
        self.link(student, person)
        return student

    def called(self, text: str) -> list[str]:
        """The students whom an instructor may mean by an id, a login, an address or a name."""
        if text in self.students:
            return [text]
        if by_alias := self._by_alias.get(value_of(key("", text.lstrip("#")))):
            return sorted(by_alias)
        return sorted(self._named(Person([], *split_name(text)), lambda _: True))

    def assumption(self, name: str, student: str) -> str:
        """A sentence, if the name is the student's only with its words in another order."""
        person, known = Person([], *split_name(name)), self.students[student]
        is_reordered = (
            person.first
            and letters_of(person.name) != letters_of(known.name)
            and sorted(letters_of(person.name)) == sorted(letters_of(known.name))
        )
        return f"{name!r} was taken to be {known.name} ({student})" if is_reordered else ""

    def identify(self, persons: Sequence[Person]) -> dict[Person, list[str]]:
        """The students that each person could be. Exactly one means a match."""
        found = {person: self._by_keys(person) for person in persons}
        # Two rows of a sheet, or two hand-ins, are two people.
        taken = {students[0] for students in found.values() if len(students) == 1}
        by_name = {}
        for person in (person for person in persons if not found[person]):
            kinds = {kind_of(own) for own in person.keys}

            def is_free(student: str, kinds: set[str] = kinds) -> bool:
                # Someone with another id of the same kind is another person, whatever their name.
                theirs = {kind_of(own) for own in self.students[student].keys}
                return student not in taken and not (kinds & theirs) - {"folder"}

            by_name[person] = sorted(self._named(person, is_free))
        claims = Counter(student for students in by_name.values() for student in students)
        for person, students in by_name.items():
            # If two namesakes claim one student, list the student twice, so that neither wins.
            found[person] = (
                students * 2 if len(students) == 1 and claims[students[0]] > 1 else students
            )
            if len(found[person]) == 1 and (doubt := self.assumption(person.name, students[0])):
                self.assumptions.append(
                    f"{doubt}. If not, collect with --match '{value_of(person.keys[0])}=STUDENT'."
                )
        return found

    def _by_keys(self, person: Person) -> list[str]:
        for own in person.keys:
            if own in self._owners and self._may_be(person, own):
                return [self._owners[own]]
        # A plain list or a folder may use any id that the student has.
        for own in person.keys:
            if kind_of(own) in ("folder", "login", "canvas", "listed"):
                candidates = [
                    student
                    for student in sorted(self._by_alias.get(value_of(own), ()))
                    if kind_of(own) == "folder"
                    or kind_of(own) not in map(kind_of, self.students[student].keys)
                ]
                if candidates:
                    return candidates
        return []

    def _may_be(self, person: Person, own: str) -> bool:
        """A number given out for one assignment may be a group's, so the names must agree too."""
        student = self._owners[own]
        if not _is_for_one_assignment(own) or self._owners.get(said(own)) == student:
            return True
        names = [person.name, self.students[student].name]
        one, other = ({letters_of(word) for word in re.split(r"[\s,-]+", n)} - {""} for n in names)
        return (
            not (one and other)
            or len(one & other) > 1
            or sorted(letters_of(names[0])) == sorted(letters_of(names[1]))
        )

    def _named(self, person: Person, is_free: Callable[[str], bool]) -> set[str]:
        found = [set(filter(is_free, self._by_name.get(form, ()))) for form in _spellings(person)]
        # A name that is run together does not show which of its parts comes first.
        return next(filter(None, found), set()) if person.first else set().union(*found)


def _spellings(person: Person) -> list[tuple[int, str]]:
    """A name's forms, from the most exact to the loosest."""
    if not person.name:
        return []
    exact = re.findall(r"[^\W_]+", unicodedata.normalize("NFC", person.name).casefold())
    plain = re.findall(r"[^\W_]+", without_accents(person.name).casefold())
    last_first = letters_of(person.last + person.first)
    return [(0, "".join(exact)), (1, "".join(plain)), (2, " ".join(sorted(plain))), (3, last_first)]


def letters_of(name: str) -> str:
    return re.sub(r"[\W_]", "", without_accents(name).casefold())


def without_accents(text: str) -> str:
    return "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))


def _as_id(text: str) -> str:
    """An id that is safe as a folder's name, in a URL and in nbgrader's patterns."""
    return re.sub(r"[^\w.@-]+", "-", text).strip(".-")[:_LONGEST_ID]
