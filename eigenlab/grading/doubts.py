"""Flags for a person, where a notebook's own code may have moved its marks."""

import re

from ..notebooks.code import free_names, statements
from ..notebooks.given import given_helpers
from ..notebooks.rebuild import Rebuilt
from .runner import Run


def doubts_about(run: Run, repaired: Rebuilt) -> list[str]:
    master = run.master
    lost = {master.function_tested_by(t) for t in master.tests if run.points_in(t) < t.points}
    doubts = [
        f"{'lost' if name in lost else 'earned'} points with one of several definitions of {name}"
        for name in repaired.redefined
        if name in lost or _is_defined_below_its_tests(run, name)
    ]
    if lost and repaired.is_unlike_release:
        doubts.append("is much unlike the release, and may be another year's notebook")
    if lost:
        doubts += [f"could not load {name}, which may be missing here" for name in _unloaded(run)]
    if not master.has_trusted_tests:
        doubts += [f"sets its own {name}, which the tests use" for name in _replaced_helpers(run)]
    return doubts


def _unloaded(run: Run) -> list[str]:
    """Only libraries that the notebook itself names, since an error could hold a hidden input."""
    own = [cell.source for cell in run.rebuilt.cells if cell.is_students]
    shown = " ".join([*own, *(cell.released for cell in run.master.code)])
    errors = " ".join(o.get("evalue", "") for cell in run.rebuilt.cells for o in cell.outputs)
    missing = re.findall(r"(?:No module named|no package called) .(\w+)", errors)
    return sorted(set(missing).intersection(re.findall(r"\w+", shown)))


def _is_defined_below_its_tests(run: Run, name: str) -> bool:
    cells, master = run.rebuilt.cells, run.master
    tests = [
        n for n, c in enumerate(cells) if c.master and master.function_tested_by(c.master) == name
    ]
    below = cells[tests[-1] + 1 :] if tests else []
    return any(
        name in part.functions and part.kind != "stub" for c in below for part in c.statements
    )


def _replaced_helpers(run: Run) -> list[str]:
    master = run.master
    used = given_helpers(master) & {name for t in master.tests for name in free_names(t.released)}
    given = {part.source for cell in master.code for part in statements(cell.graded)}
    own = [part for cell in run.rebuilt.cells if cell.is_students for part in cell.statements]
    changed = [
        p for p in own if p.kind not in ("import", "call", "broken") and p.source not in given
    ]
    return sorted({name for part in changed for name in part.binds & used})
