"""What a run may read and write. Every back end enforces this one policy."""

import mimetypes
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from ..course.settings import Limits

_SYSTEM = (
    "/bin /lib /lib64 /usr/bin /usr/lib /usr/lib64 /usr/libexec /usr/share /usr/local/lib "
    "/etc/ld.so.cache /etc/localtime /etc/fonts /etc/os-release /etc/alternatives /etc/R "
    "/dev/zero /dev/random /dev/urandom /proc/cpuinfo /proc/meminfo /proc/stat "
    "/sys/devices/system/cpu /sys/fs/cgroup"
)
_MACOS = (
    "/System/Library /System/Cryptexes /System/Volumes/Preboot/Cryptexes /Library/Apple "
    "/Library/Fonts /private/var/db/dyld /private/var/db/timezone /private/var/select /dev/fd "
    "/opt/homebrew/Cellar /opt/homebrew/lib /usr/local/Cellar /opt/local/lib"
)
DEVICES = ("/dev/null", "/dev/zero", "/dev/random", "/dev/urandom")
LINKS = {
    "/dev/fd": "/proc/self/fd",
    **{f"/dev/std{name}": f"/proc/self/fd/{fd}" for fd, name in enumerate(("in", "out", "err"))},
}
_OWN_PROCESS = Path("/proc/self")
_PACKAGE = Path(__file__).resolve().parents[1]


@dataclass(frozen=True)
class Policy:
    scratch: Path  # the working folder
    home: Path  # for temporary files
    hidden: Sequence[Path]
    limits: Limits
    readable: Sequence[Path] = ()  # besides this Python and the system

    @property
    def writable(self) -> list[Path]:
        return list(dict.fromkeys([self.scratch.resolve(), self.home.resolve()]))

    def shared_memory(self) -> Path:
        """The folder that stands for /dev/shm, by a mount or through the broker."""
        (folder := self.home.resolve() / ".shm").mkdir(exist_ok=True)
        return folder


def library_folders() -> list[Path]:
    return [
        Path(entry) for entry in sys.path if entry.endswith("-packages") and Path(entry).is_dir()
    ]


def listable_folders() -> list[Path]:
    """Imports list these, though the hidden package may lie in them, as it does with conda."""
    return [*library_folders(), Path(os.__file__).parent]


def readable_roots(more: Sequence[Path]) -> dict[Path, Path]:
    """Python, its libraries and the system's: as programs ask for each, and where it really is."""
    others = {path: path.resolve() for path in (_OWN_PROCESS, *more) if path.exists()}
    return _roots(*library_folders()) | others


def secret_paths(hidden: Sequence[Path], more: Sequence[Path]) -> set[Path]:
    roots = (*_roots(*library_folders()).values(), *(path.resolve() for path in more))
    return {path.resolve() for path in hidden} | _copies_of_the_package(*roots)


def readable_paths(hidden: Sequence[Path], more: Sequence[Path] = ()) -> Iterator[Path]:
    """Python, its libraries and the system's, but nothing that is or holds a hidden path."""
    return all_but(dict.fromkeys(readable_roots(more).values()), secret_paths(hidden, more))


def all_but(tops: Iterable[Path], excluded: set[Path]) -> Iterator[Path]:
    """The fewest paths that cover `tops` without covering an excluded one."""
    holders = {parent for path in excluded for parent in path.parents}

    def around(path: Path) -> Iterator[Path]:
        if path in excluded:
            return
        if path not in holders:
            yield path
            return
        for entry in path.iterdir():
            # A link needs no rule if its target is covered, and must not get one if it is not.
            if not entry.is_symlink():
                yield from around(entry)

    return (path for top in tops for path in around(top))


def read_only_mounts(policy: Policy) -> list[tuple[Path, Path | None]]:
    """For a private file tree: each place in order, and what to show there, or None for nothing.

    It leaves out /dev and /proc, which a back end fills in itself.
    """
    readable = readable_roots(policy.readable)
    roots = {a: b for a, b in readable.items() if a.parts[1] not in ("dev", "proc")}
    shown = roots | {real: real for real in roots.values()}
    secrets = [path for path in secret_paths(policy.hidden, policy.readable) if path.exists()]
    covered = {
        place / secret.relative_to(real)
        for secret in secrets
        for holders in [{secret, *secret.parents}]
        for place, real in shown.items()
        if real in holders
    }
    mounts: dict[Path, Path | None] = {}
    for place in sorted({*shown, *covered}, key=lambda place: (len(place.parts), place)):
        above = next((parent for parent in place.parents if parent in mounts), None)
        is_showing = above is not None and mounts[above] is not None
        if place in covered and is_showing:
            mounts[place] = None if place.is_dir() else Path("/dev/null")
        elif place not in covered and not is_showing:
            mounts[place] = shown[place]
    return list(mounts.items())


# The fork server fills these two caches, which saves each kernel some hundreds of look-ups.
@cache
def _roots(*libraries: Path) -> dict[Path, Path]:
    prefixes = [Path(sys.prefix), Path(sys.base_prefix)]
    roots = [Path(path) for path in (*_SYSTEM.split(), *mimetypes.knownfiles)]
    roots += [
        prefix / name for prefix in prefixes for name in ("bin", "lib", "lib64", "pyvenv.cfg")
    ]
    if sys.platform == "darwin":
        roots += [Path(path) for path in _MACOS.split()]
        roots += [prefixes[1] / name for name in ("Python", "Resources")]  # of a framework build
    roots += [Path(sys.executable).resolve(), *libraries]
    return {root: root.resolve() for root in roots if root.exists()}


@cache
def _copies_of_the_package(*roots: Path) -> set[Path]:
    """Each holds the solutions. A checkout keeps them beside the package."""
    copies = {_PACKAGE}
    if (_PACKAGE.parent / "pyproject.toml").exists() and (_PACKAGE.parent / "source").exists():
        copies.add(_PACKAGE.parent)
    for root in roots:
        if root.name.startswith("lib") or root.name.endswith("-packages"):
            copies.update(root.glob("eigenlab"), root.glob("python3*/*-packages/eigenlab"))
    return copies
