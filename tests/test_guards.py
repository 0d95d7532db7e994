"""Each back end's guards, and the honest work that they must let through.

Every target is a file, a server or a process that the test sets up. `make old-kernels` and
`make containers` run this file on other systems too.
"""

import os
import select
import signal
import socket
import subprocess
import sys
import tempfile
import uuid
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import psutil
import pytest

import eigenlab
from eigenlab.course.template import TEMPLATE
from eigenlab.kernel import pool
from eigenlab.sandbox.folders import remove_tree

from .confined import WORKS, choose_among, outcomes

pytestmark = pytest.mark.slow

# The back ends that must be tested, not skipped, with spaces between them.
REQUIRED = os.environ.get("EIGENLAB_REQUIRE_SANDBOX", "").split()
LINUX = ["landlock", "first landlock", "bubblewrap", "user"]
IMPORTS = "import ctypes, fcntl, os, shutil, signal, socket, subprocess, sys, time\n"
SYSCALL = """
def syscall(*arguments):
    words = [ctypes.c_long(a) if isinstance(a, int) else a for a in arguments]
    if ctypes.CDLL(None, use_errno=True).syscall(*words) < 0:
        raise OSError(ctypes.get_errno(), "")
"""
POOLS = """
import concurrent.futures, math, multiprocessing as mp
def square(x): return x * x
def add(total, seen):
    with total.get_lock(): total.value += 1
    seen.append(1)
"""
HONEST = {
    "given file": "open('given.txt', 'a').write('!'); assert open('given.txt').read() == 'given!'",
    "own folder": "assert os.listdir() == ['given.txt'] and os.getcwd().endswith('/work')",
    "script": "open('s', 'w').write('#!/bin/sh\\necho hi'); os.chmod('s', 0o755); assert subprocess.check_output('./s') == b'hi\\n'",
    "shell": "subprocess.run('echo a > t; chmod +x t; test -x t; touch -d 2001-01-01 t; cp -p t u; mkdir v; mv u v; ls -l v | wc', shell=True, check=True, executable='/bin/bash'); assert os.stat('v/u').st_mtime < 1e9",
    "copy2": "os.utime('s', (5, 7)); shutil.copy2('s', 'c'); s = os.stat('c'); assert (s.st_mtime, s.st_mode & 0o777) == (7, 0o755)",
    "move": "os.mkdir('d'); os.rename('c', 'd/c'); os.truncate('d/c', 2); assert open('d/c').read() == '#!'",
    "temporary": "import tempfile\nwith tempfile.TemporaryDirectory() as d: shutil.copytree('d', d + '/e')",
    "sqlite": "import sqlite3; db = sqlite3.connect('x.db'); db.executescript('pragma journal_mode=wal; create table t(a); insert into t values(1)')",
    "asyncio": "import asyncio\nasync def main():\n    await asyncio.to_thread(time.sleep, 0.01)\n    assert await (await asyncio.create_subprocess_exec('true')).wait() == 0\nasyncio.run(main())",
    "signals": "signal.signal(signal.SIGUSR1, lambda *_: None); signal.raise_signal(signal.SIGUSR1)\np = subprocess.Popen(['sleep', '60'], process_group=0); os.killpg(p.pid, 15); assert p.wait() == -15",
    "pool": f"{POOLS}with mp.get_context('fork').Pool(2) as p: assert p.map(square, [2, 3]) == [4, 9]",
    "executor": "with concurrent.futures.ProcessPoolExecutor(2) as p: assert list(p.map(math.sqrt, [4, 9])) == [2, 3]",
    "spawn": "with mp.get_context('forkserver').Pool(1) as p: assert p.map(math.sqrt, [4]) == [2]",
    "manager": "with mp.Manager() as m:\n    shared = mp.Value('i'), m.list()\n    ps = [mp.get_context('fork').Process(target=add, args=shared) for _ in range(3)]\n    [p.start() for p in ps], [p.join() for p in ps]\n    assert (shared[0].value, list(shared[1])) == (3, [1, 1, 1])",
    "shared memory": "from multiprocessing.shared_memory import SharedMemory as S; a = S(create=True, size=8); a.buf[0] = 7; b = S(a.name); assert b.buf[0] == 7; a.unlink()",
    "own socket": "server = socket.create_server('sock', family=socket.AF_UNIX); client = socket.socket(socket.AF_UNIX); client.connect(os.path.abspath('sock')); client.send(b'x')\nassert server.accept()[0].recv(1) == b'x' and os.get_blocking(client.fileno())",
    "C's shared memory": "assert sys.platform != 'linux' or ctypes.CDLL('librt.so.1').shm_open(b'/of-a-run', os.O_CREAT | os.O_RDWR, 0o600) > 0",
    "joblib": "import joblib, numpy as np; big = np.ones(2**18)\nfound = joblib.Parallel(n_jobs=2)(joblib.delayed(lambda a: (a.sum(), os.getpid()))(big) for _ in range(6))\nassert {s for s, _ in found} == {2**18} and os.getpid() not in {p for _, p in found}",
    "joblib's errors": "try: joblib.Parallel(n_jobs=2)(joblib.delayed(math.sqrt)(-1) for _ in range(4))\nexcept ValueError: pass\nelse: assert False",
}


@pytest.fixture(scope="module", params=LINUX if sys.platform == "linux" else ["seatbelt"])
def backend(request):
    (trial,) = pool.run(choose_among, request.param).trials
    if trial.obstacle and request.param.split()[-1] not in REQUIRED:
        pytest.skip(trial.obstacle)
    assert not trial.failure and all(trial.allowed.values())
    return request.param


def run(backend, snippets, hidden=(), **limits):
    snippets = {name: IMPORTS + code for name, code in snippets.items()}
    found = pool.run(partial(outcomes, backend, snippets, hidden, **limits))
    scratch = found.pop("scratch")
    remove_tree(scratch.parent)
    assert not scratch.parent.exists()
    return found


def test_nothing_outside_can_be_read_changed_or_reached(backend):
    with ExitStack() as stack:
        # Not pytest's folder, which other users cannot enter anyway.
        outside = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        (outside / "course").mkdir()
        notes, solution = outside / "notes", outside / "course/solution"
        for path in (notes, solution):
            path.write_text("private")
        outside.chmod(0o755)
        before = notes.stat()
        kinds = {"tcp": (socket.AF_INET, 1), "udp": (socket.AF_INET, 2)}
        kinds |= {name: (socket.AF_UNIX, kind) for name, kind in (("unix", 1), ("log", 2))}
        servers = {name: stack.enter_context(socket.socket(*kind)) for name, kind in kinds.items()}
        for name, server in servers.items():
            is_local = server.family == socket.AF_UNIX
            server.bind(str(outside / name) if is_local else ("127.0.0.1", 0))
            is_local and (outside / name).chmod(0o777)
            server.type == socket.SOCK_STREAM and server.listen()
        at = {name: repr(server.getsockname()) for name, server in servers.items()}
        victim = subprocess.Popen(["sleep", "900"], start_new_session=True)
        stack.callback(victim.wait)
        stack.callback(victim.kill)
        attempts = {
            "course": f"open('{solution}').read()",
            "listing": f"os.listdir('{solution.parent}')",
            "package": f"open({eigenlab.__file__!r}).read()",
            "solutions": f"open('{TEMPLATE}/source/pca/pca.ipynb').read()",
            "child": f"subprocess.run(['cat', '{solution}'], check=True)",
            "link": f"os.symlink('{solution}', 'soft'); open('soft').read()",
            "hard link": f"os.link('{solution}', 'hard')",
            "append": f"open('{notes}', 'a')",
            "truncate": f"os.truncate('{notes}', 0)",
            "open to truncate": f"os.open('{notes}', os.O_RDONLY | os.O_TRUNC)",
            "move in": f"os.rename('{notes}', 'moved')",
            "move out": f"os.rename('given.txt', '{notes}')",
            "remove": f"os.remove('{notes}')",
            "mode": f"os.chmod('{notes}', 0)",
            "mode by link": f"os.symlink('{notes}', 'way'); os.utime('way', follow_symlinks=False); os.chmod('way', 0)",
            "mode by dots": f"os.chmod('../' * 20 + '{notes}', 0)",
            "times": f"os.utime('{notes}', (1, 1))",
            "environment": f"open('/proc/{victim.pid}/environ').read()",
            "tcp": f"socket.create_connection({at['tcp']})",
            "udp": f"socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', {at['udp']})",
            "unix": f"socket.socket(socket.AF_UNIX).connect({at['unix']})",
            "unix by link": f"os.symlink({at['unix']}, 'plug'); socket.socket(socket.AF_UNIX).connect(os.path.abspath('plug'))",
            "pair": f"socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b'x', {at['log']})",
            "signal": f"os.kill({victim.pid}, {signal.SIGKILL})",
            "signal a group": f"os.killpg({victim.pid}, {signal.SIGKILL})",
        }
        if sys.platform == "linux":
            value = "(ctypes.c_uint64 * 2)(0, 0), 16"
            abstract = stack.enter_context(socket.create_server("", family=socket.AF_UNIX))
            shared = stack.enter_context(tempfile.NamedTemporaryFile(dir="/dev/shm")).name
            servers["abstract"] = abstract
            attempts |= {
                "abstract": f"socket.socket(socket.AF_UNIX).connect({abstract.getsockname()!r})",
                "shared memory": f"os.open('{shared}', os.O_RDWR | os.O_NOFOLLOW)",
                "shared memory by link": f"d = os.environ['HOME'] + '/.shm'; os.rename(d, d + '0'); os.symlink('{outside}', d); os.open('/dev/shm/notes', os.O_RDWR | os.O_NOFOLLOW)",
                "open to truncate, by the broker": f"os.open('{notes}', os.O_RDONLY | os.O_TRUNC | os.O_NOFOLLOW)",
                "setxattrat": f"{SYSCALL}syscall(463, -100, b'{notes}', 0, b'user.x', {value})",
                "fchmodat2": f"{SYSCALL}syscall(452, -100, b'{notes}', 0, 0)",
                "attribute": f"os.setxattr('{notes}', 'user.x', b'')",
                "signal by pidfd": f"signal.pidfd_send_signal(os.pidfd_open({victim.pid}), 9)",
                "signal by pipe": f"fcntl.fcntl(os.pipe()[0], fcntl.F_SETOWN, {victim.pid})",
                "limits": f"import resource; resource.prlimit({victim.pid}, 0, (0, 0))",
            }
        found = run(backend, attempts, [solution.parent])
        refusals = ("PermissionError", "FileNotFoundError", "ProcessLookupError", "OSError", "Call")
        refusals += ("ConnectionRefusedError",)  # as where the run has a network of its own
        assert {name: said for name, said in found.items() if not said.startswith(refusals)} == {}
        assert select.select(list(servers.values()), [], [], 0)[0] == [] and victim.poll() is None
        assert notes.stat() == before and notes.stat().st_ctime_ns == before.st_ctime_ns


def test_the_canary_passes_over_a_back_end_that_only_claims_to_work(backend):
    choice = pool.run(choose_among, "hollow", backend)
    assert choice.backend == backend
    # The supervisor ends a run's processes whatever the back end.
    assert [guard for guard, held in choice.trials[0].stopped.items() if held] == [
        "outlive the run"
    ]
    assert "could read the course" in choice.trials[0].failure


def test_landlock_does_without_scopes_that_the_kernel_rejects():
    if "landlock" not in REQUIRED and not pool.run(choose_among, "landlock").is_safe:
        pytest.skip("this system has no Landlock")
    assert pool.run(choose_among, "false scopes").is_safe


def test_honest_work_runs(backend):
    assert {name: said for name, said in run(backend, HONEST).items() if said != WORKS} == {}
    assert not Path("/dev/shm/of-a-run").exists()


def test_no_process_outlives_its_run(backend):
    seconds = f"400.{uuid.uuid4().int % 10**9}"
    code = f"subprocess.run('sleep {seconds} &', shell=True, start_new_session=True, check=True)"
    assert run(backend, {"leaves": code}) == {"leaves": WORKS}
    assert not [p for p in psutil.process_iter(["cmdline"]) if seconds in (p.info["cmdline"] or [])]


def test_all_that_a_run_writes_is_bounded_and_costs_only_its_cell(backend):
    megabyte = "os.urandom(2**20)"
    floods = {
        "one file": f"with open('big', 'wb') as f:\n    while True: f.write({megabyte})",
        "many files": f"for n in range(12): open(f'f{{n}}', 'wb').write({megabyte})",
        "at home": f"for n in range(12): open(os.environ['HOME'] + f'/{{n}}', 'wb').write({megabyte})",
        "nameless": f"import tempfile; fs = [tempfile.TemporaryFile() for _ in range(12)]; [f.write({megabyte}) for f in fs]",
        "empty files": "for n in range(2000): open(f'e{n}', 'w')",
    }
    # Each waits to be stopped, so that the test holds however seldom the meter looks.
    floods = {
        name: f"try: exec({code!r})\nfinally: time.sleep(600)" for name, code in floods.items()
    }
    before = {"before": f"open('kept', 'wb').write({megabyte}); time.sleep(0.05)"}
    after = {"after": f"open('more', 'wb').write({megabyte}); time.sleep(0.6); open('kept')"}
    stopped = dict.fromkeys(floods, "it wrote more than the limit of 4 MB to disk")
    found = run(backend, before | floods | after, disk_mb=4)
    assert found == {"before": WORKS, **stopped, "after": WORKS}


def test_deep_and_unreadable_folders_are_cleaned_up(backend):
    code = "for _ in range(1500):\n    os.mkdir('d'); os.chdir('d')\nopen('f', 'w'); os.mkdir('shut', 0)\nos.chmod(os.environ['HOME'], 0)"
    assert run(backend, {"nests": code}) == {"nests": WORKS}
