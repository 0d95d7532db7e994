"""Who works with whom: as the LMS said, unless groups.csv says otherwise."""

from collections import Counter
from dataclasses import dataclass, field

from ..course.folder import CourseFolder
from .facts import Facts
from .listings import Listing, read_listing
from .people import People
from .sheets import heading

_GROUP = ("group", "groupname", "team", "teamname", "pair", "groupid")


@dataclass
class Groups:
    of: dict[str, str] = field(default_factory=dict)  # each member's group
    members: dict[str, list[str]] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)

    def with_partners(self, student: str) -> list[str]:
        return self.members[self.of[student]] if student in self.of else [student]

    def by_heading(self) -> dict[str, str]:
        """The names, by what is left of them in a file's name where that tells them apart."""
        counts = Counter(map(heading, self.members))
        return {heading(n): n for n in self.members if heading(n) and counts[heading(n)] == 1}


def groups_file(course: CourseFolder) -> Listing:
    return read_listing(course, course.root / "groups.csv", _GROUP, "assignment,group,student")


def read_groups(
    course: CourseFolder, assignment: str, people: People, facts: dict[str, Facts]
) -> Groups:
    listing = groups_file(course)
    spellings: dict[str, str] = {}

    def spelt(name: str) -> str:
        return spellings.setdefault(" ".join(name.casefold().split()), name)

    standing: dict[str, str] = {}
    one_off: dict[str, str] = {}
    for row in listing.rows_for(course, assignment):
        if not (name := listing.cell(row, *_GROUP)):
            listing.warn(row, f"{listing.who(row)!r} has no group, so works alone.")
        name, known = spelt(name), one_off if listing.assignment(row) else standing
        student = listing.student(row, people)
        if student and known.setdefault(student, name) != name:
            raise listing.error(row, f"{listing.who(row)!r} is already in {known[student]!r}.")

    told = {s: spelt(own.group) for s, own in facts.items() if own.group and s in people.students}
    of = {student: name for student, name in sorted((standing | told | one_off).items()) if name}
    members: dict[str, list[str]] = {name: [] for name in spellings.values() if name}
    for student, name in of.items():
        members[name].append(student)
    return Groups(of, members, listing.warnings and listing.warnings + listing.doubts)
