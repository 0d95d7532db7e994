"""Put a release together in a folder of its own, so that the course changes only if it succeeds."""

import re
from dataclasses import dataclass
from itertools import chain, permutations
from pathlib import Path

import nbformat
from nbgrader.utils import ignore_patterns

from ..course.bundle import Bundle
from ..course.folder import CourseFolder
from ..course.frozen import support_files, without_private
from ..course.released import bundle_of
from ..errors import EigenlabError
from ..files import copy_files, files_under, replacing, write_files
from ..notebooks.code import joined, needed, read_by
from ..notebooks.given import statements_down_to
from ..notebooks.master import Master
from .generate import generate
from .kit import add_checks, add_kit
from .leaks import LeakSearch

GAP = "TO DO: test"  # in a drafted test that a person must finish
_GIVE_A_STUB = "Students get this file as it is, so put their stub there, and give --unproved"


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
    _refuse_copies(assignment, masters)
    add_checks(course, assignment, masters, folder)
    return Staged(bundle_of(course, assignment, masters, folder), notebooks)


def _refuse_copies(assignment: str, masters: list[Master]) -> None:
    """Jupyter's Duplicate would double the assignment's points."""
    for one, other in permutations(masters, 2):
        first, second = ({cell.model for cell in each.cells} for each in (one, other))
        if one.name in other.name and len(first & second) > 0.8 * len(first):
            raise EigenlabError(
                f"{assignment} was not released: {other.name}.ipynb is a copy of {one.name}.ipynb, "
                "and would count twice. Move it out of source/ or, if both are meant, rename it."
            )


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
    tests = "\n".join(test.model for master in staged.bundle.masters for test in master.tests)
    if gaps := re.findall(rf"NotImplementedError\(\s*.({GAP} .*).\s*\)", tests):
        raise EigenlabError(f"{name} was not released, since tests are missing. {' '.join(gaps)}")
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
            is_module = place in staged.bundle.students_own
            raise _leak(name, place, f"has {found}", _GIVE_A_STUB if is_module else remedy)


def refuse_solved_modules(
    course: CourseFolder, bundle: Bundle, passed_blank: list[tuple[str, str]]
) -> None:
    """A file that students are to edit is a solution if a test passes with it as it is."""
    for master, test in ((m, t) for m in bundle.masters for t in m.tests):
        if (master.name, test.grade_id) in passed_blank:
            above = needed(list(statements_down_to(master, test)), read_by(test.graded))
            words = re.findall(r"\w+", f"{test.graded} {joined(above)}")
            for file in bundle.students_own:
                is_used = Path(file).stem in words and (bundle.support / file).exists()
                if is_used and f"{bundle.name}/{file}" not in course.about.not_secret:
                    found = f"already passes {master.name_of(test)}"
                    raise _leak(bundle.name, file, found, _GIVE_A_STUB)


def _leak(assignment: str, place: str, found: str, remedy: str) -> EigenlabError:
    return EigenlabError(
        f"{assignment} was not released: {place} {found}. {remedy}; or, if students are "
        f'meant to see that, add "{assignment}/{place}" to c.Course.not_secret.'
    )
