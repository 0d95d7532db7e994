"""Bring the gradebook's cells into line with a new release, keeping the marks given by hand."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from nbgrader import api
from sqlalchemy import Connection, delete, insert, select, update

from ..course import tables
from ..marks.standings import CellName, cell_query
from ..notebooks.master import Master, MasterCell
from ..notebooks.revisions import earlier_notebooks, predecessors

_KINDS = {
    "grade": (api.GradeCell, "GradeCell"),
    "solution": (api.SolutionCell, "SolutionCell"),
    "task": (api.TaskCell, "TaskCell"),
}


@dataclass
class Changes:
    notebooks: dict[str, str]  # the new name of each that stays, by its old one
    kept: dict[CellName, tuple[CellName, MasterCell, MasterCell]]  # the new name, and both forms

    @classmethod
    def between(cls, old: Sequence[Master], new: Sequence[Master]) -> "Changes":
        earlier, changes = earlier_notebooks(old, new), cls({}, {})
        for master in (master for master in new if master.name in earlier):
            was = earlier[master.name]
            changes.notebooks[was.name], before = master.name, predecessors(was, master)
            for cell in (c for c in master.cells if c.grade_id and c.id in before):
                name = master.name, cell.grade_id
                changes.kept[was.name, before[cell.id].grade_id] = name, before[cell.id], cell
        return changes

    @property
    def renamed(self) -> dict[CellName, CellName]:
        return {old: new for old, (new, _, _) in self.kept.items() if old != new}

    def keeps(self, cell: CellName, *kinds: str) -> bool:
        """Whether a cell stays, as the one of these kinds that it was."""
        _, old, new = self.kept.get(cell, (None, None, None))
        return bool(old and new and any(old.nbgrader.get(k) and new.nbgrader.get(k) for k in kinds))


def marks_to_drop(db: Connection, assignment: str, changes: Changes) -> list[list[Any]]:
    """The student, notebook, cell, mark, extra credit and comment of each that loses its cell."""
    grades, comments = tables.grades.c, tables.comments.c
    rows: dict[tuple[str, str, str], list[Any]] = {}
    for student, notebook, cell, mark, extra in db.execute(
        cell_query(tables.grades, assignment, grades.manual_score, grades.extra_credit)
    ):
        if (mark is not None or extra) and not changes.keeps((notebook, cell), "grade", "task"):
            rows[student, notebook, cell] = [mark, extra, None]
    for student, notebook, cell, text in db.execute(
        cell_query(tables.comments, assignment, comments.manual_comment)
    ):
        if text and not changes.keeps((notebook, cell), "solution", "task"):
            rows.setdefault((student, notebook, cell), [None] * 3)[2] = text
    return [[*name, *values] for name, values in sorted(rows.items())]


def restructure(
    db: Connection, course_id: str, assignment: str, changes: Changes, new: Sequence[Master]
) -> None:
    """Write the rows that nbgrader would. It refuses to add a cell once there are hand-ins."""
    if not (owner := db.scalar(select(tables.assignments.c.id).filter_by(name=assignment))):
        course = db.scalar(select(api.Course.__table__.c.id).filter_by(id=course_id))
        if course is None:
            db.execute(insert(api.Course.__table__).values(id=course_id))
        owner = api.new_uuid()
        db.execute(
            insert(api.Assignment.__table__).values(id=owner, name=assignment, course_id=course_id)
        )
    present = db.scalars(select(tables.notebooks.c.name).filter_by(assignment_id=owner))
    masters = {master.name: master for master in new}
    for name in masters.keys() - {changes.notebooks.get(name, name) for name in present}:
        db.execute(insert(tables.notebooks).values(name=name, assignment_id=owner))
    for row in db.execute(select(tables.notebooks).filter_by(assignment_id=owner)).all():
        name = changes.notebooks.get(row.name, row.name)
        _set_cells(db, row.id, row.name, changes, masters.get(name))
        stored = {"assignment": assignment, "notebook": row.name}
        if name in masters:
            kernel = json.dumps(masters[name].metadata.get("kernelspec", {}))
            this = update(api.Notebook.__table__).filter_by(id=row.id)
            db.execute(this.values(name=name, kernelspec=kernel))
            db.execute(update(tables.masters).filter_by(**stored).values(notebook=name))
        else:
            db.execute(delete(tables.submitted_notebooks).filter_by(notebook_id=row.id))
            db.execute(delete(tables.notebooks).filter_by(id=row.id))
            db.execute(delete(tables.masters).filter_by(**stored))


def _set_cells(
    db: Connection, notebook_id: str, notebook: str, changes: Changes, master: Master | None
) -> None:
    cells, sources = master.cells if master else [], api.SourceCell.__table__
    for kind, (model, type_name) in _KINDS.items():
        wanted = {cell.grade_id: cell for cell in cells if cell.nbgrader.get(kind)}
        mine = select(tables.cells).filter_by(notebook_id=notebook_id, type=type_name)
        renames = {}
        for row in db.execute(mine).all():
            name = changes.renamed.get((notebook, row.name), (notebook, row.name))[1]
            if (
                changes.keeps((notebook, row.name), kind) or notebook not in changes.notebooks
            ) and name in wanted:
                renames[row.id] = wanted.pop(name)
                continue
            for table in (tables.grades, tables.comments):
                db.execute(delete(table).filter_by(cell_id=row.id))
            for table in (model.__table__, tables.cells):
                db.execute(delete(table).filter_by(id=row.id))
        for cell in wanted.values():
            renames[key := api.new_uuid()] = cell
            base = {"id": key, "name": cell.grade_id, "notebook_id": notebook_id, "type": type_name}
            worth = {"max_score": 0, "cell_type": "code"} if kind != "solution" else {}
            db.execute(insert(tables.cells), base)
            db.execute(insert(model.__table__), {"id": key, **worth})
        for key, cell in renames.items():
            db.execute(update(tables.cells).filter_by(id=key).values(name=cell.grade_id))
            if kind != "solution":
                worth = {"max_score": cell.points, "cell_type": cell.cell_type}
                db.execute(update(model.__table__).filter_by(id=key).values(worth))
    db.execute(delete(sources).filter_by(notebook_id=notebook_id))  # no mark refers to these
    for cell in cells:
        flags = cell.nbgrader
        if any(map(flags.get, ("grade", "solution", "task", "locked"))):
            source: dict[str, Any] = {
                "name": cell.grade_id,
                "cell_type": cell.cell_type,
                "source": cell.graded,
            }
            source |= {"locked": cell.is_locked, "checksum": flags.get("checksum")}
            db.execute(insert(sources).values(notebook_id=notebook_id, **source))
