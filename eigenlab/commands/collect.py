"""Take in the hand-ins, from the connected LMS or from a download."""

from argparse import ArgumentParser
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Any

from ..authoring.samples import remove_samples
from ..course.database import changing, transaction
from ..course.folder import CourseFolder
from ..course.journal import Change
from ..course.released import handed_in
from ..errors import EigenlabError
from ..files import AnyPath, remove
from ..intake.attempts import IS_PAST, Attempts, amend_receipt, attempts_from
from ..intake.downloads import checked_members, recognise
from ..intake.enrolment import enrol
from ..intake.fetching import Fetch
from ..intake.lms_records import load_records, save_records
from ..intake.people import People
from ..intake.rosters import read_roster
from ..intake.uploads import Uploads
from ..intake.worksheet import Worksheet
from ..lms import SYSTEMS
from ..marks.cutoff import apply_cutoff, mark_as_changed
from ..marks.lateness import LatePolicy
from ..marks.moves import carry_out
from ..marks.ownership import Ownership
from ..marks.records import delete_rows, rows_on
from ..notebooks.receipts import TIMESTAMP_FILE, receipt_in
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
    parser.add_argument(
        "download", metavar="DOWNLOAD", type=Path, nargs="?", help="a zip or a folder"
    )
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
    collected = collect(CourseFolder(), **options, progress=True)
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
        if not options["download"]:
            return bool(collected.unmatched)
        say("\nNo file matched a student. Give this class's own sheet with --roster.")
        return 1
    say(f"\nNext: `eigenlab grade {options['assignment']}`.")
    return 0


def collect(
    course: CourseFolder,
    assignment: str,
    download: AnyPath | None = None,
    *,
    roster: AnyPath | None = None,
    match: Sequence[str] = (),
    encoding: str | None = None,
    progress: bool = False,
) -> Collected:
    """With no `download`, fetch it. A `match` reads "ID=STUDENT". `encoding` is for `roster`."""
    if roster and not download:
        raise EigenlabError("--roster goes with a download. A connected LMS gives its own.")
    with ExitStack() as stack:
        stack.enter_context(course.lock(".collect", wait=True))  # any may add students
        stack.enter_context(course.lock(course.require(assignment)))
        with transaction(course) as db:
            people = People.load(db).including(course.students_in("submitted", assignment))
            owners = Ownership(course, assignment, people, load_records(db, assignment))
        fetch = sheet = None
        if download:
            sheet = _read(owners, Path(download), roster, encoding, match, stack)
        else:
            fetch = _fetch(owners, match, progress)
        for other in sorted({move.assignment for move in owners.moves} - {assignment}):
            stack.enter_context(course.lock(other))

        collected = Collected(owners.lms.name, unmatched=owners.unmatched, notes=owners.notes)
        if sheet and sheet.has_times and not owners.work:  # it may be another assignment's
            return collected
        with changing(course) as change:
            collected.notes += carry_out(course, change, owners.moves)
            _store(owners, change, sheet.shift if sheet else timedelta(), collected)
            people.save(change.db)
            save_records(change.db, assignment, owners.records)
            _remove_emptied(owners, change)
            mark_as_changed(change.db, assignment, collected.new + collected.updated)
        if fetch:
            remove(fetch.folder)
            collected.unchanged = sorted(collected.unchanged + fetch.unchanged)
        remove_samples(course)
        _add_notes(collected, owners)
    return collected


def _read(
    owners: Ownership,
    download: Path,
    roster: AnyPath | None,
    encoding: str | None,
    match: Sequence[str],
    stack: ExitStack,
) -> Worksheet | None:
    course, assignment, waiting, sheet = owners.course, owners.assignment, [], None
    members = checked_members(course, download, stack)
    if roster:
        listed = read_roster(Path(roster), assignment, encoding or course.encoding)
        waiting = enrol(owners.people, listed)
        sheet = Worksheet(course, assignment, listed, owners.people)
        owners.notes += filter(None, [listed.sheet.doubt, *sheet.update(owners.records)])
    owners.unmatched += [f"{m.path[:_MOST_SHOWN]}…: it {m.danger}" for m in members if m.danger]
    if not owners.decide(partial(recognise, [m for m in members if not m.danger]), waiting, match):
        raise EigenlabError(
            f"Nothing was collected: {owners.unmatched[0]}."
            if any(member.danger for member in members)
            else f"{download} is not a download from {', '.join(s.name for s in SYSTEMS)}, "
            "and does not have a folder for each student."
        )
    if sheet:
        sheet.give_times(owners.work, owners.groups)
    return sheet


def _fetch(owners: Ownership, match: Sequence[str], progress: bool) -> Fetch:
    fetch = Fetch(owners.course, owners.assignment, progress)
    waiting = enrol(owners.people, fetch.roster)
    fetch.update(owners.people, owners.records)
    fetch.download(owners.people, everything=bool(match))  # a match may move stored work
    owners.unmatched += fetch.problems
    owners.notes += fetch.notes
    owners.decide(fetch.recognise, waiting, match)
    return fetch


def _store(owners: Ownership, change: Change, shift: timedelta, collected: Collected) -> None:
    uploads = Uploads(owners.course, owners.assignment)
    for student, files in sorted(owners.work.items()):
        stored, note = Attempts.of(owners.course, owners.assignment, student), ""
        before = stored.at(change.view).summary()
        for attempt in attempts_from(files):
            if owners.lms.sends_uploads_apart:
                attempt = uploads.completed(attempt, stored.at(change.view))
            if not (folder := stored.at(change.view).holding(attempt)):
                note = stored.at(change.edit).add(attempt, owners.lms.name, shift)
                continue
            note = IS_PAST * (
                folder != change.view(stored.current) and stored.at(change.view).is_past(attempt)
            )
            if not receipt_in(folder).keys() >= attempt.routes.keys():  # it came the other way
                amend_receipt(stored.at(change.edit).holding(attempt) or folder, attempt.routes)
        if not stored.at(change.view).current.exists():  # it was deleted by hand
            stored.at(change.edit).count_latest()
        collected.notes += [f"{student}: {note}"] * bool(note)
        changed = collected.updated if before else collected.new
        is_same = stored.at(change.view).summary() == before
        (collected.unchanged if is_same else changed).append(student)


def _remove_emptied(owners: Ownership, change: Change) -> None:
    """An anonymous id, or a group's name, is no student once its work has gone to a real one."""
    course, people = owners.course, owners.people
    unmasked = {student for student in owners.anonymous if not people.is_anonymous(student)}
    for old in unmasked | {move.old for move in owners.moves if move.keeps_marks}:
        stored = (Attempts.of(course, name, old).at(change.view) for name in course.assignments())
        is_real = people.name_of(old) and (people.is_on_roster(old) or old in unmasked)
        if not (is_real or any(each.folders() for each in stored)):
            delete_rows(change.db, rows_on(change.db, old))
            del people.students[old]


def _add_notes(collected: Collected, owners: Ownership) -> None:
    course, assignment, people = owners.course, owners.assignment, owners.people
    present = {s for s in people.students if handed_in(course, assignment, s)}
    if anonymous := sum(map(people.is_anonymous, present)):
        collected.notes.append(
            f"{anonymous} hand-ins are anonymous. Once marking is over, collect again with "
            "names, and their marks go to their students."
        )
    collected.absent = [
        people.label(student)
        for student in sorted(people.taking(assignment))
        if not present.intersection(owners.groups.with_partners(student))
        and (not anonymous or people.is_anonymous(student))
    ]
    if drafts := sorted(s for s, own in owners.records.items() if own.is_draft and s in present):
        collected.notes.append(
            f"Only a draft, never submitted: {', '.join(drafts)}. Drafts are graded, and flagged."
        )
    stored = (course.path("submitted", assignment, student) for student in present)
    untimed = sum(not (folder / TIMESTAMP_FILE).exists() for folder in stored)
    try:
        if (policy := LatePolicy(course, assignment, people)).due and untimed:
            collected.notes.append(
                f"{untimed} hand-ins have no time, so get no penalty.{owners.lms.advice_on_times}"
            )
        collected.notes += apply_cutoff(policy)
    except EigenlabError as error:  # the work is in, and `grade` will ask again
        collected.notes.append(str(error))
