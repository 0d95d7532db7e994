"""One end of a conversation in which each side may use objects that the other has lent it."""

import io
import os
import pickle
import sys
import threading
from collections.abc import Iterator
from functools import partial
from types import ModuleType
from typing import Any

import numpy as np

from . import calls, handles
from .values import BadMessage, Encoder, Lender, Opaque
from .wire import Channel

Message = dict[str, Any]
_VALUE_TYPES = (
    bool,
    int,
    float,
    complex,
    str,
    bytes,
    list,
    tuple,
    dict,
    set,
    frozenset,
    type(None),
)
# isinstance() may take a handle for one of these libraries' classes.
_MAY_POSE_AS = ("matplotlib.", "sklearn.base")
# Whatever leads from an object to the code and the variables around it.
_PRIVATE = ("_", "gi_", "cr_", "ag_", "tb_")


class Link(Lender):
    def __init__(self, channel: Channel, is_judge: bool) -> None:
        self.channel, self.is_judge, channel.lender = channel, is_judge, self
        self.last_call: tuple[Any, tuple[Any, ...], dict[str, Any], Message] | None = None
        self.has_refused = False  # something that would have worked within one process
        self._lent: dict[int, Any] = {}  # by id()
        self._borrowed: dict[int, Any] = {}  # by the other side's id()
        self._numbers: dict[int, int] = {}  # the other side's id(), by ours
        self._turn, self._pid = threading.RLock(), os.getpid()

    def ask(self, request: Message) -> Message:
        """Send a request, and serve the other side's until the reply comes."""
        if os.getpid() != self._pid:
            raise RuntimeError("a test's function cannot be called from another process")
        with self._turn:
            self.channel.send(request)
            while True:
                message = self.channel.receive()
                if message.get("do") == "use":
                    self.reply(self.serve(message))
                elif not self.is_aside(message):
                    return message

    def is_aside(self, message: Message) -> bool:
        return False

    def reply(self, message: Message) -> None:
        try:
            self.channel.send(message)
        except BadMessage as error:
            self.channel.send(calls.raised(error))

    def use(self, target: Any, operation: str, /, *args: Any, **kwargs: Any) -> Any:
        request = {"target": target, "operation": operation, "args": args, "kwargs": kwargs}
        outcome = self.ask({"do": "use", **request})
        if operation == "__call__":
            self.last_call = target, args, kwargs, outcome
        if outcome.get("raised") == "StopIteration" and operation == "__next__":
            raise StopIteration
        return calls.result_of(outcome, args, kwargs)

    def serve(self, request: Message) -> Message:
        try:
            target, operation = request["target"], handles.OPERATIONS[request["operation"]]
            args, kwargs = tuple(request["args"]), dict(request["kwargs"])
            if self.is_judge:
                self._refuse_prying(target, request["operation"], args)
        except (AttributeError, KeyError, IndexError, TypeError, ValueError) as refusal:
            self.has_refused = True
            return calls.raised(refusal)
        before = list(map(self._snapshot, [*args, *kwargs.values()]))
        outcome = calls.outcome_of(partial(operation, target), args, kwargs)
        # Only the arguments that the call changed go back.
        after = [*args, *kwargs.values()]
        changed = [
            v if self._snapshot(v) != old else None for v, old in zip(after, before, strict=True)
        ]
        outcome["args"] = tuple(changed)
        for position, value in enumerate(after):
            if before[position] and value is outcome.get("result"):
                outcome |= {"result": None, "argument": position}
        return outcome

    def lend(self, value: Any) -> list[Any]:
        if id(value) in self._numbers:
            return ["yours", self._numbers[id(value)]]
        if self.is_judge and (pickled := _pickled_if_the_librarys(value)):
            return ["pickle", pickled]
        self._lent[id(value)] = value
        if not issubclass(type(value), type):
            return ["object", id(value), self._class(type(value))]
        return self._class(value)

    def borrow(self, *description: Any) -> Any:
        kind, number, *rest = description
        if kind == "yours":
            return self._lent[number] if number in self._lent else Opaque("type")
        if kind == "pickle" and not self.is_judge:
            return pickle.loads(number)
        if number not in self._borrowed:
            if kind == "object":
                made: Any = object.__new__(self._mirror(*rest[0][1:]))
            else:
                made = self._shared_class(number, *rest) or self._mirror(number, *rest)
            self._borrowed[number], self._numbers[id(made)] = made, number
        return self._borrowed[number]

    def _class(self, kind: type) -> list[Any]:
        # To describe an object is not to let the student make more of a library's class.
        is_usable = not self.is_judge or kind.__module__ == "__main__"
        self._lent[id(kind) if is_usable else -id(kind)] = kind
        bases = [self._class(base)[1:] for base in kind.__bases__ if base is not object]
        return [
            "class",
            id(kind),
            str(kind.__module__),
            kind.__name__,
            bases,
            handles.describe(kind),
        ]

    def _shared_class(self, number: int, module: str, name: str, bases: Any, _: Any) -> type | None:
        """A class that a test may compare with its own, or catch."""
        known = _class_named(module, name)
        if known and (known in _VALUE_TYPES or issubclass(known, np.generic)):
            return known
        if known and issubclass(known, Exception):
            return known if calls.may_be_raised(known) else None
        parents = [self.borrow("class", *base) for base in bases]
        if caught := tuple(parent for parent in parents if issubclass(parent, Exception)):
            return type(name, caught, {"__module__": "__main__"})
        return None

    def _mirror(self, number: int, module: str, name: str, bases: Any, traits: Any) -> type:
        if (known := self._borrowed.get(-number)) is None:
            parents = [self._mirror(*base) for base in bases]
            poses = [_class_named(module, name), *(vars(p)["_mirror_poses_as"] for p in parents)]
            may_pose = [
                kind
                for kind in poses
                if kind and (kind in handles.DATA or kind.__module__.startswith(_MAY_POSE_AS))
            ]
            deepest = max(may_pose, key=lambda kind: len(kind.__mro__), default=None)
            known = self._borrowed[-number] = handles.mirror(self, name, parents, traits, deepest)
            self._numbers[id(known)] = number
        return known

    def _snapshot(self, value: Any) -> Any:
        if value is None or type(value) in (bool, int, float, str) or id(value) in self._numbers:
            return None
        encoder = Encoder(Lender())
        try:
            return repr(encoder.encode(value)), list(map(bytes, encoder.blocks))
        except (BadMessage, RecursionError):
            return object()

    def _refuse_prying(self, target: Any, operation: str, args: tuple[Any, ...]) -> None:
        """The student may call what a test lent, and use the public side of the test's objects."""
        if self._lent.get(id(target)) is not target:
            raise TypeError("that object was not lent")
        if operation.endswith("attr__") and args[0] != "__name__":
            owner = target if issubclass(type(target), type) else type(target)
            is_open = owner.__module__ in ("__main__", "unittest.mock") or owner in (
                io.StringIO,
                io.BytesIO,
            )
            if type(args[0]) is not str or args[0].startswith(_PRIVATE) or not is_open:
                raise AttributeError(f"{args[0]} cannot be reached from the student's process")


def _class_named(module: str, name: str) -> type | None:
    """Only among the modules that are loaded, since a name from a kernel must not import one."""
    if module == "__main__" or module not in sys.modules:
        return None
    found = vars(sys.modules[module]).get(name, type(None) if name == "NoneType" else None)
    return found if isinstance(found, type) else None


def _pickled_if_the_librarys(value: Any) -> bytes:
    """A kernel can trust a judge's pickle. What a test defined, or will look at again, is lent."""
    if handles.is_handle(value) or isinstance(value, Iterator | io.IOBase):
        return b""
    if not isinstance(getattr(value, "__self__", None), ModuleType | None):  # as in seen.append
        return b""
    file = io.BytesIO()
    try:
        _LibraryPickler(file).dump(value)
    except Exception:
        return b""
    return file.getvalue()


class _LibraryPickler(pickle.Pickler):
    def persistent_id(self, value: Any) -> None:
        if handles.is_handle(value) or getattr(value, "__module__", "") in (
            "__main__",
            "unittest.mock",
        ):
            raise pickle.PicklingError
