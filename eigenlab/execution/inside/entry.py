"""A new kernel's first steps: it confines itself, and only then takes requests."""

import importlib
import os
import socket
import sys
import tempfile
from pathlib import Path

from ...course.settings import Limits
from .. import sandbox
from ..pool import KERNEL_ENVIRONMENT
from ..wire import Channel
from .kernel_loop import serve


def serve_judge(connection: socket.socket) -> None:
    channel = Channel(connection)
    try:
        _move_in(**channel.receive())
    except Exception as error:
        channel.send({"fault": f"the sandbox could not be set up: {error!r}"})
        return
    channel.send({})
    serve(channel)


def _move_in(scratch: str, home: str, hidden: list[str], limits: dict[str, float]) -> None:
    os.chdir(scratch)
    os.environ.clear()
    os.environ.update(KERNEL_ENVIRONMENT, HOME=home, TMPDIR=home)
    tempfile.tempdir = home
    sandbox.confine(Path(scratch), [Path(path) for path in hidden], Limits(**limits), Path(home))
    sys.dont_write_bytecode = True
    importlib.invalidate_caches()
