"""The judge's handle on a student's kernel, which it rebuilds whenever a cell destroys it."""

import itertools
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from ..course.settings import Limits
from ..errors import GraderFault
from ..files import MB
from ..sandbox.backend import Confinement
from . import calls
from .aliases import Key, containers_in, keyed
from .deadline import note_progress
from .inside import other_kernel
from .link import Link, Message
from .meter import KernelDied, KernelLost, out_of_memory
from .outputs import OUTPUT_ALLOWANCE, Output, Outputs, plain
from .process import Process
from .requests import Code, Raised
from .specs import OtherKernel
from .values import BadMessage

_START_SECONDS = 120


@dataclass
class Budget:
    seconds: float


@dataclass
class Ran:
    outputs: list[Output]
    failure: Output | None
    raised: Raised | None
    value: str
    complained: bool  # whether the instructor's code wrote to stderr
    child_wrote: bool  # whether a child process or a C library did


class _Link(Link):
    """The judge's end. Whatever goes wrong at the other is the loss of that kernel."""

    def __init__(self, process: Process, limits: Limits) -> None:
        super().__init__(process.channel, is_judge=True)
        self.reached_statement, self.requests, self.is_open = 0, 0, True
        self._meter, self._limits = process.meter, limits
        self._copies: dict[Key, Any] = {}  # of values that the kernel may yet change
        self._numbering = itertools.count()
        self.crossed: list[Any] | None = None  # given a list, the containers that were copied
        process.channel.on_wait = self._while_waiting

    def ask(self, request: Message) -> Message:
        if not self.is_open:
            raise calls.FromOtherProcess("this object was lost when its kernel was stopped")
        self.requests, number = self.requests + 1, next(self._numbering)
        has_values = request["do"] in ("use", "fetch")
        try:
            reply = super().ask(request | {"request": number} if has_values else request)
        except (EOFError, OSError):
            raise KernelDied() from None
        except BadMessage as bad:
            raise KernelLost(f"its kernel sent a bad reply: {bad}") from None
        if plain(reply.get("family")) == "MemoryError":
            raise out_of_memory(self._limits)
        self.has_refused |= plain(reply.get("raised")) == BadMessage.__name__
        if type(followed := reply.get("followed")) is dict:
            self._copies = {key: self._copies[key] for key in followed.keys() & self._copies.keys()}
            for key, ours in self._copies.items():
                calls.copy_into(ours, followed[key])
        self._copies |= keyed(number, calls.values_of(request, reply))
        if self.crossed is not None:
            self.crossed += containers_in(calls.values_of(request, reply))
        if has_values and reply.get("complained") is True:
            sys.stderr.write("a complaint from the notebook's given code\n")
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
    def __init__(
        self,
        scratch: Callable[[], Path],
        confinement: Confinement,
        draws: bool = False,
        other: OtherKernel | None = None,
    ) -> None:
        """`scratch` gives the folder to work in, each time that a process starts.

        An `other` kernel than this Python's can only run code, a whole cell at a time.
        """
        self.other = other
        self.own_files: list[str] = []  # the student's, in that folder
        self.call_model: Callable[..., Any] | None = None  # it is given a function's name first
        self._scratch, self._confinement, self._limits = scratch, confinement, confinement.limits
        self._draws = draws  # figures, which take most of the time of most notebooks
        self._history: list[Code] = []
        self._stand_ins: list[str] = []
        self._output_left = OUTPUT_ALLOWANCE * self._limits.output_mb * MB
        self._process: Process | None = None
        self._lost_by = Budget(0)

        def models(name: str, /, *args: Any, **kwargs: Any) -> Any:
            # A student could otherwise keep a stand-in, and pass their own tests with it.
            if name not in self._stand_ins or not self.call_model:
                raise RuntimeError("no model stands in here")
            return self.call_model(name, *args, **kwargs)

        self._models = models

    @contextmanager
    def cell(self, budget: Budget) -> Iterator[None]:
        """Requests in this block share one cell's limits. It raises KernelLost if they pass one."""
        if budget.seconds <= 0:
            raise KernelLost("the notebook had used up its time")
        self._revive()
        self.link.last_call, self.link.requests, self.link.has_refused = None, 0, False
        with self._metered(min(self._limits.cell_seconds, budget.seconds), budget):
            yield

    def run(self, code: Code) -> Ran:
        limit = max(0, min(self._limits.output_mb * MB, self._output_left))
        reply = self._ask_to_run(code, limit)
        failure = raised = None
        if type(reported := reply.get("failure")) is dict:
            checked = Outputs(MB)
            checked.add({**reported, "output_type": "error"})
            (failure,), raised = checked.finished(), Raised.of(reported)
            if "MemoryError" in failure["ename"]:
                raise out_of_memory(self._limits)
        self._history.append(code)
        checked = Outputs(limit + 1000)
        for output in reply["outputs"] if isinstance(reply.get("outputs"), list) else []:
            checked.add(output)
        self._output_left -= checked.size
        complained, child_wrote = reply.get("complained") is True, reply.get("child_wrote") is True
        value = plain(reply.get("value"), 200)
        return Ran(checked.finished(), failure, raised, value, complained, child_wrote)

    def fetch(self, name: str, as_given: bool = False) -> Any:
        """A copy of one of the notebook's values, or a handle on it."""
        return self.ask(do="fetch", name=name, as_given=as_given)

    def ask(self, **request: Any) -> Any:
        return calls.result_of(self.link.ask(request), ())

    def charge(self, seconds: float) -> None:
        """Count work that was done for this kernel elsewhere against its cell."""
        self._meter.spent_elsewhere += seconds

    def close(self) -> None:
        if self._process:
            self.link.is_open = False
            self._process.close()
            self._process = None

    def _ask_to_run(self, code: Code, limit: float) -> Message:
        self._stand_ins, self.link.reached_statement = code.stand_ins, 0
        request = {"do": "run", "output_limit": limit, "own_files": self.own_files, **vars(code)}
        request |= {"draws": self._draws and limit > 0}
        return self.link.ask(request | {"models": self._models if code.stand_ins else None})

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
            self.folder = self._scratch()
            program = partial(other_kernel.serve, self.other) if self.other else None
            self._process = process = Process(self.folder, self._confinement, program)
            self._meter, self.link = process.meter, _Link(process, self._limits)
            if self.other:
                self._start(self.other)
            for position, code in enumerate(self._history):
                try:
                    with self._metered(self._limits.cell_seconds, self._lost_by):
                        self._ask_to_run(code, 0)
                except KernelLost:
                    del self._history[position]
                    break

    def _start(self, other: OtherKernel) -> None:
        self._meter.begin(_START_SECONDS)
        try:
            problem = plain(self.link.ask({"do": "start"}).get("problem"))
        except KernelLost as lost:
            problem = str(lost)
        if problem:
            raise GraderFault(
                f"the kernel {other.name} did not start. If it needs other folders, name them in "
                f"c.Sandbox.readable. It said: {problem}"
            )
