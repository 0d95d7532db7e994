"""Show all that is held on one student, and remove it."""

import html
import os
import re
from argparse import ArgumentParser
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from sqlalchemy import select

from ..course import tables
from ..course.database import changing, transaction
from ..course.folder import CourseFolder
from ..course.journal import Change
from ..course.template import COPIES
from ..errors import EigenlabError
from ..files import MB, files_under
from ..intake.adjustments import adjustments_sheet
from ..intake.attempts import amend_receipt
from ..intake.course_sheets import Columns, CourseSheet
from ..intake.extensions import extensions_sheet
from ..intake.fetching import FETCHED_FOLDER
from ..intake.groups import groups_sheet
from ..intake.lms_records import LmsRecord, save_records
from ..intake.people import People
from ..intake.sheets import MOST_MB
from ..lms.person import Person, kind_of, value_of
from ..marks.lateness import LatePolicy
from ..marks.moves import DROPPED_FOLDER, pass_on
from ..marks.records import BY_HAND, ON_STUDENTS, delete_rows, rows_on
from ..marks.standings import marked_by_hand
from ..notebooks.receipts import receipt_in
from ._shared import is_confirmed, say

_STEPS = ("submitted", "autograded", "feedback")
Step = tuple[str, Callable[[Change], object]]  # what is held, and how to remove it


@dataclass
class Held:
    student: str
    name: str
    items: list[str] = field(default_factory=list)
    elsewhere: list[str] = field(default_factory=list)  # the instructor's own sheets and downloads


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("student", metavar="STUDENT", help="an id, a login, an address or a name")
    parser.add_argument("--yes", action="store_true", help="do not ask first")


def main(student: str, yes: bool) -> int:
    course = CourseFolder()
    held = forget(course, student)
    who = f"{held.student} ({held.name})" if held.name else held.student
    say(f"Held on {who}:", *(f"  {item}" for item in held.items))
    if held.elsewhere:
        say("Your own files, which may also hold them and are not changed:")
        say(*(f"  {name}" for name in held.elsewhere))
    if not (yes or is_confirmed("Remove all this, for good?")):
        say("\nNothing was removed. Answer yes, or give --yes.")
        return 1
    forget(course, held.student, confirm=True)
    say(f"Removed {held.student}. A roster or download that has them would bring them back.")
    return 0


def forget(course: CourseFolder, student: str, *, confirm: bool = False) -> Held:
    """List all that is held on a student and, with `confirm`, remove it for good."""
    with ExitStack() as stack:
        for name in [".collect", *course.assignments()] if confirm else ():
            stack.enter_context(course.lock(name))
        people = _everyone(course)
        if len(students := people.called(student)) != 1:
            problem = f"could be {' or '.join(students)}" if students else "is not in this course"
            raise EigenlabError(f"{student!r} {problem}. Give an id, a login or an address.")
        search = _Search(course, people, students[0])
        steps = [*search.shared_work(), *search.sheets(), *search.files(), search.gradebook()]
        held = Held(students[0], people.name_of(students[0]), [what for what, _ in steps])
        held.elsewhere = search.in_workbooks + search.instructors_files()
        if confirm:
            with changing(course) as change:
                change.erases = True
                for _, carry_out in steps:
                    carry_out(change)
        return held


def _everyone(course: CourseFolder) -> People:
    """With those of whom only traces are left, as after `nbgrader db student remove`."""
    with transaction(course) as db:
        people = People.load(db)
        for row in db.execute(select(tables.identities)):
            people.link(row.student, Person([row.key]))
        for table in ON_STUDENTS:
            people.including(filter(None, db.scalars(select(table.c.student).distinct())))
    for step in _STEPS:
        for assignment in course.assignments():
            people.including(course.students_in(step, assignment))
    return people.including(path.name for path in course.root.glob("attempts/*/"))


class _Search:
    def __init__(self, course: CourseFolder, people: People, student: str) -> None:
        self._course, self._people, self._student = course, people, student
        self.in_workbooks: list[str] = []
        person = people.students[student]
        emails = [value_of(own) for own in person.keys if kind_of(own) == "email"]
        words = {student, person.name, html.escape(person.name).replace("&#x27;", "&#39;"), *emails}
        either = "|".join(re.escape(word) for word in words if word)
        self._mention = re.compile(rf"(?<![\w-])({either})(?![\w-])", re.IGNORECASE)
        self._sheets = [extensions_sheet(course), groups_sheet(course), adjustments_sheet(course)]
        for path in sorted(course.root.glob(f"{DROPPED_FOLDER}/*.csv")):
            columns: Columns = {name: (name.replace("_", ""),) for name in BY_HAND[1:]}
            self._sheets.append(CourseSheet(course, self._short(path), columns))
        with transaction(course) as db:
            known = db.scalars(select(tables.assignments.c.name))
            self._assignments = sorted({*course.assignments(), *known})

    def shared_work(self) -> Iterator[Step]:
        """A group's hand-in, marks and due date are the other members' too, so they keep them."""
        student = self._student
        for name in self._course.assignments():
            policy = LatePolicy(self._course, name, self._people)
            if partners := [m for m in policy.groups.with_partners(student) if m != student]:
                what = (
                    f"{name}: their part in a group, whose hand-in, marks and due date stay with "
                )
                yield what + ", ".join(partners), partial(self._leave_group, policy, partners)

    def sheets(self) -> Iterator[Step]:
        for sheet in self._sheets:
            rows = sheet.table.rows
            if lines := [r.line for r in rows if sheet.student(r, self._people) == self._student]:
                what = f"{self._short(sheet.path)}, line {', '.join(map(str, lines))}"
                if sheet.sheet.tab:  # saving it would lose its charts and its formulas' values
                    self.in_workbooks.append(f"{what}: remove that afterwards")
                else:
                    yield what, partial(_cut, sheet, lines)

    def files(self) -> Iterator[Step]:
        course, student = self._course, self._student
        found = [p for p in files_under(course.root / "reports").values() if self._is_mentioned(p)]
        for name in self._assignments:
            if any(course.path(step, name, student).exists() for step in _STEPS):
                found.append(course.step_folder("feedback") / f"{name}.zip")
            for step, folder in ((step, course.path(step, name, student)) for step in _STEPS):
                # A folder of their own may also hold an assignment that has since been removed.
                is_own = folder.parent.name == student and folder.parent != course.step_folder(step)
                found.append(folder.parent if is_own else folder)
        found += [course.root / "attempts" / student, course.state / FETCHED_FOLDER]
        for path in filter(Path.exists, dict.fromkeys(found)):
            yield self._short(path) + "/" * path.is_dir(), partial(Change.clear, path=path)

    def gradebook(self) -> Step:
        keys = self._people.students[self._student].keys
        what = "their rows in the gradebook" + f", known as {', '.join(keys)}" * bool(keys)
        return what, lambda change: delete_rows(change.db, rows_on(change.db, self._student))

    def instructors_files(self) -> list[str]:
        return sorted(
            path.name
            for path in set(self._course.root.iterdir()) - {sheet.path for sheet in self._sheets}
            if path.is_file() or path.name == COPIES
            if path.suffix in (".zip", ".xls", ".xlsx")
            or path.name == COPIES
            or (path.suffix in (".csv", ".tsv", ".txt", ".html") and self._is_mentioned(path))
        )

    def _leave_group(self, policy: LatePolicy, partners: list[str], change: Change) -> None:
        student, name, hand_ins = self._student, policy.assignment, policy.hand_ins
        if policy.due and (due := policy.own_due(student, policy.due)) > policy.due:
            for partner in partners:
                record = policy.records.setdefault(partner, LmsRecord())
                record.group_due = str(due.astimezone(policy.due.tzinfo).replace(tzinfo=None))
            save_records(change.db, name, policy.records)
        owner = hand_ins.work_of(student, marked_by_hand(change.db, name))
        heir = max(partners, key=lambda m: (m == owner, m in hand_ins.copies(student)))
        theirs, own = hand_ins.of(heir).at(change.edit), receipt_in(hand_ins.of(heir).current)
        # Their other attempts may hold the group's first time, or count once a cut-off moves.
        passed = [
            theirs.keep(f) for f in hand_ins.of(student).folders() if hand_ins.copies(student)
        ]
        if owner == student and passed:
            theirs.keep(theirs.current)
            pass_on(self._course, change, name, student, heir)
            passed.append(theirs.current)
        for folder in (f for f in passed if f.exists() and not receipt_in(f).get("group")):
            # These would name the student, and send feedback to them.
            amend_receipt(
                folder, {"source": own.get("source", ""), "feedback": own.get("feedback", {})}
            )

    def _is_mentioned(self, path: Path) -> bool:
        with path.open(encoding="utf-8", errors="replace") as file:
            return bool(self._mention.search(file.read(MOST_MB * MB).replace("\0", "")))

    def _short(self, path: Path) -> str:
        return os.path.relpath(path, self._course.root)


def _cut(own: CourseSheet, lines: list[int], change: Change) -> None:
    own.sheet.rows = [row for row in own.sheet.rows if row.line not in lines]
    change.clear(own.path).write_bytes(own.sheet.content())
