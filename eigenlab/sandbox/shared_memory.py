"""Let `multiprocessing` and joblib work with neither the machine's /dev/shm nor sockets.

Their semaphores, shared memory and managers' addresses become files in the temporary folder. A run
also gets this file as its `sitecustomize`, for the Pythons that it starts, so it stands alone.
"""

import _multiprocessing  # type: ignore[import-not-found]
import _posixshmem  # type: ignore[import-not-found]
import ctypes
import mmap
import os
import sys
import tempfile
from multiprocessing import connection, context, heap
from pathlib import Path
from typing import Any

_SEMAPHORE_BYTES = 64
_libc = ctypes.CDLL(None, use_errno=True)
_libc.mmap.restype = ctypes.c_void_p
_libc.mmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t, *[ctypes.c_int] * 3, ctypes.c_long]
_Semaphore: Any = _multiprocessing.SemLock


def _file(name: str) -> Path:
    return Path(tempfile.gettempdir(), f".shared-{name.lstrip('/')}")


def _open(name: str, flags: int, mode: int = 0o600) -> int:
    return os.open(_file(name), flags, mode)


def _unlink(name: str) -> None:
    _file(name).unlink()


class _SemLock(_Semaphore):
    """Python's own lock, on a semaphore in a mapped file: all that sem_open does in /dev/shm."""

    name: str | None = None

    def __new__(cls, kind: int, value: int, maxvalue: int, name: str, unlink: bool) -> "_SemLock":
        with _file(name).open("xb") as file:
            file.write(bytes(_SEMAPHORE_BYTES))
        lock = cls._rebuild(0, kind, maxvalue, name)
        if unlink:
            _unlink(name)
            lock.name = None
        if _libc.sem_init(ctypes.c_void_p(lock.handle), 1, value):
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
        return lock

    @classmethod
    def _rebuild(cls, handle: int, kind: int, maxvalue: int, name: str) -> "_SemLock":
        with _file(name).open("r+b") as file:
            access = mmap.PROT_READ | mmap.PROT_WRITE
            address = _libc.mmap(None, _SEMAPHORE_BYTES, access, mmap.MAP_SHARED, file.fileno(), 0)
        if address == ctypes.c_void_p(-1).value:
            raise MemoryError
        lock: _SemLock = super()._rebuild(address, kind, maxvalue, None)
        lock.name = name
        return lock

    def __del__(self, unmap: Any = _libc.munmap, pointer: Any = ctypes.c_void_p) -> None:
        unmap(pointer(self.handle), 1)


class _Pipes(connection.Connection):
    """A connection over two named pipes, whose ends are opened in the same order on both sides."""

    def __init__(self, stem: str, is_server: bool) -> None:
        modes = (os.O_RDONLY, os.O_WRONLY) if is_server else (os.O_WRONLY, os.O_RDONLY)
        ends = {mode: os.open(f"{stem}.{way}", mode) for way, mode in enumerate(modes)}
        super().__init__(ends[os.O_RDONLY])
        self._writer = connection.Connection(ends[os.O_WRONLY])

    def _send_bytes(self, data: bytes) -> None:
        self._writer.send_bytes(data)

    def close(self) -> None:
        self._writer.close()
        super().close()


class _Listener:
    def __init__(self, address: Any, family: str, backlog: int = 1) -> None:
        if family != "AF_UNIX":
            raise PermissionError("there is no network during grading")
        os.mkfifo(address)
        self._address, self._callers, self._last_accepted = address, os.open(address, os.O_RDWR), ""

    def accept(self) -> _Pipes:
        return _Pipes(f"{self._address}-{os.read(self._callers, 8).hex()}", is_server=True)

    def close(self) -> None:
        os.close(self._callers)
        Path(self._address).unlink(missing_ok=True)


def _client(address: Any) -> _Pipes:
    if not isinstance(address, str):
        raise PermissionError("there is no network during grading")
    caller = os.urandom(8)
    stem = f"{address}-{caller.hex()}"
    with os.fdopen(os.open(address, os.O_WRONLY | os.O_NONBLOCK), "wb") as listener:
        for way in range(2):
            os.mkfifo(f"{stem}.{way}")
        listener.write(caller)
    pipes = _Pipes(stem, is_server=False)
    for way in range(2):
        Path(f"{stem}.{way}").unlink()
    return pipes


def is_supported() -> bool:
    """Only glibc's sem_close is known to leave alone a semaphore that it did not open."""
    return sys.platform == "linux" and hasattr(_libc, "gnu_get_libc_version")


def install() -> None:
    """Call it before joblib is imported."""
    vars(_multiprocessing).update(SemLock=_SemLock, sem_unlink=_unlink)
    vars(_posixshmem).update(shm_open=_open, shm_unlink=_unlink)
    vars(connection).update(SocketListener=_Listener, SocketClient=_client)
    heap.Arena._dir_candidates = []  # type: ignore[attr-defined]
    # A fork server listens on a socket. Spawning gives the same results.
    methods, default = vars(context)["_concrete_contexts"], context._default_context
    if default.get_all_start_methods()[0] == "forkserver":
        vars(default)["_default_context"] = methods["spawn"]
    methods["forkserver"] = methods["spawn"]


if __name__ == "sitecustomize":
    install()
    if any(argument.endswith("popen_loky_posix") for argument in sys.orig_argv):
        # joblib's worker would look itself up in /proc, where Landlock shows only the kernel.
        sys.modules["psutil"] = None  # type: ignore[assignment]
