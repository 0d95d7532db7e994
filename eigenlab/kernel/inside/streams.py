"""A kernel's stdout and stderr, and whose code is writing to them."""

import fcntl
import io
import linecache
import os
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from traceback import walk_stack
from typing import Any

from ...files import MB

_DESCRIPTORS = {"stdout": 1, "stderr": 2}


class Stream(io.TextIOBase):
    encoding = "UTF-8"

    def __init__(self, name: str, keep: Callable[[str, str], None]) -> None:
        self.name, self._keep, self._pid = name, keep, os.getpid()

    def write(self, text: str) -> int:
        if not isinstance(text, str):
            raise TypeError(f"write() argument must be str, not {type(text)}")
        if os.getpid() == self._pid:
            self._keep(self.name, text)
        else:
            os.write(_DESCRIPTORS[self.name], text.encode(errors="replace"))
        return len(text)

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return 1  # in ipykernel too, what is written here is never a cell's stderr


class ChildOutput:
    """What child processes and C libraries write, past sys.stdout and sys.stderr."""

    def __init__(self) -> None:
        for descriptor in _DESCRIPTORS.values():
            with tempfile.TemporaryFile() as file:
                fcntl.fcntl(file, fcntl.F_SETFL, os.O_APPEND)
                os.dup2(file.fileno(), descriptor)
        self._files = {name: os.dup(descriptor) for name, descriptor in _DESCRIPTORS.items()}

    def collect(self) -> Iterator[tuple[str, str]]:
        for name, file in self._files.items():
            if data := os.pread(file, 2 * MB, 0) if os.fstat(file).st_size else b"":
                os.ftruncate(file, 0)
                yield name, data.decode(errors="replace")


class Authors:
    """Which lines and files are the student's own."""

    def __init__(self) -> None:
        self.given: list[str] | None = None  # the running cell's given lines; None for all of it
        self.own_files: set[Path] = set()
        self.folder = Path("/nowhere")
        self.own_source = ""
        self._cells: dict[str, list[str] | None] = {}

    def note_cell(self, name: str) -> None:
        self._cells[name] = self.given

    def is_instructors(self, notebook: dict[str, Any]) -> bool:
        """Whether the innermost code from the notebook or its folder is given. No warning is."""
        waiting = sys._current_frames()[threading.main_thread().ident or 0]
        # A library's thread, as for %%bash, writes on behalf of the cell that waits for it.
        for frame, line in (*walk_stack(sys._getframe()), *walk_stack(waiting)):
            file, function = frame.f_code.co_filename, frame.f_code.co_name
            if function.startswith("_showwarnmsg"):
                return False
            if file in self._cells:
                given = self._cells[file]
                return given is None or linecache.getline(file, line).strip() in given
            if frame.f_globals is notebook and f"def {function}(" in self.own_source:
                return False  # %%time and the like compile their cell under another name
            if file[:1] != "<" and (path := self.folder / file).is_relative_to(self.folder):
                return path not in self.own_files
        return False
