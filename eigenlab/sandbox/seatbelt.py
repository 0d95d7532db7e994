"""macOS's own sandbox. In a profile, the last rule that matches decides."""

import ctypes
import os
import sys
from collections.abc import Iterable
from pathlib import Path

from .backend import Backend
from .policy import Policy, listable_folders, readable_paths

_ALWAYS = """(version 1)
(deny default)
(allow process-fork process-exec sysctl-read file-read-metadata ipc-posix-sem)
(deny sysctl-read (sysctl-name-prefix "kern.procargs"))
(allow signal (target same-sandbox))
(allow process-info* (target same-sandbox))
(allow ipc-posix-shm (ipc-posix-name-prefix "/psm_"))
(allow ipc-posix-shm (ipc-posix-name-prefix "/__KMP_REGISTERED_LIB_"))
(allow system-socket (socket-domain AF_UNIX))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
(allow file-read* (literal "/"))
(allow file-read* file-write-data (literal "/dev/null"))"""


class Seatbelt(Backend):
    name = "seatbelt"
    # macOS lets no process adopt orphans. One that slips away is still confined.
    excused = ("outlive the run", "use multiprocessing")

    @staticmethod
    def missing() -> str:
        return "" if sys.platform == "darwin" else "it needs macOS"

    def enter(self) -> None:
        error, text = ctypes.c_char_p(), os.fsencode(profile(self.policy))
        if ctypes.CDLL(None).sandbox_init(text, ctypes.c_uint64(0), ctypes.byref(error)):
            raise OSError(f"macOS refused the profile: {os.fsdecode(error.value or b'')}")


def profile(policy: Policy) -> str:
    def allow(operations: str, match: str, paths: Iterable[Path], within: str = "{}") -> list[str]:
        quoted = (str(path).replace("\\", "\\\\").replace('"', '\\"') for path in paths)
        filters = (f'({match} "{path}")' for path in quoted)
        return [f"(allow {operations} {within.format(each)})" for each in filters]

    readable = readable_paths(policy.hidden, policy.readable)
    rules = allow("file-read* file-map-executable", "subpath", readable)
    rules += allow("file-read*", "literal", (folder.resolve() for folder in listable_folders()))
    rules += allow("file-read* file-write* file-map-executable", "subpath", policy.writable)
    for operations, end in (
        ("network-bind network-inbound", "local"),
        ("network-outbound", "remote"),
    ):
        rules += allow(operations, "subpath", policy.writable, f"({end} unix-socket {{}})")
    return "\n".join([_ALWAYS, *rules])
