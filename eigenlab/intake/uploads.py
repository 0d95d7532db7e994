"""Where each upload is an attempt of its own, complete it with what the earlier ones brought."""

import io
import re
import zipfile
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import PurePosixPath

from ..archives import ZIP_ERRORS, Member, folder_members, zip_members
from ..course.folder import CourseFolder
from ..files import MB
from ..lms.system import Delivery
from ..notebooks.receipts import RECEIPT_FILE, TIMESTAMP_FILE
from .attempts import Attempt, Attempts, attempt_of

_CELL_ID = re.compile(rb'"(?:grade_)?id": ?"([^"\\]{1,200})"')


class Uploads:
    def __init__(self, course: CourseFolder, assignment: str) -> None:
        self._largest, self._most_files = course.limits.file_mb * MB, course.downloads.max_files
        sources = sorted(course.path("source", assignment).glob("*.ipynb"))
        ids = {path.stem: set(_CELL_ID.findall(path.read_bytes())) for path in sources}
        counts = Counter(cell for cells in ids.values() for cell in cells)
        self._ids = {name: {c for c in cells if counts[c] == 1} for name, cells in ids.items()}

    def completed(self, attempt: Attempt, stored: Attempts) -> Attempt:
        """The attempt before it is whole already, so only that is looked at."""
        moment, times = attempt.time(stored.zone), stored.by_time()
        if not (earlier := [time for time in times if moment and time < moment]):
            return attempt
        kept = [m for m in folder_members(times[max(earlier)]) if not m.danger]
        before = self._parts([m for m in kept if m.path not in (RECEIPT_FILE, TIMESTAMP_FILE)])
        own = self._parts([replace(d.member, path=name) for name, d in attempt.files.items()])
        notebooks, names = {n for _, n in own}, {member.path.casefold() for member, _ in own}
        if (brought := {notebook for _, notebook in before} - {""}) and brought <= notebooks:
            return attempt  # it was replaced, with whatever came beside it
        carried = [
            _in_memory(attempt.first, member)
            for member, notebook in before
            if (notebook not in notebooks if notebook else member.path.casefold() not in names)
        ]
        joined = attempt_of([*attempt.files.values(), *carried])
        return replace(joined, carried=sorted(file.file for file in carried))

    def _parts(self, files: list[Member]) -> list[tuple[Member, str]]:
        """Each file, out of its zip, with the notebook that it is."""
        return [(part, self._notebook(part)) for file in files for part in self._unzipped(file)]

    def _unzipped(self, file: Member) -> list[Member]:
        if file.path.lower().endswith(".zip") and file.size <= self._largest:
            with suppress(*ZIP_ERRORS, ValueError):
                members = zip_members(zipfile.ZipFile(io.BytesIO(file.read())))
                size = sum(member.size for member in members)
                if size <= self._largest and len(members) <= self._most_files:
                    # One student's damaged zip must not stop the class, so it is read here.
                    return [m for m in members if not m.danger and m.read() is not None]
        return [file]

    def _notebook(self, file: Member) -> str:
        name = PurePosixPath(file.path).name.casefold()
        if ".ipynb" not in name and not name.endswith(".zip"):
            return ""
        if len(self._ids) > 1 and file.size <= self._largest:
            ids = set(_CELL_ID.findall(file.read()))
            scores = {n: (len(ids & own), n.casefold() in name) for n, own in self._ids.items()}
            best = max(scores, key=lambda notebook: (*scores[notebook], len(notebook)))
            return best if any(scores[best]) else name
        return next(iter(self._ids)) if len(self._ids) == 1 else name


def _in_memory(model: Delivery, member: Member) -> Delivery:
    """Its folder may be replaced before it is copied."""
    copy = replace(member, open=partial(io.BytesIO, member.read()))
    return replace(model, member=copy, file=member.path)
