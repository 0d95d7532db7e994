"""Run snippets under a back end, with no course or notebook around them."""

import errno
import os
import tempfile
import traceback
from contextlib import closing
from functools import partial
from pathlib import Path
from unittest import mock

from eigenlab import sandbox
from eigenlab.course.settings import Limits
from eigenlab.kernel import canary
from eigenlab.kernel.meter import KernelLost
from eigenlab.kernel.process import Process
from eigenlab.sandbox.backend import Confinement
from eigenlab.sandbox.landlock import Landlock

WORKS = "works"


class FirstLandlock(Landlock):
    """As on Linux 5.13 to 5.18: a kernel enforces only the rights that it is told to handle."""

    name = "first landlock"

    def enter(self):
        with mock.patch("landlockpy._syscall.abi_version", return_value=1):
            super().enter()


class FalseScopes(Landlock):
    """As on a kernel that reports a version with scopes, and then rejects them."""

    name = "false scopes"

    def enter(self):
        import landlockpy

        def create(attributes, real=landlockpy._syscall.create_ruleset):
            if attributes.scoped:
                raise landlockpy.LandlockError(errno.EINVAL, "Invalid argument")
            return real(attributes)

        with mock.patch("landlockpy._syscall.create_ruleset", create):
            super().enter()


class UserWithoutMounts(sandbox.User):
    """As in Docker."""

    name = "user without mounts"

    def enter(self):
        with mock.patch("eigenlab.sandbox.user.libc", side_effect=PermissionError):
            super().enter()


class Hollow(sandbox.BestEffort):
    """It claims to work, and confines nothing."""

    name = "hollow"

    def enter(self):
        pass


KINDS = {
    kind.name: kind for kind in (Hollow, FirstLandlock, FalseScopes, UserWithoutMounts)
} | sandbox.BACKENDS


def choose_among(*names, hidden=()):
    """A task for the pool."""
    with mock.patch.dict(sandbox.BACKENDS, {name: KINDS[name] for name in names}, clear=True):
        return canary.choose("auto", False, hidden)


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
    kind = KINDS[backend]
    start = partial(Process, scratch, Confinement(kind, tuple(hidden), Limits(**limits)), _serve)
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
