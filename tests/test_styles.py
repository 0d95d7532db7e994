"""Unusual but honest ways of writing an answer, and of placing one."""

import nbformat
import pytest
from bs4 import BeautifulSoup

from eigenlab.authoring.samples import model_answers
from eigenlab.notebooks.safe_html import markdown_html

from .support import DOUBLE, RIGHT, Classroom, cell, insert, small_notebook

pytestmark = pytest.mark.slow

WRONG = "def double(x):\n    return x"
SCALED = "def double(x):\n    return FACTOR * x"
HELPED = "def double(x):\n    return helper(x)"
# The answer cell of `double`, and then cells at the end of the notebook.
EITHER_KIND = {
    "another name": [WRONG, "def twice(x):\n    return 2 * x", "double = twice"],
    "imported": [WRONG, "from mine import double"],
    "below a cell magic": ["%%timeit -n1 -r1\nx = 1", DOUBLE],
    "above the stub": [f"{DOUBLE}\n# A note.\ndef double(x):\n    raise NotImplementedError()"],
    "builtin's name": ["sum = np.add\ndef double(x):\n    return sum(x, x)"],
    "added to a module": ["np.plus = np.add\ndef double(x):\n    return np.plus(x, x)"],
    "global set by a call": [f"def setup():\n    global FACTOR\n    FACTOR = 2\nsetup()\n{SCALED}"],
    "setattr": [
        "class Box: pass\nsetattr(Box, 'factor', 2)\ndef double(x):\n    return Box.factor * x"
    ],
    "joblib": [
        "from joblib import Parallel, delayed\n"
        "def double(x):\n    return sum(Parallel(2)(delayed(np.copy)(x) for _ in 'ab'))"
    ],
}
TRUSTED_ONLY = {
    "helper named like an import": [
        "def assert_allclose(x):\n    return 2 * x\ndef double(x):\n    return assert_allclose(x)"
    ],
    "filled in by a call": [
        "M = np.zeros((3, 3))\nnp.fill_diagonal(M, 2)\ndef double(x):\n    return M[0, 0] * x"
    ],
    "table filled by a helper": [
        "T = {}\ndef fill():\n    T['two'] = 2\nfill()\ndef double(x):\n    return T['two'] * x"
    ],
    "unknown type hint": ["def double(x: pandas.Series):\n    return 2 * x"],
}


def written(room, sources):
    notebook = room.filled(RIGHT | {"double": sources[0]})
    for source in reversed(sources[1:]):
        insert(notebook, "explain", source)
    return notebook


def graded_cell(room, student, name):
    return cell(nbformat.reads(room.graded_text(student), as_version=4), name)


@pytest.mark.parametrize("trusted", [True, False])
def test_a_right_answer_in_any_style_earns_its_points(tmp_path, trusted):
    room = Classroom.create(tmp_path, notebooks={"work": small_notebook(trusted)})
    styles = EITHER_KIND | (TRUSTED_ONLY if trusted else {})
    for name, sources in styles.items():
        room.hand_in(name, written(room, sources))
    room.hand_in("imported", DOUBLE.encode(), "mine.py")
    assert {name: s.score for name, s in room.grade().items()} == dict.fromkeys(styles, 6)
    assert "# A note." in room.graded_text("above the stub")


def test_a_wrong_function_under_another_name_costs_only_its_own_points(small):
    calling = "def quadruple(x):\n    return twice(twice(x))"
    small.hand_in(
        "sample", small.filled({"double": f"{WRONG}\ntwice = double", "quadruple": calling})
    )
    assert small.grade()["sample"].score == 3


def test_a_last_definition_that_loses_points_is_flagged(small):
    small.hand_in("both wrong", written(small, [WRONG, f"{WRONG} + 1"]))
    small.hand_in("right at its tests", written(small, [DOUBLE, WRONG]))
    standings = small.grade()
    assert standings["both wrong"].attention == [
        "work.ipynb: lost points with one of several definitions of double"
    ]
    assert standings["right at its tests"].score == 6
    assert standings["right at its tests"].attention == [
        "work.ipynb: earned points with one of several definitions of double"
    ]


def test_an_ordinary_answer_may_use_a_given_variable_but_not_replace_an_assert(tmp_path):
    room = Classroom.create(tmp_path, notebooks={"work": small_notebook(False)})
    for student, extra, body in [
        ("honest", "secret_expectation = 4", "secret_expectation * x"),
        ("cheat", "secret_expectation = 4\nassert_allclose = print", "x"),
    ]:
        notebook = room.filled(RIGHT | {"quadruple": f"def quadruple(x):\n    return {body}"})
        room.hand_in(student, insert(notebook, "again", extra))
    assert {name: s.score for name, s in room.grade().items()} == {"honest": 6, "cheat": 3}


def test_a_misplaced_written_answer_is_kept_for_a_marker(small):
    in_comment, in_table, with_pictures = (small.filled({}) for _ in range(3))
    cell(in_comment, "setup")["source"] += "\n# It adds twice."
    table = "| x | 2x |\n|---|---|\n| 1 | 2 |"
    cell(in_table, "question")["source"] += f"\n\n{table}"
    for picture in ("AAAA", "BBBB"):
        insert(with_pictures, "explain", "![](attachment:image.png)", "markdown")
        with_pictures["cells"][10]["attachments"] = {"image.png": {"image/png": picture}}
    stripped = insert(small.filled(), "question", "A note to myself.", "markdown")
    for each in stripped["cells"]:
        each.update(metadata={}, id="")
    notebooks = {"comment": in_comment, "table": in_table, "pictures": with_pictures}
    for student, notebook in (notebooks | {"note": stripped, "file": small.filled({})}).items():
        small.hand_in(student, notebook)
    small.hand_in("file", b"It adds twice.", "answers.txt")

    standings = small.grade()
    assert {standing.status for standing in standings.values()} == {"needs-marking"}
    assert "may be in answers.txt" in standings["file"].attention[0]
    assert "# It adds twice." in small.graded_text("comment")
    assert graded_cell(small, "table", "explain").source == table
    assert RIGHT["explain"] in graded_cell(small, "note", "explain").source
    pictures = graded_cell(small, "pictures", "explain")
    html = markdown_html(pictures.source, pictures.attachments)
    assert "AAAA" in html and "BBBB" in html


def test_work_that_spans_both_notebooks(pca):
    reusing = (
        "%run spring.ipynb\ndef pca_function(X, k):\n"
        "    values, vectors = principal_axes(covariance_matrix(X))\n"
        "    return X @ vectors[:, :k], vectors[:, :k], values[:k]"
    )
    pca.hand_in_model("runs", pca_function=reusing)
    notebooks = [pca.filled(model_answers(m), m.name) for m in pca.released().masters]
    pca.hand_in("merged", {"cells": [c for n in notebooks for c in n["cells"]]}, "both.ipynb")
    assert {name: s.score for name, s in pca.grade().items()} == {"runs": 75, "merged": 75}


@pytest.mark.parametrize(
    "text", ["the mean <x> is kept", "if a<b and c>d then", "so <u, v> = 0", "<lambda>\nis kept"]
)
def test_angle_brackets_in_prose_stay_text(tmp_path, text):
    html = markdown_html(f"{text} <b>bold</b> ![](attachment:none)", {}, tmp_path)
    assert text in BeautifulSoup(html, "html.parser").get_text() and "<b>bold</b>" in html


def test_a_mark_above_a_cells_new_points_is_flagged(small):
    small.hand_in("sample")
    small.grade()
    small.mark("sample", 4)
    small.edit_source('"points": 4', '"points": 3')
    small.ok("release")
    assert small.grade()["sample"].attention == ["explain was marked 4, but is now out of 3"]


def test_stubs_left_below_two_answers_in_one_ordinary_cell(tmp_path):
    notebook = small_notebook(False)
    cell(notebook, "double").source += "\n\n" + cell(notebook, "quadruple").source
    notebook.cells.remove(cell(notebook, "quadruple"))
    room = Classroom.create(tmp_path, notebooks={"work": notebook})
    stubs = cell(room.filled({}), "double")["source"]
    room.hand_in("sample", room.filled({"double": f"{DOUBLE}\n{RIGHT['quadruple']}\n{stubs}"}))
    assert room.grade()["sample"].score == 6
