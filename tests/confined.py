"""Run snippets under a back end, with no course or notebook around them."""

import os
import tempfile
import traceback
from contextlib import closing
from functools import partial
from pathlib import Path

from eigenlab.course.settings import Limits
from eigenlab.execution import sandbox
from eigenlab.execution.meter import KernelLost
from eigenlab.execution.process import Process

WORKS = "works"


def _serve(channel):
    own_pid = os.getpid()
    while True:
        try:
            exec(channel.receive()["code"], vars(__import__("__main__")))
            outcome = WORKS
        except Exception as error:
            outcome = f"{type(error).__name__}: {traceback.format_exc()[-600:]}"
        if os.getpid() != own_pid:
            return
        channel.send({"outcome": outcome})


def outcomes(backend, snippets, hidden=(), **limits):
    """A task for the pool. As for a notebook, a new process follows one that passed a limit."""
    scratch = Path(tempfile.mkdtemp(), "work")
    scratch.mkdir()
    (scratch / "given.txt").write_text("given")
    kind = sandbox.BACKENDS[backend]
    start = partial(Process, scratch, hidden, Limits(**limits), kind, _serve)
    found, waiting = {}, list(snippets.items())
    while waiting:
        with closing(start()) as process:
            try:
                while waiting:
                    name, code = waiting.pop(0)
                    process.meter.begin(900)
                    process.channel.send({"code": code})
                    found[name] = process.channel.receive()["outcome"]
            except KernelLost as lost:
                found[name] = str(lost)
    return found | {"scratch": scratch}
