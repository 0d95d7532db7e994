"""Move work that is filed under the wrong student, or under a stand-in for the right one."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from ..course.database import transaction
from ..course.folder import CourseFolder
from ..files import remove
from ..intake.attempts import archive_current, archive_of, bring_back
from ..notebooks.receipts import receipt_in
from .export import write_csv
from .records import BY_HAND, delete_rows, given_by_hand, hand_over, rows_on

DROPPED_FOLDER = "dropped-marks"


@dataclass
class Move:
    assignment: str
    old: str
    new: str
    is_theirs: Callable[[Path], bool] = lambda _: True  # which of the attempts move
    keeps_marks: bool = False


def folders_of(course: CourseFolder, assignment: str, student: str) -> list[Path]:
    """Each attempt that is kept, and last the one in submitted/."""
    kept = sorted(
        archive_of(course, assignment, student).glob("[!.]*/"), key=lambda p: p.stat().st_ctime_ns
    )
    current = course.path("submitted", assignment, student)
    return [*kept, current] if current.is_dir() else kept


def refile(course: CourseFolder, moves: list[Move]) -> list[str]:
    """Carry out the moves, and say what was done. The caller holds the assignments' locks."""
    notes, arrivals, vacated = [], [], []
    # All leave before any arrives, since two students may each have the other's.
    for move in moves:
        name, old, new = move.assignment, move.old, move.new
        current, archive = course.path("submitted", name, old), archive_of(course, name, new)
        leaving = [folder for folder in folders_of(course, name, old) if move.is_theirs(folder)]
        for folder in (folder for folder in leaving if folder != current):
            move_folder(folder, archive / folder.name)
        if current not in leaving:
            continue
        said = f"{new}: has the work for {name} that was filed under {old}"
        if move.keeps_marks and not course.path("submitted", name, new).exists():
            with transaction(course) as db:
                hand_over(db, name, old, new)
            for step in ("submitted", "autograded"):
                move_folder(course.path(step, name, old), course.path(step, name, new))
            notes.append(f"{said}, with its marks")
        else:
            copy = _drop_marks(course, name, old)
            arrivals.append((name, new, archive_current(current, archive)))
            vacated.append((name, old))
            notes.append(
                f"{said}, who loses its marks" + f"; {copy} has those by hand" * bool(copy)
            )
        for step in ("submitted", "autograded", "feedback"):
            _remove_with_empty_parent(course.path(step, name, old))
        remove(course.step_folder("feedback") / f"{name}.zip")
    for name, student, attempt in arrivals:
        if not course.path("submitted", name, student).exists():
            bring_back(course, name, student, attempt, held=False)
    for name, student in vacated:
        own = folders_of(course, name, student)
        if own and not course.path("submitted", name, student).exists():
            bring_back(course, name, student, own[-1], held=False)
            notes.append(f"{student}: their own earlier hand-in for {name} counts again")
    return notes


def source_of(folder: Path) -> str:
    return str(receipt_in(folder).get("source", ""))


def _remove_with_empty_parent(folder: Path) -> None:
    remove(folder)
    if folder.parent.is_dir() and not any(folder.parent.iterdir()):
        folder.parent.rmdir()


def move_folder(folder: Path, target: Path) -> None:
    if folder.exists():
        remove(target)
        target.parent.mkdir(parents=True, exist_ok=True)
        folder.rename(target)
        _remove_with_empty_parent(folder)


def _drop_marks(course: CourseFolder, assignment: str, student: str) -> Path | None:
    """Return the file that keeps those given by hand, if there were any."""
    copy = Path(DROPPED_FOLDER, f"{assignment}-{datetime.now():%Y-%m-%d-%H%M%S-%f}.csv")
    with transaction(course) as db:
        if rows := given_by_hand(db, assignment, student):
            write_csv(course.root / copy, BY_HAND, rows)
        delete_rows(db, rows_on(db, student, assignment))
    return copy if rows else None
