"""Small courses and hand-ins for the tests."""

import contextlib
import copy
import csv
import io
import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path
from unittest import mock

import nbformat
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook
from traitlets.config import Config

from eigenlab import cli, sandbox
from eigenlab.authoring.samples import model_answers
from eigenlab.course.folder import CourseFolder
from eigenlab.course.released import Released
from eigenlab.course.template import TEMPLATE
from eigenlab.hooks import plug_in
from eigenlab.kernel import pool
from eigenlab.marks.standings import read_standings

REPO = Path(__file__).resolve().parents[1]
BIN = Path(sys.executable).parent
HAS_SANDBOX = any(not backend.missing() for backend in sandbox.BACKENDS.values())
SECRET = "secret_expectation = 7351"

DOUBLE = "def double(x):\n    return 2 * x"
QUADRUPLE = "def quadruple(x):\n    return double(double(x))"
RIGHT = {"double": DOUBLE, "quadruple": QUADRUPLE, "explain": "Because doubling adds it twice."}


def graded_cell(make, grade_id, source, **flags):
    metadata = {"grade": False, "locked": False, "solution": False, "task": False}
    metadata |= {"grade_id": grade_id, "schema_version": 3, **flags}
    return make(source, id=grade_id, metadata={"nbgrader": metadata})


def answer_cell(source):
    signature, body = source.split("\n", 1)
    text = f"{signature}\n    ### BEGIN SOLUTION\n{body}  # model\n    ### END SOLUTION"
    return graded_cell(new_code_cell, signature[4:].split("(")[0], text, solution=True)


def hidden(test):
    return f"### BEGIN HIDDEN TESTS\n{test}\n### END HIDDEN TESTS"


def hidden_test_cell(grade_id, points, test):
    text = f"# What {grade_id} is about.\n{hidden(test)}"
    return graded_cell(new_code_cell, grade_id, text, grade=True, locked=True, points=points)


def exercise_cells(name, given, model, test, points=1):
    """A given cell, an answer and a test. The answer's cell is called `name`."""
    answer = f"### BEGIN SOLUTION\n{model}\n### END SOLUTION"
    return [
        graded_cell(new_code_cell, f"given-{name}", given, locked=True),
        graded_cell(new_code_cell, name, answer, solution=True),
        graded_cell(new_code_cell, f"check-{name}", test, grade=True, locked=True, points=points),
    ]


def notebook_of(cells, trusted=False):
    kernel = {"display_name": "Python 3", "language": "python", "name": "python3"}
    extra = {"eigenlab": {"trusted_tests": True}} if trusted else {}
    return new_notebook(cells=cells, metadata={"kernelspec": kernel, **extra})


def small_notebook(trusted):
    """6 automatic points and 4 written ones."""
    setup = (
        "import numpy as np\nfrom numpy.testing import assert_allclose\n\nsample = np.arange(3.0)"
    )
    guide = "=== BEGIN SOLUTION ===\n\nModel prose, $x^2$.\n\n**Marking guide.** 4: says twice.\n\n=== END SOLUTION ==="
    return notebook_of(
        [
            new_markdown_cell("# Doubling\n\nRecall that $2x = x + x$.", id="title"),
            graded_cell(new_code_cell, "setup", setup, locked=True),
            answer_cell(DOUBLE),
            hidden_test_cell(
                "test_double", 2, f"{SECRET}\nassert double(3675.5) == secret_expectation"
            ),
            hidden_test_cell(
                "test_double_arrays", 1, "assert_allclose(double(sample.copy()), [0, 2, 4])"
            ),
            new_markdown_cell("Now do it again.", id="again"),
            answer_cell(QUADRUPLE),
            hidden_test_cell(
                "test_quadruple", 3, "assert_allclose(quadruple(sample + 1), [4, 8, 12])"
            ),
            new_markdown_cell("Why does it work?", id="question"),
            graded_cell(new_markdown_cell, "explain", guide, grade=True, solution=True, points=4),
        ],
        trusted,
    )


def eigenlab(root, *arguments):
    """Run a command in this process, sharing one fork server. Returns its status and output."""
    output = io.StringIO()
    with (
        contextlib.chdir(root),
        contextlib.redirect_stdout(output),
        contextlib.redirect_stderr(output),
        mock.patch.object(pool, "stop"),
    ):
        try:
            status = cli.main([str(argument) for argument in arguments])
        except SystemExit as stopped:
            status = stopped.code
    return status, output.getvalue()


def program(root, name, *arguments, **options):
    """Run one of the environment's programs, as a user who has not activated it would."""
    environment = {**os.environ, "PATH": os.defpath, **options.pop("env", {})}
    environment.pop("PYTEST_CURRENT_TEST", None)  # ipykernel behaves differently where it is set
    return subprocess.run(
        [BIN / name, *map(str, arguments)],
        cwd=root,
        env=environment,
        text=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        timeout=3600,
        **options,
    )


class Classroom:
    """A course folder, and one assignment in it."""

    def __init__(self, root, assignment):
        self.root, self.assignment = Path(root), assignment
        # The tests' hand-ins are our own, and those that try the sandbox are skipped without it.
        if not HAS_SANDBOX and (self.root / "grader_config.py").exists():
            self.configure("c.Sandbox.required = False")

    @classmethod
    def create(cls, root, assignment="hw", notebooks=None, files=None, settings=()):
        source = Path(root, "source", assignment)
        source.mkdir(parents=True)
        for name in ("grader_config.py", "nbgrader_config.py"):
            shutil.copy(TEMPLATE / name, root)
        for name, notebook in (notebooks or {"work": small_notebook(True)}).items():
            nbformat.write(notebook, source / f"{name}.ipynb")
        for name, text in (files or {}).items():
            (source / name).write_text(text)
            (source / name).chmod(0o755 if text.startswith("#!") else 0o644)
        classroom = cls(root, assignment)
        classroom.configure(*settings)
        classroom.ok("release")
        return classroom

    def copy_to(self, root, assignment=None):
        shutil.copytree(self.root, root)
        return Classroom(root, assignment or self.assignment)

    def run(self, command, *arguments):
        return eigenlab(self.root, command, self.assignment, *arguments)

    def ok(self, command, *arguments):
        status, output = self.run(command, *arguments)
        assert status == 0, output
        return output

    def refuses(self, command, *arguments):
        status, output = self.run(command, *arguments)
        assert status not in (0, None) and len(output.strip().splitlines()) == 1, output
        return output

    def configure(self, *lines):
        with (self.root / "grader_config.py").open("a") as file:
            file.write("\n".join(lines) + "\n")

    def nbgrader_config(self):
        plug_in(config := Config(), self.root)
        return config

    def released(self):
        return Released.load(CourseFolder(self.root), self.assignment)

    def filled(self, answers=RIGHT, name="work"):
        """The released notebook as a dictionary, with these cells' sources replaced."""
        notebook = json.loads(
            (self.root / "release" / self.assignment / f"{name}.ipynb").read_text()
        )
        for cell in notebook["cells"]:
            grade_id = cell["metadata"].get("nbgrader", {}).get("grade_id")
            cell["source"] = answers.get(grade_id, "".join(cell["source"]))
        return notebook

    def hand_in(self, student, content=None, name="work.ipynb"):
        path = self.root / "submitted" / student / self.assignment / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(as_bytes(self.filled() if content is None else content))
        return path

    def hand_in_model(self, student, **replaced):
        for master in self.released().masters:
            notebook = self.filled(model_answers(master) | replaced, master.name)
            self.hand_in(student, notebook, f"{master.name}.ipynb")

    def standings(self):
        return {standing.student: standing for standing in read_standings(self.released()).students}

    def grade(self, *arguments):
        self.ok("grade", *arguments)
        return self.standings()

    def exported(self):
        self.ok("export", "--output", "marks.csv")
        with (self.root / "marks.csv").open(newline="", encoding="utf-8") as file:
            return {row["student_id"]: row for row in csv.DictReader(file)}

    def graded_text(self, student, name="work"):
        return (self.root / "autograded" / student / self.assignment / f"{name}.ipynb").read_text()

    def gradebook(self):
        return CourseFolder(self.root).gradebook()

    def mark(self, student, points, comment=None, cell="explain", notebook="work"):
        """What Formgrader does when a marker enters a mark."""
        with self.gradebook() as gradebook:
            grade = gradebook.find_grade(cell, notebook, self.assignment, student)
            grade.manual_score, grade.needs_manual_grade = points, False
            if comment:
                gradebook.find_comment(
                    cell, notebook, self.assignment, student
                ).manual_comment = comment
            gradebook.db.commit()

    def edit_source(self, old, new, name="work"):
        path = self.root / "source" / self.assignment / f"{name}.ipynb"
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))


def as_bytes(content):
    return content if isinstance(content, bytes) else json.dumps(content, indent=1).encode()


def position(notebook, cell_id):
    return [cell.get("id") for cell in notebook["cells"]].index(cell_id)


def cell(notebook, cell_id):
    return notebook["cells"][position(notebook, cell_id)]


def insert(notebook, after, source, cell_type="code"):
    make = new_code_cell if cell_type == "code" else new_markdown_cell
    notebook["cells"].insert(position(notebook, after) + 1, copy.deepcopy(dict(make(source))))
    return notebook


def zipped(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, as_bytes(data))
    return content.getvalue()
