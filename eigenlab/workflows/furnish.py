"""Put the kit, the data and the self-checks beside the notebooks that use them."""

import json
from pathlib import Path

from ..course.bank import bank_files
from ..course.folder import Course
from ..errors import EigenlabError
from ..execution import pool
from ..files import copy_files, digest, digest_files, files_under, replacing
from ..notebooks.master import Master
from ..notebooks.source import read_master
from .fingerprints import derive_checks

KIT = "labkit"
CHECKS_FILE = "checks.json"


def source_masters(course: Course, assignment: str) -> list[Master]:
    paths = sorted(course.path("source", assignment).glob("*.ipynb"))
    return [read_master(path, course.config) for path in paths]


def furnish(course: Course, assignment: str, source: Path | None = None) -> None:
    """`source` is a copy of source/<assignment>/ to furnish in its place."""
    masters = source_masters(course, assignment)
    if not any(KIT in c.released for m in masters for c in m.cells if c.cell_type == "code"):
        return
    source = source or course.path("source", assignment)
    if not (kit := files_under(course.root / KIT)):
        raise EigenlabError(f"{assignment} uses {KIT}, but the course has no {KIT}/ folder.")
    if digest_files(kit) != digest_files(files_under(source / KIT)):
        with replacing(source / KIT) as new:
            copy_files(kit, new)
            for path in files_under(new).values():
                path.chmod(0o444)  # an edit here would be lost
    copy_files(files_under(course.root / "data"), source / "data")
    _update_checks(course, assignment, [m for m in masters if m.has_trusted_tests], source)


def checks_digest(course: Course, assignment: str, masters: list[Master]) -> str:
    """A digest of what checks.json is derived from."""
    models = [f"{m.name} {cell.model}" for m in masters for cell in m.functions.values()]
    inputs = [*bank_files(course.root, assignment).values(), course.root / KIT / "outcomes.py"]
    return digest([*models, *(path.read_text("utf-8") for path in inputs)])


def _update_checks(course: Course, assignment: str, masters: list[Master], source: Path) -> None:
    # Rounding differs between machines, so the file is rewritten only when its inputs change.
    derived_from = checks_digest(course, assignment, masters)
    if masters and not _mentions(source / CHECKS_FILE, derived_from):
        exercises = pool.run(derive_checks, masters, bank_files(course.root, assignment), source)
        rows = [f"{json.dumps(name)}: {json.dumps(entry)}" for name, entry in exercises.items()]
        body = ",\n".join(rows)
        with replacing(source / CHECKS_FILE) as new:
            new.write_text(f'{{"derived_from": "{derived_from}", "exercises": {{\n{body}\n}}}}\n')


def _mentions(path: Path, text: str) -> bool:
    return path.exists() and text.encode() in path.read_bytes()
