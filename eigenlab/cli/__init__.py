"""The `eigenlab` command.

Each file here is one subcommand: `arguments` declares its options, and the function named like the
file calls the API and prints. Its docstring is the help.
"""

import argparse
import importlib
import io
import os
import pkgutil
import sys
from collections.abc import Sequence
from typing import NoReturn

from ..errors import EigenlabError, GraderFault
from ..kernel import pool
from ..version import __version__


def main(argv: Sequence[str] | None = None) -> int:
    arguments = vars(_parser().parse_args(argv))
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name may not fit the terminal's encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    # jsonschema would spend two seconds building a grammar for a format that no notebook uses.
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
    try:
        return int(arguments.pop("_run")(**arguments) or 0)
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


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="eigenlab",
        description="Run the course in the current folder.",
        epilog="An assignment goes: release, collect, grade, mark, export, feedback.",
    )
    parser.add_argument("--version", action="version", version=f"eigenlab {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name in (found.name for found in pkgutil.iter_modules(__path__) if found.name[0] != "_"):
        module = importlib.import_module(f"{__name__}.{name}")
        purpose = str(module.__doc__)
        command = commands.add_parser(
            name.replace("_", "-"), help=purpose[0].lower() + purpose[1:-1], description=purpose
        )
        command.set_defaults(_run=getattr(module, name))
        if hasattr(module, "arguments"):
            module.arguments(command)
    return parser
