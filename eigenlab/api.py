"""The Python API: a method for each command, which returns data and prints nothing.

Imports are local, so that each method pays only for its own.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .course import folder
    from .gradescope.pack import Autograder
    from .marks.standings import Standings
    from .marks.totals import Totals
    from .workflows.audit import FunctionAudit
    from .workflows.collect import Collected
    from .workflows.demo import Demo
    from .workflows.doctor import Finding
    from .workflows.explain import Explanation
    from .workflows.export import Exported
    from .workflows.feedback import Feedback
    from .workflows.forget import Held
    from .workflows.grade import Outcome
    from .workflows.release import Release
    from .workflows.similar import Similar

AnyPath = str | PathLike[str]


class Course:
    """The course in a folder that holds grader_config.py.

    Every method raises EigenlabError, with a one-line message, for what the user can put right.
    """

    def __init__(self, root: AnyPath | folder.CourseFolder = ".") -> None:
        from .course import folder

        self._folder = (
            root if isinstance(root, folder.CourseFolder) else folder.CourseFolder.open(Path(root))
        )

    @classmethod
    def open(cls, root: AnyPath = ".") -> Course:
        """The same as `Course(root)`."""
        return cls(root)

    @classmethod
    def init(cls, root: AnyPath, *, origin: AnyPath | None = None) -> Course:
        """Start a course in a new folder, with PCA and NMF, or with the teaching in `origin`."""
        from .workflows.init import init

        init(Path(root), _path(origin))
        return cls(root)

    @staticmethod
    def doctor(here: AnyPath = ".") -> Iterator[Finding]:
        """Try all that grading needs. Real work can be graded if no finding is a fault."""
        from .workflows.doctor import doctor

        return doctor(Path(here).resolve())

    @staticmethod
    def demo(here: AnyPath = ".", *, progress: bool = False) -> Demo:
        """Grade a sample class in a scratch course, made in `here`/eigenlab-demo."""
        from .workflows.demo import demo

        return demo(Path(here).resolve(), progress)

    @property
    def root(self) -> Path:
        """The course's folder."""
        return self._folder.root

    def assignments(self) -> list[str]:
        """The names of the assignments in source/."""
        return self._folder.assignments()

    def new(self, name: str) -> Path:
        """Start an assignment from a small one that works, and return its notebook."""
        from .workflows.new import new

        return new(self._folder, name)

    def release(
        self, assignment: str, *, rescale: bool = False, drop_marks: bool = False
    ) -> Release:
        """Generate what students get, once the model answers have earned every automatic point.

        Marks by hand on a question whose points have changed go back to be marked or, with
        `rescale`, are scaled. Removing a question that has such marks needs `drop_marks`.
        """
        from .workflows.release import make_release

        return make_release(self._folder, assignment, rescale, drop_marks)

    def student_copy(self) -> list[str]:
        """Copy the releases to student-copy/. Returns the files that differ, and were kept."""
        from .workflows.student_copy import update_student_copy

        return update_student_copy(self._folder)

    def collect(
        self,
        assignment: str,
        download: AnyPath,
        *,
        roster: AnyPath | None = None,
        match: Sequence[str] = (),
        encoding: str | None = None,
    ) -> Collected:
        """Take in an LMS's download. A `match` reads "ID=STUDENT". `encoding` is for `roster`."""
        from .workflows.collect import collect

        course = self._folder
        # Any `collect` may add students, so they take turns.
        with course.lock(".collect", wait=True), course.lock(course.require(assignment)):
            return collect(course, assignment, Path(download), _path(roster), match, encoding)

    def grade(
        self,
        assignment: str,
        *,
        students: Sequence[str] | None = None,
        jobs: int | None = None,
        force: bool = False,
        scheduler: str | None = None,
        progress: bool = False,
    ) -> Outcome:
        """Grade the hand-ins that are new or have changed. `progress` counts them on stderr."""
        from .workflows.grade import grade

        return grade(self._folder, assignment, students, jobs, force, scheduler, progress)

    def status(self, assignment: str) -> Standings:
        """Each student's status and marks, and what needs a person."""
        from .course.released import Released
        from .marks.standings import read_standings

        return read_standings(Released.load(self._folder, assignment))

    def explain(self, assignment: str, student: str, exercise: str | None = None) -> Explanation:
        """All that lies behind a student's mark, or one exercise's. It quotes hidden tests."""
        from .workflows.explain import explain

        return explain(self._folder, assignment, student, exercise)

    def export(
        self,
        assignment: str,
        output: AnyPath,
        *,
        into: AnyPath | None = None,
        column: str | None = None,
        partial: bool = False,
        encoding: str | None = None,
    ) -> Exported:
        """Write the marks as a CSV file, or as a copy of the grade sheet `into`, filled in."""
        from .workflows.export import export

        return export(
            self._folder, assignment, Path(output), _path(into), column, partial, encoding
        )

    def export_all(self, output: AnyPath) -> Totals:
        """Write a CSV file with a row a student, a column an assignment and a weighted total."""
        from .workflows.export import export_all

        return export_all(self._folder, Path(output))

    def feedback(self, assignment: str) -> Feedback:
        """Write each student's feedback, and a zip for the LMS."""
        from .workflows.feedback import feedback

        return feedback(self._folder, assignment)

    def report(self, assignment: str, output: AnyPath | None = None) -> Path:
        """Write a page on how the class did, and return its path."""
        from .workflows.report import report

        return report(self._folder, assignment, _path(output))

    def similar(self, assignment: str, output: AnyPath | None = None) -> Similar:
        """Write a page of the pairs of hand-ins that are most alike, and a CSV file if asked."""
        from .workflows.similar import similar

        return similar(self._folder, assignment, _path(output))

    def forget(self, student: str, *, confirm: bool = False) -> Held:
        """List all that is held on a student and, with `confirm`, remove it for good."""
        from .workflows.forget import forget

        return forget(self._folder, student, confirm)

    def gradescope(self, assignment: str, output: AnyPath, *, minutes: int = 10) -> Autograder:
        """Write the autograder zip for Gradescope, whose timeout there is `minutes`."""
        from .gradescope.pack import pack

        return pack(self._folder, assignment, Path(output), minutes)

    def audit(
        self, assignment: str | None = None, *, function: str = "", mutants: bool = False
    ) -> Iterator[FunctionAudit]:
        """Try the tests on the bank's answers, and give each exercise's tally as it is ready."""
        from .workflows.audit import audit

        names = [assignment] if assignment else self.assignments()
        return audit(self._folder, names, function, mutants)


def _path(path: AnyPath | None) -> Path | None:
    return None if path is None else Path(path)
