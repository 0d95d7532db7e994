"""A course on disk: where things are, and the settings that apply."""

import glob
import os
import re
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import platformdirs
from sqlalchemy import make_url
from traitlets import TraitError
from traitlets.config import Config

from ..errors import EigenlabError
from ..files import AnyPath
from .settings import About, Downloads, Lateness, Lms, Sandbox, read_limits, read_section

if TYPE_CHECKING:
    from nbgrader.api import Gradebook
    from nbgrader.coursedir import CourseDirectory

_STEPS = ("source", "release", "submitted", "autograded", "feedback", "solution")
_OWN_FILES = (
    "grader_config.py nbgrader_config.py groups.csv adjustments.csv "
    "attempts bank rubrics labkit data"
)
_LONGEST_WAIT_SECONDS = 3600


class CourseFolder:
    def __init__(
        self, root: AnyPath | Config = ".", directory: "CourseDirectory | None" = None
    ) -> None:
        """Open the course in a folder. Inside nbgrader, give its configuration instead."""
        from nbgrader.coursedir import CourseDirectory  # a judge must not import nbgrader

        from .config import read_config

        self.config = config = (
            root if isinstance(root, Config) else read_config(Path(root).resolve())
        )
        try:
            self.directory = directory or CourseDirectory(config=config)
        except TraitError as error:
            raise EigenlabError(f"c.CourseDirectory: {error}") from error
        if self.directory.groupshared:
            os.umask(os.umask(0o077) & ~0o070)
        self.root = Path(self.directory.root)
        self.about = read_section(config, About)
        self.name, self.encoding = self.about.name, self.about.encoding
        self.state = self.root / ".eigenlab"
        self.limits = read_limits(config)
        self.sandbox = read_section(config, Sandbox)
        self.downloads = read_section(config, Downloads)
        self.lms = read_section(config, Lms)
        self.lateness = read_section(config, Lateness)
        _put_scripts_on_path()

    @property
    def gradebook_file(self) -> Path | None:
        """None if the gradebook is on a database server."""
        url = make_url(self.directory.db_url)
        is_file = url.get_backend_name() == "sqlite" and url.database
        return Path(url.database or "").absolute() if is_file else None

    def path(self, step: str, assignment: str, student: str = ".") -> Path:
        """The folder for one of nbgrader's steps: "source", "release", "submitted" and so on."""
        folder = getattr(self.directory, f"{step}_directory")
        return Path(self.directory.format_path(folder, student, assignment))

    def step_folder(self, step: str) -> Path:
        return self.root / str(getattr(self.directory, f"{step}_directory"))

    def private_folders(self) -> list[Path]:
        return [self.root, *map(self.step_folder, _STEPS)]

    def refuse_as_output(self, path: Path) -> None:
        """Keep a mistyped --output from replacing something that the course needs."""
        if path.is_dir():
            raise EigenlabError(f"{path} is a folder. Give --output the name of a file.")
        book = self.gradebook_file
        kept = [self.step_folder(step) for step in _STEPS if step != "feedback"]
        kept += [self.state, self.root / self.lateness.extensions]
        kept += [self.root / name for name in _OWN_FILES.split()]
        kept += [own.with_suffix(".xlsx") for own in kept if own.suffix == ".csv"]
        kept += [Path(f"{book}{end}") for end in ("", "-journal", "-wal", "-shm") if book]
        for own in kept:
            is_same = path.exists() and own.exists() and path.samefile(own)
            if is_same or path.resolve().is_relative_to(own.resolve()):
                raise EigenlabError(
                    f"{path} would replace part of the course ({own.name}). "
                    "Choose another --output."
                )

    def assignments(self) -> list[str]:
        """The names of the assignments in source/."""
        names = _matches(self.path("source", "\0"))
        return [name for name in names if any(self.path("source", name).glob("*.ipynb"))]

    def students_in(self, step: str, assignment: str) -> list[str]:
        return _matches(self.path(step, assignment, "\0"))

    def students_own(self, assignment: str) -> tuple[str, ...]:
        """The assignment's files of which the student's version is used."""
        excluded = self.config.get("Autograde", {}).get("exclude_overwriting", {})
        return tuple(excluded.get(assignment, ()))

    def require(self, assignment: str) -> str:
        if assignment not in (known := self.assignments()):
            raise EigenlabError(
                f"There is no assignment called {assignment!r}. "
                f"This course has: {', '.join(known) or 'none'}."
            )
        return assignment

    def gradebook(self) -> "Gradebook":
        from nbgrader.api import Gradebook

        return Gradebook(self.directory.db_url, self.directory.course_id)

    @contextmanager
    def lock(self, assignment: str, wait: bool = False) -> Iterator[None]:
        """Let one command at a time change an assignment. The lock ends with its process."""
        from filelock import FileLock, Timeout

        self.state.mkdir(exist_ok=True)
        lock = FileLock(self.state / f"{assignment}.lock")
        try:
            lock.acquire(timeout=_LONGEST_WAIT_SECONDS if wait else 0)
        except Timeout:
            raise EigenlabError(
                f"Another command is already working on {assignment}. Try again when it ends."
            ) from None
        try:
            yield
        finally:
            lock.release()


def token_folder() -> Path:
    """For the tokens of connected LMSs, where there is no keyring. It is outside every course."""
    return platformdirs.user_config_path("eigenlab") / "tokens"


def _matches(template: Path) -> list[str]:
    """The names that make `template` an existing folder, when put in place of its NUL."""
    before, after = str(template).split("\0")
    pattern = re.compile(f"{re.escape(before)}(.*){re.escape(after)}/?", re.DOTALL)
    found = glob.iglob(f"{glob.escape(before)}*{glob.escape(after)}/")  # noqa: PTH207
    return sorted(match[1].rstrip("/") for match in map(pattern.fullmatch, found) if match)


def _put_scripts_on_path() -> None:
    # nbgrader runs `alembic` by name to create a gradebook, and .venv may not be activated.
    scripts, path = sysconfig.get_path("scripts"), os.environ.get("PATH", os.defpath)
    if path.split(os.pathsep)[0] != scripts:
        os.environ["PATH"] = scripts + os.pathsep + path
