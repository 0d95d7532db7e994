"""Confine students' code. docs/sandbox.md says what is and is not stopped, and by which part."""

from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from ..course.settings import Limits
from . import landlock, syscalls
from .backend import Backend
from .bubblewrap import Bubblewrap
from .landlock import Landlock
from .policy import Policy, library_folders, readable_paths
from .seatbelt import Seatbelt
from .syscalls import Gap, pyseccomp  # type: ignore[attr-defined]
from .system import adopt_orphans, die_with_parent, drop_privileges, limit_memory, limit_resources
from .user import User

__all__ = [
    "adopt_orphans",
    "die_with_parent",
    "library_folders",
    "limit_memory",
    "pyseccomp",
    "readable_paths",
]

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
        gaps = Gap.NONE
        if landlock.version():
            with suppress(OSError):
                gaps = Landlock(self.policy).confine_files()
        drop_privileges(may_read_all=True)
        if not syscalls.missing():
            with suppress(OSError):  # the instructor has been told that there is no sandbox
                self.listener = syscalls.load(gaps & Gap.MODES, self.has_broker)


_wanted, _required = AUTO, False
_never_closed = ExitStack()


def is_available() -> bool:
    """Whether this system has what some back end needs. The canary has the last word."""
    return any(not backend.missing() for backend in BACKENDS.values())


def use(backend: str, required: bool) -> None:
    """Confine the kernels that this process starts from now on with the named back end."""
    global _wanted, _required
    _wanted, _required = backend, required


def in_use() -> type[Backend]:
    """A back end that `use` was given by name has passed the canary. Otherwise it runs now."""
    from ..kernel.canary import choose

    global _wanted
    if _wanted not in BACKENDS and (_wanted != BestEffort.name or _required):
        _wanted = choose(_wanted, _required).backend
    return BACKENDS.get(_wanted, BestEffort)


def warm_up() -> None:
    """Do once, in the fork server, what every kernel would otherwise repeat."""
    list(readable_paths([]))
    with suppress(OSError):
        if not Landlock.missing():
            with landlock.ruleset() as rules:
                syscalls.compiled(landlock.gaps_of(rules), True)
        elif not syscalls.missing():
            syscalls.compiled(Gap.NONE, False)
            syscalls.compiled(Gap.MODES, True)


def confine(
    scratch: Path, hidden: Sequence[Path], limits: Limits, home: Path | None = None
) -> None:
    """Apply the limits, and as much of the sandbox as this system offers, to this process."""
    kind = next((backend for backend in BACKENDS.values() if not backend.missing()), BestEffort)
    backend = kind(Policy(scratch, home or scratch, hidden, limits), has_broker=False)
    backend.prepare(_never_closed)
    limit_resources(limits)
    backend.enter()
