"""The kit as a student meets it, in a released folder with no eigenlab."""

import datetime
import json
import os
import re
import shutil
import subprocess
import sys
import zipfile
from decimal import Decimal
from fractions import Fraction

import nbformat
import numpy as np
import pandas as pd
import pytest
from jupyter_client.manager import start_new_kernel
from nbformat.v4 import new_code_cell, new_markdown_cell
from scipy import sparse
from sklearn.preprocessing import minmax_scale

import labkit
from labkit._literals import restored, stored
from labkit._plain import same

from .support import (
    REPO,
    Classroom,
    answer_cell,
    graded_cell,
    hidden_test_cell,
    notebook_of,
    program,
)

pytestmark = pytest.mark.slow

STUDENT = """
import sys
sys.modules["eigenlab"] = sys.modules["nbgrader"] = None
import numpy as np
import labkit
from labkit import check, needs
"""


def unzipped(template, into):
    with zipfile.ZipFile(template.root / "release/pca.zip") as archive:
        archive.extractall(into)
    return into / "pca"


@pytest.fixture
def folder(real_template, tmp_path):
    return unzipped(real_template, tmp_path)


def run(folder, code, before=""):
    (folder / "script.py").write_text(before + STUDENT + code, "utf-8")
    done = subprocess.run(
        [sys.executable, "-B", "script.py"], cwd=folder, capture_output=True, text=True, timeout=120
    )
    return done.stdout + done.stderr


def checked(folder, answers):
    """What the check prints for each answer, on one line."""
    code = "".join(
        f"{a}\ncheck({re.match(r'def (.*?)[(]', a)[1]!r})\nprint('@@@')\n" for a in answers
    )
    outputs = [" ".join(part.split()) for part in run(folder, code).split("@@@")]
    assert len(outputs) == len(answers) + 1 and not outputs[-1], outputs[-1]
    return dict(zip(answers, outputs, strict=False))


COVARIANCE = "def covariance_matrix(X):\n    "
VARIANCE = "def variance_along(X, u):\n    "
CAMERA = "def camera_view(positions, rotation, scale):\n    "
AXES = "def principal_axes(C):\n    w, V = np.linalg.eigh(C)\n    "
SAYINGS = {
    COVARIANCE + "raise NotImplementedError()": ["○ covariance_matrix: not attempted yet."],
    COVARIANCE + "print('debugging'); return X.T @ X / len(X)": ["✓ covariance_matrix: right so"],
    COVARIANCE + "raise NotImplementedError()\n    return X.T @ X / len(X)": [
        "still above your code"
    ],
    COVARIANCE + "X.T @ X": ["it returned nothing", "without a return statement"],
    COVARIANCE + "return print(X)": ["What the function returns is None"],
    COVARIANCE + "return X[0]": ["wrong shape", "Expected: shape (2, 2)", "Got: shape (2,)"],
    COVARIANCE + "return X.T @ X * np.nan": ["holds NaN"],
    COVARIANCE + "return X.T @ X / (len(X) - 1)": [
        "Expected: [[1.5",
        "Got: [[2.",
        "dividing by n − 1",
    ],
    COVARIANCE + "X /= len(X) ** 0.5; return X.T @ X": ["changed its argument X"],
    COVARIANCE + "return Y": ["it raised NameError", "Nothing is called `Y`"],
    COVARIANCE + "while True: pass": ["still running", "A loop never ends"],
    COVARIANCE + "return X.T @ X / X.size": ["right but for a factor"],
    COVARIANCE + "return X.T * X / len(X)": ["Look at: X.T * X", "of the wrong kind"],
    COVARIANCE + "return X.T * (X + 1)": ["X.T is (2, 4), and X + 1 is (4, 2)", "do not fit"],
    COVARIANCE + "return np.tril(X.T @ X) / len(X)": ["`tril` does not belong"],
    VARIANCE + "return np.var(X @ u / np.linalg.norm(u), keepdims=True)": ["✓"],
    VARIANCE + "return np.var(X @ u / np.linalg.norm(u)) * np.log(2)": ["A factor does not belong"],
    VARIANCE + "return np.var(X * u / np.linalg.norm(u))": ["Look at: X * u", "of the wrong kind"],
    VARIANCE + "return np.mean((X - X.mean(0)) @ u) ** 2 / (u @ u)": ["cause: The operations"],
    COVARIANCE + "return sum(x @ x.T for x in X) / len(X)": ["x @ x.T", "their outer product"],
    COVARIANCE + "return X.T @ X / X.shape ** 1": ["Look at: X.shape", "This tuple"],
    "def explained_variance(e, total):\n    return [0] + np.cumsum(e) / total": [
        "`[0] + array` would only add 0",
        "cause: The entry for no components is missing",
    ],
    # One trial edit returns np.r_ itself, which NumPy takes for a sequence without end.
    "def explained_variance(e, total):\n    return np.r_[1, np.cumsum(e) / total]": ["A number"],
    CAMERA + "return (positions @ rotation.T)[:, :2] / scale": ["A multiplication and a division"],
    CAMERA + "return scale * (positions @ rotation.T)[::-1, :2]": ["reverse order"],
    AXES + "return w[::-1] ** 2, V[:, ::-1]": ["Look at: w[::-1] ** 2", "A power does not"],
    AXES + "return w[::-1].tolist(), V[:, ::-1] + 0j": ["✓"],
    AXES + "p = sorted(zip(w, V.T))[::-1]\n    return w[::-1], np.transpose([v for _, v in p])": [
        "two equal eigenvalues",
        "Sort by the eigenvalue alone",
    ],
    "def select_digits(X, y, digits, n):\n    i = np.hstack([np.where(y == d)[0][:n] for d in digits])\n"
    "    return X[i], y[i] + 1": ["Expected: [5 5 7 7]", "Got: [6 6 8 8]"],
    "def standardise(X):\n    return (X - X.mean(0)) / (X.std(0) + 1e-6)": ["✓"],
    "def standardise(X):\n    return (X - X.mean(0)) / np.sqrt(X.var(0) + 1e-6)": ["✗", "guard"],
}
UNFAMILIAR = COVARIANCE + "return np.sin(np.exp(X.T @ X) % 7) + 3"


@pytest.fixture(scope="module")
def sayings(real_template, tmp_path_factory):
    folder = unzipped(real_template, tmp_path_factory.mktemp("sayings"))
    return checked(folder, [*SAYINGS, UNFAMILIAR])


@pytest.mark.parametrize("answer", SAYINGS)
def test_a_check_says_what_it_sees(sayings, answer):
    assert all(part in sayings[answer] for part in SAYINGS[answer]), sayings[answer]
    assert "debugging" not in sayings[answer]


def test_a_check_neither_guesses_nor_shows_the_mended_code(sayings):
    assert "wrong value" in sayings[UNFAMILIAR] and "Likely cause" not in sayings[UNFAMILIAR]
    assert "X.T @ X" not in sayings[COVARIANCE + "return X.T * X / len(X)"]


def test_code_that_writes_files_is_not_edited_and_run(folder):
    body = "open('calls', 'a').write('x')\n    return X.T * X / len(X)"
    assert "Look at" not in checked(folder, [COVARIANCE + body])[COVARIANCE + body]
    assert len((folder / "calls").read_text()) < 10


def test_a_check_finds_a_function_under_another_name_and_says_what_it_waits_for(folder):
    output = run(
        folder,
        "def standardize(X):\n    return X\n"
        "def cov(X):\n    return X.T @ X / len(X)\n"
        "print(labkit.diagnose_in(globals(), 'standardise'))\n"
        "check('covariance_matrix')\ncheck('reconstruct')\n"
        "def covariance_matrix(X):\n    raise NotImplementedError\n"
        "def pca_function(X, k):\n    return covariance_matrix(X)\n"
        "check('pca_function')",
    )
    assert "kind='misnamed'" in output and "named standardize. Rename it standardise." in output
    assert "named cov. Rename it covariance_matrix." in output
    assert "○ reconstruct: not attempted" in output and "waiting for covariance_matrix" in output


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda a: -a, "opposite sign"),
        (lambda a: a.T, "transposed"),
        (lambda a: a * 7.31, "right but for a factor."),
        (lambda a: a + 7.31, "added throughout"),
        (lambda a: a * [7.31, 2, 9], "a factor in each column"),
        (lambda a: a[[1, 0, 3, 4, 2]], "in the wrong order"),
        (lambda a: np.where(a > 1, np.nan, a), "NaN"),
        (lambda a: a[:, :2], "stops short"),
        (lambda a: np.cos(a[:4]), "the wrong shape"),
    ],
)
def test_a_failed_comparison_has_a_symptom_that_quotes_no_value(change, words):
    expected = np.random.default_rng(0).normal(size=(5, 3))
    sentence = labkit.relate(change(expected), expected)
    assert words in sentence and not re.search(r"\d", sentence)
    assert labkit.relate(expected.tolist(), expected) == ""
    assert symptom(labkit.call(change, expected), expected) == sentence


def symptom(actual, expected, compare=labkit.assert_close):
    with pytest.raises(AssertionError) as raised:
        compare(actual, expected)
    return raised.value.symptom


def test_a_symptom_names_no_type():
    class Hidden_7_31: ...

    for result in (None, Hidden_7_31(), {1}, "text"):
        assert labkit.relate(result, [1, 2]) == "The result is not of the type that is asked for."


def test_a_symptom_is_true_of_the_result_itself_or_is_not_given():
    X = np.repeat([[0.0], [1.0], [2.0]], 30, axis=1)
    dealt = labkit.call(np.random.default_rng(0).permutation, X)
    assert symptom(np.unique(dealt, axis=1, return_counts=True)[1], np.full(6, 5)) == ""
    scaled = labkit.call(minmax_scale, [[0.3, 0.2, 0.4], [0.3, 0.6, 0.5]])
    assert symptom(scaled, [[0.25, 0, 0.5], [0.25, 1, 0.75]]) == ""
    assert symptom(labkit.call(float, 4), 2) == ""
    _, second = labkit.call(lambda: ([1, 2], [2, 4, 10]))
    assert symptom(second, [1, 2, 5]) == "One result is right but for a factor."
    flipped = labkit.call(np.negative, [5, 2, 1])
    assert symptom(flipped, [1, 2, 5], labkit.assert_close_up_to_sign) == ""


def test_a_failed_comparison_shows_labels_as_whole_numbers():
    with pytest.raises(AssertionError, match=r"DESIRED: array\(\[5, 7\]\)"):
        labkit.assert_close([5.5, 7], [5, 7])


def test_one_entry_will_do_for_a_number_but_not_the_reverse():
    labkit.assert_close(np.array([[2.0]]), 2)
    with pytest.raises(AssertionError):
        labkit.assert_close(2, [2])


@pytest.mark.parametrize(
    ("argument", "spoil"),
    [
        (np.array([1, np.nan]), lambda a: a.fill(1)),
        ([np.zeros(2), [np.array([np.nan]), float("nan")]], lambda a: a[1][0].fill(0)),
        ({"a": np.array([np.nan, 1]), "b": {1, 2}}, lambda a: a["b"].add(3)),
        (pd.DataFrame({"a": [1, np.nan], "b": ["x", None]}), lambda a: a.pop("b")),
        (pd.Series([1, np.nan]), lambda a: setattr(a, "index", [5, 6])),
        (sparse.csr_array([[0, np.nan], [2, 0]]), lambda a: a.data.fill(3)),
        (np.array(["a", "b"]), lambda a: a.fill("c")),
    ],
)
def test_unchanged_arguments_are_told_from_changed_ones(argument, spoil):
    labkit.assert_keeps_arguments(lambda _: None, argument)
    with pytest.raises(AssertionError, match="changed argument 1"):
        labkit.assert_keeps_arguments(spoil, argument)


FRAME = pd.DataFrame({"a": [1.5, np.nan], "b": ["x", None], "c": pd.Categorical(["u", "v"])})


@pytest.mark.parametrize(
    "value",
    [
        {(1,): {2, 3}, "k": [b"x", range(3), 1j, float("inf"), 0.1 + 0.2], None: frozenset()},
        [Decimal("1.10"), Fraction(1, 3), datetime.date(2020, 1, 2)],
        np.empty((0, 3)),
        np.array([[200]], dtype="u1"),
        np.array(["2020-01-02"], dtype="M8[D]"),
        sparse.csr_array([[0, 1.5]]),
        FRAME.assign(d=pd.array([1, None], "Int64"), e=pd.to_datetime(["2020-01-02", None])),
        FRAME.set_index(["c", "a"]),
        FRAME.set_axis(["a", "a", "b"], axis=1),
        pd.Series([1, 2], pd.period_range("2020-01", periods=2, freq="M"), "int8", name="n"),
    ],
)
def test_a_value_comes_back_from_its_text_as_it_was(value):
    again = restored(stored(value))
    assert same(again, value) and type(again) is type(value) and stored(again) == stored(value)
    for kind in ("dtype", "dtypes"):
        assert str(getattr(again, kind, "")) == str(getattr(value, kind, ""))


@pytest.mark.parametrize(
    ("keep", "cause"), [(None, "is missing"), (0, "is damaged"), (500_000, "is damaged")]
)
def test_bad_data_says_what_to_do(folder, keep, cause):
    data = folder / "data/mnist_6000.npz"
    data.unlink() if keep is None else data.write_bytes(data.read_bytes()[:keep])
    assert f"{cause}. Unzip the assignment again" in run(folder, "labkit.load_mnist(5)")


def test_the_kit_and_mnist_work_from_the_zip_as_in_colab(real_template, tmp_path):
    shutil.copy(real_template.root / "release/pca.zip", tmp_path / "pca (1).zip")
    setup = nbformat.read(real_template.root / "release/pca/pca.ipynb", 4).cells[1].source
    code = (
        "import hashlib\nX, y = labkit.load_mnist()\n"
        "print(hashlib.sha256(np.rint(X * 255).astype('u1')).hexdigest(), y[:5], labkit.__file__)\n"
        "sys.modules['google.colab'] = sys\nlabkit.summary('pca')"
    )
    # A checkout's own kit can be imported from anywhere, and would come before the zip's.
    alone = f"import sys\nsys.path = [p for p in sys.path if p != {str(REPO)!r}]\n{setup}\n"
    output = run(tmp_path, code, alone)
    assert "a051f814a250d3475151cbde645f82bf0c34cb896bfcfcc2a2214bbcbd1f88ce [5 0 4 1 9]" in output
    assert "(1).zip" in output and "cannot see the saved notebook" in output
    assert "blank" not in output and "is ready" not in output and "Download .ipynb" in output


def models_in(source):
    return {
        cell.id: re.sub(r".*(BEGIN|END) SOLUTION.*", "", cell.source)
        for cell in nbformat.read(source, 4).cells
        if cell.metadata.get("nbgrader", {}).get("solution")
    }


class Student:
    """spring.ipynb, in a real kernel."""

    def __init__(self, template, folder):
        self.path = folder / "spring.ipynb"
        self.models = models_in(template.root / "source/pca/spring.ipynb")
        self.notebook = nbformat.read(self.path, 4)
        environment = {**os.environ, "JPY_SESSION_NAME": str(self.path), "OMP_NUM_THREADS": "1"}
        self.manager, self.client = start_new_kernel(cwd=str(folder), env=environment)

    def run(self, source):
        shown = []

        def collect(message):
            content = message["content"]
            shown.extend([content.get("text", ""), *content.get("data", ())])
            shown.extend(["Traceback"] * (message["msg_type"] == "error"))

        reply = self.client.execute_interactive(source, output_hook=collect, timeout=120)
        return reply["content"]["status"], "".join(shown)

    def run_all(self, answers):
        self.run("%reset -f")
        outputs = {}
        for cell in self.notebook.cells:
            if cell.cell_type == "code":
                status, outputs[cell.id] = self.run(answers.get(cell.id, cell.source))
                assert status == "ok" and "Traceback" not in outputs[cell.id], cell.id
        return outputs

    def save(self, answers):
        cells = [{**c, "source": answers.get(c.id, c.source)} for c in self.notebook.cells]
        self.path.write_text(json.dumps({**self.notebook, "cells": cells}))


@pytest.fixture(scope="module")
def student(real_template, tmp_path_factory):
    student = Student(real_template, unzipped(real_template, tmp_path_factory.mktemp("student")))
    yield student
    student.client.stop_channels()
    student.manager.shutdown_kernel(now=True)


@pytest.mark.parametrize(
    "body",
    [
        "raise NotImplementedError()",
        "return rotation @ positions",
        "return positions[:, 0]",
        "assert len(positions) < 9\n    return scale * positions @ rotation[:2].T",
    ],
    ids=["blank", "raises", "wrong shape", "raises on real data"],
)
def test_run_all_reaches_the_end_without_one_function(student, body):
    outputs = student.run_all(student.models | {"camera_view": CAMERA + body})
    assert re.search("○ This cell waits for.* camera_view", outputs["spring-film"])
    assert "image/png" in outputs["spring-precision-race"]
    assert f"{5 + ('assert' in body)} of 6 functions pass" in outputs["spring-summary"]
    if "raise" in body or "rotation @" in body:
        assert outputs["spring-noise-sweep"].count("\n") == 1


def test_lists_and_complex_numbers_work_in_given_cells_and_the_last_cell_follows_the_file(student):
    answers = student.models | {
        "camera_view": CAMERA + "return (scale * positions @ rotation[:2].T).tolist()",
        "variance_along": VARIANCE + "return np.array([np.var(X @ u) / (u @ u)])",
        "principal_axes": AXES + "return w[::-1] + 0j, V[:, ::-1].tolist()",
    }
    student.save({})
    outputs = student.run_all(answers)
    assert not any("waits" in output or "Warning" in output for output in outputs.values())
    assert "text/html" in outputs["spring-turn-the-camera"]
    assert "image/png" in outputs["spring-turn-the-camera"]
    assert student.run("print(type(camera_view(ball, np.eye(3), 1)))")[1] == "<class 'list'>\n"

    summary = outputs["spring-summary"]
    assert "6 of 6" in summary and "older than what is running" in summary
    assert re.search(r"○ Question A +4 points +blank", summary) and "Not ready" in summary
    student.save(answers)
    assert "spring.ipynb is ready to hand in." in student.run("labkit.summary('spring')")[1]
    student.save(answers | {"camera_view": CAMERA + "return 'never run'"})
    assert "differs from what is running, in camera_view" in student.run("labkit.summary()")[1]


def test_a_cell_that_meets_old_or_missing_results_names_the_cells_to_run(student):
    sources = {cell.id: cell.source for cell in student.notebook.cells}

    def film():
        assert "image/png" in student.run(sources["spring-film"])[1]
        student.run("needs('isolate_signal')\nfirst = isolate_signal(signals)")

    student.run_all(student.models | {"camera_view": sources["camera_view"]})
    student.run(CAMERA + "return positions[:, :2]")
    said = student.run(sources["spring-recovered-motion"])[1]
    assert "waits for signals, which has not been computed yet" in said
    assert re.search(r"Run cell \[\d+\], which has `signals = film\(ball", said)

    film()
    student.run(student.models["camera_view"])
    status, said = student.run("needs('isolate_signal')\nprint(first.shape)")
    assert status == "ok" and "computed before you changed camera_view" in said
    assert re.findall(r"which has `(\w+)", said) == ["signals", "first"]

    film()
    student.run(student.models["camera_view"] + "  # the same code, run again")
    assert student.run("needs('isolate_signal')\nprint(first.shape)")[1] == "(189,)\n"
    student.run(CAMERA + "return positions[:, :2]\nfirst = np.ones(3)")
    assert student.run("needs('isolate_signal')\nprint(first.shape)")[1] == "(3,)\n"


STATE = """
import matplotlib.pyplot as plt, numpy as np, sys, warnings
shell = get_ipython()
print(plt.rcParams, plt.get_fignums(), np.geterr(), np.get_printoptions(), np.random.get_state())
print(warnings.filters, sys.gettrace(), sys.stdout, shell.custom_exceptions, shell.events.callbacks)
"""


def test_a_check_never_judges_the_version_before_a_syntax_error(student):
    student.run_all(student.models)
    broken = student.models["camera_view"] + "("
    student.save(student.models | {"camera_view": broken})
    student.run(broken)
    assert "✗ camera_view: its cell has a syntax error" in student.run("check('camera_view')")[1]
    summary = student.run("labkit.summary('spring')")[1]
    assert "syntax error" in summary and "Not ready" in summary and "older" not in summary
    student.run("%reset -f\nimport labkit")
    assert "since the kernel started" in student.run("labkit.summary('spring')")[1]


def test_the_kit_changes_nothing_global(student):
    student.run("import matplotlib.pyplot as plt\nplt.close(plt.figure())")
    before = student.run(STATE)
    student.run_all(student.models)
    student.run(VARIANCE + "return np.random.rand()\ncheck('variance_along')")
    assert before[0] == "ok" and student.run(STATE) == before


@pytest.mark.parametrize("is_right", [True, False])
def test_validate_fails_on_a_wrong_answer(real_template, folder, is_right):
    notebook = nbformat.read(folder / "spring.ipynb", 4)
    answers = models_in(real_template.root / "source/pca/spring.ipynb")
    answers |= {} if is_right else {"variance_along": VARIANCE + "return np.var(X @ u)"}
    for cell in notebook.cells:
        cell.source = answers.get(cell.id, cell.source)
    nbformat.write(notebook, folder / "spring.ipynb")
    said = program(folder, "nbgrader", "validate", "spring.ipynb").stdout
    assert ("Success!" in said) == is_right
    assert ("VALIDATION FAILED ON 1 CELL" in said and "not scaled to length 1" in said) != is_right


def test_other_errors_stay_errors(student):
    student.run("%reset -f")
    student.run(student.notebook.cells[1].source)
    student.run(student.models["variance_along"])
    assert student.run("needs('camera_view')")[0] == "ok"
    assert student.run("camera_view(1, 2, 3)") == ("error", "Traceback")
    assert student.run("needs('variance_along')\n1 / 0") == ("error", "Traceback")
    assert student.run("needs('variance_along')\nraise NotImplementedError()")[0] == "ok"
    grading = "import os\nos.environ['NBGRADER_EXECUTION'] = 'autograde'\nneeds('camera_view')"
    assert student.run(grading) == ("error", "Traceback")
    student.run("del os.environ['NBGRADER_EXECUTION']")


OWN = {
    "counts": (
        "def counts(text):\n    return {w: text.split().count(w) for w in text.split()}",
        "[Example('a sentence', {'text': 'a b a c a b'})]",
    ),
    "look_up": (
        "def look_up(table, key):\n    return table[key]",
        "[Example('a pair', {'table': {(1, 2): {'x'}}, 'key': (1, 2)}),"
        " Example('no entry', {'table': {}, 'key': None})]",
    ),
    "adults": (
        "def adults(people):\n    return people[people.age >= 18]",
        "[Example('three people', {'people': pd.DataFrame({'age': [5, 18, 40], 'town': ['a', None, 'c']})})]",
    ),
    "add_one": (
        "def add_one(items):\n    items.append(True)",
        "[Example('two items', {'items': [None, 'x']})]",
    ),
    "scaled": ("def scaled(v):\n    return M @ v", "[Example('ones', {'v': np.ones(2)})]"),
    "split": (
        "def split(n, k):\n    return [n - k + 1] + [1] * (k - 1)",
        "[Example('7 in 3', {'n': 7, 'k': 3}, holds=is_split)]",
    ),
    "qr": (
        "def qr(A):\n    return np.linalg.qr(A)",
        "[Example('a tall matrix', {'A': np.array([[1.0, 2], [3, 5], [0, 1]])}, holds=is_qr)]",
    ),
    "unbanked": ("def unbanked(x):\n    return x", None),
}
BANK = """import numpy as np
import pandas as pd
from eigenlab.course.bank import Example

def is_split(parts, n, k):
    assert len(parts) == k, "there should be k parts"
    assert sum(parts) == n and min(parts) > 0, "the parts should be positive, and add up to n"

def is_qr(result, A):
    Q, R = result
    return np.allclose(Q @ R, A) and np.allclose(Q.T @ Q, np.eye(len(R))) and R[1, 0] == 0

EXAMPLES = """


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    """An instructor's own assignment, with examples and nothing else in its bank."""
    root = tmp_path_factory.mktemp("own")
    shutil.copytree(REPO / "labkit", root / "labkit")
    shutil.copytree(REPO / "data", root / "data")
    (root / "bank/hw").mkdir(parents=True)
    setup = "import numpy as np\nimport labkit\nfrom labkit import check"
    given = "open('litter', 'w').close()\nM = np.zeros((2, 2))\nnp.fill_diagonal(M, 2)"
    cells = [new_code_cell(setup), new_code_cell(given)]
    for name, (model, examples) in OWN.items():
        cells += [answer_cell(model), hidden_test_cell(f"test_{name}", 2, f"assert {name}")]
        if examples:
            (root / f"bank/hw/{name}.py").write_text(BANK + examples)
    cells.append(graded_cell(new_markdown_cell, "why", "So.", grade=True, solution=True, points=3))
    return Classroom.create(root, notebooks={"work": notebook_of(cells, trusted=True)})


def test_examples_alone_check_an_instructors_exercises(own):
    expected = {model: "✓" for model, examples in OWN.values() if examples and "M @" not in model}
    expected |= {
        "def scaled(v):\n    return 2 * v": "✓",
        "def counts(text):\n    return {w: text.split().count(w) - 1 for w in text.split()}": "A term does not belong",
        "def counts(text):\n    return set(text.split())": "not of the type",
        "def look_up(table, key):\n    return table.get(key)": "should raise KeyError",
        "def adults(people):\n    return people[people.age > 18]": "A comparison is wrong",
        "def adults(people):\n    return people[1:].reset_index(drop=True)": "`reset_index` does not belong",
        "def add_one(items):\n    return None": "items after the call is wrong",
        "def unbanked(x):\n    return 5": "· unbanked: this exercise has no examples",
        "def unbanked(x):\n    raise NotImplementedError()": "not attempted",
    }
    outputs = checked(own.root / "release/hw", list(expected))
    assert [outputs[a] for a, words in expected.items() if words not in outputs[a]] == []


def test_a_property_accepts_every_result_that_has_it(own):
    expected = {
        "def split(n, k):\n    return [len(p) for p in np.array_split(range(n), k)]": "✓",
        "def split(n, k):\n    return [n]": "on 7 in 3, there should be k parts. Given: n = 7",
        "def split(n, k):\n    return [n // k] * k": "add up to n. Given: n = 7 k = 3 Got: [2, 2, 2]",
        "def split(n, k):\n    return n[k]": "it raised TypeError",
        "def qr(A):\n    Q, R = np.linalg.qr(A)\n    return -Q, -R": "✓",
        "def qr(A):\n    return A, np.eye(2)": "not what the docstring describes",
        "def qr(A):\n    return 3": "not what the docstring describes",
    }
    outputs = checked(own.root / "release/hw", list(expected))
    assert [outputs[a] for a, words in expected.items() if words not in outputs[a]] == []


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("holds=is_split", "holds=lambda parts, n, k: True", "must be a `def`"),
        ("len(parts) == k", "is_qr", "only its arguments and the file's imports"),
        ("len(parts) == k", "len(parts) > k", "fails on 7 in 3"),
    ],
)
def test_a_property_that_students_could_not_meet_is_refused(own, tmp_path, old, new, reason):
    course = own.copy_to(tmp_path / "course")
    bank = course.root / "bank/hw/split.py"
    bank.write_text(bank.read_text().replace(old, new))
    status, output = course.run("release")
    assert status == 1 and reason in output


def test_the_checks_follow_the_source(own, tmp_path):
    course = own.copy_to(tmp_path / "course")
    source, release = course.root / "source/hw", course.root / "release/hw"
    assert not (source / "litter").exists() and not (source / "data").exists()
    (source / "data").mkdir()
    (source / "data/README.md").write_text("Mine.")
    course.edit_source("np.fill_diagonal(M, 2)", "np.fill_diagonal(M, 3); labkit.load_mnist(1)")
    course.edit_source('"points": 3', '"points": 7')
    course.ok("release")
    assert (release / "data/README.md").read_text() == "Mine."
    assert (release / "data/mnist_6000.npz").exists()
    output = run(release, "def scaled(v):\n    return 3 * v\nlabkit.summary('renamed')")
    assert "✓ scaled" in output and re.search(r"why +7 points +blank", output)
    assert "hand in work.ipynb." in output


def test_a_comment_that_mentions_the_kit_releases_nothing(small):
    shutil.copytree(REPO / "labkit", small.root / "labkit")
    small.edit_source("import numpy as np", "import numpy as np  # import labkit")
    small.ok("release")
    assert [path.name for path in (small.root / "release/hw").iterdir()] == ["work.ipynb"]
