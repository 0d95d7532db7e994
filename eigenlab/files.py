"""Listing, hashing and replacing files, so that nothing is ever left half-written."""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from fnmatch import fnmatch
from pathlib import Path, PurePosixPath

AnyPath = str | os.PathLike[str]
MB = 2**20
_CLUTTER = (
    "__MACOSX",
    ".DS_Store",
    "._*",
    "Thumbs.db",
    "desktop.ini",
    ".ipynb_checkpoints",
    "__pycache__",
    ".git",
    ".venv",
)


def is_clutter(path: str) -> bool:
    """Whether an operating system or a tool, not a person, put this here."""
    return any(fnmatch(part, pattern) for part in PurePosixPath(path).parts for pattern in _CLUTTER)


def files_under(folder: Path, follow_links: bool = False) -> dict[str, Path]:
    """The regular files below `folder`, by relative path and in order, without clutter."""
    found = {}
    for parent, folders, names in os.walk(folder, followlinks=follow_links):
        folders[:] = [name for name in folders if not is_clutter(name)]
        for path in (Path(parent, name) for name in names if not is_clutter(name)):
            if path.is_file() and (follow_links or not path.is_symlink()):
                found[path.relative_to(folder).as_posix()] = path
    return dict(sorted(found.items()))


def digest(parts: Iterable[str | bytes]) -> str:
    total = hashlib.sha256()
    for part in parts:
        data = part.encode(errors="backslashreplace") if isinstance(part, str) else part
        total.update(len(data).to_bytes(8) + data)
    return total.hexdigest()


def digest_files(files: dict[str, Path], size_limit: float = float("inf")) -> str:
    """Hash names and contents. A file over the limit is known by its size, and is not read."""

    def parts() -> Iterator[str | bytes]:
        for name, path in files.items():
            yield name
            if (size := path.stat().st_size) > size_limit:
                yield str(size)
            else:
                with path.open("rb") as file:
                    yield hashlib.file_digest(file, "sha256").digest()

    return digest(parts())


def write_files(folder: Path, contents: Iterable[tuple[str, bytes]]) -> None:
    for name, content in contents:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def copy_files(files: dict[str, Path], folder: Path) -> None:
    for name, path in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, folder / name)
        if path.stat().st_mode & 0o100:  # a script must stay one
            (folder / name).chmod(0o755)


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a path at which to build a file or folder. It takes the place of `path` when whole."""
    if not path.is_dir() and (path.is_symlink() or (path.exists() and not path.is_file())):
        with tempfile.TemporaryDirectory() as folder:  # a link or a pipe is written through
            yield (new := Path(folder, path.name))
            path.write_bytes(new.read_bytes())
        return
    new, old = (path.with_name(f".{path.name}.{age}") for age in ("new", "old"))
    path.parent.mkdir(parents=True, exist_ok=True)
    remove(new)
    remove(old)
    try:
        yield new
        if path.is_file():
            shutil.copymode(path, new)
        if new.is_dir() and path.exists():
            path.rename(old)
        new.replace(path)
        remove(old)
    finally:
        remove(new)
