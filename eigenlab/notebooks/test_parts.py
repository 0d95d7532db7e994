"""Which lines of a test cell are hidden, and whether they could run outside the kernel."""

import ast
import builtins
import re
from dataclasses import dataclass
from functools import cache

from .code import bound_by, free_names, is_python, needed, read_by, statements
from .given import given_helpers, given_values_read_by, imported_names
from .master import Master, MasterCell

# Such a test may pass the models anywhere, yet catch a wrong answer only beside it. Or it would
# run what a student returned.
_NEEDS_THE_KERNEL = re.compile(
    r"(?<![\w.])(?:globals|locals|eval|exec|get_ipython|id)\(|(?<![\w.])(?:In|Out)\[|\bdir\(\)"
    r"|\b(?:patch|monkeypatch|setattr|delattr|sys\.modules|builtins|__main__|settrace|setprofile"
    r"|tracemalloc|timeit|perf_counter|process_time|time\.time|setrecursionlimit|doctest"
    r"|pickle|read_pickle|joblib|torch\.load|sympify|parse_expr|read_sql\w*|subprocess|os\.system"
    r"|(?:may_)?shares?_memory|owndata|assertIs(?:Not)?|allow_pickle|lambdify|importlib|shutil|os\.remove|os\.popen|unlink|yaml\.load)\b"
    r"|(?<=\.)(?:query|eval|execute\w*)\((?![\"')])"
)


@dataclass(frozen=True)
class Parts:
    """The visible lines above and below the hidden ones. Any between them count as hidden."""

    above: str
    hidden: str
    below: str


@cache
def parts_of(test: MasterCell) -> Parts | None:
    """None if the hidden lines are not plain Python."""
    lines, shown = test.graded.split("\n"), test.released.split("\n")
    start = _shared(lines, shown)
    end = len(lines) - _shared(lines[start:][::-1], shown[start:][::-1])
    for first in range(start, -1, -1) if not test.graded.lstrip().startswith("%%") else ():
        for last in (end, len(lines)):
            parts = Parts(*map("\n".join, (lines[:first], lines[first:last], lines[last:])))
            visible = (*statements(parts.above), *statements(parts.below))
            if (
                is_python(parts.hidden)
                and not any(part.kind == "broken" for part in visible)
                and not read_by(parts.below) & bound_by(parts.hidden)
            ):
                return parts
    return None


def _shared(first: list[str], second: list[str]) -> int:
    """How many lines the two start with alike."""
    pairs = list(zip(first, second, strict=False))
    return next((n for n, (one, other) in enumerate(pairs) if one != other), len(pairs))


def why_in_kernel(master: Master, test: MasterCell) -> str:
    """What in its text ties a hidden test to the student's kernel, if anything does."""
    if not (parts := parts_of(test)) or re.search(r"\bawait\b", parts.hidden):
        return "its hidden lines use a magic or await"
    position = master.code.index(test)
    above = [part for cell in master.code[:position] for part in statements(cell.as_solved)]
    given = [
        p for c in master.code[:position] if not c.is_for_student for p in statements(c.graded)
    ]
    helpers = [part.source for part in needed(given, read_by(parts.hidden)) if part.defines]
    code = "\n".join(ast.unparse(ast.parse(text)) for text in [parts.hidden, *helpers])
    if found := _NEEDS_THE_KERNEL.search(code):
        return f"it uses {found[0].rstrip('([)')}"
    declared = {n for p in above for n in (p.assigns if p.kind == "import" else p.defines)}
    if replaced := _replaced_by(parts.hidden, declared | set(dir(builtins))):
        return f"it replaces {min(replaced)}"
    if checked := _given_values_checked_by(master, test):
        return f"it checks that the given {min(checked)} is unchanged"
    released = {name for cell in master.code for name in bound_by(cell.as_solved)}
    theirs = bound_by(parts.hidden) - (released - bound_by(test.released))
    theirs -= bound_by(parts.above)
    for cell in master.code[position + 1 :]:
        if read := theirs & free_names(cell.as_solved):
            return f"a later cell reads its {min(read)}"
    return ""


def _given_values_checked_by(master: Master, test: MasterCell) -> set[str]:
    """Those in an assertion that has nothing of the student's in it, and so is about them."""
    theirs = {n for cell in master.code for n in bound_by(cell.as_solved)} - given_helpers(master)
    given, found = set(given_values_read_by(master, test)), set[str]()
    theirs -= given | bound_by(test.graded)
    theirs |= master.answers.keys()
    for part in statements(test.graded):
        if part.reads & theirs or (part.reads & given_helpers(master)) - imported_names(master):
            theirs |= part.binds - given
        elif "assert" in part.source and part.source not in test.released:
            found |= part.reads & given
    return found


def _replaced_by(source: str, names: set[str]) -> set[str]:
    """Those of the names that this code assigns or deletes, or whose attributes it does."""
    own = {name for part in statements(source) if part.kind != "import" for name in part.assigns}
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Attribute) and not isinstance(node.ctx, ast.Load):
            own.add(re.split(r"\W", ast.unparse(node))[0])
    imported = {name for part in statements(source) if part.kind == "import" for name in part.binds}
    return own & (names | imported) - {"_"}
