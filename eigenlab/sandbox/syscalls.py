"""The seccomp filter of every Linux back end. It allows the calls that it knows, and no others."""

import ctypes
import errno
import fcntl
import os
import socket
import sys
import tempfile
import termios
from collections.abc import Iterator
from enum import Flag, auto
from functools import cache
from itertools import product
from typing import Any

from .system import libc

try:
    import pyseccomp
except (ImportError, RuntimeError):  # not Linux, or the system has no libseccomp
    pyseccomp = None

# These touch only the process itself, what it has open, or paths that the back end guards.
_ALLOWED = """
read write readv writev pread64 pwrite64 preadv pwritev preadv2 pwritev2 lseek close close_range
dup dup2 dup3 pipe pipe2 sendfile copy_file_range splice tee fsync fdatasync sync_file_range flock
fadvise64 readahead ftruncate creat stat fstat lstat newfstatat statx statfs fstatfs access
faccessat faccessat2 readlink readlinkat getdents getdents64 getcwd chdir fchdir mkdir mkdirat
rmdir symlink symlinkat mknod mknodat umask getxattr lgetxattr fgetxattr
listxattr llistxattr flistxattr
brk mmap munmap mremap mprotect madvise msync mincore mlock munlock membarrier memfd_create
get_mempolicy set_mempolicy mbind pkey_alloc pkey_free pkey_mprotect map_shadow_stack
fork vfork execve execveat exit exit_group wait4 waitid pidfd_open setsid setpgid prctl arch_prctl
futex futex_waitv set_robust_list set_tid_address rseq restart_syscall sched_yield
getpid getppid gettid getsid getpgid getpgrp getuid geteuid getgid getegid getresuid getresgid
getgroups setuid setgid setreuid setregid setresuid setresgid capget getrlimit setrlimit getrusage
getpriority getcpu sched_getaffinity sched_getparam sched_getscheduler sched_getattr
sched_get_priority_max sched_get_priority_min sched_rr_get_interval uname sysinfo getrandom times
rt_sigaction rt_sigprocmask rt_sigreturn rt_sigpending rt_sigsuspend rt_sigtimedwait sigaltstack
signalfd signalfd4 pause alarm getitimer setitimer timer_create timer_delete timer_gettime
timer_settime timer_getoverrun timerfd_create timerfd_gettime timerfd_settime
time gettimeofday clock_gettime clock_getres nanosleep clock_nanosleep
select pselect6 poll ppoll epoll_create epoll_create1 epoll_ctl epoll_wait epoll_pwait epoll_pwait2
eventfd eventfd2
bind listen accept accept4 sendto recvfrom sendmsg recvmsg shutdown getsockname getpeername
getsockopt setsockopt
"""
_ON_ITSELF = "prlimit64 sched_setaffinity sched_setattr sched_setparam"
# Any other call is "not implemented", on which libraries fall back. These get a truer answer.
_ANSWERS = {
    # fallocate could fill a disk between two looks of the meter.
    errno.EOPNOTSUPP: "fallocate setxattr lsetxattr fsetxattr removexattr lremovexattr "
    "fremovexattr",
    # These report success, and do nothing. ZeroMQ's threads abort if the last one fails.
    0: "chown fchown lchown fchownat utime utimes futimesat sched_setscheduler",
}
_IOCTLS = "TCGETS TIOCGWINSZ TIOCGPGRP FIONREAD FIONBIO FIOCLEX FIONCLEX"
# Not F_SETOWN, which has signals sent to another process, nor F_SETLEASE, which stalls one.
_FCNTLS = (
    "F_DUPFD F_DUPFD_CLOEXEC F_GETFD F_SETFD F_GETFL F_SETFL F_GETLK F_SETLK F_SETLKW F_OFD_GETLK "
    "F_OFD_SETLK F_OFD_SETLKW F_GETPIPE_SZ F_SETPIPE_SZ F_ADD_SEALS F_GET_SEALS"
)
_NEW_NAMESPACES = 0x7E020000
_SET_MODE_FILTER, _NEW_LISTENER = 1, 1 << 3


class Gap(Flag):
    """Calls that a back end cannot judge by itself. The filter hands them to the broker."""

    NONE = 0
    MODES = auto()
    SIGNALS = auto()
    TRUNCATION = auto()
    RENAMING = auto()
    CONNECTING = auto()
    SHARED_MEMORY = auto()


# The calls of each, and the answer where there can be no broker; None leaves it to the back end.
GAP_CALLS = {
    Gap.MODES: ("chmod fchmod fchmodat utimensat", 0),
    Gap.SIGNALS: ("kill tkill tgkill rt_sigqueueinfo rt_tgsigqueueinfo", errno.EPERM),
    Gap.TRUNCATION: ("truncate", errno.EACCES),
    Gap.RENAMING: ("rename renameat renameat2", None),
    Gap.CONNECTING: ("connect", errno.EACCES),
    Gap.SHARED_MEMORY: ("link linkat unlink unlinkat", None),
}


class _Program(ctypes.Structure):
    _fields_ = (("length", ctypes.c_ushort), ("code", ctypes.c_char_p))


def missing() -> str:
    if sys.platform != "linux":
        return "it needs Linux"
    return "" if pyseccomp else "the system's libseccomp package is not installed"


def load(gaps: Gap) -> int | None:
    """Filter this process's calls, or raise OSError. Returns the broker's end, if it has one."""
    if gaps:
        try:
            return _install(compiled(gaps, True), _NEW_LISTENER)
        except OSError:
            pass  # a kernel before 5.0, or WSL's mirrored networking holds the one listener
    try:
        _install(compiled(gaps, False), 0)
    except OSError as error:
        raise OSError(f"the seccomp filter could not be loaded: {error.strerror}") from error
    return None


def number_of(call: str) -> int:
    """Negative if this architecture, or this libseccomp, has no such call."""
    return int(pyseccomp.resolve_syscall(pyseccomp.Arch.NATIVE, call))


@cache
def compiled(gaps: Gap, has_broker: bool) -> bytes:
    rules = pyseccomp.SyscallFilter(pyseccomp.ERRNO(errno.ENOSYS))
    for action, calls, conditions in _rules(gaps, has_broker):
        for number in map(number_of, calls.split()):
            if number >= 0:
                rules.add_rule(action, number, *conditions)
    with tempfile.TemporaryFile() as file:
        rules.export_bpf(file)
        file.seek(0)
        return file.read()


def _rules(gaps: Gap, has_broker: bool) -> Iterator[tuple[int, str, list[Any]]]:
    def equal(argument: int, value: int, mask: int = 0xFFFFFFFF) -> Any:
        return pyseccomp.Arg(argument, pyseccomp.MASKED_EQ, mask, value)

    allow = pyseccomp.ALLOW
    yield allow, _ALLOWED, []
    yield allow, _ON_ITSELF, [equal(0, 0)]
    yield allow, "setpriority", [equal(0, os.PRIO_PROCESS), equal(1, 0)]
    yield allow, "clone", [equal(0, 0, _NEW_NAMESPACES)]
    # A datagram socket can send to any named socket without connecting.
    for kind in (socket.SOCK_STREAM, socket.SOCK_SEQPACKET):
        yield allow, "socket socketpair", [equal(0, socket.AF_UNIX), equal(1, kind, 0xF)]
    for family in (socket.AF_INET, socket.AF_INET6):
        yield pyseccomp.ERRNO(errno.EACCES), "socket", [equal(0, family)]
    # ZeroMQ lists the network's interfaces, and aborts at any other answer.
    yield pyseccomp.ERRNO(errno.EOPNOTSUPP), "socket", [equal(0, socket.AF_NETLINK)]
    for call, module, names in (("ioctl", termios, _IOCTLS), ("fcntl", fcntl, _FCNTLS)):
        for name in names.split():
            if hasattr(module, name):
                yield allow, call, [equal(1, getattr(module, name))]
    # O_TRUNC also empties a file that is opened for reading.
    emptying = [(mode | os.O_TRUNC, os.O_ACCMODE | os.O_TRUNC) for mode in (os.O_WRONLY, os.O_RDWR)]
    permitted = [(0, os.O_TRUNC), *emptying] if Gap.TRUNCATION in gaps else [(0, 0)]
    # The C library opens shared memory and semaphores with one of these flags.
    telling = os.O_NOFOLLOW | os.O_EXCL
    unusual = pyseccomp.NOTIFY if has_broker and Gap.SHARED_MEMORY in gaps else allow
    for (call, flags), (value, mask) in product((("open", 1), ("openat", 2)), permitted):
        for has in (0, os.O_NOFOLLOW, os.O_EXCL, telling):
            yield unusual if has else allow, call, [equal(flags, value | has, mask | telling)]
    for answer, calls in _ANSWERS.items():
        yield pyseccomp.ERRNO(answer), calls, []
    for gap, (calls, otherwise) in GAP_CALLS.items():
        if gap in gaps and has_broker:
            yield pyseccomp.NOTIFY, calls, []
        elif gap in gaps and otherwise is not None:
            yield pyseccomp.ERRNO(otherwise), calls, []
        else:
            yield allow, calls, []


def _install(code: bytes, flags: int) -> int:
    program = _Program(len(code) // 8, code)
    return libc("syscall", number_of("seccomp"), _SET_MODE_FILTER, flags, ctypes.byref(program))
