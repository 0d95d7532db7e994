"""Notebooks that name another kernel: a second Python environment, and R."""

import importlib.util
import json
import os
import subprocess
import sys
import sysconfig
from pathlib import Path

import nbformat
import pytest
from jupyter_client.kernelspec import KernelSpecManager
from nbformat.v4 import new_notebook

from .plain import automatic_marks, plain_course
from .support import HAS_SANDBOX, Classroom, exercise_cells, hidden, insert, notebook_of

pytestmark = pytest.mark.slow
needs_r = pytest.mark.skipif(
    "ir" not in KernelSpecManager().find_kernel_specs() and not os.getenv("EIGENLAB_REQUIRE_R"),
    reason="needs R's kernel",
)


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    """A second Python, which borrows this one's ipykernel, and alone has `course_tools`."""
    root = tmp_path_factory.mktemp("environment")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", root / "env"], check=True)
    (packages,) = root.glob("env/lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    (packages / "course_tools.py").write_text("FACTOR = 2")
    launch = ["-m", "ipykernel_launcher", "-f", "{connection_file}"]
    commands = {"course-env": [str(root / "env/bin/python"), *launch]}
    commands |= {"same": [sys.executable, *launch], "broken": [sys.executable, "-m", "no_launcher"]}
    for name, command in commands.items():
        (root / "kernels" / name).mkdir(parents=True)
        spec = {"argv": command, "display_name": name, "language": "python"}
        (root / "kernels" / name / "kernel.json").write_text(json.dumps(spec))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("JUPYTER_PATH", str(root))
        yield root


def in_kernel(name, cells, language="python"):
    kernel = {"display_name": name, "language": language, "name": name}
    return {"work": new_notebook(cells=cells, metadata={"kernelspec": kernel})}


def totals(standings):
    return {student: standing.result.automatic for student, standing in standings.items()}


DOUBLE = "def double(x):\n    return FACTOR * x"
PYTHON = [
    *exercise_cells(
        "double", "from course_tools import FACTOR", DOUBLE, hidden("assert double(41) == 82"), 2
    ),
    *exercise_cells("some", "0;", "some = [1, 2]", hidden("len(some) / 2"), 1),
    *exercise_cells("quiet", "", "quiet = 1", hidden("assert quiet\n0;"), 4),
]
RIGHT = {"double": DOUBLE, "some": "some = [1, 2];", "quiet": "quiet = 1"}


@pytest.fixture(scope="module")
def python_template(environment, tmp_path_factory):
    return Classroom.create(
        tmp_path_factory.mktemp("python"),
        notebooks=in_kernel("course-env", PYTHON),
        settings=["c.Limits.cell_seconds = 2"],
    )


def test_a_second_python_gives_nbgraders_marks(python_template, tmp_path):
    room = python_template.copy_to(tmp_path / "course")
    warns = "def double(x):\n    __import__('warnings').warn('mind')\n    return 2 * x"
    pooled = "from multiprocessing import Pool\nwith Pool(2) as p: quiet = p.map(print, 'ab')"
    room.hand_in("right", room.filled(RIGHT | {"quiet": pooled}))
    room.hand_in("partly", room.filled({"double": warns, "some": "some = [1];"}))
    standings = room.grade()
    assert totals(standings) == {"right": 7, "partly": 0.5}
    assert automatic_marks(room.root, "hw") == plain_course(room, tmp_path / "plain")
    assert "only by writing to stderr" in room.ok("status")
    assert "hidden tests run in the student's kernel" in room.ok("release")
    assert "the kernel course-env" in room.refuses("gradescope", "--output", "autograder.zip")


def test_it_has_the_same_sandbox_limits_and_seeds(python_template, tmp_path):
    room = python_template.copy_to(tmp_path / "course")
    reads = f"open({str(room.root / 'source/hw/work.ipynb')!r}).read(); quiet = 1"
    looks = "quiet = not any('double(4' + '1)' in cell for cell in In)"
    draws = "import numpy as np, random; print(np.random.default_rng().random(), random.random())"
    loops = insert(room.filled(RIGHT | {"quiet": looks}), "double", "while True: pass")
    ends = insert(room.filled(RIGHT | {"quiet": reads}), "double", "import os; os._exit(1)")
    for student, notebook in (("loops", loops), ("ends", ends)):
        room.hand_in(student, insert(notebook, "check-quiet", draws))
    assert totals(room.grade()) == {"loops": 7, "ends": 3 if HAS_SANDBOX else 7}
    assert "ran past the time limit" in room.graded_text("loops")
    first, second = (json.loads(room.graded_text(s))["cells"][-1] for s in ("loops", "ends"))
    assert first["outputs"] == second["outputs"] and first["outputs"][0]["text"].startswith("0.")


@needs_r
def test_r_gives_nbgraders_marks(tmp_path):
    model = "half <- function(x) {\n  x / 2\n}"
    cells = [
        *exercise_cells("half", "data <- c(2, 4)", model, hidden("stopifnot(half(8) == 4)"), 2),
        *exercise_cells("total", "plot(data)", "total <- sum(data)", "stopifnot(total == 6)", 1),
    ]
    room = Classroom.create(tmp_path / "course", notebooks=in_kernel("ir", cells, "R"))
    room.hand_in("right", room.filled({"half": model, "total": "total <- 6"}))
    room.hand_in("partly", room.filled({"half": "half <- function(x) {", "total": "total = 6"}))
    assert totals(room.grade()) == {"right": 3, "partly": 1}
    assert automatic_marks(room.root, "hw") == plain_course(room, tmp_path / "plain")
    assert '"image/png"' in room.graded_text("right")
    room.ok("feedback")
    page = (room.root / "feedback/partly/hw/work.html").read_text()
    assert "the test failed" in page.lower() and "Python" not in page and "half(8)" not in page


def test_a_kernel_that_cannot_serve_is_refused_by_name(environment, small):
    path = small.root / "source/hw/work.ipynb"
    notebook = nbformat.read(path, as_version=4)

    def name_kernel(name):
        notebook.metadata.kernelspec.name = name
        nbformat.write(notebook, path)

    name_kernel("absent")
    assert "The kernel absent is not installed" in small.refuses("release")
    notebook.metadata.eigenlab.trusted_tests = False
    name_kernel("broken")
    assert "No module named no_launcher" in small.refuses("release")
    notebook.metadata.eigenlab.trusted_tests = True
    name_kernel("course-env")
    assert "trusted tests" in small.refuses("release")
    small.configure("c.Execute.kernel_name = 'same'")
    assert "student's kernel" not in small.ok("release")


@pytest.mark.skipif(not HAS_SANDBOX, reason="this system has no sandbox")
def test_a_shared_folder_can_be_read_once_it_is_named_and_never_written(tmp_path):
    (shared := tmp_path / "shared").mkdir()
    (shared / "n.txt").write_text("7")
    model = f"n = open({str(shared / 'n.txt')!r}).read()"
    notebooks = {"work": notebook_of(exercise_cells("n", "", model, "assert n == '7'"))}
    setting = f"c.Sandbox.readable = [{str(shared)!r}]"
    room = Classroom.create(tmp_path / "course", notebooks=notebooks, settings=[setting])
    room.hand_in("writes", room.filled({"n": f"{model}\nopen({str(shared / 'n.txt')!r}, 'w')"}))
    assert totals(room.grade()) == {"writes": 1} and (shared / "n.txt").read_text() == "7"
    for folder in (tmp_path, room.root / "source/hw", Path("shared")):
        room.configure(f"c.Sandbox.readable = [{str(folder)!r}]")
        assert "c.Sandbox.readable" in room.refuses("grade")
    room.configure("c.Sandbox.readable = []")
    assert "was not released" in room.refuses("release")


@pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="needs PyTorch")
def test_pytorchs_data_loaders_have_workers(tmp_path):
    model = "total = sum(b.sum() for b in DataLoader(torch.arange(9), 2, num_workers=2))"
    given = "import torch\nfrom torch.utils.data import DataLoader"
    cells = exercise_cells("total", given, model, "assert total == 36")
    room = Classroom.create(tmp_path, notebooks={"work": notebook_of(cells)})
    room.hand_in("right", room.filled({"total": model}))
    assert totals(room.grade()) == {"right": 1}
