"""One page on what most of the class got wrong, and on how it did."""

import re
import statistics
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from ..files import replacing
from ..marking.earned import Earned, items_earned
from ..marking.guides import Item
from ..marks.standings import CellName, Standing, Standings, Status
from ..marks.summary import attention_list
from ..notebooks.master import Exercise
from .pages import render

_BINS = 10


@dataclass(eq=False)
class _Row:
    """How the class did on one exercise."""

    exercise: Exercise
    points: list[float] = field(default_factory=list)
    open: int = 0
    blank: int = 0
    causes: Counter[str] = field(default_factory=Counter)
    with_rubric: int = 0
    ticked: dict[Item, int] = field(default_factory=dict)

    @property
    def passed(self) -> int:
        return sum(round(points - self.exercise.points, 4) >= 0 for points in self.points)

    def add(self, standing: Standing, items: dict[CellName, Earned]) -> None:
        exercise = self.exercise
        if (points := standing.points_for(exercise)) is None:
            self.open += 1
            return
        self.points.append(points)
        names = [(exercise.notebook, cell.grade_id) for cell in exercise.cells]
        rubrics = [items[name] for name in names if name in items]
        self.with_rubric += bool(rubrics)
        for earned in rubrics:
            for item in earned.rubric.items:
                self.ticked[item] = self.ticked.get(item, 0) + (item in earned.ticked)
            self.causes.update(f"Missed: {item.text}." for item in earned.missed)
            self.causes.update(f"Deduction: {i.text}." for i in earned.ticked if i.points < 0)
        if round(points - exercise.points, 4) >= 0 or exercise.notebook in standing.result.absent:
            return
        mistake, marks = standing.result.mistake_in(exercise), standing.marks_for(exercise)
        if mistake.get("kind") == "blank" or (exercise.is_manual and marks[0].automatic == 0):
            self.blank += 1
        elif not rubrics:
            cause = mistake.get("cause") if mistake.get("kind") != "unchecked" else ""
            self.causes[cause or self._symptom(standing)] += 1

    def _symptom(self, standing: Standing) -> str:
        if self.exercise.is_manual:
            return "Lost points, with no rubric item."
        names = [f"{self.exercise.notebook}/{cell.grade_id}" for cell in self.exercise.cells]
        symptom = next(filter(None, map(standing.result.symptoms.get, names)), "a test failed")
        return f"{symptom[0].upper()}{re.split(': | at `', symptom[1:])[0]}."


def write_report(standings: Standings, path: Path) -> None:
    released = standings.released
    scored = [standing for standing in standings.students if standing.has_score]
    scores = [standing.score or 0 for standing in scored]
    width = (released.points or 1) / _BINS
    counts = Counter(min(max(int(score / width + 1e-9), 0), _BINS - 1) for score in scores)
    items = items_earned(released)
    rows = [_Row(exercise) for exercise in released.exercises]
    for standing in (standing for standing in scored if standing.marks):
        for row in rows:
            row.add(standing, items.get(standing.work_of, {}))
    mistakes = [(count, row, cause) for row in rows for cause, count in row.causes.items()]
    mistakes += [(row.blank, row, "Left blank.") for row in rows if row.blank]
    mistakes.sort(key=lambda mistake: -mistake[0])
    common = [m for m in mistakes if 2 * (len(m[1].points) - m[1].passed) > len(scored)]
    page = render(
        "report.html.j2",
        released=released,
        statuses={status: n for status in Status if (n := len(standings.with_status(status)))},
        scores=scores,
        mean=statistics.fmean(scores) if scores else 0,
        median=statistics.median(scores) if scores else 0,
        bins=[(index * width, counts[index]) for index in range(_BINS)],
        tallest=max(counts.values(), default=1),
        exercises=rows,
        common=common,
        rarer=[mistake for mistake in mistakes if mistake not in common],
        late=[standing for standing in scored if _was_late(standing)],
        attention=attention_list(standings),
        warnings=standings.warnings,
    )
    with replacing(path) as new:
        new.write_text(page, "utf-8")


def _was_late(standing: Standing) -> bool:
    return bool(standing.late.days) or "late" in standing.late.description
