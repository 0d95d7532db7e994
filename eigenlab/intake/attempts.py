"""A student's attempts: the one that counts is in submitted/, and the others in attempts/."""

import hashlib
import json
import os
import shutil
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta, tzinfo
from pathlib import Path, PurePosixPath

from ..course.folder import CourseFolder
from ..errors import EigenlabError
from ..files import digest, digest_files, files_under, remove
from ..lms.system import Delivery
from ..notebooks.receipts import RECEIPT_FILE, SECRET_FILE, TIMESTAMP_FILE, receipt_in
from .dates import handed_in_at, parse_time

IS_PAST = "this download has an earlier attempt than submitted/ does; the later one stays"
HELD_BACK = "held_back"  # in a receipt: a later attempt missed the cut-off


@dataclass
class Attempt:
    files: dict[str, Delivery]
    digest: str
    carried: list[str] = field(default_factory=list)  # files that came with an earlier upload

    @property
    def first(self) -> Delivery:
        return next(iter(self.files.values()))

    @property
    def serial(self) -> int:
        return max(delivery.serial for delivery in self.files.values())

    @property
    def routes(self) -> dict[str, object]:
        """For its receipt: how the feedback zip names it, or how a connected LMS does."""
        prefixes = {name: d.feedback_prefix for name, d in self.files.items() if d.feedback_prefix}
        return {"upload": self.first.upload} if self.first.upload else {"feedback": prefixes}

    def time(self, zone: tzinfo | None) -> datetime | None:
        try:
            return parse_time(self.first.time, zone) if self.first.time else None
        except ValueError as error:
            place = self.first.time_from or self.first.member.path
            raise EigenlabError(f"{place}: {self.first.time.strip()!r} {error}.") from error


def attempts_from(deliveries: list[Delivery]) -> list[Attempt]:
    """One student's attempts, earliest first."""
    uploads = defaultdict(list)
    for file in deliveries:
        uploads[file.time, file.is_replaced and file.serial].append(file)
    never = datetime.min.replace(tzinfo=UTC)
    attempts = map(attempt_of, uploads.values())
    return sorted(attempts, key=lambda a: (a.time(UTC) or never, not a.first.is_replaced, a.serial))


def attempt_of(deliveries: list[Delivery]) -> Attempt:
    folders = {str(parent) for each in deliveries for parent in PurePosixPath(each.file).parents}
    files, taken, contents = {}, set(), list[str | bytes]()
    for delivery in sorted(deliveries, key=lambda delivery: delivery.file):
        parts = [part for part in delivery.file.split("/") if part.strip(".")] or ["file"]
        # A student's file must not pass for the course's record of when it was handed in.
        if parts[0].casefold() in (TIMESTAMP_FILE, RECEIPT_FILE, SECRET_FILE):
            parts[0] = f"handed-in-{parts[0]}"
        while (name := "/".join(parts)).casefold() in taken or name in folders:
            parts[-1] = f"copy-{parts[-1]}"
        taken.add(name.casefold())
        files[name] = delivery
        with delivery.member.open() as file:
            contents += [name, hashlib.file_digest(file, "sha256").digest()]  # type: ignore[call-overload]
    return Attempt(files, digest(contents)[:16])


@dataclass(frozen=True)
class Attempts:
    """Those that are stored. Change them only through `at(change.edit)`."""

    current: Path
    archive: Path
    zone: tzinfo  # with none set, UTC serves to put them in order

    @classmethod
    def of(cls, course: CourseFolder, assignment: str, student: str) -> "Attempts":
        archive = course.root / "attempts" / student / assignment
        return cls(
            course.path("submitted", assignment, student), archive, course.lateness.zone or UTC
        )

    def at(self, place: Callable[[Path], Path]) -> "Attempts":
        return Attempts(place(self.current), place(self.archive), self.zone)

    def folders(self) -> list[Path]:
        """In the order in which they were stored, and last the one in submitted/."""
        kept = sorted(self.archive.glob("[!.]*/"), key=lambda path: path.stat().st_mtime_ns)
        return [*kept, self.current] if self.current.is_dir() else kept

    def time_of(self, folder: Path) -> datetime | None:
        with suppress(ValueError):  # reading the marks refuses it
            return handed_in_at(folder, self.zone)
        return None

    def by_time(self) -> dict[datetime, Path]:
        return {time: folder for folder in self.folders() if (time := self.time_of(folder))}

    def summary(self) -> tuple[object, ...]:
        """It changes when the attempt in submitted/ does, and is empty with none."""
        known = receipt_in(self.current).get("digest"), self.time_of(self.current)
        return known if files_under(self.current) else ()

    def holding(self, attempt: Attempt) -> Path | None:
        """The folder that has it, so that storing it would change nothing."""
        for folder in self.folders():
            receipt, moment = receipt_in(folder), attempt.time(self.zone)
            if receipt.get("digest") != attempt.digest:
                continue
            stored = self.time_of(folder)
            # A worksheet's time has no seconds.
            is_then = moment and stored and stored.timestamp() // 60 == moment.timestamp() // 60
            is_another = len({receipt.get("upload"), attempt.first.upload} - {"", None}) > 1
            if moment and not is_another and (is_then or receipt.get("time") == attempt.first.time):
                return folder
            if not moment and folder == self.current:
                return folder if receipt.get("serial", 0) >= attempt.serial else None
            if not moment and (self.by_time() or self.is_past(attempt)):
                return folder
        return None

    def is_past(self, attempt: Attempt) -> bool:
        """Whether a later one is known."""
        if attempt.first.is_replaced:
            return True
        if moment := attempt.time(self.zone):
            return moment < max(self.by_time(), default=moment)
        return 0 < attempt.serial < int(receipt_in(self.current).get("serial", 0))

    def add(self, attempt: Attempt, system: str, shift: timedelta) -> str:
        """Return what the instructor should know. `shift` is how far the LMS's clock has moved."""
        moment, stored = attempt.time(self.zone), self.time_of(self.current)
        is_same = receipt_in(self.current).get("digest") == attempt.digest
        if attempt.first.time_from and moment in self.by_time():
            raise EigenlabError(
                f"{attempt.first.time_from}: {attempt.first.person.label} has the time at which "
                "other work of theirs came, so the sheet and the download are not of one moment. "
                "Download both again, or else collect without --roster and write timestamp.txt."
            )
        if is_same and (
            not (moment and stored)
            or stored.replace(tzinfo=None) + shift == moment.replace(tzinfo=None)
        ):
            _write_receipt(self.current, system, attempt)
            return ""
        if self.is_past(attempt):
            label = f"{moment:%Y-%m-%d-%H%M%S}" if moment else "earlier"
            _write(self.archive / f"{label}-{attempt.digest}", system, attempt)
            return IS_PAST
        notes = []
        if not moment and any(self.archive.glob(f"*{attempt.digest}")):
            notes.append(
                "this is an earlier attempt again, and now counts. If the download is an old one, "
                "collect the newest again"
            )
        if attempt.carried:
            notes.append(f"{', '.join(attempt.carried)} came with an earlier upload, and stays")
        self.keep(self.current)
        # The same files may have been mended by hand, so they stay.
        (_write_receipt if is_same else _write)(self.current, system, attempt)
        amend_receipt(self.current, {HELD_BACK: False})
        return "; ".join(notes)

    def keep(self, folder: Path) -> Path:
        """Copy an attempt to the archive, with any mending that was done to it."""
        files = {name: path for name, path in files_under(folder).items() if name != RECEIPT_FILE}
        kept = (
            self.archive
            / f"replaced-{digest_files(files)[:8]}-{receipt_in(folder).get('digest', '')}"
        )
        if files:
            remove(kept)
            shutil.copytree(folder, kept, symlinks=True)
            os.utime(kept, ns=(time.time_ns(),) * 2)
        return kept

    def count_latest(self) -> None:
        folders, times = self.folders(), self.by_time()
        if folders and (latest := times[max(times)] if times else folders[-1]) != self.current:
            self.bring_back(latest)

    def bring_back(self, attempt: Path, held: bool = False) -> None:
        """Put a kept attempt in submitted/. `held` says that a later one does not count."""
        self.keep(self.current)
        remove(self.current)
        shutil.copytree(attempt, self.current, symlinks=True)
        amend_receipt(self.current, {HELD_BACK: held})


def amend_receipt(folder: Path, values: dict[str, object]) -> None:
    (folder / RECEIPT_FILE).write_text(json.dumps(receipt_in(folder) | values, indent=1))


def _write(folder: Path, system: str, attempt: Attempt) -> None:
    remove(folder)
    for name, delivery in attempt.files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with delivery.member.open() as source, (folder / name).open("wb") as target:
            shutil.copyfileobj(source, target)
    _write_receipt(folder, system, attempt)


def _write_receipt(folder: Path, system: str, attempt: Attempt) -> None:
    files, first = attempt.files, attempt.first
    receipt = {
        "system": system,
        "digest": attempt.digest,
        "serial": attempt.serial,
        "late": any(delivery.late for delivery in files.values()),
        "source": first.source,
        "carried": attempt.carried,
        "group": first.group if first.is_for_group else "",
    }
    if moment := attempt.time(None):
        receipt |= {"time": first.time, "time_from": first.time_from or "the download"}
        (folder / TIMESTAMP_FILE).write_text(str(moment))
    amend_receipt(folder, receipt | attempt.routes)
