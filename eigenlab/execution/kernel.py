"""The judge's handle on a student's kernel, which it rebuilds whenever a cell destroys it."""

import signal
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

from ..course.settings import Limits
from ..errors import GraderFault
from ..files import MB
from . import calls
from .meter import KernelDied, KernelLost, out_of_memory
from .outputs import Output, Outputs, error, plain
from .process import Process
from .wire import BadMessage, Named

Message = dict[str, Any]
# A notebook's outputs in all, as a multiple of the limit on one cell.
_OUTPUT_ALLOWANCE = 30


@dataclass
class Budget:
    seconds: float


@dataclass
class Ran:
    outputs: list[Output]
    failure: Output | None
    value: str
    complained: bool


@dataclass(frozen=True)
class RemoteFunction(Named):
    """In a test, this stands for one of the notebook's functions."""

    kernel: "Kernel"

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.kernel.result_of(args, do="call", name=self.name, args=args, kwargs=kwargs)

    @property
    def __name__(self) -> str:
        return self.name


class Kernel:
    def __init__(self, scratch: Callable[[], Path], hidden: Iterable[Path], limits: Limits) -> None:
        """`scratch` gives the folder to work in, each time that a process starts."""
        self.reached_statement = 0
        self._scratch, self._limits = scratch, limits
        self._hidden = list(hidden)
        self._history: list[Message] = []
        self._models: dict[str, Callable[..., Any]] = {}
        self._output_left = _OUTPUT_ALLOWANCE * limits.output_mb * MB
        self._process: Process | None = None
        self._lost_by = Budget(0)

    @contextmanager
    def cell(self, budget: Budget) -> Iterator[None]:
        """Requests in this block share one cell's limits. It raises KernelLost if they pass one."""
        if budget.seconds <= 0:
            raise KernelLost("the notebook had used up its time")
        self._revive()
        with self._metered(min(self._limits.cell_seconds, budget.seconds), budget):
            yield

    def run(
        self,
        source: str,
        restore: bool = False,
        keep_going: bool = False,
        keep: Iterable[str] = (),
        keep_functions: Iterable[str] = (),
    ) -> Ran:
        """Run code. The names to keep get their values back whenever `restore` is asked for."""
        limit = max(0, min(self._limits.output_mb * MB, self._output_left))
        request = {"do": "run", "source": source, "restore": restore, "keep_going": keep_going}
        request |= {"keep": list(keep), "keep_functions": list(keep_functions)}
        self.reached_statement = 0
        reply = self._request({**request, "output_limit": limit})

        failure = None
        if isinstance(reported := reply.get("failure"), dict):
            failure = error(plain(reported.get("ename"), 100), plain(reported.get("evalue"), 2000))
            if "MemoryError" in failure["ename"]:
                raise out_of_memory(self._limits)
        self._history.append({**request, "output_limit": 0})
        checked = Outputs(limit + 1000)
        for output in reply["outputs"] if isinstance(reply.get("outputs"), list) else []:
            checked.add(output)
        self._output_left -= checked.size
        value = plain(reply.get("value"), 200)
        return Ran(checked.finished(), failure, value, reply.get("complained") is True)

    def fetch(self, name: str) -> Any:
        value = self.result_of((), do="fetch", name=name)
        return RemoteFunction(name, self) if isinstance(value, Named) else value

    def result_of(self, passed: tuple[Any, ...], /, **request: Any) -> Any:
        reply = self._request(request)
        if plain(reply.get("family")) == "MemoryError":
            raise out_of_memory(self._limits)
        return calls.result_of(reply, passed)

    def stand_in(self, name: str, model: Callable[..., Any], barred: bool) -> None:
        """From now on the model answers calls to `name`, except from the student's own cells."""
        self._models[name] = model
        request = {"do": "stand_in", "name": name, "barred": barred}
        self._history.append(request)
        if self._process:
            self._replay(request)

    def close(self) -> None:
        if self._process:
            self._process.close()
            self._process = None

    @contextmanager
    def _metered(self, seconds: float, budget: Budget) -> Iterator[None]:
        self._meter.begin(seconds)
        try:
            try:
                yield
            finally:
                budget.seconds -= self._meter.used()
        except KernelLost:
            self._lost_by = budget
            self.close()
            raise

    def _revive(self) -> None:
        """Start a process if there is none, and repeat in it all that has worked so far."""
        while not self._process:
            self._start()
            for request in list(self._history):
                if not self._replay(request):
                    self._forget_last_run_up_to(request)
                    break

    def _forget_last_run_up_to(self, request: Message) -> None:
        runs = [r for r in self._history[: self._history.index(request) + 1] if r["do"] == "run"]
        if not runs:
            raise GraderFault("a new kernel died before it ran any code")
        self._history.remove(runs[-1])

    def _replay(self, request: Message) -> bool:
        try:
            with self._metered(self._limits.cell_seconds, self._lost_by):
                self._request(request)
        except KernelLost:
            return False
        return True

    def _start(self) -> None:
        self._process = Process(self._scratch(), self._hidden, self._limits)
        self._meter, self._channel = self._process.meter, self._process.channel

    def _request(self, request: Message) -> Message:
        try:
            self._channel.send(request)
            while True:
                reply = self._channel.receive()
                if isinstance(reply.get("at"), int):
                    self.reached_statement = reply["at"]
                elif "stand_in" in reply:
                    self._answer_for_model(reply)
                else:
                    return reply
        except (EOFError, OSError):
            raise KernelDied() from None
        except BadMessage as bad:
            raise KernelLost(f"its kernel sent a bad reply: {bad}") from None

    def _answer_for_model(self, call: Message) -> None:
        def interrupt(*_: Any) -> NoReturn:
            raise self._meter.out_of_time()

        model = self._models.get(plain(call["stand_in"]))
        if model is None:
            raise BadMessage("it asked for a model that does not stand in")
        started = time.process_time()
        signal.signal(signal.SIGPROF, interrupt)
        signal.setitimer(signal.ITIMER_PROF, max(self._meter.left(), 0.01))
        try:
            outcome = calls.outcome_of(model, call.get("args"), call.get("kwargs"))
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)
            self._meter.spent_elsewhere += time.process_time() - started
        self._channel.send(outcome)
