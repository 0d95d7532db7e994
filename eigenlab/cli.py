"""The `eigenlab` program. It imports only the command that was chosen, from commands/."""

import argparse
import ast
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import NoReturn

from .commands import COMMANDS
from .errors import EigenlabError, GraderFault
from .kernel import pool
from .version import __version__

# For these, the fork server imports its libraries while the command imports its own.
_RUN_NOTEBOOKS = ("audit", "demo", "grade", "release")


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name may not fit the terminal's encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    # jsonschema would spend two seconds building a grammar for a format that no notebook uses.
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
    try:
        return _run(sys.argv[1:] if argv is None else argv)
    except (EigenlabError, GraderFault) as error:
        print(f"eigenlab: {error}", *getattr(error, "__notes__", ()), sep="\n", file=sys.stderr)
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


def _run(argv: Sequence[str]) -> int:
    parser = _Parser(
        prog="eigenlab",
        description="Run the course in the current folder.",
        epilog="An assignment goes: release, collect, grade, mark, publish.",
    )
    parser.add_argument("--version", action="version", version=f"eigenlab {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    chosen = argv[0].replace("-", "_") if argv else ""
    for name in [chosen] if chosen in COMMANDS else COMMANDS:
        source = (Path(__file__).parent / "commands" / f"{name}.py").read_bytes()
        purpose = str(ast.get_docstring(ast.parse(source)))
        command = commands.add_parser(
            name.replace("_", "-"), help=purpose[0].lower() + purpose[1:-1], description=purpose
        )
    if chosen not in COMMANDS:
        parser.parse_args(argv)
        parser.error("the command comes first")
    pool.require_unix()
    if chosen in _RUN_NOTEBOOKS:
        pool.start()
    module = import_module(f".commands.{chosen}", __package__)
    if hasattr(module, "arguments"):
        module.arguments(command)
    return int(module.main(**vars(parser.parse_args(argv))) or 0)
