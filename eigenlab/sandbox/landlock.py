"""Linux's Landlock, from 5.13. The filter and the broker close what older versions leave open."""

import os
import sys
from contextlib import suppress

from . import syscalls
from .backend import Backend
from .policy import listable_folders, readable_paths
from .syscalls import Gap
from .system import drop_privileges

if sys.platform == "linux":
    import landlockpy
    from landlockpy import AccessFS, Scope


class Landlock(Backend):
    name = "landlock"

    @staticmethod
    def missing() -> str:
        return syscalls.missing() or ("" if version() else "this kernel has no Landlock")

    def enter(self) -> None:
        gaps = self.confine_files()
        drop_privileges(may_read_all=True)
        self.listener = syscalls.load(gaps)

    def confine_files(self) -> Gap:
        read_file = AccessFS.READ_FILE | AccessFS.EXECUTE
        devices = AccessFS.MAKE_CHAR | AccessFS.MAKE_BLOCK | AccessFS.IOCTL_DEV
        with ruleset() as rules:
            for path in readable_paths(self.policy.hidden, self.policy.readable):
                rules.allow_path(
                    path, read_file | AccessFS.READ_DIR if path.is_dir() else read_file
                )
            for folder in listable_folders():
                rules.allow_path(folder, AccessFS.READ_DIR)  # which shows names alone
            rules.allow_path(
                os.devnull, AccessFS.READ_FILE | AccessFS.WRITE_FILE | AccessFS.TRUNCATE
            )
            for folder in self.policy.writable:
                rules.allow_path(folder, rules.handled_fs & ~devices)
            rules.restrict()
            return gaps_of(rules)


def version() -> int:
    if sys.platform == "linux":
        with suppress(OSError, landlockpy.LandlockError):
            return int(landlockpy.abi_version())
    return 0


def ruleset() -> "landlockpy.Ruleset":
    try:
        return landlockpy.Ruleset(scoped=Scope.SIGNAL | Scope.ABSTRACT_UNIX_SOCKET)
    except (OSError, landlockpy.LandlockError):  # some vendors' kernels claim scopes that they lack
        return landlockpy.Ruleset()


def gaps_of(rules: "landlockpy.Ruleset") -> Gap:
    gaps = Gap.MODES | Gap.CONNECTING | Gap.SHARED_MEMORY
    if Scope.SIGNAL not in rules.scoped:
        gaps |= Gap.SIGNALS
    if AccessFS.TRUNCATE not in rules.handled_fs:
        gaps |= Gap.TRUNCATION
    if AccessFS.REFER not in rules.handled_fs:  # it refuses every move to another folder
        gaps |= Gap.RENAMING
    return gaps
