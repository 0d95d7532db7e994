"""From a solved notebook to a tested assignment, and the audit that needs no bank."""

import json
import shutil

import nbformat
import numpy as np
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output, new_raw_cell

import labkit
from eigenlab import Course, EigenlabError
from eigenlab.authoring.convert.original import neighbours, read_original
from eigenlab.authoring.convert.questions import shown
from eigenlab.course.template import TEMPLATE
from labkit._code import is_typed_in

from .support import Classroom, eigenlab, exercise_cells, hidden, notebook_of


def saved(path, *cells):
    made = [new_code_cell(cell) if isinstance(cell, str) else cell for cell in cells]
    nbformat.write(new_notebook(cells=made), path)
    return path


@pytest.mark.parametrize(
    "source",
    [
        "## EDIT THIS FUNCTION\ndef f(x):\n    'given'\n    # secret\n    return secret",
        "def f(given):  # <-- edit this function\n    return secret",
        "## EDIT THIS FUNCTION\ndef f(x):\n  given()\n  return secret ## <-- SOLUTION",
        "given()\ny = g(secret,  #<--- Solution\n      secret)",
        "for x in secret:  # <-- SOLUTION\n    secret()\ngiven()",
        "if given:\n    secret()  # SOLUTION\nsecret()  # SOLUTION NO PROMPT)",
        "%matplotlib inline\ngiven()\n# begin solution\nsecret()\n# end solution",
        "def f(x):\n    ### BEGIN SOLUTION\n    return secret\n    ### END SOLUTION\ngiven()",
        "def f(x):\n    ### SOLUTION\n    y = secret\n    ### END SOLUTION\n    return given",
        "def f(x):\n    # SOLUTION\n    y = 1\n    return secret\ngiven()",
        "def f(x):\n    return secret # SOLUTION\n    ''' # BEGIN PROMPT\n    given = (\n    ''' # END PROMPT",
        "# DO NOT EDIT THIS FUNCTION\ndef g():\n    given()\n## EDIT THIS FUNCTION\ndef f():\n    secret()",
    ],
)
def test_each_spelling_hides_the_solution_and_no_more(tmp_path, source):
    (cell,), _ = read_original(saved(tmp_path / "s.ipynb", source), ())
    assert "secret" not in shown(cell.source) and "given" in shown(cell.source)
    assert cell.source.count("secret") == source.count("secret")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("s.py", b"# %% [markdown]\n# Text\n\n# %%\ndef f(x):\n    return secret\n"),
        ("s.md", b"\xef\xbb\xbfText\r\n\r\n```python\r\ndef f(x):\r\n    return secret\r\n```\r\n"),
    ],
)
def test_text_notebooks_come_in_and_exercise_picks_the_function(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    (text, answer), _ = read_original(tmp_path / name, ["f"])
    assert text.source == "Text" and shown(answer.source).strip() == "def f(x):"


def test_an_otter_master_keeps_its_questions_points_and_hidden_tests(tmp_path):
    def test(source, output):
        result = new_output("execute_result", {"text/plain": output}, execution_count=1)
        return new_code_cell(source, outputs=[result])

    raw = new_raw_cell
    path = saved(
        tmp_path / "s.ipynb",
        raw("# ASSIGNMENT CONFIG\nfiles:\n  - table.csv"),
        "# IGNORE\nsecret()",
        raw("# BEGIN QUESTION\nname: q1\npoints: 5"),
        *(raw("# BEGIN SOLUTION"), "n = 9 # SOLUTION", raw("# END SOLUTION"), raw("# BEGIN TESTS")),
        test('""" # BEGIN TEST CONFIG\npoints: 1\n""" # END TEST CONFIG\nn > 0', "np.True_"),
        test("# HIDDEN\nn", "9"),
        "def test_odd(n):\n    assert n % 2",
        *(raw("# END TESTS"), raw("# END QUESTION")),
        new_markdown_cell("```otter\n# BEGIN QUESTION\nname: q2\nmanual: true\n```\nWhy?"),
        *(raw("# BEGIN PROMPT"), new_markdown_cell("Since"), raw("# END PROMPT")),
        *(raw("# BEGIN SOLUTION"), new_markdown_cell("secret"), raw("# END SOLUTION")),
        raw("# END QUESTION"),
    )
    cells, files = read_original(path, ())
    assert files == ["table.csv"]
    assert [(c.role, c.points, shown(c.source).strip()) for c in cells] == [
        ("answer", None, "# n = ..."),
        ("test", 1, "assert n > 0"),
        ("test", 2, hidden("assert (n) == 9")),
        ("test", 2, "def test_odd(n):\n    assert n % 2\n\ntest_odd(n)"),
        ("given", None, "Why?"),
        ("manual", 1, "Since"),
    ]


@pytest.mark.parametrize("mark", ["**Solution:** ", "*Answer*: ", "### Solution\n", "**Answer.** "])
def test_a_written_answer_is_withheld(tmp_path, mark):
    text = new_markdown_cell(f"Answer this. Why?\n\n{mark}secret\n\nsecret")
    cells, _ = read_original(
        saved(tmp_path / "s.ipynb", text, new_markdown_cell("## Solution")), ()
    )
    assert [(c.role, shown(c.source)) for c in cells] == [
        ("given", "Answer this. Why?"),
        ("manual", ""),
        ("given", "## Solution"),
    ]


@pytest.mark.parametrize(
    ("code", "is_typed"),
    [
        ("n = len(rows)\nm, n = 1, -2.5\nprint(n)", True),
        ("n = np.array([[1, 2]])\nn", True),
        ("n = 0\nfor row in rows:\n    n += 1", False),
        ("n = []\nn.append(rows)", False),
        ("n = {}\nfill(n)", False),
        ("def count():\n    global n\n    n += 1\nn = 0\ncount()", False),
        ("n = 3 * 4", False),
    ],
)
def test_a_typed_in_variable_is_told_from_one_that_starts_as_a_constant(code, is_typed):
    assert is_typed_in("n", [code]) == is_typed


@pytest.mark.slow
def test_what_the_question_leaves_free_is_not_pinned(tmp_path):
    dear = 'def dear(prices):\n    "Those over 2, in any order."\n    return [p for p in prices if p > 2]'
    sums = "def sums(table):\n    return table.groupby('shop').sold.sum()"
    area = 'def area(x):\n    "The x need not be evenly spaced."\n    return np.sum(x[1:] * np.diff(x))'
    path = saved(
        tmp_path / "s.ipynb",
        "import numpy as np, pandas as pd\nsales = pd.DataFrame({'shop': list('abc') * 9, 'sold': range(27, 0, -1)})",
        *(f"## EDIT THIS FUNCTION\n{function}" for function in (dear, sums, area)),
        "dear([5, 1, 9, 3, 4, 2, 8, 7]), sums(sales), area(np.linspace(1, 2, 30))",
        "total = sales.sold.sum()  # SOLUTION",
        "ax = sales.sold.plot.bar()  # SOLUTION",
        "ax.set_title('Sold')",
    )
    course = empty_course(tmp_path / "course")
    assert [row.has_gap for row in Course(course.root).new_from("hw", path).exercises] == [
        False
    ] * 5
    course.ok("release")
    course.hand_in_model("other", dear=f"{dear}[::-1]", sums=f"{sums}.sort_values()")
    even = "def area(x):\n    return np.sum(x[1:]) * (x[1] - x[0])"
    course.hand_in_model("wrong", area=even, total="total = 378")
    assert {student: s.score for student, s in course.grade().items()} == {"other": 4, "wrong": 2}


def empty_course(root):
    root.mkdir()
    for name in ("grader_config.py", "nbgrader_config.py"):
        shutil.copy(TEMPLATE / name, root)
    return Classroom(root, "hw")


def test_only_the_files_that_it_uses_come_along(tmp_path):
    course = Course(empty_course(root := tmp_path / "course").root)
    for name in "tools.py more.py data/a.csv b_1.txt marks.csv s.py submitted/x.txt".split():  # noqa: SIM905
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_text("import more")
    texts = ["import tools, s\nopen(f'data/{name}'), glob('b_*.txt'), table['submitted']"]
    found = neighbours(course, root / "s.ipynb", texts)
    assert sorted(found) == ["b_1.txt", "data/a.csv", "more.py", "tools.py"]
    (root / "more.py").write_text("x = 1  # <-- SOLUTION")
    with pytest.raises(EigenlabError, match="more.py, which has solutions"):
        neighbours(course, root / "s.ipynb", texts)


@pytest.mark.parametrize(
    ("cells", "words"),
    [
        (["x = 1"], "no solution is marked"),
        (["x = 1", "### BEGIN SOLUTION\ny = 2"], "cell 2 (`### BEGIN SOLUTION`): the solution"),
        (["x = (  # SOLUTION"], "cell 1 (`x = ( # SOLUTION`): line 1 is not Python"),
        (
            [new_raw_cell("# BEGIN QUESTION\nname: q")],
            "cell 1 (`# BEGIN QUESTION`): there is no END",
        ),
        pytest.param(
            ["x = 1  # SOLUTION", "open('../course/grader_config.py')"],
            "cell 2 (`open('../course/grader_config.py')`): it raised",
            marks=pytest.mark.slow,
        ),
    ],
)
def test_a_refusal_names_the_cell_and_writes_nothing(tmp_path, cells, words):
    course = empty_course(tmp_path / "course")
    assert words in course.refuses("new", "--from", saved(tmp_path / "s.ipynb", *cells))
    assert not (course.root / "source").exists() and not (course.root / "bank").exists()


SOLVED = [
    "import numpy as np\nimport matplotlib.pyplot as plt\nraw = np.loadtxt('table.txt')",
    new_markdown_cell("## Directions (4 points)"),
    "## EDIT THIS FUNCTION\ndef axes(X):\n    return np.linalg.eigh(X.T @ X)[1]",
    "V = axes(raw - raw.mean(axis=0))\nassert V.shape == (3, 3)",
    new_markdown_cell("## The rest"),
    "def common(a, b):\n    return list(set(a) & set(b))  # <-- SOLUTION\n\n"
    "assert sorted(common([1, 2, 3, 9, 7], [3, 7, 2, 4])) == [2, 3, 7]",
    "def dealt(X):\n    return np.random.default_rng(0).permutation(X)  # <-- SOLUTION\ndealt(raw)",
    "def report():\n    print(raw.mean())  # <-- SOLUTION\nreport()",
    "scores = raw @ V  # <-- SOLUTION",
    "plt.plot(scores)  # <-- SOLUTION\nnp.savetxt('scores.txt', scores)",
]


@pytest.fixture(scope="module")
def converted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("convert")
    np.savetxt(folder / "table.txt", np.random.default_rng(0).normal(size=(90, 3)) * [1, 2, 4])
    (folder / "scores.txt").write_text("from the last run")
    original = saved(folder / "solved.ipynb", *SOLVED).read_bytes()
    course = empty_course(folder / "course")
    made = Course(course.root).new_from("hw", folder / "solved.ipynb")
    assert (folder / "solved.ipynb").read_bytes() == original
    return course, made


@pytest.mark.slow
def test_the_table_says_what_is_left_and_release_refuses_a_gap(converted):
    course, made = converted
    assert [(row.points, row.has_gap, row.caught > 0) for row in made.exercises] == [
        (4, False, True),
        (1, False, True),
        (1, True, False),
        (1, True, False),
        (1, False, True),
        (1, False, False),
    ]
    assert made.exercises[-1].to_do == "mark it by hand" and made.files == ["table.txt"]
    assert "TO DO: test dealt, since it draws at random" in course.refuses("release")
    assert course.refuses("release", "--unproved").count("TO DO") == 2


@pytest.mark.slow
def test_drafted_tests_take_other_right_answers_and_no_typed_in_ones(converted, tmp_path):
    course = converted[0].copy_to(tmp_path / "course")
    course.edit_source("raise NotImplementedError(", "assert len(dealt(raw)) == 90, (", "hw")
    assert "Warning" not in course.ok("release")
    given = "".join(p.read_text() for p in (course.root / "release/hw").glob("*.*"))
    assert "eigh" not in given and "set(a)" not in given and "raw @ V" not in given
    assert "assert V.shape" in given and list(
        json.loads((course.root / "release/hw/checks.json").read_text())["exercises"]
    ) == ["axes", "common"]
    course.hand_in_model(
        "other",
        axes="def axes(X):\n    return (np.linalg.svd(X)[2][::-1].T * [1, -1, -1]).round(5)",
        common="def common(a, b):\n    return sorted({x for x in a if x in b}, reverse=True)",
    )
    course.hand_in_model(
        "wrong",
        axes="def axes(X):\n    return np.linalg.eigh(X.T @ X)[1].T",
        common="def common(a, b):\n    return [2, 3, 7]",
        scores="scores = raw",
    )
    course.grade()
    marks = course.exported()
    for student, earned in [("other", [4, 1, 1]), ("wrong", [0, 0, 0])]:
        assert [float(marks[student][name]) for name in ("axes", "common", "scores")] == earned


@pytest.mark.slow
def test_the_audit_shows_a_hole_in_plain_nbgrader_tests(tmp_path):
    model = "def area(width, height):\n    return width * height"
    cells = exercise_cells("area", "sizes = 1", model, hidden("assert area(2.5, 1) == 2.5"))
    cells.append(new_code_cell("area(1.5, 4.2)"))
    course = empty_course(tmp_path / "course")
    (course.root / "source/hw").mkdir(parents=True)
    nbformat.write(notebook_of(cells), course.root / "source/hw/work.ipynb")
    status, output = eigenlab(course.root, "audit")
    assert status == 1 and "- return width * height\n    + return width / height" in output
    assert "It differs from the model on area(" in output and "width + height" not in output


@pytest.mark.parametrize(
    ("right", "wrong", "expected", "up_to"),
    [
        ([[1.0001, 2], 3], [[1.01, 2], 3], (np.array([1.0, 2]), 3), ""),
        (100_001.0, 100_002, 100_001, ""),
        ({"a": (1, 2)}, {"a": [1, 2], "b": 0}, {"a": [1, 2]}, ""),
        ([[-1, 1], [-1, -1]], [[1, 1], [-1, -1]], np.array([[1.0, 1], [1, -1]]), "column signs"),
        (iter(["b", "a"]), ["a", "a"], ["a", "b"], "order"),
        (np.array([]), None, [], ""),
    ],
)
def test_assert_same_allows_for_form_and_rounding_alone(right, wrong, expected, up_to):
    labkit.assert_same(right, expected, up_to=up_to)
    with pytest.raises((AssertionError, TypeError)):
        labkit.assert_same(wrong, expected, up_to=up_to)
