"""Confine students' code. docs/sandbox.md says what is and is not stopped, and by which part."""

from contextlib import suppress

from . import landlock, syscalls
from .backend import Backend
from .bubblewrap import Bubblewrap
from .landlock import Landlock
from .policy import readable_paths
from .seatbelt import Seatbelt
from .syscalls import Gap
from .system import drop_privileges
from .user import User

AUTO = "auto"
# In the order in which they are tried.
BACKENDS: dict[str, type[Backend]] = {b.name: b for b in (Landlock, Bubblewrap, User, Seatbelt)}


class BestEffort(Backend):
    """For a course that needs no sandbox, on a system where no back end passed."""

    name = "none"

    @staticmethod
    def missing() -> str:
        return ""

    def enter(self) -> None:
        gaps = Gap.CONNECTING
        if landlock.version():
            with suppress(OSError):
                gaps = Landlock(self.policy).confine_files()
        drop_privileges(may_read_all=True)
        if not syscalls.missing():
            with suppress(OSError):  # the instructor has been told that there is no sandbox
                self.listener = syscalls.load(gaps & ~(Gap.SIGNALS | Gap.TRUNCATION))


def backend_named(name: str) -> type[Backend]:
    return BestEffort if name == BestEffort.name else BACKENDS[name]


def warm_up() -> None:
    """Do once, in the fork server, what every kernel would otherwise repeat."""
    list(readable_paths([]))
    with suppress(OSError):
        if not Landlock.missing():
            with landlock.ruleset() as rules:
                syscalls.compiled(landlock.gaps_of(rules), True)
        elif not syscalls.missing():
            syscalls.compiled(Gap.CONNECTING, True)
            syscalls.compiled(Gap.MODES, True)
