"""What .ci/systems runs to stand for a container's host. Within one, only this file is at hand."""

import errno
import json
import os
import shutil
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import psutil
import pyseccomp

MEMORY_MB, CORES, SECONDS = 768, 0.5, 600  # Gradescope's defaults


def without_landlock(*command):
    rules = pyseccomp.SyscallFilter(pyseccomp.ALLOW)
    rules.add_rule(pyseccomp.ERRNO(errno.ENOSYS), 444)
    rules.add_rule(pyseccomp.ERRNO(errno.EPERM), "unshare")
    rules.load()
    os.execvp(command[0], command)


def gradescope_zip(course, assignment, autograder):
    """Lay out the zip and two sample submissions, with the marks that `eigenlab grade` gives."""
    from .support import Classroom

    room, root = Classroom(course, assignment), Path(autograder)
    room.ok("release")
    room.ok("gradescope", "--output", "autograder.zip")
    shutil.rmtree(root, ignore_errors=True)
    zipfile.ZipFile(room.root / "autograder.zip").extractall(root / "source")
    Path(shutil.copy(root / "source/run_autograder", root)).chmod(0o755)
    first, second, *_ = room.released().masters[0].functions
    room.hand_in_model("right")
    room.hand_in_model("wrong", **{first: f"def {first}(*given):\n    return 0", second: ""})
    for student, standing in room.grade().items():
        shutil.copytree(room.root / "submitted" / student / assignment, root / "samples" / student)
        (root / "samples" / f"{student}.score").write_text(str(standing.result.automatic))


def gradescope_run():
    root = Path("/autograder")
    (root / "results").mkdir()
    for expected in sorted(root.glob("samples/*.score")):
        shutil.rmtree(root / "submission", ignore_errors=True)
        shutil.copytree(expected.with_suffix(""), root / "submission")
        started, peak, cpu = time.monotonic(), 0, {}
        with subprocess.Popen([root / "run_autograder"], cwd=root) as run:
            while run.poll() is None:
                peak = max(peak, sum(_measure(p, cpu) for p in psutil.Process().children(True)))
                time.sleep(0.1)
        score = json.loads((root / "results/results.json").read_text())["score"]
        needed = sum(cpu.values()) / CORES
        print(
            f"{expected.stem}: {score:g} points; {peak / 2**20:.0f} MB at most; "
            f"{time.monotonic() - started:.0f} s here, and {needed:.0f} s on half a core"
        )
        assert score == float(expected.read_text())
        assert peak < MEMORY_MB * 2**20 and needed < SECONDS


def _measure(process, cpu):
    """Note its CPU time, and return its share of memory."""
    from eigenlab.sandbox.system import looking_as

    try:
        cpu[process] = sum(process.cpu_times()[:2])
        with looking_as(process.uids().real):
            return process.memory_full_info().pss
    except psutil.Error:
        return 0


if __name__ == "__main__":
    globals()[sys.argv[1].replace("-", "_")](*sys.argv[2:])
