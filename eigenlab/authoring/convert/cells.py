"""The cells of an assignment that is being put together."""

import re
from dataclasses import dataclass, field
from typing import Any

from nbformat import NotebookNode, from_dict
from nbformat.v4 import new_notebook

from ...errors import EigenlabError
from ...notebooks.master import Role

_FLAGS = {
    Role.GIVEN: {"locked"},
    Role.ANSWER: {"solution"},
    Role.TEST: {"grade", "locked"},
    Role.MANUAL: {"grade", "solution"},
}


@dataclass(eq=False)
class Cell:
    cell_type: str
    source: str
    role: Role = Role.GIVEN
    name: str = ""
    points: float | None = None
    number: int = 0  # in the original
    is_tested: bool = False  # an answer whose tests and points are all the author's
    original: dict[str, Any] = field(default_factory=dict)

    @property
    def tags(self) -> list[str]:
        return list(self.original.get("metadata", {}).get("tags", []))

    def refusal(self, reason: str) -> EigenlabError:
        start = self.source.strip().partition("\n")[0][:40]
        return EigenlabError(" ".join(f"cell {self.number} (`{start}`): {reason}".split()))


def hidden(tests: str) -> str:
    return f"### BEGIN HIDDEN TESTS\n{tests}\n### END HIDDEN TESTS"


def as_notebook(cells: list[Cell]) -> NotebookNode:
    written: dict[str, Any] = {}
    for position, cell in enumerate(cells, start=1):
        name = re.sub(r"[^A-Za-z0-9_-]", "_", cell.name)[:56] or f"cell-{position}"
        name += f"_{position}" * (name in written)
        metadata: dict[str, Any] = {"tags": cell.tags} if cell.tags else {}
        if cell.role != Role.GIVEN or cell.cell_type == "code":
            flags = {f: f in _FLAGS[cell.role] for f in ("grade", "locked", "solution", "task")}
            metadata["nbgrader"] = {**flags, "grade_id": name, "schema_version": 3}
            metadata["nbgrader"] |= {"points": cell.points} if flags["grade"] else {}
        stored: dict[str, Any] = {"id": name, "cell_type": cell.cell_type, "source": cell.source}
        if cell.cell_type == "code":
            stored |= {"outputs": [], "execution_count": None}
        elif "attachments" in cell.original:
            stored["attachments"] = cell.original["attachments"]
        written[name] = from_dict(stored | {"metadata": metadata})
    kernel = {"display_name": "Python 3", "language": "python", "name": "python3"}
    metadata = {"kernelspec": kernel, "eigenlab": {"trusted_tests": True}}
    notebook: NotebookNode = new_notebook(cells=list(written.values()), metadata=metadata)
    return notebook
