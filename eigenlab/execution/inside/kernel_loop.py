"""The sandboxed side of a kernel. The judge trusts nothing that is said from here."""

import dataclasses
import importlib
import os
import random
import sys
import warnings
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from .. import calls
from ..wire import BadMessage, Channel, Named
from .shell import the_shell

Message = dict[str, Any]


def serve(channel: Channel) -> None:
    sys.path.insert(0, str(Path.cwd()))
    # Unseeded randomness must give the same marks on every run.
    random.seed(0)
    np.random.seed(0)
    notebook, own_pid = _Notebook(channel), os.getpid()
    while True:
        request = channel.receive()
        reply = getattr(notebook, request.pop("do"))(**request)
        if os.getpid() != own_pid:
            return  # a child that the student's code forked
        try:
            channel.send(reply)
        except BadMessage as error:
            channel.send(calls.raised(error))


class _StandIn:
    """Passes a call to the judge, where the model answers it."""

    def __init__(self, name: str, channel: Channel) -> None:
        self.__name__, self._channel = name, channel

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        self._channel.send({"stand_in": self.__name__, "args": args, "kwargs": kwargs})
        return calls.result_of(self._channel.receive(), args)


class _Notebook:
    """The judge's requests. Each method is one, and returns the reply."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._shell = the_shell()
        self._names: dict[str, Any] = self._shell.user_ns
        self._kept: dict[str, Any] = {}
        self._stand_ins: dict[str, _StandIn] = {}
        self._barred: dict[str, Any] = {}

    def run(
        self,
        source: str,
        output_limit: float,
        restore: bool,
        keep_going: bool,
        keep: list[str],
        keep_functions: list[str],
    ) -> Message:
        def before_statement(index: int) -> None:
            self._channel.send({"at": index})
            if not restore:
                self._names.update(self._barred)

        if restore:
            self._restore()
        else:
            self._names.update({n: self._kept[n] for n in self._stand_ins if n in self._kept})
        shell = self._shell
        shell.begin_cell(output_limit, source)
        shell.before_statement = before_statement if keep_going else None
        shell.run_cell(source)
        shell.execution_count += 1
        self._kept.update({name: self._names[name] for name in keep if name in self._names})
        self._kept.update(
            {n: self._names[n] for n in keep_functions if callable(self._names.get(n))}
        )
        return {
            "outputs": shell.outputs.finished(),
            "failure": shell.failure,
            "value": shell.value,
            "complained": shell.complained,
        }

    def call(self, name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Message:
        def resolved(value: Any) -> Any:
            return self._look_up(value.name) if isinstance(value, Named) else value

        def invoke(*given: Any, **named: Any) -> Any:
            return self._look_up(name)(*map(resolved, given), **named)

        self._restore()
        self._shell.begin_cell(0)
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            return calls.outcome_of(invoke, args, kwargs)

    def fetch(self, name: str) -> Message:
        def value() -> Any:
            found = self._look_up(name)
            return Named(name) if callable(found) else found

        return calls.outcome_of(value, (), {})

    def diagnose(self, name: str) -> Message:
        def diagnosis() -> Any:
            kit = importlib.import_module("labkit")
            return dataclasses.astuple(kit.diagnose(self._look_up(name), name))

        self._restore()
        return calls.outcome_of(diagnosis, (), {})

    def stand_in(self, name: str, barred: bool) -> Message:
        def refuse(*_: Any, **__: Any) -> NoReturn:
            raise RuntimeError(f"{name} passed a limit earlier, so it is not run again")

        self._stand_ins[name] = _StandIn(name, self._channel)
        if barred:
            self._barred[name] = refuse
        return {}

    def _restore(self) -> None:
        self._names.update(self._kept | self._stand_ins)

    def _look_up(self, name: str) -> Any:
        if name not in self._names:
            raise NameError(f"{name} is not defined")
        return self._names[name]
