"""Put the kit, the data and the self-checks beside the notebooks that use them."""

import ast
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ..course.bank import bank_files
from ..course.folder import CourseFolder
from ..errors import EigenlabError
from ..files import copy_files, digest, digest_files, files_under, replacing
from ..kernel import pool
from ..notebooks.code import statements
from ..notebooks.master import Master
from .expected_outcomes import derive_checks
from .source import read_master

KIT = "labkit"
CHECKS_FILE = "checks.json"
_KIT_FILES_THAT_DERIVE = ("outcomes.py", "_examples.py", "_plain.py", "_tables.py", "_views.py")


def source_masters(course: CourseFolder, assignment: str) -> list[Master]:
    paths = sorted(course.path("source", assignment).glob("*.ipynb"))
    return [read_master(path, course.config) for path in paths]


def furnish(course: CourseFolder, assignment: str, source: Path | None = None) -> None:
    """`source` is a copy of source/<assignment>/ to furnish in its place."""
    masters = source_masters(course, assignment)
    nodes = [
        node for m in masters for c in m.cells if c.cell_type == "code" for node in _nodes(c.model)
    ]
    if not any(map(_imports_kit, nodes)):
        return
    source = source or course.path("source", assignment)
    if not (kit := files_under(course.root / KIT)):
        raise EigenlabError(f"{assignment} uses {KIT}, but the course has no {KIT}/ folder.")
    if digest_files(kit) != digest_files(files_under(source / KIT)):
        with replacing(source / KIT) as new:
            copy_files(kit, new)
            for path in files_under(new).values():
                path.chmod(0o444)  # an edit here would be lost
    if _uses_kits_data(nodes, course.root / KIT / "datasets.py"):
        data = files_under(course.root / "data")
        copy_files(
            {n: p for n, p in data.items() if not (source / "data" / n).exists()}, source / "data"
        )
    _update_checks(course, assignment, [m for m in masters if m.has_trusted_tests], source)


def _nodes(cell: str) -> Iterator[ast.AST]:
    for part in statements(cell):
        yield from ast.walk(ast.parse(part.source))


def _imports_kit(node: ast.AST) -> bool:
    modules = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
    if isinstance(node, ast.ImportFrom) and not node.level:
        modules = [node.module or ""]
    return any(module.partition(".")[0] == KIT for module in modules)


def _uses_kits_data(nodes: list[ast.AST], loaders: Path) -> bool:
    parts = statements(loaders.read_text("utf-8")) if loaders.exists() else ()
    offered = {name for part in parts for name in part.functions}
    offered |= {n for part in parts if part.kind != "import" for n in part.binds if n.isupper()}
    used = {getattr(node, field, None) for node in nodes for field in ("id", "attr", "name")}
    return bool(used & offered)


def _outline(master: Master) -> dict[str, Any]:
    """What the notebook's last cell lists."""
    points = {exercise.name: exercise.points for exercise in master.exercises()}
    functions = {}
    for name, cell in master.functions.items():
        stubs = [
            n for n in _nodes(cell.released) if isinstance(n, ast.FunctionDef) and n.name == name
        ]
        length = sum(len(stub.body) - bool(ast.get_docstring(stub)) for stub in stubs)
        functions[name] = {"points": points.get(name, 0), "given_statements": length}
    given = [c for c in master.cells if c.cell_type == "code"]
    return {
        "functions": functions,
        "questions": [
            {"id": cell.grade_id, "title": e.title, "points": e.points, "blank": cell.released}
            for e in master.exercises()
            for cell in e.cells
            if cell.role == "manual"
        ],
        "given": sorted(
            {n for c in given for p in statements(c.released) for n in p.functions}
            - functions.keys()
        ),
    }


def checks_digest(course: CourseFolder, assignment: str, masters: list[Master]) -> str:
    """A digest of what checks.json is derived from."""
    kit = [course.root / KIT / name for name in _KIT_FILES_THAT_DERIVE]
    inputs = [*bank_files(course.root, assignment).values(), *(p for p in kit if p.exists())]
    code = [
        f"{m.name} {c.model}"
        for m in masters
        for c in m.cells
        if c.cell_type == "code" and c.role in ("given", "answer")
    ]
    copies = {CHECKS_FILE, *(f"data/{name}" for name in files_under(course.root / "data"))}
    own_files = {
        name: path
        for name, path in files_under(course.path("source", assignment), follow_links=True).items()
        if name not in copies
        and not name.startswith(f"{KIT}/")
        and path.suffix not in (".ipynb", ".md")
    }
    outlines = json.dumps([_outline(master) for master in masters])
    return digest(
        [*code, outlines, digest_files(own_files), *(p.read_text("utf-8") for p in inputs)]
    )


def _first_digest(course: CourseFolder, assignment: str, masters: list[Master]) -> str:
    """The digest in a course from the first version, which leaves out the given cells."""
    models = [f"{m.name} {cell.model}" for m in masters for cell in m.functions.values()]
    inputs = [*bank_files(course.root, assignment).values(), course.root / KIT / "outcomes.py"]
    return digest([*models, *(path.read_text("utf-8") for path in inputs)])


def _update_checks(
    course: CourseFolder, assignment: str, masters: list[Master], source: Path
) -> None:
    # Rounding differs between machines, and a new file makes finished marks stale. So it is
    # rewritten only when its inputs change.
    path, derived_from = source / CHECKS_FILE, checks_digest(course, assignment, masters)
    if not masters or _mentions(path, derived_from):
        return
    exercises = pool.run(derive_checks, masters, bank_files(course.root, assignment), source)
    if _mentions(path, _first_digest(course, assignment, masters)) and _expects(path, exercises):
        return
    sections = {"notebooks": {m.name: _outline(m) for m in masters}, "exercises": exercises}
    text = f'{{"derived_from": "{derived_from}"'
    for title, entries in sections.items():
        rows = ",\n".join(f"{json.dumps(n)}: {json.dumps(entry)}" for n, entry in entries.items())
        text += f', "{title}": {{\n{rows}\n}}'
    with replacing(path) as new:
        new.write_text(f"{text}}}\n")


def _mentions(path: Path, text: str) -> bool:
    return path.exists() and text.encode() in path.read_bytes()


def _expects(path: Path, exercises: dict[str, Any]) -> bool:
    """Whether the file already expects these outcomes, apart from rounding."""
    try:
        before = json.loads(path.read_bytes())["exercises"]
        for name, exercise in exercises.items():
            for old, new in zip(before[name]["examples"], exercise["examples"], strict=True):
                was, now = old["expected"], json.loads(json.dumps(new["expected"]))
                if was | {"parts": 0} != now | {"parts": 0} or not all(
                    np.allclose(was["parts"][label], part, new["rtol"], new["atol"], equal_nan=True)
                    for label, part in now.get("parts", {}).items()
                ):
                    return False
    except (ValueError, KeyError):
        return False
    return True
