"""The last cell: what is done, what is blank, and whether the saved file holds it."""

import ast
import json
import os
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ._cells import ipython
from ._code import as_written, body_of, definition_of, globals_read_by, is_placeholder, parsed
from ._files import FOLDER
from .diagnosis import _diagnose_in, checks
from .errors import listed

MARKS = {"right": "✓", "unchecked": "·", "blank": "○", "waiting": "…"}
_STATES = {
    "right": "right so far",
    "unchecked": "written; see its visible tests",
    "blank": "not attempted, or its cell has not been run",
    "syntax": "its cell has a syntax error",
    "waiting": "waits for a function that it calls",
}

_ANSWERS = {
    "answered": ("·", "answered; a person will mark it"),
    "blank": ("○", "blank in the saved file"),
    "not run": ("○", "its code has not been run as it is saved"),
    "stopped": ("✗", "its code did not run to the end, in the saved file"),
    "no figure": ("✗", "it shows no figure, in the saved file"),
    "missing": ("?", "its cell is not in the saved file"),
    "unseen": ("?", "see for yourself that it is answered"),
}


@dataclass
class _Saved:
    path: Path
    cells: list[dict[str, Any]]

    @classmethod
    def read(cls, namespace: dict[str, Any], name: str) -> "_Saved | None":
        if "google.colab" in sys.modules:  # any file on its disk is only the blank download
            return None
        told = [namespace.get("__vsc_ipynb_file__"), namespace.get("__session__")]
        told.append(os.environ.get("JPY_SESSION_NAME"))
        named = [Path(str(path)) for path in told if str(path).endswith(".ipynb")]
        # Where Jupyter names a file that is not there, another of the usual name is not it.
        for path in [*named, *(Path(p.name) for p in named)] or [FOLDER / f"{name}.ipynb"]:
            try:
                cells = json.loads(path.read_bytes())["cells"]
                return cls(path, [cell | {"source": "".join(cell["source"])} for cell in cells])
            except (OSError, ValueError, KeyError, TypeError, AttributeError):
                continue
        return None

    def state_of(self, question: dict[str, Any]) -> str:
        cells = [cell for cell in self.cells if question["id"] in _ids(cell)]
        blank: Any = ([], question["blank"].split())
        written = [c for c in cells if c["source"].split() not in blank or c.get("attachments")]
        if not written:
            return "blank" if cells else "missing"
        cell, shell = written[-1], ipython()
        if cell["cell_type"] != "code":
            return "answered"
        if shell and cell["source"].strip() not in map(
            str.strip, shell.history_manager.input_hist_raw
        ):
            return "not run"
        outputs = cell.get("outputs", [])
        if any("ename" in o or "○ This cell waits" in "".join(o.get("text", "")) for o in outputs):
            return "stopped"
        is_drawn = any(kind.startswith("image/") for o in outputs for kind in o.get("data", ()))
        return "no figure" if question.get("is_drawing") and not is_drawn else "answered"

    def differences(self, namespace: dict[str, Any], names: list[str]) -> dict[str, bool]:
        """The running functions that the file lacks, and whether its version is an older one."""
        saved = _definitions([c["source"] for c in self.cells if c["cell_type"] == "code"])
        run = _definitions(namespace.get("In", []))
        running = {name: as_written(namespace[name]) for name in names if name in namespace}
        for function in list(running.values()):
            used = globals_read_by(function).items()
            running |= {n: v for n, v in used if getattr(v, "__globals__", None) is namespace}
        found = {}
        for function in running.values():
            if not (definition := definition_of(function)):
                continue
            name, versions = definition.name, saved.get(definition.name, [])
            written = [v for v in versions if not all(map(is_placeholder, body_of(v)))]
            if [ast.dump(v) for v in (written or versions)[-1:]] != [ast.dump(definition)]:
                earlier = map(ast.dump, run.get(name, []))
                found[name] = not written or ast.dump(written[-1]) in earlier
        return found


def _ids(cell: dict[str, Any]) -> set[Any]:
    return {cell.get("id"), cell.get("metadata", {}).get("nbgrader", {}).get("grade_id")}


def _definitions(cells: list[str]) -> dict[str, list[ast.FunctionDef]]:
    found: dict[str, list[ast.FunctionDef]] = {}
    for node in (node for cell in cells for part in parsed(cell) for node in ast.walk(part)):
        if isinstance(node, ast.FunctionDef):
            found.setdefault(node.name, []).append(node)
    return found


def _row(mark: str, title: str, points: float, state: str, width: int) -> None:
    print(f"{mark} {title:{width}} {points:4g} point{' ' if points == 1 else 's'}   {state}")


def _count(number: int, one: str, many: str) -> str:
    return f"{number} {one if number == 1 else many}"


def print_summary(namespace: dict[str, Any], name: str) -> None:
    notebooks = checks()["notebooks"]
    if name not in notebooks:  # it may have been renamed
        name = max(
            notebooks, key=lambda n: len(notebooks[n]["functions"].keys() & namespace.keys())
        )
    functions, questions = notebooks[name]["functions"], notebooks[name]["questions"]
    width = max(map(len, [*functions, *(question["title"] for question in questions)]), default=0)
    saved = _Saved.read(namespace, name)
    if saved and functions and not functions.keys() & namespace.keys():
        print("No exercise's cell has been run since the kernel started. Run all the cells.")
        return

    kinds = [_diagnose_in(namespace, function, explain=False).kind for function in functions]
    for (function, entry), kind in zip(functions.items(), kinds, strict=True):
        state = _STATES.get(kind, "see its check above")
        _row(MARKS.get(kind, "✗"), function, entry["points"], state, width)
    states = [saved.state_of(question) if saved else "unseen" for question in questions]
    for question, state in zip(questions, states, strict=True):
        _row(_ANSWERS[state][0], question["title"], question["points"], _ANSWERS[state][1], width)

    checked = len(kinds) - kinds.count("unchecked")
    print(f"\n{kinds.count('right')} of {checked} functions pass their checks." if checked else "")
    to_do = []
    if failing := checked - kinds.count("right"):
        to_do.append(_count(failing, "function needs work", "functions need work"))
    if unfinished := sum(state not in ("answered", "unseen") for state in states):
        to_do.append(_count(unfinished, "answer is", "answers are") + " unfinished, or not saved")
    running = [name for name, kind in zip(functions, kinds, strict=True) if kind != "syntax"]
    if saved and _print_state_of_file(saved, namespace, running):
        to_do.append("the saved file is not what was checked")
    if not saved:
        print("This cell cannot see the saved notebook, so it cannot tell what that holds.")

    if to_do:
        print(f"Not ready yet: {'; '.join(to_do)}. Unfinished work still earns its share.")
    elif saved:
        unchecked = ", if its visible tests pass" if "unchecked" in kinds else ""
        print(f"{saved.path.name} is ready to hand in{unchecked}.")
    files = listed([f"{notebook}.ipynb" for notebook in notebooks])
    step = "Use File > Download > Download .ipynb" if "google.colab" in sys.modules else "Save"
    each = " Each has a last cell like this one." if len(notebooks) > 1 else ""
    print(f"{step}, then hand in {files}.{each}")


def _print_state_of_file(saved: _Saved, namespace: dict[str, Any], functions: list[str]) -> bool:
    """Returns whether the file differs from what is running."""
    differences = saved.differences(namespace, functions)
    file, names = saved.path.name, ", ".join(differences)
    minutes = int(max(time.time() - saved.path.stat().st_mtime, 0) // 60)
    when = f"{_count(minutes, 'minute', 'minutes')} ago" if minutes else "within the last minute"
    print(f"{file} was last saved {when}. Text that you typed since then cannot be seen here.")
    if differences and all(differences.values()):
        print(f"It is older than what is running: it lacks your latest {names}.")
    elif differences:
        print(f"It differs from what is running, in {names}. Run all the cells again.")
    if differences:
        print("Save, then run this cell again.")
    return bool(differences)
