"""Explain the exception that a function raises on an example."""

import ast
import linecache
import re
from contextlib import suppress
from itertools import islice
from types import TracebackType
from typing import Any

import numpy as np

from .._literals import arguments_of
from ..outcomes import Function, StillRunning, watched

# Each pattern is tried on "<type>: <message>\n<the line>", and the first that fits is used.
_EXPLANATIONS = {
    r"\n(.*:)?\s*(raise|assert) ": "Your own code raises this error, on an input that is allowed.",
    r"truth value of an array.*\n.*\b(sort|sorted|(?<![.\w])(min|max))\(": "Python's own sorting, "
    "min and max cannot compare whole arrays, and here they meet some.",
    r"truth value of (an? |an empty )(array|Series|DataFrame)": "`if`, `and`, `or` and `not` need "
    "one True or False, and here they get a whole array.",
    r"matmul: Input operand \d has a mismatch|shapes .* not aligned": "A matrix product needs as "
    "many columns on its left as there are rows on its right. Check order, transposes and slices.",
    r"does not have enough dimensions": "`@` is given something that is not a matrix.",
    r"could not broadcast input": "What is assigned has another shape than the place it goes.",
    r"could not be broadcast|non-broadcastable": "An entry-by-entry operation is given shapes that "
    "do not fit. NumPy lines them up from the right: each pair must be equal or include a 1.",
    r"all the input arrays? (must|dimensions)|zero-dimensional arrays cannot be concat": "Arrays "
    "that are joined need the same number of axes, and must agree along all but one.",
    r"inhomogeneous": "The pieces that are put into one array have different shapes.",
    r"must be square": "That operation needs a square matrix, and is given another.",
    r"AxisError|too many indices|invalid index to scalar": "The array has fewer axes than this "
    "line takes it to have.",
    r"with size 0|zero-size array|empty sequence|iterable argument is empty": "Something is empty "
    "here, and the code goes on as if it were not.",
    r"IndexError.*(out of bounds|out of range)": "An index is past the end. Compare the values "
    "that it takes with the length of that axis, whose positions count from 0.",
    r"Cannot interpret .* as a data type|(concatenate|stack|array)\(\) takes|Field elements"
    r"|integer scalar arrays.*\n.*concatenate\(": "A call that takes one list is given its "
    "items as separate arguments.",
    r"list indices must be integers or slices, not (tuple|list)|'list' object has no attribute"
    r"|operand type.*'list'|can't multiply sequence": "A Python list is treated as an array.",
    r"'(tuple|\w+Result)'|tuple indices": "A tuple, such as a "
    "shape or a call's several results, is used as if it were one of its items.",
    r"indices must be|only integers?\b|interpreted as an integer": "An index, an axis or a size "
    "must be a whole number, and here it is something else.",
    r"values to unpack|cannot unpack": "The left of `=` has more names, or fewer, than its right "
    "has values.",
    r"'NoneType'": "Something here is None. A function with no return gives None, and so does a "
    "method that works in place, such as sort, shuffle or append.",
    r"'(builtin_function_or_method|method|function|numpy._ArrayFunctionDispatcher)'": "A function "
    "is used without being called. A call needs round brackets.",
    r"object is not callable": "Round brackets follow something that is not a function.",
    r"arrays can be converted to Python scalars|setting an array element with a sequence": "A "
    "whole array stands where one number is needed.",
    r"UnboundLocalError": "A variable is read before any line has set it, at least on this input.",
    r"NameError: name '(\w+)'": "Nothing is called `{0}` here. Check its spelling, and that it is "
    "a parameter, is set above or is imported.",
    r"'([\w.]+)' (?:object )?has no attribute '(\w+)'": "`{0}` has nothing called `{1}`.",
    r"unexpected keyword argument '(\w+)'": "That call has no option named `{0}`.",
    r"positional argument": "A function is called with other arguments than it takes.",
    r"ZeroDivisionError": "On this input something is divided by zero.",
}


def explain_exception(function: Function, example: dict[str, Any]) -> tuple[str, str]:
    """The cause, and the shapes of the operands if they matter."""
    try:
        with watched(function):
            function(*arguments_of(example).values())
    except (StillRunning, SystemExit):
        pass
    except Exception as error:
        entry, own = error.__traceback__, None
        while entry:
            is_students = entry.tb_frame.f_globals is getattr(function, "__globals__", None)
            entry, own = entry.tb_next, entry if is_students else own
        line = linecache.getline(own.tb_frame.f_code.co_filename, own.tb_lineno) if own else ""
        text = f"{type(error).__name__}: {' '.join(str(error).split())}\n{line}"
        for pattern, cause in _EXPLANATIONS.items():
            if match := re.search(pattern, text):
                return cause.format(*match.groups()), _operands(own, line) if own else ""
    return "", ""


def _operands(entry: TracebackType, line: str) -> str:
    frame = entry.tb_frame
    with suppress(Exception), np.errstate(all="ignore"):
        positions = islice(frame.f_code.co_positions(), entry.tb_lasti // 2, None)
        first, last, start, end = next(positions)
        node = ast.parse(line.encode()[start:end], mode="eval").body
        if first == last and isinstance(node, ast.BinOp):
            sides = [ast.unparse(node.left), ast.unparse(node.right)]
            shapes = [eval(side, {**frame.f_globals, **frame.f_locals}).shape for side in sides]
            return f"{sides[0]} is {shapes[0]}, and {sides[1]} is {shapes[1]}"
    return ""
