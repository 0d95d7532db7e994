"""Start an assignment of your own, from a small one that works."""

import re
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

import nbformat
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from ..course.folder import CourseFolder
from ..errors import EigenlabError
from ..files import replacing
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


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME")


def main(name: str) -> None:
    say(f"Wrote {short(new(CourseFolder(), name))}.")
    say(f"Next: edit it in JupyterLab, and run `eigenlab release {name}`.")


def new(course: CourseFolder, name: str) -> Path:
    """Start an assignment from a small one that works, and return its notebook."""
    if not re.fullmatch(r"\w[\w.-]{0,99}", name):
        raise EigenlabError(f"{name!r} cannot name an assignment. Use letters, digits, - and _.")
    folder = course.path("source", name)
    if folder.exists() or name.casefold() in map(str.casefold, course.assignments()):
        raise EigenlabError(f"There is already an assignment called {name}.")
    test = {"grade": True, "locked": True}
    cells = [
        new_markdown_cell(
            f"# {name}\n\nWrite your answers where asked, then run the cell below each.", id="title"
        ),
        _graded(new_code_cell, "imports", "from math import isclose", locked=True),
        new_markdown_cell("## A function (3 points)", id="about-the-function"),
        _graded(new_code_cell, "word_counts", _FUNCTION, solution=True),
        _graded(new_code_cell, "test_word_counts", _FUNCTION_TEST, points=3, **test),
        new_markdown_cell("## A class (4 points)", id="about-the-class"),
        _graded(new_code_cell, "RunningMean", _CLASS, solution=True),
        _graded(new_code_cell, "test_RunningMean", _CLASS_TEST, points=4, **test),
        new_markdown_cell(
            "## A question (3 points)\n\nMust `RunningMean` keep every value? Why?", id="question"
        ),
        _graded(new_markdown_cell, "memory", _ANSWER, solution=True, grade=True, points=3),
    ]
    kernel = {"display_name": "Python 3", "language": "python", "name": "python3"}
    metadata = {"kernelspec": kernel, "eigenlab": {"trusted_tests": True}}
    with replacing(folder / f"{name}.ipynb") as path:
        nbformat.write(new_notebook(cells=cells, metadata=metadata), path)
    return folder / f"{name}.ipynb"


def _graded(make: Any, grade_id: str, source: str, **flags: Any) -> Any:
    plain = dict.fromkeys(("grade", "locked", "solution", "task"), False)
    nbgrader = {**plain, "grade_id": grade_id, "schema_version": 3, **flags}
    return make(source, id=grade_id, metadata={"nbgrader": nbgrader})
