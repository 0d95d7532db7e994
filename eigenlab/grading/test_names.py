"""Where each name comes from, for a hidden test that runs in the judge."""

import builtins
import re
from collections.abc import Collection
from types import ModuleType
from typing import Any

from ..kernel.client import Kernel
from ..notebooks.code import Statement, bound_by, needed, statements, written_files
from ..notebooks.given import (
    cells_behind,
    given_helpers,
    imported_names,
    statements_down_to,
)
from ..notebooks.master import Master, MasterCell, Role
from .given_values import restored
from .verdicts import Job

_JUDGES = re.compile(r"\bassert|AssertionError|TestCase|stderr|logging\.|print_exc")


class TestNames(dict[str, Any]):
    """The tests' builtins. Python looks here last, so a test fetches only what it comes to use."""

    def __init__(
        self, job: Job, master: Master, kernel: Kernel, edited: Collection[MasterCell]
    ) -> None:
        """`edited` are the given cells that the student was free to change, and did."""
        super().__init__(__import__=self._import, __build_class__=builtins.__build_class__)
        self.module = ModuleType("__main__")
        self.from_models: dict[str, bytes] = {}  # what this test has had from the models' run
        self._master, self._kernel, self._plan = master, kernel, job.plan_for(master)
        self._edited, self._students_modules = set(edited), _students_modules(job, master)
        self._names = vars(self.module)
        self._names["__builtins__"] = self
        self._fetched: set[str] = set()
        self._position = 0

    def move_to(self, test: MasterCell) -> None:
        """Of what earlier tests had, keep only what they set, and no cell has set since."""
        position = self._master.code.index(test)
        since = self._master.code[self._position * (self._position < position) : position + 1]
        stale = self._fetched.union(*(bound_by(cell.as_solved) for cell in since[1:]))
        for name in stale & self._names.keys():
            del self._names[name]
        self._test, self._position, self._fetched, self.from_models = test, position, set(), {}
        self._above = statements_down_to(self._master, test)
        self._setters = {name: part for part in self._above for name in part.assigns}

    def set_by_tests(self) -> set[str]:
        """The values, as opposed to modules, that nbgrader would show to the student's code."""
        own = self._names.keys() - self._fetched
        return {name for name in own if not isinstance(self._names[name], ModuleType)}

    def __missing__(self, name: str) -> Any:
        part, master = self._setters.get(name), self._master
        if not part:
            return self._undeclared(name)
        is_edited = bool(self._edited and self._edited & cells_behind(master, self._test, {name}))
        is_helper = name in given_helpers(master) and not is_edited
        given = {} if is_edited else self._plan.given.get(self._test.grade_id, {})
        if name not in master.answers and (
            part.kind == "import" or (is_helper and _can_run_here(master, part))
        ):
            exec(part.source, self._names)
            value = self._names.pop(name)
            if not (name in given_helpers(master) or master.has_trusted_tests):
                theirs = self._kernel.fetch(name)  # the import is part of an answer
                is_same = getattr(theirs, "__name__", 0) == getattr(value, "__name__", 1)
                value = value if is_same else theirs
        elif given.get(name):
            value = restored(self.from_models.setdefault(name, self._plan.values[given[name]]))
        else:
            value = self._kernel.fetch(name, as_given=is_helper or name in given)
        # A counter may change with each call, but a list must stay the same list.
        if type(value) not in (bool, int, float, str):
            self._names[name] = value
            self._fetched.add(name)
        return value

    def _undeclared(self, name: str) -> Any:
        for part in reversed(self._above):
            if re.match(r"from \S+ import \*", part.source):
                exec(part.source, found := {"__builtins__": self})
                if name in found:
                    return found[name]
        return getattr(builtins, name) if hasattr(builtins, name) else self._kernel.fetch(name)

    def _import(
        self, name: str, _: Any = None, __: Any = None, wanted: Any = (), level: int = 0
    ) -> Any:
        """The student's modules are in their kernel, and so are their figures."""
        is_pyplot = name == "matplotlib.pyplot" or (
            name == "matplotlib" and "pyplot" in (wanted or ())
        )
        if is_pyplot or name.partition(".")[0] in self._students_modules:
            return self._kernel.fetch("__import__")(name, None, None, wanted)
        return __import__(name, None, None, wanted, level)


def _can_run_here(master: Master, helper: Statement) -> bool:
    """One that passes judgement must. A class, or a function with a memory, is shared."""
    is_plain = helper.source.startswith("def") and not helper.changes - imported_names(master)
    return is_plain or bool(_JUDGES.search(helper.source))


def _students_modules(job: Job, master: Master) -> set[str]:
    """Those that students write and, where tests are not trusted, those that answers use."""
    files = [*job.bundle.students_own, *(n for c in master.code for n in written_files(c.model))]
    modules = {re.split(r"[./]", name)[0] for name in files}
    if not master.has_trusted_tests:
        parts = [part for cell in master.code for part in statements(cell.as_solved)]
        answers = [p for c in master.code if c.role == Role.ANSWER for p in statements(c.model)]
        used = needed(parts, {name for part in answers for name in part.reads})
        imports = " ".join(part.source for part in used if part.kind == "import")
        own = {path.stem for path in job.bundle.support.glob("*") if path.suffix in ("", ".py")}
        modules |= own.intersection(re.findall(r"\w+", imports))
    return modules
