"""Start an assignment of your own, from a small one that works."""

from argparse import ArgumentParser

from ..api import Course
from ._shared import say, short


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME")


def new(name: str) -> None:
    say(f"Wrote {short(Course().new(name))}.")
    say(f"Next: edit it in JupyterLab, and run `eigenlab release {name}`.")
