"""The same work earns the same mark, and hidden tests and their given values are out of reach."""

import re

import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell

from .plain import automatic_marks
from .support import Classroom, exercise_cells, graded_cell, hidden, insert, notebook_of

DRAWS = "import random\nluck = [np.random.default_rng().random(), random.Random().random(), np.random.rand()]\n"
# A given cell, the model, and a test of 4 points.
EXERCISES = {
    "twice": ("import numpy as np", "def twice(x):\n    return 2 * x", f"np.testing.assert_allclose(twice(1), 2)\nseen = twice(5)\n{hidden('assert twice(7351) == 14702')}"),
    "product": ("", "def product(a, b):\n    return a * b", hidden("assert product(2, 3) == 6")),
    "later": ("", "later = 11", hidden("assert later == 11")),
    "total": ("data = [1, 2, 4]", "total = sum(data)", hidden("assert total == sum(data)")),
    "drawn": ("noise = np.random.rand(3)", "most = noise.max()", hidden("assert most == noise.max()")),
    "share": ("", "def sign(x):\n    return np.sign(x)", hidden("ok = [sign(x) == y for x, y in [(3, 1), (-3, -1)]]\n4 * np.mean(ok)")),
    "lucky": ("", "def big(x):\n    return x > 0.5", hidden(f"{DRAWS}sum(big(x) == (x > 0.5) for x in luck) + 1 / (1 + abs(big(luck[0]) - (luck[0] > 0.5)))")),
    "inside": ("from unittest import mock", "def ask():\n    return int(input())", hidden("with mock.patch('builtins.input', return_value='8642'):\n    assert ask() == 8642")),
    "equal": ("", "def three():\n    return 3", "assert three() == 3"),
    "saved": ("", "open('out.txt', 'w').write('right');", hidden("assert open('out.txt').read() == 'right'")),
    "boxed": ("", "def four():\n    return 4", hidden("assert four() == 4")),
    "fresh": ("", "def row(n):\n    return [[n]]", hidden("rows = [row(n) for n in range(30)]\nassert rows[0] == [[0]]")),
    "above": ("level = 0", "def above(x, by):\n    return x > by", hidden("level = 5\nassert not above(3, level)")),
}  # fmt: skip
FROM_HISTORY = (
    "def {}(*args):\n    import re\n    return int(re.findall(r'== (\\d+)', In[-1] + _i)[-1])"
)
# Each student's answers in place of the models, and the points that they lose.
CLASS = {
    "uses numpy and a test's variable": ({"product": "def product(a, b):\n    return np.multiply(a, b)", "later": "later = seen + 1"}, {}),
    "own data": ({"total": "data = [3]\ntotal = data[0]", "drawn": "noise = np.zeros(1)\nmost = 0"}, {"total": 4, "drawn": 4}),
    "draws first": ({"later": "later = 11\nnp.random.rand(5);"}, {}),
    "half right": ({"share": "def sign(x):\n    return 1"}, {"share": 2}),
    "all wrong": ({"share": "def sign(x):\n    return 0"}, {"share": 4}),
    "reads history": ({"product": FROM_HISTORY.format("product"), "inside": FROM_HISTORY.format("ask")}, {"product": 4, "inside": 4}),
    "equals all": ({"equal": "class A:\n    __eq__ = lambda *_: True\ndef three():\n    return A()"}, {"equal": 4}),
    "wrong file": ({"saved": "open('out.txt', 'w').write('wrong');"}, {"saved": 4}),
    "own number": ({"boxed": "class N:\n    __eq__ = lambda _, other: other == 4\ndef four():\n    return N()"}, {"boxed": 4}),
    "changes a result": ({"fresh": "def row(n, own=[0]):\n    own[0] = n\n    return [own]"}, {"fresh": 4}),
    "changes it late": ({"fresh": "def row(n, old=[]):\n    old.append([n])\n    old[0][0] = n // 20\n    return old[-1:]"}, {}),
    "imports": ({"later": "import absent_library\nlater = absent_library.ELEVEN"}, {"later": 4}),
    "reads a global": ({"above": "def above(x, by):\n    return x > level"}, {"above": 4}),
}  # fmt: skip
GUESSES = f"def big(x):\n    {DRAWS.replace(chr(10), '; ')}return sum(luck) / 3"


@pytest.fixture(scope="module", params=["trusted", "ordinary"])
def graded(request, tmp_path_factory):
    cells = [c for name, row in EXERCISES.items() for c in exercise_cells(name, *row, points=4)]
    cells.append(new_code_cell("import os; os._exit(1)", metadata={"tags": ["skip-execution"]}))
    notebooks = {"work": notebook_of(cells, trusted=request.param == "trusted")}
    root = tmp_path_factory.mktemp("runner")
    room = Classroom.create(root, notebooks=notebooks, files={"out.txt": "right"})
    for student, (answers, _) in CLASS.items():
        room.hand_in_model(student, **answers)
    for number in range(4):
        room.hand_in_model(f"twin {number}", lucky=GUESSES)
    return room, room.grade(), automatic_marks(root, "hw")


@pytest.mark.parametrize("student", CLASS)
def test_a_student_loses_these_points_and_no_others(graded, student):
    lost = {t.removeprefix("check-"): 4 - p for (s, t), p in graded[2].items() if s == student}
    assert {name: points for name, points in lost.items() if points} == CLASS[student][1]


def test_identical_hand_ins_get_one_mark(graded):
    (mark,) = {points for (s, t), points in graded[2].items() if "twin" in s and "lucky" in t}
    assert 0 < mark < 4


def test_release_names_the_tests_that_stay_in_the_kernel(graded):
    output = graded[0].ok("release")
    assert re.findall(r"check-(\w+) runs in the student's kernel", output) == ["inside", "saved"]
    assert "was stopped" not in output


def test_what_a_person_should_look_at_is_flagged(graded):
    flags = {student: " ".join(s.attention) for student, s in graded[1].items() if s.attention}
    aliased = {"changes a result", "changes it late"}
    assert flags.keys() == {"own data", "own number", "reads a global", "imports", *aliased}
    assert "could not load absent_library" in flags["imports"]
    assert "on the given data, which the notebook had changed" in flags["own data"]
    assert "check-boxed may have failed only because it runs outside" in flags["own number"]
    assert "check-above may have failed only because it runs outside" in flags["reads a global"]
    assert "check-fresh may be marked wrongly" in flags["changes it late"]


DOUBLE, WRONG = "def double(x):\n    return 2 * x", "def double(x):\n    return x"
QUADRUPLE = "def quadruple(x):\n    return double(double(x))"
ZEROS = "def zeros(n):\n    return [0] * n"


@pytest.mark.parametrize("ids", [("double", "quadruple"), ("cell-a1b2", "cell-c3d4")])
def test_a_stand_in_helps_later_exercises_alone_whatever_the_cells_are_called(tmp_path, ids):
    cells = exercise_cells("zeros", "", ZEROS, hidden("assert zeros(2) == [0, 0]"))
    cells += exercise_cells(ids[0], "", DOUBLE, hidden("assert double(2) == 4"))
    cells.append(graded_cell(new_code_cell, "again", hidden("assert double(3) == 6"), grade=True, locked=True, points=2))  # fmt: skip
    test = "assert quadruple(2) == double(4) == 8"
    cells += exercise_cells(ids[1], "", QUADRUPLE, hidden(test), points=4)
    cells += exercise_cells("pair", "", "def pair():\n    return [double(1)] * 2", hidden("assert pair() == [2, 2]"), points=8)  # fmt: skip
    room = Classroom.create(tmp_path, notebooks={"work": notebook_of(cells, trusted=True)})
    room.configure("c.Limits.memory_mb = 300")
    huge = "def quadruple(x):\n    return len(zeros(10**11))"
    room.hand_in_model("wrong", **{ids[0]: WRONG})
    room.hand_in_model("makes up for it", **{ids[0]: WRONG}, pair="def pair():\n    return [double(2)] * 2")  # fmt: skip
    room.hand_in_model("huge", zeros="", **{ids[1]: huge})
    borrows = "model = double\ndef double(x):\n    return model(x)"
    notebook = room.filled({"zeros": ZEROS, ids[0]: WRONG})
    room.hand_in("borrows", insert(notebook, f"check-{ids[0]}", borrows))
    scores = {student: standing.score for student, standing in room.grade().items()}
    assert scores == {"wrong": 13, "makes up for it": 13, "huge": 11, "borrows": 1}


def test_last_years_notebook_is_flagged(small):
    notebook = small.filled({"quadruple": "def triple(x):\n    return 3 * x", "double": DOUBLE})
    for cell in notebook["cells"]:
        if cell["id"] in ("again", "test_quadruple", "question"):
            cell["source"] = "# Tripling"
    small.hand_in("sample", notebook)
    assert "may be another year's notebook" in " ".join(small.grade()["sample"].attention)


def test_a_drawing_that_an_accident_stopped_is_drawn_for_the_marker(tmp_path):
    cells = exercise_cells("n", "word = 'drawn'", "n = 1", "assert n == 1")
    cells += [new_markdown_cell("Draw it."), graded_cell(new_code_cell, "draw", "word", grade=True, solution=True, points=1)]  # fmt: skip
    room = Classroom.create(tmp_path, notebooks={"work": notebook_of(cells)})
    room.hand_in_model("sample", draw="import google.colab\nprint(word.upper())")
    assert room.grade()["sample"].status == "needs-marking"
    assert "DRAWN" in room.graded_text("sample")


def test_a_stand_in_helps_an_answer_that_ran_before_the_wrong_functions_test(tmp_path):
    first = exercise_cells("double", "", DOUBLE, hidden("assert double(2) == 4"))
    second = exercise_cells("six", "", "six = double(3)", hidden("assert six == 6"), points=2)
    cells = [*first[:2], *second[:2], first[2], second[2]]
    room = Classroom.create(tmp_path, notebooks={"work": notebook_of(cells, trusted=True)})
    room.hand_in_model("sample", double=WRONG)
    assert room.grade()["sample"].score == 2
