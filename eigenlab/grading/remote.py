"""What travels to a Dask worker, and what the worker does with it."""

import os
import tempfile
from dataclasses import dataclass, field, replace
from pathlib import Path

from ..errors import GraderFault
from ..execution import pool, sandbox
from ..files import MB, files_under, write_files
from ..version import __version__
from .judge import judge
from .verdicts import Job, Verdict

# More than the judge reads or copies from one hand-in, as a multiple of the limit on a file.
_MOST_SENT = 5


@dataclass
class Packed:
    contents: list[tuple[str, bytes]]
    sizes_only: dict[str, int] = field(default_factory=dict)  # of files too large to be read

    def unpack(self, folder: Path) -> Path:
        folder.mkdir()
        write_files(folder, [*self.contents, *((name, b"") for name in self.sizes_only)])
        for name, size in self.sizes_only.items():
            os.truncate(folder / name, size)
        return folder


def pack_handin(job: Job) -> Packed:
    packed, limit = Packed([]), job.limits.file_mb * MB
    room = _MOST_SENT * limit
    files = files_under(job.handin)
    for name in sorted(files, key=lambda name: ".ipynb" not in name.lower()):
        size = files[name].stat().st_size
        if size > min(limit, room):
            packed.sizes_only[name] = size
        else:
            packed.contents.append((name, files[name].read_bytes()))
            room -= size
    return packed


def worker_facts() -> tuple[str, bool]:
    pool.start()
    return __version__, sandbox.is_available()


def grade_on_worker(job: Job, support: Packed, handin: Packed, version: str) -> Verdict:
    from distributed import get_worker

    if version != __version__:  # a worker that joined after the first check
        raise GraderFault(f"its worker has eigenlab {__version__}, not {version}")
    workspace = Path(get_worker().local_directory)
    with tempfile.TemporaryDirectory(dir=workspace) as folder:
        here = replace(
            job,
            support=support.unpack(Path(folder, "support")),
            handin=handin.unpack(Path(folder, "handin")),
            hidden=(*job.hidden, workspace),
        )
        return pool.run(judge, here)
