"""The rows of a sheet below their header, whatever file they came from."""

import re
import unicodedata
from dataclasses import dataclass
from functools import cached_property, lru_cache

from ..errors import EigenlabError


@dataclass
class Row:
    line: int
    cells: list[str]
    raw: str = ""  # as it stands in a text file

    def __getitem__(self, column: int | None) -> str:
        text = self.cells[column] if column is not None and column < len(self.cells) else ""
        return unicodedata.normalize("NFC", text).replace("\xa0", " ").strip()

    def __bool__(self) -> bool:
        return any(cell.strip() for cell in self.cells)


@dataclass(eq=False)
class Table:
    name: str
    header: Row
    rows: list[Row]

    @cached_property
    def headings(self) -> list[str]:
        return [heading(cell) for cell in self.header.cells]

    def column(self, *names: str) -> int | None:
        return next((self.headings.index(name) for name in names if name in self.headings), None)

    def cell(self, row: Row, *names: str) -> str:
        return row[self.column(*names)].lstrip("#")

    def counts_rows(self, column: int | None) -> bool:
        """Whether the column only numbers the rows, and so says nothing of who they are."""
        numbers = [number_in(row[column].strip("#.")) or 0 for row in self.rows]
        # Deleting a row leaves a gap, and sorting by name leaves the numbers in any order.
        is_distinct = len(set(numbers)) == len(numbers)
        return is_distinct and all(0 < number <= 2 * len(numbers) for number in numbers)

    def error(self, row: Row, problem: str) -> EigenlabError:
        return EigenlabError(f"{self.name}, line {row.line}: {problem}")


@lru_cache(maxsize=4096)
def heading(text: str) -> str:
    """A column's name without its case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", text).casefold())


def named_like(name: str, titles: dict[int, str]) -> list[int]:
    """The titles that are this name or, with none, that hold it: "ps1" is in "PS 1: Vectors"."""
    letters = r"[\W_]*".join(map(re.escape, re.findall(r"[^\W\d_]+|\d+", name)))
    word = re.compile(rf"(?<![^\W_]){letters}(?![^\W_]|\.\d)", re.IGNORECASE)
    same = [key for key, title in titles.items() if heading(title) == heading(name)]
    return same or [key for key, title in titles.items() if word.search(title)]


def number_in(text: str) -> float | None:
    """A number with either decimal mark."""
    is_number = re.fullmatch(r"(\d+|\d*[.,]\d+)([eE][+-]?\d\d?)?", text.strip())
    return float(text.replace(",", ".")) if is_number else None
