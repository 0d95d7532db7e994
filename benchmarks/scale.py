"""How time and memory grow with the class, on an assignment that computes next to nothing."""

import argparse
import shutil
import tempfile
from pathlib import Path

import nbformat
from nbformat.v4 import new_code_cell, new_notebook

from eigenlab.authoring.samples import hand_in
from eigenlab.commands.release import release
from eigenlab.course.folder import CourseFolder
from eigenlab.course.released import Released
from eigenlab.course.template import TEMPLATE

from .measure import measure

_ANSWER = "def double(x):\n    ### BEGIN SOLUTION\n    return 2 * x\n    ### END SOLUTION"
_TEST = "### BEGIN HIDDEN TESTS\nassert double(2) == 4\n### END HIDDEN TESTS"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=[300, 3000])
    print("students  first run  a student  main process  second run")
    for size in parser.parse_args().sizes:
        with tempfile.TemporaryDirectory() as scratch:
            released = _light_assignment(root := Path(scratch))
            for number in range(size):
                answer = f"def double(x):\n    return x + x  # {number}"
                hand_in(released, f"sample-{number}", released.masters[0], {"double": answer})
            first, second = (measure(root, [["eigenlab", "grade", "light"]]) for _ in range(2))
        times = f"{size:8}{first.seconds:9.1f} s{1000 * first.seconds / size:8.0f} ms"
        print(f"{times}{first.main_peak_mb:11.0f} MB{second.seconds:10.1f} s", flush=True)


def _light_assignment(root: Path) -> Released:
    flags = {"schema_version": 3, "grade": False, "solution": False, "locked": False}
    answer = flags | {"grade_id": "double", "solution": True}
    test = flags | {"grade_id": "test_double", "grade": True, "locked": True, "points": 1}
    notebook = new_notebook(metadata={"eigenlab": {"trusted_tests": True}})
    notebook.cells = [
        new_code_cell(_ANSWER, metadata={"nbgrader": answer}),
        new_code_cell(_TEST, metadata={"nbgrader": test}),
    ]
    (root / "source" / "light").mkdir(parents=True)
    nbformat.write(notebook, root / "source" / "light" / "light.ipynb")
    shutil.copy(TEMPLATE / "grader_config.py", root)
    course = CourseFolder(root)
    release(course, "light")
    return Released.load(course, "light")


if __name__ == "__main__":
    main()
