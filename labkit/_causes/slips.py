"""The small slips that code can have: for a node of its tree, what might have been meant."""

import ast
import copy
import re
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

# The order in which to try it, what might stand there instead, and the cause.
Slip = tuple[int, Any, str]

_PRODUCT = "A product is of the wrong kind: `*` and `**` work entry by entry, and `@` on matrices."
_OUTER = "Two vectors are multiplied, and neither `*` nor `@` nor `.T` gives their outer product."
_WHOLE = "This array holds whole numbers, so a fraction that is put in it is cut off."
_SIGN = "A sign is wrong."
_AXIS = "An operation runs along the wrong axis, or over the whole array when it should not."
_ONE = "A number, an index or a bound is wrong."
_ROWS = "Rows and columns are the wrong way round."
_ORDER = "Something is in reverse order."
_BRACKETS = "The operations are done in another order than you mean. Check the brackets."

_OPERATORS: list[tuple[type, type, str]] = [
    (ast.Mult, ast.MatMult, _PRODUCT),
    (ast.Add, ast.Sub, _SIGN),
    (ast.Mult, ast.Div, "A multiplication and a division are mixed up. Check the brackets too."),
    (ast.Add, ast.Mult, "A sum and a product are mixed up."),
    (ast.Sub, ast.Div, "A difference and a quotient are mixed up."),
    (ast.FloorDiv, ast.Div, "`/` and `//` are mixed up: only `//` rounds down."),
    (ast.BitXor, ast.Pow, "In Python a power is `**`, not `^`."),
]
_PARTS: dict[type, str] = {ast.Mult: "factor", ast.Div: "factor", ast.Add: "term", ast.Sub: "term"}
_CONFUSED = (
    "sum mean median, sum cumsum cumprod, std var, cov corrcoef, choice shuffle permutation, "
    "floor ceil, mean min max ptp, minimum maximum, argmin argmax, sin cos tan, zeros ones eye, "
    "zeros_like ones_like, "
    "log log2 log10 log1p, sqrt square abs, dot multiply outer, hstack vstack column_stack, "
    "array stack concatenate, any all, sort argsort, append extend, lower upper, radians degrees"
)
_OPTIONS = [
    ("axis", 0, _AXIS),
    ("axis", 1, _AXIS),
    ("keepdims", True, "A sum or a mean loses an axis, so it no longer lines up with the rest."),
    ("rowvar", False, "This call takes each row as a variable. Read about its `rowvar` option."),
    ("bias", True, "This call divides by n − 1."),
    ("ddof", 0, "This call divides by n − 1."),
    ("reverse", True, _ORDER),
]
# Steps that may be missing, by their cause. The edited code finds them under the name `_steps`.
STEPS: dict[str, Callable[..., Any]] = {
    _OUTER: lambda a, b: a[:, None] * b[None, :] if a.ndim == b.ndim == 1 else None,
    "This tuple is used as if it were one of its items.": lambda a: a[0] if type(a) is tuple else a,
    _WHOLE: lambda a: (a | 0).astype(float),
    _ROWS: lambda a: a.T,
    _SIGN: lambda a: -a,
    "A vector is used as if it had length 1.": lambda a: a / np.linalg.norm(a),
    _ORDER: lambda a: a[..., ::-1],
    "A vector is used as a row, where it should be a column.": lambda a: a[:, None],
    "A square is missing, or a root does not belong.": np.square,
    "A logarithm is missing.": np.log,
    "The columns are used here without being centred.": lambda a: a - a.mean(axis=0)[None, :],
    "Negative values count here as they should not.": abs,
    "A root is missing, or a square does not belong.": np.sqrt,
}


def _with(node: Any, **fields: Any) -> Any:
    changed = copy.copy(node)
    vars(changed).update(fields)
    return changed


def _step(cause: str, *arguments: ast.expr) -> ast.Call:
    step = ast.Subscript(ast.Name("_steps", ast.Load()), ast.Constant(cause), ast.Load())
    return ast.Call(step, list(arguments), [])


def _one_out(node: ast.expr) -> list[ast.expr]:
    return [ast.BinOp(node, op, ast.Constant(1)) for op in (ast.Add(), ast.Sub())]


def _operations(node: ast.BinOp) -> Iterator[Slip]:
    left, right = node.left, node.right
    part = "power" if isinstance(node.op, ast.Pow) else _PARTS.get(type(node.op), "factor")
    yield from ((0, side, f"A {part} does not belong here.") for side in (left, right))
    yield 1, _with(node, left=right, right=left), "Two operands are the wrong way round."
    if isinstance(node.op, ast.MatMult | ast.Mult):
        yield 1, _step(_OUTER, left, right), _OUTER
    if isinstance(node.op, ast.Mult) and ast.unparse(right) == "2":
        yield 1, _with(node, op=ast.Pow()), "A product and a power are mixed up."
    if isinstance(node.op, ast.Pow) and ast.unparse(right) == "2":
        yield 1, ast.BinOp(left, ast.MatMult(), left), _PRODUCT
    if isinstance(left, ast.BinOp):
        yield 1, _with(left, right=_with(node, left=left.right)), _BRACKETS
    if isinstance(right, ast.BinOp):
        yield 1, _with(right, left=_with(node, right=right.left)), _BRACKETS
    if isinstance(left, ast.Call) and left.args:
        yield 1, _with(left, args=[_with(node, left=left.args[0]), *left.args[1:]]), _BRACKETS


def _calls(node: ast.Call) -> Iterator[Slip]:
    called: Any = node.func
    field = "attr" if isinstance(called, ast.Attribute) else "id"
    name = getattr(called, field, "")
    for inner in [*node.args[:1], *([called.value] if field == "attr" else [])]:
        yield 0, inner, f"`{name or 'This call'}` does not belong here."
    for group in map(str.split, _CONFUSED.split(",")):
        for other in group if name in group else ():
            cause = f"`{name}` is not the function that is needed here."
            yield 1, _with(node, func=_with(called, **{field: other})), cause
    for keyword in node.keywords:
        cause = _AXIS if keyword.arg == "axis" else f"The option `{keyword.arg}` is at fault."
        yield 1, _with(node, keywords=[k for k in node.keywords if k is not keyword]), cause
    for option, value, cause in _OPTIONS:
        others = [keyword for keyword in node.keywords if keyword.arg != option]
        yield 1, _with(node, keywords=[*others, ast.keyword(option, ast.Constant(value))]), cause
    if node.args and isinstance(inner := node.args[0], ast.BinOp):
        yield 1, _with(inner, left=_with(node, args=[inner.left, *node.args[1:]])), _BRACKETS
    if len(node.args) == 2:
        yield 1, _with(node, args=node.args[::-1]), "Two arguments are the wrong way round."
    for bound in _one_out(node.args[-1]) if name == "range" and node.args else ():
        yield 1, _with(node, args=[*node.args[:-1], bound]), _ONE


def _subscripts(node: ast.Subscript) -> Iterator[Slip]:
    index = node.slice
    swapped = index.elts[::-1] if isinstance(index, ast.Tuple) else [ast.Slice(), index]
    yield 1, _with(node, slice=ast.Tuple(swapped, ast.Load())), _ROWS
    if isinstance(index, ast.Tuple) and not isinstance(index.elts[-1], ast.Slice):
        up_to = _with(index, elts=[*index.elts[:-1], ast.Slice(upper=index.elts[-1])])
        yield 5, _with(node, slice=up_to), "An index picks one, where a slice should keep several."
    if ast.unparse(node.value).endswith(".shape"):
        yield 3, _with(node.value, attr="size"), "One axis is counted, where every entry should be."
    if isinstance(node.ctx, ast.Load):
        is_reversal = ast.unparse(node).endswith("::-1]")
        yield 2, node.value, _ORDER if is_reversal else "This index or slice does not belong."


def _slices(node: ast.Slice) -> Iterator[Slip]:
    yield 1, ast.Slice(node.upper, node.lower, node.step), "A slice keeps the wrong part."
    if node.lower:
        end = node.upper or ast.UnaryOp(ast.USub(), node.lower)
        yield 2, ast.Slice(None, end), "A slice starts in the wrong place."
    if node.upper:
        yield from ((1, _with(node, upper=end), _ONE) for end in _one_out(node.upper))


def _constants(value: Any, parent: ast.AST) -> Iterator[Slip]:
    if isinstance(value, bool):
        yield 2, ast.Constant(not value), "True and False are mixed up."
    elif isinstance(value, int):
        is_axis = ast.unparse(parent).startswith("axis=") or ".shape[" in ast.unparse(parent)[-10:]
        yield from ((2, ast.Constant(value + by), _ROWS if is_axis else _ONE) for by in (1, -1))
    elif isinstance(value, float) and 0 < value <= 0.1:
        yield 0, ast.Constant(1e-12), "A guard is so large that it changes the result."


def is_telling(old: Any, new: Any) -> bool:
    """False for what would seldom change a right answer, or would only make it raise."""
    is_swap = isinstance(getattr(old, "op", None), ast.Add | ast.Mult) and (
        getattr(new, "left", 0) is getattr(old, "right", 1)
    )
    adds_option = len(getattr(new, "keywords", ())) > len(getattr(old, "keywords", ()))
    return not (is_swap or adds_option or re.search(r"^1e-12$|_steps", ast.unparse(new)))


def slips(node: ast.AST, parent: ast.AST, names: list[str]) -> Iterator[Slip]:
    """`names` are the function's variables, with its parameters."""
    if isinstance(node, ast.BinOp | ast.AugAssign):
        for one, other, cause in _OPERATORS:
            if meant := {one: other, other: one}.get(type(node.op)):
                yield 1, _with(node, op=meant()), cause
    if isinstance(node, ast.BinOp):
        yield from _operations(node)
    elif isinstance(node, ast.Call):
        yield from _calls(node)
    elif isinstance(node, ast.Subscript):
        yield from _subscripts(node)
    elif isinstance(node, ast.Slice):
        yield from _slices(node)
    elif isinstance(node, ast.Constant):
        yield from _constants(node.value, parent)
    elif isinstance(node, ast.Compare):
        cause = "A comparison is wrong. Check its direction, and what happens when both are equal."
        for op in (ast.Lt, ast.LtE, ast.Gt, ast.GtE, ast.Eq, ast.NotEq):
            yield 1, _with(node, ops=[op(), *node.ops[1:]]), cause
    elif isinstance(node, ast.UnaryOp) and not isinstance(parent, ast.Slice):
        yield 1, node.operand, "A condition is reversed." if isinstance(node.op, ast.Not) else _SIGN
    elif isinstance(node, ast.Attribute) and node.attr == "T":
        yield 1, node.value, _ROWS
    elif isinstance(node, ast.Assign | ast.AugAssign | ast.Expr | ast.If):
        yield 3, ast.Pass(), "This step does not belong."
    elif isinstance(node, ast.For | ast.While) and len(node.body) > 1:
        moved = ast.If(ast.Constant(True), [_with(node, body=node.body[:-1]), node.body[-1]], [])
        yield 2, moved, "The last line of this loop should run once, after it."
    if isinstance(node, ast.Assign) and isinstance(parent, ast.For | ast.While):
        target: Any = node.targets[0]
        cause = "Each turn of the loop overwrites what the turns before it found."
        yield 1, ast.AugAssign(target, ast.Add(), node.value), cause

    is_variable = isinstance(node, ast.Name) and node.id in names
    is_value = isinstance(node, ast.BinOp | ast.Call | ast.Subscript | ast.Attribute) or is_variable
    is_stored = any(isinstance(getattr(n, "ctx", None), ast.Store) for n in (node, parent))
    if not isinstance(node, ast.expr) or not is_value or is_stored:
        return
    for name in names if is_variable else ():
        yield 3, ast.Name(name, ast.Load()), "The wrong variable is used here."
    # In a range, a changed sign or a square can reach the missing entries by luck.
    if not (isinstance(parent, ast.Call) and ast.unparse(parent.func) == "range"):
        for cause in list(STEPS)[1:]:
            yield -1 if cause == _WHOLE else 4, _step(cause, node), cause
    for name in names if isinstance(parent, ast.Assign | ast.Return | ast.BinOp) else ():
        for join, part in _PARTS.items():
            if part == "factor" or not is_variable:  # or the sum may fit by some identity
                yield (
                    5,
                    ast.BinOp(node, join(), ast.Name(name, ast.Load())),
                    f"A {part} is missing.",
                )
