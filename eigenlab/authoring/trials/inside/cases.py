"""Write fair tests from what the model does, and run tests. Each job has a fork of the kernel."""

import ast
import copy
import dis
import os
import pickle
import re
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np

import labkit
from labkit._causes.edits import mutants
from labkit._plain import is_table, same

from . import watching
from .inputs import TINY, literal, mapped
from .inputs import inputs_for as inputs_for
from .layout import listed
from .watching import notebook

_UP_TO = ("", "column signs", "row signs", "order")
_ANY_ORDER = re.compile(
    r"(?i)(any|no particular|whatever) order|unordered|order\b[^.]{0,30}(not|n't) (matter|import)"
)
_AN_ORDER = re.compile(r"(?i)sort|order|rank|\btop\b|first|scending|creasing")
_TOLERANCES = (1e-3, 2e-2)
_LONGEST, _DRAFTING_SECONDS = 1500, 4
_MANY_RIGHT = "its result depends on chance, ties or rounding, so other results may be right"


def forked(job: str, seconds: float, prelude: list[str], *arguments: Any) -> tuple[Any, float]:
    """What a job gives after these cells, or None if it dies or overruns; and its CPU time."""
    reading, writing = os.pipe()
    if (child := os.fork()) == 0:
        try:
            signal.setitimer(signal.ITIMER_PROF, seconds)  # unhandled, either signal kills
            signal.alarm(int(10 * seconds) + 10)
            for cell in prelude:
                with suppress(Exception):  # as in grading, the tests show what that costs
                    _run(cell)
            os.fdopen(writing, "wb", 0).write(pickle.dumps(globals()[job](*arguments)))
        finally:
            os._exit(0)
    os.close(writing)
    with os.fdopen(reading, "rb") as pipe:
        reply = pipe.read()
    return pickle.loads(reply) if reply else None, sum(os.wait4(child, 0)[2][:2])


def _run(cell: str) -> None:
    shell = notebook["get_ipython"]()
    tree = watching.Rewriter().visit(ast.parse(shell.transform_cell(cell)))
    exec(compile(ast.fix_missing_locations(tree), shell.compile.cache(cell), "exec"), notebook)


def first_failure(steps: list[tuple[str, bool]]) -> int:
    """The position of the first test that fails, or -1. Each step says whether it is a test."""
    for position, (cell, is_test) in enumerate(steps):
        try:
            _run(cell)
        except BaseException:  # what pytest.raises raises is no Exception
            if is_test:
                return position
    return -1


def mutants_of(source: str, lines: list[int]) -> list[tuple[str, str, str]]:
    """Each one's label and source, and the first line that differs, before and after."""
    before, found = ast.unparse(ast.parse(source)).split("\n"), []
    for text, label in mutants(source, lines).items():
        old, new = next(p for p in zip(before, text.split("\n"), strict=False) if p[0] != p[1])
        found.append((label, text, f"- {old.strip()}\n+ {new.strip()}"))
    return found


def reused_by(key: str) -> list[str]:
    return sorted(watching.reused[key])


def _agree(one: Any, other: Any, tolerance: float, up_to: str) -> bool:
    with suppress(AssertionError, TypeError, ValueError):
        labkit.assert_same(one, other, tolerance, up_to)
        return True
    return False


def _fair_comparison(result: Any, others: list[Any], told: str) -> tuple[float, str]:
    """A table's labels say what its rows are, so their order counts only if it was asked for."""
    is_free = _ANY_ORDER.search(told) or (is_table(result) and not _AN_ORDER.search(told))
    for up_to in ["order"] if is_free else _UP_TO:
        for tolerance in _TOLERANCES:
            if all(_agree(other, result, tolerance / 5, up_to) for other in others):
                return tolerance, up_to
    raise TypeError(_MANY_RIGHT)


def _assertion(actual: str, expected: Any, tolerance: float, up_to: str) -> str:
    options = [f"tolerance={tolerance}"] * (tolerance != _TOLERANCES[0])
    options += [f'up_to="{up_to}"'] * bool(up_to)
    return listed("labkit.assert_same(", [actual, literal(expected, 6), *options], ")")


def _outcome(function: Any, given: dict[str, Any], way: int = 0) -> tuple[str, Any]:
    """The kit's function that gets the result, and that result."""
    watching.way, after = way, copy.deepcopy(tuple(given.values()))
    try:
        result = function(*after)
        result = list(result) if isinstance(result, Iterator) else result
    finally:
        watching.way = 0
    if result is None and not same(after, tuple(given.values())):
        return "after_call", after
    return "call", result


def _nudged(direction: int, floor: float) -> Callable[[str, Any], Any]:
    """An answer may use its guard as a floor on the data, which is then tried too."""
    rng = np.random.default_rng(0)

    def nudge(place: str, value: Any) -> Any:
        if isinstance(value, float) and re.match("tol|eps|.*_tol", place) and value <= 0.01:
            return value / 10
        if isinstance(value, float) or getattr(value, "dtype", None) == np.float64:
            noise = 1e-8 * direction * rng.normal(size=np.shape(value))
            value = value * (1 + noise * (value != np.round(value)))
            return value + floor * ((value >= 0) & (value < floor))
        return value

    return nudge


def _case(name: str, written: dict[str, str], kind: str, told: str) -> dict[str, Any]:
    function, given = notebook[name], {n: eval(text, notebook) for n, text in written.items()}
    case = {"arguments": written, "kind": kind, "up_to": "", "tolerance": _TOLERANCES[0]}
    call = [name, *written.values()]
    try:
        how, result = _outcome(function, given)
    except Exception as error:
        last: Any = error.__traceback__
        while last.tb_next:
            last = last.tb_next
        step, family = dis.opname[last.tb_frame.f_code.co_code[last.tb_lasti]], type(error).__name__
        if step == "RAISE_VARARGS" and last.tb_frame.f_globals is notebook and family in told:
            test = listed("np.testing.assert_raises(", [family, *call], ")")
            return case | {"test": test, "kind": "raises", "result": family, "parts": 0}
        raise TypeError("the model fails on small inputs") from None
    text = literal(result, 6)
    if kind == "beyond" or len(text) > _LONGEST or ("float(" in text and "float(" not in str(call)):
        raise TypeError("no small input is like the notebook's")
    floor = TINY if repr(TINY) in written.values() else 0.0
    nudges = {1: _nudged(1, 0.0), 2: _nudged(-1, floor)}
    others = [_outcome(function, mapped(given, nudges[way]), way)[1] for way in nudges]
    tolerance, up_to = _fair_comparison(result, others, told)
    test = _assertion(listed(f"labkit.{how}(", call, ")"), result, tolerance, up_to)
    _run(test)
    parts = len(result) if isinstance(result, tuple) and how == "call" else 1
    changed = labkit.after_call(function, *given.values())
    case |= {"changes": [n for n, v in zip(given, changed, strict=True) if not same(v, given[n])]}
    case |= {"tolerance": tolerance, "up_to": up_to}
    return case | {"test": test, "result": text, "parts": parts}


def cases_for(name: str, inputs: list[Any], told: str) -> list[dict[str, Any]] | str:
    """Or why there are none. An error is expected only if the student is `told` of it."""
    cases, problem, deadline = [], "", time.process_time() + _DRAFTING_SECONDS
    for written, kind in inputs:
        try:
            cases += [_case(name, written, kind, told)] if time.process_time() < deadline else []
        except Exception as error:
            problem = problem or (
                str(error) if type(error) is TypeError else f"a test meets {error!r}"
            )
    return cases or problem


def pickled(names: list[str]) -> dict[str, bytes]:
    found = {}
    for name in names:
        with suppress(Exception):
            found[name] = pickle.dumps(notebook[name])
    return found


def test_of_variable(name: str, pickles: list[bytes], told: str) -> tuple[str, str]:
    """A test, or why there is none. `pickles` are its values in other ways of running."""
    try:
        value, others = notebook[name], list(map(pickle.loads, pickles))
        is_large = np.size(value) > 200 if hasattr(value, "shape") else False
        if is_large or len(literal(value, 6)) > _LONGEST:
            tolerance, up_to = _fair_comparison(value, others, told)
            actual = f'labkit.sketch({name}, "{up_to}")' if up_to else f"labkit.sketch({name})"
            test = _assertion(actual, labkit.sketch(value, up_to), tolerance, "")
        else:
            test = _assertion(name, value, *_fair_comparison(value, others, told))
        _run(test)
    except Exception as error:
        return "", str(error) if type(error) is TypeError else "its value cannot be compared"
    return test, ""
