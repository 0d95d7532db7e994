"""The answers that are there to be marked, kept in memory and read again when they change."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from threading import Lock

from sqlalchemy import Connection, Engine, String, cast, select

from ..course import tables
from ..course.folder import CourseFolder
from ..course.released import Released
from ..errors import EigenlabError
from ..files import digest
from ..marks.standings import CellName, Standing, Status, read_standings
from ..notebooks.master import squeezed
from .answers import answers_in, graded_cells, own_files
from .marks import digests_in
from .questions import Question, questions_of
from .revising import settle_file
from .similarity import by_similarity
from .tables import writing
from .team import Claims

_LONGEST_COMPARED = 3000


@dataclass
class Excerpt:
    text: str
    digests: tuple[str, str]  # of the answer and the files, as the gradebook had them
    content: str  # the same for identical answers; empty if that cannot be known


class Snapshot:
    def __init__(self, released: Released, salt: str, earlier: "Snapshot | None") -> None:
        self.released, self.questions = released, questions_of(released)
        standings = read_standings(released).students
        own = [s for s in standings if s.work_of == s.student]
        self.students = {s.student: s for s in own if s.marks}
        self.ungraded = sum(s.status in (Status.STALE, Status.FAILED) for s in own)
        # The page knows students by codes, so that their names are not even sent to it.
        self.codes = {s.student: digest([salt, s.student])[:10] for s in standings}
        self.owners = {code: student for student, code in self.codes.items()}
        self.excerpts: dict[str, dict[CellName, Excerpt]] = {}
        for student, standing in self.students.items():
            was = earlier.students.get(student) if earlier else None
            kept = earlier and was and was.result == standing.result and earlier.excerpts[student]
            self.excerpts[student] = kept or self._read(standing)
        self._ordered: dict[CellName, dict[str, Excerpt]] = {}

    def answers_to(self, question: Question) -> dict[str, Excerpt]:
        """By student, with like ones together."""
        if (name := question.name) not in self._ordered:
            found = {s: own[name] for s, own in self.excerpts.items() if name in own}
            texts = {s: found[s].text for s in sorted(found, key=self.codes.__getitem__)}
            self._ordered[name] = {student: found[student] for student in by_similarity(texts)}
        return self._ordered[name]

    def identical_to(self, question: Question, student: str) -> list[str]:
        answers = self.answers_to(question)
        content = answers[student].content if student in answers else ""
        return [s for s, a in answers.items() if content and a.content == content and s != student]

    def question(self, notebook: str, cell: str) -> Question:
        if (notebook, cell) not in self.questions:
            raise EigenlabError("This question is no longer in the assignment.")
        return self.questions[notebook, cell]

    def unnamed(self, student: str, text: str) -> str:
        """The grader's remarks quote file names, which often hold the student's."""
        words = [student, *self.students[student].name.split()] if student in self.students else []
        pattern = "|".join(re.escape(word) for word in words if len(word) > 1)
        return re.sub(rf"(?<![a-z])({pattern})", "…", text, flags=re.I) if pattern else text

    def _read(self, standing: Standing) -> dict[CellName, Excerpt]:
        # A result that was stored before format 3 says nothing of the files.
        found, result = {}, standing.result
        knows_files = result.documents or not own_files(self.released, standing.student)
        for master in self.released.masters:
            if master.name in result.absent:
                continue
            # If `grade` is replacing the folder, its new result will bring us here again.
            with suppress(OSError, ValueError):
                cells = graded_cells(self.released, standing.student, master.name)
                asked = [q for q in self.questions.values() if q.master is master]
                for question, answer in zip(asked, answers_in(cells, asked), strict=True):
                    _, files = digests = digests_in(vars(result), question)
                    is_known = question.is_manual and knows_files and not answer.is_blank
                    text = squeezed(answer.text[:_LONGEST_COMPARED])
                    content = answer.content + files if is_known else ""
                    found[question.name] = Excerpt(text, digests, content)
        return found


class OpenAssignment:
    """An assignment that is being marked."""

    def __init__(self, course: CourseFolder, name: str, engine: Engine) -> None:
        self.course, self.name, self.engine, self.claims = course, name, engine, Claims()
        self._lock, self._state = Lock(), self._current_state()
        self.snapshot = self._new_snapshot(None)
        with writing(engine) as db:
            news = [settle_file(course, db, asked) for asked in self.snapshot.questions.values()]
        self.news = list(filter(None, news))

    def refreshed(self) -> Snapshot:
        """As it is after any `collect`, `grade` or `release`, which takes longer to find out."""
        with self._lock:
            if (state := self._current_state()) != self._state:
                self.snapshot, self._state = self._new_snapshot(self.snapshot), state
        return self.snapshot

    def as_released(self) -> Snapshot:
        """With the questions and points that are now in force."""
        with self.engine.connect() as db:
            is_current = self.is_current(db, self.snapshot)
        return self.snapshot if is_current else self.refreshed()

    @contextmanager
    def editing_rubric(self, question: Question) -> Iterator[Connection]:
        """A transaction that starts from the rubric's file, and ends in it."""
        with writing(self.engine) as db:
            settle_file(self.course, db, question)
        with writing(self.engine) as db:
            yield db
        self.file_rubric(question)

    def file_rubric(self, question: Question) -> None:
        """The marks are safe by now, so a failure waits for the next try."""
        try:
            with writing(self.engine) as db:
                settle_file(self.course, db, question)
        except (OSError, EigenlabError) as error:
            logging.getLogger(__name__).warning("A rubric's file was not written: %s", error)

    def is_current(self, db: Connection, snapshot: Snapshot) -> bool:
        return snapshot.released.source_digests.items() <= self._sources(db).items()

    def _new_snapshot(self, earlier: Snapshot | None) -> Snapshot:
        with self.engine.connect() as db:  # nbgrader's id is random, and markers never see it
            salt = db.scalar(select(tables.assignments.c.id).filter_by(name=self.name))
        return Snapshot(Released.load(self.course, self.name), str(salt), earlier)

    def _sources(self, db: Connection) -> dict[str, str]:
        query = select(tables.masters.c.notebook, tables.masters.c.source_digest)
        return dict(db.execute(query.filter_by(assignment=self.name)).all())

    def _current_state(self) -> str:
        query = select(cast(tables.results.c.result, String))
        with self.engine.connect() as db:
            parts = [str(self._sources(db))]
            parts += db.scalars(query.where(tables.results.c.assignment == self.name))
        files = [*self.course.root.glob("*.csv"), *self.course.root.glob("*.xlsx")]  # the groups
        for student in self.course.students_in("submitted", self.name):
            files += self.course.path("submitted", self.name, student).glob("*")
        for path in files:
            with suppress(OSError):
                parts.append(f"{path} {path.stat().st_mtime_ns}")
        return digest(parts)
