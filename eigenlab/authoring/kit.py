"""Put the kit, the data and the self-checks beside the notebooks that use them."""

import ast
import json
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..course.bank import bank_files
from ..course.folder import CourseFolder
from ..course.template import TEMPLATE
from ..errors import EigenlabError
from ..files import copy_files, digest, digest_files, files_under, remove, replacing
from ..grading.causes import CHECKS_FILE
from ..kernel import pool
from ..notebooks.code import statements
from ..notebooks.master import Master
from .expected_outcomes import derive_checks

KIT = "labkit"
_KIT_FILES_THAT_DERIVE = ("outcomes.py", "_examples.py", "_plain.py", "_literals.py", "_views.py")
DRAWS = re.compile(r"(?m)^[^#\n]*(\b(plt|plots|sns|plot)\.\w+|\.(plot|imshow|scatter|hist))\(")
_EARLIER_KITS = ("3ac2d4e726e0a3c6", "877f11440d863c3b")  # their digests, as Eigenlab gave them out


def add_kit(course: CourseFolder, code: list[str], folder: Path) -> None:
    """Put the kit in a staged release if this code imports it, and the data if it loads that."""
    nodes = [node for cell in code for node in _nodes(cell)]
    if not any(map(_imports_kit, nodes)):
        return
    kit = kit_of(course)
    remove(folder / KIT)
    copy_files(kit, folder / KIT)
    if _uses_kits_data(nodes, folder / KIT / "datasets.py"):
        data = files_under(course.root / "data")
        copy_files(
            {n: p for n, p in data.items() if not (folder / "data" / n).exists()}, folder / "data"
        )


def copy_to_source(course: CourseFolder, assignment: str, staged: Path) -> None:
    """Give the source notebooks what staging added, so that the instructor can run them too."""
    source, files = course.path("source", assignment), files_under(staged)
    kit = files_under(staged / KIT)
    for folder in (source / KIT, course.root / KIT) if kit else ():
        is_copy = folder == source / KIT
        if digest_files(kit) != digest_files(present := files_under(folder)) and (
            is_copy or digest_files(present).startswith(_EARLIER_KITS)
        ):
            with replacing(folder) as new:
                copy_files(kit, new)
                for path in files_under(new).values() if is_copy else ():
                    path.chmod(0o444)  # an edit here would be lost
    for name, path in files.items():
        is_new = not (source / name).exists()
        if is_new or (name == CHECKS_FILE and (source / name).read_bytes() != path.read_bytes()):
            with replacing(source / name) as new:
                shutil.copyfile(path, new)


def kit_of(course: CourseFolder) -> dict[str, Path]:
    """The course's own; or today's, in place of none or of an earlier one that is unedited."""
    kit = files_under(course.root / KIT)
    if not kit or digest_files(kit).startswith(_EARLIER_KITS):
        return files_under(TEMPLATE / KIT)
    if "_examples.py" not in kit:
        raise EigenlabError(
            f"The course's {KIT}/ folder is an edited copy of an old one. Take "
            "it from a course that `eigenlab init` makes, and carry any edits over."
        )
    return kit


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
            | {"is_drawing": cell.cell_type == "code" and bool(DRAWS.search(cell.model))}
            for e in master.exercises()
            for cell in e.cells
            if cell.role == "manual"
        ],
        "given": sorted(
            {n for c in given for p in statements(c.released) for n in p.functions}
            - functions.keys()
        ),
    }


def _checks_digest(
    course: CourseFolder, assignment: str, masters: list[Master], folder: Path
) -> str:
    """A digest of what checks.json is derived from."""
    kit = [folder / KIT / name for name in _KIT_FILES_THAT_DERIVE]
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
        for name, path in files_under(folder).items()
        if name not in copies
        and not name.startswith(f"{KIT}/")
        and path.suffix not in (".ipynb", ".md")
    }
    outlines = json.dumps([_outline(master) for master in masters])
    return digest(
        [*code, outlines, digest_files(own_files), *(p.read_text("utf-8") for p in inputs)]
    )


def add_checks(course: CourseFolder, assignment: str, masters: list[Master], folder: Path) -> None:
    masters, path = [m for m in masters if m.has_trusted_tests], folder / CHECKS_FILE
    if not (masters and (folder / KIT).exists()):
        return
    # Rounding differs between machines, and a new file makes finished marks stale. So it is
    # rewritten only when its inputs change.
    derived_from = _checks_digest(course, assignment, masters, folder)
    if path.exists() and derived_from.encode() in path.read_bytes():
        return
    exercises = pool.run(derive_checks, masters, bank_files(course.root, assignment), folder)
    sections = {"notebooks": {m.name: _outline(m) for m in masters}, "exercises": exercises}
    text = f'{{"derived_from": "{derived_from}"'
    for title, entries in sections.items():
        rows = ",\n".join(f"{json.dumps(n)}: {json.dumps(entry)}" for n, entry in entries.items())
        text += f', "{title}": {{\n{rows}\n}}'
    path.write_text(f"{text}}}\n")
