"""The checks as a student meets them, in a released folder with no eigenlab."""

import subprocess
import sys
import zipfile

import pytest

STUDENT = """
import sys
sys.modules["eigenlab"] = sys.modules["nbgrader"] = None
import numpy as np
import labkit
from labkit import check, needs, plots
"""


@pytest.fixture
def folder(real_template, tmp_path):
    with zipfile.ZipFile(real_template.root / "release/pca.zip") as archive:
        archive.extractall(tmp_path)
    return tmp_path / "pca"


def run(folder, code):
    done = subprocess.run(
        [sys.executable, "-c", STUDENT + code],
        cwd=folder,
        capture_output=True,
        text=True,
        timeout=120,
    )
    return done.stdout + done.stderr


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("raise NotImplementedError()", ["○ covariance_matrix: not attempted yet."]),
        ("print('debugging'); return X.T @ X / len(X)", ["✓ covariance_matrix: right so far."]),
        ("X.T @ X", ["it returned nothing", "without a return statement"]),
        ("return X[0]", ["wrong shape", "Expected: shape (2, 2)", "Got:      shape (2,)"]),
        ("return X.T @ X * np.nan", ["holds NaN"]),
        (
            "return X.T @ X / (len(X) - 1)",
            ["Expected: [[1.5", "Got:      [[2.", "dividing by n − 1"],
        ),
        ("X /= len(X) ** 0.5; return X.T @ X", ["changed its argument X"]),
        ("return Y", ["it raised NameError"]),
        ("while True: pass", ["still running", "A loop never ends"]),
    ],
)
def test_a_check_says_what_it_sees(folder, body, expected):
    output = run(folder, f"def covariance_matrix(X):\n    {body}\ncheck('covariance_matrix')")
    assert all(part in output for part in expected), output
    assert "Traceback" not in output and "debugging" not in output


def test_an_unfamiliar_mistake_gets_no_cause(folder):
    output = run(
        folder, "def covariance_matrix(X):\n    return X.T @ X / 7\ncheck('covariance_matrix')"
    )
    assert "wrong value" in output and "Likely cause" not in output


def test_a_check_says_what_it_is_waiting_for_and_the_summary_what_to_hand_in(folder):
    output = run(
        folder,
        "def covariance_matrix(X):\n    raise NotImplementedError\n"
        "def pca_function(X, k):\n    return covariance_matrix(X)\n"
        "check('pca_function')\nlabkit.summary('pca')\nneeds('standardise')",
    )
    assert "waiting for covariance_matrix" in output and "0 of 9 functions" in output
    assert "hand in pca.ipynb and spring.ipynb" in output
    assert "NotAttempted: this cell uses standardise" in output


@pytest.mark.parametrize(
    ("keep", "cause"), [(None, "is missing"), (0, "is damaged"), (500_000, "is damaged")]
)
def test_bad_data_says_what_to_do(folder, keep, cause):
    data = folder / "data/mnist_6000.npz"
    data.unlink() if keep is None else data.write_bytes(data.read_bytes()[:keep])
    assert f"{cause}. Unzip the assignment again" in run(folder, "labkit.load_mnist(5)")


def test_the_data_is_mnist(folder):
    code = "import hashlib\nX, y = labkit.load_mnist()\nprint(hashlib.sha256(np.rint(X * 255).astype('u1')).hexdigest(), y[:5])"
    assert (
        run(folder, code)
        == "a051f814a250d3475151cbde645f82bf0c34cb896bfcfcc2a2214bbcbd1f88ce [5 0 4 1 9]\n"
    )
