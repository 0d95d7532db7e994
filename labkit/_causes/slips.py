"""The small slips that code can have: for a node of its tree, what might have been meant."""

import ast
import copy
from collections.abc import Callable, Iterator
from typing import Any, cast

import numpy as np

from .traps import traps

# The order in which to try it, what might stand there instead, and the cause.
Slip = tuple[int, Any, str]

_PRODUCT = "A product is of the wrong kind: `*` and `**` work entry by entry, and `@` on matrices."
_SIGN = "A sign is wrong."
_AXIS = "An operation runs along the wrong axis, or over the whole array when it should not."
_ONE = "A number, an index or a bound is out by one."
_ROWS = "Rows are picked where columns are meant, or the reverse."
_TRANSPOSE = "A matrix is the wrong way round."
_BRACKETS = "The operations are done in another order than you mean. Check the brackets."
_QUOTIENT = "A multiplication and a division are mixed up. Check the brackets too."
_GUARD = "A guard is so large that it changes the result."

_OPERATORS: list[tuple[type, type, str]] = [
    (ast.Mult, ast.MatMult, _PRODUCT),
    (ast.MatMult, ast.Mult, _PRODUCT),
    (ast.Add, ast.Sub, _SIGN),
    (ast.Sub, ast.Add, _SIGN),
    (ast.Mult, ast.Div, _QUOTIENT),
    (ast.Div, ast.Mult, _QUOTIENT),
    (ast.Add, ast.Mult, "A sum and a product are mixed up."),
    (ast.Mult, ast.Add, "A sum and a product are mixed up."),
    (ast.Mult, ast.Pow, "A product and a power are mixed up."),
    (ast.FloorDiv, ast.Div, "`//` rounds down."),
    (ast.Div, ast.FloorDiv, "`/` does not give a whole number."),
    (ast.BitXor, ast.Pow, "In Python a power is `**`, not `^`."),
]
_COMPARISONS = [ast.Lt, ast.LtE, ast.Gt, ast.GtE, ast.Eq, ast.NotEq]
_CONFUSED = [
    "sum mean median",
    "sum cumsum cumprod",
    "std var",
    "cov corrcoef",
    "eig eigh",
    "choice permutation",
    "floor ceil",
    "mean min",
    "min max ptp",
    "minimum maximum",
    "argmin argmax",
    "sin cos tan",
    "log log2 log10 log1p",
    "zeros ones",
    "sqrt square abs",
    "dot multiply outer",
    "hstack vstack column_stack concatenate",
    "permutation permuted",
    "any all",
    "sort argsort",
    "append extend",
    "lower upper",
]
_OPTIONS = [
    *(("axis", axis, _AXIS) for axis in (0, 1)),
    ("keepdims", True, "A sum or a mean loses an axis, so it no longer lines up with the rest."),
    ("rowvar", False, "This call takes each row as a variable. Read about its `rowvar` option."),
    *(
        (name, value, "This call divides by n − 1.")
        for name, value in [("bias", True), ("ddof", 0)]
    ),
    ("reverse", True, "The order is the wrong way round."),
]
# Steps that may be missing. The edited code calls them by their position in this list.
STEPS: list[tuple[Callable[[Any], Any], str]] = [
    (lambda a: a.T, _TRANSPOSE),
    (lambda a: -a, _SIGN),
    (lambda a: a / np.linalg.norm(a), "A vector is used as if it had length 1."),
    (lambda a: a[::-1], "Something is in the wrong order."),
    (lambda a: a[:, ::-1], "Columns are in the wrong order."),
    (lambda a: a[:, None], "A vector is used as a row, where it should be a column."),
    (lambda a: a - a.mean(axis=0), "The columns are used here without being centred."),
    (abs, "Negative values count here as they should not."),
    (lambda a: a * a, "A square is missing, or a root does not belong."),
    (np.sqrt, "A root is missing, or a square does not belong."),
]


def _with(node: Any, **fields: Any) -> Any:
    changed = copy.copy(node)
    vars(changed).update(fields)
    return changed


def _operations(node: ast.BinOp) -> Iterator[Slip]:
    left, right = node.left, node.right
    if isinstance(node.op, ast.Div | ast.Sub | ast.MatMult):
        yield 1, _with(node, left=right, right=left), "Two operands are the wrong way round."
    if isinstance(node.op, ast.Pow) and ast.unparse(right) == "2":
        yield 0, ast.BinOp(left, ast.MatMult(), left), _PRODUCT
    if isinstance(left, ast.BinOp):
        yield 1, _with(left, right=_with(node, left=left.right)), _BRACKETS
    if isinstance(right, ast.BinOp):
        yield 1, _with(right, left=_with(node, right=right.left)), _BRACKETS
    if isinstance(left, ast.Call) and left.args:
        yield 1, _with(left, args=[_with(node, left=left.args[0]), *left.args[1:]]), _BRACKETS
    yield from ((-1, side, "A term or a factor does not belong.") for side in (left, right))


def _calls(node: ast.Call) -> Iterator[Slip]:
    called: Any = node.func
    field = "attr" if isinstance(called, ast.Attribute) else "id"
    name = getattr(called, field, "")
    for group in map(str.split, _CONFUSED):
        for other in group if name in group else ():
            cause = f"`{name}` is not the function that is needed here."
            yield 0, _with(node, func=_with(called, **{field: other})), cause
    for inner in [*node.args[:1], *([called.value] if field == "attr" else [])]:
        yield 2, inner, f"`{name or 'This call'}` does not belong here."
    for option, value, cause in _OPTIONS:
        others = [keyword for keyword in node.keywords if keyword.arg != option]
        yield 1, _with(node, keywords=[*others, ast.keyword(option, ast.Constant(value))]), cause
    for keyword in node.keywords:
        cause = (
            _AXIS if keyword.arg == "axis" else f"The option `{keyword.arg}` changes the result."
        )
        yield 0, _with(node, keywords=[k for k in node.keywords if k is not keyword]), cause
    if node.args and isinstance(inner := node.args[0], ast.BinOp):
        yield 1, _with(inner, left=_with(node, args=[inner.left, *node.args[1:]])), _BRACKETS
    if len(node.args) == 2:
        yield 1, _with(node, args=node.args[::-1]), "Two arguments are the wrong way round."
    if node.args and ast.unparse(called) == "range":
        for op in (ast.Add(), ast.Sub()):
            bound = ast.BinOp(node.args[-1], op, ast.Constant(1))
            yield 1, _with(node, args=[*node.args[:-1], bound]), _ONE
        if len(node.args) == 2:
            yield 1, _with(node, args=node.args[1:]), "A loop starts too late, and skips some."


def _subscripts(node: ast.Subscript) -> Iterator[Slip]:
    index = node.slice
    if isinstance(index, ast.Tuple):
        yield 0, _with(node, slice=_with(index, elts=index.elts[::-1])), _ROWS
    else:
        yield 0, _with(node, slice=ast.Tuple([ast.Slice(), index], ast.Load())), _ROWS
    last = index.elts[-1] if isinstance(index, ast.Tuple) and index.elts else index
    if not isinstance(last, ast.Slice) and not ast.unparse(node.value).endswith(".shape"):
        up_to: ast.expr = ast.Slice(upper=last)
        if isinstance(index, ast.Tuple):
            up_to = _with(index, elts=[*index.elts[:-1], up_to])
        yield 1, _with(node, slice=up_to), "An index picks one, where a slice should keep several."
    if isinstance(node.ctx, ast.Load):
        yield 2, node.value, "A part is picked out, or reordered, where the whole is needed."


def _slices(node: ast.Slice) -> Iterator[Slip]:
    wrong_end = "A slice keeps the wrong part."
    yield 1, ast.Slice(node.upper, node.lower, node.step), wrong_end
    if node.lower and not node.upper:
        yield 1, ast.Slice(None, ast.UnaryOp(ast.USub(), node.lower), node.step), wrong_end
    if node.lower and node.upper:
        earlier = (ast.BinOp(end, ast.Sub(), ast.Constant(1)) for end in (node.lower, node.upper))
        yield 1, ast.Slice(*earlier), "A slice is one place out. Positions count from 0."
    if node.upper:
        yield 1, ast.Slice(node.upper), wrong_end
        for op in (ast.Add(), ast.Sub()):
            yield 1, _with(node, upper=ast.BinOp(node.upper, op, ast.Constant(1))), _ONE


def _constants(node: ast.Constant, parent: ast.AST, sizes: list[str]) -> Iterator[Slip]:
    value = node.value
    if isinstance(value, bool):
        yield 1, ast.Constant(not value), "True and False are mixed up."
    elif isinstance(value, int):
        is_axis = isinstance(parent, ast.keyword) and parent.arg == "axis"
        picks = isinstance(parent, ast.Subscript | ast.Tuple | ast.UnaryOp)
        cause = (
            _AXIS if is_axis else "An index picks the wrong one." if picks else "A number is wrong."
        )
        yield from ((2, ast.Constant(value + step), cause) for step in (1, -1))
        for size in sizes if value > 1 else ():
            yield 3, ast.parse(size, mode="eval").body, "A fixed number should depend on the input."
    elif isinstance(value, float) and 0 < value <= 0.1:
        yield 0, ast.Constant(1e-12), _GUARD


def slips(
    node: ast.AST, parent: ast.AST, names: list[str], parameters: list[str]
) -> Iterator[Slip]:
    """`names` are the function's variables, with its parameters."""
    yield from ((0, meant, cause) for meant, cause in traps(node, parent))
    if isinstance(node, ast.BinOp | ast.AugAssign):
        for written, meant, cause in _OPERATORS:
            # Times 1 is no product: that edit only takes the term away.
            drops_one = meant is ast.Mult and ast.unparse(getattr(node, "right", node)) == "1"
            if isinstance(node.op, written) and not drops_one:
                yield 0, _with(node, op=meant()), cause
    if isinstance(node, ast.BinOp):
        yield from _operations(node)
    elif isinstance(node, ast.Call):
        yield from _calls(node)
    elif isinstance(node, ast.Subscript):
        yield from _subscripts(node)
    elif isinstance(node, ast.Slice):
        yield from _slices(node)
    elif isinstance(node, ast.Constant):
        sizes = [
            form.format(name) for name in parameters for form in ("{}", "len({})", "{}.shape[1]")
        ]
        yield from _constants(node, parent, sizes)
    elif isinstance(node, ast.Compare):
        cause = "A comparison is wrong. Check its direction, and what happens when both are equal."
        yield from ((1, _with(node, ops=[op(), *node.ops[1:]]), cause) for op in _COMPARISONS)
    elif isinstance(node, ast.BoolOp):
        other = ast.Or() if isinstance(node.op, ast.And) else ast.And()
        yield 1, _with(node, op=other), "`and` and `or` are mixed up."
    elif isinstance(node, ast.UnaryOp):
        yield 1, node.operand, "A condition is reversed." if isinstance(node.op, ast.Not) else _SIGN
    elif isinstance(node, ast.Attribute) and node.attr == "T":
        yield 0, node.value, _TRANSPOSE
    elif isinstance(node, ast.Assign | ast.AugAssign | ast.Expr | ast.If):
        yield 3, ast.Pass(), "This step does not belong."
    elif isinstance(node, ast.For):
        yield (
            3,
            ast.If(ast.Constant(True), node.body, []),
            "This is done in a loop, but is needed only once.",
        )
    if isinstance(node, ast.Assign) and isinstance(parent, ast.For | ast.While):
        total = ast.AugAssign(cast(Any, node.targets[0]), ast.Add(), node.value)
        yield 1, total, "Each turn of the loop overwrites what the turns before it found."

    is_variable = isinstance(node, ast.Name) and node.id in names
    is_target = isinstance(parent, ast.Subscript) and isinstance(parent.ctx, ast.Store)
    if (is_target and node is getattr(parent, "value", None)) or not isinstance(
        getattr(node, "ctx", ast.Load()), ast.Load
    ):
        return
    if is_variable:
        cause = "The wrong variable is used, or one that is out of date."
        yield from ((3, ast.Name(name, ast.Load()), cause) for name in names)
    if isinstance(node, ast.expr) and (
        is_variable or isinstance(node, ast.BinOp | ast.Call | ast.Subscript)
    ):
        # In a range, a changed sign or a square can reach the missing entries by luck.
        is_bound = isinstance(parent, ast.Call) and ast.unparse(parent.func) == "range"
        for number, (_, cause) in enumerate([] if is_bound else STEPS):
            yield 4, ast.Call(ast.Name(f"_step_{number}", ast.Load()), [node], []), cause
        for name in (
            names if isinstance(parent, ast.Assign | ast.Return | ast.Tuple | ast.BinOp) else ()
        ):
            for op in (ast.Mult(), ast.Div()):
                yield 5, ast.BinOp(node, op, ast.Name(name, ast.Load())), "A factor is missing."
