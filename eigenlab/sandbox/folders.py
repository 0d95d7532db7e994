"""Go through a folder in which students' code has run, however deep or unreadable it made it."""

import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
Entry = tuple[int, str, os.stat_result]


def walk(top: Path) -> Iterator[Entry]:
    """All that is below `top`, deepest first: its folder's descriptor, its name and its status.

    It follows no link and holds one folder open. If running code moves that folder, it stops early.
    """
    try:
        here = _open(str(top), None, status := top.lstat())
    except OSError:
        return
    way = [("", status, _names(here))]
    try:
        while True:
            own_name, own_status, names = way[-1]
            if names:
                name = names.pop()
                try:
                    status = os.stat(name, dir_fd=here, follow_symlinks=False)
                    below = _open(name, here, status) if stat.S_ISDIR(status.st_mode) else None
                except OSError:
                    continue
                if below is None:
                    yield here, name, status
                else:
                    os.close(here)
                    here = below
                    way.append((name, status, _names(here)))
            elif len(way) == 1:
                _restore(here, own_status)
                return
            else:
                way.pop()
                try:
                    above = os.open("..", _FOLDER, dir_fd=here)
                except OSError:
                    return
                _restore(here, own_status)
                os.close(here)
                here = above
                if not os.path.samestat(os.fstat(here), way[-1][1]):
                    return
                yield here, own_name, own_status
    finally:
        os.close(here)


def remove_tree(top: Path) -> None:
    for folder, name, status in walk(top):
        with suppress(OSError):
            (os.rmdir if stat.S_ISDIR(status.st_mode) else os.unlink)(name, dir_fd=folder)
    with suppress(OSError):
        top.rmdir() if stat.S_ISDIR(top.lstat().st_mode) else top.unlink()


def _is_closed(status: os.stat_result) -> bool:
    return os.geteuid() != 0 and status.st_mode & stat.S_IRWXU != stat.S_IRWXU


def _open(name: str, folder: int | None, status: os.stat_result) -> int:
    if stat.S_ISDIR(status.st_mode) and _is_closed(status):
        try:
            os.chmod(name, stat.S_IRWXU, dir_fd=folder, follow_symlinks=False)
        except (NotImplementedError, ValueError):  # glibc before 2.32, or it has become a link
            pinned = os.open(name, _FOLDER | os.O_PATH, dir_fd=folder)
            try:
                Path(f"/proc/self/fd/{pinned}").chmod(stat.S_IRWXU)
            finally:
                os.close(pinned)
    return os.open(name, _FOLDER, dir_fd=folder)


def _restore(folder: int, status: os.stat_result) -> None:
    if _is_closed(status):
        os.fchmod(folder, stat.S_IMODE(status.st_mode))


def _names(folder: int) -> list[str]:
    try:
        return os.listdir(folder)
    except OSError:
        return []


def strays(user: int) -> Iterator[Path]:
    """What a run's own user has put in the folders where anyone may write."""
    for place in map(Path, ("/tmp", "/var/tmp", "/dev/shm", "/run/lock", "/dev/mqueue")):
        for path in place.glob("*"):
            with suppress(OSError):
                if path.lstat().st_uid == user:
                    yield path
