"""Gradescope's export: a folder for each submission, and a file that says whose each is."""

from ..archives import Member
from ..errors import EigenlabError
from .person import Person, person_with, split_name
from .system import Context, Delivery, System

_METADATA = "submission_metadata.yml"


class Gradescope(System):
    name = "Gradescope"

    def download(self, files: list[Member], context: Context) -> list[Delivery]:
        if not (metadata := next((file for file in files if file.path == _METADATA), None)):
            return []
        import yaml

        # This loader makes only strings, lists and dicts, so an id keeps its leading zeros.
        loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
        deliveries = [Delivery(Person([]), metadata, "")]
        try:
            submissions = yaml.load(metadata.read(), loader)
            for member in files:
                folder, _, file = member.path.partition("/")
                if file and (about := submissions.get(folder)):
                    persons = [_person(each) for each in about[":submitters"] or ()]
                    time, group = about[":created_at"], folder.replace("_", " ") * bool(persons[1:])
                    deliveries += [Delivery(p, member, file, time, group=group) for p in persons]
        except (yaml.YAMLError, KeyError, TypeError, AttributeError, ValueError, RecursionError):
            raise EigenlabError(f"{_METADATA} is damaged. Export the submissions again.") from None
        return deliveries


def _person(submitter: dict[str, str]) -> Person:
    given = {name: text.strip() for name, text in submitter.items() if text not in ("~", "null")}
    name, email, number = (given.get(each, "") for each in (":name", ":email", ":sid"))
    ids = {"email": email, "listed": number, "name": "" if email or number else name}
    if not (person := person_with(ids, *split_name(name), "" if email else number)).keys:
        raise ValueError("a submitter has no name")
    return person
