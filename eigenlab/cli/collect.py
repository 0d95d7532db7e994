"""Take in the LMS's download."""

from argparse import ArgumentParser
from pathlib import Path

from ..api import Course
from ._shared import add_assignment, say


def arguments(parser: ArgumentParser) -> None:
    add_assignment(parser)
    parser.add_argument("download", metavar="DOWNLOAD", type=Path, help="a zip or a folder")
    parser.add_argument("--roster", metavar="SHEET", type=Path, help="the grade sheet, or a list")
    parser.add_argument(
        "--match",
        metavar="ID=STUDENT",
        action="append",
        default=[],
        help="say whose work has this id in the download; may be repeated",
    )
    parser.add_argument("--encoding", metavar="NAME", help="the roster's, such as cp1250")


def collect(
    assignment: str,
    download: Path,
    roster: Path | None,
    match: list[str],
    encoding: str | None = None,
) -> int:
    collected = Course().collect(
        assignment, download, roster=roster, match=match, encoding=encoding
    )
    say(
        f"{collected.system}: {len(collected.new)} new, {len(collected.updated)} updated, "
        f"{len(collected.unchanged)} unchanged."
    )
    for heading, lines in [
        ("Not collected", collected.unmatched),
        ("Nothing handed in", collected.absent),
        ("Notes", collected.notes),
    ]:
        if lines:
            say(f"\n{heading}:", *(f"  {line}" for line in lines))
    if not (collected.new or collected.updated or collected.unchanged):
        say("\nNo file matched a student. Give this class's own sheet with --roster.")
        return 1
    say(f"\nNext: `eigenlab grade {assignment}`.")
    return 0
