"""What the commands share. Keep its imports light: `doctor` must start on a broken install."""

import os
from argparse import ArgumentParser
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..marks.standings import Standings


def add_assignment(parser: ArgumentParser, optional: bool = False) -> None:
    if optional:
        parser.add_argument("assignment", metavar="ASSIGNMENT", nargs="?", help="default: all")
    else:
        parser.add_argument("assignment", metavar="ASSIGNMENT")


def say(*lines: str) -> None:
    # File names come from students, and must not send control codes to the terminal.
    for line in lines:
        print("".join(c if c.isprintable() or c == "\n" else "?" for c in line), flush=True)


def is_confirmed(question: str) -> bool:
    with suppress(EOFError, OSError):
        return input(f"{question} [y/N] ").strip().casefold() in ("y", "yes")
    return False


def short(path: Path) -> str:
    return os.path.relpath(path) if path.is_relative_to(Path.cwd()) else str(path)


def warn_of_unfinished(standings: "Standings", nothing: str) -> None:
    from ..marks.standings import Status
    from ..marks.summary import some

    if ungraded := standings.with_status(Status.STALE, Status.FAILED):
        name = standings.released.name
        say(f"{nothing} for {some(ungraded)}: run `eigenlab grade {name}` first.")
    if unfinished := standings.with_status(Status.NEEDS_MARKING):
        say(f"Marking is unfinished for {some(unfinished)}; their marks are those so far.")
