"""A student's attempts: the latest goes to submitted/, and the others are kept in attempts/."""

import hashlib
import json
import re
import shutil
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path, PurePosixPath

from ..course.folder import CourseFolder
from ..files import MB, digest, digest_files, files_under, replacing
from ..notebooks.receipts import RECEIPT_FILE, SECRET_FILE, TIMESTAMP_FILE, handed_in_at, receipt_in
from .downloads import Delivery

_HELD_BACK = "held_back"  # in a receipt: a later attempt missed the cut-off


@dataclass
class Attempt:
    files: dict[str, Delivery]
    time: datetime | None
    digest: str
    carried: list[str] = field(default_factory=list)  # files that came with an earlier upload

    @property
    def serial(self) -> int:
        return max(delivery.serial for delivery in self.files.values())


def attempts_from(deliveries: list[Delivery], notebooks: Sequence[str]) -> list[Attempt]:
    """One student's attempts, earliest first. This reads every file, and so finds any damage."""
    by_time: dict[datetime | None, list[Delivery]] = defaultdict(list)
    for delivery in deliveries:
        by_time[delivery.time].append(delivery)
    groups = [by_time[time] for time in sorted(by_time, key=lambda t: t.timestamp() if t else 0)]

    # Canvas numbers a file that is uploaded again: pca-1.ipynb replaces pca.ipynb.
    superseded = []
    for notebook in notebooks:
        pattern = re.compile(rf"{re.escape(notebook)}(-\d+)?\.ipynb", re.IGNORECASE)
        uploads = sorted(
            (d for d in groups[-1] if d.serial and pattern.fullmatch(d.file)),
            key=lambda d: d.serial,
        )
        superseded += [[upload] for upload in uploads[:-1]]
        groups[-1] = [delivery for delivery in groups[-1] if delivery not in uploads[:-1]]
    return [attempt_of(group) for group in [*superseded, *groups]]


def file_attempts(
    course: CourseFolder, assignment: str, student: str, system: str, attempts: list[Attempt]
) -> tuple[str, list[str]]:
    """Return "new", "updated" or "unchanged", and anything that the instructor should know."""
    current = course.path("submitted", assignment, student)
    archive = archive_of(course, assignment, student)
    *earlier, latest = attempts
    notes, change = [], "updated" if files_under(current) else "new"

    if receipt_in(current).get("digest") == latest.digest:
        # The files may have been mended by hand since, so they stay.
        change = (
            "unchanged"
            if _is_older(latest, current) or not _annotate(current, system, latest)
            else change
        )
    elif receipt_in(current).get(_HELD_BACK) and any(archive.glob(f"*{latest.digest}")):
        change = "unchanged"
    elif _is_older(latest, current):
        earlier.append(latest)
        change = "unchanged"
        notes.append(
            "this download has an earlier attempt than submitted/ does; the later one stays"
        )
    else:
        if change == "updated":
            if not (latest.time or latest.serial) and any(archive.glob(f"*{latest.digest}")):
                notes.append(
                    "this is an earlier attempt again, and now counts. If the download is an old "
                    "one, collect the newest again"
                )
            archive_current(current, archive)
        _write(current, system, latest)
        if latest.carried:
            notes.append(
                f"{', '.join(latest.carried)} came with an earlier upload, and will be graded "
                "with the latest"
            )
        if any(_notebook_count(attempt) > _notebook_count(latest) for attempt in earlier):
            notes.append(
                "the latest attempt has fewer notebooks than an earlier one, kept in attempts/"
            )
    for attempt in earlier:
        if not any(archive.glob(f"*{attempt.digest}")):
            _write(archive / _label(attempt.time, attempt.digest), system, attempt)
    return change, notes


def archive_of(course: CourseFolder, assignment: str, student: str) -> Path:
    return course.root / "attempts" / student / assignment


def stored_attempts(course: CourseFolder, assignment: str, student: str) -> dict[datetime, Path]:
    """Those that have a time. Of two with the same, the one that was last in submitted/."""
    kept = archive_of(course, assignment, student).glob("[!.]*/")
    found = {}
    for folder in [
        *sorted(kept, key=lambda path: (path.name.startswith("replaced"), path.stat().st_ctime_ns)),
        course.path("submitted", assignment, student),
    ]:
        with suppress(ValueError):
            if time := handed_in_at(folder):
                found[time] = folder
    return found


def is_held_back(folder: Path) -> bool:
    return bool(receipt_in(folder).get(_HELD_BACK))


def bring_back(
    course: CourseFolder, assignment: str, student: str, attempt: Path, held: bool
) -> None:
    """Put a kept attempt in submitted/. `held` says that a later one does not count."""
    current = course.path("submitted", assignment, student)
    with replacing(current) as new:
        shutil.copytree(attempt, new, symlinks=True)
        (new / RECEIPT_FILE).write_text(json.dumps(receipt_in(attempt) | {_HELD_BACK: held}))
        if current.exists():
            archive_current(current, archive_of(course, assignment, student))


def attempt_of(deliveries: list[Delivery]) -> Attempt:
    files: dict[str, Delivery] = {}
    folders = {
        str(parent) for delivery in deliveries for parent in PurePosixPath(delivery.file).parents
    }
    taken: set[str] = set()
    for delivery in sorted(deliveries, key=lambda delivery: delivery.file):
        parts = [part for part in delivery.file.split("/") if part.strip(".")] or ["file"]
        # A student's file must not pass for the course's record of when it was handed in.
        if parts[0].casefold() in (TIMESTAMP_FILE, RECEIPT_FILE, SECRET_FILE):
            parts[0] = f"handed-in-{parts[0]}"
        while (name := "/".join(parts)).casefold() in taken or name in folders:
            parts[-1] = f"copy-{parts[-1]}"
        taken.add(name.casefold())
        files[name] = delivery

    def content_digest(delivery: Delivery) -> bytes:
        total = hashlib.sha256()
        with delivery.member.open() as file:
            while block := file.read(MB):
                total.update(block)
        return total.digest()

    parts_of = [
        part for name, delivery in files.items() for part in (name, content_digest(delivery))
    ]
    return Attempt(files, deliveries[0].time, digest(parts_of)[:16])


def _is_older(attempt: Attempt, current: Path) -> bool:
    serial = receipt_in(current).get("serial")
    if attempt.serial and isinstance(serial, int):
        return attempt.serial < serial
    with suppress(ValueError):
        if attempt.time and (time := handed_in_at(current)):
            return attempt.time < time
    return False


def archive_current(current: Path, archive: Path) -> Path:
    """Keep what is being replaced, with any mending that was done to it."""
    as_collected = str(receipt_in(current).get("digest", ""))
    label = f"replaced-{digest_files(files_under(current))[:8]}-{as_collected}"
    with replacing(archive / label) as copy:
        shutil.copytree(current, copy, symlinks=True)
    return archive / label


def _write(folder: Path, system: str, attempt: Attempt) -> None:
    with replacing(folder) as new:
        for name, delivery in attempt.files.items():
            (new / name).parent.mkdir(parents=True, exist_ok=True)
            with delivery.member.open() as source, (new / name).open("wb") as target:
                shutil.copyfileobj(source, target)
        _annotate(new, system, attempt)


def _annotate(folder: Path, system: str, attempt: Attempt) -> bool:
    """Write the receipt and the time. Return whether either was news."""
    receipt = {
        "system": system,
        "digest": attempt.digest,
        "serial": attempt.serial,
        "late": any(delivery.late for delivery in attempt.files.values()),
        "feedback": {
            name: d.feedback_prefix for name, d in attempt.files.items() if d.feedback_prefix
        },
    }
    before, first = receipt_in(folder), next(iter(attempt.files.values()))
    is_news = any(before.get(name) != value for name, value in receipt.items())
    receipt |= {"source": first.source, "carried": attempt.carried}
    receipt["group"] = first.group if first.is_for_group else ""
    notes = {RECEIPT_FILE: json.dumps(before | receipt, indent=1)}
    if attempt.time:
        notes[TIMESTAMP_FILE] = f"{attempt.time.astimezone(UTC):%Y-%m-%d %H:%M:%S.%f} UTC"
    news = {
        n: t for n, t in notes.items() if not (folder / n).exists() or (folder / n).read_text() != t
    }
    for name, text in news.items():
        with replacing(folder / name) as new:
            new.write_text(text)
    return is_news or TIMESTAMP_FILE in news


def _label(time: datetime | None, content: str) -> str:
    return f"{time:%Y-%m-%d-%H%M%S}-{content}" if time else f"earlier-{content}"


def _notebook_count(attempt: Attempt) -> float:
    names = [name.lower() for name in attempt.files]
    return (
        float("inf")
        if any(n.endswith(".zip") for n in names)
        else sum(".ipynb" in n for n in names)
    )
