"""A new kernel's first steps: it confines itself, and only then takes requests."""

import importlib
import os
import socket
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ...sandbox.backend import Backend
from ...sandbox.system import die_with_parent, limit_resources
from ..libraries import import_libraries
from ..pool import KERNEL_ENVIRONMENT

# joblib's worker would look itself up in /proc, where Landlock shows only the kernel.
_FOR_OTHER_PYTHONS = """import sys
if "popen_loky_posix" in str(getattr(sys, "orig_argv", "")):
    sys.modules["psutil"] = None
"""


def start(
    backend: Backend,
    supervisor: socket.socket,
    judge: socket.socket,
    program: Callable[[Any], None] | None,
) -> None:
    """Tell the supervisor this process's id, or why it could not be confined."""
    with supervisor:
        try:
            # On macOS nothing has been imported yet, and this package is about to be hidden.
            from ..wire import Channel

            program = program or _kernel()
            _move_in(backend.policy.scratch, backend.policy.home)
            limit_resources(backend.policy.limits)
            backend.enter()
            die_with_parent()
        except Exception as error:
            supervisor.sendall((str(error) or repr(error)).encode(errors="replace"))
            return
        listeners = [] if backend.listener is None else [backend.listener]
        socket.send_fds(supervisor, [b"%d" % backend.pid()], listeners)
        for listener in listeners:
            os.close(listener)  # or students' code could answer its own calls
    program(Channel(judge))


def _kernel() -> Callable[[Any], None]:
    import_libraries()
    from .kernel_loop import serve

    return serve


def _move_in(scratch: Path, home: Path) -> None:
    os.chdir(scratch)
    os.umask(0o022)
    os.environ.clear()
    tempfile.tempdir = folder = str(home.resolve())
    os.environ.update(KERNEL_ENVIRONMENT, HOME=folder, TMPDIR=folder, JOBLIB_TEMP_FOLDER=folder)
    (start_up := Path(folder, ".python")).mkdir()
    (start_up / "sitecustomize.py").write_text(_FOR_OTHER_PYTHONS)
    os.environ["PYTHONPATH"] = str(start_up)
    sys.dont_write_bytecode = True
    importlib.invalidate_caches()
