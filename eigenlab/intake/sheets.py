"""A delimited text file, read from its content, whose cells can be changed one at a time."""

import codecs
import csv
import io
import re
import unicodedata
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from ..errors import EigenlabError
from ..files import MB

MOST_MB = 50
_WORKBOOKS = (b"PK\3\4", b"\xd0\xcf\x11\xe0")
_SAMPLE_LINES = 60
_DELIMITERS = ",;\t|"
_FENCE = re.compile(r"\s*(```|~~~)[`~]*+\s*+[\w.+-]*+\s*+")
_RULE = re.compile(r"\s*+\|?(\s*+:?-{3,}+:?\s*+\|?)++\s*+")  # below a Markdown table's header
_REMEDY = (
    "name its encoding with --encoding (such as cp1250), or with c.Course.encoding for the "
    'course\'s own files, or save it as "CSV UTF-8"'
)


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
    is_named: bool = False  # the user gave the encoding

    @property
    def doubts(self) -> list[str]:
        """Only Unicode can be recognised for certain; the older encodings look alike."""
        if self.is_named or self.encoding.startswith("utf"):
            return []
        return [
            f"{self.name} does not say what its encoding is, and was read as {self.encoding}. "
            f"If names look wrong, {_REMEDY}."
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


def read_sheet(path: Path, encoding: str | None = None) -> Sheet:
    if not path.is_file():
        raise EigenlabError(f"There is no file {path}.")
    if path.stat().st_size > MOST_MB * MB:
        raise EigenlabError(f"{path} is over the limit of {MOST_MB} MB for a sheet.")
    content = path.read_bytes()
    if content.startswith(_WORKBOOKS):
        raise EigenlabError(f"{path} is a workbook or a zip. Save the sheet as CSV, and give that.")
    text, codec, mark = _decoded(path, content, encoding)

    raw = io.StringIO(text, newline="").readlines()
    lines = _without_markdown(raw)
    delimiter = _delimiter("".join([line for line in lines if line.strip()][:_SAMPLE_LINES]))
    csv.field_size_limit(MOST_MB * MB)
    reader, rows, read = csv.reader(lines, delimiter=delimiter, strict=True), [], 0
    try:
        for cells in reader:
            rows.append(Row(read + 1, cells, "".join(raw[read : reader.line_num])))
            read = reader.line_num
    except csv.Error as error:
        raise EigenlabError(
            f"{path}, line {read + 1}: the quotes do not pair up ({error})."
        ) from error
    return Sheet(str(path), rows, delimiter, codec, mark, bool(encoding))


def _decoded(path: Path, content: bytes, encoding: str | None) -> tuple[str, str, str]:
    """The text, the codec that gives the same bytes back, and the byte-order mark."""
    from bs4.dammit import UnicodeDammit

    try:
        "".encode(named := codecs.lookup(encoding or "cp1252").name)
    except LookupError:
        raise EigenlabError(f"{encoding!r} is not an encoding. Try one such as cp1250.") from None
    named = {"utf-8-sig": "utf-8", "utf-16": "utf-16-le", "utf-32": "utf-32-le"}.get(named, named)
    allowed = [named] if named.startswith(("utf", "iso2022")) else ["utf-8", named]
    read = UnicodeDammit(content, user_encodings=allowed)
    text, codec = read.unicode_markup or "", codecs.lookup(read.original_encoding or "utf-8").name
    mark = "\ufeff" * bool(read.detector.sniffed_encoding)
    # Past those, the library would guess, and a list of names is too little to guess from.
    if (mark or codec in allowed) and "\0" not in text:
        with suppress(UnicodeError):
            if (mark + text).encode(codec) == content:
                return text, codec, mark
    raise EigenlabError(f"{path} holds bytes that are not text in {named}: {_REMEDY}.")


def _without_markdown(lines: list[str]) -> list[str]:
    """Blank a code fence, whatever is outside it, and a table's rule."""
    fences, inside, kept = sum(bool(_FENCE.fullmatch(line)) for line in lines), False, []
    for line in lines:
        if is_fence := bool(_FENCE.fullmatch(line)):
            inside = not inside
        is_row = not is_fence and (inside or fences < 2) and not _RULE.fullmatch(line)
        kept.append(line if is_row else "\n")
    return kept


@lru_cache(maxsize=8)
def _delimiter(sample: str) -> str:
    if not any(mark in sample for mark in _DELIMITERS[1:]):
        return ","
    import clevercsv

    # The library's time grows with the square of a cell's length.
    sample = re.sub(r'"[^"]*"', lambda cell: cell[0] if len(cell[0]) < 60 else '"a"', sample)
    sample = re.sub(rf'[^{_DELIMITERS}"\r\n]{{40,}}', "a", sample)
    sample = re.sub(r"([^\r\n]{1000})[^\r\n]{3000,}", r"\1", sample)
    dialect = clevercsv.Detector().detect(sample, delimiters=list(_DELIMITERS))
    return (dialect and dialect.delimiter) or ","


@lru_cache(maxsize=4096)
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
