"""Marks as a sheet of Eigenlab's own."""

import csv
import io
from collections.abc import Iterable, Sequence
from pathlib import Path

from ..files import replacing
from ..intake.workbooks import new_workbook
from .standings import Standing, Standings

Cell = str | float | None
_STARTS_A_FORMULA = ("=", "+", "-", "@", "\t", "\r", "\n", "＝", "＋", "－", "＠")


def write_marks(standings: Standings, path: Path) -> None:
    exercises, points = standings.released.exercises, standings.released.points
    header = [
        "student_id",
        "status",
        "score",
        "max_score",
        *(exercise.name for exercise in exercises),
    ]
    rows = (
        [
            *(s.student, s.status, s.score, points),
            *(s.points_for(exercise) for exercise in exercises),
            s.penalty if s.has_score else None,
            s.name,
            "; ".join(notes_on(s, points)).replace(".; ", ". "),
            s.adjustment if s.has_score else None,
            s.group,
        ]
        for s in standings.students
    )
    write_sheet(path, [*header, "late_penalty", "name", "notes", "adjustment", "group"], rows)


def notes_on(standing: Standing, points: float) -> list[str]:
    is_over = (standing.score or 0) > round(points, 6)
    notes = [f"over the maximum of {points:g}" * is_over, *standing.attention]
    notes += [standing.late.description, *standing.remarks, *standing.result.repairs]
    return list(filter(None, dict.fromkeys(notes)))


def write_sheet(path: Path, header: Sequence[str], rows: Iterable[Sequence[Cell]]) -> None:
    with replacing(path) as new:
        new.write_bytes(sheet_bytes(path, [header, *rows]))


def sheet_bytes(path: Path, rows: Sequence[Sequence[Cell]]) -> bytes:
    """A workbook, if `path` is named as one."""
    if path.suffix.lower() == ".xlsx":
        return new_workbook(rows)
    csv.writer(text := io.StringIO()).writerows(map(_for_spreadsheet, row) for row in rows)
    return text.getvalue().encode(errors="replace")


def _for_spreadsheet(cell: Cell) -> str:
    if isinstance(cell, str):
        return f"'{cell}" if cell.lstrip(" ").startswith(_STARTS_A_FORMULA) else cell
    return "" if cell is None else f"{cell:.10g}"
