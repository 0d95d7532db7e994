"""Keep the import paths of earlier releases alive."""

import importlib
import sys
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

# A released module, and where its names are now. One that has no file any more is the same object
# as its first home, so that patching it still works.
HOMES = {
    "commands": "_former cli.audit cli.collect cli.demo cli.export cli.feedback cli.grade cli.init "
    "cli.release cli.report cli.status cli.student_copy",
    "course.audit": "workflows.audit",
    "course.demo": "workflows.demo workflows.samples",
    "course.fingerprints": "workflows.fingerprints",
    "course.furnish": "workflows.furnish",
    "course.master": "notebooks.master",
    "course.mutants": "notebooks.mutants",
    "course.release": "workflows.release",
    "course.samples": "workflows.samples",
    "course.source": "notebooks.source",
    "course.student_copy": "workflows.student_copy",
    "course.template": "workflows.init",
    "course.trial": "grading.trial",
    "grading.calls": "execution.calls",
    "grading.classroom": "workflows.grade workflows.runners",
    "grading.cluster": "workflows.cluster",
    "grading.figures": "execution.inside.figures",
    "grading.forkserver": "execution.forkserver",
    "grading.kernel": "execution.kernel _former",
    "grading.kernel_loop": "execution.inside.kernel_loop execution.inside.entry",
    "grading.meter": "execution.meter",
    "grading.outputs": "execution.outputs",
    "grading.pool": "execution.pool",
    "grading.progress": "workflows.progress",
    "grading.sandbox": "execution.sandbox",
    "grading.scratch": "execution.scratch",
    "grading.shell": "execution.inside.shell",
    "grading.supervisor": "execution.supervisor",
    "grading.wire": "execution.wire execution.values",
    "hooks": "course.folder",
    "hooks.autograde": "_former",
    "hooks.release": "workflows.generate",
    "intake.archives": "archives",
    "intake.code": "notebooks.code",
    "intake.collect": "workflows.collect",
    "intake.handin": "notebooks.handin",
    "intake.matching": "notebooks.matching",
    "intake.notebook": "notebooks.notebook",
    "intake.rebuild": "notebooks.rebuild",
    "intake.receipts": "notebooks.receipts",
    "results.store": "course.tables",
}


class _Finder(MetaPathFinder):
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        package, _, inner = name.partition(".")
        if package != __package__ or inner not in HOMES:
            return None
        homes = [f"{package}.{home}" for home in HOMES[inner].split()]
        spec = PathFinder.find_spec(name, path) or ModuleSpec(name, None)
        spec.loader = _Loader(spec.loader, homes)
        return spec


class _Loader(Loader):
    def __init__(self, real: Loader | None, homes: list[str]) -> None:
        self._real, self._homes = real, homes

    def exec_module(self, module: ModuleType) -> None:
        old_name = module.__name__
        if self._real:
            self._real.exec_module(module)
        else:
            module = sys.modules[old_name] = importlib.import_module(self._homes[0])

        def look_elsewhere(name: str) -> Any:
            for home in self._homes if not name.startswith("_") else ():
                if name in (names := vars(importlib.import_module(home))):
                    return names[name]
            raise AttributeError(f"module {old_name!r} has no attribute {name!r}")

        vars(module).setdefault("__getattr__", look_elsewhere)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._real, name)


def install() -> None:
    sys.meta_path.insert(0, _Finder())
