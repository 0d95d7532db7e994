"""Handles on objects that stay in the other process, and on their classes.

A handle passes on calls, attributes and iteration. It never passes on a test's value to compare or
subtract, so a student's object cannot decide whether it is right.
"""

import copy
import dataclasses
import inspect
import operator
from collections.abc import Callable, ItemsView, KeysView
from contextlib import suppress
from typing import Any, Protocol

import numpy as np

# An object of a subclass of one of these is compared as a copy of the data in it.
DATA: dict[type, Callable[[Any], Any]] = {
    **{kind: kind for kind in (int, float, complex, bytes, tuple, list, dict, set, frozenset)},
    str: str.__str__,
    np.ndarray: np.array,
    KeysView: set,
    ItemsView: set,
}
_ARITHMETIC = ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "matmul", "and", "or")
# What the owner does with an object, for each method that a handle may have.
OPERATIONS: dict[str, Callable[..., Any]] = {
    "__call__": lambda function, /, *args, **kwargs: function(*args, **kwargs),
    "__getattr__": getattr,
    "__setattr__": setattr,
    "__delattr__": delattr,
    "__array__": lambda value, dtype=None, copy=None: np.array(value, dtype),
    "__deepcopy__": copy.deepcopy,
    "__enter__": lambda value: value.__enter__(),
    "__exit__": lambda value, *raised: value.__exit__(*raised[:2], None),
    **{f"__{f.__name__}__": f for f in (iter, next, len, reversed, repr, str, format, dir, abs)},
    **{f"__{kind.__name__}__": kind for kind in (bool, int, float, complex)},
    **{
        f"__{name}__": getattr(operator, f"__{name}__")
        for name in ("getitem", "setitem", "delitem", "index", "neg", *_ARITHMETIC)
    },
    "equals": lambda left, right: bool(left == right) and not equals_everything(left),
    "data": lambda value: next(f(value) for kind, f in DATA.items() if isinstance(value, kind)),
}
_PASSED_ON = ("__name__", "__qualname__", "__defaults__", "__self__", "__func__")
# These would hand the expected value to the object, or let it pass for one of pandas' own.
_WITHHELD = ("equals", "eq", "ne", "allclose", "isclose", "almost_equal", "_typ")
_NO_SAY = "an object in the student's process cannot decide a comparison: compare its attributes"


class Owner(Protocol):
    """The link to the process that has the object."""

    is_judge: bool
    has_refused: bool

    def use(self, target: Any, operation: str, /, *args: Any, **kwargs: Any) -> Any: ...


class _Mirror(type):
    """The type of a class that stands for one in the other process."""

    _mirror_link: Owner
    _mirror_data: bool  # whether it extends one of DATA
    _mirror_compares: bool  # whether it has an __eq__ of its own
    _mirror_poses_as: type | None

    def __call__(cls, /, *args: Any, **kwargs: Any) -> Any:
        return cls._mirror_link.use(cls, "__call__", *args, **kwargs)

    def __getattr__(cls, name: str) -> Any:
        return _attribute(cls._mirror_link, cls, name)

    def __iter__(cls) -> Any:
        return cls._mirror_link.use(cls, "__iter__")

    def __getitem__(cls, key: Any) -> Any:
        return cls._mirror_link.use(cls, "__getitem__", key)


class _Docstring:
    def __get__(self, handle: Any, kind: _Mirror) -> Any:
        return kind._mirror_link.use(kind if handle is None else handle, "__getattr__", "__doc__")


class Handle:
    __slots__ = ()
    __hash__ = object.__hash__

    def __getattr__(self, name: str) -> Any:
        return _attribute(_kind(self)._mirror_link, self, name)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return _kind(self)._mirror_poses_as or type(self)

    @property
    def __dict__(self) -> Any:  # type: ignore[override]
        return _use(self, "__getattr__", "__dict__")

    def __deepcopy__(self, _: Any) -> Any:
        return _use(self, "__deepcopy__")

    def __eq__(self, other: Any) -> Any:
        if self is other:
            return True
        if _kind(self)._mirror_data:
            return _use(self, "data") == _as_data(other)
        if type(other) is not type(self):
            _kind(self)._mirror_link.has_refused |= _kind(self)._mirror_compares
            return False
        if fields := vars(type(self)).get("__dataclass_fields__"):
            compared = [name for name, field in fields.items() if field.compare]
            return [getattr(self, n) for n in compared] == [getattr(other, n) for n in compared]
        return _kind(self)._mirror_compares and _use(self, "equals", other) is True

    def __ne__(self, other: Any) -> Any:
        return (
            _use(self, "data") != _as_data(other) if _kind(self)._mirror_data else not self == other
        )

    def __contains__(self, item: Any) -> bool:
        if _kind(self)._mirror_data:
            return item in _use(self, "data")
        return any(each is item or each == item for each in self)  # type: ignore[attr-defined]


def mirror(
    link: Owner, name: str, bases: list[type], traits: dict[str, Any], poses_as: type | None
) -> type:
    """A class of handles. `traits` is what `describe` gave in the other process."""
    members: dict[str, Any] = {
        "__slots__": (),
        "__doc__": _Docstring(),
        "__module__": "__main__",
        "_mirror_link": link,
        "_mirror_data": traits["data"] is True,
        "_mirror_compares": traits["compares"] is True,
        "_mirror_poses_as": poses_as,
    }
    for method in OPERATIONS.keys() & {*traits["methods"], "__bool__", "__setattr__"}:
        if method not in vars(Handle) and method.strip("_") not in (*_ARITHMETIC, "data", "equals"):
            members[method] = _passing_on(method)
    if fields := traits["fields"]:
        specs = [(n, Any, dataclasses.field(compare=c is True)) for n, c in fields.items()]
        like = dataclasses.make_dataclass("Like", specs, init=False, repr=False, eq=False)
        members["__dataclass_fields__"] = vars(like)["__dataclass_fields__"]
    if members["_mirror_data"]:
        members["__hash__"] = lambda self: hash(_use(self, "data"))
    return _Mirror(name, tuple(b for b in bases if isinstance(b, _Mirror)) or (Handle,), members)


def describe(kind: type) -> dict[str, Any]:
    defined = {name for base in kind.__mro__ for name, v in vars(base).items() if v is not None}
    is_dataclass = dataclasses.is_dataclass(kind)
    return {
        "methods": sorted(defined & OPERATIONS.keys()),
        "data": issubclass(kind, tuple(DATA)),
        "compares": any("__eq__" in vars(base) for base in kind.__mro__[:-1]),
        "fields": {f.name: f.compare for f in dataclasses.fields(kind)} if is_dataclass else {},
    }


def is_handle(value: Any) -> bool:
    return isinstance(type(value), _Mirror) or type(value) is _Mirror


def equals_everything(value: Any) -> bool:
    with suppress(Exception):
        return inspect.isfunction(type(value).__eq__) and (value == object()) is True
    return False


def _kind(handle: Any) -> Any:
    return type(handle)


def _use(handle: Any, operation: str, /, *args: Any, **kwargs: Any) -> Any:
    return _kind(handle)._mirror_link.use(handle, operation, *args, **kwargs)


def _passing_on(method: str) -> Callable[..., Any]:
    return lambda self, /, *args, **kwargs: _use(self, method, *args, **kwargs)


def _attribute(link: Owner, owner: Any, name: str) -> Any:
    # NumPy would take an address in this process from __array_interface__.
    if name.startswith("__") and name not in _PASSED_ON:
        raise AttributeError(name)
    if name in _WITHHELD and link.is_judge:
        link.has_refused |= name != "_typ"
        raise AttributeError(f"{name}: {_NO_SAY}")
    return link.use(owner, "__getattr__", name)


def _as_data(value: Any) -> Any:
    return _use(value, "data") if is_handle(value) and _kind(value)._mirror_data else value


def _operate(name: str, left: Any, right: Any) -> Any:
    """Data is worked on here. Otherwise a test's own number may only scale or shift an object."""
    handle, other = (left, right) if is_handle(left) else (right, left)
    link, method = _kind(handle)._mirror_link, f"__{name}__"
    is_arithmetic = name in _ARITHMETIC
    if is_arithmetic and (is_handle(other) or not link.is_judge):
        return link.use(left, method, right)
    if _kind(handle)._mirror_data:
        return getattr(operator, method)(_as_data(left), _as_data(right))
    may_scale = name in ("add", "mul", "truediv", "pow") and type(other) in (int, float)
    if may_scale and type(result := link.use(left, method, right)) is type(handle):
        return result
    link.has_refused = True
    raise TypeError(_NO_SAY)


for _name in (*_ARITHMETIC, "lt", "le", "gt", "ge"):
    setattr(Handle, f"__{_name}__", lambda self, other, n=_name: _operate(n, self, other))
for _name in _ARITHMETIC:
    setattr(Handle, f"__r{_name}__", lambda self, other, n=_name: _operate(n, other, self))
