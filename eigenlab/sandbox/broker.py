"""The supervisor's answers to the calls that the filter hands over (seccomp_unotify(2)).

It makes a call on a path itself, through a descriptor that it has checked, so the run gains nothing
by changing the path or a link meanwhile.
"""

import ctypes
import errno
import fcntl
import os
import re
import socket
import struct
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil

from .policy import Policy
from .syscalls import GAP_CALLS, number_of
from .system import libc, looking_as

_QUESTION, _ANSWER = struct.Struct("QIIiIQ6q"), struct.Struct("QqiI")
_DESCRIPTOR = struct.Struct("QIIII")
_RECEIVE, _SEND, _ADD_DESCRIPTOR = 0xC0502100, 0xC0182101, 0x40182103
_GO_AHEAD = _IN_PLACE = 1
_ONE_SECOND = struct.pack("ll", 1, 0)
_AT_FDCWD, _AT_SYMLINK_NOFOLLOW, _PATH_MAX = -100, 0x100, 4096


class Broker:
    def __init__(self, listener: int, policy: Policy, user: int | None) -> None:
        self.listener, self.user = listener, user
        self.folders, self.shared_memory = policy.writable, bytes(policy.shared_memory())
        calls = " ".join(["open openat", *(calls for calls, _ in GAP_CALLS.values())])
        self._names = {number_of(call): call for call in calls.split()}

    def answer(self) -> None:
        with suppress(OSError):  # the caller was interrupted, or has ended
            fcntl.ioctl(self.listener, _RECEIVE, question := bytearray(_QUESTION.size))
            key, thread, _, number, _, _, *arguments = _QUESTION.unpack(question)
            try:
                with _Caller(self, key, thread) as caller:
                    error, result = 0, caller.carry_out(self._names[number], *arguments)
            except (OSError, OverflowError, ValueError, struct.error, psutil.Error) as refusal:
                error, result = getattr(refusal, "errno", None) or errno.EPERM, 0
            answer = _ANSWER.pack(key, result or 0, -error, _GO_AHEAD * (result is None))
            fcntl.ioctl(self.listener, _SEND, answer)


class _Caller(ExitStack):
    def __init__(self, broker: Broker, key: int, thread: int) -> None:
        super().__init__()
        self._broker, self._key, self._proc = broker, key, b"/proc/%d/" % thread

    def carry_out(self, call: str, a: int, b: int, c: int, d: int, e: int, _: int) -> int | None:
        """Returns the call's result, or None if it is to go ahead, for the back end to judge."""
        match call:
            case "open" | "openat" if path := self._shared(a if call == "open" else b):
                flags = (b if call == "open" else c) & (os.O_CREAT | os.O_EXCL | os.O_TRUNC)
                self.callback(os.close, fd := os.open(path, flags | os.O_RDWR | os.O_NOFOLLOW))
                return self._give(fd, 0, 0, os.O_CLOEXEC)
            case "unlink" | "unlinkat" if path := self._shared(a if call == "unlink" else b):
                libc("unlink", path)
            case "link" | "linkat" if path := self._shared(a if call == "link" else b):
                os.link(path, self._shared(b if call == "link" else d), follow_symlinks=False)
            case "open" | "openat" | "unlink" | "unlinkat" | "link" | "linkat":
                return None
            case "connect":
                self._connect(a, self._read(b, min(c, _PATH_MAX))[2:].partition(b"\0")[0])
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
                return None
        return 0

    def _shared(self, address: int) -> bytes:
        """For a file in /dev/shm, its place in the run's own folder."""
        name = re.fullmatch(rb"/dev/shm(/[^/]+)", self._text(address))
        return self._own(_AT_FDCWD, self._broker.shared_memory) + name[1] if name else b""

    def _connect(self, fd: int, path: bytes) -> None:
        """A socket that is connected here takes the place of the caller's."""
        ours = self.enter_context(socket.socket(socket.AF_UNIX))
        ours.setsockopt(socket.SOL_SOCKET, socket.SO_SNDTIMEO, _ONE_SECOND)  # for a full queue
        ours.connect(self._own(_AT_FDCWD, path))
        ours.setsockopt(socket.SOL_SOCKET, socket.SO_SNDTIMEO, bytes(len(_ONE_SECOND)))
        flags = int(self._read(0, _PATH_MAX, b"fdinfo/%d" % fd).split()[3], 8)
        ours.setblocking(not flags & os.O_NONBLOCK)
        self._give(ours.fileno(), _IN_PLACE, fd, flags & os.O_CLOEXEC)

    def _give(self, fd: int, how: int, number: int, flags: int) -> int:
        request = bytearray(_DESCRIPTOR.pack(self._key, how, fd, number, flags))
        return int(fcntl.ioctl(self._broker.listener, _ADD_DESCRIPTOR, request))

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
        if not any(map(pinned.readlink().is_relative_to, self._broker.folders)):
            raise OSError(errno.EPERM, "")
        return bytes(pinned)

    def _text(self, address: int) -> bytes:
        return self._read(address, _PATH_MAX).partition(b"\0")[0]

    def _read(self, address: int, size: int, file: bytes = b"mem") -> bytes:
        with looking_as(self._broker.user):
            self.callback(os.close, fd := os.open(self._proc + file, os.O_RDONLY))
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
