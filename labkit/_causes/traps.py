"""Places where NumPy does not do what the code seems to say, and what was probably meant."""

import ast
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np


def _outer(one: Any, other: Any) -> Any:
    if np.ndim(one) != 1 or np.ndim(other) != 1:
        raise ValueError
    return np.outer(one, other)


def _converted(kinds: str, to: type) -> Callable[[Any], Any]:
    return lambda array: array.astype(to) if array.dtype.kind in kinds else array


# The edited code calls these by name.
MEANT: dict[str, Callable[..., Any]] = {
    "_outer": _outer,
    "_joined": np.append,
    "_as_real": _converted("biu", float),
    "_as_whole": _converted("f", int),
    "_first": lambda parts: parts[0] if isinstance(parts, tuple) else parts,
    "_plain": np.array,
}
_CAUSES = {
    "_outer": "Two vectors are multiplied where a matrix should result. `.T` does nothing to a "
    "vector, so this is not their outer product.",
    "_joined": "`+` adds to each entry of an array. It joins only lists.",
    "_as_real": "This array holds whole numbers, so a fraction that is put in it is cut off.",
    "_as_whole": "These indices are floats, as an empty array is and as `/` gives. Indices must "
    "be integers.",
    "_first": "This is a tuple, with an item for each axis. It is used as if it were one item.",
    "_plain": "This is a `np.matrix`, for which `*` and `**` are matrix operations and each row "
    "keeps two axes.",
}
_IN_PLACE = "`shuffle` works in place and gives None, so there is no result to keep."


def traps(node: ast.AST, parent: ast.AST) -> Iterator[tuple[ast.expr, str]]:
    def meant(name: str, *arguments: ast.expr) -> tuple[ast.expr, str]:
        return ast.Call(ast.Name(name, ast.Load()), list(arguments), []), _CAUSES[name]

    if isinstance(node, ast.BinOp):
        if isinstance(node.op, ast.MatMult | ast.Mult):
            yield meant("_outer", node.left, node.right)
        elif isinstance(node.op, ast.Add) and ast.List in (type(node.left), type(node.right)):
            yield meant("_joined", node.left, node.right)
    elif isinstance(node, ast.Call) and isinstance(called := node.func, ast.Attribute):
        if called.attr == "dot":
            yield meant("_outer", *[called.value, *node.args][-2:])
        elif called.attr in ("where", "nonzero"):
            yield meant("_first", node)
        elif called.attr in ("matrix", "asmatrix"):
            yield meant("_plain", node)
        elif called.attr in ("array", "full", "arange", "copy") or called.attr.endswith("_like"):
            yield meant("_as_real", node)
        elif called.attr == "shuffle" and not isinstance(parent, ast.Expr):
            returning = ast.Attribute(called.value, "permutation", ast.Load())
            yield ast.Call(returning, node.args, node.keywords), _IN_PLACE
    elif isinstance(node, ast.Attribute) and node.attr == "shape":
        yield meant("_first", node)
    elif isinstance(node, ast.Name) and node is getattr(parent, "slice", None):
        yield meant("_as_whole", node)
