"""Run a job on this machine, which may be a Dask worker that the job has travelled to."""

import os
import tempfile
import threading
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from ..course.bundle import Bundle
from ..course.settings import Sandbox
from ..errors import EigenlabError, GraderFault
from ..files import MB, files_under, write_files
from ..kernel import canary, pool
from ..kernel.specs import OWN, OtherKernel, other_kernel
from ..version import __version__
from .judge import judge
from .verdicts import Job, Verdict

# More than the judge reads or copies from one hand-in, as a multiple of the limit on a file.
_MOST_SENT = 5
# Two passes, with their extra cells, and the search for causes; on a busy machine too, where
# waiting costs a notebook nothing.
_BUDGETS, _SPARE_SECONDS = 4, 600
_lock = threading.Lock()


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
    packed, limit = Packed([]), job.bundle.limits.file_mb * MB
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


def last_resort_seconds(job: Job) -> float:
    """By then the limits have long ended any honest judge."""
    limits = job.bundle.limits
    one_budget = limits.notebook_seconds * max(limits.wall_clock_factor, 1)
    return _SPARE_SECONDS + _BUDGETS * len(job.bundle.masters) * one_budget


def judge_here(job: Job, backend: str) -> Verdict:
    """`backend` is the canary's choice."""
    for folder in job.bundle.readable:
        if not Path(folder).is_dir():
            raise GraderFault(f"the machine that was to run it has no folder {folder}")
    job = replace(job, backend=backend, others=other_kernels(job.bundle))
    return pool.run(judge, job, seconds=last_resort_seconds(job))


def other_kernels(bundle: Bundle) -> dict[str, OtherKernel | None]:
    """As they are installed on this machine, by notebook."""
    others = {master.name: other_kernel(bundle.kernel_for(master)) for master in bundle.masters}
    for master in bundle.masters:
        if master.has_trusted_tests and (other := others[master.name]):
            raise EigenlabError(
                f"{master.name}.ipynb has trusted tests, which need the kernel {OWN}, and names "
                f"{other.name}. Change its kernel, or set c.Execute.kernel_name = {OWN!r}."
            )
    return others


def worker_version(_: str) -> str:
    return __version__


def worker_choice(backend: str) -> canary.Choice:
    with _lock:
        return _choice(backend)


@cache
def _choice(backend: str) -> canary.Choice:
    return pool.run(canary.choose, backend, False)


def grade_on_worker(
    job: Job, support: Packed, handin: Packed, sandbox: Sandbox, version: str
) -> Verdict:
    from distributed import get_worker

    if version != __version__:  # a worker that joined after the first check
        raise GraderFault(f"its worker has eigenlab {__version__}, not {version}")
    choice = worker_choice(sandbox.backend)
    if sandbox.required and not choice.is_safe:
        raise GraderFault(f"its worker has no sandbox ({choice.reasons})")
    workspace = Path(get_worker().local_directory)
    with tempfile.TemporaryDirectory(dir=workspace) as folder:
        here = replace(
            job,
            bundle=replace(job.bundle, support=support.unpack(Path(folder, "support"))),
            handin=handin.unpack(Path(folder, "handin")),
            hidden=(*job.hidden, workspace),
        )
        return judge_here(here, choice.backend)
