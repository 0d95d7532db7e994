"""What becomes of marks given by hand when their cells are renamed, or their points change."""

from collections import defaultdict
from typing import Any

from sqlalchemy import Connection, select, update

from ..course import tables
from ..course.folder import CourseFolder
from ..marking.revising import rename_question, rescale_question
from ..marks.standings import CellName, cell_query
from .restructure import Changes


def revise_marks(
    course: CourseFolder, db: Connection, assignment: str, changes: Changes, rescale: bool
) -> int:
    """Rescale or reopen the marks that were out of other points, and return how many there were.

    Until it is marked again, a student's result notes what a reopened mark was out of.
    """
    query = select(tables.results).filter_by(assignment=assignment)
    results = {row.student: row.result for row in db.execute(query)}
    renamed = {"/".join(old): "/".join(new) for old, new in changes.renamed.items()}
    for result in results.values():
        for part in ("answers", "out_of"):
            result[part] = {renamed.get(k, k): v for k, v in result.get(part, {}).items()}
    for old, new in changes.renamed.items():
        rename_question(course, db, assignment, old, new)

    grades = tables.grades.c
    columns = grades.id, grades.manual_score, grades.needs_manual_grade
    by_hand = cell_query(tables.grades, assignment, *columns).where(
        grades.manual_score.is_not(None)
    )
    marks: dict[CellName, list[Any]] = defaultdict(list)
    for student, notebook, cell, *mark in db.execute(by_hand):
        marks[notebook, cell].append((results.get(student, {"out_of": {}})["out_of"], *mark))

    count = 0
    for name, before, after in changes.kept.values():
        key, now = "/".join(name), after.points
        for out_of, _, given, is_open in marks[name]:
            if not is_open or out_of.get(key, [given])[0] != given:
                out_of.pop(key, None)
            if before.points != now:
                out_of.setdefault(key, [given, before.points, is_open])
        was = {out_of[key][1] if key in out_of else now for out_of, *_ in marks[name]} or {
            before.points
        }
        # The rubric follows only if all its marks do.
        if (rescale or not marks[name]) and len(was) == 1 and min(was) not in (0, now):
            rescale_question(db, assignment, name, now / min(was))
        for out_of, row, given, _ in marks[name]:
            if key in out_of and (rescale or before.points != now):
                (_, earlier, was_open), values = (
                    out_of[key],
                    dict[str, Any](needs_manual_grade=True),
                )
                if earlier == now or (rescale and earlier):
                    scaled = round(given * now / earlier, 4) if earlier else given
                    values = {"manual_score": scaled, "needs_manual_grade": was_open}
                    del out_of[key]
                db.execute(update(tables.grades).filter_by(id=row).values(values))
                count += earlier != now
    for student, result in results.items():
        row = update(tables.results).filter_by(assignment=assignment, student=student)
        db.execute(row.values(result=result))
    return count
