"""The folders in which a student's code runs."""

import shutil
import tempfile
from collections.abc import Container, Mapping
from contextlib import suppress
from pathlib import Path

from ..archives import ZIP_ERRORS, Member
from ..files import write_files
from .forkserver import remove_scratch


class Scratch:
    """Makes folders that hold the assignment's files and the student's, and removes them."""

    def __init__(
        self, support: Path, beside: Mapping[str, Member], students_own: Container[str] = ()
    ) -> None:
        self._support, self._beside, self._students_own = support, beside, students_own
        self._folder: Path | None = None

    def fresh(self) -> Path:
        self.close()
        folder = self._folder = Path(tempfile.mkdtemp())
        shutil.copytree(self._support, folder, dirs_exist_ok=True)
        for name, member in self._beside.items():
            if name in self._students_own or not (folder / name).exists():
                with suppress(*ZIP_ERRORS, ValueError):
                    write_files(folder, [(name, member.read())])
        return folder

    def shared(self) -> Path:
        """One folder for all the notebooks: as in nbgrader, one may read what another wrote."""
        return self._folder if self._folder and self._folder.is_dir() else self.fresh()

    def close(self) -> None:
        if self._folder:
            remove_scratch(self._folder)
