"""Move work that is filed under the wrong student, or under a name that is no student's."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from ..course.folder import CourseFolder
from ..course.journal import Change
from ..files import remove
from ..intake.attempts import Attempts
from .export import sheet_bytes
from .records import BY_HAND, delete_rows, given_by_hand, hand_over, rows_on

DROPPED_FOLDER = "dropped-marks"


@dataclass
class Move:
    assignment: str
    old: str
    new: str
    folders: list[Path]  # the attempts that move, as they are stored before any change
    keeps_marks: bool


def carry_out(course: CourseFolder, change: Change, moves: list[Move]) -> list[str]:
    """Say what was done. The caller holds the assignments' locks."""
    notes, touched = [], list[Attempts]()
    for move in moves:
        name, old, new = move.assignment, move.old, move.new
        source, target = (Attempts.of(course, name, student) for student in (old, new))
        touched += [source, target]
        for folder in move.folders:
            target.at(change.edit).keep(folder)
            remove(change.edit(source.archive) / folder.name)
        if source.current not in move.folders:
            continue
        note = f"{new}: has the work for {name} that was filed under {old}"
        if move.keeps_marks and not change.view(target.current).exists():
            pass_on(course, change, name, old, new)
            notes.append(f"{note}, with its marks")
        else:
            notes.append(f"{note}, who loses its marks{_drop_marks(course, change, name, old)}")
        for step in ("submitted", "autograded", "feedback"):
            change.clear(course.path(step, name, old))
        change.clear(course.step_folder("feedback") / f"{name}.zip")
    # All have left by now, which matters where two students each had the other's.
    for attempts in touched:
        attempts.at(change.edit).count_latest()
    return notes


def pass_on(course: CourseFolder, change: Change, assignment: str, old: str, new: str) -> None:
    """Give `new` the hand-in of `old` as it was graded, with its marks."""
    _drop_marks(course, change, assignment, new)
    hand_over(change.db, assignment, old, new)
    for step in ("submitted", "autograded"):
        change.move(course.path(step, assignment, old), course.path(step, assignment, new))


def _drop_marks(course: CourseFolder, change: Change, assignment: str, student: str) -> str:
    copy = f"{DROPPED_FOLDER}/{assignment}-{datetime.now():%Y-%m-%d-%H%M%S-%f}.csv"
    if rows := given_by_hand(change.db, assignment, student):
        change.clear(course.root / copy).write_bytes(sheet_bytes(Path(copy), [BY_HAND, *rows]))
    delete_rows(change.db, rows_on(change.db, student, assignment))
    return f"; {copy} has those by hand" * bool(rows)
