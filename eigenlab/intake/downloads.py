"""Check a download, and recognise which system it is from."""

import shutil
import zipfile
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from ..archives import TOO_LONG, ZIP_ERRORS, Member, folder_members, zip_members
from ..course.folder import CourseFolder
from ..errors import EigenlabError
from ..files import MB
from ..lms import PLAIN, SYSTEMS
from ..lms.system import Context, Delivery, System, is_work


def checked_members(course: CourseFolder, path: Path, stack: ExitStack) -> list[Member]:
    if not path.exists():
        raise EigenlabError(f"There is no file or folder {path}.")
    try:
        archive = None if path.is_dir() else stack.enter_context(zipfile.ZipFile(path))
        members = zip_members(archive) if archive else folder_members(path)
    except (zipfile.BadZipFile, ValueError):
        raise EigenlabError(
            f"{path} is neither a whole zip nor a folder. Download it again."
        ) from None

    if unsafe := next((member for member in members if member.danger not in ("", TOO_LONG)), None):
        raise EigenlabError(f"Nothing was collected from {path}: {unsafe.path!r} {unsafe.danger}.")
    refuse_if_too_much(course, path, [member.size for member in members])
    try:
        damaged = archive and archive.testzip()
    except ZIP_ERRORS as error:
        damaged = str(error)
    if damaged:
        raise EigenlabError(f"{path} is damaged or locked ({damaged}). Download it again.")
    return members


def refuse_if_too_much(course: CourseFolder, source: object, sizes: list[int]) -> None:
    limits, size = course.downloads, sum(sizes)
    if (count := len(sizes)) > limits.max_files:
        problem = f"it has {count:,} files, over c.Downloads.max_files = {limits.max_files:g}"
    elif size > limits.max_mb * MB:
        problem = f"it unpacks to {size / MB:,.0f} MB, over c.Downloads.max_mb = {limits.max_mb:g}"
    elif 2 * size > shutil.disk_usage(course.root).free:  # it is staged first
        problem = f"it unpacks to {size / MB:,.0f} MB, which the disk has no room for"
    else:
        return
    raise EigenlabError(f"Nothing was collected from {source}: {problem}.")


def recognise(members: list[Member], context: Context) -> tuple[System, list[Delivery], list[str]]:
    """Also return the files that are no one's. A delivery with no `file` is the system's own."""
    levels = [[member for member in members if member.path.lower() != "index.html"]]
    while (
        len(tops := {m.path.split("/")[0] for m in levels[-1] if is_work(m) and "/" in m.path}) == 1
    ):
        top = f"{tops.pop()}/"
        inside = [m for m in levels[-1] if m.path.startswith(top) and m.path != f"{top}index.html"]
        levels.append([replace(member, path=member.path.removeprefix(top)) for member in inside])
    options = [(s, files) for files in levels for s in SYSTEMS] + [(PLAIN, f) for f in levels]
    tried = (
        (system, found) for system, files in options if (found := system.download(files, context))
    )
    system, deliveries = next(tried, None) or (PLAIN, PLAIN.folders(members, context))
    taken = {delivery.member.open for delivery in deliveries}
    strays = [
        m.path for m in levels[0] if m.open not in taken and not m.path.endswith("/index.html")
    ]
    return system, [delivery for delivery in deliveries if delivery.file], strays
