"""One page on how the class did, and on what to teach again."""

import statistics
from collections import Counter
from pathlib import Path
from typing import Any

from ..files import replacing
from ..notebooks.master import Exercise
from .pages import render
from .standings import STATUSES, Standing, Standings
from .summary import attention_list

_BINS = 10
_MOST_MISTAKES = 15


def write_report(standings: Standings, path: Path) -> None:
    released = standings.released
    scored = [standing for standing in standings.students if standing.has_score]
    scores = [standing.score or 0 for standing in scored]
    width = (released.points or 1) / _BINS
    counts = Counter(min(max(int(score / width + 1e-9), 0), _BINS - 1) for score in scores)
    mistakes = Counter(
        (exercise.name, cause)
        for standing in scored
        for exercise in released.exercises
        if (cause := standing.result.mistake_in(exercise).get("cause"))
    )
    page = render(
        "report.html.j2",
        released=released,
        statuses={status: n for status in STATUSES if (n := len(standings.with_status(status)))},
        scores=scores,
        mean=statistics.fmean(scores) if scores else 0,
        median=statistics.median(scores) if scores else 0,
        bins=[(index * width, (index + 1) * width, counts[index]) for index in range(_BINS)],
        tallest=max(counts.values(), default=1),
        exercises=[_exercise_row(exercise, scored) for exercise in released.exercises],
        mistakes=mistakes.most_common(_MOST_MISTAKES),
        attention=attention_list(standings),
        warnings=standings.warnings,
    )
    with replacing(path) as new:
        new.write_text(page, "utf-8")


def _exercise_row(exercise: Exercise, scored: list[Standing]) -> dict[str, Any]:
    points = [p for standing in scored if (p := standing.points_for(exercise)) is not None]
    return {
        "exercise": exercise,
        "marked": len(points),
        "open": len(scored) - len(points),
        "passed": sum(p >= exercise.points for p in points),
        "mean": statistics.fmean(points) if points else None,
        "blank": sum(s.result.mistake_in(exercise).get("kind") == "blank" for s in scored),
    }
