"""Run grading jobs on a Dask cluster, whose workers share no folder with the course."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from ..course.folder import CourseFolder
from ..course.settings import Sandbox
from ..errors import EigenlabError, GraderFault
from ..files import files_under
from ..kernel import canary
from ..version import __version__
from .remote import (
    Packed,
    grade_on_worker,
    last_resort_seconds,
    pack_handin,
    worker_choice,
    worker_version,
)
from .verdicts import Job, Verdict
from .workers import Runner, no_sandbox, warn_of_no_sandbox

_CONNECT_SECONDS = 10
_WAIT_FOR_WORKERS_SECONDS = 30
_ANSWER_SECONDS = 300
_LOOK_SECONDS = 5
Result = TypeVar("Result")


@contextmanager
def cluster_runner(course: CourseFolder, address: str, jobs: int | None = None) -> Iterator[Runner]:
    canary.candidates(course.sandbox.backend)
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
        cluster = _Cluster(client, address, course.sandbox)
        threads = sum(cluster.wait_for_workers().values())
        cluster.check_workers()
        yield Runner(cluster.grade, jobs or threads + 1)


class _Cluster:
    def __init__(self, client: Any, address: str, sandbox: Sandbox) -> None:
        self._client, self._address, self._sandbox = client, address, sandbox
        self._lock = threading.Lock()
        self._support: dict[Path, Any] = {}
        self._last_verdict = time.monotonic()

    def check_workers(self) -> None:
        def on_each(function: Callable[..., Any]) -> dict[str, Any]:
            ask = partial(self._client.run, function, on_error="return")
            return dict(self._in_time(partial(ask, self._sandbox.backend)))

        ours = f"eigenlab {__version__}"
        for worker, found in on_each(worker_version).items():
            is_broken = isinstance(found, Exception)
            theirs = f"no working eigenlab ({found})" if is_broken else f"eigenlab {found}"
            if theirs != ours:
                raise EigenlabError(f"Worker {worker} has {theirs}. Install {ours} there.")
        for worker, choice in on_each(worker_choice).items():
            if isinstance(choice, canary.Choice) and not choice.is_safe:
                if self._sandbox.required:
                    raise no_sandbox(f"Worker {worker}", choice.reasons)
                warn_of_no_sandbox(f"Worker {worker}", choice.reasons)

    def wait_for_workers(self) -> dict[str, int]:
        deadline = time.monotonic() + _WAIT_FOR_WORKERS_SECONDS
        while self._client.status == "running":
            if workers := self._in_time(self._client.nthreads):
                return dict(workers)
            if time.monotonic() > deadline:
                raise EigenlabError(f"The Dask scheduler at {self._address} has no workers.")
            time.sleep(0.5)
        raise self._lost()

    def grade(self, job: Job) -> Verdict:
        handin, sent = pack_handin(job), time.monotonic()
        seconds = last_resort_seconds(job)
        try:
            future = self._client.submit(
                grade_on_worker,
                job,
                self._shared(job.bundle.support),
                handin,
                self._sandbox,
                __version__,
                pure=False,
            )
            while True:
                try:
                    verdict: Verdict = future.result(timeout=_LOOK_SECONDS)
                    self._last_verdict = time.monotonic()
                    return verdict
                except TimeoutError:
                    if future.status == "error":
                        raise
                    self.wait_for_workers()
                # While others finish, this job may only be waiting for its turn.
                if time.monotonic() - max(sent, self._last_verdict) > seconds:
                    self._in_time(future.cancel)
                    raise GraderFault(f"its worker gave no answer in {seconds:g} s")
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

    def _in_time(self, ask: Callable[[], Result]) -> Result:
        """Dask would wait for ever on a scheduler or worker that has frozen."""
        answer: Future[Result] = Future()

        def run() -> None:
            try:
                answer.set_result(ask())
            except BaseException as error:
                answer.set_exception(error)

        threading.Thread(target=run, daemon=True).start()
        try:
            return answer.result(_ANSWER_SECONDS)
        except TimeoutError:
            raise EigenlabError(
                f"The Dask cluster at {self._address} gave no answer in {_ANSWER_SECONDS} s. "
                "Restart its workers. Finished students are stored."
            ) from None

    def _lost(self) -> EigenlabError:
        return EigenlabError(
            f"The Dask scheduler at {self._address} went away. Finished students are stored; "
            "run the command again for the rest."
        )
