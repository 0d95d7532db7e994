"""The supervisor's answers to the calls that the filter hands over (seccomp_unotify(2)).

It makes a call on a path itself, through a descriptor that it has checked, so the run gains nothing
by changing the path or a link meanwhile.
"""

import ctypes
import errno
import fcntl
import os
import struct
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil

from .syscalls import GAP_CALLS, number_of
from .system import libc

_QUESTION, _ANSWER = struct.Struct("QIIiIQ6q"), struct.Struct("QqiI")
_RECEIVE, _SEND = 0xC0502100, 0xC0182101
_GO_AHEAD = 1
_AT_FDCWD, _AT_SYMLINK_NOFOLLOW, _PATH_MAX = -100, 0x100, 4096


class Broker:
    def __init__(self, listener: int, folders: list[Path]) -> None:
        self._listener, self._folders = listener, folders
        calls = [call for calls, _ in GAP_CALLS.values() for call in calls.split()]
        self._names = {number_of(call): call for call in calls}

    def answer(self) -> None:
        with suppress(OSError):  # the caller was interrupted, or has ended
            fcntl.ioctl(self._listener, _RECEIVE, question := bytearray(_QUESTION.size))
            key, thread, _, number, _, _, *arguments = _QUESTION.unpack(question)
            try:
                with _Caller(thread, self._folders) as caller:
                    error, flags = 0, caller.carry_out(self._names[number], *arguments)
            except (OSError, OverflowError, ValueError, psutil.Error) as refusal:
                error, flags = getattr(refusal, "errno", None) or errno.EPERM, 0
            fcntl.ioctl(self._listener, _SEND, _ANSWER.pack(key, 0, -error, flags))


class _Caller(ExitStack):
    def __init__(self, thread: int, folders: list[Path]) -> None:
        super().__init__()
        self._proc, self._folders = b"/proc/%d/" % thread, folders

    def carry_out(self, call: str, a: int, b: int, c: int, d: int, e: int, _: int) -> int:
        match call:
            case "chmod":
                self._chmod(_AT_FDCWD, self._text(a), b)
            case "fchmod":
                self._chmod(a, None, b)
            case "fchmodat":
                self._chmod(a, self._text(b), c)
            case "utimensat":
                path = self._own(a, self._text(b) if b else None, not d & _AT_SYMLINK_NOFOLLOW)
                times = self._read(c, 32).ljust(32, b"\0") if c else None
                libc("utimensat", _AT_FDCWD, path, times, 0)
            case "truncate":
                os.truncate(self._own(_AT_FDCWD, self._text(a)), b)
            case "rename":
                self._rename(_AT_FDCWD, a, _AT_FDCWD, b, 0)
            case "renameat" | "renameat2":
                self._rename(a, b, c, d, e if call == "renameat2" else 0)
            case _:
                _check_is_of_the_run(ctypes.c_int(a).value)
                return _GO_AHEAD
        return 0

    def _chmod(self, folder: int, path: bytes | None, mode: int) -> None:
        libc("chmod", self._own(folder, path), mode & 0o1777)

    def _rename(self, old_folder: int, old: int, new_folder: int, new: int, flags: int) -> None:
        def entry(folder: int, address: int) -> bytes:
            parent, name = os.path.split(self._text(address).rstrip(b"/"))
            return self._own(folder, parent or b".") + b"/" + name

        source, target = entry(old_folder, old), entry(new_folder, new)
        libc("renameat2", _AT_FDCWD, source, _AT_FDCWD, target, flags & 3)

    def _own(self, folder: int, path: bytes | None, follow: bool = True) -> bytes:
        """A name, which cannot be redirected, for a file in the run's folders."""
        if path == b"":
            raise OSError(errno.ENOENT, "")
        folder = ctypes.c_int(folder).value
        start = self._proc + (b"cwd" if folder == _AT_FDCWD else b"fd/%d" % folder)
        if path and path.startswith(b"/proc/self/"):
            path = self._proc + path.removeprefix(b"/proc/self/")
        whole = start if path is None else os.path.join(start, path)  # noqa: PTH118
        fd = os.open(whole, os.O_PATH | (0 if follow or path is None else os.O_NOFOLLOW))
        self.callback(os.close, fd)
        pinned = Path(f"/proc/self/fd/{fd}")
        if not any(map(pinned.readlink().is_relative_to, self._folders)):
            raise OSError(errno.EPERM, "")
        return bytes(pinned)

    def _text(self, address: int) -> bytes:
        return self._read(address, _PATH_MAX).partition(b"\0")[0]

    def _read(self, address: int, size: int) -> bytes:
        fd = os.open(self._proc + b"mem", os.O_RDONLY)
        self.callback(os.close, fd)
        return os.pread(fd, size, address)


def _check_is_of_the_run(target: int) -> None:
    """As for kill(2), 0 is the caller's own group, and a negative number is another."""
    if target == 0:
        return
    if target > 0:
        os.kill(target, 0)  # says if there is no such process
        if os.getpid() in (parent.pid for parent in psutil.Process(target).parents()):
            return
    elif target < -1:
        os.killpg(-target, 0)
        # The run has sessions of its own, so a group with one of its processes has no other's.
        for process in psutil.Process().children(recursive=True):
            with suppress(OSError):
                if os.getpgid(process.pid) == -target:
                    return
    raise OSError(errno.EPERM, "")
