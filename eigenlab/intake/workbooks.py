"""Read and write .xlsx files. openpyxl is slow to import, so each function does that itself."""

import io
import warnings
import zipfile
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from ..errors import EigenlabError
from ..files import MB
from ..lms.table import Row

_MOST_UNPACKED_MB = 500


def read_tabs(path: Path) -> dict[str, list[Row]]:
    """Each tab that is not hidden, as the text that it shows."""
    values, formulas, tabs = _load(path, True), _load(path, False), {}
    for tab in (tab for tab in values.worksheets if tab.sheet_state == "visible"):
        rows: dict[int, dict[int, str]] = defaultdict(dict)
        # iter_rows would make a million cells where a whole column has been formatted.
        for (line, column), cell in tab._cells.items():
            if cell.value is not None:
                rows[line][column] = _text(cell)
            elif cell.data_type == "n" and formulas[tab.title].cell(line, column).value is not None:
                raise EigenlabError(
                    f"{path}: the formula in {cell.coordinate} has not been worked out. "
                    "Open the file in a spreadsheet, and save it."
                )
        for merged in (each for each in tab.merged_cells.ranges if each.min_row in rows):
            for line in rows.keys() & range(merged.min_row, merged.max_row + 1):
                rows[line][merged.min_col] = rows[merged.min_row].get(merged.min_col, "")
        tabs[tab.title] = [
            Row(line, [cells.get(column + 1, "") for column in range(max(cells))])
            for line, cells in sorted(rows.items())
        ]
    return tabs


def new_workbook(rows: Iterable[Sequence[object]]) -> bytes:
    import openpyxl
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

    book = openpyxl.Workbook()
    for line, row in enumerate(rows, 1):
        for column, value in enumerate(row, 1):
            cell = book.active.cell(line, column)
            cell.value = ILLEGAL_CHARACTERS_RE.sub("?", value) if isinstance(value, str) else value
            cell.data_type = "s" if isinstance(value, str) else "n"  # text is never a formula
    book.save(content := io.BytesIO())
    return content.getvalue()


def changed_workbook(path: Path, tab: str, column: int, by_line: Mapping[int, object]) -> bytes:
    book = _load(path, False)
    for line, value in by_line.items():
        book[tab].cell(line, column + 1, value)
    book.save(content := io.BytesIO())
    return content.getvalue()


def _load(path: Path, values: bool) -> Any:
    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive, warnings.catch_warnings(action="ignore"):
            if sum(info.file_size for info in archive.infolist()) > _MOST_UNPACKED_MB * MB:
                raise ValueError(f"it unpacks to over {_MOST_UNPACKED_MB} MB")
            return openpyxl.load_workbook(io.BytesIO(path.read_bytes()), data_only=values)
    except Exception as error:  # the library passes on whatever its parsers raise
        raise EigenlabError(
            f"{path} cannot be read as a workbook ({error}). Save it as .xlsx or CSV."
        ) from error


def _text(cell: Any) -> str:
    value, style = cell.value, cell.number_format.lower()
    if isinstance(value, datetime):
        is_day = "h" not in style and not (value.hour or value.minute)
        return str(value.date() if is_day else value)
    if isinstance(value, int | float):
        return f"{100 * value:g}%" if "%" in style else f"{value:.15g}"
    return str(value)
