"""An ordinary nbgrader assignment gets the marks that plain nbgrader gives it."""

import copy
import re

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from nbformat import from_dict
from nbformat.v4 import new_code_cell, new_markdown_cell
from nbgrader.preprocessors import Execute
from nbgrader.utils import determine_grade

from eigenlab.course.bundle import Bundle
from eigenlab.course.settings import Limits
from eigenlab.grading.judge import judge
from eigenlab.grading.scores import scores_of
from eigenlab.grading.verdicts import Job
from eigenlab.kernel import pool
from eigenlab.notebooks.master import Master, MasterCell

from .plain import automatic_marks, plain_course
from .support import Classroom, as_bytes, exercise_cells, graded_cell, hidden, notebook_of

pytestmark = pytest.mark.slow

F, NOT_F = "def f(x):\n    return 2 * x", "def f(x):\n    return x"
CASE = "import unittest\nclass T(unittest.TestCase):\n    def test(self):\n        self.assertEqual(f(2), 4)\n"
COUNTER = "calls = 0\ndef tick():\n    global calls\n    calls += 1"
# A given cell, a right answer, a wrong one, and a test of 2 points.
TABLE = {
    "helper": ("import sys\ndef report(ok): ok or print('no', file=sys.stderr)", F, NOT_F, "report(f(2) == 4);"),
    "logging": ("import logging", F, NOT_F, "if f(2) != 4:\n    logging.error('no')"),
    "print_exc": ("import traceback", F, NOT_F, "try:\n    assert f(2) == 4\nexcept AssertionError:\n    traceback.print_exc()"),
    "module_helper": ("import checks", F, NOT_F, "checks.report(f(2) == 4);"),
    "callback": ("", "def each(g): g(True)", "def each(g): g(False)", "each(report)"),
    "stdout": ("import io\nreal, sys.stdout = sys.stdout, io.StringIO()", "print('hi')", "print('ho')", "text, sys.stdout = sys.stdout.getvalue(), real\nassert text == 'hi\\n'"),
    "counted": (COUNTER, "tick(); tick()", "tick()", "assert calls == 2"),
    "rationed": (COUNTER, "tick()", "for _ in range(1000): tick()", "assert calls <= 50"),
    "unittest": (CASE, F, NOT_F, "if f(2) != 4:\n    unittest.main(argv=[''], exit=False)"),
    "unittest_stream": ("", F, NOT_F, "suite = unittest.defaultTestLoader.loadTestsFromTestCase(T)\nassert unittest.TextTestRunner(stream=sys.stdout).run(suite).wasSuccessful()"),
    "pytest_raises": ("import pytest", "def g(): raise KeyError", "def g(): pass", "with pytest.raises(KeyError):\n    g()"),
    "pytest_main": ("%%writefile test_mine.py\nfrom mine import N\ndef test(): assert N == 1", "open('mine.py', 'w').write('N = 1');", "open('mine.py', 'w').write('N = 2');", "assert pytest.main(['-q', '-s', '--disable-plugin-autoload', '-p', 'no:cacheprovider', 'test_mine.py']) == 0"),
    "doctest": ("import doctest", F, NOT_F, "__test__ = {'f': '>>> f(2)\\n4'}\nassert doctest.testmod().failed == 0"),
    "semicolon": ("", "def error(): return 0.0", "def error(): return 1 / 0", "error();  # must not raise"),
    "partial": ("", "total = 4", "total = 1", "total / 2"),
    "not_a_number": ("import numpy as np", "z = np.float64(0)", "z = 0", "z"),
    "negative": ("", "z = -1", "z = 0.5", "z"),
    "await": ("import asyncio", "async def slow():\n    await asyncio.sleep(0)\n    return 1", "async def slow(): return 2", "assert await slow() == 1"),
    "running_loop": ("", "z = asyncio.get_running_loop().is_running()", "z = None\nz = asyncio.run(slow())", "assert z"),
    "mock": ("from unittest import mock", "def ask(): return int(input())", "def ask(): return 0", "with mock.patch('builtins.input', return_value='3'):\n    assert ask() == 3"),
    "input": ("", "def ask(): return 3", "def ask(): return input()", "ask();"),
    "capture": ("", "def hello(): print('hi')", "def hello(): pass", "with __import__('IPython').utils.capture.capture_output() as seen:\n    hello()\nassert seen.stdout == 'hi\\n'"),
    "capture_magic": ("", F, NOT_F, "%%capture\nassert f(2) == 4"),
    "time_magic": ("%precision 3", F, NOT_F, "%%time\nassert f(2) == 4"),
    "unknown_magic": ("", "z = 1", "z = 0", "if not z:\n    %no_such_magic"),
    "shell": ("!echo 3 > three.txt", "z = !cat three.txt", "z = !echo 4", "!ls no-such-file\nassert z == ['3']"),
    "automagic": ("mkdir made", "z = 'made'", "z = 'other'", "assert z in __import__('os').listdir() and get_ipython().run_line_magic('pwd', '').endswith('/hw')"),
    "history": ("", "marker = 'mine'", "marker = 0", "assert \"'mine'\" in In[-2]"),
    "source": ("import inspect", "def s(v): return sum(v)", "def s(v):\n    for x in v: pass", "assert 'for ' not in inspect.getsource(s)"),
    "support": ("", "z = '6'", "z = '5'", "assert open('table.txt').read() == z"),
    "script": ("", "z = ['ran']", "z = []", "out = !./run.sh\nassert out == z"),
    "run": ("", "%run checks.py\nz = 1", "z = 0", "assert z and ran_checks"),
    "folder": ("import os", "z = 'work.ipynb'", "z = 'other.ipynb'", "assert z in os.listdir() and not [n for n in os.listdir() if n[0] == '.']"),
    "context": ("import decimal\ndecimal.getcontext().prec = 3\nnp.seterr(divide='raise');", "z = decimal.Decimal(1) / 3", "z = 0", "assert str(z) == '0.333' and np.geterr()['divide'] == 'raise'"),
    "environment": ("", "z = 'autograde'", "z = ''", "assert os.environ['NBGRADER_EXECUTION'] == z and 'ipykernel' in sys.modules and get_ipython().kernel"),
    "pickle": ("import pickle", "class P: n = 1", "class P: n = 2", "assert pickle.loads(pickle.dumps(P())).n == 1"),
    "figure": ("%matplotlib inline\nimport matplotlib.pyplot as plt", "def draw(): plt.plot([1, 2])", "def draw(): plt.plot([1])", "assert not plt.get_fignums()\ndraw()\nassert len(plt.gca().lines[0].get_ydata()) == 2"),
    "cleared": ("from IPython.display import clear_output", F, NOT_F, "print('note', file=sys.stderr)\nif f(2) == 4:\n    clear_output()"),
    "exit": ("", "def h(): pass", "def h(): sys.exit()", "h()"),
    "thread": ("import threading", F, NOT_F, "t = threading.Thread(target=lambda: report(f(2) == 4))\nt.start()\nt.join()"),
    "lazy": ("", "def upto(n): yield from range(n)", "def upto(n): return map(abs, [1])", "assert 2 in upto(3)"),
    "rows": ("", "def grid(): return [[0], [0]]", "def grid(): return [[0]] * 2", "rows = grid()\nrows[0][0] = 1\nassert rows[1][0] == 0"),
    "identity": ("", "def grid(): return [[0], [0]]", "def grid(): return [[0]] * 2", "assert (lambda g: g[0] is not g[1])(grid())"),
    "view": ("", "def head(a): return a[:1].copy()", "def head(a): return a[:1]", "whole = np.zeros(2)\nhead(whole)[0] = 1\nassert whole[0] == 0"),
    "kept_list": ("", "class Bag:\n    def __init__(self, xs): self.xs = xs[:]\n    def put(self): self.xs += [1]", "class Bag:\n    def __init__(self, xs): self.xs = xs\n    def put(self): self.xs += [1]", "mine = []\nBag(mine).put()\nassert mine == []"),
    "default": ("", "def push(x): return [x]", "def push(x, to=[]):\n    to[:] = [x]\n    return to", "pushed = push(1)\npush(2)\nassert pushed == [1]"),
    "given_kept": ("numbers = [3, 1]", "least = min(numbers)", "numbers.sort()\nleast = 1", "assert least == 1\nassert numbers == [3, 1]"),
    "own_import": ("", "import fractions as fr\nhalf = 0.5", "half = 0.5", "assert fr.Fraction(half) * 2 == 1"),
    "given_fails": ("", "z = 1", "z = 0", "assert z"),
    "redefines": ("def scale(): return 1", "def scale(): return 2", "pass", "assert scale() == 2"),
}  # fmt: skip
IN_KERNEL = {"stdout", "pytest_main", "doctest", "await", "mock", "capture_magic", "time_magic", "unknown_magic", "shell", "automagic", "history", "source", "script", "folder", "context", "environment", "pickle", "cleared", "rows", "identity", "view", "given_kept"}  # fmt: skip
SUPPORT = {
    "table.txt": "6",
    "run.sh": "#!/bin/sh\necho ran",
    "checks.py": "import sys\ndef report(ok): ok or print('no', file=sys.stderr)\nran_checks = True",
}
NOISY = {
    "prints": "def f(x):\n    print('debugging', file=sys.stderr)\n    return 2 * x",
    "logs": "def f(x):\n    logging.warning('debugging')\n    return 2 * x",
    "warns": "def f(x):\n    np.log(np.float64(-1))\n    return 2 * x",
    "writes": "def f(x):\n    os.write(2, b'debugging')\n    return 2 * x",
    "timed": "%%time\ndef f(x):\n    print('debugging', file=sys.stderr)\n    return 2 * x",
    "imports": "from own import f",
}


def as_hidden(test):
    magic, rest = test.split("\n", 1) if test.startswith("%%") else ("", test)
    return f"{magic}\n{hidden(rest)}".lstrip()


@pytest.mark.parametrize("form", [str, as_hidden], ids=["visible", "hidden"])
def test_a_wide_table_of_what_course_notebooks_do(tmp_path, form):
    cells = [
        cell
        for name, (given_cell, right, _, test) in TABLE.items()
        for cell in exercise_cells(name, given_cell, right, form(test), points=2)
    ]
    cells += [
        graded_cell(new_markdown_cell, "essay", "Model.", solution=True, grade=True, points=3),
        graded_cell(new_markdown_cell, "task", "Draw something.", task=True, locked=True, points=2),
    ]
    room = Classroom.create(
        tmp_path / "ours", notebooks={"work": notebook_of(cells)}, files=SUPPORT
    )
    room.hand_in(
        "right", room.filled({name: row[1] for name, row in TABLE.items()} | {"essay": "Mine."})
    )
    room.hand_in("wrong", room.filled({name: row[2] for name, row in TABLE.items()}))
    room.hand_in("wrong", b"5", "table.txt")
    room.hand_in("blank", room.filled({}))
    named = set(re.findall(r"check-(\w+) runs in the student's kernel", room.ok("release")))
    assert named == (IN_KERNEL if form is as_hidden else set())
    room.grade()
    marks = automatic_marks(room.root, "hw")
    assert marks == plain_course(room, tmp_path / "plain")
    assert [name for name in TABLE if marks["wrong", f"check-{name}"] == 2] == []


def test_warnings_and_the_students_own_stderr_cost_nothing(tmp_path):
    given_cell = "import logging, os, sys, warnings\nimport numpy as np"
    cells = exercise_cells("f", given_cell, F, "warnings.warn('old')\nassert f(2) == 4")
    room = Classroom.create(tmp_path, notebooks={"work": notebook_of(cells)})
    for student, source in NOISY.items():
        room.hand_in(student, room.filled({"f": source}))
    room.hand_in("imports", f"import sys\n{NOISY['prints']}".encode(), "own.py")
    room.hand_in("repaired", room.filled({"f": f"import no_such_module\n{F}"}))
    standings = room.grade()
    assert {standing.score for standing in standings.values()} == {1}
    assert {name for name, s in standings.items() if s.result.repairs} == {"repaired"}
    assert "earned check-f only with its repairs" in standings["repaired"].result.repairs[0]


SETUP = f"import io, sys, logging\n{COUNTER}\nitems = []\nn = 0\ndef report(ok): ok or print('no', file=sys.stderr)\ndef f(): return n"
ACTIONS = st.sampled_from(
    ["tick()", "n += 1", "n = calls", "items.append(n)", "items = items[1:]", "def f(): return len(items)", "calls = 0", "1 / (n % 2)", "%time tick()", "print(n)", "open('note', 'a').write('x')", "del n", "n = 1"]
)  # fmt: skip
CHECKS = st.sampled_from(
    ["assert calls % 2", "report(n % 2)", "assert f() == n", "min(len(items), 4) / 2", "assert len(open('note').read()) % 2", "n % 2 or logging.error('no')", "calls % 3;", "tick()", "assert items"]
)  # fmt: skip
CELLS = st.one_of(
    st.tuples(
        st.sampled_from(["given", "answer", "extra"]), st.lists(ACTIONS, min_size=1, max_size=3)
    ),
    st.tuples(st.just("test"), st.lists(CHECKS, min_size=1, max_size=2)),
)
FLAGS = {
    "given": {"locked": True},
    "answer": {"solution": True},
    "test": {"grade": True, "locked": True, "points": 2},
}


@settings(
    max_examples=12,
    derandomize=True,
    database=None,
    deadline=None,
    phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
)
@given(st.lists(CELLS, min_size=30, max_size=30))
def test_random_notebooks_get_nbgraders_marks_or_say_what_was_repaired(tmp_path_factory, program):
    root, cells, originals = tmp_path_factory.mktemp("random"), [], []
    for number, (role, lines) in enumerate([("given", [SETUP]), *program]):
        source = "\n".join(lines)
        if role == "extra":
            cells.append(new_code_cell(f"{source}\n# mine"))
            continue
        cells.append(graded_cell(new_code_cell, f"c{number}", source, **FLAGS[role]))
        shown = "raise NotImplementedError()" if role == "answer" else source
        originals.append(
            MasterCell(
                f"c{number}",
                "code",
                {"nbgrader": dict(cells[-1].metadata.nbgrader)},
                source,
                shown,
                shown,
            )
        )
    for folder in ("handin", "support", "plain"):
        (root / folder).mkdir()
    (root / "handin/work.ipynb").write_bytes(as_bytes(notebook_of(cells)))

    ran, _ = Execute(timeout=None).preprocess(
        from_dict(copy.deepcopy(notebook_of(cells))), {"metadata": {"path": str(root / "plain")}}
    )
    plain = {
        c.id: determine_grade(c)[0]
        for c in ran.cells
        if c.metadata.get("nbgrader", {}).get("grade")
    }
    master = Master("work", {}, originals)
    job = Job(Bundle("hw", [master], root / "support", Limits()), root / "handin", backend="none")
    verdict = pool.run(judge, job)["work"]
    scores = scores_of(master, verdict)
    if any("only with its repairs" in repair for repair in verdict.repairs):
        assert sum(scores.values()) > sum(plain.values())
        said = re.findall(r"\w+", " ".join(verdict.repairs + verdict.flags))
        assert all(test in said for test in scores if scores[test] != plain[test])
    else:
        assert scores == plain


@pytest.mark.parametrize("name", ["Course [2027]", "what? (really)* 100%25"])
def test_a_course_works_under_any_name(small_template, tmp_path, name):
    room = small_template.copy_to(tmp_path / name)
    room.ok("release")
    listing = "def double(x):\n    import glob\n    assert 'model' not in ''.join(open(n).read() for n in glob.glob('*.ipynb') if n != 'work.ipynb')\n    return 2 * x"
    room.hand_in("one", room.filled({"double": listing}))
    room.hand_in("two")
    assert {student: s.score for student, s in room.grade().items()} == {"one": 3, "two": 6}
    assert room.released().support == {} and "glob" not in room.graded_text("two")
    assert list(tmp_path.iterdir()) == [room.root]
