"""The course's students, and the names by which learning management systems know them."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from sqlalchemy import Connection, delete, insert, select, update

from ..course import tables
from ..lms.person import Person, key, kind_of, letters_of, split_name, value_of, without_accents

ON_ROSTER = "roster"
_LONGEST_ID = 80
_NAMELIKE = {"folder", "name"}  # kinds of key of which one person may have several


def said(key: str) -> str:
    """The key which records that the instructor said whose `key` is."""
    return f"{kind_of(key)}-said:{value_of(key)}"


def _assignment_of(key: str) -> str:
    return kind_of(key).partition("-")[2]


class People:
    def __init__(self) -> None:
        self.students: dict[str, Person] = {}
        self.owners: dict[str, str] = {}  # by key
        self.assumptions: list[str] = []  # to be told to the instructor
        self._by_name: dict[tuple[int, str], set[str]] = defaultdict(set)
        self._by_alias: dict[str, set[str]] = defaultdict(set)
        self._changed: set[str] = set()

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
        students, identities = tables.students, tables.identities
        known = set(db.scalars(select(students.c.id)))
        for student in sorted(self._changed):
            person = self.students[student]
            values = {"first_name": person.first or None, "last_name": person.last or None}
            if emails := [value_of(own) for own in person.keys if kind_of(own) == "email"]:
                values["email"] = emails[-1]
            row = update(students).filter_by(id=student) if student in known else insert(students)
            db.execute(row.values(id=student, **values))
            db.execute(delete(identities).where(identities.c.key.in_(person.keys)))
            if rows := [{"key": own, "student": student} for own in person.keys]:
                db.execute(insert(identities), rows)

    def including(self, students: Iterable[str]) -> "People":
        """Also know those who have a folder in submitted/, but no entry in the gradebook yet."""
        for student in set(students) - self.students.keys():
            self.link(student, Person([]))
        return self

    def name_of(self, student: str) -> str:
        return self.students[student].name if student in self.students else ""

    def owner_of(self, person: Person) -> str:
        """By their keys alone. Empty if none is known."""
        return next(filter(None, map(self.owners.get, person.keys)), "")

    def label(self, student: str) -> str:
        return f"{student} ({name})" if (name := self.name_of(student)) else student

    def is_on_roster(self, student: str) -> bool:
        return ON_ROSTER in map(kind_of, self.students[student].keys)

    def is_anonymous(self, student: str) -> bool:
        """Whether this is only a number that one assignment's anonymous marking gave out."""
        keys = [own for own in self.students[student].keys if kind_of(own) != ON_ROSTER]
        return bool(keys) and not self.name_of(student) and all(map(_assignment_of, keys))

    def taking(self, assignment: str) -> list[str]:
        """Everyone but the anonymous ids of other assignments."""
        return [
            student
            for student, person in self.students.items()
            if not self.is_anonymous(student) or assignment in map(_assignment_of, person.keys)
        ]

    def link(self, student: str, person: Person, rename: bool = False) -> None:
        """Record that `person` is this student. Keys that belong to another stay theirs."""
        known = self.students.setdefault(student, Person([]))
        if person.name and (rename or not known.name):
            known.first, known.last = person.first, person.last
        for new in person.keys:
            if self.owners.setdefault(new, student) == student and new not in known.keys:
                known.keys.append(new)
        for alias in [key("", student), *(k for k in known.keys if not _assignment_of(k))]:
            self._by_alias[value_of(alias)].add(student)
        for spelling in _spellings(known):
            self._by_name[spelling].add(student)
        self._changed.add(student)

    def give(self, key: str, student: str) -> None:
        """Make the key this student's, whoever had it."""
        if old := self.owners.pop(key, None):
            self.students[old].keys.remove(key)
            self._by_alias[value_of(key)].discard(old)
        self.link(student, Person([key]))

    def add(self, person: Person) -> str:
        base = _as_id(person.wanted_id) or _as_id(value_of(person.keys[0])) or "student"
        student, number = base, 1
        # Some file systems ignore letter case.
        while student.casefold() in map(str.casefold, self._by_alias[value_of(key("", student))]):
            number += 1
            student = f"{base}-{number}"
        self.link(student, person)
        return student

    def called(self, text: str) -> list[str]:
        """The students whom an instructor may mean by an id, a login, an address or a name."""
        if text in self.students:
            return [text]
        by_alias = self._by_alias[value_of(key("", text.lstrip("#")))]
        return sorted(by_alias or self._named(Person([], *split_name(text))))

    def assumption(self, name: str, student: str) -> str:
        """A sentence, if the name is the student's only with its words in another order."""
        person, known = Person([], *split_name(name)), self.name_of(student)
        one, other = letters_of(person.name), letters_of(known)
        is_reordered = person.first and one != other and sorted(one) == sorted(other)
        return f"{name!r} was taken to be {known} ({student})" if is_reordered else ""

    def identify(self, persons: Sequence[Person]) -> dict[Person, list[str]]:
        """The students that each person could be. Exactly one means a match."""
        found = {person: self._by_keys(person) for person in persons}
        # Two rows of a sheet, or two hand-ins, are two people.
        taken = {students[0] for students in found.values() if len(students) == 1}
        by_name = {p: sorted(self._named(p, taken)) for p in persons if not found[p]}
        claims = Counter(student for students in by_name.values() for student in students)
        for person, students in by_name.items():
            # If two namesakes claim one student, list the student twice, so that neither wins.
            found[person] = students * (2 if len(students) == 1 and claims[students[0]] > 1 else 1)
            if len(found[person]) == 1 and (doubt := self.assumption(person.name, students[0])):
                self.assumptions.append(
                    f"{doubt}. If not, collect with --match '{value_of(person.keys[0])}=STUDENT'."
                )
        return found

    def conflict(self, person: Person, students: list[str]) -> str:
        """Why they cannot be the one student whom they seem to be."""
        fitting = self._fitting(person)
        if (len(students) != 1 and not fitting) or kind_of(person.keys[0]) == "folder":
            return ""
        student, *others = students
        known = self.students[student]
        differing = [k for k in self._differing(person, student) if k not in fitting]
        if number := next(filter(_assignment_of, differing), ""):
            return (
                f"this is another assignment's sheet: {student} is not {value_of(number)} in ours."
            )
        # With only one id to go by, the name must not speak against it.
        is_sure = (
            person.is_certain or len(fitting) > 1 or any(said(k) in self.owners for k in fitting)
        )
        if not (others or is_sure) and known.name and not self._is_called(person, student):
            others = sorted(self._named(person) - {student})
            is_typed = kind_of(person.keys[0]) == "listed"  # such ids get used again
            if not others and (differing or (is_typed and not _words(person) & _words(known))):
                others = [person.name]
        return (
            f"this fits both {self.label(student)} and {self.label(others[0])}. Correct it. "
            "If they are one person, collect once with --match ID=STUDENT and no --roster."
            if others
            else ""
        )

    def _fitting(self, person: Person) -> dict[str, str]:
        """The owner of each of their keys. One that the instructor placed yields to the others."""
        owners = {own: self.owners[own] for own in person.keys if own in self.owners}
        placed = {
            own: owner for own, owner in owners.items() if self.owners.get(said(own)) == owner
        }
        # A number given out for one assignment may be a group's, so the names must agree too.
        return {
            own: owner
            for own, owner in owners.items()
            if own not in placed
            and (
                not (_assignment_of(own) and self.name_of(owner))
                or self._is_called(person, owner)
                or len(_words(person) & _words(self.students[owner])) > 1
            )
        } or placed

    def _by_keys(self, person: Person) -> list[str]:
        if fitting := self._fitting(person):
            return list(dict.fromkeys(fitting.values()))
        # A plain list or a folder may use any id that the student has.
        public = [own for own in person.keys if kind_of(own) in ("folder", "login", "listed")]
        for own in person.keys[: person.has_public_id] + public:
            alike = sorted(self._by_alias[value_of(own)])
            if found := [s for s in alike if not self._differing(Person([own]), s)]:
                return found
        return []

    def _differing(self, person: Person, student: str) -> list[str]:
        """Their keys of a kind of which the student has another."""
        theirs = self.students[student].keys
        kinds = set(map(kind_of, theirs)) - _NAMELIKE
        return [own for own in person.keys if kind_of(own) in kinds and own not in theirs]

    def _is_called(self, person: Person, student: str) -> bool:
        letters = sorted(letters_of(person.name))
        return not letters or letters == sorted(letters_of(self.name_of(student)))

    def _named(self, person: Person, taken: set[str] | None = None) -> set[str]:
        """Given who is `taken`, leave out too those whom another id shows to be someone else."""
        found = [self._by_name[form] for form in _spellings(person)]
        if taken is not None:
            found = [{s for s in each - taken if not self._differing(person, s)} for each in found]
        # A name that is run together does not show which of its parts comes first.
        return next(filter(None, found), set()) if person.first else set().union(*found)


def _spellings(person: Person) -> list[tuple[int, str]]:
    """A name's forms, from the most exact to the loosest."""
    exact = re.findall(r"[^\W_]+", unicodedata.normalize("NFC", person.name).casefold())
    plain = re.findall(r"[^\W_]+", without_accents(person.name).casefold())
    forms = (
        "".join(exact),
        "".join(plain),
        " ".join(sorted(plain)),
        letters_of(person.last + person.first),
    )
    return list(enumerate(forms)) if person.name else []


def _words(person: Person) -> set[str]:
    return set(map(letters_of, re.split(r"[\s,-]+", person.name))) - {""}


def _as_id(text: str) -> str:
    """An id that is safe as a folder's name, in a URL and in nbgrader's patterns."""
    return re.sub(r"[^\w.@-]+", "-", text).strip(".-")[:_LONGEST_ID]
