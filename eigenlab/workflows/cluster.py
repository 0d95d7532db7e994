"""Run grading jobs on a Dask cluster, whose workers share no folder with the course."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..course.folder import Course
from ..errors import EigenlabError, GraderFault
from ..files import files_under
from ..grading.remote import Packed, grade_on_worker, pack_handin, worker_facts
from ..grading.verdicts import Job, Verdict
from ..version import __version__
from .runners import Runner, no_sandbox

_CONNECT_SECONDS = 10
_WAIT_FOR_WORKERS_SECONDS = 30


@contextmanager
def cluster_runner(course: Course, address: str, jobs: int | None = None) -> Iterator[Runner]:
    try:
        from distributed import Client
    except ImportError:
        raise EigenlabError(
            '--scheduler needs Dask. In Eigenlab\'s folder, run: pip install ".[cluster]"'
        ) from None
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        reason = str(error).splitlines()[0]
        raise EigenlabError(f"No Dask scheduler could be reached at {address}: {reason}") from error
    with client:
        cluster = _Cluster(client, address)
        threads = sum(cluster.wait_for_workers().values())
        _check_workers(client, course)
        yield Runner(cluster.grade, jobs or threads + 1)


def _check_workers(client: Any, course: Course) -> None:
    ours = __version__
    for worker, facts in client.run(worker_facts, on_error="return").items():
        theirs = "no working eigenlab" if isinstance(facts, Exception) else f"eigenlab {facts[0]}"
        if theirs != f"eigenlab {ours}":
            raise EigenlabError(f"Worker {worker} has {theirs}. Install eigenlab {ours} there.")
        if course.sandbox.required and not facts[1]:
            raise no_sandbox(f"Worker {worker}")


class _Cluster:
    def __init__(self, client: Any, address: str) -> None:
        self._client, self._address = client, address
        self._lock = threading.Lock()
        self._support: dict[Path, Any] = {}

    def wait_for_workers(self) -> dict[str, int]:
        deadline = time.monotonic() + _WAIT_FOR_WORKERS_SECONDS
        while self._client.status == "running":
            if workers := self._client.nthreads():
                return dict(workers)
            if time.monotonic() > deadline:
                raise EigenlabError(f"The Dask scheduler at {self._address} has no workers.")
            time.sleep(0.5)
        raise self._lost()

    def grade(self, job: Job) -> Verdict:
        handin = pack_handin(job)
        try:
            future = self._client.submit(
                grade_on_worker,
                job,
                self._shared(job.support),
                handin,
                __version__,
                pure=False,
            )
            while True:
                try:
                    verdict: Verdict = future.result(timeout=5)
                    return verdict
                except TimeoutError:
                    self.wait_for_workers()
        except (EigenlabError, GraderFault):
            raise
        except BaseException as error:  # Dask's cancellations are not all Exceptions
            if self._client.status != "running" or "scheduler-connection-lost" in str(error):
                raise self._lost() from error
            raise GraderFault(f"the cluster could not run it: {type(error).__name__}") from error

    def _shared(self, support: Path) -> Any:
        """Sent once. As a task's result, unlike scattered data, it survives its worker's death."""
        with self._lock:
            if support not in self._support:
                contents = {name: path.read_bytes() for name, path in files_under(support).items()}
                self._support[support] = self._client.submit(
                    Packed, list(contents.items()), pure=False
                )
            return self._support[support]

    def _lost(self) -> EigenlabError:
        return EigenlabError(
            f"The Dask scheduler at {self._address} went away. Finished students are stored; "
            "run the command again for the rest."
        )
