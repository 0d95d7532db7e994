"""Confine the calling process, for good. docs/sandbox.md says what is and is not stopped."""

import ctypes
import errno
import os
import resource
import stat
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from ...course.settings import Limits
from ...errors import GraderFault
from ...files import MB

if sys.platform == "linux":
    import landlockpy
    from landlockpy import AccessFS

    try:
        import pyseccomp
    except RuntimeError:  # the system has no libseccomp
        pyseccomp = None

_FIRST_ABI_WITH_TCP = 4
_SPARE_TASKS = 512
_SYSTEM = (
    "/bin /lib /lib64 /usr/bin /usr/lib /usr/lib64 /usr/libexec /usr/share /usr/local/lib "
    "/etc/ld.so.cache /etc/localtime /etc/fonts /etc/mime.types /etc/os-release /etc/alternatives "
    "/dev/zero /dev/random /dev/urandom /proc/cpuinfo /proc/meminfo /proc/stat /proc/self "
    "/sys/devices/system/cpu /sys/fs/cgroup"
)
# Landlock does not cover these: sockets other than TCP, keyrings, shared queues and memory.
_REFUSED_CALLS = (
    "socket io_uring_setup keyctl add_key request_key shmget shmat msgget msgsnd msgrcv semget "
    "mq_open setpriority ioprio_set"
)
# Nor a file's mode, owner and times. These report success, so that shutil.copy still works.
_IGNORED_CALLS = (
    "chmod fchmod fchmodat chown fchown lchown fchownat utime utimes futimesat utimensat "
    "setxattr lsetxattr fsetxattr removexattr lremovexattr fremovexattr"
)
_CALLS_ON_A_PROCESS = "prlimit64 sched_setaffinity sched_setscheduler sched_setattr sched_setparam"
_FCHMODAT2 = 452  # the same on every architecture, and unknown to libseccomp before 2.5.5
_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36
_CAPABILITIES_V3, _CAP_DAC_OVERRIDE = 0x20080522, 1 << 1


def is_available() -> bool:
    """Whether this system can confine both files and TCP."""
    return _landlock_abi() >= _FIRST_ABI_WITH_TCP


def use(backend: str, required: bool) -> None:
    """Confine the kernels that this process starts from now on with the named back end."""
    if required and not is_available():
        raise GraderFault("the machine that was to run it has no sandbox")


def confine(
    scratch: Path, hidden: Sequence[Path], limits: Limits, home: Path | None = None
) -> None:
    """Apply the limits, and as much of the sandbox as this system offers."""
    _limit_resources(limits)
    if sys.platform != "linux":
        return
    if _landlock_abi():
        _confine_files_and_network([scratch, home or scratch], hidden)
    _drop_capabilities()
    if pyseccomp:
        _filter_system_calls()


def adopt_orphans() -> None:
    """Become the parent of any descendant whose own parent dies, so that none can slip away."""
    _prctl(_PR_SET_CHILD_SUBREAPER, 1)


def die_with_parent() -> None:
    _prctl(_PR_SET_PDEATHSIG, 9)


def readable_paths(hidden: Sequence[Path]) -> Iterator[Path]:
    """Python, its libraries and the system's, but nothing that is or holds a hidden path."""
    prefixes = [Path(prefix).resolve() for prefix in (sys.prefix, sys.base_prefix)]
    roots = [Path(path) for path in _SYSTEM.split()]
    roots += [
        prefix / name for prefix in prefixes for name in ("bin", "lib", "lib64", "pyvenv.cfg")
    ]
    roots += [Path(sys.executable), *library_folders()]
    roots = [root.resolve() for root in roots if root.exists()]

    # Any installed copy of this package holds the solutions.
    secret = {path.resolve() for path in hidden} | {Path(__file__).resolve().parents[2]}
    for root in roots:
        if root.name.startswith("lib") or root.name.endswith("-packages"):
            secret.update(root.glob("eigenlab"), root.glob("python3*/*-packages/eigenlab"))
    holders = {parent for path in secret for parent in path.parents}

    def around_secrets(path: Path) -> Iterator[Path]:
        if path in secret:
            return
        if path not in holders:
            yield path
            return
        for entry in path.iterdir():
            # A link needs no rule if its target is readable, and must not get one if it is not.
            if not entry.is_symlink():
                yield from around_secrets(entry)

    for root in dict.fromkeys(roots):
        yield from around_secrets(root)


def library_folders() -> list[Path]:
    return [
        Path(entry) for entry in sys.path if entry.endswith("-packages") and Path(entry).is_dir()
    ]


def _landlock_abi() -> int:
    if sys.platform == "linux":
        with suppress(OSError, landlockpy.LandlockError):
            return int(landlockpy.abi_version())
    return 0


def _confine_files_and_network(writable: Sequence[Path], hidden: Sequence[Path]) -> None:
    read_file = AccessFS.READ_FILE | AccessFS.EXECUTE
    devices = AccessFS.MAKE_CHAR | AccessFS.MAKE_BLOCK | AccessFS.IOCTL_DEV
    scopes = landlockpy.Scope.SIGNAL | landlockpy.Scope.ABSTRACT_UNIX_SOCKET
    with landlockpy.Ruleset(scoped=scopes) as rules:
        for path in readable_paths(hidden):
            is_folder = stat.S_ISDIR(path.stat().st_mode)
            rules.allow_path(path, read_file | AccessFS.READ_DIR if is_folder else read_file)
        for folder in library_folders():
            rules.allow_path(folder, AccessFS.READ_DIR)  # imports list it; this shows names alone
        rules.allow_path(os.devnull, AccessFS.READ_FILE | AccessFS.WRITE_FILE | AccessFS.TRUNCATE)
        for folder in writable:
            rules.allow_path(folder, rules.handled_fs & ~devices)
        rules.restrict()


def _filter_system_calls() -> None:
    rules = pyseccomp.SyscallFilter(pyseccomp.ALLOW)
    refuse, ignore = pyseccomp.ERRNO(errno.EACCES), pyseccomp.ERRNO(0)
    on_another_process = pyseccomp.Arg(0, pyseccomp.NE, 0)
    policy: list[tuple[int, Sequence[str | int], list[object]]] = [
        (refuse, _REFUSED_CALLS.split(), []),
        (ignore, [*_IGNORED_CALLS.split(), _FCHMODAT2], []),
        (refuse, _CALLS_ON_A_PROCESS.split(), [on_another_process]),
    ]
    for action, calls, conditions in policy:
        for call in calls:
            with suppress(OSError):  # this architecture has no such call
                rules.add_rule(action, call, *conditions)
    with suppress(OSError):  # the kernel has no seccomp, which is only a second line
        rules.load()


def _drop_capabilities() -> None:
    """Root keeps only the right to read libraries that another user installed."""
    kept = _CAP_DAC_OVERRIDE if os.geteuid() == 0 else 0
    header = (ctypes.c_uint32 * 2)(_CAPABILITIES_V3, 0)
    for wanted in (kept, 0):
        if ctypes.CDLL(None).capset(header, (ctypes.c_uint32 * 6)(wanted, wanted)) == 0:
            return
    raise OSError("could not drop capabilities")


def limit_memory(megabytes: float) -> None:
    """Let this process grow by so much, after which allocations raise MemoryError."""
    if sys.platform == "linux":
        _lower(resource.RLIMIT_DATA, psutil.Process().memory_info().data + megabytes * MB)


def _limit_resources(limits: Limits) -> None:
    limit_memory(limits.memory_mb)
    _lower(resource.RLIMIT_FSIZE, max(limits.file_mb, limits.memory_mb) * MB)
    _lower(resource.RLIMIT_CORE, 0)
    if sys.platform == "linux":
        running_now = int(Path("/proc/loadavg").read_text().split()[3].split("/")[1])
        _lower(resource.RLIMIT_NPROC, running_now + _SPARE_TASKS)


def _lower(which: int, wanted: float) -> None:
    _, hard = resource.getrlimit(which)
    limit = int(wanted if hard == resource.RLIM_INFINITY else min(wanted, hard))
    resource.setrlimit(which, (limit, limit))


def _prctl(option: int, value: int) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(option, ctypes.c_ulong(value), *[ctypes.c_ulong(0)] * 3)
