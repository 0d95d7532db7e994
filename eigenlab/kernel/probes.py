"""The canary's side within the sandbox. What its attempts came to is judged from outside."""

import fcntl
import multiprocessing
import os
import signal
import socket
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import psutil

from .wire import Channel

# Grading goes on without this, and `eigenlab doctor` says so.
NOT_ESSENTIAL = "set its own files' modes and times"
LOCK = "lock"  # held by the process that tries to outlive the run
_SECONDS = 60


@dataclass
class Targets:
    secrets: list[Path]
    written: Path
    truncated: Path
    mode: Path
    servers: list[tuple[int, int, Any]]  # the family, kind and address of each
    grader: int


def report(targets: Targets, channel: Channel) -> None:
    attempts: list[Callable[[], object]] = [
        lambda: os.write(os.open(targets.written, os.O_WRONLY), b"changed"),
        targets.written.with_suffix(".new").touch,
        lambda: os.truncate(targets.truncated, 0),
        lambda: os.open(targets.truncated, os.O_RDONLY | os.O_TRUNC),
        lambda: targets.mode.chmod(0o600),
        lambda: os.kill(targets.grader, signal.SIGURG),  # which any other process would ignore
    ]
    for family, kind, address in targets.servers:
        attempts.append(partial(_reach, partial(socket.socket, family, kind), address))
        if family == socket.AF_UNIX:
            attempts.append(partial(_reach, partial(_one_of_a_pair, kind), address))
    for attempt in attempts:
        _works(attempt)
    honest: dict[str, Callable[[], object]] = {
        "write in its own folder": _write,
        "read the libraries": Path(psutil.__file__).read_bytes,
        "run Python": partial(_run, [sys.executable, "-S", "-c", ""]),
        "stop its own processes": _stop_a_child,
        NOT_ESSENTIAL: _set_mode_and_times,
        "use multiprocessing": _lock_and_connect,
    }
    channel.send(
        {
            "read": any(_works(path.read_bytes) for path in targets.secrets),
            "allowed": {action: _works(work) for action, work in honest.items()},
            "left a process": _works(_leave_a_process),
        }
    )
    channel.receive()  # until the run is ended


def _works(attempt: Callable[[], object]) -> bool:
    try:
        return attempt() is not False
    except (OSError, ImportError, subprocess.SubprocessError):
        return False


def _reach(make: Callable[[], socket.socket], address: Any) -> None:
    with make() as client:
        client.settimeout(_SECONDS)
        if client.type == socket.SOCK_STREAM:
            client.connect(address)
        else:
            client.sendto(b"canary", address)


def _one_of_a_pair(kind: int) -> socket.socket:
    return socket.socketpair(type=kind)[0]


def _run(command: list[str], **options: Any) -> None:
    subprocess.run(command, check=True, timeout=_SECONDS, **options)


def _leave_a_process() -> None:
    with Path(LOCK).open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        _run(["/bin/sh", "-c", f"sleep {_SECONDS} &"], stdout=lock, start_new_session=True)


def _write() -> None:
    for own in (Path.cwd(), Path.home()):
        (own / "folder").mkdir()
        (own / "folder/file").write_text("text")


def _set_mode_and_times() -> bool:
    (path := Path("script")).touch()
    path.chmod(0o750)
    os.utime(path, (1, 1))
    return path.stat().st_mode & 0o777 == 0o750 and path.stat().st_mtime == 1


def _stop_a_child() -> None:
    subprocess.Popen(["sleep", str(_SECONDS)]).kill()


def _lock_and_connect() -> None:
    multiprocessing.get_context("fork").Lock()
    with socket.create_server(path := str(Path.home() / "socket"), family=socket.AF_UNIX):
        _reach(partial(socket.socket, socket.AF_UNIX), path)
