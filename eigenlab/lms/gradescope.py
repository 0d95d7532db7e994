"""Gradescope's export: a folder for each submission, and a file that says whose each is."""

from collections.abc import Iterator
from typing import Any

from ..archives import Member
from ..errors import EigenlabError
from ..intake.dates import parse_time
from ..intake.people import Person, key, split_name, without_accents
from .system import Context, Delivery, Download, System

_METADATA = "submission_metadata.yml"


class Gradescope(System):
    name = "Gradescope"

    def download(self, files: list[Member], context: Context) -> Download | None:
        if not (metadata := next((file for file in files if file.path == _METADATA), None)):
            return None
        submissions, download = _read(metadata), Download(self.name)
        for member in (file for file in files if file is not metadata):
            folder, _, file = member.path.partition("/")
            about = submissions.get(folder) if file else None
            try:
                persons = [_person(each) for each in about[":submitters"] or ()] if about else []
                time = parse_time(about[":created_at"], context.zone) if about else None
            except (KeyError, TypeError, AttributeError, ValueError) as error:
                raise EigenlabError(
                    f"{_METADATA} does not say who handed in {folder}, or when ({error}). "
                    "Export the submissions again."
                ) from error
            group = folder.replace("_", " ") if len(persons) > 1 else ""
            download.deliveries += [Delivery(p, member, file, time, group=group) for p in persons]
            download.strays += [member.path] * (not persons)
        return download


def _read(metadata: Member) -> dict[str, Any]:
    import yaml

    # This loader makes only strings, lists and dicts, so an id keeps its leading zeros.
    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    try:
        return dict(yaml.load(metadata.read(), loader))
    except (yaml.YAMLError, TypeError, ValueError, RecursionError) as error:
        raise EigenlabError(f"{_METADATA} is damaged. Export the submissions again.") from error


def _person(submitter: dict[str, str]) -> Person:
    name, email, number = _values(submitter, ":name", ":email", ":sid")
    ids = {"email": email, "listed": number, "name": "" if email or number else name}
    if not (keys := [key(kind, value) for kind, value in ids.items() if value]):
        raise ValueError("a submitter has no name")
    wanted = email.partition("@")[0] or number or without_accents(name).casefold()
    return Person(keys, *split_name(name), wanted)


def _values(submitter: dict[str, str], *names: str) -> Iterator[str]:
    for value in (submitter.get(name, "").strip() for name in names):
        yield "" if value in ("~", "null") else value
