"""The `eigenlab` command's arguments. commands.py carries them out."""

import argparse
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from . import __version__
from .errors import EigenlabError, GraderFault
from .grading import pool

_RUN_NOTEBOOKS = ("grade", "demo", "audit")


def main(argv: Sequence[str] | None = None) -> int:
    arguments = vars(_parser().parse_args(argv))
    command = arguments.pop("command").replace("-", "_")
    # jsonschema would spend two seconds building a grammar for a format that no notebook uses.
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
    try:
        if command in _RUN_NOTEBOOKS and not arguments.get("scheduler"):
            pool.start()  # it imports its libraries while we import ours
        from . import commands

        return int(getattr(commands, command)(**arguments) or 0)
    except (EigenlabError, GraderFault) as error:
        print(f"eigenlab: {error}", file=sys.stderr)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        print(f"eigenlab: {place}{error.strerror or error}", file=sys.stderr)
    except KeyboardInterrupt:
        print(
            "eigenlab: stopped. Finished work is stored; run it again for the rest.",
            file=sys.stderr,
        )
        return 130
    finally:
        pool.stop()
    return 1


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message} (see `{self.prog} --help`)\n")


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 1 up")
    return int(text)


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="eigenlab", description="Run the course in the current folder.")
    parser.add_argument("--version", action="version", version=f"eigenlab {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, purpose: str, assignment: str = "one") -> argparse.ArgumentParser:
        added = commands.add_parser(
            name, help=purpose, description=f"{purpose[0].upper()}{purpose[1:]}."
        )
        if assignment == "one":
            added.add_argument("assignment", metavar="ASSIGNMENT")
        elif assignment == "any":
            added.add_argument("assignment", metavar="ASSIGNMENT", nargs="?", help="default: all")
        return added

    init = command("init", "start a course folder with the PCA and NMF assignments", "none")
    init.add_argument("folder", metavar="DIR", type=Path)
    command("demo", "grade a sample class, in a scratch course", "none")
    command("release", "generate what students get, as a folder and a zip", "any")
    command("student-copy", "copy the releases to student-copy/, keeping any answers", "none")

    collect = command("collect", "take in the LMS's download")
    collect.add_argument("download", metavar="DOWNLOAD", type=Path, help="a zip or a folder")
    collect.add_argument("--roster", metavar="SHEET", type=Path, help="the grade sheet, or a list")
    collect.add_argument(
        "--match",
        metavar="ID=STUDENT",
        action="append",
        default=[],
        help="say whose work has this id in the download; may be repeated",
    )

    grade = command("grade", "grade the hand-ins that are new or have changed")
    grade.add_argument("--student", metavar="ID", help="only this student")
    grade.add_argument(
        "--jobs", metavar="N", type=_count, help="default: as cores and memory allow"
    )
    grade.add_argument("--force", action="store_true", help="grade unchanged hand-ins too")
    grade.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")

    status = command("status", "show who needs attention, and why")
    status.add_argument(
        "--all", dest="everything", action="store_true", help="list every mark and repair"
    )

    export = command("export", "write the marks as a CSV file, or into the LMS's grade sheet")
    export.add_argument("--output", metavar="FILE", type=Path, required=True)
    export.add_argument("--into", metavar="SHEET", type=Path, help="the grade sheet to fill in")
    export.add_argument(
        "--column", metavar="NAME", help="default: the one named like the assignment"
    )
    export.add_argument("--partial", action="store_true", help="write the marks so far")

    command("feedback", "write each student's feedback, and a zip for the LMS")
    report = command("report", "write a page on how the class did")
    report.add_argument(
        "--output", metavar="FILE", type=Path, help="default: reports/ASSIGNMENT.html"
    )

    audit = command("audit", "try the tests on the bank of right answers and mistakes", "any")
    audit.add_argument("--function", metavar="NAME", default="", help="only this exercise")
    audit.add_argument("--mutants", action="store_true", help="also try mutants of the models")
    return parser
