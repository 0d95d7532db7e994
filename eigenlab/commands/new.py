"""Start an assignment of your own: from a solved notebook, or from a small one that works."""

import re
from argparse import ArgumentParser
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import nbformat

from ..authoring.convert.assignment import Converted, Row, convert
from ..authoring.convert.cells import Cell, as_notebook
from ..course.folder import CourseFolder
from ..errors import EigenlabError
from ..files import AnyPath, copy_files, replacing, write_files
from ..notebooks.master import Role
from ..progress import Progress
from ._shared import say, short

_FUNCTION = '''\
## EDIT THIS FUNCTION
def word_counts(text: str) -> dict[str, int]:
    """Return how often each word occurs, in lower case. Words are parted by white space."""
    ### BEGIN SOLUTION
    words = text.lower().split()
    return {word: words.count(word) for word in words}
    ### END SOLUTION'''
_FUNCTION_TEST = """\
# Counting words.
assert word_counts("to be or not to be") == {"to": 2, "be": 2, "or": 1, "not": 1}
### BEGIN HIDDEN TESTS
assert word_counts("Hi  hi\\nHI") == {"hi": 3}
assert word_counts("") == {}
### END HIDDEN TESTS"""
_CLASS = '''\
## EDIT THIS CLASS
class RunningMean:
    """After `add(x)` has been called at least once, `mean` is the mean of all the x so far."""

    ### BEGIN SOLUTION
    def __init__(self) -> None:
        self.count, self.mean = 0, 0.0

    def add(self, x: float) -> None:
        self.count += 1
        self.mean += (x - self.mean) / self.count

    ### END SOLUTION'''
_CLASS_TEST = """\
# Keeping a mean.
running = RunningMean()
running.add(2)
assert isclose(running.mean, 2)
### BEGIN HIDDEN TESTS
running.add(7)
other = RunningMean()
other.add(-1)
assert isclose(running.mean, 4.5)
assert isclose(other.mean, -1)
### END HIDDEN TESTS"""
_ANSWER = """\
=== BEGIN SOLUTION ===

No. The mean so far and the count are enough, so the memory needed does not grow.

**Marking guide.** 2: a count and a mean, or a count and a sum, are enough.
1: the memory needed does not grow with the data.

=== END SOLUTION ==="""


@dataclass
class Conversion:
    notebook: Path
    exercises: list[Row]
    files: list[str]  # those that came along, which students will get


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME")
    parser.add_argument(
        "--from", dest="solved", metavar="FILE", help="a solved notebook: .ipynb, .py or .md"
    )
    parser.add_argument(
        "--exercise",
        dest="exercises",
        metavar="NAME",
        action="append",
        default=[],
        help="a function of FILE for students to write, if it is not marked; may be repeated",
    )


def main(name: str, solved: str | None, exercises: list[str]) -> None:
    if solved is None:
        if exercises:
            raise EigenlabError("--exercise needs a notebook: add --from FILE.")
        say(f"Wrote {short(new(CourseFolder(), name))}.")
        say(f"Next: edit it in JupyterLab, and run `eigenlab release {name}`.")
        return
    progress = Progress("Converting")
    made = new_from(CourseFolder(), name, solved, exercises=exercises, progress=progress)
    width = max(len(row.exercise) for row in [*made.exercises, Row("exercise", 0)])
    say(f"{'exercise':{width}}  points  variants caught  left to do")
    for row in made.exercises:
        caught = f"{row.caught} of {row.tried}" if row.tried else "-"
        say(f"{row.exercise:{width}}  {row.points:6.3g}  {caught:>15}  {row.to_do}".rstrip())
    say(f"\nWrote {short(made.notebook)}.")
    if made.files:
        more = f" and {len(made.files) - 10} more" * (len(made.files) > 10)
        say(f"Students will also get {', '.join(made.files[:10])}{more}.")
    first = "fill each TO DO" if any(row.has_gap for row in made.exercises) else "read its tests"
    say(f"Next: {first} in JupyterLab, and run `eigenlab release {name}`.")


def new(course: CourseFolder, name: str) -> Path:
    """Start an assignment from a small one that works, and return its notebook."""
    _refuse_name(course, name)
    cells = [
        Cell(
            "markdown", f"# {name}\n\nWrite your answers where asked, then run the cell below each."
        ),
        Cell("code", "from math import isclose", name="imports"),
        Cell("markdown", "## A function (3 points)"),
        Cell("code", _FUNCTION, Role.ANSWER, "word_counts"),
        Cell("code", _FUNCTION_TEST, Role.TEST, "test_word_counts", 3),
        Cell("markdown", "## A class (4 points)"),
        Cell("code", _CLASS, Role.ANSWER, "RunningMean"),
        Cell("code", _CLASS_TEST, Role.TEST, "test_RunningMean", 4),
        Cell("markdown", "## A question (3 points)\n\nMust `RunningMean` keep every value? Why?"),
        Cell("markdown", _ANSWER, Role.MANUAL, "memory", 3),
    ]
    return _write(course, name, Converted(cells))


def new_from(
    course: CourseFolder,
    name: str,
    solved: AnyPath,
    *,
    exercises: Sequence[str] = (),
    progress: Progress | None = None,
) -> Conversion:
    """Turn a solved notebook into an assignment, with drafted tests and examples."""
    _refuse_name(course, name)
    if (course.root / "bank" / name).exists():
        raise EigenlabError(f"There is already a bank/{name}/. Move it, or choose another name.")
    try:
        made = convert(course, name, Path(solved), exercises, progress or Progress(silent=True))
    except EigenlabError as error:
        raise EigenlabError(f"{Path(solved).name} was not converted: {error}") from error
    return Conversion(_write(course, name, made), made.rows, list(made.files))


def _refuse_name(course: CourseFolder, name: str) -> None:
    if not re.fullmatch(r"\w[\w.-]{0,99}", name):
        raise EigenlabError(f"{name!r} cannot name an assignment. Use letters, digits, - and _.")
    taken = map(str.casefold, course.assignments())
    if course.path("source", name).exists() or name.casefold() in taken:
        raise EigenlabError(f"There is already an assignment called {name}.")


def _write(course: CourseFolder, name: str, made: Converted) -> Path:
    with replacing(course.path("source", name)) as folder:
        folder.mkdir()
        copy_files(made.files, folder)
        nbformat.write(as_notebook(made.cells), folder / f"{name}.ipynb")
        banks = ((f"{function}.py", text.encode()) for function, text in made.banks.items())
        write_files(course.root / "bank" / name, banks)
    return course.path("source", name) / f"{name}.ipynb"
