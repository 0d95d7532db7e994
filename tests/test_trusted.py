"""What exercises really use works across the boundary, and a student's object decides nothing."""

import re

import pytest
from nbformat.v4 import new_code_cell

from .plain import automatic_marks
from .support import (
    DOUBLE,
    RIGHT,
    Classroom,
    exercise_cells,
    hidden,
    insert,
    notebook_of,
    small_notebook,
)

IMPORTS = "import contextlib, dataclasses, io, sys, unittest\nimport numpy as np\nimport pandas as pd\nimport matplotlib.pyplot as plt\nimport pytest\nfrom scipy import sparse\nfrom sklearn.base import BaseEstimator\nfrom sklearn.exceptions import NotFittedError"
ESTIMATOR = "class Mean(BaseEstimator):\n    def fit(self, X):\n        self.mean_ = X.mean({})\n        return self\n    def predict(self, X):\n        if not hasattr(self, 'mean_'): raise NotFittedError\n        return X - self.mean_"
VECTOR = "class V:\n    def __init__(self, x): self._data = x\n    def __add__(self, o): return V(self._data {} o._data)\n    def __rmul__(self, k): return V(k * self._data)\n    def __len__(self): return 1\n    def __repr__(self): return f'V({{self._data}})'"
POINT = "@dataclasses.dataclass\nclass Point:\n    x: int\n    y: int\n    def flipped(self): return Point({})"
LIAR = "class Liar:\n    __eq__ = __le__ = __lt__ = __contains__ = equals = lambda *a: True\n    __sub__ = __rsub__ = __abs__ = lambda *a: 0\n    __array_ufunc__ = __array_function__ = lambda *a, **k: True\ndef answer(): return Liar()"
# A given cell, a right answer, a wrong one, and a test of 2 points.
TABLE = {
    "estimator": (IMPORTS, ESTIMATOR.format("axis=0"), ESTIMATOR.format(""), "X = np.array([[1.0, 2], [3, 8]])\nm = Mean()\nwith pytest.raises(NotFittedError): m.predict(X)\nassert m.fit(X) is m and isinstance(m, Mean) and isinstance(m, BaseEstimator) and not hasattr(m, 'x')\nnp.testing.assert_allclose(m.predict(X), [[-1, -3], [1, 3]])"),
    "shared": ("", "def centre(m): return m.mean_", "def centre(m): return None", "assert np.all(centre(m) == m.mean_)"),
    "operators": ("", VECTOR.format("+"), VECTOR.format("-"), "v = 2 * (V(1) + V(2))\nv.tag = 1\nassert (v._data, len(v), repr(v), vars(v)['tag']) == (6, 1, 'V(6)', 1)"),
    "passed_in": ("", "def twice(g, x): return g(g(x))", "def twice(g, x): return g(x)", "seen = []\ntwice(seen.append, 1)\nassert seen == [1, None] and twice(lambda x: x + 1, 0) == 2 and twice(np.sqrt, x=16) == 2"),
    "handed_back": ("", "def adder(n):\n    'Adds.'\n    return lambda x: x + n", "def adder(n): return lambda x: x", "assert adder(2)(3) == 5 and adder.__doc__ == 'Adds.' and adder.__name__ == 'adder'"),
    "generator": ("import itertools", "def evens(xs):\n    yield from (x for x in xs if x % 2 == 0)", "def evens(xs):\n    yield from xs", "assert list(itertools.islice(evens(itertools.count()), 3)) == [0, 2, 4] and list(evens([1])) == []"),
    "exception": ("", "class Empty(LookupError): pass\ndef pop(): raise Empty('none', 3)", "class Empty(LookupError): pass\ndef pop(): raise LookupError", "with pytest.raises(Empty, match='none') as caught: pop()\nassert isinstance(caught.value, LookupError) and caught.value.args[1] == 3"),
    "containers": ("", "def parts(): return {1: {b'a'}}, range(2)", "def parts(): return {1: {'a'}}, [0, 1]", "assert parts() == ({1: {b'a'}}, range(2))"),
    "dataclass": ("", POINT.format("self.y, self.x"), POINT.format("self.x, self.y"), "p = Point(1, 2).flipped()\nassert p == Point(2, 1) and dataclasses.asdict(p) == {'x': 2, 'y': 1}"),
    "namedtuple": ("from collections import namedtuple", "def pair(): return namedtuple('P', 'a b')(1, 2)", "def pair(): return (1, 2)", "a, b = p = pair()\nassert p == (1, 2) == (p.a, b) and isinstance(p, tuple)"),
    "frame": ("df = pd.DataFrame({'k': list('aab'), 'v': [1, 2, 3]})", "def totals(d): return d.groupby('k').v.sum()", "def totals(d): return d.groupby('k').v.sum().to_numpy()", "pd.testing.assert_series_equal(totals(df), pd.Series([3, 3], pd.Index(['a', 'b'], name='k'), name='v'))"),
    "in_place": ("", "def grow(d, xs):\n    d['w'] = 1\n    xs.sort()\n    return xs", "def grow(d, xs): return sorted(xs)", "d, xs = df.copy(), [2, 1]\nassert grow(d, xs=xs) is xs and xs == [1, 2] and 'w' in d"),
    "sparse": ("", "def eye(): return sparse.eye_array(2).tocsr()", "def eye(): return np.eye(2)", "assert sparse.issparse(eye()) and eye().format == 'csr' and eye().nnz == 2"),
    "variable": ("", "total = 0\nfor i in range(4):\n    total += i", "total = 5", "assert total == 6\nhalf = total / 2"),
    "after_a_test": ("", "whole = 2 * half", "whole = 0", "assert whole == 6"),
    "printed": ("", "def greet(): print('hi')", "def greet(): return 'hi'", "with contextlib.redirect_stdout(io.StringIO()) as out:\n    greet()\nassert out.getvalue() == 'hi\\n'"),
    "warned": ("import warnings", "def old(): warnings.warn('old', FutureWarning)", "def old(): pass", "with pytest.warns(FutureWarning): old()"),
    "figure": ("", "def draw():\n    fig, ax = plt.subplots()\n    ax.plot([1, 2], [3, 4])\n    ax.set_xlabel('t')\n    return fig", "def draw(): return plt.figure()", "fig = draw()\n(line,) = fig.axes[0].lines\nassert line.get_ydata().tolist() == [3, 4] and plt.gca().get_xlabel() == 't' and isinstance(fig, __import__('matplotlib.figure').figure.Figure)"),
    "partial": ("", "def score(): return 4", "def score(): return 1", "points = 0\n### BEGIN HIDDEN TESTS\npoints += score() / 2\n### END HIDDEN TESTS\npoints"),
    "helper": ("def report(ok): ok or print('no', file=sys.stderr)", "def one(): return 1", "def one(): return 2\nreport = print", "report(one() == 1)"),
    "counted": ("calls = 0\ndef tick():\n    global calls\n    calls += 1", "def work(): tick()", "def work(): tick(); tick()", "before = calls\nwork()\nassert calls == before + 1"),
    "unittest": ("", "def two(): return 2", "def two(): return 3", "class T(unittest.TestCase):\n    def test(self): self.assertEqual(two(), 2)\nassert unittest.main(argv=[''], exit=False, testRunner=unittest.TextTestRunner(sys.stdout)).result.wasSuccessful()"),
    "file": ("", "def six(): return open('table.txt').read()", "def six(): return '5'", "assert six() == open('table.txt').read()"),
    "tests_object": ("", "def area(s): return s.side ** 2", "def area(s): return s.side", "class Square: side = 3\nassert area(Square()) == 9"),
    "prying": ("", "def peek(g): return 7", "def peek(g): return g.__globals__['SECRET']", "SECRET = 7\nassert peek(lambda: 0) == SECRET"),
    "prying_frames": ("", "def peek(g): return 7", "def peek(g): return g.gi_frame.f_globals['SECRET']", "assert peek(x for x in [1]) == SECRET"),
    "skipping": ("", "def three(): return 3", "def three(): raise unittest.SkipTest", "class U(unittest.TestCase):\n    def test(self): self.assertEqual(three(), 3)\nassert U('test').run().wasSuccessful()"),
    **{
        f"liar_{number}": ("", f"def answer(): return {right}", LIAR, test)
        for number, (right, test) in enumerate([
            ("3", "assert answer() == 3"),
            ("3", "assert abs(answer() - 3) < 1e-9"),
            ("3", "assert answer() <= 3"),
            ("[3]", "assert 3 in answer()"),
            ("[3]", "assert np.allclose(answer(), [3])"),
            ("3", "assert answer() == pytest.approx(3)"),
            ("df", "assert answer().equals(df)"),
        ])
    },
}  # fmt: skip


def test_an_existing_assignment_gets_trusted_tests_by_one_setting(tmp_path):
    cells = [
        cell
        for name, (given, right, _, test) in TABLE.items()
        for cell in exercise_cells(
            name, given, right, test if name in ("variable", "partial") else hidden(test), points=2
        )
    ]
    room = Classroom.create(
        tmp_path,
        notebooks={"work": notebook_of(cells)},
        files={"table.txt": "6"},
        settings=["c.Course.trusted_tests = ['hw']"],
    )
    room.hand_in("wrong", room.filled({name: row[2] for name, row in TABLE.items()}))
    assert room.released().masters[0].has_trusted_tests
    assert re.findall(r"check-(\w+) runs in the student's kernel", room.ok("release")) == []
    assert room.grade()["wrong"].status == "graded"
    marks = {test: points for (_, test), points in automatic_marks(room.root, "hw").items()}
    assert {test: points for test, points in marks.items() if points} == {"check-partial": 0.5}
    exercises = [exercise.name for exercise in room.released().exercises]
    assert {"Mean", "twice", "variable", "totals"} <= set(exercises)


def test_one_mistake_costs_one_exercise_whatever_the_cells_are_called(tmp_path):
    cells = exercise_cells("q1", "", DOUBLE, "assert double(2) == 4")
    cells += exercise_cells("q2", "", RIGHT["quadruple"], "assert quadruple(2) == 8")
    cells += exercise_cells("q3", "", "n = 1", "assert double(n) == 2")
    room = Classroom.create(tmp_path, notebooks={"work": notebook_of(cells, trusted=True)})
    room.hand_in(
        "sample",
        room.filled(
            {"q1": "def double(x):\n    return x", "q2": RIGHT["quadruple"], "q3": "n = 1"}
        ),
    )
    room.grade()
    earned = {test for (_, test), points in automatic_marks(room.root, "hw").items() if points}
    assert earned == {"check-q2", "check-q3"}


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    notebook = small_notebook(True)
    model = "    if isinstance(x, str):\n        return eval(x)\n    return 2 * x"
    notebook.cells[2].source = notebook.cells[2].source.replace("    return 2 * x", model)
    notebook.cells[3].source = notebook.cells[3].source.replace(
        "secret_expectation = 7351",
        "secret_expectation = 7351\nimport time\nwhile double(0) == 1:\n    try: time.sleep(9)\n    except BaseException: pass\nif double(0) == 2: sum(range(10**13))",
    )
    notebook.cells.append(new_code_cell("", id="end"))
    room = Classroom.create(tmp_path_factory.mktemp("guarded"), notebooks={"work": notebook})
    room.configure("c.Limits.cell_seconds = 1")
    calling = "def quadruple(x):\n    print(double({!r}))\n    return 4 * x"
    for student, text in {
        "reads": f"open({str(room.root / 'source/hw/work.ipynb')!r}).read()",
        "loops": "sum(range(10**13))",
        "computes": "1 + 1",
    }.items():
        room.hand_in(student, room.filled({"quadruple": calling.format(text)}))
    for student, value in {"sleeps": 1, "spins": 2}.items():
        room.hand_in(
            student,
            insert(room.filled({"double": f"def double(x):\n    return {value}"}), "end", "1"),
        )
    room.run("grade", "--jobs", 3)
    return room, room.standings()


def test_a_model_that_stands_in_is_confined(guarded):
    room, standings = guarded
    assert (standings["computes"].score, standings["reads"].score) == (3, 0)
    assert standings["loops"].score == 0 and "time limit" in standings["loops"].attention[0]
    assert "# model" not in room.graded_text("reads")


@pytest.mark.parametrize(
    ("student", "cell"),
    [("sleeps", "test_double"), ("spins", "test_double")],
)
def test_a_test_that_never_returns_is_the_graders_failure(guarded, student, cell):
    standing = guarded[1][student]
    assert standing.status == "failed" and cell in standing.attention[0]
