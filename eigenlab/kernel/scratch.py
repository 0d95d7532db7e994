"""The folders in which a student's code runs."""

import shutil
import tempfile
from collections.abc import Container, Mapping
from contextlib import suppress
from pathlib import Path

from ..archives import ZIP_ERRORS, Member
from ..errors import GraderFault
from ..files import write_files
from ..sandbox.folders import remove_tree


class Scratch:
    """Makes folders that hold the assignment's files and the student's, and removes them."""

    def __init__(
        self,
        support: Path,
        beside: Mapping[str, Member],
        students_own: Container[str] = (),
        name: str = "assignment",
    ) -> None:
        self._support, self._beside, self._students_own = support, beside, students_own
        self._name = name
        self._folder: Path | None = None

    def fresh(self) -> Path:
        self.close()
        try:
            folder = self._folder = Path(tempfile.mkdtemp(), self._name)
            shutil.copytree(self._support, folder, ignore=self._own_bytecode)
            for name in self.own_files():
                # A name may clash with a folder's, and a file in a student's zip may be damaged.
                with suppress(FileExistsError, NotADirectoryError, IsADirectoryError):
                    write_files(folder, [(name, content_of(self._beside[name]))])
        except OSError as error:
            raise GraderFault(f"its working folder could not be made: {error}") from error
        return folder

    def own_files(self) -> list[str]:
        """The student's files that the assignment's do not replace."""
        return [
            n for n in self._beside if n in self._students_own or not (self._support / n).exists()
        ]

    def _own_bytecode(self, folder: str, _: list[str]) -> list[str]:
        """A listing of the folder must be nbgrader's. Packages keep theirs, for speed."""
        return ["__pycache__"] if Path(folder) == self._support else []

    def shared(self) -> Path:
        """One folder for all the notebooks: as in nbgrader, one may read what another wrote."""
        return self._folder if self._folder and self._folder.is_dir() else self.fresh()

    def close(self) -> None:
        if self._folder:
            remove_tree(self._folder.parent)
            self._folder = None


def content_of(member: Member) -> bytes:
    try:
        return member.read()
    except (*ZIP_ERRORS, ValueError) as error:
        if isinstance(error, OSError) and error.errno:
            raise
        return b""
