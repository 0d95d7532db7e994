"""Write the autograder zip for Gradescope."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from ..course.folder import CourseFolder
from ..gradescope.pack import pack as gradescope
from ._shared import add_assignment, say


def arguments(parser: ArgumentParser) -> None:
    add_assignment(parser)
    parser.add_argument("--output", metavar="FILE", type=Path, required=True)
    parser.add_argument(
        "--minutes",
        metavar="N",
        type=int,
        default=10,
        help="the autograder's timeout, as you set it on Gradescope (default: 10)",
    )


def main(**options: Any) -> None:
    packed = gradescope(CourseFolder(), **options)
    say(f"Wrote {packed.path}. It holds the solutions and the hidden tests.")
    say(f"On Gradescope, set Autograder Points to {packed.automatic_points:g}.")
    if packed.manual_points:
        say(f"The other {packed.manual_points:g} points are marked by hand.")
    say(*(f"Warning: {warning}" for warning in packed.warnings))
