"""What a run may read and write. Every back end enforces this one policy."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ...course.settings import Limits

_SYSTEM = (
    "/bin /lib /lib64 /usr/bin /usr/lib /usr/lib64 /usr/libexec /usr/share /usr/local/lib "
    "/etc/ld.so.cache /etc/localtime /etc/fonts /etc/mime.types /etc/os-release /etc/alternatives "
    "/dev/zero /dev/random /dev/urandom /proc/cpuinfo /proc/meminfo /proc/stat /proc/self "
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
_PACKAGE = Path(__file__).resolve().parents[2]


@dataclass(frozen=True)
class Policy:
    scratch: Path  # the working folder
    home: Path  # for temporary files
    hidden: Sequence[Path]
    limits: Limits

    @property
    def writable(self) -> list[Path]:
        return list(dict.fromkeys([self.scratch.resolve(), self.home.resolve()]))

    def shared_memory(self) -> Path:
        """The folder that stands for /dev/shm, where a back end can put it there."""
        (folder := self.home.resolve() / ".shm").mkdir(exist_ok=True)
        return folder


def library_folders() -> list[Path]:
    return [
        Path(entry) for entry in sys.path if entry.endswith("-packages") and Path(entry).is_dir()
    ]


def readable_roots() -> list[Path]:
    """Python, its libraries and the system's, spelt as programs will ask for them."""
    prefixes = [Path(sys.prefix), Path(sys.base_prefix)]
    roots = [Path(path) for path in _SYSTEM.split()]
    roots += [
        prefix / name for prefix in prefixes for name in ("bin", "lib", "lib64", "pyvenv.cfg")
    ]
    if sys.platform == "darwin":
        roots += [Path(path) for path in _MACOS.split()]
        roots += [prefixes[1] / name for name in ("Python", "Resources")]  # of a framework build
    roots += [Path(sys.executable).resolve(), *library_folders()]
    return [root for root in dict.fromkeys(roots) if root.exists()]


def secret_paths(hidden: Sequence[Path]) -> set[Path]:
    """The hidden paths, and each installed copy of this package, which holds the solutions."""
    secret = {path.resolve() for path in hidden} | {_PACKAGE}
    if (_PACKAGE.parent / "pyproject.toml").exists():  # a checkout keeps them beside the package
        secret.add(_PACKAGE.parent)
    for root in {root.resolve() for root in readable_roots()}:
        if root.name.startswith("lib") or root.name.endswith("-packages"):
            secret.update(root.glob("eigenlab"), root.glob("python3*/*-packages/eigenlab"))
    return secret


def readable_paths(hidden: Sequence[Path]) -> Iterator[Path]:
    """Python, its libraries and the system's, but nothing that is or holds a hidden path."""
    secret = secret_paths(hidden)
    for root in dict.fromkeys(root.resolve() for root in readable_roots()):
        yield from all_but(root, secret)


def all_but(top: Path, excluded: set[Path]) -> Iterator[Path]:
    """The fewest paths that cover `top` without covering an excluded one."""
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

    return around(top)


def read_only_mounts(hidden: Sequence[Path]) -> list[tuple[Path, Path | None]]:
    """For a private file tree: each place in order, and what to show there, or None for nothing.

    It leaves out /dev and /proc, which a back end fills in itself.
    """
    roots = [root for root in readable_roots() if root.parts[1] not in ("dev", "proc")]
    shown = {place: root.resolve() for root in roots for place in (root, root.resolve())}
    secrets = [secret for secret in secret_paths(hidden) if secret.exists()]
    covered = {
        place / secret.relative_to(real)
        for place, real in shown.items()
        for secret in secrets
        if secret.is_relative_to(real)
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
