"""What each way of confining a run provides."""

import os
from abc import ABC, abstractmethod
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from ..course.settings import Limits
from .policy import Policy


class Backend(ABC):
    """One run's confinement. The supervisor prepares it, then forks the kernel, which enters it."""

    name: ClassVar[str]
    excused: ClassVar[tuple[str, ...]] = ()  # the canary's guards that it is known not to promise

    def __init__(self, policy: Policy) -> None:
        self.policy = policy
        self.user: int | None = None  # the run's own user id, if it has one
        self.listener: int | None = None  # where the filter's questions for the broker arrive

    @staticmethod
    @abstractmethod
    def missing() -> str:
        """What this system plainly lacks for it. Only the canary shows that it works."""

    def prepare(self, afterwards: ExitStack) -> None:  # noqa: B027
        """`afterwards` is closed when the run's last process has ended."""

    @abstractmethod
    def enter(self) -> None:
        """Confine the calling process, for good."""

    def pid(self) -> int:
        """The confined process's id, as the grader sees it."""
        return os.getpid()


@dataclass(frozen=True)
class Confinement:
    backend: type[Backend]
    hidden: tuple[Path, ...]  # what students' code must not read, even among the libraries
    limits: Limits
    readable: tuple[Path, ...] = ()
