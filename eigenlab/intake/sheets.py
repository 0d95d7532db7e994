"""Find the table in a text file or a workbook, and change its cells one at a time."""

import codecs
import csv
import io
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ..errors import EigenlabError
from ..files import MB
from ..lms.table import Row, Table, heading, number_in
from .workbooks import read_tabs

MOST_MB = 50
_ROWS_ABOVE_HEADER = 20
_SUMMARIES = ("total", "totals", "average", "classaverage", "mean", "median")
_REMEDY = (
    "name its encoding with --encoding (such as cp1250), or with c.Course.encoding for the "
    'course\'s own files, or save it as "CSV UTF-8"'
)


@dataclass
class Sheet:
    rows: list[Row]
    tab: str = ""  # of a workbook
    delimiter: str = ","
    encoding: str = "utf-8"
    mark: str = ""  # the byte-order mark, if there is one
    doubt: str = ""  # about the encoding, since the older ones look alike

    def set(self, row: Row, column: int, text: str) -> None:
        """Change one cell, and no other byte of the file."""
        row.cells += [""] * (column + 1 - len(row.cells))
        body, fields, start = row.raw.rstrip("\r\n"), [], 0
        for cell in row.cells:
            quotes = cell.count('"') + 2 if body.startswith('"', start) else 0
            fields.append(body[start : start + len(cell) + quotes])
            start += len(cell) + quotes + 1
        is_quoted = fields[column].startswith('"') or self.delimiter in text
        fields[column] = f'"{text}"' if is_quoted else text
        row.cells[column], row.raw = text, self.delimiter.join(fields) + row.raw[len(body) :]

    def content(self) -> bytes:
        return (self.mark + "".join(row.raw for row in self.rows)).encode(self.encoding)


def read_sheet(path: Path, encoding: str, fit: Callable[[Table], int]) -> tuple[Sheet, Table]:
    """The tab or delimiter, and the header, are those with the best `fit`."""
    if not path.is_file():
        raise EigenlabError(f"There is no file {path}.")
    if path.stat().st_size > MOST_MB * MB:
        raise EigenlabError(f"{path} is over the limit of {MOST_MB} MB for a sheet.")
    if (content := path.read_bytes()).startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0")):
        sheets = [Sheet(rows, tab) for tab, rows in read_tabs(path).items()]
    else:
        sheets = _split(path, content, encoding) if content else []
    found = [(s, max(tables, key=fit)) for s in sheets if (tables := _tables(path, s))]
    if not found:
        raise EigenlabError(f"{path} is empty.")
    sheet, table = max(found, key=lambda pair: fit(pair[1]))
    rivals = [s.tab for s, other in found if s.tab and fit(other) >= min(2, fit(table) or 1)]
    if rivals[1:]:
        raise EigenlabError(f"{path} has a list in each of the tabs {', '.join(rivals)}. Keep one.")
    for row in (row for row in sheet.rows if '"' in row.raw):
        try:
            list(csv.reader(io.StringIO(row.raw, ""), delimiter=sheet.delimiter, strict=True))
        except csv.Error as error:
            raise table.error(row, f"the quotes do not pair up ({error}).") from error
    table.rows = [row for row in table.rows if row.cells != table.header.cells]
    return sheet, table


def _split(path: Path, content: bytes, encoding: str) -> list[Sheet]:
    """The text, split at each delimiter in turn."""
    from bs4.dammit import UnicodeDammit

    try:
        "".encode(named := codecs.lookup(encoding or "cp1252").name)
    except LookupError:
        raise EigenlabError(f"{encoding!r} is not an encoding. Try one such as cp1250.") from None
    read = UnicodeDammit(content, user_encodings=["utf-8", named])
    text, codec = read.unicode_markup or "", codecs.lookup(read.original_encoding or "utf-8").name
    if "\0" in text or read.contains_replacement_characters or not codec.startswith(("utf", named)):
        raise EigenlabError(f"{path} holds bytes that are not text in {named}: {_REMEDY}.")
    mark, is_sure = "\ufeff" * bool(read.detector.sniffed_encoding), encoding or codec != named
    doubt = "" if is_sure else f"{path} was read as {codec}. If names look wrong, {_REMEDY}."
    csv.field_size_limit(MOST_MB * MB)
    lines, sheets = io.StringIO(text, newline="").readlines(), []
    for delimiter in [d for d in ",;\t|" if d == "," or d in text]:
        reader, rows, done = csv.reader(lines, delimiter=delimiter), [], 0
        for cells in reader:
            rows.append(Row(done + 1, cells, "".join(lines[done : reader.line_num])))
            done = reader.line_num
        sheets.append(Sheet(rows, "", delimiter, codec, mark, doubt))
    return sheets


def _tables(path: Path, sheet: Sheet) -> list[Table]:
    rows = [row for row in sheet.rows if row and not _is_summary(row)]
    return [Table(str(path), row, rows[i + 1 :]) for i, row in enumerate(rows[:_ROWS_ABOVE_HEADER])]


def _is_summary(row: Row) -> bool:
    """A row of totals that someone added in a spreadsheet."""
    words = [c for c in row.cells if c.strip() and number_in(re.sub("^ *-", "", c)) is None]
    return len(words) == 1 and heading(words[0]) in _SUMMARIES
