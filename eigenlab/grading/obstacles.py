"""Watch a hidden test in a proof, for what could pass wrong work if it ran outside the kernel."""

import ast
from pathlib import Path
from typing import Any

from ..course.bundle import Bundle
from ..files import files_under
from ..kernel.aliases import is_container
from ..kernel.client import Kernel

OBSTACLE = "It needs the kernel, since "
_MOST_REQUESTS = 50_000
_CHANGES = {"append", "extend", "insert", "remove", "pop", "popleft", "clear", "sort", "reverse"}
_CHANGES |= {"add", "discard", "update", "setdefault", "fill", "shuffle"}


class Watch:
    def __init__(self, bundle: Bundle, kernel: Kernel) -> None:
        self._bundle, self._kernel = bundle, kernel
        self._crossed: list[Any] = []
        self._found = ""

    def begin(self, tree: ast.Module, names: dict[str, Any]) -> None:
        """Have the test show what it compares by identity, and what it is about to change."""
        self._found, self._kernel.link.crossed = "", self._crossed
        names.update(_left_=self._note_left, _compared_=self._compared, _changed_=self._changed)
        for node in ast.walk(tree):
            if isinstance(node, ast.Compare) and type(node.ops[0]) in (ast.Is, ast.IsNot):
                node.left = _through("_left_", node.left)
                node.comparators[0] = _through("_compared_", node.comparators[0])
            elif isinstance(node, ast.Subscript | ast.Attribute) and (
                not isinstance(node.ctx, ast.Load) or getattr(node, "attr", "") in _CHANGES
            ):
                node.value = _through("_changed_", node.value)
        ast.fix_missing_locations(tree)
        self._remove_students_files()

    def obstacle(self) -> str:
        if self._kernel.link.requests > _MOST_REQUESTS:
            self._found = f"it calls the student's code over {_MOST_REQUESTS:,} times"
        return self._found and OBSTACLE + self._found

    def _note_left(self, value: Any) -> Any:
        self._left = value
        return value

    def _compared(self, value: Any) -> Any:
        """That a call returned its own argument is known here too."""
        _, args, kwargs, outcome = self._kernel.link.last_call or (None, (), {}, {})
        is_result = self._left is value or self._left is outcome.get("result")
        is_known = is_result and any(value is each for each in (*args, *kwargs.values()))
        if is_container(value) and not is_known:
            self._found = "it asks whether two lists, or the like, are the same one"
        return value

    def _changed(self, value: Any) -> Any:
        if any(_holds(whole, value) for whole in self._crossed):
            self._found = "it changes a list, or the like, that the student's code may share"
        return value

    def _remove_students_files(self) -> None:
        """A test that reads one must fail here, and so stay in the kernel."""
        for name, given in files_under(self._bundle.support).items():
            theirs = self._kernel.folder / name
            is_given = theirs.exists() and theirs.stat().st_mtime_ns == given.stat().st_mtime_ns
            if name in self._bundle.students_own or not is_given:
                Path(name).unlink(missing_ok=True)


def _through(function: str, node: ast.expr) -> ast.expr:
    return ast.copy_location(ast.Call(ast.Name(function, ast.Load()), [node], []), node)


def _holds(whole: Any, part: Any) -> bool:
    """A part may be an array's view, or a table's `loc`."""
    if any(whole is each for each in (part, *(_owner(part, name) for name in ("base", "obj")))):
        return True
    inside = (
        whole.values() if type(whole) is dict else whole if type(whole) in (list, tuple) else ()
    )
    return any(_holds(each, part) for each in inside if type(each) not in (int, float, str))


def _owner(part: Any, name: str) -> Any:
    return (
        getattr(part, name, part) if type(part).__module__.startswith(("numpy", "pandas")) else part
    )
