"""Mark the written answers in a browser, alone or as a team."""

import os
import sys
import webbrowser
from argparse import ArgumentParser
from contextlib import suppress
from threading import Thread

from ..course.folder import CourseFolder
from ..marking.server import change_team, opened
from ..marking.team import INSTRUCTOR
from ._shared import add_assignment, say


def arguments(parser: ArgumentParser) -> None:
    add_assignment(parser)
    many = {"metavar": "NAME", "action": "append", "default": []}
    for flag, purpose in [
        ("--marker", "print a private link for this person; may be repeated"),
        ("--revoke", "stop this person's link from working; may be repeated"),
    ]:
        parser.add_argument(flag, help=purpose, **many)  # type: ignore[arg-type]
    parser.add_argument("--host", default="127.0.0.1", help="listen here, not on loopback alone")
    parser.add_argument("--port", type=int, help="default: as last time, or any that is free")
    parser.add_argument("--url", default="", help="its address behind a proxy or JupyterHub")
    parser.add_argument("--no-browser", action="store_true", help="only print the links")


def main(
    assignment: str,
    marker: list[str],
    revoke: list[str],
    host: str,
    port: int | None,
    url: str,
    no_browser: bool,
) -> None:
    course = CourseFolder()
    change_team(course, assignment, marker, revoke)
    say(*(f"Revoked the link of {name}. Their marks stay." for name in revoke))
    if revoke and not marker:
        return
    with opened(course, assignment, host, port, url) as site:
        state = "Marking" if site.server else "Another `eigenlab mark` is already serving"
        say(*site.news, f"{state} {assignment}. Each link is private to one person:")
        names = sorted(site.tokens, key=lambda name: name != INSTRUCTOR)
        say(*(f"  {name:{max(map(len, names))}}  {site.link(name)}" for name in names))
        # With no display, Python would start a text browser in this terminal.
        has_display = {"DISPLAY", "WAYLAND_DISPLAY", "BROWSER"} & os.environ.keys()
        opening = Thread(target=webbrowser.open, args=[site.link()], daemon=bool(site.server))
        if not no_browser and (has_display or sys.platform != "linux"):
            opening.start()
        if not site.server:
            return
        if host not in ("127.0.0.1", "localhost", "::1"):
            say("Warning: this is not encrypted. docs/marking.md shows how to use SSH or TLS.")
        elif len(names) > 1 and not url:
            say("Only this machine can open them. docs/marking.md shows how to share them.")
        say("Marks are saved as they are given. Press Ctrl+C to stop.")
        with suppress(KeyboardInterrupt):
            site.server.run()
