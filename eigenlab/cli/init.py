"""Start a course folder with the PCA and NMF assignments or with last term's."""

from argparse import ArgumentParser
from pathlib import Path

from ..api import Course
from ._shared import say


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", type=Path)
    parser.add_argument(
        "--from",
        dest="origin",
        metavar="COURSE",
        type=Path,
        help="take its notebooks, bank, rubrics and settings, and nothing of any student's",
    )


def init(folder: Path, origin: Path | None = None) -> None:
    Course.init(folder, origin=origin)
    say(f"Made a course in {folder}. It holds the solutions, so keep it private.")
    if origin:
        say("It has no due dates, and keeps its own folders and gradebook: see grader_config.py.")
    say("Next: go there, and run `eigenlab release`.")
