"""Connect the course to Moodle or Canvas."""

import os
import warnings
from argparse import ArgumentParser
from dataclasses import dataclass, field
from getpass import GetPassWarning, getpass

from ..course.folder import CourseFolder
from ..errors import EigenlabError
from ..intake.connection import TOKEN_VARIABLE, Connection
from ..lms.site import Assignment
from ._shared import say


@dataclass
class Connected:
    system: str
    token_in: str = ""
    pairs: dict[str, Assignment] = field(default_factory=dict)
    unpaired: list[str] = field(default_factory=list)  # why, and what to set


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("address", metavar="ADDRESS", help="of the course's page in the LMS")


def main(address: str) -> None:
    course = CourseFolder()
    connected = connect(course, address, os.environ.get(TOKEN_VARIABLE) or _ask_for_token(address))
    say(f"Connected to {connected.system}. The token is in {connected.token_in}.")
    for name, theirs in connected.pairs.items():
        due = (
            theirs.due and f", due {theirs.due.astimezone(course.lateness.zone):%Y-%m-%d %H:%M %Z}"
        )
        say(f"  {name} is {theirs.name!r}{due or ''}")
    say(*(f"  {why}" for why in connected.unpaired))
    if any(theirs.due for theirs in connected.pairs.values()):
        say("Once you collect, these due dates count, and c.Lateness says what lateness costs.")


def _ask_for_token(address: str) -> str:
    site = Connection.to(address).site
    say(site.how_to_get_token)
    try:
        with warnings.catch_warnings(action="ignore", category=GetPassWarning):  # of no terminal
            token = getpass("Token: ")
        if token or not site.can_sign_in:
            return token
        return site.sign_in(input("Username: "), getpass("Password, which is not kept: "))
    except (EOFError, OSError):
        return ""


def connect(course: CourseFolder, address: str, token: str | None = None) -> Connected:
    """Connect to the course at this address. The token's default is EIGENLAB_LMS_TOKEN."""
    token = (token or os.environ.get(TOKEN_VARIABLE, "")).strip()
    connection = Connection.to(address, token)
    if not token:
        raise EigenlabError(f"No token was given. Type it when asked, or set {TOKEN_VARIABLE}.")
    connected = Connected(connection.lms.name)
    for name, theirs in connection.pairs(course).items():
        if isinstance(theirs, str):
            connected.unpaired.append(theirs)
        else:
            connected.pairs[name] = theirs
    for theirs in list(connected.pairs.values())[:1]:
        connection.site.entries(theirs)  # a student's token gets this far
    connected.token_in = connection.save(course, token)
    return connected
