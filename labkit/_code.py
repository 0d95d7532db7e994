"""What the text of a student's function says, as opposed to what it does."""

import ast
import dis
import inspect
import linecache
import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from types import CodeType
from typing import Any


def parsed(text: str) -> list[ast.stmt]:
    """The statements of a cell, less its magics; none if it does not parse."""
    lines = text.split("\n")
    without_magics = ["" if line.lstrip().startswith(("%", "!")) else line for line in lines]
    for attempt in (lines, without_magics):
        try:
            with warnings.catch_warnings(action="ignore"):
                return ast.parse("\n".join(attempt)).body
        except (SyntaxError, ValueError, RecursionError):
            continue
    return []


def cell_of(function: Any) -> str:
    """The text of the cell that defined the function, if Python still has it."""
    code = getattr(function, "__code__", None)
    return "".join(linecache.getlines(code.co_filename)) if code else ""


def definition_of(function: Any) -> ast.FunctionDef | None:
    for statement in parsed(cell_of(function)):
        for node in ast.walk(statement):
            if isinstance(node, ast.FunctionDef) and node.name == function.__code__.co_name:
                first_line = min([node.lineno, *(part.lineno for part in node.decorator_list)])
                if first_line == function.__code__.co_firstlineno:
                    return node
    return None


def body_of(definition: ast.FunctionDef) -> list[ast.stmt]:
    return definition.body[1:] if ast.get_docstring(definition) else definition.body


def is_placeholder(statement: ast.stmt) -> bool:
    return ast.unparse(statement).startswith("raise NotImplementedError")


def is_typed_in(name: str, cells: list[str]) -> bool:
    """Whether the cells last set this variable to a constant, and then only show or test it."""
    statements = [statement for cell in cells for statement in parsed(cell)]
    nodes = [node for statement in statements for node in ast.walk(statement)]
    if any(isinstance(node, ast.Global) and name in node.names for node in nodes):
        return False
    for statement in reversed(statements):
        uses = [n for n in ast.walk(statement) if isinstance(n, ast.Name) and n.id == name]
        if not uses or re.match(rf"assert |print\(|display\(|{name}$", ast.unparse(statement)):
            continue
        if not (isinstance(statement, ast.Assign) and isinstance(uses[0].ctx, ast.Store)):
            return False
        with suppress(ValueError, SyntaxError, TypeError):
            ast.literal_eval(ast.unparse(statement.value).replace("np.array(", "("))
            return True
        return False
    return False


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)


def globals_read_by(function: Any) -> dict[str, Any]:
    """The notebook's names that the function uses, directly or through helpers."""
    notebook = getattr(function, "__globals__", {})
    found: dict[str, Any] = {}
    pending = [function] if notebook else []
    while pending:
        for op in _instructions(pending.pop().__code__):
            if op.opname == "LOAD_GLOBAL" and op.argval in notebook and op.argval not in found:
                found[op.argval] = value = as_written(notebook[op.argval])
                if getattr(value, "__globals__", None) is notebook:
                    pending.append(value)
    return found


def unused_parameters(function: Any) -> list[int]:
    """The positions of the parameters that the function never reads."""
    if not inspect.isfunction(function) or "locals" in function.__code__.co_names:
        return []
    code = function.__code__
    read = set(code.co_cellvars)
    for op in _instructions(code):
        if "LOAD_FAST" in op.opname:
            read.update(op.argval if isinstance(op.argval, tuple) else [op.argval])
    return [i for i, name in enumerate(code.co_varnames[: code.co_argcount]) if name not in read]


def as_written(function: Any) -> Any:
    """The student's own function, if `needs` has put a tidying one in its place."""
    return vars(function).get("_as_written", function) if inspect.isfunction(function) else function
