"""A course on disk: where things are, and the settings that apply."""

import glob
import os
import re
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout
from nbgrader.api import Gradebook
from nbgrader.coursedir import CourseDirectory
from traitlets.config import Config

from ..errors import EigenlabError
from .settings import Downloads, Lateness, Limits, Sandbox, read_config, read_section


class Course:
    def __init__(self, config: Config, directory: CourseDirectory | None = None) -> None:
        self.config = config
        self.directory = directory or CourseDirectory(config=config)
        self.root = Path(self.directory.root)
        self.state = self.root / ".eigenlab"
        self.limits = read_section(config, Limits)
        self.sandbox = read_section(config, Sandbox)
        self.downloads = read_section(config, Downloads)
        self.lateness = read_section(config, Lateness)
        _put_scripts_on_path()

    @classmethod
    def open(cls, root: Path) -> "Course":
        from ..hooks import add_hooks

        config = read_config(root.resolve())
        config.CourseDirectory.setdefault("root", str(root.resolve()))
        add_hooks(config)
        return cls(config)

    def path(self, step: str, assignment: str, student: str = ".") -> Path:
        """The folder for one of nbgrader's steps: "source", "release", "submitted" and so on."""
        name = getattr(self.directory, f"{step}_directory")
        return Path(self.directory.format_path(name, student, assignment))

    def step_folder(self, step: str) -> Path:
        return self.root / str(getattr(self.directory, f"{step}_directory"))

    def assignments(self) -> list[str]:
        names = _matches(self.path("source", "\0"))
        return [name for name in names if any(self.path("source", name).glob("*.ipynb"))]

    def students_in(self, step: str, assignment: str) -> list[str]:
        return _matches(self.path(step, assignment, "\0"))

    def require(self, assignment: str) -> str:
        if assignment not in (known := self.assignments()):
            raise EigenlabError(
                f"There is no assignment called {assignment!r}. "
                f"This course has: {', '.join(known) or 'none'}."
            )
        return assignment

    def gradebook(self) -> Gradebook:
        return Gradebook(self.directory.db_url, self.directory.course_id)

    @contextmanager
    def lock(self, assignment: str, wait: bool = False) -> Iterator[None]:
        """Let one command at a time change an assignment. The lock ends with its process."""
        self.state.mkdir(exist_ok=True)
        lock = FileLock(self.state / f"{assignment}.lock")
        try:
            lock.acquire(blocking=wait)
        except Timeout:
            raise EigenlabError(
                f"Another command is already working on {assignment}. Try again when it ends."
            ) from None
        try:
            yield
        finally:
            lock.release()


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
