"""Marks as a CSV file of Eigenlab's own."""

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path

from ..files import replacing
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
            "; ".join(notes_on(s, points)),
            s.adjustment if s.has_score else None,
            s.group,
        ]
        for s in standings.students
    )
    write_csv(path, [*header, "late_penalty", "name", "notes", "adjustment", "group"], rows)


def notes_on(standing: Standing, points: float) -> list[str]:
    is_over = (standing.score or 0) > round(points, 6)
    notes = [f"over the maximum of {points:g}" * is_over, *standing.attention]
    notes += [standing.late.description, *standing.remarks, *standing.result.repairs]
    return list(filter(None, dict.fromkeys(notes)))


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[Cell]]) -> None:
    with (
        replacing(path) as new,
        new.open("w", newline="", encoding="utf-8", errors="replace") as file,
    ):
        writer = csv.writer(file)
        writer.writerow(map(_for_spreadsheet, header))
        writer.writerows(map(_for_spreadsheet, row) for row in rows)


def _for_spreadsheet(cell: Cell) -> str:
    if isinstance(cell, str):
        return f"'{cell}" if cell.lstrip(" ").startswith(_STARTS_A_FORMULA) else cell
    return "" if cell is None else f"{cell:.10g}"
