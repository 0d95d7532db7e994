"""The course's connection to an LMS: its address, its token, and the pairs of assignments."""

import os
from contextlib import suppress
from dataclasses import dataclass, replace

from ..course.folder import CourseFolder, token_folder
from ..course.settings import CONFIG_FILE
from ..errors import EigenlabError
from ..files import digest, replacing
from ..lms import SYSTEMS
from ..lms.site import Assignment, Site
from ..lms.system import System
from ..lms.table import named_like

TOKEN_VARIABLE = "EIGENLAB_LMS_TOKEN"
_ADDRESS_FILE = "lms.txt"
_KEYRING_SERVICE = "eigenlab"


@dataclass
class Connection:
    lms: System
    site: Site

    @classmethod
    def to(cls, address: str, token: str = "") -> "Connection":
        """No message repeats the address or the token: each may have been pasted for the other."""
        if not all("!" <= character <= "~" for character in token):
            raise EigenlabError("That token has spaces or odd characters in it. Copy it again.")
        for lms in SYSTEMS:
            if lms.site and (found := lms.site.page.match(address.strip())):
                return cls(lms, lms.site(found, token))
        raise EigenlabError(
            "Give the address of the course's page, with its https://, such as "
            "https://lms.example.org/course/view.php?id=42 in Moodle, or "
            "https://lms.example.org/courses/42 in Canvas. Other systems go by files."
        )

    @classmethod
    def of(cls, course: CourseFolder) -> "Connection":
        if not (path := course.state / _ADDRESS_FILE).exists():
            raise EigenlabError(
                "This course is not connected to an LMS. Run `eigenlab connect ADDRESS`, or use "
                "files, with `collect ASSIGNMENT DOWNLOAD` and `export`."
            )
        address = cls.to(path.read_text()).site.address
        # The variable comes last, since it may hold the token for another site.
        if not (token := _kept_token(address) or os.environ.get(TOKEN_VARIABLE, "").strip()):
            raise EigenlabError(f"You have no token here. Run `eigenlab connect '{address}'`.")
        return cls.to(address, token)

    def save(self, course: CourseFolder, token: str) -> str:
        """Return where the token is kept."""
        place = _keep_token(course, self.site.address, token)
        with replacing(course.state / _ADDRESS_FILE) as new:
            new.write_text(self.site.address)
        return place

    def pairs(self, course: CourseFolder) -> dict[str, Assignment | str]:
        """For each of the course's assignments, the LMS's, or else why there is none."""
        theirs, chosen = {each.id: each for each in self.site.assignments()}, course.lms.assignments
        for name in chosen:
            course.require(name)
        titles, found = {number: each.name for number, each in theirs.items()}, {}
        for name in course.assignments():
            wanted = chosen.get(name, name)
            found[name] = named_like(wanted, titles) if isinstance(wanted, str) else [wanted]
        pairs: dict[str, Assignment | str] = {}
        for name, numbers in found.items():
            fitting = [number for number in numbers if number in theirs]
            rivals = [other for other in found if other != name and found[other] == numbers]
            if len(fitting) == 1 and not rivals:
                pairs[name] = replace(theirs[fitting[0]], ours=name)
                continue
            problem = "several assignments" if fitting else "no assignment"
            problem = f"the same one as {rivals[0]}" if len(fitting) == 1 else problem
            options = self.site.web.quoted(
                ", ".join(f"{n} {titles[n]!r}" for n in fitting or titles)
            )
            pairs[name] = (
                f"{name} fits {problem} in {self.lms.name}. Choose in {CONFIG_FILE}, with "
                f"c.Lms.assignments = {{{name!r}: NUMBER}}, from: {options or 'none'}."
            )
        return pairs

    def paired(self, course: CourseFolder, assignment: str) -> Assignment:
        if isinstance(pair := self.pairs(course)[assignment], str):
            raise EigenlabError(pair)
        return pair


def _kept_token(address: str) -> str:
    import keyring  # slow to import

    if (path := token_folder() / digest([address])[:16]).exists():
        return path.read_text().strip()
    with suppress(keyring.errors.KeyringError):
        return keyring.get_password(_KEYRING_SERVICE, address) or ""
    return ""


def _keep_token(course: CourseFolder, address: str, token: str) -> str:
    import keyring

    path = token_folder() / digest([address])[:16]
    with suppress(keyring.errors.KeyringError):  # a server has none
        keyring.set_password(_KEYRING_SERVICE, address, token)
        path.unlink(missing_ok=True)
        return "your system's keyring"
    if path.resolve().is_relative_to(course.root.resolve()):
        raise EigenlabError(
            f"The token would be kept inside the course, in {path.parent}. Set XDG_CONFIG_HOME to "
            "a folder outside it."
        )
    path.parent.mkdir(parents=True, exist_ok=True)
    path.parent.chmod(0o700)
    with replacing(path) as new:
        new.touch(0o600)
        new.write_text(token)
    return str(path)
