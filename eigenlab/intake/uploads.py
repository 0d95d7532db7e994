"""Where each upload is an attempt of its own, complete it with what the earlier ones brought."""

import io
import re
import zipfile
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePosixPath

from ..archives import ZIP_ERRORS, Member, folder_members, zip_members
from ..course.folder import CourseFolder
from ..files import MB
from ..notebooks.receipts import RECEIPT_FILE, TIMESTAMP_FILE
from .attempts import Attempt, attempt_of, stored_attempts
from .downloads import Delivery

_CELL_ID = re.compile(rb'"(?:grade_)?id": ?"([^"\\]{1,200})"')


class Uploads:
    def __init__(self, course: CourseFolder, assignment: str) -> None:
        self._course, self._assignment = course, assignment
        self._largest = course.limits.file_mb * MB
        sources = sorted(course.path("source", assignment).glob("*.ipynb"))
        ids = {path.stem: set(_CELL_ID.findall(path.read_bytes())) for path in sources}
        counts = Counter(cell for cells in ids.values() for cell in cells)
        self._ids = {name: {c for c in cells if counts[c] == 1} for name, cells in ids.items()}

    def completed(self, student: str, attempts: list[Attempt], with_stored: bool) -> list[Attempt]:
        model = next(iter(attempts[-1].files.values()))
        uploads = {a.time: list(a.files.values()) for a in attempts if a.time}
        # A download may hold only the latest upload.
        for time, folder in stored_attempts(self._course, self._assignment, student).items():
            if with_stored and time not in uploads and time < max(uploads, default=time):
                uploads[time] = _stored(folder, model)
        if len(uploads) < 2:
            return attempts
        parts = {time: self._parts(files) for time, files in sorted(uploads.items(), reverse=True)}
        return [
            self._completed(a, [files for time, files in parts.items() if time <= a.time])
            if a.time
            else a
            for a in attempts
        ]

    def _completed(self, attempt: Attempt, uploads: list[list[tuple[Delivery, str]]]) -> Attempt:
        """`uploads` start with its own, and go back in time."""
        own, *earlier = uploads
        notebooks = {notebook for _, notebook in own}
        names = {file.file.casefold() for file, _ in own}
        carried = []
        for upload in earlier:
            brings = {notebook for _, notebook in upload} - {""}
            if brings and brings <= notebooks:
                continue  # it was replaced, with whatever came beside it
            for file, notebook in upload:
                if notebook not in notebooks if notebook else file.file.casefold() not in names:
                    carried.append(replace(file, time=attempt.time))
                    names.add(file.file.casefold())
            notebooks |= brings
        if not carried:
            return attempt
        whole = attempt_of([*attempt.files.values(), *carried])
        return replace(whole, carried=sorted(file.file for file in carried))

    def _parts(self, files: list[Delivery]) -> list[tuple[Delivery, str]]:
        """Each file, out of its zip, with the notebook that it is."""
        parts = [part for file in files for part in self._unzipped(file)]
        return [(part, self._notebook(part)) for part in parts]

    def _unzipped(self, file: Delivery) -> list[Delivery]:
        if file.file.lower().endswith(".zip") and file.member.size <= self._largest:
            with suppress(*ZIP_ERRORS, ValueError):
                members = zip_members(zipfile.ZipFile(io.BytesIO(file.member.read())))
                size = sum(member.size for member in members)
                if size <= self._largest and len(members) <= self._course.downloads.max_files:
                    safe = [member for member in members if not member.danger]
                    for member in safe:
                        member.read()  # one student's damaged zip must not stop the class
                    return [replace(file, member=member, file=member.path) for member in safe]
        return [file]

    def _notebook(self, file: Delivery) -> str:
        name = PurePosixPath(file.file).name.casefold()
        if ".ipynb" not in name and not name.endswith(".zip"):
            return ""
        if len(self._ids) > 1 and file.member.size <= self._largest:
            ids = set(_CELL_ID.findall(file.member.read()))
            scores = {n: (len(ids & own), n.casefold() in name) for n, own in self._ids.items()}
            best = max(scores, key=lambda notebook: (*scores[notebook], len(notebook)))
            return best if any(scores[best]) else name
        return next(iter(self._ids)) if len(self._ids) == 1 else name


def _in_memory(member: Member) -> Member:
    """Its folder may be replaced before it is copied."""
    return replace(member, open=partial(io.BytesIO, member.read()))


def _stored(folder: Path, model: Delivery) -> list[Delivery]:
    return [
        replace(model, member=_in_memory(member), file=member.path)
        for member in folder_members(folder)
        if not member.danger and member.path not in (RECEIPT_FILE, TIMESTAMP_FILE)
    ]
