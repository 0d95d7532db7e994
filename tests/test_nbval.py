"""nbval runs every notebook: the source, the release, and a graded all-right sample."""

import json
import re

import pytest

from eigenlab.kernel.pool import KERNEL_ENVIRONMENT

from .quick_start import ABSENT
from .support import BIN, REPO, Classroom, program

pytestmark = pytest.mark.slow


def nbval(root, *paths):
    speed = {
        name: value
        for name, value in KERNEL_ENVIRONMENT.items()
        if re.search("THREADS|MALLOC", name)
    }
    environment = {**speed, "PATH": f"{BIN}:/usr/bin:/bin", "PYTHONPATH": ABSENT}
    options = ["--nbval-lax", "--nbval-current-env", "-q", "--color=no", "-p", "no:cacheprovider"]
    return program(root, "pytest", *options, *paths, env=environment)


def count_code_cells(paths):
    cells = [cell for path in paths for cell in json.loads(path.read_text())["cells"]]
    return sum(cell["cell_type"] == "code" for cell in cells)


@pytest.fixture(scope="module")
def demonstrated(real_template, tmp_path_factory):
    root = real_template.copy_to(tmp_path_factory.mktemp("nbval") / "course").root
    for room in (Classroom(root, "pca"), Classroom(root, "nmf")):
        room.hand_in_model("sample-all-right")
        room.grade()
    return root


@pytest.mark.parametrize("folder", ["source", "autograded/sample-all-right"])
def test_solved_notebooks_run_with_no_error(demonstrated, folder):
    notebooks = list(demonstrated.glob(f"{folder}/*/*.ipynb"))
    done = nbval(demonstrated, *notebooks)
    assert len(notebooks) == len(list(REPO.glob("source/*/*.ipynb"))) >= 3
    assert done.returncode == 0 and f"{count_code_cells(notebooks)} passed" in done.stdout, (
        done.stdout
    )


def test_released_notebooks_run_to_the_end(real_template):
    notebooks = list(real_template.root.glob("release/*/*.ipynb"))
    done = nbval(real_template.root, *notebooks)
    assert done.returncode == 0 and f"{count_code_cells(notebooks)} passed" in done.stdout, (
        done.stdout
    )


def test_a_broken_solution_turns_nbval_red(pca):
    pca.edit_source(
        "return singular_values**2 / len(X)", "return singular_values / len(X)", "spring"
    )
    # This one passes its check and its tests, and breaks only in a given cell.
    pca.edit_source(
        "return float(np.var(", "assert len(X) != 150, 'brittle'; return float(np.var(", "spring"
    )
    done = nbval(pca.root, "source/pca/spring.ipynb")
    assert done.returncode == 1 and "Not equal to tolerance" in done.stdout
    assert (
        "AssertionError\x1b[39m: brittle" in done.stdout or "AssertionError: brittle" in done.stdout
    )


def test_a_broken_given_cell_turns_nbval_red_in_the_release_too(pca):
    pca.edit_source("plots.cloud(readings)", "plots.cloud(redings)", "spring")
    pca.ok("release")
    done = nbval(pca.root, "release/pca/spring.ipynb")
    assert done.returncode == 1 and "1 failed" in done.stdout and "redings" in done.stdout
