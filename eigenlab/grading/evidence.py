"""What a failed test was looking at, for the instructor and, without its values, the student."""

import ast
import sys
from contextlib import suppress
from typing import Any

import numpy as np

from ..kernel.handles import is_handle
from ..kernel.link import Link

NOTE_SIDE = "_note_side_"
_LONGEST = 600


def noting_sides(tree: ast.Module) -> ast.Module:
    """Have each `assert a == b` pass both sides to NOTE_SIDE, since Python reports neither."""

    def noted(side: ast.expr) -> ast.expr:
        return ast.copy_location(ast.Call(ast.Name(NOTE_SIDE, ast.Load()), [side], []), side)

    for node in ast.walk(tree):
        test = node.test if isinstance(node, ast.Assert) else None
        if isinstance(test, ast.Compare) and len(test.ops) == 1:
            test.left, test.comparators = noted(test.left), [noted(test.comparators[0])]
    return ast.fix_missing_locations(tree)


def evidence(link: Link, sides: list[Any], line: str) -> list[str]:
    lines = []
    if link.last_call:
        _, args, kwargs, outcome = link.last_call
        given = [*map(_shown, args), *(f"{name}={_shown(v)}" for name, v in kwargs.items())]
        lines.append(f"The last call was given: {', '.join(given) or 'nothing'}")
        if "raised" not in outcome and "argument" not in outcome:
            lines.append(f"It returned: {_shown(outcome.get('result'))}")
    if len(sides) == 2 and _is_one_comparison(line):
        lines += [f"Left side: {_shown(sides[0])}", f"Right side: {_shown(sides[1])}"]
    return lines


def relation(link: Link, sides: list[Any], line: str) -> str:
    """How a call's result differs from what was expected, in words that give neither away."""
    if len(sides) != 2 or not _is_one_comparison(line) or "==" not in line or not link.last_call:
        return ""
    result, expected = sides if sides[1] is not link.last_call[3].get("result") else sides[::-1]
    if result is not link.last_call[3].get("result") or is_handle(result):
        return ""
    if result is None:
        return "your code returned None"
    relate = getattr(sys.modules.get("labkit"), "relate", None)
    return str(relate(result, expected)) if relate else ""


def _is_one_comparison(line: str) -> bool:
    with suppress(SyntaxError):
        test = getattr(ast.parse(line).body[0], "test", None)
        return isinstance(test, ast.Compare) and len(test.ops) == 1
    return False


def _shown(value: Any) -> str:
    if is_handle(value):
        return f"an object of type {type(value).__name__}"
    with suppress(Exception), np.printoptions(threshold=40, precision=6, edgeitems=2):
        text = repr(value)
        return text if len(text) <= _LONGEST else f"{text[:_LONGEST]}..."
    return type(value).__name__
