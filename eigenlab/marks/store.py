"""Store one student's result: the executed notebooks, then the marks in a single transaction."""

import filecmp
import json
import os
import shutil
import uuid
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC
from pathlib import Path
from typing import Any

import msgspec
from sqlalchemy import Connection, Engine, Table, bindparam, delete, exists, insert, select, update

from ..course import tables
from ..course.database import KEY_FILE
from ..course.released import Released, handed_in
from ..files import MB, copy_files, files_under, replacing
from ..grading.scores import scores_of
from ..grading.verdicts import NotebookVerdict, State, Verdict
from ..intake.dates import handed_in_at
from ..notebooks.master import Exercise, Master
from ..version import __version__

_VERDICT_FILE = ".verdict.json"
_ABOUT_MARKS = ("answers", "documents", "out_of", "adopted")
NO_RESPONSE = "No response."


@dataclass
class Adopted:
    """Of marks that nbgrader gave, before the course moved in."""

    penalty: float
    due: str  # the student's, in UTC
    content: str  # a digest of the hand-in


@dataclass
class Result:
    """What the gradebook has no column for. Cells and functions are named "notebook/name"."""

    key: str = ""
    automatic: float | None = None
    fault: str = ""
    problems: list[str] = field(default_factory=list)
    flags: list[str] = field(default_factory=list)
    repairs: list[str] = field(default_factory=list)
    absent: list[str] = field(default_factory=list)
    mistakes: dict[str, dict[str, str]] = field(default_factory=dict)
    symptoms: dict[str, str] = field(default_factory=dict)
    answers: dict[str, str] = field(default_factory=dict)
    documents: dict[str, str] = field(default_factory=dict)  # by notebook
    version: str = "1.0.0"  # of the Eigenlab that graded it
    # Marks by hand that were out of other points: the mark, those points, and if it was open then.
    out_of: dict[str, list[Any]] = field(default_factory=dict)
    adopted: Adopted | None = None

    def mistake_in(self, exercise: Exercise) -> dict[str, str]:
        return self.mistakes.get(f"{exercise.notebook}/{exercise.name.rpartition('/')[2]}", {})


def stored_verdict(released: Released, student: str) -> Verdict:
    """What lies behind the graded notebooks, without their text. The first format kept none."""
    path = released.course.path("autograded", released.name, student) / _VERDICT_FILE
    with suppress(OSError, ValueError, KeyError, TypeError, msgspec.DecodeError):
        return msgspec.convert(json.loads(path.read_bytes())["notebooks"], Verdict)
    return {}


class Store:
    def __init__(self, released: Released, engine: Engine) -> None:
        self._released, self._engine = released, engine
        self._course, self._name = released.course, released.name
        with engine.connect() as db:
            self._assignment_id = db.scalar(
                select(tables.assignments.c.id).filter_by(name=self._name)
            )
            notebooks = select(tables.notebooks).filter_by(assignment_id=self._assignment_id)
            self._notebook_ids = {row.name: row.id for row in db.execute(notebooks)}
            cells = db.execute(notebooks.join(tables.cells).with_only_columns(tables.cells))
            self._cell_ids = {(row.notebook_id, row.name, row.type): row.id for row in cells}

    def results(self, student: str | None = None) -> dict[str, Result]:
        """The results whose marks are still in the gradebook, and the failures."""
        theirs = tables.submissions.c.student_id == tables.results.c.student
        has_marks = exists().where(
            theirs, tables.submissions.c.assignment_id == self._assignment_id
        )
        query = select(tables.results).filter_by(assignment=self._name)
        query = query.filter_by(student=student) if student else query
        with self._engine.connect() as db:
            rows = db.execute(query.add_columns(has_marks.label("has_marks")))
            kept = (row for row in rows if row.has_marks or row.result.get("fault"))
            return {row.student: msgspec.convert(row.result, Result) for row in kept}

    def is_current(self, student: str, result: Result | None, key: str) -> bool:
        """Whether Eigenlab has graded this very work."""
        folder = self._course.path("autograded", self._name, student)
        with suppress(OSError):
            if result and not (result.fault or result.adopted) and result.key == key:
                whole = all((folder / f"{m.name}.ipynb").exists() for m in self._released.masters)
                return whole and (folder / KEY_FILE).read_text() == key
        return False

    def save_fault(self, student: str, key: str, fault: str) -> None:
        """Record that grading failed. Any earlier marks stay, and so does what they were about."""
        earlier = self.results(student).get(student, Result())
        with self._engine.begin() as db:
            kept = {name: getattr(earlier, name) for name in _ABOUT_MARKS}
            self._put(db, student, Result(key, earlier.automatic, fault, **kept))

    def save(self, student: str, key: str, verdict: Verdict) -> Result:
        earlier = self.results(student).get(student, Result())
        scores = {m.name: scores_of(m, verdict[m.name]) for m in self._released.masters}
        result = _result_of(key, verdict, earlier)
        result.automatic = sum(score or 0 for cells in scores.values() for score in cells.values())
        was_replaced = not earlier.documents and self._has_replaced_a_document(student)
        if earlier.adopted:
            was_replaced = earlier.adopted.content != self._released.content_of(student)
        # The folder carries the key too, so an interruption between these steps reads as stale.
        self._write_folder(student, key, verdict)
        with self._engine.begin() as db:
            _row_id(db, tables.students, id=student)
            submission = _row_id(
                db, tables.submissions, assignment_id=self._assignment_id, student_id=student
            )
            self._set_timestamp(db, student)
            for master in self._released.masters:
                changed = {
                    cell
                    for cell, answer in verdict[master.name].answers.items()
                    if earlier.answers.get(f"{master.name}/{cell}", answer) != answer
                    and (earlier.key != key or earlier.fault)
                }
                documents = verdict[master.name].documents
                before = earlier.documents.get(master.name, documents)
                if was_replaced or (documents and before != documents):
                    changed |= {e.cells[0].grade_id for e in master.exercises() if e.is_manual}
                for cell in changed:
                    result.out_of.pop(f"{master.name}/{cell}", None)
                self._put_marks(
                    db, submission, master, verdict[master.name], scores[master.name], changed
                )
            self._put(db, student, result)
        return result

    def _has_replaced_a_document(self, student: str) -> bool:
        """Results of format 2 have no digest of these, but their folders have copies."""
        graded = files_under(self._course.path("autograded", self._name, student))
        return any(
            not filecmp.cmp(path, graded[name], shallow=False)
            for name, path in handed_in(self._course, self._name, student).items()
            if name in graded.keys() - self._released.support
            and path.suffix not in (".py", ".ipynb")
        )

    def update_timestamps(self, students: list[str]) -> None:
        """Formgrader takes a hand-in for ungraded if its time differs from the gradebook's."""
        with self._engine.begin() as db:
            for student in students:
                self._set_timestamp(db, student)

    def _set_timestamp(self, db: Connection, student: str) -> None:
        with suppress(ValueError):  # nbgrader takes a time with no zone for UTC
            time = handed_in_at(self._course.path("submitted", self._name, student), UTC)
            row = update(tables.submissions)
            row = row.filter_by(assignment_id=self._assignment_id, student_id=student)
            db.execute(row.values(timestamp=time and time.astimezone(UTC).replace(tzinfo=None)))

    def _put(self, db: Connection, student: str, result: Result) -> None:
        db.execute(delete(tables.results).filter_by(assignment=self._name, student=student))
        row = {"assignment": self._name, "student": student, "result": asdict(result)}
        db.execute(insert(tables.results), row)

    def _put_marks(
        self,
        db: Connection,
        submission: str,
        master: Master,
        verdict: NotebookVerdict,
        scores: dict[str, float | None],
        changed: set[str],
    ) -> None:
        notebook_id = self._notebook_ids[master.name]
        handed = _row_id(
            db, tables.submitted_notebooks, notebook_id=notebook_id, assignment_id=submission
        )
        grades, comments = {}, {}
        for cell in master.cells:
            ids = {
                kind: self._cell_ids.get((notebook_id, cell.grade_id, kind))
                for kind in ("GradeCell", "SolutionCell", "TaskCell")
            }
            if cell_id := ids["GradeCell"] or ids["TaskCell"]:
                grades[cell_id] = cell.grade_id
            if cell_id := ids["SolutionCell"] or ids["TaskCell"]:
                comments[cell_id] = cell.grade_id

        def grade(name: str, row: Any) -> dict[str, Any]:
            is_open = scores[name] is None
            if row and row.manual_score is not None:
                is_open = row.needs_manual_grade or name in changed
            return {"auto_score": scores[name], "needs_manual_grade": is_open}

        def comment(name: str, _: Any) -> dict[str, Any]:
            return {"auto_comment": NO_RESPONSE if name in verdict.unanswered else None}

        for table, cells, values in [
            (tables.grades, grades, grade),
            (tables.comments, comments, comment),
        ]:
            # The only index starts with cell_id. Without it, each student would scan the class.
            mine = select(table).where(table.c.cell_id.in_(cells), table.c.notebook_id == handed)
            rows = {row.cell_id: row for row in db.execute(mine)}
            if old := [values(cells[c], row) | {"row": row.id} for c, row in rows.items()]:
                db.execute(update(table).where(table.c.id == bindparam("row")), old)
            if new := [values(n, None) | {"cell_id": c} for c, n in cells.items() if c not in rows]:
                db.execute(insert(table).values(notebook_id=handed), new)

    def _write_folder(self, student: str, key: str, verdict: Verdict) -> None:
        support, students_own = self._released.support, self._course.students_own(self._name)
        with replacing(self._course.path("autograded", self._name, student)) as folder:
            folder.mkdir()
            own = files_under(self._course.path("submitted", self._name, student))
            for name in support.keys() - (own.keys() & students_own):
                _link_or_copy(support[name], folder / name)
            for name, notebook in verdict.items():
                (folder / f"{name}.ipynb").write_text(notebook.text)
            (folder / KEY_FILE).write_text(key)
            notebooks = {name: replace(v, text="") for name, v in verdict.items()}
            (folder / _VERDICT_FILE).write_bytes(msgspec.json.encode({"notebooks": notebooks}))
            for name, path in own.items():
                fits = path.stat().st_size <= self._course.limits.file_mb * MB
                if fits and ".ipynb" not in name and not (folder / name).exists():
                    with suppress(FileExistsError, NotADirectoryError):
                        copy_files({name: path}, folder)


def _link_or_copy(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        os.link(source, target)
    except OSError:
        shutil.copyfile(source, target)


def _row_id(db: Connection, table: Table, **values: Any) -> str:
    if (found := db.scalar(select(table.c.id).filter_by(**values))) is None:
        found = values.setdefault("id", uuid.uuid4().hex)
        db.execute(insert(table), values)
    return str(found)


def _result_of(key: str, verdict: Verdict, earlier: Result) -> Result:
    result = Result(
        key, answers=dict(earlier.answers), version=__version__, out_of=dict(earlier.out_of)
    )
    result.documents = earlier.documents | {
        n: v.documents for n, v in verdict.items() if v.documents
    }
    for name, notebook in verdict.items():
        if notebook.state != State.RAN:
            result.absent.append(name)
        if notebook.state == State.MISSING:
            result.flags.append(f"{name}.ipynb was not handed in, and earns nothing")
        elif notebook.problem:
            result.problems.append(notebook.problem)
        result.flags += [f"{name}.ipynb: {flag}" for flag in dict.fromkeys(notebook.flags)]
        result.repairs += [f"{name}.ipynb: {repair}" for repair in dict.fromkeys(notebook.repairs)]
        result.mistakes |= {f"{name}/{f}": asdict(m) for f, m in notebook.mistakes.items()}
        result.symptoms |= {
            f"{name}/{c}": t.symptom for c, t in notebook.tests.items() if t.symptom
        }
        result.answers |= {f"{name}/{cell}": answer for cell, answer in notebook.answers.items()}
    result.problems = list(dict.fromkeys(result.problems))
    return result
