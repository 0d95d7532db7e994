"""Who works with whom: as the LMS said, unless groups.csv says otherwise."""

from collections import Counter
from dataclasses import dataclass

from ..course.folder import CourseFolder
from ..lms.table import heading
from .course_sheets import Columns, CourseSheet
from .lms_records import LmsRecord
from .people import People

_COLUMNS: Columns = {"group": ("group", "groupname", "team", "teamname", "pair", "groupid")}


@dataclass
class Groups:
    of: dict[str, str]  # each member's group
    members: dict[str, list[str]]
    warnings: list[str]

    def with_partners(self, student: str) -> list[str]:
        return self.members[self.of[student]] if student in self.of else [student]

    def named(self, name: str) -> list[str]:
        return next((m for own, m in self.members.items() if _plain(own) == _plain(name)), [])

    def by_heading(self) -> dict[str, str]:
        """The names, by what is left of them in a file's name where that tells them apart."""
        counts = Counter(map(heading, self.members))
        return {heading(n): n for n in self.members if heading(n) and counts[heading(n)] == 1}


def groups_sheet(course: CourseFolder) -> CourseSheet:
    return CourseSheet(course, "groups.csv", _COLUMNS)


def read_groups(
    course: CourseFolder, assignment: str, people: People, records: dict[str, LmsRecord]
) -> Groups:
    sheet, spellings = groups_sheet(course), dict[str, str]()

    def spelt(name: str) -> str:
        return spellings.setdefault(_plain(name), name)

    standing, one_off = dict[str, str](), dict[str, str]()
    for row in sheet.rows_for(assignment):
        name, student = spelt(sheet.cell(row, "group")), sheet.student(row, people)
        known = one_off if sheet.cell(row, "assignment") else standing
        if student and not name:
            sheet.warn(row, f"{student} has no group, so works alone.")
        if student and known.setdefault(student, name) != name:
            raise sheet.table.error(row, f"{student} is already in {known[student]!r}.")

    told = {
        s: spelt(r.group_name) for s, r in records.items() if r.group_name and s in people.students
    }
    of = {student: name for student, name in sorted((standing | told | one_off).items()) if name}
    members: dict[str, list[str]] = {name: [] for name in spellings.values() if name}
    for student, name in of.items():
        members[name].append(student)
    return Groups(of, members, sheet.warnings)


def _plain(name: str) -> str:
    return " ".join(name.casefold().split())
