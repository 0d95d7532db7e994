"""Keep an object that equals everything from passing a test that runs beside it."""

import ast
import builtins
from collections.abc import Container
from typing import Any

from ..handles import equals_everything

_GUARD = "_honest_answer_"


def guarded(tree: ast.Module, answers: Container[str]) -> ast.Module:
    """The test, with each value that comes from one of these names looked at first."""

    class Guard(ast.NodeTransformer):
        def visit_Name(self, node: ast.Name) -> ast.expr:
            return _wrapped(node) if node.id in answers and type(node.ctx) is ast.Load else node

        def visit_Call(self, node: ast.Call) -> ast.expr:
            is_answer = any(getattr(part, "id", "") in answers for part in ast.walk(node.func))
            self.generic_visit(node)
            return _wrapped(node) if is_answer else node

        def visit_MatchClass(self, node: ast.MatchClass) -> ast.AST:
            return node  # a pattern can hold no call

        visit_MatchValue = visit_MatchClass  # type: ignore[assignment]

    vars(builtins)[_GUARD] = _honest
    return ast.fix_missing_locations(ast.Module(list(map(Guard().visit, tree.body)), []))


def _wrapped(node: ast.expr) -> ast.expr:
    return ast.copy_location(ast.Call(ast.Name(_GUARD, ast.Load()), [node], []), node)


def _honest(value: Any) -> Any:
    if equals_everything(value):
        raise AssertionError("the answer is an object that equals everything")
    return value
