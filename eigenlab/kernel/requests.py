"""What a judge tells a kernel about the code that it is to run, and what it makes of an error."""

import builtins
import re
from dataclasses import dataclass, field
from typing import Any

from .outputs import plain

CELL_FILE = "<ipython-input"


@dataclass
class Code:
    source: str
    number: int = -1  # the judge's own, by which an error's frames name this code
    hidden: str = ""  # this runs in place of the source, which alone goes into the history
    given: list[str] | None = None  # in a student's cell, the lines that are not theirs
    keep_going: bool = False  # after a statement that fails
    is_unfinished: bool = False  # more of its cell follows, so figures stay open
    keep: list[str] = field(default_factory=list)  # names whose values are the given ones after it
    restore: list[str] = field(default_factory=list)  # names that have those values while it runs
    protect: list[str] = field(default_factory=list)  # names that it may set only while it runs
    answers: list[str] = field(default_factory=list)  # names whose values may not equal everything
    stand_ins: list[str] = field(default_factory=list)  # functions for which the models answer


@dataclass
class Raised:
    """An error in a kernel, without its message, in which a student could repeat a hidden input."""

    family: str  # the built-in kind
    missing: str = ""  # the name in a NameError
    frames: list[tuple[int, int]] = field(default_factory=list)  # each Code's number, and the line

    @classmethod
    def of(cls, reported: dict[str, Any]) -> "Raised":
        kind = getattr(builtins, plain(reported.get("family")), None)
        is_known = isinstance(kind, type) and issubclass(kind, BaseException)
        frames = re.findall(r"#(\d{1,9})>:(\d{1,9})", plain(reported.get("frames"), 5000))
        return cls(
            kind.__name__ if kind and is_known else "Exception",
            plain(reported.get("missing"), 100),
            [(int(number), int(line)) for number, line in frames],
        )
