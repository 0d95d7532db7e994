"""Nothing secret is released, and what stays behind is named."""

import gzip
import html
import json
import zipfile

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell

from .support import (
    DOUBLE,
    SECRET,
    Classroom,
    cell,
    exercise_cells,
    hidden,
    notebook_of,
    small_notebook,
    zipped,
)

TEST = f"{SECRET}\nassert double(3675.5) == secret_expectation"
TWIN = "\n".join(each.source for each in small_notebook(True).cells)


def write(room, name, content):
    (path := room.root / "source/hw" / name).parent.mkdir(exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)


def in_zip(room):
    with zipfile.ZipFile(room.root / "release/hw.zip") as archive:
        return {name.removeprefix("hw/"): archive.read(name) for name in archive.namelist()}


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("work.py", TWIN, "the hidden tests of work.ipynb, test_double"),
        ("scratch.py", DOUBLE.replace("    ", "\t"), "the solution of work.ipynb, double"),
        ("wide.txt", TEST.encode("utf-16"), "the hidden tests of work.ipynb, test_double"),
        ("copy.json", json.dumps({"source": DOUBLE}), "the solution"),
        ("page.html", f"<pre>{html.escape(TEST).replace(' ', ' <b></b>')}</pre>", "the hidden"),
        ("old/all.zip", zipped({"a.gz": gzip.compress(TEST.encode())}), "the hidden tests"),
        ("helpers.R", "f <- function() {\n  #' begin solution\n  3\n}", "the marker"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 12 else "",
)
def test_a_file_with_a_secret_is_refused(small, name, content, cause):
    before = in_zip(small)
    write(small, name, content)
    assert f"not released: {name} has {cause}" in small.refuses("release")
    assert in_zip(small) == before


@pytest.mark.parametrize(
    ("where", "old", "new"),
    [
        ("test_double", "BEGIN HIDDEN TESTS", "BEGIN HIDDEN TEST"),
        ("test_double", "HIDDEN TESTS", "HIDEN TESTS"),
        ("test_double", "HIDDEN TESTS", "hidden"),
        ("test_double", "### BEGIN HIDDEN TESTS", ""),
        ("explain", "END SOLUTION ===", "END SOLUTION ===\n\n**Marking guide.** 4: is right."),
        ("setup", "3.0)", "3.0)  # <-- SOLUTION"),
        ("setup", "sample =", "% Begin Solution\nsample ="),
        ("setup", "sample =", "/* BEGIN_SOLUTION */\nsample ="),
        ("setup", "sample =", f"{DOUBLE}\nsample ="),
    ],
)
def test_a_cell_with_a_stray_marker_or_a_secret_is_refused(small, where, old, new):
    notebook = small_notebook(True)
    cell(notebook, where).source = cell(notebook, where).source.replace(old, new)
    write(small, "work.ipynb", nbformat.writes(notebook))
    assert f"not released: work.ipynb, {where} has" in small.refuses("release")


def test_the_courses_own_markers_and_rules_for_files_apply(small):
    (small.root / "nbgrader_config.py").write_text(
        "c.ClearHiddenTests.begin_test_delimeter = 'HIDE THIS'\n"
        "c.CourseDirectory.include = ['*.ipynb', '*.csv', '*.py', '.*']\n"
        "c.CourseDirectory.max_file_size = 50\n"
    )
    small.edit_source("BEGIN HIDDEN TESTS", "HIDE THIS")
    lesson = [
        new_markdown_cell("## Solution\nWe begin solution here."),
        new_code_cell("x = 1  # <-- SOLUTION"),
    ]
    write(small, "lesson.ipynb", nbformat.writes(notebook_of(lesson)))
    left_out = ["notes.txt", ".env", "work.py~", "work.ipynb.bak", "more/extra.ipynb"]
    for name in left_out:
        write(small, name, TWIN)
    write(small, "large.csv", "1\n" * 30_000), write(small, "small.csv", "1\n")
    assert "lesson.ipynb, cell 2 has 'x = 1  # <-- SOLUTION'" in small.refuses("release")
    small.configure("c.Course.not_secret = ['hw/lesson.ipynb, cell 2']")
    output = small.ok("release")
    assert all(name in output for name in [*left_out, "large.csv"])
    assert in_zip(small).keys() == {"work.ipynb", "lesson.ipynb", "small.csv"}
    assert b"7351" not in in_zip(small)["work.ipynb"] and "Warning" not in small.ok("status")


@pytest.mark.slow
def test_an_assignment_without_its_models_takes_an_explicit_word(small):
    cells = exercise_cells("area", "pass", "raise NotImplementedError", hidden("assert area == 6"))
    cells += exercise_cells(
        "cube", "import shapes", "pass", hidden("assert shapes.cube(2) == 8"), 2
    )
    cells[2].source = f"print(area)\n{cells[2].source}"
    write(small, "work.ipynb", nbformat.writes(notebook_of(cells)))
    small.configure("c.Autograde.exclude_overwriting = {'hw': ['shapes.py']}")
    write(small, "shapes.py", "def cube(x):\n    return x**3")
    assert "shapes.py already passes check-cube" in small.refuses("release", "--unproved")
    write(small, "shapes.py", "def cube(x):\n    raise NotImplementedError")
    assert "--unproved goes ahead" in small.refuses("release")
    output = small.ok("release", "--unproved")
    assert "it is unproved" in output and "nothing defines" not in output
    room = Classroom(small.root, "hw")
    for student, area, power in [("right", 6, 3), ("half", 6, 2), ("other-half", 5, 3)]:
        room.hand_in(student, room.filled({"area": f"area = {area}", "cube": "pass"}))
        room.hand_in(student, f"def cube(x):\n    return x**{power}".encode(), "shapes.py")
    assert {n: s.score for n, s in room.grade().items()} == {"right": 3, "half": 1, "other-half": 2}


def test_a_copy_of_a_notebook_and_a_marker_in_another_case_are_refused(small):
    source = small.root / "source/hw"
    write(small, "work-Copy1.ipynb", (source / "work.ipynb").read_text())
    assert "would count twice" in small.refuses("release")
    (source / "work-Copy1.ipynb").unlink()
    small.edit_source("### BEGIN SOLUTION", "### Begin solution")
    small.edit_source("### END SOLUTION", "### End solution")
    assert "double has '### Begin solution'" in small.refuses("release")
