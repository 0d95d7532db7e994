"""The sandboxed side of a kernel. The judge trusts nothing that is said from here."""

import asyncio
import builtins
import dataclasses
import importlib
import os
import sys
import traceback
import warnings
from pathlib import Path
from typing import Any

from ...files import MB
from .. import calls, seeds
from ..aliases import Held, keyed
from ..link import Link, Message
from ..requests import Code
from ..wire import Channel
from .record import Record
from .shell import the_shell
from .streams import ChildOutput

_MOST_WARNINGS = 20
_UNSET = object()


def serve(channel: Channel) -> None:
    # As in ipykernel, the notebook's folder comes after the standard library.
    libraries = (n for n, entry in enumerate(sys.path) if entry.endswith("-packages"))
    sys.path.insert(next(libraries, 0), "")
    sys.argv = ["ipykernel_launcher.py", "-f", "kernel.json"]
    seeds.seed_process(0)
    loop = asyncio.new_event_loop()
    asyncio.set_event_loop(loop)
    loop.run_until_complete(_Notebook(channel).serve_judge())


class _Notebook(Link):
    """Each method that takes a request's fields is one of the judge's requests."""

    def __init__(self, channel: Channel) -> None:
        super().__init__(channel, is_judge=False)
        self._shell, self._child_output = the_shell(), ChildOutput()
        self._shell.init_environment()
        self._shell.take_streams()
        self._shell.authors.folder = Path.cwd()
        self._names: dict[str, Any] = self._shell.user_ns
        self._held = Held()
        self._kept: dict[str, Any] = {}
        self._displaced: dict[Any, Any] = {}  # the student's own functions, by their stand-ins

    async def serve_judge(self) -> None:
        while True:
            await self._answer(self.channel.receive())
            await asyncio.sleep(0)

    async def _answer(self, request: Message) -> None:
        number = request.pop("request", None)
        self._held.before_request()
        reply = await getattr(self, f"_{request.pop('do')}")(**request)
        if os.getpid() != self._pid:
            os._exit(0)  # a child that the student's code forked
        if number is not None:
            crossed = keyed(number, calls.values_of(request, reply))
            reply["followed"] = self._held.after_request(crossed)
        self.reply(reply)

    async def _run(
        self, output_limit: float, own_files: list[str], draws: bool, models: Any, **fields: Any
    ) -> Message:
        def before_statement(index: int) -> None:
            seeds.seed_late_imports()
            if index:
                self.channel.send({"at": index})

        code, shell, names = Code(**fields), self._shell, self._names
        self._use_stand_ins(code.stand_ins, models)
        given = {name: self._kept[name] for name in code.restore if name in self._kept}
        before = {name: names[name] for name in (*given, *code.protect) if name in names}
        names.update(given)
        shell.authors.given = code.given
        shell.authors.own_source += code.source * (code.given is not None)
        shell.authors.own_files = {shell.authors.folder / name for name in own_files}
        shell.before_statement, shell.draws = before_statement, draws
        shell.record = Record(output_limit)
        status = await shell.execute(code)
        child_wrote = self._collect_child_output()
        self._kept.update({name: names[name] for name in code.keep if name in names})
        names.update({name: own for name, own in before.items() if name not in code.keep})
        return shell.record.reply(status) | {"child_wrote": child_wrote}

    async def _use(self, **request: Any) -> Message:
        shell = self._shell
        shell.record, shell.draws = Record(MB), False
        with warnings.catch_warnings(record=True, action="default") as caught:
            outcome = self.serve(request)
        self._collect_child_output()
        outputs = shell.record.outputs.finished()
        printed = [o["text"] for o in outputs if o.get("name") == "stdout"]
        warned = [[warning.category, str(warning.message)] for warning in caught or ()]
        return outcome | {
            "printed": "".join(printed),
            "warned": warned[:_MOST_WARNINGS],
            "complained": shell.record.complained,
        }

    async def _fetch(self, name: str, as_given: bool) -> Message:
        def look_up() -> Any:
            for names in (self._kept if as_given else {}, self._names, vars(builtins)):
                if name in names:
                    return names[name]
            raise NameError(f"{name} is not defined", name=name)

        return calls.outcome_of(look_up, (), {})

    async def _overlooked(self) -> Message:
        return {"result": self._held.has_overlooked()}

    async def _stir(self) -> Message:
        seeds.stir(self._names.values())
        return {}

    async def _diagnose(self, name: str) -> Message:
        self._shell.record = Record(0)
        try:
            found = importlib.import_module("labkit").diagnose_in(self._names, name)
        except Exception:
            return {"result": ("unknown", "", "", traceback.format_exc())}
        return {"result": dataclasses.astuple(found)}

    def _use_stand_ins(self, functions: list[str], models: Any) -> None:
        """Each takes over every name that is bound to its function, until the next cell."""
        names = self._names
        for stand_in, own in self._displaced.items():
            for name in [name for name, value in names.items() if value is stand_in]:
                names[name] = own
                if own is _UNSET:
                    del names[name]
        self._displaced = {}
        for function in functions:
            stand_in, own = _stand_in(function, models), names.get(function, _UNSET)
            self._displaced[stand_in] = own
            others = [name for name, value in names.items() if value is own and callable(own)]
            names.update(dict.fromkeys([function, *others], stand_in))

    def _collect_child_output(self) -> bool:
        written = dict(self._child_output.collect())
        for stream, text in written.items():
            self._shell.record.outputs.write(stream, text)
        return "stderr" in written


def _stand_in(name: str, models: Any) -> Any:
    def stand_in(*args: Any, **kwargs: Any) -> Any:
        return models(name, *args, **kwargs)

    stand_in.__name__ = name
    return stand_in
