"""The answers that are there to be marked, kept in memory and read again when they change."""

import logging
import os
import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from threading import Lock

from sqlalchemy import Connection, Engine, String, cast, select

from ..course import tables
from ..course.folder import CourseFolder
from ..course.released import Released
from ..errors import EigenlabError
from ..files import digest
from ..marks.standings import CellName, Standing, Status, read_standings
from ..notebooks.master import squeezed
from .answers import answers_in, graded_cells
from .questions import Question, questions_of
from .revising import settle_file
from .similarity import by_similarity
from .tables import writing

_LONGEST_COMPARED = 3000


@dataclass
class Gist:
    text: str
    likeness: str


@dataclass
class Stack:
    """One question's answers, with like ones together."""

    gists: dict[str, Gist]  # by student, in order
    _alike: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))

    def __post_init__(self) -> None:
        self.order = list(self.gists)
        for student, gist in self.gists.items():
            if gist.likeness:
                self._alike[gist.likeness].append(student)

    def twins_of(self, student: str) -> list[str]:
        likeness = self.gists[student].likeness if student in self.gists else ""
        return [other for other in self._alike.get(likeness, []) if other != student]


Gists = dict[tuple[str, str], dict[CellName, Gist]]  # by student and the key of their result


class Pile:
    def __init__(self, released: Released, salt: str, earlier: Gists) -> None:
        self.released, self.questions = released, questions_of(released)
        standings = read_standings(released).students
        own = [s for s in standings if s.work_of in ("", s.student)]
        self.students = {s.student: s for s in own if s.marks}
        self.ungraded = sum(s.status in (Status.STALE, Status.FAILED) for s in own)
        # The page knows students by codes, so that their names are not even sent to it.
        self.codes = {s.student: digest([salt, s.student])[:10] for s in standings}
        self.owners = {code: student for student, code in self.codes.items()}
        keys = {(student, s.result.key): s for student, s in self.students.items()}
        self.gists = {key: earlier.get(key) or self._read(s) for key, s in keys.items()}
        self._stacks: dict[CellName, Stack] = {}
        self._ordering = Lock()

    def stack(self, question: Question) -> Stack:
        if question.name not in self._stacks:
            with self._ordering:
                self._stacks[question.name] = self._stacks.get(question.name) or self._sort(
                    question
                )
        return self._stacks[question.name]

    def question(self, notebook: str, cell: str) -> Question:
        if (notebook, cell) not in self.questions:
            raise EigenlabError("This question is no longer in the assignment.")
        return self.questions[notebook, cell]

    def student(self, code: str) -> str:
        if code not in self.owners:
            raise EigenlabError("There is no such answer.")
        return self.owners[code]

    def unnamed(self, student: str, text: str) -> str:
        """The grader's remarks quote file names, which often hold the student's."""
        words = [student, *self.students[student].name.split()] if student in self.students else []
        pattern = "|".join(re.escape(word) for word in words if len(word) > 1)
        return re.sub(rf"(?<![a-z])({pattern})", "…", text, flags=re.I) if pattern else text

    def _sort(self, question: Question) -> Stack:
        found = {s: g[question.name] for (s, _), g in self.gists.items() if question.name in g}
        texts = {
            student: found[student].text for student in sorted(found, key=self.codes.__getitem__)
        }
        return Stack({student: found[student] for student in by_similarity(texts)})

    def _read(self, standing: Standing) -> dict[CellName, Gist]:
        gists = {}
        for master in self.released.masters:
            if master.name in standing.result.absent:
                continue
            # If `grade` is replacing the folder, its new result will bring us here again.
            with suppress(OSError, ValueError):
                cells = graded_cells(self.released, standing.student, master.name)
                asked = [q for q in self.questions.values() if q.master is master]
                for question, answer in zip(asked, answers_in(cells, asked), strict=True):
                    text = squeezed(answer.text[:_LONGEST_COMPARED])
                    gists[question.name] = Gist(text, answer.likeness if question.is_manual else "")
        return gists


class Desk:
    """An assignment that is open for marking."""

    def __init__(self, course: CourseFolder, assignment: str, engine: Engine) -> None:
        self.course, self.assignment, self.engine = course, assignment, engine
        self._reading, self._state = Lock(), self._current_state()
        self.pile = self._new_pile({})
        with writing(engine) as db:
            news = [settle_file(course, db, question) for question in self.pile.questions.values()]
        self._filed: set[CellName] = set()
        self.news = list(filter(None, news))

    def refreshed(self) -> Pile:
        """The pile after any `collect`, `grade` or `release`, which takes longer to find out."""
        with self._reading:
            if (state := self._current_state()) != self._state:
                self.pile, self._state = self._new_pile(self.pile.gists), state
        return self.pile

    def as_released(self) -> Pile:
        """The pile with the questions and points that are now in force."""
        with self.engine.connect() as db:
            is_current = self.is_current(db, self.pile)
        return self.pile if is_current else self.refreshed()

    def file_rubric(self, question: Question, again: bool = False) -> None:
        """Write a rubric's file. The marks are safe by now, so a failure waits for the next try."""
        if again or question.name not in self._filed:
            try:
                with writing(self.engine) as db:
                    settle_file(self.course, db, question)
            except (OSError, EigenlabError) as error:
                logging.getLogger(__name__).warning("A rubric's file was not written: %s", error)
            self._filed.add(question.name)

    def is_current(self, db: Connection, pile: Pile) -> bool:
        return pile.released.source_digests.items() <= self._sources(db).items()

    def _new_pile(self, earlier: Gists) -> Pile:
        released = Released.load(self.course, self.assignment)
        with self.engine.connect() as db:  # nbgrader's id is random, and markers never see it
            salt = db.scalar(select(tables.assignments.c.id).filter_by(name=self.assignment))
        return Pile(released, str(salt), earlier)

    def _sources(self, db: Connection) -> dict[str, str]:
        query = select(tables.masters.c.notebook, tables.masters.c.source_digest)
        return dict(db.execute(query.filter_by(assignment=self.assignment)).all())

    def _current_state(self) -> str:
        query = select(cast(tables.results.c.result, String))
        with self.engine.connect() as db:
            parts = [str(self._sources(db))]
            parts += db.scalars(query.where(tables.results.c.assignment == self.assignment))
        for student in self.course.students_in("submitted", self.assignment):
            folder = self.course.path("submitted", self.assignment, student)
            with suppress(OSError), os.scandir(folder) as entries:
                parts += [f"{entry.path} {entry.stat().st_mtime_ns}" for entry in entries]
        for path in self.course.root.glob("*.csv"):  # such as the groups
            with suppress(OSError):
                parts.append(f"{path} {path.stat().st_mtime_ns}")
        return digest(parts)
