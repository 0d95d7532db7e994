"""Take in a download: decide whose each file is, then update submitted/ with what is new."""

import shutil
import zipfile
from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from ..archives import ZIP_ERRORS, Member, folder_members, zip_members
from ..course import tables
from ..course.folder import Course
from ..course.released import handed_in
from ..errors import EigenlabError
from ..files import MB
from ..intake.attempts import attempts_from, file_attempts
from ..intake.dates import parse_time
from ..intake.downloads import Context, Delivery, Download, recognise
from ..intake.enrolment import enrol, place_submitters
from ..intake.people import People, Person
from ..intake.rosters import Roster, read_roster
from .samples import remove_samples


@dataclass
class Collected:
    system: str
    new: list[str] = field(default_factory=list)
    updated: list[str] = field(default_factory=list)
    unchanged: list[str] = field(default_factory=list)
    unmatched: list[str] = field(default_factory=list)
    absent: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def collect(
    course: Course,
    assignment: str,
    path: Path,
    roster_path: Path | None = None,
    words: Sequence[str] = (),
) -> Collected:
    """`words` are the instructor's "ID=STUDENT", for those whom a name does not identify."""
    roster = read_roster(roster_path, assignment) if roster_path else None
    with ExitStack() as stack:
        members = _checked_members(course, path, stack)
        with tables.transaction(course) as db:
            people = People.load(db).including(course.students_in("submitted", assignment))
        waiting = enrol(people, roster) if roster else []
        try:
            download = recognise(members, Context(assignment, course.lateness.zone, people))
            if not download.deliveries:
                raise EigenlabError(
                    f"{path} is not a download from Canvas, Moodle, Blackboard or Brightspace, "
                    "and does not have a folder for each student."
                )
            submitters = _by_submitter(download)
            placed, unplaced = place_submitters(people, list(submitters), waiting, words)
            work = {
                student: [d for p in persons for d in submitters[p]]
                for student, persons in placed.items()
            }
            _add_worksheet_times(course, roster, people, work)
            notebooks = [
                source.stem for source in course.path("source", assignment).glob("*.ipynb")
            ]
            attempts = {student: attempts_from(files, notebooks) for student, files in work.items()}
        except ZIP_ERRORS as error:
            raise EigenlabError(
                f"{path} is damaged or locked ({error}). Download it again."
            ) from error

        # Everything has been read and checked. Only now is anything written.
        with tables.transaction(course) as db:
            people.save(db)
        remove_samples(course)
        collected = Collected(download.system, notes=roster.sheet.doubts if roster else [])
        for student in sorted(attempts):
            change, notes = file_attempts(
                course, assignment, student, download.system, attempts[student]
            )
            getattr(collected, change).append(student)
            collected.notes += [f"{student}: {note}" for note in notes]

    collected.unmatched = [
        f"{delivery.member.path}: {reason}"
        for p, reason in unplaced.items()
        for delivery in submitters[p]
    ] + [f"{stray}: its name does not say whose it is" for stray in download.strays]
    collected.absent = [
        f"{student} ({name})" if (name := people.name_of(student)) else student
        for student in sorted(people.students)
        if not handed_in(course, assignment, student)
    ]
    if untimed := [
        s for s in attempts if not attempts[s][-1].time and assignment in course.lateness.due
    ]:
        remedy = " Moodle's worksheet has them: pass it as --roster." * (
            download.system == "Moodle"
        )
        collected.notes.append(
            f"{len(untimed)} hand-ins came with no time, so get no penalty.{remedy}"
        )
    return collected


def _checked_members(course: Course, path: Path, stack: ExitStack) -> list[Member]:
    if not path.exists():
        raise EigenlabError(f"There is no file or folder {path}.")
    try:
        members = (
            folder_members(path)
            if path.is_dir()
            else zip_members(stack.enter_context(zipfile.ZipFile(path)))
        )
    except (zipfile.BadZipFile, ValueError) as error:
        raise EigenlabError(
            f"{path} is neither a whole zip nor a folder. Download it again."
        ) from error

    limits, size = course.downloads, sum(member.size for member in members)
    if unsafe := next((member for member in members if member.danger), None):
        problem = f"{unsafe.path!r} {unsafe.danger}"
    elif len(members) > limits.max_files:
        problem = (
            f"it has {len(members):,} files, over c.Downloads.max_files = {limits.max_files:g}"
        )
    elif size > limits.max_mb * MB:
        problem = f"it unpacks to {size / MB:,.0f} MB, over c.Downloads.max_mb = {limits.max_mb:g}"
    elif size > shutil.disk_usage(course.root).free:
        problem = f"it unpacks to {size / MB:,.0f} MB, which the disk has no room for"
    else:
        return members
    raise EigenlabError(f"Nothing was collected from {path}: {problem}.")


def _by_submitter(download: Download) -> dict[Person, list[Delivery]]:
    persons: dict[tuple[str, str, str], Person] = {}
    files = defaultdict(list)
    for delivery in download.deliveries:
        person = delivery.person
        files[persons.setdefault((person.keys[0], person.name, person.wanted_id), person)].append(
            delivery
        )
    return files


def _add_worksheet_times(
    course: Course, roster: Roster | None, people: People, work: dict[str, list[Delivery]]
) -> None:
    for person, row in roster.rows.items() if roster else ():
        deliveries = work.get(people.owner_of(person.keys[0]) or "", [])
        if roster and deliveries and (text := roster.handed_in(person)):
            try:
                time: datetime = parse_time(text, course.lateness.zone)
            except ValueError as error:
                raise EigenlabError(
                    f"{roster.sheet.name}, line {row.line}: {text!r} {error}."
                ) from error
            for delivery in deliveries:
                delivery.time = delivery.time or time
