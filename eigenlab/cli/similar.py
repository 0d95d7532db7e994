"""Write a page of the pairs of hand-ins that are most alike."""

from argparse import ArgumentParser
from pathlib import Path

from ..api import Course
from ._shared import add_assignment, say, short


def arguments(parser: ArgumentParser) -> None:
    add_assignment(parser)
    parser.add_argument("--output", metavar="FILE", type=Path, help="also list them as CSV")


def similar(assignment: str, output: Path | None) -> None:
    found = Course().similar(assignment, output)
    count = sum(pair.stands_out for pair in found.pairs)
    say(f"Compared {found.compared} hand-ins. Pairs that stand out: {count}.")
    if found.left_out:
        say(f"Not graded or not readable, so left out: {', '.join(found.left_out)}.")
    say(f"Wrote {short(found.page)}{f' and {output}' if output else ''}. No mark has changed.")
