"""The sandboxed side of a kernel. The judge trusts nothing that is said from here."""

import asyncio
import dataclasses
import importlib
import os
import random
import sys
import warnings
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from ...files import MB
from .. import calls
from ..link import Link, Message
from ..wire import Channel
from .shell import the_shell
from .streams import Spills

_MOST_WARNINGS = 20


def serve(channel: Channel) -> None:
    # As in ipykernel, the notebook's folder comes after the standard library.
    libraries = (n for n, entry in enumerate(sys.path) if entry.endswith("-packages"))
    sys.path.insert(next(libraries, 0), "")
    sys.argv = ["ipykernel_launcher.py", "-f", "kernel.json"]
    # Unseeded randomness must give the same marks on every run.
    random.seed(0)
    np.random.seed(0)
    loop = asyncio.new_event_loop()
    asyncio.set_event_loop(loop)
    loop.run_until_complete(_Notebook(channel).serve_judge())


class _Notebook(Link):
    """Each method that takes a request's fields is one of the judge's requests."""

    def __init__(self, channel: Channel) -> None:
        super().__init__(channel, is_judge=False)
        self._shell, self._spills = the_shell(), Spills()
        self._shell.init_environment()
        self._shell.take_streams()
        self._shell.authors.folder = Path.cwd()
        self._names: dict[str, Any] = self._shell.user_ns
        self._kept: dict[str, Any] = {}
        self._stand_ins: dict[str, Any] = {}
        self._displaced: dict[str, Any] = {}  # the student's own, while a stand-in has its name
        self._barred: dict[str, Any] = {}

    async def serve_judge(self) -> None:
        while True:
            request = self.channel.receive()
            reply = await getattr(self, f"_{request.pop('do')}")(**request)
            if os.getpid() != self._pid:
                os._exit(0)  # a child that the student's code forked
            self.reply(reply)
            await asyncio.sleep(0)

    async def _run(
        self,
        source: str,
        output_limit: float,
        restore: bool,
        keep_going: bool,
        keep: list[str],
        keep_functions: list[str],
        shield: list[str],
        given: list[str] | None,
        own_files: list[str],
        draws: bool,
    ) -> Message:
        def before_statement(index: int) -> None:
            if index:
                self.channel.send({"at": index})
            if not restore:
                self._names.update(self._barred)

        self._restore() if restore else self._withdraw_stand_ins()
        shell, shielded = self._shell, {n: self._names[n] for n in shield if n in self._names}
        shell.authors.given = given
        shell.authors.own_source += source * (given is not None)
        shell.authors.own_files = {shell.authors.folder / name for name in own_files}
        shell.before_statement, shell.keeps_going, shell.draws = before_statement, keep_going, draws
        shell.begin_cell(output_limit)
        await shell.execute(source)
        spilled = self._collect_spills()
        self._names.update(shielded)
        self._kept.update({name: self._names[name] for name in keep if name in self._names})
        self._kept.update(
            {n: self._names[n] for n in keep_functions if callable(self._names.get(n))}
        )
        return {
            "outputs": shell.outputs.finished(),
            "failure": shell.failure,
            "value": shell.value,
            "complained": shell.complained,
            "spilled": spilled,
        }

    async def _use(self, **request: Any) -> Message:
        shell = self._shell
        shell.begin_cell(MB)
        shell.draws = False
        with warnings.catch_warnings(record=True, action="default") as caught:
            outcome = self.serve(request)
        self._collect_spills()
        printed = [o["text"] for o in shell.outputs.finished() if o.get("name") == "stdout"]
        warned = [[warning.category, str(warning.message)] for warning in caught or ()]
        return outcome | {"printed": "".join(printed), "warned": warned[:_MOST_WARNINGS]}

    async def _call(self, name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Message:
        found = await self._fetch(name)
        if "raised" in found:
            return found
        return await self._use(
            target=found["result"], operation="__call__", args=args, kwargs=kwargs
        )

    async def _fetch(self, name: str) -> Message:
        return calls.outcome_of(self._look_up, (name,), {})

    async def _assign(self, values: dict[str, Any]) -> Message:
        self._names.update(values)
        return {}

    async def _diagnose(self, name: str) -> Message:
        def diagnosis() -> Any:
            kit = importlib.import_module("labkit")
            if hasattr(kit, "diagnose_in"):
                return dataclasses.astuple(kit.diagnose_in(self._names, name))
            return dataclasses.astuple(kit.diagnose(self._look_up(name), name))

        self._restore()
        if name in self._displaced:
            self._names[name] = self._displaced.pop(name)
        self._shell.begin_cell(0)
        return calls.outcome_of(diagnosis, (), {})

    async def _stand_in(self, name: str, model: Any, barred: bool) -> Message:
        def stand_in(*args: Any, **kwargs: Any) -> Any:
            return model(*args, **kwargs)

        def refuse(*_: Any, **__: Any) -> NoReturn:
            raise RuntimeError(f"{name} passed a limit earlier, so it is not run again")

        stand_in.__name__, self._stand_ins[name] = name, stand_in
        if barred:
            self._barred[name] = refuse
        return {}

    def _restore(self) -> None:
        self._withdraw_stand_ins()
        self._shell.take_streams()
        self._names.update(self._kept)
        self._displaced = {name: self._names.get(name) for name in self._stand_ins}
        self._names.update(self._stand_ins)

    def _withdraw_stand_ins(self) -> None:
        for name, own in self._displaced.items():
            if self._names.get(name) is self._stand_ins[name]:
                self._names[name] = own
        self._displaced = {}

    def _collect_spills(self) -> bool:
        spilled = dict(self._spills.collect())
        for stream, text in spilled.items():
            self._shell.outputs.write(stream, text)
        return "stderr" in spilled

    def _look_up(self, name: str) -> Any:
        if name == "__import__":
            return __import__
        if name not in self._names:
            raise NameError(f"{name} is not defined")
        return self._names[name]
