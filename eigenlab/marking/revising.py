"""Change a rubric or a question, so that the marks follow in the same transaction."""

from dataclasses import asdict, dataclass, field, replace

import msgspec
from sqlalchemy import Connection, bindparam, delete, select, update

from ..course.folder import CourseFolder
from ..course.tables import cells, grades, notebooks, threads
from ..errors import EigenlabError
from ..files import remove
from ..marks.standings import CellName, cell_query
from . import tables
from .giving import write
from .marks import Marked, is_same, marks_of
from .questions import Question, key_of
from .rubric_files import read_rubric, rubric_path, write_rubric
from .rubrics import Given, Rubric, items_digest, rubric_of, store_rubric, stored_rubric

_OF_A_QUESTION = (tables.rubrics, tables.decisions, tables.marked_answers, threads)


@dataclass
class Effect:
    """What a new rubric does to the marks that were given with the old one."""

    followers: list[tuple[Marked, Given]] = field(default_factory=list)
    up: int = 0
    down: int = 0
    reworded: int = 0
    out_of_range: list[str] = field(default_factory=list)  # students


def effect_of(db: Connection, question: Question, new: Rubric) -> Effect:
    old, effect = rubric_of(db, question), Effect()
    wording = {item.id: item.text for item in new.items}
    reworded = {item.id for item in old.items if wording.get(item.id, item.text) != item.text}
    for mark in marks_of(db, question).values():
        if mark.by_hand is None or not (mark.given.ticks or mark.given.is_full):
            continue
        ticks = tuple(tick for tick in mark.given.ticks if tick in wording)
        # An answer that loses its only item is still marked.
        adjustment = mark.given.adjustment if ticks else mark.given.adjustment or 0
        given = new.completed(replace(mark.given, ticks=ticks, adjustment=adjustment), mark.by_hand)
        points = new.total(given) or 0.0
        effect.reworded += bool(reworded.intersection(ticks))
        moves = not is_same(points, mark.by_hand)
        effect.up += moves and points > mark.by_hand
        effect.down += moves and points < mark.by_hand
        if moves or given != mark.given:
            effect.followers.append((mark, given))
            effect.out_of_range += [mark.student] * (not question.allows(points))
    return effect


def revise(db: Connection, question: Question, new: Rubric, marker: str) -> Effect:
    old, effect = rubric_of(db, question), effect_of(db, question, new)
    if count := len(effect.out_of_range):
        raise EigenlabError(
            f"That would take {count} mark{'s' * (count > 1)} outside 0 to {question.points:g}. "
            "Change another item along with it, or those marks first."
        )
    for mark, given in effect.followers:
        now = write(db, question, new, mark, given, mark.marker, mark.is_outdated).by_hand
        key = question.key | {"student": mark.student}
        tables.record(db, key, marker, f"changed the rubric: now {now:g}, was {mark.by_hand:g}")
    store_rubric(db, question.key, new)
    what = f"changed the rubric, which moved {effect.up + effect.down} of the marks"
    if old.items == new.items and old.withheld != new.withheld:
        what = f"{'withheld' if new.withheld else 'showed'} the items' wording"
    tables.record(db, question.key, marker, what, before=asdict(old), after=asdict(new))
    return effect


def settle_file(course: CourseFolder, db: Connection, question: Question) -> str:
    """Bring a rubric and its file into step, and say so if the file brought a change.

    The gradebook changes first, so a file that is as it was last seen is merely behind.
    """
    path, guide = rubric_path(course, question.key), Rubric.from_guide(question)
    stored, found, news = stored_rubric(db, question.key), read_rubric(path), ""
    filed = db.scalar(select(tables.rubrics.c.filed).filter_by(**question.key))
    last_seen = filed and msgspec.convert(filed, Rubric)
    if found and found not in (stored, last_seen):
        wanted = found.scaled_to(stored.out_of if stored else question.points)
        if not stored and items_digest(found.items) == found.guide:  # last term kept the guide's
            wanted = replace(guide, withheld=found.withheld)
        if not stored:
            store_rubric(db, question.key, wanted)
        elif wanted != stored:
            try:
                effect = revise(db, question, wanted, "the rubric's file")
            except EigenlabError as error:
                raise EigenlabError(f"{path}: {error}") from None
            news = f"{path} was edited, which moved {effect.up + effect.down} of the marks."
        stored = wanted
    if stored and stored != found:
        write_rubric(path, stored)
    if stored and stored != last_seen:
        db.execute(update(tables.rubrics).filter_by(**question.key).values(filed=asdict(stored)))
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
    for table in _OF_A_QUESTION:
        db.execute(delete(table).filter_by(**now))
    for table in (*_OF_A_QUESTION, tables.log):
        db.execute(update(table).filter_by(**was).values(now))
    if source.exists():
        # The old file stays until the gradebook is known to hold its rubric.
        write_rubric(target, read_rubric(source) or Rubric((), 0))
        if db.scalar(select(tables.rubrics.c.filed).filter_by(**now)):
            remove(source)


def rescale_question(
    course: CourseFolder, db: Connection, assignment: str, name: CellName, factor: float
) -> None:
    """Multiply a question's rubric, its adjustments and every mark by hand, Formgrader's too."""
    key = key_of(assignment, name)
    if rubric := stored_rubric(db, key):
        path, was_filed = rubric_path(course, key), rubric
        rubric = rubric.scaled_to(round(rubric.out_of * factor, 6))
        store_rubric(db, key, rubric)
        # A file says what it is out of, so it reads rightly even if `db` is rolled back.
        if read_rubric(path) in (None, was_filed):
            write_rubric(path, rubric)

    def scaled(points: float | None) -> float | None:
        return None if points is None else round(points * factor, 4)

    for row in db.execute(select(tables.decisions).filter_by(**key)).all():
        decision = update(tables.decisions).filter_by(**key, student=row.student)
        db.execute(decision.values(points=scaled(row.points), adjustment=scaled(row.adjustment)))
    query = cell_query(grades, assignment, grades.c.id, grades.c.manual_score)
    query = query.where(notebooks.c.name == name[0], cells.c.name == name[1])
    rows = db.execute(query.where(grades.c.manual_score.is_not(None)))
    if marks := [{"row": row, "manual_score": scaled(points)} for *_, row, points in rows]:
        db.execute(update(grades).where(grades.c.id == bindparam("row")), marks)
    db.execute(update(tables.log).filter_by(**key).values(can_undo=False))
    tables.record(db, key, "a new release", f"multiplied the points by {factor:g}")
