"""How often the visible check names the true cause of a mistake that is not in the bank.

verdicts.json holds a model's verdict on each thing that the check has said of each mistake:
"true cause", "true, but general" or "wrong cause".
Each answer also meets its hidden tests. This fails if they and the check disagree, on a wrong
cause, on a right answer that is rejected, and on words that have no verdict yet.
"""

import argparse
import contextlib
import json
import linecache
import sys
import textwrap
import time
import tomllib
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest import mock

import nbformat
import numpy as np

import labkit
from labkit import diagnosis

HERE = Path(__file__).parent
SOURCE = HERE.parents[1] / "source"
SETS = ("tuning", "fresh")
FAILURES = ("wrong cause", "no verdict", "right answer rejected", "the mark disagrees")


@dataclass
class Result:
    function: str
    label: str
    said: str
    outcome: str
    seconds: float


def _cells() -> dict[str, str]:
    paths = sorted(SOURCE.glob("*/*.ipynb"))
    return {cell.id: cell.source for path in paths for cell in nbformat.read(path, 4).cells}


def _both_assignments() -> dict[str, Any]:
    files = [json.loads(path.read_bytes()) for path in sorted(SOURCE.glob("*/checks.json"))]
    return {
        section: {name: entry for file in files for name, entry in file[section].items()}
        for section in ("notebooks", "exercises")
    }


def _notebook(cells: dict[str, str], function: str, body: str) -> dict[str, Any]:
    """Every other function has its model answer."""
    models = {name: cell for name, cell in cells.items() if cell.startswith("## EDIT THIS")}
    names: dict[str, Any] = {"__name__": "__main__", "np": np, "labkit": labkit}
    answer = models[function].partition("    ### BEGIN")[0] + textwrap.indent(body, "    ") + "\n"
    for name, cell in (models | {function: answer}).items():
        linecache.cache[f"<{name}>"] = len(cell), None, cell.splitlines(keepends=True), f"<{name}>"
        exec(compile(cell, f"<{name}>", "exec"), names)
    return names


def _earns_all_points(cells: dict[str, str], notebook: dict[str, Any], function: str) -> bool:
    tests = [cell for name, cell in cells.items() if name.startswith(f"test_{function}")]
    names = notebook | {"check": str, "needs": str, "Callable": Callable}
    try:
        with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(None):
            exec("\n".join([cells["nmf-shapes"], cells["nmf-loop-cell"], *tests]), names)
    except Exception:
        return False
    return True


def results(name: str) -> Iterator[Result]:
    cells, checks = _cells(), _both_assignments()
    verdicts = json.loads((HERE / "verdicts.json").read_bytes())
    for function, answers in tomllib.loads((HERE / f"{name}.toml").read_text("utf-8")).items():
        for label, body in answers.items():
            notebook, start = _notebook(cells, function, body), time.process_time()
            with mock.patch.object(diagnosis, "checks", return_value=checks):
                found = diagnosis.diagnose_in(notebook, function)
                seconds = time.process_time() - start
                earns_all = _earns_all_points(cells, notebook, function)
            place = "".join(found.finding.partition("Look at:")[1:]).partition("in the line:")[0]
            said = " ".join(f"{found.cause} {place}".split())
            if earns_all != (found.kind == "right"):
                outcome = "the mark disagrees"
            elif label.startswith("right"):
                outcome = "right answer " + ("accepted" if found.kind == "right" else "rejected")
            elif not said:
                outcome = "not caught" if found.kind == "right" else "no cause"
            else:
                outcome = verdicts.get(f"{function}: {label}", {}).get(said, "no verdict")
            yield Result(function, label, said, outcome, seconds)


def _report(name: str, everything: bool) -> bool:
    found = list(results(name))
    for result in found:
        if everything or result.outcome in FAILURES:
            print(f"{result.outcome}: {result.function}: {result.label}\n    {result.said}")
    counts = Counter(result.outcome for result in found)
    seconds = [result.seconds for result in found if not result.label.startswith("right")]
    print(f"{name}: {len(seconds)} mistakes, {counts['true cause'] / len(seconds):.0%} named")
    print("".join(f"  {count:4} {outcome}\n" for outcome, count in counts.most_common()), end="")
    print(f"  CPU seconds for a mistake: mean {np.mean(seconds):.3f}, most {max(seconds):.2f}")
    return not any(counts[outcome] for outcome in FAILURES)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--set", choices=SETS, help="score only this set")
    parser.add_argument("--all", action="store_true", help="print what is said of every answer")
    options = parser.parse_args()
    passed = [_report(name, options.all) for name in SETS if options.set in (None, name)]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
