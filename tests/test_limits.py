"""A cell that passes a limit costs only what it defines, and a bad file is refused quickly."""

import os
import resource
import subprocess
import sys

import pytest

from .support import DOUBLE, RIGHT, Classroom, as_bytes, insert, program, small_notebook, zipped

pytestmark = pytest.mark.slow

RUNAWAY = {
    "loops": "while True:\n    pass",
    "is deaf": "while True:\n    try:\n        while True: pass\n    except BaseException:\n        pass",
    "sleeps": "import time\ntime.sleep(600)",
    "floods": "print('x' * 20_000_000)",
    "floods for ever": "while True:\n    print('x' * 1000)",
    "eats memory": "hoard = [np.ones(2**23) for _ in range(20)]",
    "crashes": "import ctypes\nctypes.string_at(0)",
    "exits": "exit()",
    "loops in a child": "import os\nif os.fork():\n    os.wait()\nelse:\n    while True: pass",
}
TIGHT = ("c.Limits.cell_seconds = 1", "c.Limits.notebook_seconds = 8", "c.Limits.memory_mb = 300")


def as_body(code):
    return "def double(x):\n" + "\n".join(f"    {line}" for line in code.split("\n"))


@pytest.fixture(scope="module", params=["trusted", "ordinary"])
def graded(request, tmp_path_factory):
    notebooks = {"work": small_notebook(request.param == "trusted")}
    room = Classroom.create(tmp_path_factory.mktemp("limits"), notebooks=notebooks)
    room.configure(*TIGHT)
    for name, code in RUNAWAY.items():
        room.hand_in(name, insert(room.filled(), "double", code))
    many = room.filled()
    for _ in range(12):
        insert(many, "setup", RUNAWAY["loops"])
    room.hand_in("many loops", many)
    room.hand_in("trial loops", room.filled(RIGHT | {"double": f"{DOUBLE}\n{RUNAWAY['loops']}"}))
    alone = {
        "double": as_body(RUNAWAY["loops"]),
        "quadruple": "def quadruple(x):\n    return 4 * x",
    }
    room.hand_in("answer loops", room.filled(alone))
    return room, room.grade("--jobs", 4)


@pytest.mark.parametrize("student", [*RUNAWAY, "many loops", "trial loops"])
def test_a_runaway_cell_costs_nothing(graded, student):
    room, standings = graded
    assert standings[student].score == 6
    assert len(room.graded_text(student)) < 1.1 * 2**20


def test_a_looping_answer_costs_its_own_points_and_is_flagged(graded):
    standing = graded[1]["answer loops"]
    assert standing.score == 3
    assert "time limit" in standing.attention[0]


def test_each_limit_is_named(graded):
    room, _ = graded
    assert "time limit" in room.graded_text("sleeps")
    assert "300 MB of memory" in room.graded_text("eats memory")
    assert "over the limit" in room.graded_text("floods")
    assert "ended its kernel" in room.graded_text("crashes")


def test_a_function_past_a_limit_is_not_called_again_and_the_model_stands_in(small):
    small.configure(*TIGHT)
    broken = {name: as_body(RUNAWAY[name]) for name in ("loops", "eats memory", "crashes")}
    broken |= {"huge": "def double(x):\n    return np.zeros(9_000_000)"}
    for name, source in broken.items():
        small.hand_in(
            name, insert(small.filled(RIGHT | {"double": source}), "quadruple", "double(1)")
        )
    assert {standing.score for standing in small.grade().values()} == {3}
    assert "Not run, since earlier it ran past the time limit" in small.graded_text("loops")
    assert small.graded_text("loops").count('"CellStopped"') == 1
    assert "larger than 64 MB" in small.graded_text("huge")


@pytest.mark.skipif(sys.platform != "linux", reason="pins processes to one core")
def test_a_busy_machine_causes_no_time_out(small):
    small.configure("c.Limits.cell_seconds = 1", "c.Limits.wall_clock_factor = 1")
    burn = "import time\nend = time.process_time() + 0.5\nwhile time.process_time() < end: pass\nreturn 2 * x"
    slow = {"double": as_body(burn), "quadruple": "def quadruple(x):\n    return 4 * x"}
    for number in range(5):
        small.hand_in(f"sample-{number}", small.filled(slow))
    core = {min(os.sched_getaffinity(0))}
    done = program(
        small.root,
        "eigenlab",
        "grade",
        "hw",
        "--jobs",
        5,
        preexec_fn=lambda: os.sched_setaffinity(0, core),
    )
    assert done.returncode == 0, done.stdout
    assert {standing.score for standing in small.standings().values()} == {6}


def test_bad_files_are_refused_by_name_within_a_cap_on_time_and_memory(small):
    whole = as_bytes(small.filled())
    causes = {
        "cut": (whole[:500], "is cut off"),
        "empty": (b"", "is empty"),
        "pdf": (b"%PDF-1.7 ...", "is not a notebook"),
        "list": (b"[1, 2]", "is not a notebook"),
        "nested": (b'{"cells": ' + b"[" * 1_000_000, "nested too deeply"),
        "wide": (b'{"cells": [' + b"[]," * 10_000_000 + b"[]]}", "millions of parts"),
        "many cells": (as_bytes({"cells": [{}] * 5000}), "more than 2,000 cells"),
        "bomb": (zipped({"work.ipynb": b" " * 101 * 2**20}), "over the limit of 100 MB"),
        "oversized": (b"", "over the limit of 100 MB"),
    }
    for student, (content, _) in causes.items():
        path = small.hand_in(student, content)
    os.truncate(path, 3 * 2**30)
    deep = zipped({"b.zip": zipped({"c.zip": zipped({"work.ipynb": whole})})})
    small.hand_in("deep zip", deep, "a.zip")
    small.hand_in("large in all")
    for number in range(4):
        os.truncate(small.hand_in("large in all", b"", f"{number}.dat"), 80 * 2**20)
    causes |= {"deep zip": (0, "limit of 2 zips"), "large in all": (0, "300 MB in all")}
    small.hand_in("prose", insert(small.filled(), "double", "this is not python (\n" * 30_000))
    small.hand_in("deep code", insert(small.filled(), "double", "(" * 100_000 + "-" * 100_000))

    def cap():
        resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
        resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))

    done = program(small.root, "eigenlab", "grade", "hw", preexec_fn=cap, stdin=subprocess.DEVNULL)
    assert done.returncode == 0, done.stdout
    rows = small.exported()
    for student, (_, cause) in causes.items():
        assert (rows[student]["status"], rows[student]["score"]) == ("unreadable", "")
        assert cause in rows[student]["notes"]
    assert rows["deep code"]["score"] == rows["prose"]["score"] == "6"
