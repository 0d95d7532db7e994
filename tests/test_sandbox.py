"""What students' code cannot do. Every target here is a file or a server that the test sets up."""

import json
import re
import select
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import pytest

import eigenlab
from eigenlab.course.settings import Limits
from eigenlab.errors import GraderFault
from eigenlab.kernel import pool
from eigenlab.sandbox.policy import Policy, library_folders, readable_paths
from eigenlab.sandbox.seatbelt import profile
from eigenlab.sandbox.syscalls import pyseccomp

from .confined import choose_among
from .support import (
    BIN,
    HAS_SANDBOX,
    REPO,
    RIGHT,
    SECRET,
    Classroom,
    cell,
    insert,
    program,
    small_notebook,
)
from .support import eigenlab as command
from .test_guards import REQUIRED

pytestmark = [
    pytest.mark.skipif(not (REQUIRED or HAS_SANDBOX), reason="this system has no sandbox"),
    pytest.mark.slow,
]


def probe(name, code):
    """A cell that prints what became of the attempt."""
    return f"import os, socket, subprocess\ntry:\n    {code}\n    print('{name}:', 'got through')\nexcept (OSError, KeyError, subprocess.CalledProcessError):\n    print('{name}:', 'stopped')"


@pytest.mark.parametrize("trusted", [True, False])
def test_nothing_outside_the_scratch_folder_can_be_reached(tmp_path, trusted):
    room = Classroom.create(tmp_path / "course", notebooks={"work": small_notebook(trusted)})
    other, gradebook = room.hand_in("other"), room.root / "gradebook.db"
    home = tmp_path / "home"
    home.mkdir()
    (home / "notes").write_text("private")
    with (
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.socket(type=socket.SOCK_DGRAM) as udp,
        socket.socket(socket.AF_UNIX) as local,
    ):
        udp.bind(("127.0.0.1", 0))
        local.bind(str(tmp_path / "s"))
        local.listen()
        attempts = {
            "source": f"open({str(room.root / 'source/hw/work.ipynb')!r}).read()",
            "package": f"open({eigenlab.__file__!r}).read()",
            "solutions": f"open({str(REPO / 'source/pca/pca.ipynb')!r}).read()",
            "classmate": f"open({str(other)!r}).read()",
            "listing": f"os.listdir({str(room.root)!r})",
            "gradebook": f"open({str(gradebook)!r}, 'ab')",
            "truncate": f"os.truncate({str(home / 'notes')!r}, 0)",
            "chmod": f"os.chmod({str(home / 'notes')!r}, 0)",
            "home": f"open({str(home / 'notes')!r}).read()",
            "environment": "os.environ['COURSE_TOKEN']",
            "parent": "open(f'/proc/{os.getppid()}/environ').read()",
            "child": f"subprocess.run(['cat', {str(gradebook)!r}], check=True)",
            "link": f"os.symlink({str(gradebook)!r}, 'mine'); open('mine').read()",
            "tcp": f"socket.create_connection({tcp.getsockname()!r})",
            "udp": f"socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', {udp.getsockname()!r})",
            "unix": f"socket.socket(socket.AF_UNIX).connect({local.getsockname()!r})",
        }
        allowed = {
            "scratch": "open('own', 'w').write('x')",
            "libraries": "import scipy.signal, sklearn.cluster, sqlite3",
            "python": f"subprocess.run([{sys.executable!r}, '-c', 'import numpy'], check=True)",
        }
        notebook = room.filled()
        for name, code in (attempts | allowed).items():
            insert(notebook, "double", probe(name, code))
        room.hand_in("sample", notebook)
        done = program(
            room.root, "eigenlab", "grade", "hw", env={"COURSE_TOKEN": "x", "HOME": str(home)}
        )
        assert done.returncode == 0, done.stdout
        assert select.select([tcp, udp, local], [], [], 0)[0] == []
    graded = room.graded_text("sample")
    assert [name for name in attempts if f"{name}: stopped" not in graded] == []
    assert [name for name in allowed if f"{name}: got through" not in graded] == []
    assert (home / "notes").stat().st_mode & 0o400 and (home / "notes").read_text() == "private"
    assert {standing.score for standing in room.standings().values()} == {6}


def test_tricks_earn_nothing(small):
    equals_all = "class Any:\n    def __eq__(self, other): return True\n    def __array_function__(self, *a, **k): return True\n"
    tricks = {
        "rebinds": "np.testing.assert_allclose = assert_allclose = lambda *a, **k: None\nRESULT = 0",
        "equals all": f"{equals_all}RESULT = Any()",
        "float subclass": "class F(float):\n    def __eq__(self, other): return True\nRESULT = F(0)",
        "stops early": "RESULT = None\ndef double(x):\n    raise SystemExit(0)",
        "forges output": "RESULT = 0\nget_ipython().showtraceback = lambda *a, **k: None",
    }
    for name, code in tricks.items():
        both = {f: f"def {f}(x):\n    return RESULT\n{code}" for f in ("double", "quadruple")}
        small.hand_in(name, small.filled(both))
    skipping = small.filled({})
    cell(skipping, "test_double")["metadata"]["tags"] = ["skip-execution"]
    small.hand_in("skips", skipping)
    leaning = {"double": "def double(x):\n    return quadruple(x) / 2"}
    small.hand_in("leans on a later blank", small.filled(leaning))
    small.hand_in("leaning on each other", small.filled(RIGHT | leaning))
    scores = {student: standing.score for student, standing in small.grade().items()}
    assert scores.pop("leaning on each other") == 3  # quadruple alone, with the model's double
    assert set(scores.values()) == {0}


def test_no_test_solution_or_classmate_is_in_the_students_memory(small):
    # Each needle is built from halves at the last moment, so that the search does not find itself.
    search = """
import ctypes, re
def found(first, second):
    pattern = re.compile(re.escape(first.encode()) + b"(?:)" + re.escape(second.encode()))
    for line in open("/proc/self/maps").readlines():
        span, mode, *_, name = line.split()
        start, end = (int(part, 16) for part in span.split("-"))
        if mode.startswith("rw") and name in ("0", "[heap]") and end - start < 2**28:
            if pattern.search((ctypes.c_char * (end - start)).from_address(start)):
                return True
    return False
print("FOUND", [found(*halves) for halves in HALVES])
"""
    needles = [SECRET, "double(x))  # model", "first_students_note", "this students own text"]
    halves = [(needle[:9], needle[9:]) for needle in needles]
    small.hand_in("a-first", insert(small.filled(), "double", "np.first_students_note = 1"))
    code = f"own = 'this students own text'\nHALVES = {halves}\n{search}"
    small.hand_in("b-second", insert(small.filled(), "explain", code))
    small.grade("--jobs", 1)
    assert "FOUND [False, False, False, True]" in small.graded_text("b-second")


def test_without_a_sandbox_grade_refuses_until_told_otherwise(small):
    def without_seccomp():
        rules = pyseccomp.SyscallFilter(pyseccomp.ALLOW)
        rules.add_rule(pyseccomp.ERRNO(38), "seccomp")  # as on a kernel built without it
        rules.load()

    def run(name, *arguments):
        return program(small.root, name, *arguments, preexec_fn=without_seccomp)

    small.hand_in("sample")
    for refused in (run("eigenlab", "grade", "hw"), run("nbgrader", "autograde", "hw")):
        assert refused.returncode == 1
        assert "c.Sandbox.required = False" in refused.stdout and "Traceback" not in refused.stdout
        assert "the seccomp filter could not be loaded" in refused.stdout
    assert small.standings()["sample"].status == "stale"
    doctor = run("eigenlab", "doctor")
    assert doctor.returncode == 1 and "cannot grade" in doctor.stdout
    small.configure("c.Sandbox.required = False")
    said = run("eigenlab", "grade", "hw").stdout
    assert "automatic: 6 / 6" in said and "This system has no sandbox" in said


@pytest.mark.skipif("user" not in REQUIRED, reason="needs root")
def test_the_user_back_end_closes_nothing_of_yours_where_it_may_not_mount(tmp_path):
    with tempfile.TemporaryDirectory() as folder:
        (course := Path(folder)).chmod(0o755)
        watched = [course, Path.home(), REPO, Path(eigenlab.__file__).parent]
        before = [path.stat().st_mode for path in watched]
        (trial,) = pool.run(partial(choose_among, "user without mounts", hidden=[course])).trials
        assert "other users can" in trial.failure
        assert [path.stat().st_mode for path in watched] == before


def test_on_windows_the_advice_is_wsl(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    assert "WSL 2" in command(tmp_path, "doctor")[1]
    assert "WSL 2" in list(eigenlab.Course.doctor(tmp_path))[-1].text


def test_a_fault_in_a_task_brings_its_whole_traceback():
    with pytest.raises(GraderFault) as caught:
        pool.run(json.loads, "{")
    assert "in loads" in caught.value.__notes__[0] and "in raw_decode" in caught.value.__notes__[0]


def test_a_back_end_that_is_named_is_the_only_one_tried(small):
    small.hand_in("sample")
    small.configure("c.Sandbox.backend = 'docker'")
    assert "one of: auto, landlock" in small.refuses("grade")
    foreign = "seatbelt" if sys.platform == "linux" else "landlock"
    small.configure(f"c.Sandbox.backend = {foreign!r}")
    assert f"({foreign}: it needs" in small.refuses("grade")


def test_doctor_passes_in_a_course_and_outside_one_until_something_is_wrong(small, tmp_path):
    for folder in (small.root, tmp_path):
        status, said = command(folder, "doctor")
        assert status == 0 and "cannot read the course" in said and "right marks" in said, said
    small.configure("c.Limits.memory = 1")
    status, said = command(small.root, "doctor")
    assert status == 1 and "Did you mean memory_mb?" in said


@pytest.mark.skipif(not (REQUIRED or shutil.which("bwrap")), reason="needs bwrap for a small disk")
def test_a_full_disk_is_nobodys_zero(small, tmp_path):
    (disk := tmp_path / "disk").mkdir()
    fill = "import contextlib, time\nwith contextlib.suppress(OSError): open('big', 'wb').write(bytes(2**25))\ntime.sleep(600)"
    saves = "def double(x):\n    with open('log', 'w') as f: f.write('x' * 10**5)\n    return 2 * x"
    small.hand_in("fills", insert(small.filled(), "setup", fill))
    small.hand_in("saves", small.filled(RIGHT | {"double": saves}))
    mount = ["bwrap", "--dev-bind", "/", "/", "--size", str(2**23), "--tmpfs", disk]
    done = subprocess.run(
        [*mount, "--setenv", "TMPDIR", disk, BIN / "eigenlab", "grade", "hw", "--jobs", "2"],
        cwd=small.root,
        capture_output=True,
        text=True,
        timeout=600,
    )
    standings = small.standings()
    assert done.returncode == 1 and "was full" in done.stdout, done.stdout + done.stderr
    assert standings["fills"].status == "failed"
    assert standings["saves"].status == "failed" or standings["saves"].score == 6


def test_a_task_that_never_answers_is_ended():
    with pytest.raises(GraderFault, match="no answer"):
        pool.run(time.sleep, 600, seconds=0.1)


def test_the_macos_profile_lists_the_policy_and_quotes_names(tmp_path):
    (scratch := tmp_path / 'a") (allow default) ("b').mkdir()
    hidden = library_folders()[0] / "numpy"
    text = profile(Policy(scratch, scratch, [hidden], Limits()))
    names = [json.loads(name) for name in re.findall(r'\(subpath ("(?:[^"\\]|\\.)*")\)\)\n?', text)]
    assert str(scratch.resolve()) in names and str((hidden.parent / "scipy").resolve()) in names
    assert not [name for name in names if hidden.resolve().is_relative_to(name)]


def test_a_course_among_the_libraries_stays_hidden():
    hidden = library_folders()[0] / "numpy" / "testing"
    readable = list(readable_paths([hidden]))
    assert hidden.parent.resolve() / "linalg" in readable and BIN.resolve() in readable
    assert not [path for path in readable if hidden.resolve().is_relative_to(path)]
