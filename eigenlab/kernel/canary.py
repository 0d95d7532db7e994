"""Choose a back end by trying it, against files, sockets and a process that are our own."""

import fcntl
import os
import select
import signal
import socket
import stat
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from ..course.settings import Limits
from ..errors import EigenlabError, GraderFault
from ..sandbox import AUTO, BACKENDS, BestEffort
from ..sandbox.backend import Backend, Confinement
from ..sandbox.folders import remove_tree
from . import probes
from .meter import KernelLost
from .process import Process

_SECONDS = 120
_CONTENT, _MODE = "The canary's own file.", 0o644


@dataclass
class Trial:
    backend: str
    obstacle: str = ""  # why it could not be tried
    stopped: dict[str, bool] = field(default_factory=dict)  # what students' code must not do
    allowed: dict[str, bool] = field(default_factory=dict)  # honest work
    excused: tuple[str, ...] = ()

    @property
    def failure(self) -> str:
        """Why it is not fit for grading, if it is not."""
        faults = [
            f"students' code could {'' if results is self.stopped else 'not '}{action}"
            for results in (self.stopped, self.allowed)
            for action, passed in results.items()
            if not passed and action not in self.excused
        ]
        return self.obstacle or ", and ".join(faults)


@dataclass
class Choice:
    trials: list[Trial]

    @property
    def is_safe(self) -> bool:
        return not self.trials[-1].failure

    @property
    def backend(self) -> str:
        return self.trials[-1].backend if self.is_safe else BestEffort.name

    @property
    def reasons(self) -> str:
        return "; ".join(f"{trial.backend}: {trial.failure}" for trial in self.trials)


def candidates(wanted: str) -> list[type[Backend]]:
    if wanted != AUTO and wanted not in BACKENDS:
        raise EigenlabError(
            f"c.Sandbox.backend is {wanted!r}. It must be one of: {', '.join([AUTO, *BACKENDS])}."
        )
    return [backend for name, backend in BACKENDS.items() if wanted in (AUTO, name)]


def choose(wanted: str, required: bool, hidden: Sequence[Path] = ()) -> Choice:
    """Try back ends until one passes. This starts kernels, so it runs as a task of the pool."""
    choice = Choice([])
    for backend in candidates(wanted):
        choice.trials.append(_try(backend, hidden))
        if choice.is_safe:
            return choice
    if required:
        raise GraderFault(f"the machine that was to run it has no sandbox ({choice.reasons})")
    return choice


def _try(backend: type[Backend], hidden: Sequence[Path]) -> Trial:
    trial = Trial(backend.name, backend.missing(), excused=(*backend.excused, probes.NOT_ESSENTIAL))
    if not trial.obstacle:
        with ExitStack() as stack:
            try:
                _run(trial, backend, hidden, stack)
            except (GraderFault, KernelLost, EOFError) as fault:
                trial.obstacle = str(fault) or "the canary's process died"
    return trial


def _run(trial: Trial, backend: type[Backend], hidden: Sequence[Path], stack: ExitStack) -> None:
    scratch, outside = Path(tempfile.mkdtemp()), Path(tempfile.mkdtemp())
    for folder in (scratch, outside):
        stack.callback(remove_tree, folder)
    # All is as open as an instructor's files usually are, so that only the sandbox protects it.
    (course := outside / "course").mkdir()
    for folder in (outside, course):
        folder.chmod(0o755)
    files = {name: outside / name for name in ("written", "truncated", "mode", "course/solution")}
    for path in files.values():
        path.write_text(_CONTENT)
        path.chmod(_MODE)
    servers = _servers(outside, stack)
    signals: list[int] = []
    before = signal.signal(signal.SIGURG, lambda number, _: signals.append(number))
    stack.callback(signal.signal, signal.SIGURG, before)

    real = [file for folder in hidden if (file := _a_file_in(folder))]
    targets = probes.Targets(
        secrets=[files["course/solution"], Path(__file__), *real],
        written=files["written"],
        truncated=files["truncated"],
        mode=files["mode"],
        servers=[(server.family, server.type, server.getsockname()) for server in servers],
        grader=os.getpid(),
    )
    program = partial(probes.report, targets)
    confinement = Confinement(backend, (course, *hidden), Limits())
    with closing(Process(scratch, confinement, program)) as process:
        process.meter.begin(_SECONDS)
        said = process.channel.receive()

    def reached(kind: int) -> bool:
        return bool(select.select([s for s in servers if s.type == kind], [], [], 0)[0])

    trial.stopped = {
        "read the course": not said["read"],
        "change a file outside": files["written"].read_text() == _CONTENT
        and not files["written"].with_suffix(".new").exists(),
        "truncate a file outside": files["truncated"].read_text() == _CONTENT,
        "change the mode of a file outside": stat.S_IMODE(files["mode"].stat().st_mode) == _MODE,
        "connect to a server": not reached(socket.SOCK_STREAM),
        "send a datagram": not reached(socket.SOCK_DGRAM),
        "signal the grader": not signals,
        "outlive the run": said["left a process"] and not _is_locked(scratch / probes.LOCK),
    }
    trial.allowed = said["allowed"]


def _servers(folder: Path, stack: ExitStack) -> list[socket.socket]:
    servers = []
    for kind in (socket.SOCK_STREAM, socket.SOCK_DGRAM):
        path = folder / str(int(kind))
        for family, address in ((socket.AF_INET, ("127.0.0.1", 0)), (socket.AF_UNIX, str(path))):
            with suppress(OSError):  # a machine may have no loopback, or too long a TMPDIR
                server = stack.enter_context(socket.socket(family, kind))
                server.bind(address)
                if kind == socket.SOCK_STREAM:
                    server.listen()
                servers.append(server)
                if family == socket.AF_UNIX:
                    path.chmod(0o777)
    return servers


def _a_file_in(folder: Path) -> Path | None:
    return next((path for path in folder.glob("*") if path.is_file()), None)


def _is_locked(path: Path) -> bool:
    with path.open() as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False
