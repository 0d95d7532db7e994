"""Put a release together in a folder of its own, so that the course changes only if it succeeds."""

from dataclasses import dataclass
from pathlib import Path

import nbformat

from ..course.bundle import Bundle
from ..course.folder import CourseFolder
from ..course.frozen import support_files
from ..course.released import bundle_of
from ..errors import EigenlabError
from ..files import copy_files
from ..notebooks.master import Master
from .generate import generate
from .kit import add_checks, add_kit


@dataclass
class Staged:
    bundle: Bundle
    notebooks: dict[str, str]  # the students', by their files' names


def stage(course: CourseFolder, assignment: str, folder: Path) -> Staged:
    if "+" in assignment:
        raise EigenlabError(f"nbgrader allows no + in an assignment's name. Rename {assignment}.")
    folder.mkdir(exist_ok=True)
    copy_files(support_files(course, "source", assignment), folder)
    masters, notebooks = list[Master](), {}
    for path in sorted(course.path("source", assignment).glob("[!.]*.ipynb")):
        try:
            notebook = nbformat.read(path, as_version=4)
            add_kit(course, [c.source for c in notebook.cells if c.cell_type == "code"], folder)
            master, notebooks[path.name] = generate(course, assignment, path.stem, notebook, folder)
        except EigenlabError:
            raise
        except Exception as error:  # nbgrader's steps raise many kinds, and some hide the cause
            is_vague = "metadata may be corrupted" in str(error)
            reason = str(error.__context__ if is_vague else error).strip().partition("\n")[0]
            raise EigenlabError(f"{assignment} was not released: {path.name}: {reason}") from error
        masters.append(master)
    add_checks(course, assignment, masters, folder)
    return Staged(bundle_of(course, assignment, masters, folder), notebooks)
