"""All that grading needs of an assignment, on any machine."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from ..errors import EigenlabError
from ..files import copy_files, files_under
from ..notebooks.master import Master
from .settings import Limits

_FORMAT = 1
_MANIFEST, _SUPPORT = "bundle.json", "support"


@dataclass(frozen=True)
class Bundle:
    """It holds the solutions and the hidden tests."""

    name: str
    masters: list[Master]
    support: Path  # the assignment's files other than notebooks
    limits: Limits
    students_own: tuple[str, ...] = ()  # support files of which the student's version is used
    # The course's other notebooks, with their cells' digests, to know one handed in by mistake.
    others: dict[str, list[str]] = field(default_factory=dict)

    def write(self, folder: Path) -> None:
        (folder / _SUPPORT).mkdir(parents=True)
        copy_files(files_under(self.support), folder / _SUPPORT)
        manifest = asdict(self) | {"support": _SUPPORT, "format": _FORMAT}
        (folder / _MANIFEST).write_text(json.dumps(manifest))

    @classmethod
    def read(cls, folder: Path) -> "Bundle":
        stored = json.loads((folder / _MANIFEST).read_bytes())
        if stored["format"] > _FORMAT:
            raise EigenlabError(f"{folder} was written by a newer Eigenlab. Upgrade Eigenlab.")
        return cls(
            stored["name"],
            [Master.restored(master) for master in stored["masters"]],
            folder.resolve() / _SUPPORT,
            Limits(**stored["limits"]),
            tuple(stored["students_own"]),
            stored["others"],
        )
