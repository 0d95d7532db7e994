"""Turn a marking guide into rubric items, by the rule in docs/marking.md."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass

from ..files import digest
from ..notebooks.master import MasterCell, squeezed

_NUMBER = r"\d+(?:[.,]\d+)?"
_UNIT = r"(?: ?(?:points?|pts?|marks?))?"
_HEADING = re.compile(r"^[#*_> ]*marking guide\b[*_.: ]*|^.*BEGIN MARK SCHEME.*", re.IGNORECASE)
_END = re.compile("END (SOLUTION|MARK SCHEME)")
_ITEM = re.compile(rf"(?:[-*+] )?\**([-−+]?{_NUMBER}){_UNIT}\** ?:\** ?(.+)", re.IGNORECASE)
_SHARE = re.compile(rf" \(({_NUMBER}){_UNIT}\)")
_LESSER = re.compile(rf" \(({_NUMBER}){_UNIT} (?:for|if) ((?:[^()]|\([^()]*\))+)\)")


@dataclass(frozen=True)
class Item:
    id: str
    points: float
    text: str
    instead_of: str = ""  # partial credit for that item, so the two are never both earned


def new_id(text: str, others: list[Item]) -> str:
    """From the wording, so that an id which is used again means the same again."""
    taken, found = {item.id for item in others}, digest([text])[:6]
    while found in taken:
        found = digest([found])[:6]
    return found


def guide_items(cell: MasterCell) -> list[Item]:
    items: list[Item] = []

    def add(points: float, text: str, instead_of: str = "") -> None:
        text = text.strip(" ,;.")
        items.append(Item(new_id(text, items), points, text, instead_of))

    for points, line in _entries(cell):
        text = _LESSER.sub("", line)
        *pieces, rest = _SHARE.split(text)
        shares = [_number(share) for share in pieces[1::2]]
        if len(shares) > 1 and math.isclose(sum(shares), points) and not rest.strip(" ."):
            for share, part in zip(shares, pieces[::2], strict=True):
                add(share, part)
        else:
            add(points, text)
        parent = items[-1].id
        for lesser, reason in _LESSER.findall(line):
            add(_number(lesser), reason, parent)
    return items


def _entries(cell: MasterCell) -> list[tuple[float, str]]:
    entries: list[tuple[float, str]] = []
    runs_on = False
    for line in _guide_lines(cell):
        if item := _ITEM.fullmatch(line):
            entries.append((_number(item[1]), item[2]))
        elif line and runs_on:
            entries[-1] = entries[-1][0], f"{entries[-1][1]} {line}"
        # A comment that follows a finished sentence is about the code.
        is_finished = cell.cell_type == "code" and line.endswith(".")
        runs_on = bool(line and (item or runs_on)) and not is_finished
    return entries


def _guide_lines(cell: MasterCell) -> Iterator[str]:
    has_begun = False
    for line in map(squeezed, cell.model.split("\n")):
        if not has_begun:
            if heading := _HEADING.match(line):
                has_begun = True
                yield line[heading.end() :]
        elif _END.search(line) or (cell.cell_type == "code" and line[:1] not in "#"):
            return
        else:
            yield line.lstrip("# ") if cell.cell_type == "code" else line


def _number(text: str) -> float:
    return float(text.replace(",", ".").replace("−", "-"))
