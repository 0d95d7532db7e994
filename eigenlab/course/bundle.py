"""All that grading needs of an assignment, on any machine."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import msgspec

from ..files import copy_files, files_under
from ..notebooks.master import Master
from .settings import Limits

_MANIFEST, _SUPPORT = "bundle.json", "support"


@dataclass
class Plan:
    """What grading the models and the blank showed of one notebook's tests, by their ids."""

    in_kernel: dict[str, str] = field(default_factory=dict)  # why it cannot run in the judge
    gives_credit: list[str] = field(default_factory=list)  # its last value is the points earned
    # The given values that it reads, each with a key of `values`, or "" if it is drawn at random.
    given: dict[str, dict[str, str]] = field(default_factory=dict)
    values: dict[str, bytes] = field(default_factory=dict)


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
    plans: dict[str, Plan] = field(default_factory=dict)  # by notebook
    readable: tuple[str, ...] = ()  # folders outside the assignment that notebooks may read
    kernel_name: str = ""  # in place of those that the notebooks name

    def kernel_for(self, master: Master) -> str:
        return self.kernel_name or str(master.metadata.get("kernelspec", {}).get("name", ""))

    def write(self, folder: Path) -> None:
        (folder / _SUPPORT).mkdir(parents=True)
        copy_files(files_under(self.support), folder / _SUPPORT)
        manifest = replace(self, support=Path(_SUPPORT))
        (folder / _MANIFEST).write_bytes(msgspec.json.encode(manifest, enc_hook=str))

    @classmethod
    def read(cls, folder: Path) -> "Bundle":
        manifest = (folder / _MANIFEST).read_bytes()
        return msgspec.json.decode(manifest, type=cls, dec_hook=lambda _, path: folder / path)
