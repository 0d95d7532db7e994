"""Read the assignment's files, whether the kit is in a folder or, as in Colab, still in its zip."""

from pathlib import Path
from zipfile import ZipFile

FOLDER = Path(__file__).resolve().parent.parent
_archive = getattr(__spec__.loader, "archive", None)
_ZIP = Path(_archive).resolve() if _archive else None


def read_bytes(path: Path) -> bytes:
    if _ZIP is None:
        return path.read_bytes()
    with ZipFile(_ZIP) as archive:
        return archive.read(path.relative_to(_ZIP).as_posix())
