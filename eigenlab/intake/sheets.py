"""A delimited text file, read from its content, whose cells can be changed one at a time."""

import csv
import io
import re
import unicodedata
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import chardet
import clevercsv

from ..errors import EigenlabError
from ..files import MB

MOST_MB = 50
_WORKBOOKS = (b"PK\3\4", b"\xd0\xcf\x11\xe0")
_SAMPLE_LINES = 60
# A list of names has too little prose to tell these from the commonest, so that one is preferred.
_LIKE_WINDOWS_1252 = ("cp1250", "cp1254", "cp1257", "cp1258")


@dataclass
class Row:
    line: int
    cells: list[str]
    raw: str

    def __getitem__(self, column: int | None) -> str:
        return self.cells[column].strip() if column is not None and column < len(self.cells) else ""

    def __bool__(self) -> bool:
        return any(cell.strip() for cell in self.cells)


@dataclass
class Sheet:
    name: str
    rows: list[Row]
    delimiter: str
    encoding: str
    mark: str  # the byte-order mark, if there is one

    @property
    def doubts(self) -> list[str]:
        """Only Unicode can be recognised for certain; the older encodings look alike."""
        if self.encoding.startswith("utf") or all(row.raw.isascii() for row in self.rows):
            return []
        return [
            f"{self.name} does not say what its encoding is, and was read as {self.encoding}. "
            'If names look wrong, save it as "CSV UTF-8".'
        ]

    def set(self, row: Row, column: int, text: str) -> None:
        """Change one cell, and no other byte of the file."""
        body = row.raw.rstrip("\r\n")
        ending = row.raw[len(body) :]
        fields, start = [], 0
        for cell in row.cells:
            quotes = cell.count('"') + 2 if body.startswith('"', start) else 0
            fields.append(body[start : start + len(cell) + quotes])
            start += len(cell) + quotes + 1
        fields += [""] * (column + 1 - len(fields))
        was_quoted = fields[column].startswith('"')
        fields[column] = f'"{text}"' if was_quoted or self.delimiter in text else text
        row.cells += [""] * (column + 1 - len(row.cells))
        row.cells[column], row.raw = text, self.delimiter.join(fields) + ending

    def content(self) -> bytes:
        return (self.mark + "".join(row.raw for row in self.rows)).encode(self.encoding)


def read_sheet(path: Path) -> Sheet:
    if not path.is_file():
        raise EigenlabError(f"There is no file {path}.")
    if path.stat().st_size > MOST_MB * MB:
        raise EigenlabError(f"{path} is over the limit of {MOST_MB} MB for a sheet.")
    content = path.read_bytes()
    if content.startswith(_WORKBOOKS):
        raise EigenlabError(f"{path} is a workbook or a zip. Save the sheet as CSV, and give that.")
    text, encoding = _decoded(path, content)
    mark = "\ufeff" * text.startswith("\ufeff")

    lines = io.StringIO(text.removeprefix(mark), newline="").readlines()
    dialect = clevercsv.Detector().detect(
        "".join(lines[:_SAMPLE_LINES]) or ",", delimiters=list(",;\t|")
    )
    delimiter = (dialect and dialect.delimiter) or ","
    reader, rows, read = csv.reader(lines, delimiter=delimiter, strict=True), [], 0
    try:
        for cells in reader:
            rows.append(Row(read + 1, cells, "".join(lines[read : reader.line_num])))
            read = reader.line_num
    except csv.Error as error:
        raise EigenlabError(
            f"{path}, line {read + 1}: the quotes do not pair up ({error})."
        ) from error
    return Sheet(str(path), rows, delimiter, encoding, mark)


def _decoded(path: Path, content: bytes) -> tuple[str, str]:
    """The text with its byte-order mark, and the codec that gives the same bytes back."""
    detected = chardet.detect(
        content,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        exclude_encodings=_LIKE_WINDOWS_1252,
        max_bytes=len(content) + 1,
        prefer_superset=True,
        compat_names=False,
    )
    encoding = (detected["encoding"] or "").removesuffix("-sig")
    if encoding in ("utf-16", "utf-32"):
        encoding += "-le" if content.startswith(b"\xff") else "-be"
    with suppress(UnicodeError):
        if encoding and "\0" not in (text := content.decode(encoding)):
            return text, encoding
    raise EigenlabError(
        f'{path} holds bytes that are not text. Save the sheet as "CSV UTF-8", and give that.'
    )


def heading(text: str) -> str:
    """A column's name without its case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", text).casefold())


def find_column(header: Row, *names: str) -> int | None:
    headings = [heading(cell) for cell in header.cells]
    return next((headings.index(name) for name in names if name in headings), None)


def number_in(text: str) -> float | None:
    """A number with either decimal mark."""
    is_number = re.fullmatch(r"\d+([.,]\d+)?([eE][+-]?\d\d?)?", text.strip())
    return float(text.replace(",", ".")) if is_number else None
