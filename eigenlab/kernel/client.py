"""The judge's handle on a student's kernel, which it rebuilds whenever a cell destroys it."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..course.settings import Limits
from ..errors import GraderFault
from ..files import MB
from . import calls
from .deadline import note_progress
from .link import Link, Message
from .meter import KernelDied, KernelLost, out_of_memory
from .outputs import Output, Outputs, plain
from .process import Process
from .values import BadMessage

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
    complained: bool  # whether the instructor's code wrote to stderr
    spilled: bool = False  # whether a child process or a C library did


class _Link(Link):
    """The judge's end. Whatever goes wrong at the other is the loss of that kernel."""

    def __init__(self, process: Process, limits: Limits) -> None:
        super().__init__(process.channel, is_judge=True)
        self.reached_statement, self.is_open = 0, True
        self._meter, self._limits = process.meter, limits
        process.channel.on_wait = self._while_waiting

    def ask(self, request: Message) -> Message:
        if not self.is_open:
            raise calls.FromOtherProcess("this object was lost when its kernel was stopped")
        try:
            reply = super().ask(request)
        except (EOFError, OSError):
            raise KernelDied() from None
        except BadMessage as bad:
            raise KernelLost(f"its kernel sent a bad reply: {bad}") from None
        if plain(reply.get("family")) == "MemoryError":
            raise out_of_memory(self._limits)
        return reply

    def is_aside(self, message: Message) -> bool:
        if is_progress := type(message.get("at")) is int:
            self.reached_statement = message["at"]
        return is_progress

    def serve(self, request: Message) -> Message:
        started = time.process_time()
        try:
            return super().serve(request)
        finally:
            self._meter.spent_elsewhere += time.process_time() - started

    def _while_waiting(self) -> None:
        note_progress()
        self._meter.poll()


class Kernel:
    def __init__(self, scratch: Callable[[], Path], hidden: Iterable[Path], limits: Limits) -> None:
        """`scratch` gives the folder to work in, each time that a process starts."""
        self.reached_statement = 0
        self.draws = True  # figures, which take most of the time of most notebooks
        self.own_files: list[str] = []  # the student's, in that folder
        self._scratch, self._limits = scratch, limits
        self._hidden = list(hidden)
        self._history: list[Message] = []
        self._output_left = _OUTPUT_ALLOWANCE * limits.output_mb * MB
        self._process: Process | None = None
        self._lost_by = Budget(0)

    @contextmanager
    def cell(self, budget: Budget) -> Iterator[None]:
        """Requests in this block share one cell's limits. It raises KernelLost if they pass one."""
        if budget.seconds <= 0:
            raise KernelLost("the notebook had used up its time")
        self._revive()
        self._link.last_call = None
        with self._metered(min(self._limits.cell_seconds, budget.seconds), budget):
            yield

    def run(
        self,
        source: str,
        restore: bool = False,
        keep_going: bool = False,
        keep: Iterable[str] = (),
        keep_functions: Iterable[str] = (),
        shield: Iterable[str] = (),
        given: list[str] | None = None,
    ) -> Ran:
        """Run code. The names to keep get their values back whenever `restore` is asked for.

        Those to shield get them back at once. In a student's cell, `given` is the given lines.
        """
        limit = max(0, min(self._limits.output_mb * MB, self._output_left))
        request = {"do": "run", "source": source, "restore": restore, "keep_going": keep_going}
        request |= {"keep": list(keep), "keep_functions": list(keep_functions)}
        request |= {"shield": list(shield), "given": given, "own_files": self.own_files}
        self._link.reached_statement = 0
        try:
            reply = self._link.ask({**request, "output_limit": limit, "draws": self.draws})
        finally:
            self.reached_statement = self._link.reached_statement

        failure = None
        if type(reported := reply.get("failure")) is dict:
            checked = Outputs(MB)
            checked.add({**reported, "output_type": "error"})
            (failure,) = checked.finished()
            if "MemoryError" in failure["ename"]:
                raise out_of_memory(self._limits)
        self._history.append({**request, "output_limit": 0, "draws": False})
        checked = Outputs(limit + 1000)
        for output in reply["outputs"] if isinstance(reply.get("outputs"), list) else []:
            checked.add(output)
        self._output_left -= checked.size
        value = plain(reply.get("value"), 200)
        complained, spilled = reply.get("complained") is True, reply.get("spilled") is True
        return Ran(checked.finished(), failure, value, complained, spilled)

    def fetch(self, name: str) -> Any:
        """A copy of one of the notebook's values, or a handle on it."""
        return self.result_of((), do="fetch", name=name)

    def result_of(self, passed: tuple[Any, ...], /, **request: Any) -> Any:
        return calls.result_of(self._link.ask(request), passed, request.get("kwargs"))

    @property
    def last_call(self) -> tuple[Any, tuple[Any, ...], dict[str, Any], Message] | None:
        """The function, arguments and outcome of the latest call in this cell."""
        return self._link.last_call

    def stand_in(self, name: str, model: Callable[..., Any], barred: bool) -> None:
        """From now on `model` answers calls to `name`, in the runs that restore."""

        def lent(*args: Any, **kwargs: Any) -> Any:
            return model(*args, **kwargs)

        request = {"do": "stand_in", "name": name, "model": lent, "barred": barred}
        self._history.append(request)
        if self._process:
            self._replay(request)

    def charge(self, seconds: float) -> None:
        """Count work that was done for this kernel elsewhere against its cell."""
        self._meter.spent_elsewhere += seconds

    def close(self) -> None:
        if self._process:
            self._link.is_open = False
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
                self._link.ask(request)
        except KernelLost:
            return False
        return True

    def _start(self) -> None:
        self._process = Process(self._scratch(), self._hidden, self._limits)
        self._meter, self._link = self._process.meter, _Link(self._process, self._limits)
