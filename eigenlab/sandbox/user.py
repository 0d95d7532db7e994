"""For root in a container: each run gets a user of its own, who owns nothing else.

Where root may mount, the run also gets a file tree with only what the policy lists. Docker does not
allow that by default, and then the hidden folders must be closed to other users already.
"""

import errno
import os
import pwd
import shlex
import socket
import stat
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil

from . import folders, syscalls
from .backend import Backend
from .policy import DEVICES, LINKS, all_but, read_only_mounts, readable_roots, secret_paths
from .syscalls import Gap
from .system import drop_privileges, libc

# No distribution or part of systemd hands these out, and a rootless container still maps them.
_USERS = range(60706, 61184)
_NEW_MOUNTS = 0x20000
_READ_ONLY, _REMOUNT, _BIND, _RECURSIVE, _PRIVATE = 1, 32, 1 << 12, 1 << 14, 1 << 18


class User(Backend):
    name = "user"
    excused = ("use multiprocessing",)  # its managers need the broker, which a container may forbid

    @staticmethod
    def missing() -> str:
        return syscalls.missing() or ("" if os.geteuid() == 0 else "it needs root")

    def prepare(self, afterwards: ExitStack) -> None:
        user = self.user = _claim_user(afterwards)
        self._shared_memory = self.policy.shared_memory()
        for folder in self.policy.writable:
            afterwards.callback(os.chown, folder, 0, 0)
            _hand_over(folder, user)
        afterwards.callback(_remove_strays, user)
        self._root = Path(afterwards.enter_context(tempfile.TemporaryDirectory())).resolve()

    def enter(self) -> None:
        assert self.user
        folder = Path.cwd()
        try:
            libc("unshare", _NEW_MOUNTS)
            _mount(None, Path("/"), None, _RECURSIVE | _PRIVATE)
            _mount("tmpfs", self._root, "tmpfs", 0, b"mode=755")
        except OSError:
            self._close_secrets(self.user)
        else:
            self._build_tree()
            os.chroot(self._root)
            os.chdir(folder if folder.exists() else "/")
        os.setgroups([])
        os.setgid(self.user)
        os.setuid(self.user)
        drop_privileges()
        self.listener = syscalls.load(Gap.CONNECTING)

    def _build_tree(self) -> None:
        def show(place: Path, source: Path | None, flags: int = 0) -> None:
            inside = self._root / place.relative_to("/")
            if not inside.exists():
                inside.parent.mkdir(parents=True, exist_ok=True)
                inside.touch() if source and not source.is_dir() else inside.mkdir()
            if source is None:
                _mount("tmpfs", inside, "tmpfs", 0, b"mode=755")
                return
            _mount(source, inside, None, _BIND | _RECURSIVE)
            if flags:
                with suppress(PermissionError):  # a container may lock a mount's flags
                    _mount(None, inside, None, _BIND | _REMOUNT | flags)

        mask = os.umask(0o022)
        for place, source in read_only_mounts(self.policy):
            show(place, source, _READ_ONLY)
        for place in (*map(Path, (*DEVICES, "/proc")), *self.policy.writable):
            show(place, place)
        show(Path("/dev/shm"), self._shared_memory)
        for link, target in LINKS.items():
            Path(f"{self._root}{link}").symlink_to(target)
        os.umask(mask)

    def _close_secrets(self, user: int) -> None:
        temporary = self._root.parent  # the fork server's, which holds every run's folders
        for folder in self.policy.writable:
            for parent in folder.parents:
                if parent == temporary:
                    parent.chmod(stat.S_IMODE(parent.stat().st_mode) | stat.S_IXOTH)
                elif parent.is_relative_to(temporary):
                    os.chown(parent, -1, user)
                    parent.chmod(0o710)
            folder.chmod(0o700)
        libraries = set(readable_roots(self.policy.readable).values())
        for library in libraries:
            if closed := _closed_above(library):
                raise OSError(f"Python's files are in {closed}, which other users cannot enter")
        secrets = secret_paths(self.policy.hidden, self.policy.readable)
        for secret in sorted(secrets - {temporary, Path("/")}):
            if not secret.exists() or _closed_above(secret / "inside"):
                continue
            for path in all_but([secret], {*libraries, temporary, *self.policy.writable}):
                if path.is_relative_to(temporary):
                    path.chmod(0o700)
                elif path.stat().st_mode & stat.S_IRWXO:
                    remedy = shlex.join(["chmod", "o=", str(path)])
                    raise OSError(f"other users can open {path}. Close it with: {remedy}")


def _remove_strays(user: int) -> None:
    for path in folders.strays(user):
        folders.remove_tree(path)


def _claim_user(afterwards: ExitStack) -> int:
    """One with no account, process or file. A socket's name is the lock, and goes with us."""
    busy = {uid for process in psutil.process_iter(["uids"]) for uid in process.info["uids"] or ()}
    lock = afterwards.enter_context(socket.socket(socket.AF_UNIX))
    for step in range(len(_USERS)):
        user = _USERS[(os.getpid() + step) % len(_USERS)]
        if user not in busy and not _has_account(user) and not any(folders.strays(user)):
            try:
                lock.bind(f"\0eigenlab-user-{user}")
                return user
            except OSError as error:
                if error.errno != errno.EADDRINUSE:
                    raise
    raise OSError(f"no user id from {_USERS[0]} to {_USERS[-1]} is free")


def _has_account(user: int) -> bool:
    with suppress(KeyError):
        return bool(pwd.getpwuid(user))
    return False


def _hand_over(folder: Path, user: int) -> None:
    os.chown(folder, user, user)
    for parent, name, found in folders.walk(folder):
        # An earlier run may have left a hard link to a file that is not its own.
        if stat.S_ISDIR(found.st_mode) or found.st_nlink == 1 or found.st_uid in _USERS:
            os.chown(name, user, user, dir_fd=parent, follow_symlinks=False)


def _closed_above(path: Path) -> Path | None:
    return next((p for p in path.parents if not p.stat().st_mode & stat.S_IXOTH), None)


def _mount(
    source: Path | str | None, place: Path, kind: str | None, flags: int, data: bytes | None = None
) -> None:
    libc("mount", source and os.fsencode(source), bytes(place), kind and kind.encode(), flags, data)
