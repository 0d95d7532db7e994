"""Give marks and take them back. Each `db` comes from `writing`."""

import uuid
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace

import msgspec
from sqlalchemy import Connection, Engine, delete, select, update

from ..course.tables import comments, decisions, grades, marked_answers, marking_log
from ..errors import EigenlabError
from ..marks.standings import CellName
from .marks import FORMGRADER, Marked, Seen, marks_of, seen_of
from .questions import Question
from .rubrics import Given, Rubric, rubric_of, store_rubric
from .tables import now, put, record, writing

LONGEST_COMMENT = 20_000
_CHANGED = {
    "answer": "The student has handed in a different answer meanwhile.",
    "files": "A file that was handed in beside this answer has changed meanwhile.",
    "rubric": "The rubric has been changed meanwhile.",
    "mark": "The mark has been changed meanwhile.",
}


class Clash(EigenlabError):
    """What was about to be written on is not what the marker saw."""


@dataclass
class Change:
    student: str
    seen: Seen
    given: Given
    answer_text: str = ""  # kept, to show what changed if another answer comes
    confirms: bool = False  # that a mark still holds, though the answer has changed


def give(db: Connection, question: Question, marker: str, changes: Sequence[Change]) -> None:
    """Make all the changes, or raise so that none is made."""
    if (rubric := rubric_of(db, question)).items:
        store_rubric(db, question.key, rubric)
    step = uuid.uuid4().hex
    for change in changes:
        old, given = _as_seen(db, question, rubric, change.student, change.seen), change.given
        given = rubric.completed(given, question.points)
        is_decision = replace(given, comment=old.given.comment) != old.given
        is_decision |= change.confirms and old.is_outdated
        if given == old.given and not is_decision:
            continue
        if _ends_overruling(db, question, old, given):
            given = replace(given, comment="")
        key = question.key | {"student": change.student}
        about = db.execute(select(marked_answers).filter_by(**key)).mappings().first()
        before = {"given": asdict(old.given), "marker": old.marker, "about": dict(about or {})}
        # A comment alone neither takes over a mark nor vouches for it.
        is_outdated = old.is_outdated and not is_decision
        owner = marker if is_decision or old.by_hand is None else old.marker
        new = write(db, question, rubric, old, given, owner, is_outdated)
        if not is_outdated:
            kept = {"text": change.answer_text, "comment": given.comment}
            kept |= {"digest": change.seen.answer, "files": change.seen.files}
            put(db, marked_answers, key, **kept)
        after = {"given": asdict(given), "seen": asdict(replace(change.seen, mark=new.version))}
        entry = {"before": before | {"is_outdated": old.is_outdated}, "after": after, "step": step}
        what = _described(old, new, rubric, is_decision)
        record(db, key, marker, what, can_undo=True, **entry)


def undo(
    engine: Engine, assignment: str, questions: dict[CellName, Question], marker: str
) -> tuple[Question, list[str], str]:
    """Take back this marker's latest change. Returns its question, students and description."""
    log = marking_log
    mine = select(log.c.step).filter_by(assignment=assignment, marker=marker, can_undo=True)
    # Apart, so that a change which cannot be undone does not bar those before it.
    with writing(engine) as db:
        if not (step := db.scalar(mine.order_by(log.c.id.desc()).limit(1))):
            raise EigenlabError("There is no change of yours left to undo.")
        entries = db.execute(select(log).filter_by(step=step).order_by(log.c.id)).all()
        db.execute(update(log).filter_by(step=step).values(can_undo=False))
    if not (question := questions.get((entries[0].notebook, entries[0].cell))):
        raise EigenlabError("Your last change was to a question that has since been removed.")
    with writing(engine) as db:
        rubric = rubric_of(db, question)
        for entry in entries:
            before, key = entry.before, question.key | {"student": entry.student}
            seen = Seen(**entry.after["seen"] | {"rubric": rubric.version(question)})
            old = _as_seen(db, question, rubric, entry.student, seen)
            given = rubric.completed(msgspec.convert(before["given"], Given), question.points)
            write(db, question, rubric, old, given, before["marker"], before["is_outdated"])
            db.execute(delete(marked_answers).filter_by(**key))
            if before["about"]:
                put(db, marked_answers, key, **before["about"] | key)
            record(db, key, marker, f"undid “{entry.what}”")
    return question, [entry.student for entry in entries], entries[0].what


def write(
    db: Connection,
    question: Question,
    rubric: Rubric,
    old: Marked,
    given: Given,
    marker: str,
    is_outdated: bool,
) -> Marked:
    """Put one mark in the gradebook, whether a marker, an undo or a new rubric brings it."""
    rubric.refuse_impossible(given.ticks)
    if not question.allows(points := rubric.total(given)):
        raise EigenlabError(f"That makes {points:g}, and a mark is from 0 to {question.points:g}.")
    if given.comment != old.given.comment:
        if len(given.comment) > LONGEST_COMMENT:
            raise EigenlabError(f"A comment has at most {LONGEST_COMMENT:,} letters.")
        if not old.comment_row:
            raise EigenlabError("This cell has no answer above it, so it can have no comment.")
        comment = update(comments).filter_by(id=old.comment_row)
        db.execute(comment.values(manual_comment=given.comment or None))
    is_open = old.automatic is None if points is None else is_outdated
    grade = update(grades).filter_by(id=old.grade_row)
    db.execute(grade.values(manual_score=points, needs_manual_grade=is_open))
    how = {"ticks": given.ticks, "adjustment": given.adjustment, "is_full": given.is_full}
    key = question.key | {"student": old.student}
    put(db, decisions, key, points=points, marker=marker, time=now(), **how)
    return replace(old, given=given, by_hand=points)


def _as_seen(
    db: Connection, question: Question, rubric: Rubric, student: str, seen: Seen
) -> Marked:
    if not (mark := marks_of(db, question, [student]).get(student)):
        raise EigenlabError("This answer is no longer in the gradebook.")
    now = seen_of(db, question, rubric, mark)
    for part, message in _CHANGED.items():
        if getattr(seen, part) != getattr(now, part):
            raise Clash(message)
    return mark


def _ends_overruling(db: Connection, question: Question, old: Marked, given: Given) -> bool:
    """Then the comment goes too. An answer's tests share one, so it goes with the last."""
    if question.is_manual or old.by_hand is None or given != Given(comment=old.given.comment):
        return False
    marks = (marks_of(db, other, [old.student]) for other in question.tests_beside)
    return all(mark.by_hand is None for found in marks for mark in found.values())


def _described(old: Marked, new: Marked, rubric: Rubric, is_decision: bool) -> str:
    parts = []
    if is_decision:
        numbers = [str(n) for n, item in enumerate(rubric.items, 1) if item.id in new.given.ticks]
        items = f" (item{'s' * (len(numbers) > 1)} {', '.join(numbers)})" if numbers else ""
        items = " (full points)" if new.given.is_full else items
        was = "" if old.by_hand is None else f", was {old.by_hand:g}"
        was += " from Formgrader" * (old.marker == FORMGRADER)
        parts.append(("no mark" if new.by_hand is None else f"gave {new.by_hand:g}") + items + was)
    if old.given.comment != new.given.comment:
        parts.append("wrote a comment" if new.given.comment else "removed the comment")
    return "; ".join(parts)
