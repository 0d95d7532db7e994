"""Rewrite each cell as it runs, to record calls and to be able to run it in another right way.

With `way` set to 1 or 2, eigenvectors get other signs, ties fall the other way, sets come in
another order and small constants are smaller. Whatever that changes, a test must not pin.
"""

import ast
import copy
import functools
import inspect
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, MappingView
from contextlib import suppress
from typing import Any

import numpy as np

GUARD = re.compile(r"(?i)eps|tiny|guard")
way = 0  # between them, the two other ways flip every vector
notebook = vars(sys.modules["__main__"])
calls: dict[str, list[dict[str, Any]]] = defaultdict(list)
reused: dict[str, set[str]] = defaultdict(set)  # the parameters whose values are needed again
_passed: list[tuple[str, str, str, Any]] = []  # in this cell: exercise, parameter, variable, value
_counts: Counter[str] = Counter()
_RECORDED, _MOST_CALLS, _MOST_BYTES = (1, 2, 3, 4, 10, 100, 1000), 20, 100e6
_WALK = {"list", "tuple", "iter", "join", "enumerate"}
_PICK = {"sorted", "min", "max"}
_PICK_ROWS = {"idxmax", "idxmin", "sort_values", "value_counts", "nlargest", "nsmallest"}
_POSITIONS = {"argmax", "argmin", "argsort"}
_FACTORS = {"eig", "eigh", "eigs", "eigsh", "svd", "svds", "qr"}
_OPEN = _WALK | _PICK | _PICK_ROWS | _POSITIONS | _FACTORS | {"most_common", "fit", "fit_transform"}


def walked(items: Any) -> Any:
    is_unordered = isinstance(items, set | frozenset | dict | MappingView)
    return list(items)[::-1] if way and is_unordered else items


def small(constant: float) -> float:
    return constant / 10 if way else constant


def either(name: str, function: Any) -> Any:
    return functools.partial(_other_way, name, function) if way else function


def _other_way(name: str, function: Any, /, *args: Any, **options: Any) -> Any:
    owner: Any = getattr(function, "__self__", None)
    if name in _WALK and args:
        args = (walked(args[0]), *args[1:])
    elif name in _PICK and "key" in options and len(args) == 1:
        args = (list(args[0])[::-1],)
    elif name in _PICK_ROWS and hasattr(owner, "iloc") and not options.get("inplace"):
        function = getattr(owner.iloc[::-1], name)
    elif name == "most_common":
        function = Counter(dict(reversed(owner.items()))).most_common
    elif name in _POSITIONS and not hasattr(owner, "iloc"):
        array, *rest = (owner, *args) if isinstance(owner, np.ndarray) else args
        array, axis = np.asarray(array), options.get("axis", rest[0] if rest else None)
        axis = -1 if axis is None and name == "argsort" else axis
        if array.dtype != bool:  # there, the first True is meant
            last = (array.size if axis is None else array.shape[axis]) - 1
            return last - getattr(np, name)(np.flip(array, axis), *rest, **options)
    is_pca = name.startswith("fit") and re.search("PCA|SVD", type(owner).__name__)
    if (is_pca or name in _FACTORS) and args and isinstance(args[0], np.ndarray):
        # Where two values are equal, or zero, the least noise gives quite other vectors.
        noise = np.random.default_rng(0).normal(size=args[0].shape) * np.abs(args[0]).max()
        noise = noise + noise.swapaxes(-1, -2) if name.startswith("eig") else noise
        args = (args[0] + 1e-13 * noise, *args[1:])
    result = function(*args, **options)
    if name in _FACTORS and isinstance(result, tuple):
        return _with_other_signs(name, result)
    if is_pca:
        owner.components_[way - 1 :: 2] *= -1
        return owner if name == "fit" else owner.transform(args[0])
    return result


def _with_other_signs(name: str, result: Any) -> Any:
    result = copy.deepcopy(result)
    if name.startswith("eig"):
        result[1][..., way - 1 :: 2] *= -1
    else:
        result[0][..., way - 1 :: 2] *= -1
        result[-1][..., way - 1 :: 2, :] *= -1
    for part in result if name in ("eig", "eigs") else ():  # these promise no order either
        part[:] = part[..., ::-1].copy()
    return result


def _through(function: str, *arguments: ast.expr) -> ast.Call:
    name = ast.Attribute(ast.Name("_watching", ast.Load()), function, ast.Load())
    return ast.copy_location(ast.Call(name, list(arguments), []), arguments[-1])


class Rewriter(ast.NodeTransformer):
    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        if (name := getattr(node.func, "attr", getattr(node.func, "id", ""))) in _OPEN:
            node.func = _through("either", ast.Constant(name), node.func)
        return node

    def visit_For(self, node: Any) -> Any:
        self.generic_visit(node)
        node.iter = _through("walked", node.iter)
        return node

    visit_comprehension = visit_For

    def visit_Constant(self, node: ast.Constant) -> ast.AST:
        is_small = isinstance(node.value, float) and 0 < node.value <= 1e-4
        return _through("small", node) if is_small else node


class Recorder(ast.NodeTransformer):
    """A function is often called in the cell that defines it, so it is wrapped at once."""

    def __init__(self, exercises: dict[str, str]) -> None:
        self._exercises = exercises  # by their functions' names

    def visit_Module(self, node: ast.Module) -> ast.AST:
        for position, part in reversed(list(enumerate(node.body))):
            name = getattr(part, "name", "") or getattr(getattr(part, "targets", [0])[0], "id", "")
            if key := self._exercises.get(name):
                wrap = f"{name} = _watching.recording({key!r}, {name})"
                node.body.insert(position + 1, ast.parse(wrap).body[0])
        return node


def recording(key: str, function: Callable[..., Any]) -> Callable[..., Any]:
    last: dict[str, Any] = {}

    def note(given: dict[str, Any]) -> None:
        reused[key] |= {name for name, value in given.items() if last.get(name) is value}
        last.update(given)
        for name, value in given.items():
            _passed.extend((key, name, n, v) for n, v in notebook.items() if v is value)
        size = sum(getattr(v, "nbytes", 0) for call in calls[key] for v in call.values())
        if len(calls[key]) < _MOST_CALLS and size < _MOST_BYTES:
            calls[key].append(copy.deepcopy(given))

    @functools.wraps(function)
    def recorded(*args: Any, **options: Any) -> Any:
        _counts[key] += 1
        if _counts[key] in _RECORDED:
            with suppress(Exception):  # such as an argument that cannot be copied
                (bound := inspect.signature(function).bind(*args, **options)).apply_defaults()
                if len(bound.args) == len(bound.arguments):  # a test passes them by position
                    note(bound.arguments)
        return function(*args, **options)

    return recorded if inspect.isroutine(function) else function


def next_cell(exercises: dict[str, str]) -> None:
    """Note which arguments of the last cell's calls are still variables of the notebook's."""
    for key, parameter, variable, value in _passed:
        if notebook.get(variable) is value:
            reused[key].add(parameter)
    _passed.clear()
    _counts.clear()
    notebook["get_ipython"]().ast_transformers = [Rewriter(), Recorder(exercises)]
