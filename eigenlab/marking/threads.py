"""A marker's question to the instructor about one answer, and the replies. No student sees it."""

from sqlalchemy import Connection, select

from ..course.tables import INSTRUCTOR, threads
from ..errors import EigenlabError
from .giving import LONGEST_COMMENT, Clash
from .questions import Question
from .tables import now, put, record


def thread_of(db: Connection, question: Question, student: str) -> list[dict[str, str]]:
    return db.scalar(select(threads.c.messages).filter_by(**question.key, student=student)) or []


def waiting_for(db: Connection, question: Question) -> dict[str, str]:
    """By student, whose turn it is in each thread that is not settled."""
    query = select(threads.c.student, threads.c.waits_for).filter_by(**question.key)
    return dict(db.execute(query.where(threads.c.waits_for != "")).all())


def say(
    db: Connection, question: Question, student: str, marker: str, text: str, seen: int
) -> None:
    """Add to a thread of `seen` messages. With no text, this settles it."""
    messages = thread_of(db, question, student)
    if len(messages) != seen:
        raise Clash("Someone has written here meanwhile. Read that first.")
    if len(text) > LONGEST_COMMENT:
        raise EigenlabError(f"A message has at most {LONGEST_COMMENT:,} letters.")
    askers = [m["marker"] for m in messages if m["text"] and m["marker"] != INSTRUCTOR]
    # Only whoever asked can end a thread, so that they always learn what became of it.
    turn = askers[-1] if askers and askers[-1] != marker else ""
    if text and (marker != INSTRUCTOR or not turn):
        turn = INSTRUCTOR
    what = "asked the instructor" if turn == INSTRUCTOR else "replied"
    key = question.key | {"student": student}
    messages.append({"marker": marker, "time": now(), "text": text})
    put(db, threads, key, messages=messages, waits_for=turn)
    record(db, key, marker, what if text else "settled the question", after={"said": text})
