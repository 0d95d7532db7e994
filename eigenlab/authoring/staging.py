"""Put a release together in a folder of its own, so that the course changes only if it succeeds."""

from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import nbformat
from nbgrader.utils import ignore_patterns

from ..course.bundle import Bundle
from ..course.folder import CourseFolder
from ..course.frozen import support_files, without_private
from ..course.released import bundle_of
from ..errors import EigenlabError
from ..files import copy_files, files_under, replacing, write_files
from ..notebooks.master import Master
from .generate import generate
from .kit import add_checks, add_kit
from .leaks import LeakSearch


@dataclass
class Staged:
    bundle: Bundle
    notebooks: dict[str, str]  # the students', by their files' names


def stage(course: CourseFolder, assignment: str, folder: Path) -> Staged:
    if "+" in assignment:
        raise EigenlabError(f"nbgrader allows no + in an assignment's name. Rename {assignment}.")
    folder.mkdir(exist_ok=True)
    copy_files(without_private(support_files(course, "source", assignment)), folder)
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


@dataclass
class Handout:
    """What students get. Grading may have more files."""

    notebooks: dict[str, str]
    files: dict[str, Path]
    notes: list[str]

    def write(self, folder: Path) -> None:
        with replacing(folder) as new:
            copy_files(self.files, new)
            write_files(new, ((name, text.encode()) for name, text in self.notebooks.items()))


def handout(course: CourseFolder, staged: Staged) -> Handout:
    """Refuse one that holds a secret, or that nbgrader's exchange would refuse."""
    name, settings = staged.bundle.name, course.directory
    source, files = course.path("source", name), files_under(staged.bundle.support)
    passes_over = ignore_patterns(include=settings.include, max_file_size=settings.max_file_size)
    unsent = [file for file, path in files.items() if passes_over(path.parent, [path.name])]
    files = {file: path for file, path in files.items() if file not in unsent}
    size = sum(p.stat().st_size for p in files.values()) + sum(map(len, staged.notebooks.values()))
    if size > 1000 * settings.max_dir_size:
        raise EigenlabError(
            f"{name} was not released: {size // 1000} kB is over c.CourseDirectory.max_dir_size."
        )
    _refuse_leaks(course, staged, files)
    beside = support_files(course, "source", name)
    left_out = {
        "as c.CourseDirectory.include or max_file_size says": unsent,
        "as dot-files or backups": sorted(beside.keys() - without_private(beside).keys()),
        "since only notebooks at the top of the folder are released": [
            file
            for file in without_private(files_under(source))
            if "/" in file and file.endswith(".ipynb")
        ],
    }
    notes = [f"left out, {why}: {', '.join(names)}" for why, names in left_out.items() if names]
    return Handout(staged.notebooks, files, notes)


def _refuse_leaks(course: CourseFolder, staged: Staged, files: dict[str, Path]) -> None:
    name, masters = staged.bundle.name, staged.bundle.masters
    search = LeakSearch(masters, course.config)
    leaks = chain(
        *(search.in_notebook(m, staged.notebooks[f"{m.name}.ipynb"]) for m in masters),
        ((file, search.in_file(path.read_bytes())) for file, path in files.items()),
    )
    for place, found in leaks:
        if found and f"{name}/{place}" not in course.about.not_secret:
            remedy = "Add it to c.CourseDirectory.ignore" if place in files else "Mend that"
            raise EigenlabError(
                f"{name} was not released: {place} has {found}. {remedy}; or, if students are "
                f'meant to see that, add "{name}/{place}" to c.Course.not_secret.'
            )
