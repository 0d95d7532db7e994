"""The term so far: each student's marks, and their weighted total."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from .export import Cell, write_sheet
from .standings import Standing, Standings, Status
from .summary import some

_NOTHING = "nothing handed in, which counts as 0"


@dataclass
class Total:
    student: str
    name: str
    marks: dict[str, Cell] = field(default_factory=dict)  # a score, "excused", or None if unknown
    total: float | None = None  # a percentage; None while any mark is unknown
    so_far: float | None = None  # the same, of the marks that are known
    notes: list[str] = field(default_factory=list)


@dataclass
class Totals:
    weights: dict[str, float]
    students: list[Total] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def add_up(term: list[Standings], weights: dict[str, float]) -> Totals:
    """With no `weights`, each assignment weighs as much as its points."""
    points = {standings.released.name: standings.released.points for standings in term}
    totals = Totals({name: weights.get(name, 0) for name in points} if weights else points)
    totals.warnings += [
        f"{name} has no weight in c.Course.weights, so it is not in the totals."
        for name in points
        if weights and name not in weights
    ]
    by_student: dict[str, Total] = {}
    for standings in term:
        totals.warnings += standings.warnings + _enter(standings, by_student)
    totals.students = [by_student[student] for student in sorted(by_student)]
    for total in totals.students:
        counted = {n: m for n, m in total.marks.items() if totals.weights[n] and points[n]}
        known = {name: mark for name, mark in counted.items() if isinstance(mark, int | float)}
        if known:
            share = sum(totals.weights[name] * mark / points[name] for name, mark in known.items())
            total.so_far = round(100 * share / sum(totals.weights[name] for name in known), 2)
        total.total = None if None in counted.values() else total.so_far
    if waiting := sum(None in total.marks.values() for total in totals.students):
        totals.warnings.append(f"Marks are still to come for {waiting} students: see their notes.")
    totals.warnings = list(dict.fromkeys(totals.warnings))
    return totals


def write_totals(totals: Totals, path: Path) -> None:
    rows = (
        [t.student, t.name, *map(t.marks.get, totals.weights), t.total, t.so_far]
        + ["; ".join(t.notes)]
        for t in totals.students
    )
    write_sheet(
        path, ["student_id", "name", *totals.weights, "total", "total_so_far", "notes"], rows
    )


def _enter(standings: Standings, totals: dict[str, Total]) -> list[str]:
    """Fill in one assignment's column, and return what the instructor should know of it."""
    name, people, zeros = standings.released.name, standings.people, []
    is_collected = bool(standings.released.course.students_in("submitted", name))
    handed_in = [s.student for s in standings.students if s.status != Status.MISSING]
    is_anonymous = any(map(people.is_anonymous, handed_in))
    for standing in (s for s in standings.students if not people.is_anonymous(s.student)):
        total = totals.setdefault(standing.student, Total(standing.student, standing.name))
        if is_collected or standing.status != Status.MISSING:
            total.marks[name], why = _mark(standings, standing, is_anonymous)
            zeros += [standing] * (why == _NOTHING)
            notes = [why, *standing.attention, standing.late.description, *standing.remarks]
            total.notes += [f"{name}: {note}" for note in dict.fromkeys(notes) if note]
    warnings = {
        f"{name} is still anonymous. Collect it again once it has names.": is_anonymous,
        f"Nothing has been collected for {name}, so it is not in the totals.": not is_collected,
        f"{name} counts as 0 for {some(zeros)}, who handed nothing in.": bool(zeros),
    }
    return [warning for warning, applies in warnings.items() if applies]


def _mark(standings: Standings, standing: Standing, is_anonymous: bool) -> tuple[Cell, str]:
    """What goes in the assignment's column, and why if it is not simply the score."""
    if standing.status == Status.GRADED:
        return standing.score, ""
    if standing.status == Status.EXCUSED:
        return "excused", ""
    if standing.status != Status.MISSING or standing.attention:
        return None, standing.status
    if is_anonymous:
        return None, "still anonymous"
    due = standings.policy.due_for(standing.student)
    return (None, "not due yet") if due and due > datetime.now(UTC) else (0, _NOTHING)
