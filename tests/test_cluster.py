"""Grading on a real Dask scheduler and workers, which these tests start on loopback."""

import contextlib
import os
import socket
import subprocess

import pytest
from distributed import Client

from eigenlab.grading import cluster as workflow

from .support import BIN, HAS_SANDBOX, RIGHT, insert

pytestmark = pytest.mark.slow

WRONG = RIGHT | {"double": "def double(x):\n    return x"}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@contextlib.contextmanager
def cluster(folder, workers, **worker_environment):
    address, processes = f"tcp://127.0.0.1:{free_port()}", []
    quiet = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]

    def start(*arguments, **environment):
        home = folder / f"machine-{len(processes)}"
        home.mkdir()
        environment = {**os.environ, "DASK_TEMPORARY_DIRECTORY": str(home), **environment}
        command = [BIN / "dask", *arguments, *quiet]
        processes.append(
            subprocess.Popen(command, cwd=home, env=environment, stderr=subprocess.DEVNULL)
        )

    try:
        start("scheduler", "--port", address.rpartition(":")[2])
        for _ in range(workers):
            start("worker", address, "--nthreads", "1", "--no-nanny", **worker_environment)
        with Client(address, timeout=60) as client:
            client.wait_for_workers(workers, timeout=60)
        yield address, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_cluster_gives_local_marks_even_if_a_worker_is_killed(small, tmp_path, monkeypatch):
    with cluster(tmp_path, workers=2) as (address, workers):
        for number in range(10):
            notebook = small.filled(WRONG if number % 3 else RIGHT)
            small.hand_in(
                f"sample-{number:02}", insert(notebook, "double", "import time; time.sleep(0.2)")
            )
        small.hand_in("unreadable", b"{")
        reach = (
            f"import socket\nsocket.create_connection(('127.0.0.1', {address.rpartition(':')[2]}))"
        )
        small.hand_in("reaches", insert(small.filled(), "double", reach))
        local = small.copy_to(tmp_path / "local")

        command = [BIN / "eigenlab", "grade", "hw", "--scheduler", address]
        with subprocess.Popen(
            command, cwd=small.root, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        ) as run:
            assert any("4 of 12" in line for line in run.stdout)
            workers[0].kill()
            output = run.stdout.read()
        assert run.returncode == 0 and "Graded 12; 0 unchanged" in output, output

        stuck = local.copy_to(tmp_path / "stuck")
        stuck.hand_in("sleeps", insert(stuck.filled(), "double", "import time; time.sleep(600)"))
        monkeypatch.setattr(workflow, "last_resort_seconds", lambda job: 0)
        monkeypatch.setattr(workflow, "_LOOK_SECONDS", 0.1)
        status, output = stuck.run("grade", "--student", "sleeps", "--scheduler", address)
        assert status == 1 and "gave no answer" in output
        assert stuck.standings()["sleeps"].status == "failed"
    local.grade()
    assert small.exported() == local.exported()
    assert ("PermissionError" in small.graded_text("reaches")) == HAS_SANDBOX
    with small.gradebook() as gradebook:
        assert gradebook.find_assignment("hw").num_submissions == 12


def test_a_worker_with_another_version_is_named(small, tmp_path):
    other = tmp_path / "other" / "eigenlab-0.0.1.dist-info"
    other.mkdir(parents=True)
    (other / "METADATA").write_text("Metadata-Version: 2.1\nName: eigenlab\nVersion: 0.0.1\n")
    small.hand_in("sample")
    with cluster(tmp_path, workers=1, PYTHONPATH=str(other.parent)) as (address, _):
        assert "has eigenlab 0.0.1" in small.refuses("grade", "--scheduler", address)
    assert small.standings()["sample"].status == "stale"


@pytest.mark.parametrize("address", ["tcp://127.0.0.1:{port}", "nonsense://127.0.0.1"])
def test_an_unreachable_scheduler_gets_one_line(small, address, monkeypatch):
    monkeypatch.setattr(workflow, "_CONNECT_SECONDS", 1)
    small.hand_in("sample")
    assert "No Dask scheduler" in small.refuses(
        "grade", "--scheduler", address.format(port=free_port())
    )
