"""Serve an assignment's marking page, or find the process that already does."""

import logging
import re
import socket
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from filelock import FileLock, Timeout

from ..course.database import database
from ..course.folder import CourseFolder
from ..course.released import Released
from ..errors import EigenlabError
from . import team
from .tables import writing

LOOPBACK = "127.0.0.1"
_USUAL_PORT = 8470
_THREADS = 7  # each uses up to two of SQLAlchemy's 15 connections


@dataclass
class Site:
    address: str
    tokens: dict[str, str]  # by marker
    server: Any = None  # with `run` and `close`; None if another process is serving
    news: list[str] = field(default_factory=list)

    def link(self, marker: str = team.INSTRUCTOR) -> str:
        return f"{self.address}/{self.tokens[marker]}/"


def change_team(
    course: CourseFolder, assignment: str, invited: Sequence[str] = (), revoked: Sequence[str] = ()
) -> dict[str, str]:
    """It takes effect at once, even on a page that is being served."""
    Released.load(course, assignment)
    with database(course) as engine, writing(engine) as db:
        team.give_link(db, assignment, team.INSTRUCTOR)
        for name in revoked:
            team.revoke(db, assignment, name)
        for name in invited:
            team.invite(db, assignment, name)
        return team.tokens(db, assignment)


@contextmanager
def opened(
    course: CourseFolder,
    assignment: str,
    host: str = LOOPBACK,
    port: int | None = None,
    url: str = "",
) -> Iterator[Site]:
    """`url` is where markers reach it through a proxy, which passes the whole path on."""
    if url and not re.fullmatch(r"https?://[^\s/?#]+(/[\w./~-]*)?", url):
        raise EigenlabError(f"{url!r} is not an address such as https://hub/services/marking.")
    tokens = change_team(course, assignment)
    note = course.state / "marking" / f"{assignment}.address"
    note.parent.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(note.with_suffix(".lock"), timeout=0))
        except Timeout:
            yield Site(note.read_text().split()[-1], tokens)
            return
        last_port = note.read_text().partition(" ")[0].rpartition(":")[2] if note.exists() else ""
        listener = stack.enter_context(_listen(host, port, int(last_port or _USUAL_PORT)))
        name = socket.gethostname() if host in ("0.0.0.0", "::") else host
        local = f"http://{f'[{name}]' if ':' in name else name}:{listener.getsockname()[1]}"
        address = url.rstrip("/") or local
        note.write_text(f"{local} {address}")

        from waitress import create_server

        from .app import create_app
        from .snapshot import OpenAssignment

        marking = OpenAssignment(course, assignment, stack.enter_context(database(course)))
        for question in marking.snapshot.questions.values():
            if question.is_manual:
                marking.snapshot.answers_to(question)
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # a short queue is no fault
        server = create_server(
            create_app(marking),
            sockets=[listener],
            threads=_THREADS,
            ident="",
            url_prefix=urlsplit(address).path,
        )
        news = [*marking.news]
        if not marking.snapshot.students:
            news.append(f"There is nothing to mark yet: run `eigenlab grade {assignment}`.")
        yield Site(address, tokens, stack.enter_context(closing(server)), news)


def _listen(host: str, port: int | None, usual: int) -> socket.socket:
    """Links outlive a restart, so the port is the last one if that is free."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    for choice in [usual, 0] if port is None else [port]:
        try:
            return socket.create_server((host, choice), family=family)
        except (OSError, OverflowError, TypeError) as error:
            reason = str(getattr(error, "strerror", None) or error).partition(" (")[0]
    raise EigenlabError(f"Cannot listen on {host}, port {choice}: {reason}. See --host and --port.")
