"""The files of a zip or a folder, listed without unpacking anything."""

import lzma
import os
import re
import stat
import unicodedata
import zipfile
import zlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from .files import is_clutter

ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError, OSError)
_UTF8_NAMES = 0x800
_LONGEST_NAME = 255
_LONGEST_PATH = 700  # bytes, which leaves room for the course's own path on any system
_DEEPEST = 40
TOO_LONG = (
    f"has too long a name: the limits are {_DEEPEST} folders deep, {_LONGEST_NAME} bytes a name "
    f"and {_LONGEST_PATH} a path"
)


@dataclass(frozen=True)
class Member:
    path: str
    size: int
    open: Callable[[], IO[bytes]]
    danger: str = ""  # why it must not be unpacked

    def read(self) -> bytes:
        with self.open() as file:
            return file.read(self.size)


def zip_members(archive: zipfile.ZipFile) -> list[Member]:
    members = []
    for info in archive.infolist():
        name = _name(info)
        danger = ""
        if name.startswith("/") or re.match("[A-Za-z]:/", name) or ".." in name.split("/"):
            danger = "leads out of its folder"
        elif stat.S_ISLNK(info.external_attr >> 16):
            danger = "is a link"
        elif _is_too_long(name):
            danger = TOO_LONG
        if danger == TOO_LONG and name.endswith("/"):
            continue
        if danger or not (name.endswith("/") or is_clutter(name)):
            path = name if danger else PurePosixPath(name).as_posix()
            members.append(Member(path, info.file_size, partial(archive.open, info), danger))
    return members


def folder_members(folder: Path) -> list[Member]:
    members = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not is_clutter(name)]
        for entry in [*folders, *(name for name in names if not is_clutter(name))]:
            path = Path(parent, entry)
            name = os.fsencode(path.relative_to(folder).as_posix()).decode(errors="replace")
            opener = partial(_open_file, path)
            if _is_too_long(name):
                members.append(Member(_composed(name), 0, opener, TOO_LONG))
                folders[:] = [other for other in folders if other != entry]
            elif not stat.S_ISDIR((status := path.lstat()).st_mode):
                danger = "" if stat.S_ISREG(status.st_mode) else "is a link or a special file"
                members.append(Member(_composed(name), status.st_size, opener, danger))
    return sorted(members, key=lambda member: member.path)


def file_member(name: str, path: Path) -> Member:
    """The file at `path`, under a name that someone else chose."""
    name, opener = _composed(name), partial(_open_file, path)
    return Member(name, path.stat().st_size, opener, TOO_LONG * _is_too_long(name))


def _is_too_long(name: str) -> bool:
    parts = name.encode().split(b"/")
    return (
        len(parts) > _DEEPEST + 1
        or len(name.encode()) > _LONGEST_PATH
        or max(map(len, parts)) > _LONGEST_NAME
    )


def _open_file(path: Path) -> IO[bytes]:
    return path.open("rb")


def _name(info: zipfile.ZipInfo) -> str:
    name = info.filename
    if not info.flag_bits & _UTF8_NAMES:
        # macOS and Canvas write UTF-8 names without saying so.
        with suppress(UnicodeError):
            name = name.encode("cp437").decode()
    return _composed(name.replace("\\", "/"))


def _composed(name: str) -> str:
    return unicodedata.normalize("NFC", name)
