"""Explain the exception, or the NaN, that a function meets on an example."""

import ast
import linecache
import re
import sys
from contextlib import suppress
from itertools import islice
from types import TracebackType
from typing import Any

import numpy as np

from ..outcomes import Function, StillRunning, arguments_of, watched

# Each pattern is tried on "<type>: <message>\n<the line>", and the first that fits is used.
_EXPLANATIONS = [
    (
        r"truth value of an array.*\n.*\b(sort|sorted)\(",
        "Two of the things being sorted tie on their first item, so Python goes on to compare the "
        "arrays that come with them. Sort by the number alone.",
    ),
    (
        r"truth value of an array.*\n.*(?<![.\w])(min|max)\(",
        "Python's own min and max cannot compare whole arrays or rows. NumPy has its own.",
    ),
    (
        r"truth value of (an? |an empty )(array|Series|DataFrame)",
        "`if`, `and`, `or` and `not` need one True or False, and here they get a whole array. "
        "Decide entry by entry, or ask about any or all of the entries.",
    ),
    (
        r"not aligned.*\n(?!.*(@|dot|inner)).*\*",
        "Here `*` has a `np.matrix` on one side, and so is a matrix product, not entry by entry.",
    ),
    (
        r"matmul: Input operand \d has a mismatch|shapes .* not aligned",
        "A matrix product needs as many columns on its left as there are rows on its right. "
        "Write down both shapes, then check the order, the transposes and the slices.",
    ),
    (
        r"matmul: Input operand \d does not have enough|unsupported operand type\(s\) for @",
        "`@` multiplies matrices, and one side is not one: a number, a list or an uncalled method.",
    ),
    (
        r"could not be broadcast.*\n.*(sum|mean|std|max|min|norm)\(",
        "An entry-by-entry operation is given shapes that do not fit. Check which axis each sum or "
        "mean removes, and whether what is left lines up with the rows or with the columns.",
    ),
    (
        r"could not be broadcast|non-broadcastable|shape mismatch",
        "An entry-by-entry operation is given shapes that do not fit. NumPy lines shapes up from "
        "the right, and each pair of lengths must be equal or include a 1.",
    ),
    (r"could not broadcast input", "What is assigned has another shape than the place it goes."),
    (
        r"all the input arrays? (must|dimensions)|zero-dimensional arrays cannot be concat",
        "Arrays that are joined must have the same number of axes, and agree along all but one. "
        "A single number has no axis at all.",
    ),
    (r"inhomogeneous", "The pieces that are put into one array have different shapes."),
    (r"cannot reshape", "Reshaping cannot change the number of entries."),
    (r"must be square", "That operation needs a square matrix, and is given another."),
    (r"Singular matrix", "The matrix that is inverted has no inverse."),
    (r"did not converge|infs or NaNs|contains NaN", "An earlier step made NaN or infinity."),
    (r"indices must be of integer", "These indices are not integers. Check the array's `dtype`."),
    (r"AxisError", "The array has no such axis. Axes count from 0, and a vector has only one."),
    (
        r"too many indices|invalid index to scalar",
        "The array has fewer axes than it is given indices.",
    ),
    (r"boolean index did not match", "A mask must be as long as the axis that it picks from."),
    (
        r"out of bounds for axis \d+ with size 0|zero-size array"
        r"|empty sequence|iterable argument is empty",
        "Nothing was found, and the code goes on as if something had been. Allow for that case.",
    ),
    (
        r"IndexError.*(out of bounds|out of range)",
        "An index is past the end. Compare the values that it takes with the length of that axis, "
        "whose positions count from 0.",
    ),
    (
        r"(concatenate|stack)\(\) takes"
        r"|(integer scalar arrays|interpreted as an integer).*\n.*concatenate\(",
        "The arrays that are to be joined go in one list or tuple, as a single argument.",
    ),
    (r"Cannot interpret .* as a data type", "A shape goes in one tuple, as a single argument."),
    (
        r"(list|tuple) indices must be integers or slices, not (tuple|list)"
        r"|only integer scalar arrays",
        "A Python list or tuple is indexed as if it were an array, or an array stands where one "
        "whole number is needed.",
    ),
    (
        r"indices must be integers|only integers, slices|interpreted as an integer",
        "An index, a slice or a size must be a whole number, and here it is something else.",
    ),
    (
        r"(too many|not enough) values to unpack|cannot unpack",
        "The left of `=` has more names, or fewer, than its right has values.",
    ),
    (
        r"'NoneType'",
        "Something here is None. A function with no return gives None, and so does a method that "
        "works in place, such as sort, shuffle or append.",
    ),
    (
        r"'(builtin_function_or_method|method|function|numpy._ArrayFunctionDispatcher)'",
        "A function is used without being called. A call needs round brackets.",
    ),
    (
        r"object is not callable",
        "Round brackets follow something that is not a function. Indexing takes square brackets, a "
        "product needs `*`, and a variable may have taken a function's name.",
    ),
    (r"bitwise_xor|for \^", "In Python a power is `**`, not `^`."),
    (
        r"'(tuple|\w+Result)'",
        "A tuple, such as a shape or a call's several results, is used as if it were one of its "
        "items.",
    ),
    (
        r"'list' object has no attribute|operand type.*'list'|can't multiply sequence"
        r"|can only concatenate list|not supported between instances of 'list'",
        "A Python list is treated as an array. Lists do no arithmetic, and have no array methods.",
    ),
    (
        r"arrays can be converted to Python scalars|setting an array element with a sequence",
        "A whole array stands where one number is needed. `float` and the functions of `math` "
        "take one number at a time.",
    ),
    (
        r"Cannot cast ufunc",
        "An array of whole or real numbers is updated with values it cannot hold.",
    ),
    (
        r"is not (subscriptable|iterable)|has no len|unsized",
        "A single value is treated as a collection.",
    ),
    (
        r"UnboundLocalError",
        "A variable is read before any line has set it, at least on this input.",
    ),
    (
        r"NameError: name '(\w+)'",
        "Nothing is called `{0}` here. Check its spelling, and that it is a parameter, is set "
        "above or is imported.",
    ),
    (r"module '([\w.]+)' has no attribute '(\w+)'", "`{0}` has nothing called `{1}`."),
    (r"'([\w.]+)' object has no attribute '(\w+)'", "This is a `{0}`, which has no `{1}`."),
    (r"No module named '(\w+)", "`{0}` is not installed here."),
    (r"unexpected keyword argument '(\w+)'", "That call has no option named `{0}`."),
    (
        r"positional argument|multiple values for argument",
        "A function is called with other arguments than it takes. Check the brackets of the "
        "call, and keep the `def` line as it was given.",
    ),
    (r"ZeroDivisionError", "On this input something is divided by zero. Allow for that case."),
    (
        r"math domain error|expected a (positive|nonnegative)",
        "A root or logarithm gets a number that it cannot take.",
    ),
    (r"KeyError", "A key or label is looked up that is not there, or not there yet."),
    (r"RecursionError", "The function calls itself without reaching a case that stops."),
    (r"unhashable type", "A list, set or array cannot be a key, or a member of a set."),
    (r"changed size during iteration", "A collection is changed while a loop runs over it."),
    (
        r"does not support item assignment",
        "Strings, tuples and numbers cannot be changed in place.",
    ),
    (
        r"unsupported operand|can only concatenate|not supported between"
        r"|expected str instance",
        "Values of two types are combined that do not go together.",
    ),
]
_ARITHMETIC = {
    "divide": "a division by zero. Guard what you divide by",
    "log": "the logarithm of zero or of a negative number. Guard what goes into it",
    "sqrt": "the square root of a negative number",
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
            own = entry if _is_students(entry.tb_frame, function) else own
            entry = entry.tb_next
        line = linecache.getline(own.tb_frame.f_code.co_filename, own.tb_lineno) if own else ""
        if re.search(r"(^|:)\s*(raise|assert) ", line):
            return "Your own code raises this error, on an input that it should accept.", ""
        text = f"{type(error).__name__}: {' '.join(str(error).split())}\n{line}"
        for pattern, cause in _EXPLANATIONS:
            if match := re.search(pattern, text):
                return cause.format(*match.groups()), _operands(own) if own else ""
    return "", ""


def _is_students(frame: Any, function: Function) -> bool:
    return frame.f_globals is getattr(function, "__globals__", None)


def _operands(entry: TracebackType) -> str:
    frame = entry.tb_frame
    with suppress(Exception):
        first, last, start, end = next(
            islice(frame.f_code.co_positions(), entry.tb_lasti // 2, None)
        )
        line = linecache.getline(frame.f_code.co_filename, entry.tb_lineno).encode()
        node = ast.parse(line[start:end], mode="eval").body
        if first == last and isinstance(node, ast.BinOp):
            sides = [ast.unparse(node.left), ast.unparse(node.right)]
            with np.errstate(all="ignore"):
                shapes = [eval(side, {**frame.f_globals, **frame.f_locals}).shape for side in sides]
            return f"{sides[0]} is {shapes[0]}, and {sides[1]} is {shapes[1]}"
    return ""


def explain_nan(function: Function, example: dict[str, Any]) -> tuple[str, str]:
    """The cause, and the line in which NumPy first made a NaN or an infinity."""
    events: list[tuple[str, str]] = []

    class Log:
        def write(self, message: str) -> None:
            frame: Any = sys._getframe()
            while frame and not _is_students(frame, function):
                frame = frame.f_back
            line = linecache.getline(frame.f_code.co_filename, frame.f_lineno) if frame else ""
            events.append((message.rpartition(" in ")[2], line.strip()))

    with (
        suppress(StillRunning, Exception),
        watched(function),
        np.errstate(divide="log", invalid="log", call=Log()),
    ):
        function(*arguments_of(example).values())
    for operation, line in events[:1]:
        for name, what in _ARITHMETIC.items():
            if name in operation:
                return f"NaN or infinity first arises from {what}.", line
    return "", ""
