"""Locate a slip: try small edits on a copy of the student's code until one makes it right.

The student is shown the place and the kind of slip, and never the edit.
"""

import ast
import linecache
import time
import warnings
from collections.abc import Callable, Container, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import combinations
from types import ModuleType
from typing import Any

from .._code import body_of, definition_of, globals_read_by
from ..outcomes import Function
from .slips import STEPS, is_telling, slips

_MOST_TRIALS, _MOST_SECONDS = 2000, 1.5
# Edited code is run only if it shows no sign of touching files, other programs or the network.
_ONLY_COMPUTE = {"numpy", "scipy", "sklearn", "pandas", "math", "statistics", "collections"}
_ONLY_COMPUTE |= {"itertools", "functools", "operator", "re", "string", "builtins"}
_ACTS = ("open", "exec", "eval", "input", "__import__", "save", "dump", "tofile", "write", "to_")
_ONLY_CONVERT = ("to_numpy", "to_list", "to_dict", "to_frame", "to_datetime", "to_numeric")


def _only_computes(definition: ast.FunctionDef, used: dict[str, Any]) -> bool:
    origins = [
        value.__name__
        if isinstance(value, ModuleType)
        else getattr(value, "__module__", "builtins")
        for value in used.values()
    ]
    for node in ast.walk(definition):
        method = node.attr if isinstance(node, ast.Attribute) else ""
        acts = method.startswith(_ACTS) and method not in _ONLY_CONVERT
        if acts or isinstance(node, ast.Global) or getattr(node, "id", "") in _ACTS:
            return False
        if isinstance(node, ast.Import):
            origins += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            origins.append(node.module or "")
    packages = {str(origin).partition(".")[0] for origin in origins}
    return not definition.decorator_list and packages <= _ONLY_COMPUTE


@dataclass
class _Edit:
    """Put `new` in the place of `node`, which is a field of `parent` or an item of that field."""

    rank: int
    cause: str
    parent: Any
    field: str
    index: int | None
    node: Any
    new: Any


@contextmanager
def _applied(edits: Sequence[_Edit]) -> Iterator[None]:
    with ExitStack() as undo:
        for edit in edits:
            # If the parent is itself replaced, its copy is what has to change.
            parent = next((e.new for e in edits if e.node is edit.parent), edit.parent)
            old, at = getattr(parent, edit.field), edit.index
            undo.callback(setattr, parent, edit.field, old)
            new = edit.new if at is None else [*old[:at], edit.new, *old[at + 1 :]]
            setattr(parent, edit.field, new)
            ast.fix_missing_locations(edit.new)
        yield


def _edits(definition: ast.AST) -> Iterator[_Edit]:
    parameters = [node.arg for node in ast.walk(definition) if isinstance(node, ast.arg)]
    stored = [n for n in ast.walk(definition) if isinstance(getattr(n, "ctx", None), ast.Store)]
    names = list(dict.fromkeys([*parameters, *(n.id for n in stored if isinstance(n, ast.Name))]))
    for parent in ast.walk(definition):
        for field, content in ast.iter_fields(parent):
            children = enumerate(content) if isinstance(content, list) else [(None, content)]
            for index, node in children:
                if isinstance(node, ast.expr | ast.stmt):
                    for rank, new, cause in slips(node, parent, names):
                        yield _Edit(rank, cause, parent, field, index, node, new)


def mutants(source: str, lines: Container[int]) -> dict[str, str]:
    """For an audit: the code with one likely slip in these lines, and that as "old -> new"."""
    tree, found = ast.parse(source), {}
    for edit in _edits(tree):
        if edit.rank in (0, 1, 2) and edit.node.lineno in lines and is_telling(edit.node, edit.new):
            with _applied([edit]):
                label = f"{ast.unparse(edit.node)} -> {ast.unparse(edit.new)}"
                found[ast.unparse(tree)] = label
    found.pop(ast.unparse(tree), None)
    return found


def _trials(edits: list[_Edit]) -> list[Sequence[_Edit]]:
    """Likely edits, then the same slip made twice, then the unlikely edits."""
    edits = sorted(edits, key=lambda edit: edit.rank)
    pairs = combinations([edit for edit in edits if edit.rank == 1], 2)
    repeats = [(one, other) for one, other in pairs if one.cause == other.cause]
    likely, unlikely = ([[e] for e in edits if (e.rank < 5) == side] for side in (True, False))
    return [*likely, *repeats[: _MOST_TRIALS // 4], *unlikely][:_MOST_TRIALS]


def locate_slip(
    function: Any, is_right: Callable[[Function], bool], sound: Container[str]
) -> tuple[str, str]:
    """The cause and the place. The functions named in `sound` are not edited."""
    notebook = getattr(function, "__globals__", None)
    used = globals_read_by(function)
    helpers = {n: v for n, v in used.items() if getattr(v, "__globals__", None) is notebook}
    others = {name: value for name, value in used.items() if name not in helpers}
    module, edits, files = ast.Module([], []), list[_Edit](), dict[ast.AST, str]()
    for owner in dict.fromkeys([function, *helpers.values()]):
        if not (definition := definition_of(owner)) or not _only_computes(definition, others):
            return "", ""
        definition.body, definition.returns = body_of(definition), None
        for argument in definition.args.args:
            argument.annotation = None
        if owner is function or definition.name not in sound:
            module.body.append(definition)
            edits += _edits(definition)
            files |= dict.fromkeys(ast.walk(definition), owner.__code__.co_filename)

    deadline, found = time.process_time() + _MOST_SECONDS, list[Sequence[_Edit]]()
    for trial in _trials(edits):
        if time.process_time() > deadline:
            break
        # The same kind of edit may mend it elsewhere too, and then neither place is the sure one.
        if found and (trial[0].cause, len(trial)) != (found[0][0].cause, len(found[0])):
            continue
        names = {**function.__globals__, "_steps": STEPS}
        try:
            with _applied(trial), warnings.catch_warnings(action="ignore"):
                exec(compile(module, "<edited>", "exec"), names)
        except Exception:
            continue
        if is_right(names[function.__code__.co_name]):
            found.append(trial)
    if not found:
        return "", ""
    again = " The same slip is made twice." if len(found[0]) > 1 else ""
    return found[0][0].cause + again, _place([edit for trial in found for edit in trial], files)


def _place(edits: list[_Edit], files: dict[ast.AST, str]) -> str:
    edits = sorted(edits, key=lambda edit: edit.node.lineno)
    lines = [linecache.getline(files[edit.node], edit.node.lineno).strip() for edit in edits]
    edit = edits[0]
    node = edit.parent if isinstance(edit.node, ast.Constant | ast.Slice) else edit.node
    piece = ast.get_source_segment("".join(linecache.getlines(files[edit.node])), node) or lines[0]
    if len(edits) > 1 or isinstance(node, ast.Tuple | ast.stmt) or len(piece) > 0.7 * len(lines[0]):
        return "\n".join(dict.fromkeys(lines))
    return f"{piece}\nin the line: {lines[0]}"
