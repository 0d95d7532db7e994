"""Start a course folder with the PCA and NMF assignments."""

from argparse import ArgumentParser
from pathlib import Path

from ..api import Course
from ._shared import say


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", type=Path)


def init(folder: Path) -> None:
    Course.init(folder)
    say(f"Made a course in {folder}. It holds the solutions, so keep it private.")
    say("Next: go there, and run `eigenlab release`.")
