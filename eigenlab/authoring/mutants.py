"""Small mechanical changes to a model solution, each of which the tests ought to notice."""

import ast
import copy
from collections.abc import Iterator

_OPERATORS: dict[type, type] = {
    ast.Add: ast.Sub,
    ast.Sub: ast.Add,
    ast.Mult: ast.Div,
    ast.Div: ast.Mult,
    ast.MatMult: ast.Mult,
    ast.Pow: ast.Mult,
    ast.Gt: ast.Lt,
    ast.GtE: ast.Gt,
    ast.Lt: ast.LtE,
    ast.LtE: ast.Lt,
    ast.Eq: ast.NotEq,
}
_NAMES = {"sin": "cos", "cos": "sin", "min": "max", "max": "min", "mean": "sum", "sum": "mean"}
_NAMES |= {"std": "var", "var": "std", "log": "log2", "zeros": "ones", "cumsum": "cumprod"}


def mutants(source: str) -> dict[str, str]:
    """Each mutant's source, by a description such as "X.T @ X -> X.T * X"."""
    tree = ast.parse(source)
    functions = [node for node in tree.body if isinstance(node, ast.FunctionDef)]
    targets = [node for f in functions for statement in f.body for node in ast.walk(statement)]
    found: dict[str, str] = {}
    for target in targets:
        for replacement in _replacements(target):
            name = f"{ast.unparse(target)} -> {ast.unparse(replacement)}"
            while name in found:
                name += " (again)"
            # deepcopy takes the replacement for a copy of the target that it has made already.
            found[name] = ast.unparse(copy.deepcopy(tree, {id(target): replacement}))
    return found


def _replacements(node: ast.AST) -> Iterator[ast.AST]:
    if isinstance(node, ast.BinOp):
        if type(node.op) in _OPERATORS:
            yield ast.BinOp(node.left, _OPERATORS[type(node.op)](), node.right)
        yield node.left
    elif isinstance(node, ast.Compare) and type(node.ops[0]) in _OPERATORS:
        yield ast.Compare(node.left, [_OPERATORS[type(node.ops[0])]()], node.comparators)
    elif isinstance(node, ast.UnaryOp):
        yield node.operand
    elif isinstance(node, ast.Constant) and isinstance(node.value, int | float):
        yield ast.Constant(not node.value if isinstance(node.value, bool) else node.value + 1)
    elif isinstance(node, ast.Attribute) and node.attr == "T":
        yield node.value
    elif isinstance(node, ast.Attribute) and node.attr in _NAMES:
        yield ast.Attribute(node.value, _NAMES[node.attr], ast.Load())
    elif isinstance(node, ast.Call) and node.keywords:
        yield ast.Call(node.func, node.args, node.keywords[:-1])
    elif isinstance(node, ast.Call) and ast.unparse(node.func) in ("np.abs", "np.sqrt", "np.log"):
        yield node.args[0]
    elif isinstance(node, ast.Slice) and node.upper:
        yield ast.Slice(node.lower, ast.BinOp(node.upper, ast.Add(), ast.Constant(1)), node.step)
    elif isinstance(node, ast.Tuple) and len(node.elts) > 1 and isinstance(node.ctx, ast.Load):
        yield ast.Tuple(node.elts[::-1], ast.Load())
