"""Write the autograder zip for Gradescope."""

from argparse import ArgumentParser
from pathlib import Path

from ..api import Course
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


def gradescope(assignment: str, output: Path, minutes: int) -> None:
    packed = Course().gradescope(assignment, output, minutes=minutes)
    say(f"Wrote {output}. It holds the solutions and the hidden tests.")
    say(f"On Gradescope, set Autograder Points to {packed.automatic_points:g}.")
    if packed.manual_points:
        say(f"The other {packed.manual_points:g} points are marked by hand.")
    say(*(f"Warning: {warning}" for warning in packed.warnings))
