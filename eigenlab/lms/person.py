"""Someone as a download or a sheet knows them: by keys, and by a name."""

import re
import unicodedata
from dataclasses import dataclass


@dataclass(eq=False)
class Person:
    """Keys read "kind:value", the surest first. One given out for one assignment is "kind-hw"."""

    keys: list[str]
    first: str = ""
    last: str = ""
    wanted_id: str = ""
    has_public_id: bool = False  # the first key's value may also be a plain list's id
    is_certain: bool = False  # the keys came straight from the LMS, and outweigh a changed name

    @property
    def name(self) -> str:
        return f"{self.first} {self.last}".strip()

    @property
    def label(self) -> str:
        main = value_of(self.keys[0])
        return main if self.name.casefold() in ("", main) else f"{self.name} ({main})"


def person_with(ids: dict[str, str], first: str = "", last: str = "", wanted: str = "") -> Person:
    """`ids` are by kind, the surest first. Empty ones and placeholders are left out."""
    ids = {kind: text for kind, text in ids.items() if letters_of(text) and text.upper() != "N/A"}
    name = without_accents(f"{first} {last}").casefold().replace("'", "").strip()
    wanted = wanted or ids.get("login") or ids.get("email", "").partition("@")[0] or name
    return Person([key(kind, text) for kind, text in ids.items()], first, last, wanted)


def key(kind: str, value: str) -> str:
    value = unicodedata.normalize("NFC", value).strip().casefold()
    # A spreadsheet drops a number's leading zeros, and may give it decimals or separators.
    if number := re.fullmatch(r"0*(\d+|\d{1,3}(?:[,. ]\d{3})+)(?:[.,]0{1,2})?", value):
        value = re.sub(r"\D", "", number[1])
    return f"{kind}:{value}"


def kind_of(key: str) -> str:
    return key.partition(":")[0]


def value_of(key: str) -> str:
    return key.partition(":")[2]


def split_name(name: str) -> tuple[str, str]:
    """First and last names, from "Doe, Jane" or "Jane Doe"."""
    last, comma, first = name.rpartition(",")
    if not comma or re.fullmatch(r"\s*(jr|sr|ii|iii|iv)\.?\s*", first, re.IGNORECASE):
        first, _, last = name.strip().rpartition(" ")
    return first.strip(), last.strip()


def letters_of(name: str) -> str:
    return re.sub(r"[\W_]", "", without_accents(name).casefold())


def without_accents(text: str) -> str:
    return "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
