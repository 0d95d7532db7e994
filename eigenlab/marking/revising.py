"""Change a rubric or a question, so that the marks follow in the same transaction."""

from dataclasses import asdict, dataclass, replace

import msgspec
from sqlalchemy import Connection, delete, select, update

from ..course.folder import CourseFolder
from ..course.tables import (
    cells,
    decisions,
    grades,
    marked_answers,
    marking_log,
    notebooks,
    rubrics,
    threads,
)
from ..errors import EigenlabError
from ..files import remove
from ..marks.standings import CellName, cell_query
from .giving import write
from .marks import Marked, marks_of
from .questions import Question, key_of
from .rubric_files import read_rubric, rubric_path, write_rubric
from .rubrics import Given, Rubric, items_digest, rubric_of, store_rubric, stored_rubric
from .tables import record


@dataclass
class Follower:
    """A mark that was given with the old rubric, as it is with the new."""

    mark: Marked
    given: Given
    points: float
    rise: float


def followers(db: Connection, question: Question, new: Rubric) -> list[Follower]:
    found, ids = [], {item.id for item in new.items}
    for mark in marks_of(db, question).values():
        if mark.by_hand is not None and (mark.given.ticks or mark.given.is_full):
            ticks = tuple(tick for tick in mark.given.ticks if tick in ids)
            # An answer that loses its only item is still marked.
            rest = mark.given.adjustment if ticks else mark.given.adjustment or 0
            given = new.completed(replace(mark.given, ticks=ticks, adjustment=rest), mark.by_hand)
            points = new.total(given) or 0.0
            found.append(Follower(mark, given, points, round(points - mark.by_hand, 4)))
    return found


def revise(db: Connection, question: Question, new: Rubric, marker: str) -> int:
    """Returns how many marks moved."""
    old, moved = rubric_of(db, question), 0
    for one in followers(db, question, new):
        if one.rise or one.given != one.mark.given:
            write(db, question, new, one.mark, one.given, one.mark.marker, one.mark.is_outdated)
            what = f"changed the rubric: now {one.points:g}, was {one.mark.by_hand:g}"
            record(db, question.key | {"student": one.mark.student}, marker, what)
            moved += bool(one.rise)
    store_rubric(db, question.key, new)
    what = f"changed the rubric, which moved {moved} of the marks"
    if old.items == new.items and old.withheld != new.withheld:
        what = f"{'withheld' if new.withheld else 'showed'} the items' wording"
    record(db, question.key, marker, what, before=asdict(old), after=asdict(new))
    return moved


def settle_file(course: CourseFolder, db: Connection, question: Question) -> str:
    """Bring a rubric and its file into step, and say so if the file brought a change.

    The gradebook changes first, so a file that is as it was last seen is merely behind.
    """
    path, guide = rubric_path(course, question.key), Rubric.from_guide(question)
    stored, found, news = stored_rubric(db, question.key), read_rubric(path), ""
    filed = db.scalar(select(rubrics.c.filed).filter_by(**question.key))
    last_seen = filed and msgspec.convert(filed, Rubric)
    if found and found not in (stored, last_seen):
        wanted = found.scaled_to(stored.out_of if stored else question.points)
        if not stored and items_digest(found.items) == found.guide:  # last term kept the guide's
            wanted = replace(guide, withheld=found.withheld)
        if not stored:
            store_rubric(db, question.key, wanted)
        elif wanted != stored:
            try:
                moved = revise(db, question, wanted, "the rubric's file")
            except EigenlabError as error:
                raise EigenlabError(f"{path} does not fit a mark that was given. {error}") from None
            news = f"{path} was edited, which moved {moved} of the marks."
        stored = wanted
    if stored and stored != found:
        write_rubric(path, stored)
    if stored and stored != last_seen:
        db.execute(update(rubrics).filter_by(**question.key).values(filed=asdict(stored)))
    return news


def rename_question(
    course: CourseFolder, db: Connection, assignment: str, old: CellName, new: CellName
) -> None:
    """Move all that marking keeps on a question. If `db` is rolled back, nothing is lost."""
    was, now = key_of(assignment, old), key_of(assignment, new)
    if was == now:
        return
    source, target = rubric_path(course, was), rubric_path(course, now)
    if not stored_rubric(db, was) and (carried := read_rubric(source)):
        store_rubric(db, was, carried)
    for table in (rubrics, decisions, marked_answers, threads, marking_log):
        if table is not marking_log:
            db.execute(delete(table).filter_by(**now))
        db.execute(update(table).filter_by(**was).values(now))
    if source.exists():
        # The old file stays until the gradebook is known to hold its rubric.
        write_rubric(target, read_rubric(source) or Rubric((), 0))
        if db.scalar(select(rubrics.c.filed).filter_by(**now)):
            remove(source)


def rescale_question(db: Connection, assignment: str, name: CellName, factor: float) -> None:
    """Multiply a question's rubric, its adjustments and every mark by hand, Formgrader's too."""
    key = key_of(assignment, name)
    if rubric := stored_rubric(db, key):  # its file says what it is out of, so it may lag
        store_rubric(db, key, rubric.scaled_to(round(rubric.out_of * factor, 6)))

    def scaled(points: float | None) -> float | None:
        return None if points is None else round(points * factor, 4)

    for row in db.execute(select(decisions).filter_by(**key)).all():
        decision = update(decisions).filter_by(**key, student=row.student)
        db.execute(decision.values(points=scaled(row.points), adjustment=scaled(row.adjustment)))
    query = cell_query(grades, assignment, grades.c.id, grades.c.manual_score)
    for row in db.execute(query.where(notebooks.c.name == name[0], cells.c.name == name[1])).all():
        db.execute(
            update(grades).filter_by(id=row.id).values(manual_score=scaled(row.manual_score))
        )
    db.execute(update(marking_log).filter_by(**key).values(can_undo=False))
    record(db, key, "a new release", f"multiplied the points by {factor:g}")
