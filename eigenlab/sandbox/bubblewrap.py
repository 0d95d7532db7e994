"""Namespaces that `bwrap` builds around an idle program.

The kernel then joins them, which keeps the libraries that it has already imported.
"""

import fcntl
import json
import os
import select
import shutil
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

from . import syscalls
from .backend import Backend
from .policy import DEVICES, LINKS, read_only_mounts
from .syscalls import Gap
from .system import drop_privileges, libc

_PLACES = "/usr/bin:/bin:/usr/local/bin"
_NS_GET_USERNS = 0xB701
_START_SECONDS = 60


class Bubblewrap(Backend):
    name = "bubblewrap"

    @staticmethod
    def missing() -> str:
        return syscalls.missing() or ("" if _program() else "bubblewrap is not installed")

    def prepare(self, afterwards: ExitStack) -> None:
        pipe = subprocess.PIPE
        with tempfile.TemporaryFile() as info:
            command = [*self._command(), "--info-fd", str(info.fileno()), "cat"]
            self._idle = idle = subprocess.Popen(
                command,
                stdin=pipe,
                stdout=pipe,
                stderr=subprocess.STDOUT,
                bufsize=0,
                pass_fds=[info.fileno()],
                env={"PATH": _PLACES},
            )
            assert idle.stdin and idle.stdout
            idle.stdin.write(b"ready")  # the echo shows that every mount is in place
            if not select.select([idle.stdout], [], [], _START_SECONDS)[0]:
                raise OSError("bwrap did not start")
            if (said := idle.stdout.read(1000)) != b"ready":
                said += idle.communicate(timeout=_START_SECONDS)[0]
                raise OSError(said.decode(errors="replace").strip())
            info.seek(0)
            self._first_process = int(json.load(info)["child-pid"])

    def enter(self) -> None:
        spaces = {
            kind: os.open(f"/proc/{self._first_process}/ns/{kind}", os.O_RDONLY)
            for kind in ("pid", "net", "ipc", "mnt")
        }
        _join(fcntl.ioctl(spaces["mnt"], _NS_GET_USERNS))
        _join(spaces.pop("pid"))
        if child := os.fork():  # only children are born in a namespace of processes
            os._exit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) & 0xFF)
        os.setsid()
        self._pid = int(Path("/proc/self").readlink().name)
        folder = Path.cwd()
        for space in spaces.values():
            _join(space)
        os.chdir(folder if folder.exists() else "/")
        drop_privileges()
        # Read-only mounts do not cover /proc/self/exe, which still leads to the Python outside.
        self.listener = syscalls.load(Gap.MODES)

    def pid(self) -> int:
        return self._pid

    def _command(self) -> list[str]:
        command: list[object] = [_program(), "--die-with-parent", "--new-session"]
        command += [f"--unshare-{kind}" for kind in ("user", "pid", "net", "ipc")]
        command += ["--cap-drop", "ALL", "--proc", "/proc"]
        mounts = read_only_mounts(self.policy)
        for place, source in mounts:
            command += ["--ro-bind", source, place] if source else ["--tmpfs", place]
        # Not --dev, for whose terminals bwrap nests a second namespace of users.
        for device in DEVICES:
            command += ["--dev-bind", device, device]
        for link, target in LINKS.items():
            command += ["--symlink", target, link]
        command += ["--bind", self.policy.shared_memory(), "/dev/shm"]
        for folder in self.policy.writable:
            command += ["--bind", folder, folder]
        for made in ["/", "/proc", *(place for place, source in mounts if not source)]:
            command += ["--remount-ro", made]
        return list(map(str, command))


def _program() -> str | None:
    return shutil.which("bwrap", path=_PLACES)


def _join(namespace: int) -> None:
    libc("setns", namespace, 0)
    os.close(namespace)
