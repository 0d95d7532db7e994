"""Take in the LMS's download."""

import shutil
import zipfile
from argparse import ArgumentParser
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..archives import TOO_LONG, ZIP_ERRORS, Member, folder_members, zip_members
from ..authoring.samples import remove_samples
from ..course.database import transaction
from ..course.folder import CourseFolder
from ..course.released import handed_in
from ..errors import EigenlabError
from ..files import MB, AnyPath
from ..intake.attempts import Attempt, attempts_from, file_attempts
from ..intake.facts import load_facts, save_facts
from ..intake.groups import read_groups
from ..intake.listings import course_encoding
from ..intake.people import People
from ..intake.rosters import read_roster
from ..intake.uploads import Uploads
from ..lms import SYSTEMS, system_named
from ..marks.cutoff import apply_cutoff, mark_as_changed
from ..marks.lateness import LatePolicy
from ..marks.moves import folders_of, refile
from ..marks.ownership import Placing
from ..marks.records import delete_rows, rows_on
from ._shared import add_assignment, say

_MOST_SHOWN = 100  # characters of a path


@dataclass
class Collected:
    system: str
    new: list[str] = field(default_factory=list)
    updated: list[str] = field(default_factory=list)
    unchanged: list[str] = field(default_factory=list)
    unmatched: list[str] = field(default_factory=list)
    absent: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def arguments(parser: ArgumentParser) -> None:
    add_assignment(parser)
    parser.add_argument("download", metavar="DOWNLOAD", type=Path, help="a zip or a folder")
    parser.add_argument("--roster", metavar="SHEET", type=Path, help="the grade sheet, or a list")
    parser.add_argument(
        "--match",
        metavar="ID=STUDENT",
        action="append",
        default=[],
        help="say whose work has this id in the download; may be repeated",
    )
    parser.add_argument("--encoding", metavar="NAME", help="the roster's, such as cp1250")


def main(**options: Any) -> int:
    collected = collect(CourseFolder(), **options)
    say(
        f"{collected.system}: {len(collected.new)} new, {len(collected.updated)} updated, "
        f"{len(collected.unchanged)} unchanged."
    )
    for heading, lines in [
        ("Not collected", collected.unmatched),
        ("Nothing handed in", collected.absent),
        ("Notes", collected.notes),
    ]:
        if lines:
            say(f"\n{heading}:", *(f"  {line}" for line in lines))
    if not (collected.new or collected.updated or collected.unchanged):
        say("\nNo file matched a student. Give this class's own sheet with --roster.")
        return 1
    say(f"\nNext: `eigenlab grade {options['assignment']}`.")
    return 0


def collect(
    course: CourseFolder,
    assignment: str,
    download: AnyPath,
    *,
    roster: AnyPath | None = None,
    match: Sequence[str] = (),
    encoding: str | None = None,
) -> Collected:
    """Take in an LMS's download. A `match` reads "ID=STUDENT". `encoding` is for `roster`."""
    path, encoding = Path(download), encoding or course_encoding(course)
    with ExitStack() as stack:
        stack.enter_context(course.lock(".collect", wait=True))  # any may add students
        stack.enter_context(course.lock(course.require(assignment)))
        listed = read_roster(Path(roster), assignment, encoding) if roster else None
        members = _checked_members(course, path, stack)
        with transaction(course) as db:
            people = People.load(db).including(course.students_in("submitted", assignment))
            placing = Placing(course, assignment, people, load_facts(db, assignment))
        refused = [f"{m.path[:_MOST_SHOWN]}…: it {m.danger}" for m in members if m.danger]
        try:
            if not placing.place([m for m in members if not m.danger], listed, match).deliveries:
                raise EigenlabError(
                    f"Nothing was collected: {refused[0]}."
                    if refused
                    else f"{path} is not a download from {', '.join(s.name for s in SYSTEMS)}, "
                    "and does not have a folder for each student."
                )
            attempts = _attempts(placing)
        except ZIP_ERRORS as error:
            raise EigenlabError(
                f"{path} is damaged or locked ({error}). Download it again."
            ) from error
        for other in sorted({move.assignment for move in placing.moves} - {assignment}):
            stack.enter_context(course.lock(other))

        # Everything has been read and checked. Only now is anything written.
        with transaction(course) as db:
            people.save(db)
            save_facts(db, assignment, placing.facts)
        remove_samples(course)
        collected = Collected(placing.system, unmatched=placing.unmatched + refused)
        collected.notes += [*(listed.sheet.doubts if listed else []), *placing.notes]
        collected.notes += refile(course, placing.moves)
        _remove_stand_ins(placing)
        for student in sorted(attempts):
            change, notes = file_attempts(
                course, assignment, student, placing.system, attempts[student]
            )
            getattr(collected, change).append(student)
            collected.notes += [f"{student}: {note}" for note in notes]
        mark_as_changed(course, assignment, collected.new + collected.updated)
        _add_notes(collected, placing, [s for s in attempts if not attempts[s][-1].time])
    return collected


def _attempts(placing: Placing) -> dict[str, list[Attempt]]:
    course, assignment = placing.course, placing.assignment
    notebooks = [source.stem for source in course.path("source", assignment).glob("*.ipynb")]
    attempts = {student: attempts_from(files, notebooks) for student, files in placing.work.items()}
    if not system_named(placing.system).sends_uploads_apart:
        return attempts
    uploads = Uploads(course, assignment)
    moving = {student for move in placing.moves for student in (move.old, move.new)}
    return {
        student: uploads.completed(student, own, with_stored=student not in moving)
        for student, own in attempts.items()
    }


def _remove_stand_ins(placing: Placing) -> None:
    """An anonymous id, or a group's name, is no student once its work has gone to a real one."""
    course, people = placing.course, placing.people
    for old in {move.old for move in placing.moves if move.keeps_marks}:
        has_work = any(folders_of(course, name, old) for name in course.assignments())
        if not (
            has_work or old in placing.work or people.is_on_roster(old) and people.name_of(old)
        ):
            with transaction(course) as db:
                delete_rows(db, rows_on(db, old))
            del people.students[old]


def _add_notes(collected: Collected, placing: Placing, untimed: list[str]) -> None:
    course, assignment, people = placing.course, placing.assignment, placing.people
    groups = read_groups(course, assignment, people, placing.facts)
    present = {s for s in people.students if handed_in(course, assignment, s)}
    if anonymous := sum(map(people.is_anonymous, present)):
        collected.notes.append(
            f"{anonymous} hand-ins are anonymous. Once marking is over, collect a download that "
            "has names, and their marks go to their students."
        )
    collected.absent = [
        f"{student} ({name})" if (name := people.name_of(student)) else student
        for student in sorted(people.taking(assignment))
        if not present.intersection(groups.with_partners(student))
        and (not anonymous or people.is_anonymous(student))
    ]
    if drafts := [s for s in sorted(present) if s in placing.facts and placing.facts[s].is_draft]:
        collected.notes.append(
            f"Only a draft, never submitted: {', '.join(drafts)}. Drafts are graded, and flagged."
        )
    if untimed and assignment in course.lateness.due:
        collected.notes.append(
            f"{len(untimed)} hand-ins came with no time, so get no penalty."
            + system_named(placing.system).advice_on_times
        )
    try:
        collected.notes += apply_cutoff(LatePolicy(course, assignment, people))
    except EigenlabError as error:  # the work is in, and `grade` will ask again
        collected.notes.append(str(error))


def _checked_members(course: CourseFolder, path: Path, stack: ExitStack) -> list[Member]:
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
    if unsafe := next((member for member in members if member.danger not in ("", TOO_LONG)), None):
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
